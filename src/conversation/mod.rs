//! Lanes, and what runs in them: turns and slash commands.
//! Invariant: a lane does one thing at a time, in the order of arrival, and the store is its only queue.

mod approvals;
pub mod command;
mod errands;
mod expiry;
mod lanes;
mod owners;
mod review;
mod runs;
mod skills;
mod turns;
mod wording;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use jiff::tz::TimeZone;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

pub use approvals::{Approvals, SUBMIT_PLAN, verbatim};
pub use lanes::{Lanes, Work};
pub use owners::{Owners, display_name};
pub use turns::{Input, followers, local_time};
pub use wording::sentence;

use crate::agent::Agent;
use crate::config::{Permissions, Profile, SessionReset};
use crate::delivery::Outbox;
use crate::job::Jobs;
use crate::message::ProfileName;
use crate::model::Models;
use crate::plugin::{Hooks, Plugins};
use crate::skill::Curator;
use crate::store::Store;
use crate::tool::{Errands, Scripts};

/// What a profile's turns and commands share.
pub struct Conversations {
    profile: ProfileName,
    owners: Arc<Owners>,
    store: Store,
    agent: Agent,
    models: Arc<Models>,
    plugins: Arc<Plugins>,
    outbox: Arc<Outbox>,
    jobs: Arc<Jobs>,
    scripts: Arc<Scripts>,
    errands: Errands,
    curator: Arc<Curator>,
    permissions: Permissions,
    zone: TimeZone,
    reset: SessionReset,
    _sweeper: Option<AbortOnDropHandle<()>>,
    /// Fair, so a turn that waits for one is not overtaken.
    turn_slots: Semaphore,
    model_is_failing: AtomicBool,
}

impl Conversations {
    #[expect(clippy::too_many_arguments, reason = "each is a part of its own")]
    pub fn new(
        profile: &Profile,
        agent: Agent,
        models: Arc<Models>,
        outbox: Arc<Outbox>,
        owners: Arc<Owners>,
        jobs: Arc<Jobs>,
        scripts: Arc<Scripts>,
        plugins: Arc<Plugins>,
    ) -> Arc<Self> {
        let turn_slots = Semaphore::new(profile.settings.limits.concurrent_turns.get() as usize);
        let (store, zone) = (agent.store.clone(), profile.settings.zone());
        Arc::new(Self {
            curator: Curator::new(
                agent.skills.clone(),
                agent.hooks.around(models.clone()),
                owners.clone(),
                owners.local(),
            ),
            profile: profile.name.clone(),
            owners,
            reset: profile.settings.session_reset.clone(),
            _sweeper: expiry::sweeper(store.clone(), profile.settings.retention),
            errands: Errands { store: store.clone(), settings: profile.settings.delegation.clone() },
            store,
            agent,
            models,
            plugins,
            outbox,
            jobs,
            scripts,
            permissions: profile.settings.permissions.clone(),
            zone,
            turn_slots,
            model_is_failing: AtomicBool::new(false),
        })
    }

    pub fn hooks(&self) -> Arc<Hooks> {
        self.plugins.hooks.clone()
    }
}
