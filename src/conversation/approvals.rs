//! The gate that every tool call passes: plan mode, the rules, the reviewing model, and an owner's tap.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::{Owners, review};
use crate::config::{Mask, Permissions};
use crate::message::*;
use crate::model::Model;
use crate::platform::web;
use crate::store::{self, APPROVED, Change, Decision, PENDING, Store};
use crate::tool::permission::{Clearance, Gate, Petition, Ruling, ruling};
use crate::tool::{Impact, Need};

pub const SUBMIT_PLAN: &str = "submit_plan";
const ALLOWED_WHILE_PLANNING: [&str; 3] = [SUBMIT_PLAN, "clarify", "todo"];
const PLANNING: &str =
    "this chat is in plan mode, where you may only read. Call submit_plan with your `plan` when it is ready.";

pub struct Approvals {
    pub store: Store,
    pub owners: Arc<Owners>,
    pub permissions: Permissions,
    pub reviewer: Arc<dyn Model>,
    /// A script can put a secret in a call's arguments.
    pub mask: Mask,
}

#[async_trait]
impl Gate for Approvals {
    async fn clear(&self, petition: Petition<'_>) -> store::Result<Clearance> {
        let Petition { call, need, context, .. } = &petition;
        let granted = Clearance::Granted { is_trusted: context.caller.role == Role::Owner };
        let ruling = self.ruling(&petition).await?;
        if ruling == Ruling::Allow && *need == Need::Nothing {
            // The log gets a script's calls only when it ends, which a crash or a stop may prevent.
            if context.within.is_some_and(|within| within.is_inner()) {
                let record = Decision { outcome: "allowed".into(), ..record_of(&petition, &self.mask) };
                self.store.apply(vec![Change::Record(record)]).await?;
            }
            return Ok(Clearance::Granted { is_trusted: context.is_trusted });
        }
        let mut record = record_of(&petition, &self.mask);
        let earlier = self.store.decision_on(record.clone()).await?;
        let is_own =
            |earlier: &Decision| (earlier.turn, earlier.step, &earlier.call_id) == (record.turn, record.step, &call.id);
        let ruling = match (ruling, earlier) {
            (Ruling::Deny(why), _) => Ruling::Deny(why),
            // The turn is being resumed, and its question has been put.
            (_, Some(asked)) if is_own(&asked) && asked.asked_in.is_some() => {
                return self.await_answer(asked, granted, &petition).await;
            }
            (_, Some(standing)) if standing.stands && call.name != SUBMIT_PLAN => {
                (record.reason, record.decided_by) =
                    (format!("standing approval {}", standing.code), standing.decided_by);
                Ruling::Allow
            }
            (Ruling::Allow, _) if self.permissions.review.0 => review::of(&*self.reviewer, &petition, &self.mask).await,
            (ruling, _) => ruling,
        };
        let (outcome, clearance) = match ruling {
            Ruling::Ask(reason) => return self.ask(record, reason, granted, &petition).await,
            Ruling::Allow => ("allowed", granted),
            Ruling::Deny(why) => {
                record.reason.clone_from(&why);
                ("refused", Clearance::Denied(why))
            }
        };
        self.store.apply(vec![Change::Record(Decision { outcome: outcome.into(), ..record })]).await?;
        Ok(clearance)
    }
}

impl Approvals {
    async fn ruling(&self, Petition { call, need, impact, context, .. }: &Petition<'_>) -> store::Result<Ruling> {
        let lane = context.origin.errand().map_or(context.lane, |errand| &errand.home);
        let is_planning = *impact != Impact::ReadOnly && self.store.is_planning(lane).await?;
        Ok(match (ruling(&self.permissions, call, need, context.caller), call.name.as_str()) {
            (_, "clarify" | "cronjob") if context.origin.run().is_some() => {
                Ruling::Deny("this is a job's run, which can neither ask questions nor change jobs.".into())
            }
            (_, name) if is_planning && !ALLOWED_WHILE_PLANNING.contains(&name) => Ruling::Deny(PLANNING.into()),
            (_, SUBMIT_PLAN) if !is_planning => Ruling::Deny("this chat is not in plan mode, so go ahead.".into()),
            // No rule approves a plan unseen.
            (Ruling::Allow, SUBMIT_PLAN) => Ruling::Ask(words::FOR_A_PLAN),
            (ruling, _) => ruling,
        })
    }

    async fn ask(
        &self,
        question: Decision,
        reason: Words,
        granted: Clearance,
        petition: &Petition<'_>,
    ) -> store::Result<Clearance> {
        let (caller, origin) = (petition.context.caller, petition.context.origin);
        // No owner reads along when another profile asks, and maybe none where a job from this machine writes.
        let is_from_afar = origin.sender.kind == SenderKind::Profile
            || (origin.run().is_some() && origin.sender.kind == SenderKind::Local);
        let is_owner_here = !is_from_afar && (caller.role == Role::Owner || caller.setting == ChatKind::Group);
        let here = is_owner_here.then(|| Contact { place: origin.recipient(), language: caller.language });
        let diff = if let Need::Edit { diff, .. } = &petition.need { Some(text::visible(diff)) } else { None };
        let question = Decision { diff, reason: reason.to_string(), ..question };
        let Some(owner) = (if is_owner_here { here } else { self.owners.contact().await }) else {
            return self.ask_in_dashboard(question, granted, petition).await;
        };
        let code = &question.code;
        let button = |label, command| Button::sending(command, &label, owner.language);
        let mut buttons =
            vec![button(words::APPROVE, format!("/approve {code}")), button(words::DENY, format!("/deny {code}"))];
        buttons
            .extend((question.tool != SUBMIT_PLAN).then(|| button(words::ALWAYS, format!("/approve {code} always"))));
        let call = question.diff.as_ref().map_or_else(|| verbatim(&question.arguments), |diff| format!("\n{diff}"));
        let Recipient { chat, thread, .. } = &owner.place;
        let asked_in = Some(LaneId::at(&chat.platform, &chat.id, thread.as_ref()));
        let question = Decision { asked_in, ..question };
        let outgoing = Outgoing { buttons, ..owner.tell(&words::may_i(&question.tool, &caller.name, reason, &call)) };
        self.store.apply(vec![Change::Say(outgoing), Change::Record(question.clone())]).await?;
        self.await_answer(question, granted, petition).await
    }

    /// The API needs no chat platform, so its owner may have none. The question is put in no chat, and only listed.
    async fn ask_in_dashboard(
        &self,
        question: Decision,
        granted: Clearance,
        petition: &Petition<'_>,
    ) -> store::Result<Clearance> {
        if petition.context.origin.chat.platform.as_str() != web::NAME {
            return Ok(Clearance::Denied("this call needs an owner's approval, and no owner can be reached.".into()));
        }
        let question = Decision { asked_in: Some(web::lane(&ChatId::default())), ..question };
        self.store.apply(vec![Change::Record(question.clone())]).await?;
        tracing::info!("a call of {} waits under Approvals in the dashboard", question.tool);
        self.await_answer(question, granted, petition).await
    }

    async fn await_answer(
        &self,
        mut question: Decision,
        granted: Clearance,
        petition: &Petition<'_>,
    ) -> store::Result<Clearance> {
        let _quiet = Quiet::new(petition.progress);
        let deadline = question.time + Duration::from_secs(self.permissions.approval_seconds.get().into());
        let mut news = self.store.watch_decisions();
        loop {
            question = self.store.decision_on(question.clone()).await?.unwrap_or(question);
            match question.outcome.as_str() {
                PENDING => {}
                APPROVED => return Ok(granted),
                "expired" => {
                    return Ok(Clearance::Denied("no owner answered in time, so the call was not run.".into()));
                }
                _ => return Ok(Clearance::Denied("an owner denied this call. Do not try to get round that.".into())),
            }
            let left = deadline.duration_since(Timestamp::now()).try_into().unwrap_or_default();
            if tokio::time::timeout(left, news.changed()).await.is_err() {
                self.store
                    .apply(vec![Change::Decide {
                        code: question.code.clone(),
                        outcome: "expired",
                        by: None,
                        stands: false,
                    }])
                    .await?;
            }
        }
    }
}

fn record_of(Petition { call, step, context, .. }: &Petition, mask: &Mask) -> Decision {
    Decision {
        code: text::code(),
        time: Timestamp::now(),
        turn: context.turn,
        step: u32::try_from(*step).unwrap_or(u32::MAX),
        call_id: call.id.clone(),
        person: context.caller.person.clone(),
        role: format!("{:?}", context.caller.role).to_lowercase(),
        chat: context.caller.audience.clone(),
        tool: call.name.clone(),
        arguments: mask.apply(&call.arguments).into_owned(),
        outcome: PENDING.into(),
        reason: String::new(),
        decided_by: None,
        stands: false,
        asked_in: None,
        diff: None,
    }
}

/// Every argument in full, with characters that would hide or reorder text spelt out.
pub fn verbatim(arguments: &str) -> String {
    let line = |(key, value): (&String, &Value)| {
        format!("\n{key}: {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    let lines: String =
        serde_json::from_str::<Map<String, Value>>(arguments).unwrap_or_default().iter().map(line).collect();
    text::visible(&lines)
}

/// A bot that waits for a person is not typing.
struct Quiet<'a>(&'a dyn Progress);

impl<'a> Quiet<'a> {
    fn new(progress: &'a dyn Progress) -> Self {
        progress.waiting(true);
        Self(progress)
    }
}

impl Drop for Quiet<'_> {
    fn drop(&mut self) {
        self.0.waiting(false);
    }
}
