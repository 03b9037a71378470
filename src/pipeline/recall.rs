//! Ends changes to earlier messages. Answering an edit would answer one question twice.

use super::stage::{Flow, Stage};
use crate::message::{Body, Fate, Received, Verdict};
use crate::store::Result;

pub struct Recall;

impl Stage for Recall {
    type In = Received;
    type Out = Received;

    async fn run(&self, message: Received) -> Result<Flow<Received>> {
        let Body::Edit = message.inbound.body else { return Ok(Flow::Next(message)) };
        Ok(Verdict::new(Fate::Ignored, "recall", "it is an edit of an earlier message")
            .fix("send it as a new message")
            .into())
    }
}
