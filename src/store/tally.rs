//! What has happened since the store was opened, for `/metrics`. It is kept in memory, so counting costs no write.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::MutexGuard;

use super::Store;
use crate::message::Verdict;

#[derive(Clone, Default)]
pub struct Tally {
    /// By fate and stage.
    pub fates: BTreeMap<(&'static str, &'static str), usize>,
    pub turns: Histogram,
    pub answered_calls: Histogram,
    pub failed_calls: Histogram,
}

#[derive(Clone, Default)]
pub struct Histogram {
    /// How many took at most each of `BOUNDS`.
    pub within: [u64; Self::BOUNDS.len()],
    pub count: u64,
    pub sum: Duration,
}

impl Histogram {
    /// In seconds.
    pub const BOUNDS: [f64; 11] = [0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];

    pub fn add(&mut self, time: Duration) {
        for (within, bound) in self.within.iter_mut().zip(Self::BOUNDS) {
            *within += u64::from(time.as_secs_f64() <= bound);
        }
        self.count += 1;
        self.sum += time;
    }
}

impl Store {
    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock()
    }

    pub(super) fn count_fates(&self, Verdict { fate, stage, reason, .. }: &Verdict, messages: usize) {
        tracing::debug!(fate = fate.name(), stage, reason, "settled");
        *self.tally().fates.entry((fate.name(), stage)).or_default() += messages;
    }
}
