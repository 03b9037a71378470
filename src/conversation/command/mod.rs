//! Slash commands. Each is one row of `COMMANDS`, and returns its effect as changes that commit with its fate.

mod approval;
mod asking;
mod basics;
mod council;
mod invocation;
mod jobs;
mod memory;
mod model;
mod parse;
mod people;
mod personality;
mod plugins;
mod sessions;
mod skills;
mod spending;
mod table;

use futures_util::future::BoxFuture;

pub use asking::{is_for_background, is_steering, request_in};
pub use invocation::Invocation;
pub use parse::{after_slash, of, slashed, words};
pub use people::verdict_on;
pub use table::{is_built_in, menu, names};

use super::Conversations;
use crate::message::words::only_for_owners;
use crate::message::{Caller, Fate, Outgoing, Received, Role, SenderKind, Verdict, Words};
use crate::store::{self, Change, Ending};
use crate::tool::permission;

pub struct Command {
    /// The first is the one shown.
    names: &'static [&'static str],
    does: Words,
    who: Who,
    pub when: When,
    run: for<'a> fn(&'a Conversations, &'a Invocation<'a>) -> BoxFuture<'a, store::Result<Ending>>,
}

#[derive(Clone, Copy)]
enum Who {
    Anyone,
    /// Anyone in their own private chat, and owners in a group.
    SpeaksForChat,
    Owners,
    /// No rule can grant it.
    OwnersOnly,
}

#[derive(Clone, Copy, PartialEq)]
pub enum When {
    /// Overtakes the lane, so it must be quick, and read-only, a stop or an approval.
    AtOnce,
    InTurn,
    /// In its turn, and the model answers it.
    AsATurn,
    /// As a turn, in a lane of its own.
    InBackground,
}

impl When {
    pub fn is_a_turn(self) -> bool {
        matches!(self, Self::AsATurn | Self::InBackground)
    }
}

impl Who {
    fn admits(self, name: &str, caller: &Caller, conversations: &Conversations) -> bool {
        match (self, permission::for_command(&conversations.permissions, name, caller)) {
            (Who::OwnersOnly, _) | (Who::Owners, None) => caller.role == Role::Owner,
            (_, Some(ruled)) => ruled,
            (Who::Anyone, None) => true,
            (Who::SpeaksForChat, None) => caller.speaks_for_chat(),
        }
    }

    fn refusal(self, name: &str, message: &Received, caller: &Caller, conversations: &Conversations) -> Option<Ending> {
        (!self.admits(name, caller, conversations)).then(|| {
            let verdict = Verdict::new(Fate::Refused, "command", format!("/{name} is for owners there"));
            let verdict = verdict.fix(match message.inbound.sender.kind {
                SenderKind::Anonymous => "send it under your own name; an anonymous sender is never an owner".into(),
                _ if matches!(self, Who::OwnersOnly) => {
                    format!("add \"{}\" to owners in config.yaml, if they should be one", caller.person)
                }
                _ => format!(
                    "grant it with {{tool: /{name}, person: \"{}\"}} under permissions.allow in config.yaml",
                    caller.person
                ),
            });
            // Whoever pressed a button that is not theirs must not take it from the owner.
            Ending::from(verdict).with(Change::Say(Outgoing {
                dismisses: None,
                ..message.reply(only_for_owners(name).say(caller.language))
            }))
        })
    }
}

impl Command {
    fn is_for(&self, caller: &Caller, conversations: &Conversations) -> bool {
        self.who.admits(self.names[0], caller, conversations)
    }

    pub fn refusal(&self, message: &Received, caller: &Caller, conversations: &Conversations) -> Option<Ending> {
        self.who.refusal(self.names[0], message, caller, conversations)
    }

    pub async fn run(&self, conversations: &Conversations, invocation: Invocation<'_>) -> store::Result<Ending> {
        match self.refusal(invocation.message, invocation.caller, conversations) {
            Some(refusal) => Ok(refusal),
            None => match (self.run)(conversations, &invocation).await {
                Err(store::StoreError::Elsewhere(_)) => Ok(invocation.reply(crate::message::words::NOTES_OUT_OF_REACH)),
                ran => ran,
            },
        }
    }
}
