//! How much a platform takes in one message, and how fast.

use std::num::NonZeroU32;
use std::time::Duration;

use governor::Quota;

use crate::message::TextLimit;

#[derive(Clone, Copy)]
pub struct Limits {
    pub text: TextLimit,
    pub pace: Option<Pace>,
}

impl Limits {
    pub const NONE: Self = Self { text: TextLimit { units: usize::MAX, styles: usize::MAX }, pace: None };

    /// `units` are those of `Platform::size`.
    pub fn new(units: usize, pace: Pace) -> Self {
        Self { text: TextLimit { units, styles: usize::MAX }, pace: Some(pace) }
    }
}

#[derive(Clone, Copy)]
pub struct Pace {
    pub overall: Quota,
    pub private_chat: Quota,
    pub group: Quota,
}

/// A platform's usual allowance, in sends a second. A burst comes on top of each steady rate.
#[derive(Clone, Copy)]
pub struct Rates {
    /// What `sends_per_second` is unless set.
    pub nominal: u32,
    pub overall: f64,
    pub private_chat: f64,
    pub group: f64,
    pub burst: u32,
}

impl Rates {
    /// All the rates scale with the setting.
    pub fn pace(self, sends_per_second: Option<NonZeroU32>) -> Pace {
        let scale = sends_per_second.map_or(1.0, |set| f64::from(set.get()) / f64::from(self.nominal));
        let quota = |per_second: f64| {
            let burst = NonZeroU32::new((f64::from(self.burst) * scale) as u32).unwrap_or(NonZeroU32::MIN);
            let period = Duration::from_secs_f64(1.0 / (per_second * scale));
            Quota::with_period(period).unwrap_or(Quota::per_second(burst)).allow_burst(burst)
        };
        Pace { overall: quota(self.overall), private_chat: quota(self.private_chat), group: quota(self.group) }
    }
}
