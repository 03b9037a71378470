//! Delays the turns of someone who writes too fast. It destroys nothing: what piles up becomes one later turn.

use std::num::NonZeroU32;

use governor::Quota;

use super::gather::Gathered;
use super::stage::{Flow, Stage};
use crate::conversation::command;
use crate::message::PersonId;
use crate::store::Result;
use crate::task::Limiter;

pub struct Rate(Limiter<PersonId>);

impl Rate {
    pub fn new(per_minute: NonZeroU32) -> Self {
        Self(Limiter::new(Quota::per_minute(per_minute)))
    }
}

impl Stage for Rate {
    type In = Gathered;
    type Out = Gathered;

    async fn run(&self, gathered: Gathered) -> Result<Flow<Gathered>> {
        let head = &gathered.claim.head;
        let is_a_turn = head.turn.is_none() && command::of(&head.message).is_some_and(|known| known.when.is_a_turn());
        if is_a_turn || !gathered.messages.is_empty() {
            self.0.take(&gathered.caller.person).await;
        }
        Ok(Flow::Next(gathered))
    }
}
