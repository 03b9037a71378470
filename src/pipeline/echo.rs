//! Ends what bots write, our own included, so that two bots cannot talk to each other for ever.

use super::stage::{Flow, Stage};
use crate::message::{Fate, Received, SenderKind, Verdict};
use crate::store::Result;

pub struct Echo;

impl Stage for Echo {
    type In = Received;
    type Out = Received;

    async fn run(&self, message: Received) -> Result<Flow<Received>> {
        let reason = match message.inbound.sender.kind {
            SenderKind::ThisBot if message.content().is_some() => "it is the bot's own message",
            SenderKind::OtherBot if message.content().is_some() => "it is from another bot",
            _ => return Ok(Flow::Next(message)),
        };
        Ok(Verdict::new(Fate::Ignored, "echo", reason).into())
    }
}
