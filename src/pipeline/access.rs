//! Turns strangers away before anything costs money. An empty list admits no one.

use std::sync::Arc;

use super::stage::{Flow, Stage};
use super::{Policies, pairing};
use crate::config::{AccessSettings, Policy};
use crate::conversation::Owners;
use crate::message::*;
use crate::platform::web;
use crate::store::{Ending, Result, Store};

pub struct Access {
    pub store: Store,
    pub owners: Arc<Owners>,
    pub policies: Arc<Policies>,
}

pub struct Admitted {
    pub message: Received,
    pub caller: Caller,
    /// The id that its chat had before any move.
    pub first_id: ChatId,
    /// False for someone in a group that lists who may speak to the bot, and does not list them.
    pub may_speak: bool,
}

/// A person, or a group, at the door.
pub struct Visitor<'a> {
    pub message: &'a Received,
    pub caller: &'a Caller,
    /// Its present id and its first.
    pub ids: [String; 2],
    pub policy: Policy,
}

impl Stage for Access {
    type In = Received;
    type Out = Admitted;

    async fn run(&self, message: Received) -> Result<Flow<Admitted>> {
        let Inbound { chat, sender, body, .. } = &message.inbound;
        let (first_id, present_id) = match body {
            Body::ChatMoved { from, to } => (from.clone(), to),
            _ if chat.kind == ChatKind::Group => (self.store.first_id(chat).await?, &chat.id),
            _ => (chat.id.clone(), &chat.id),
        };
        let mut caller = self.owners.caller(&message.inbound, &first_id);
        if let Some(settings) = self.policies.get(&chat.platform) {
            let (ids, policy) = match chat.kind {
                ChatKind::Private => ([sender.id.to_string(), sender.id.to_string()], settings.dm_policy),
                ChatKind::Group => ([present_id.to_string(), first_id.to_string()], settings.group_policy),
            };
            if let Some(refusal) =
                self.refusal(settings, Visitor { message: &message, caller: &caller, ids, policy }).await?
            {
                return Ok(match body {
                    // Who may write to the other profile is for its lists to say, so ours are not the cause.
                    Body::Misrouted { problem, .. } => Verdict::failed("route", problem.clone()).into(),
                    _ => Flow::End(refusal),
                });
            }
            caller.overrides = super::overrides(&self.policies, chat, &caller.audience);
        } else if chat.platform.as_str() == web::NAME && sender.kind == SenderKind::Person {
            // Their jobs end with their key.
            if !self.store.has_member_key(sender.id.as_str()).await? {
                let fix = format!("run `talaria key create {}`, if they should have one again", sender.id);
                return Ok(Verdict::new(Fate::Refused, "access", "the sender's key has been revoked").fix(fix).into());
            }
        } else if !matches!(sender.kind, SenderKind::Local | SenderKind::Profile) {
            return Ok(Verdict::new(Fate::Refused, "access", "its platform is no longer set up").into());
        }
        if chat.kind == ChatKind::Private && sender.kind != SenderKind::Local {
            caller.audience = Audience::person(&self.store.first_account(&caller.person).await?);
        }
        let speakers = self
            .policies
            .get(&chat.platform)
            .and_then(|policy| policy.group(chat, &caller.audience)?.allow_from.as_ref());
        let may_speak =
            caller.role == Role::Owner || speakers.is_none_or(|speakers| speakers.contains(sender.id.as_str()));
        Ok(Flow::Next(Admitted { message, caller, first_id, may_speak }))
    }
}

impl Access {
    async fn refusal(&self, settings: &AccessSettings, visitor: Visitor<'_>) -> Result<Option<Ending>> {
        let (Visitor { caller, ids, policy, .. }, Chat { platform, kind, .. }) =
            (&visitor, &visitor.message.inbound.chat);
        let is_in_groups = |id: &String| settings.groups.iter().any(|group| group.id.contains(id));
        let (is_listed, who, list, key) = match kind {
            ChatKind::Private => (
                caller.role == Role::Owner || settings.allow_from.contains(&ids[0]),
                "sender",
                "allow_from",
                "dm_policy",
            ),
            ChatKind::Group => (
                ids.iter().any(|id| settings.group_allow_from.contains(id) || is_in_groups(id)),
                "group",
                "group_allow_from",
                "group_policy",
            ),
        };
        let refused = |reason: &str, fix: String| Verdict::new(Fate::Refused, "access", reason).fix(fix);
        let unlisted = match policy {
            Policy::Disabled => {
                return Ok(Some(
                    refused(
                        &format!("{key} is disabled"),
                        format!("set platforms.{platform}.{key} to allowlist in config.yaml"),
                    )
                    .into(),
                ));
            }
            _ if is_listed => return Ok(None),
            Policy::Open if settings.may_be_open => return Ok(None),
            Policy::Open => refused(
                &format!("{key} is open, but its second switch is off"),
                format!("set {}=true in this profile's .env", AccessSettings::open_switch(platform.as_str())),
            ),
            _ if *kind == ChatKind::Private && self.owners.first().is_none() => refused(
                "the sender is not listed, and there is no owner yet",
                format!(
                    "open the link that the daemon printed last, or add \"{}\" to owners in config.yaml",
                    caller.person
                ),
            ),
            Policy::Allowlist | Policy::Pairing => refused(
                &format!("the {who} is not listed"),
                format!("add {} to platforms.{platform}.{list} in config.yaml", ids[0]),
            ),
        };
        pairing::consider(&self.store, &self.owners, &visitor, unlisted).await
    }
}
