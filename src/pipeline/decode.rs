//! Ends events that hold nothing to read.

use super::stage::{Flow, Stage};
use crate::message::{Body, Fate, Problem, Received, Verdict};
use crate::store::{Change, Ending, Result};

pub struct Decode;

impl Stage for Decode {
    type In = Received;
    type Out = Received;

    async fn run(&self, message: Received) -> Result<Flow<Received>> {
        Ok(match &message.inbound.body {
            Body::Unreadable(what) => Verdict::new(Fate::Ignored, "decode", format!("it is {what}")).into(),
            Body::Unverified(Problem { cause, fix }) => Verdict::new(Fate::Refused, "access", cause).fix(fix).into(),
            Body::Undelivered { answers, problem } => {
                let verdict = Verdict::failed("delivery", problem.clone());
                let changes = answers.map(|turn| Change::Undeliver { turn, verdict: verdict.clone() });
                Flow::End(Ending { verdict, changes: Vec::from_iter(changes) })
            }
            _ => Flow::Next(message),
        })
    }
}
