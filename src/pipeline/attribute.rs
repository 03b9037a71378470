//! Puts a message in its lane's queue, and the lane under its audience.

use super::dedupe::Outcome;
use super::route::Routed;
use crate::message::Recipient;
use crate::store::{Change, Result};

pub async fn enqueue(Routed { message, caller, lane, .. }: Routed) -> Result<Outcome> {
    let at = Recipient { reply_to: None, ..message.recipient() };
    Ok(Outcome::Queued(vec![Change::Enqueue { message: message.id, lane, audience: caller.audience, at }]))
}
