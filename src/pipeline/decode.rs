//! Ends events that hold nothing to read.

use super::stage::{Flow, Stage};
use crate::message::{Body, Fate, Received, Verdict};
use crate::store::Result;

pub struct Decode;

impl Stage for Decode {
    type In = Received;
    type Out = Received;

    async fn run(&self, message: Received) -> Result<Flow<Received>> {
        let Body::Unreadable(what) = &message.inbound.body else { return Ok(Flow::Next(message)) };
        Ok(Verdict::new(Fate::Ignored, "decode", format!("it is {what}")).into())
    }
}
