//! `/personality`. Like the model, it belongs to the chat and outlasts `/new`.

use super::Invocation;
use crate::conversation::Conversations;
use crate::message::ModelChoice;
use crate::store::{Change, Ending, Result};

pub async fn choose(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (known, choice) = (&conversations.agent.personalities, conversations.store.choice(asked.lane).await?);
    let (reply, personality) = match asked.argument().to_lowercase().as_str() {
        "none" | "default" | "off" => ("I am my usual self again.".into(), None),
        name if known.manner(name).is_some() => (format!("Personality: {name}."), Some(name.to_owned())),
        name => {
            let opening = match name {
                "" => format!("Personality: {}.", choice.personality.as_deref().unwrap_or("none")),
                _ => "I have no such personality.".into(),
            };
            let names = known.names().join(", ");
            return Ok(asked.reply(format!("{opening}\nSend /personality and none, or one of: {names}.")));
        }
    };
    Ok(asked
        .reply(reply)
        .with(Change::Choose { lane: asked.lane.clone(), choice: ModelChoice { personality, ..choice } }))
}
