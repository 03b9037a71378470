//! When conversations end by themselves, and how long they are kept.

use std::num::NonZeroU32;
use std::str::FromStr;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{one_of, text_values};

text_values!(ResetMode);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SessionReset {
    mode: ResetMode,
    idle_minutes: NonZeroU32,
    at_hour: Hour,
}

impl Default for SessionReset {
    fn default() -> Self {
        let a_day = NonZeroU32::new(24 * 60).unwrap_or(NonZeroU32::MIN);
        Self { mode: ResetMode::None, idle_minutes: a_day, at_hour: Hour(4) }
    }
}

impl SessionReset {
    pub fn is_on(&self) -> bool {
        self.mode != ResetMode::None
    }

    pub fn is_due(&self, last_active: Timestamp, now: Timestamp, zone: &TimeZone) -> bool {
        let is_idle = now.duration_since(last_active) >= SignedDuration::from_mins(self.idle_minutes.get().into());
        let day_of = |time: Timestamp| {
            let clock = time.to_zoned_datetime(zone.clone()).datetime();
            clock.saturating_sub(SignedDuration::from_hours(self.at_hour.0.into())).date()
        };
        let is_a_new_day = day_of(now) > day_of(last_active);
        match self.mode {
            ResetMode::None => false,
            ResetMode::Idle => is_idle,
            ResetMode::Daily => is_a_new_day,
            ResetMode::Both => is_idle || is_a_new_day,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum ResetMode {
    None,
    Idle,
    Daily,
    Both,
}

impl FromStr for ResetMode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        one_of(text, &[("none", Self::None), ("idle", Self::Idle), ("daily", Self::Daily), ("both", Self::Both)])
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "u8")]
struct Hour(u8);

impl TryFrom<u8> for Hour {
    type Error = String;

    fn try_from(hour: u8) -> Result<Self, String> {
        if hour < 24 { Ok(Self(hour)) } else { Err(format!("{hour} is not an hour from 0 to 23")) }
    }
}

/// What is not set is kept for good.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Retention {
    pub conversation_days: Option<NonZeroU32>,
    pub fate_days: Option<NonZeroU32>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_day_turns_at_the_hour_on_the_local_clock() {
        let reset = SessionReset { mode: ResetMode::Daily, ..SessionReset::default() };
        let tokyo = TimeZone::get("Asia/Tokyo").unwrap();
        let is_due = |last: &str, now: &str| reset.is_due(last.parse().unwrap(), now.parse().unwrap(), &tokyo);
        assert!(is_due("2027-03-01T03:59+09:00", "2027-03-01T04:00+09:00"));
        assert!(!is_due("2027-03-01T04:00+09:00", "2027-03-02T03:59+09:00"));
    }
}
