//! `/personality`. Like the model, it belongs to the chat and outlasts `/new`.

use super::Invocation;
use crate::conversation::Conversations;
use crate::message::{ModelChoice, words};
use crate::store::{Change, Ending, Result};

pub async fn choose(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (known, choice) = (&conversations.agent.personalities, conversations.store.choice(asked.lane).await?);
    let (reply, personality) = match asked.keyword().as_str() {
        "none" | "default" | "off" => (words::USUAL_SELF, None),
        name if known.manner(name).is_some() => (words::personality_is(name), Some(name.to_owned())),
        name => {
            let opening = match name {
                "" => words::personality_is(choice.personality.as_deref().unwrap_or("none")),
                _ => words::NO_SUCH_PERSONALITY,
            };
            let names = words::COMMA.join(known.names());
            return Ok(asked.reply(words::personalities(opening, names)));
        }
    };
    Ok(asked
        .reply(reply)
        .with(Change::Choose { lane: asked.lane.clone(), choice: ModelChoice { personality, ..choice } }))
}
