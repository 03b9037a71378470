//! Starts sub-agents and waits for them. Each runs in a lane of its own, so that it is stopped and resumed as any turn is.

use jiff::Timestamp;
use tokio::sync::broadcast::Receiver;

use crate::config::{AgentRole, DelegationSettings};
use crate::message::text::head_and_tail;
use crate::message::*;
use crate::store::{Batch, Result, Started, Store};

const LONGEST_REQUEST: usize = 2000;

pub struct Errands {
    pub store: Store,
    pub settings: DelegationSettings,
}

/// The turn that sends sub-agents out.
pub struct Parent<'a> {
    pub caller: &'a Caller,
    pub origin: &'a Inbound,
    pub turn: InboxId,
    pub lane: &'a LaneId,
    pub conversation: ConversationId,
    /// What people have lately said to the bot.
    pub requests: Vec<&'a str>,
}

pub struct Assignment {
    pub text: String,
    pub name: String,
    pub role: AgentRole,
}

/// A sub-agent's answer, or why there is none.
pub type Outcome = Result<String, String>;

impl Errands {
    /// `occasion` tells these from the turn's others. Given it again, as after a crash, this starts nothing.
    pub async fn start(
        &self,
        parent: &Parent<'_>,
        occasion: &str,
        assignments: Vec<Assignment>,
        is_background: bool,
    ) -> Result<(Started, Vec<LaneId>)> {
        let Parent { caller, origin, turn, lane, .. } = *parent;
        let home = origin.errand().map_or_else(|| lane.foreground(), |errand| errand.home.clone());
        let (root, choice) = (Errand::root_of(origin, turn), self.store.choice(lane).await?);
        let errand = |(number, Assignment { text, name, role }): (usize, Assignment)| {
            let model = role.model.clone().or_else(|| choice.model.clone());
            let effort = choice.effort.filter(|_| role.model.is_none());
            let errand = Errand {
                text,
                duty: parent.duty(name, role),
                setting: caller.setting,
                parent: turn,
                root,
                home: home.clone(),
                reports_to: is_background.then(|| lane.clone()),
                run: origin.run().cloned(),
                requests: parent.requests.iter().map(|said| head_and_tail(said, LONGEST_REQUEST).into()).collect(),
            };
            let key = format!("{}{}-{occasion}-{number}", home.errands_for(root), turn.0);
            let inbound =
                Inbound { key, sent_at: Timestamp::now(), body: Body::Errand(errand.into()), ..origin.clone() };
            (inbound, ModelChoice { model, effort, personality: None })
        };
        let errands: Vec<_> = assignments.into_iter().enumerate().map(errand).collect();
        let lanes = errands.iter().map(|(inbound, _)| LaneId::new(&inbound.key)).collect();
        let (most_running, most_per_request) = (self.settings.max_running.get(), self.settings.max_per_request.get());
        let batch = Batch { errands, audience: caller.audience.clone(), home, root, most_running, most_per_request };
        Ok((self.store.start_errands(batch).await?, lanes))
    }

    /// Why nothing was started, if that is so.
    pub fn refusal(&self, started: &Started) -> Option<Words> {
        match started {
            Started::Now | Started::Earlier => None,
            Started::TooManyAtOnce(running) => Some(words::too_many_at_once(self.settings.max_running.get(), *running)),
            Started::TooManyInAll => Some(words::too_many_in_all(self.settings.max_per_request.get())),
        }
    }

    /// Waits until all have ended.
    pub async fn outcomes(&self, parent: &Parent<'_>, lanes: &[LaneId]) -> Result<Vec<Outcome>> {
        let (platform, mut outcomes) = (&parent.origin.chat.platform, Vec::new());
        for lane in lanes {
            let mut fates = self.store.watch_fates();
            while let Some((message, Fate::Pending)) = self.store.errand(platform, lane).await? {
                news_of(message, &mut fates).await;
            }
            let is_answered = matches!(self.store.errand(platform, lane).await?, Some((_, Fate::Answered)));
            outcomes.push(match self.store.last_words(lane).await? {
                Some(Event::Replied(reply)) if is_answered => Ok(reply.text),
                Some(Event::Note(why)) => Err(why),
                _ => Err("It ended without an answer.".into()),
            });
        }
        Ok(outcomes)
    }

    /// Returns once nobody wants an errand's result: its parent was stopped, or has ended while it was to wait.
    pub async fn until_unwanted(&self, errand: &Errand) -> Result<()> {
        let mut fates = self.store.watch_fates();
        loop {
            let (is_over, is_stopped) = self.store.is_over_or_stopped(errand.parent).await?;
            match is_over {
                _ if is_stopped => return Ok(()),
                true if errand.reports_to.is_none() => return Ok(()),
                true => return std::future::pending().await,
                false => news_of(errand.parent, &mut fates).await,
            }
        }
    }
}

/// Also returns when news has been missed.
async fn news_of(message: InboxId, fates: &mut Receiver<InboxId>) {
    while fates.recv().await.is_ok_and(|settled| settled != message) {}
}

impl Parent<'_> {
    fn duty(&self, name: String, role: AgentRole) -> Duty {
        let Overrides { tools, duty: own, .. } = &*self.caller.overrides;
        let inherited = own.iter().flat_map(|own| &own.tool_lists).chain(tools).cloned();
        Duty {
            role: name,
            instructions: role.instructions.unwrap_or_default(),
            tool_lists: inherited.chain(role.tools.map(|tools| tools.0)).collect(),
            depth: own.as_ref().map_or(1, |own| own.depth + 1),
            billed_to: own.as_ref().map_or(self.conversation, |own| own.billed_to),
        }
    }
}
