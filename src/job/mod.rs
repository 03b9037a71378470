//! Jobs: how they are written, saved and shown, and when they fall due.
//! Invariant: nothing here reads the clock to decide what is due, and a run is a message like any other.

mod clock;
mod declared;
mod manage;
mod phrase;
mod review;
mod save;
pub mod schedule;
mod webhook;
pub mod wording;

use std::sync::Arc;

use jiff::tz::TimeZone;

pub use declared::Declared;
pub use manage::{Action, Done};
pub use save::Author;
pub use webhook::{Refusal, Webhook};

use crate::config::{Limits, Profile};
use crate::message::{OwnerContact, PersonId, PlatformName, Words};
use crate::model::Models;
use crate::store::{self, Store, StoreError};

pub struct Jobs {
    store: Store,
    models: Arc<Models>,
    owners: Arc<dyn OwnerContact>,
    platforms: Vec<PlatformName>,
    limits: Limits,
    zone: TimeZone,
}

/// Why something cannot be done with a job, worded for whoever asked.
#[derive(Debug, PartialEq)]
pub struct JobError(pub Words);

impl From<Words> for JobError {
    fn from(why: Words) -> Self {
        Self(why)
    }
}

impl From<StoreError> for JobError {
    fn from(error: StoreError) -> Self {
        Self(error.to_string().into())
    }
}

impl Jobs {
    pub fn new(
        profile: &Profile,
        store: Store,
        models: Arc<Models>,
        owners: Arc<dyn OwnerContact>,
        platforms: Vec<PlatformName>,
    ) -> Self {
        Self {
            store,
            models,
            owners,
            platforms,
            limits: profile.settings.limits.clone(),
            zone: profile.settings.zone(),
        }
    }

    /// Their own, or else the profile's.
    pub async fn zone_of(&self, person: &PersonId) -> store::Result<TimeZone> {
        Ok(self.zone_named(self.store.zone_of(person).await?.as_deref()))
    }

    /// The profile's, unless there is such a one.
    pub fn zone_named(&self, name: Option<&str>) -> TimeZone {
        name.and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(|| self.zone.clone())
    }
}
