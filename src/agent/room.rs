//! How large a request may be, from what the model says of itself and what overflows have shown.

use super::Agent;
use super::context::History;
use super::turn::Turn;
use crate::message::View;
use crate::model::{Failure, ModelError, Room, Route};
use crate::store;

/// History gets this many tokens even where the prompt alone fills the window.
const LEAST_FOR_HISTORY: u32 = 500;
/// In characters.
const RESULT_SIZES: (usize, usize) = (400, 24_000);
/// A reply's cap is lowered no further on a guess.
const LEAST_OUTPUT: u32 = 1024;

impl Agent {
    pub(super) async fn room(&self, route: &Route, view: &View) -> Room {
        self.model.room(route).await.at_most(self.max_context.min(view.room.unwrap_or(u32::MAX)))
    }
}

impl Turn<'_> {
    pub(super) async fn room_for_history(&self) -> Room {
        let Room { usual, now } = self.room().await;
        let less_prompt = |room: u32| room.saturating_sub(self.prompt_tokens()).max(LEAST_FOR_HISTORY);
        Room { usual: less_prompt(usual), now: less_prompt(now) }
    }

    /// In characters.
    pub(super) async fn room_for_a_result(&self) -> usize {
        (self.room_for_history().await.now as usize * 3 / 4).clamp(RESULT_SIZES.0, RESULT_SIZES.1)
    }

    pub(super) async fn room(&self) -> Room {
        let room = self.agent.room(&self.route, &self.view).await.at_most(self.room_seen.usual);
        Room { now: room.now.min(self.room_seen.now), ..room }
    }

    /// Some servers count the reply's cap against the window.
    pub(super) fn output_cap(&self) -> u32 {
        (self.room_seen.now / 3).max(LEAST_OUTPUT).min(self.view.room.unwrap_or(u32::MAX) / 3)
    }

    /// Only a size that the usual model has named is stored. A guess, or a fallback's size, lasts for this turn.
    pub(super) async fn learn_of_overflow(&mut self, sent: &History, error: &ModelError) -> store::Result<()> {
        let (believed, prompt) = (self.room().await.now, self.prompt_tokens());
        let named = if let Failure::Overflow(Some(window)) = error.failure { Some(window / 4 * 3) } else { None };
        let named = named.filter(|room| (prompt + LEAST_FOR_HISTORY..believed).contains(room));
        let room = named.unwrap_or(believed.min(prompt + sent.tokens()) / 5 * 4);
        match named {
            _ if error.is_a_fallbacks => self.room_seen.now = room,
            Some(_) => self.commit(vec![self.set_view(View { room: named, ..self.view.clone() })]).await?,
            None => self.room_seen = self.room_seen.at_most(room),
        }
        Ok(())
    }
}
