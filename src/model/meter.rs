//! A guess at how much of a reply has been written, for billing one that never finishes.

use std::sync::atomic::{AtomicU32, Ordering};

use tokio::time::Instant;

use crate::message::Progress;
use crate::message::text::tokens_in;

/// Reasoning is billed and often not streamed, so time stands in for it.
const TOKENS_PER_SECOND: u32 = 50;

pub struct Meter<'a> {
    behind: &'a dyn Progress,
    began: Instant,
    shown: AtomicU32,
}

impl<'a> Meter<'a> {
    pub fn new(behind: &'a dyn Progress) -> Self {
        Self { behind, began: Instant::now(), shown: AtomicU32::new(0) }
    }

    pub fn shown(&self) -> u32 {
        self.shown.load(Ordering::Relaxed)
    }

    pub fn written(&self) -> u32 {
        let seconds = u32::try_from(self.began.elapsed().as_secs()).unwrap_or(u32::MAX);
        self.shown().max(seconds.saturating_mul(TOKENS_PER_SECOND))
    }
}

impl Progress for Meter<'_> {
    fn text(&self, delta: &str) {
        self.shown.fetch_add(if delta.is_empty() { 0 } else { tokens_in(delta) }, Ordering::Relaxed);
        self.behind.text(delta);
    }

    fn restart(&self) {
        self.behind.restart();
    }
}
