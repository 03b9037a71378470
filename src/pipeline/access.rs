//! Turns strangers away, without a word and before anything costs money. An empty list admits no one.

use std::sync::Arc;

use super::Policies;
use super::stage::{Flow, Stage};
use crate::config::{AccessSettings, Policy};
use crate::conversation::Owners;
use crate::message::*;
use crate::store::{Result, Store};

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
        let caller = self.owners.caller(&message.inbound, &first_id);
        let nobody = AccessSettings::default();
        let policy = self.policies.get(&chat.platform).unwrap_or(&nobody);
        let refusal = match chat.kind {
            _ if sender.kind == SenderKind::Local => None,
            ChatKind::Private => self.of_person(policy, &caller, &message.inbound),
            ChatKind::Group => of_group(policy, &chat.platform, [present_id, &first_id]),
        };
        Ok(refusal.map_or(Flow::Next(Admitted { message, caller, first_id }), Flow::from))
    }
}

impl Access {
    fn of_person(
        &self,
        policy: &AccessSettings,
        caller: &Caller,
        Inbound { chat: Chat { platform, .. }, sender, .. }: &Inbound,
    ) -> Option<Verdict> {
        match policy.dm_policy {
            Policy::Disabled => {
                refused("private chats are disabled", format!("set platforms.{platform}.dm_policy to allowlist"))
            }
            Policy::Allowlist if caller.role == Role::Owner || policy.allow_from.contains(sender.id.as_str()) => None,
            Policy::Allowlist if self.owners.first().is_none() => refused(
                "the sender is not listed, and there is no owner yet",
                format!(
                    "open the link that the daemon printed when it last started, or add \"{}\" to owners",
                    caller.person
                ),
            ),
            Policy::Allowlist => {
                refused("the sender is not listed", format!("add {} to platforms.{platform}.allow_from", sender.id))
            }
        }
    }
}

/// A group that has moved may be listed under either of its ids.
fn of_group(policy: &AccessSettings, platform: &PlatformName, ids: [&ChatId; 2]) -> Option<Verdict> {
    match policy.group_policy {
        Policy::Disabled => {
            refused("groups are disabled", format!("set platforms.{platform}.group_policy to allowlist"))
        }
        Policy::Allowlist if ids.iter().any(|id| policy.group_allow_from.contains(id.as_str())) => None,
        Policy::Allowlist => {
            refused("the group is not listed", format!("add {} to platforms.{platform}.group_allow_from", ids[0]))
        }
    }
}

fn refused(reason: &str, edit: String) -> Option<Verdict> {
    Some(Verdict::new(Fate::Refused, "access", reason).fix(format!("{edit} in config.yaml and restart")))
}
