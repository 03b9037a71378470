//! Money in whole millionths of a dollar, so that sums are exact.

use std::fmt;

use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Money(pub i64);

impl Money {
    /// Far above any real amount, and far enough below overflow that sums of them are safe.
    const MOST: f64 = 1e15;

    pub fn from_dollars(dollars: f64) -> Self {
        Self((dollars * 1e6).clamp(0.0, Self::MOST).round() as i64)
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = if (1..10_000).contains(&self.0) { 4 } else { 2 };
        f.pad(&format!("${:.decimals$}", self.dollars()))
    }
}

impl Serialize for Money {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.dollars())
    }
}
