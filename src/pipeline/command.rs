//! Runs the commands that overtake the lane, and ends those that cannot run. The rest wait their turn.

use std::sync::Arc;

use super::route::Routed;
use super::stage::{Flow, Stage};
use crate::conversation::Conversations;
use crate::conversation::command::{self, Invocation, When};
use crate::message::text::nearest;
use crate::message::{Addressee, ChatKind, Fate, Received, Verdict};
use crate::store::{Ending, Result};

pub struct Command(pub Arc<Conversations>);

impl Stage for Command {
    type In = Routed;
    type Out = Routed;

    async fn run(&self, routed: Routed) -> Result<Flow<Routed>> {
        let Routed { message, caller, lane } = &routed;
        let Some(((name, _), content)) = command::words(message).zip(message.content()) else {
            return Ok(Flow::Next(routed));
        };
        let ending = match (command::of(message), content.addressee) {
            (_, Addressee::OtherBot) => {
                Some(Verdict::new(Fate::Ignored, "command", "it is a command for another bot").into())
            }
            (Some(known), _) if known.when == When::AtOnce => {
                Some(known.run(&self.0, Invocation { message, caller, lane, claim: None }).await?)
            }
            (Some(known), _) => known.refusal(message, caller),
            // In a group it is likely meant for another bot.
            (None, Addressee::Anyone) if caller.setting == ChatKind::Group => {
                Some(Verdict::new(Fate::Ignored, "command", "it is a command that this bot does not have").into())
            }
            (None, _) => Some(unknown(message, name)),
        };
        Ok(ending.map_or(Flow::Next(routed), Flow::End))
    }
}

fn unknown(message: &Received, name: &str) -> Ending {
    let hint = match nearest(name, command::menu().iter().map(|entry| entry.name)) {
        Some(meant) => format!("Did you mean /{meant}?"),
        None => "/help lists them.".into(),
    };
    Ending::from(Verdict::new(Fate::Answered, "command", "it is an unknown command"))
        .replying(message, format!("I have no such command. {hint}"))
}
