//! Runs the commands that overtake the lane, and ends those that cannot run. The rest wait their turn.

use std::num::NonZeroU32;
use std::sync::Arc;

use governor::Quota;

use super::route::Routed;
use super::stage::{Flow, Stage};
use crate::conversation::Conversations;
use crate::conversation::command::{self, Invocation, When};
use crate::message::text::nearest;
use crate::message::*;
use crate::store::{Change, Ending, Result};
use crate::task::Limiter;

pub struct Command {
    conversations: Arc<Conversations>,
    /// A group shares one slow pace of sends, which one member's commands must not use up.
    replies_in_groups: Limiter<PersonId>,
}

impl Command {
    pub fn new(conversations: Arc<Conversations>, per_minute: NonZeroU32) -> Self {
        let a_quarter = NonZeroU32::new(per_minute.get().div_ceil(4)).unwrap_or(per_minute);
        Self { conversations, replies_in_groups: Limiter::new(Quota::per_minute(a_quarter)) }
    }

    fn paced(&self, mut ending: Ending, caller: &Caller) -> Ending {
        let is_reply = |change: &Change| matches!(change, Change::Say(_));
        let is_limited = !caller.speaks_for_chat() && ending.changes.iter().any(is_reply);
        if is_limited && self.replies_in_groups.try_take(&caller.person).is_err() {
            ending.changes.retain(|change| !is_reply(change));
            if ending.changes.is_empty() {
                ending.verdict =
                    Verdict::new(Fate::Ignored, "rate", "the sender has used too many commands").fix("wait a minute");
            }
        }
        ending
    }
}

impl Stage for Command {
    type In = Routed;
    type Out = Routed;

    async fn run(&self, mut routed: Routed) -> Result<Flow<Routed>> {
        if let Some(text) = self.conversations.plugin_command_in(&routed.message).filter(|_| routed.may_speak)
            && let Body::Message(content) = &mut routed.message.inbound.body
        {
            content.text = text;
            routed.changes.push(Change::Reword { message: routed.message.id, inbound: routed.message.inbound.clone() });
        }
        if routed.may_speak
            && self.conversations.skill_called_by(&routed.message, &routed.caller).await.is_some()
            && let Body::Message(content) = &mut routed.message.inbound.body
            && content.addressee != Addressee::OtherBot
        {
            // Like any command of ours, it needs no mention.
            content.addressee = Addressee::ThisBot;
            return Ok(Flow::Next(routed));
        }
        let Routed { message, caller, lane, may_speak, .. } = &routed;
        let Some(((name, _), content)) = command::words(message).zip(message.content()).filter(|_| *may_speak) else {
            return Ok(Flow::Next(routed));
        };
        let ending = match (command::of(message), content.addressee) {
            (_, Addressee::OtherBot) => {
                Some(Verdict::new(Fate::Ignored, "command", "it is a command for another bot").into())
            }
            (Some(known), _) if known.when == When::AtOnce => {
                Some(known.run(&self.conversations, Invocation { message, caller, lane, claim: None }).await?)
            }
            (Some(known), _) => known.refusal(message, caller, &self.conversations),
            // In a group it is likely meant for another bot.
            (None, Addressee::Anyone) if caller.setting == ChatKind::Group => {
                Some(Verdict::new(Fate::Ignored, "command", "it is a command that this bot does not have").into())
            }
            (None, _) => Some(unknown(message, &name, caller.language)),
        };
        Ok(ending.map(|ending| self.paced(ending, caller)).map_or(Flow::Next(routed), Flow::End))
    }
}

fn unknown(message: &Received, name: &str, language: Language) -> Ending {
    let hint = match nearest(name, command::names()) {
        Some(meant) => words::did_you_mean(meant),
        None => words::HELP_LISTS_THEM,
    };
    Ending::from(Verdict::new(Fate::Answered, "command", "it is an unknown command"))
        .replying(message, words::no_such_command(hint).say(language))
}
