//! Makes the first owner: whoever opens the one-time link, or whom the platform names as the bot's maker.

use std::sync::Arc;

use super::stage::{Flow, Stage};
use crate::conversation::{Owners, command};
use crate::message::text::folded;
use crate::message::{ChatKind, Fate, Inbound, PersonId, Received, SenderKind, Verdict, words};
use crate::store::{Ending, Result};

pub struct ClaimOwnership(pub Arc<Owners>);

impl Stage for ClaimOwnership {
    type In = Received;
    type Out = Received;

    async fn run(&self, message: Received) -> Result<Flow<Received>> {
        let Inbound { chat, sender, .. } = &message.inbound;
        let has_code =
            command::words(&message).is_some_and(|(name, code)| name == "start" && self.0.is_claim_code(&folded(code)));
        let has_code = has_code && chat.kind == ChatKind::Private && sender.kind.is_person();
        let is_maker = sender.kind == SenderKind::BotMaker && self.0.first().is_none();
        if !has_code && !is_maker {
            return Ok(Flow::Next(message));
        }
        let person = PersonId::on(&chat.platform, &sender.id);
        let claimed = self.0.claim(person.clone()).await;
        match &claimed {
            Ok(()) => tracing::info!("{person} is now the owner"),
            Err(problem) => tracing::warn!("{person} cannot be made the owner: {problem}"),
        }
        if !has_code {
            // The maker has asked something else, and gets an answer to that.
            return Ok(Flow::Next(message));
        }
        let (verdict, reply) = match claimed {
            Ok(()) => (Verdict::new(Fate::Answered, "claim", "the sender became the owner"), words::NOW_MY_OWNER),
            Err(problem) => {
                let fix = format!("add owners: [\"{person}\"] to config.yaml");
                (Verdict::new(Fate::Failed, "claim", problem.cause).fix(fix), words::owner_not_saved(person.as_str()))
            }
        };
        Ok(Flow::End(Ending::from(verdict).replying(&message, reply.get(sender.language.unwrap_or(self.0.language)))))
    }
}
