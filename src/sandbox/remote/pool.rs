//! Containers and cloud sandboxes that are started when first needed, and let go when idle.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::Fault;
use super::shell::{START_PATIENCE, Shell};
use crate::config::Profile;

/// Once it is dropped it stops by itself, as it does when the daemon dies.
#[async_trait]
pub trait Machine: Send + Sync + 'static {
    async fn shell(self: Arc<Self>) -> Result<Shell, Fault>;
}

/// Locked while its machine starts, so that calls which arrive together start one.
type Slot<M> = Arc<tokio::sync::Mutex<Weak<M>>>;

pub struct Pool<M> {
    idle: Duration,
    slots: Mutex<HashMap<String, Slot<M>>>,
    /// One for each shell, holding its machine until the idle time after the shell's end.
    holds: Mutex<JoinSet<()>>,
}

impl<M: Machine> Pool<M> {
    pub fn new(profile: &Profile) -> Self {
        let idle = Duration::from_secs(profile.settings.terminal.idle_seconds.0.get().into());
        Self { idle, slots: Mutex::default(), holds: Mutex::default() }
    }

    pub async fn shell(&self, key: &str, start: impl Future<Output = Result<M, Fault>>) -> Result<Shell, Fault> {
        let slot = self.slots.lock().entry(key.to_owned()).or_default().clone();
        let mut slot = slot.lock().await;
        // A shell has run nothing yet, so it is safe to try again on a machine that is started afresh.
        if let Some(machine) = slot.upgrade()
            && let Ok(shell) = self.held(machine).await
        {
            return Ok(shell);
        }
        let started = tokio::time::timeout(START_PATIENCE, start).await;
        let machine = Arc::new(started.map_err(|_| Fault::Failed("it did not start in time".into()))??);
        *slot = Arc::downgrade(&machine);
        self.held(machine).await
    }

    async fn held(&self, machine: Arc<M>) -> Result<Shell, Fault> {
        let (shell, ended, idle) = (machine.clone().shell().await?, CancellationToken::new(), self.idle);
        let in_use = Some(ended.clone().drop_guard());
        let mut holds = self.holds.lock();
        while holds.try_join_next().is_some() {}
        holds.spawn(async move {
            ended.cancelled().await;
            tokio::time::sleep(idle).await;
            drop(machine);
        });
        Ok(Shell { in_use, ..shell })
    }
}
