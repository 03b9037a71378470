//! Makes whoever opens the one-time link the owner.

use std::sync::Arc;

use super::stage::{Flow, Stage};
use crate::conversation::{Owners, command};
use crate::message::{ChatKind, Fate, Inbound, PersonId, Received, SenderKind, Verdict};
use crate::store::{Ending, Result};

pub struct ClaimOwnership(pub Arc<Owners>);

impl Stage for ClaimOwnership {
    type In = Received;
    type Out = Received;

    async fn run(&self, message: Received) -> Result<Flow<Received>> {
        let Inbound { chat, sender, .. } = &message.inbound;
        let has_code =
            command::words(&message).is_some_and(|(name, code)| name == "start" && self.0.is_claim_code(code));
        if !has_code || chat.kind != ChatKind::Private || sender.kind != SenderKind::Person {
            return Ok(Flow::Next(message));
        }
        let person = PersonId::on(&chat.platform, &sender.id);
        let (verdict, reply) = match self.0.claim(person.clone()).await {
            Ok(()) => {
                tracing::info!("{person} is now the owner");
                (
                    Verdict::new(Fate::Answered, "claim", "the sender became the owner"),
                    "You are now my owner. Write to me, or send /help.".into(),
                )
            }
            Err(problem) => {
                let fix = format!("add owners: [\"{person}\"] to config.yaml");
                (
                    Verdict::new(Fate::Failed, "claim", problem.cause).fix(&fix),
                    format!("I could not save you as my owner, so please {fix}."),
                )
            }
        };
        Ok(Flow::End(Ending::from(verdict).replying(&message, reply)))
    }
}
