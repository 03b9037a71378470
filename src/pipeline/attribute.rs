//! Puts a message in its lane's queue, and the lane under its audience.

use super::dedupe::Outcome;
use super::route::Routed;
use crate::conversation::command;
use crate::message::Recipient;
use crate::store::{Change, Result};

pub async fn enqueue(Routed { message, caller, lane, mut changes, .. }: Routed) -> Result<Outcome> {
    let at = Recipient { reply_to: None, ..message.recipient() };
    let lane = if command::is_for_background(&message) { lane.background(message.id) } else { lane };
    // A run bears its creator's language as it was when the job was saved.
    if let Some(language) = message.inbound.sender.language.filter(|_| message.inbound.run().is_none()) {
        changes.push(Change::SetLanguage { person: caller.person, language });
    }
    changes.push(Change::Enqueue { message: message.id, lane, audience: caller.audience, at });
    Ok(Outcome::Queued(changes))
}
