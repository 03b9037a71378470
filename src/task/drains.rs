//! At most one task per key, which exists only while that key has work.

use std::collections::HashMap;
use std::hash::Hash;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};
use tracing::{Instrument, Span};

/// Changes whenever a key that is being drained is woken again. Wake-ups merge, so it never fills.
pub type Wakeups = watch::Receiver<()>;

pub struct Drains<K> {
    running: Mutex<HashMap<K, watch::Sender<()>>>,
    went_idle: Notify,
    runtime: Handle,
    /// Names the profile in what the tasks log.
    span: Span,
}

impl<K: Hash + Eq + Clone + Send + Sync + 'static> Drains<K> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            running: Mutex::default(),
            went_idle: Notify::new(),
            runtime: Handle::current(),
            span: Span::current(),
        })
    }

    /// Makes sure that `drain` begins a pass over `key` after this call. Any thread may call it.
    pub fn wake<F>(self: &Arc<Self>, key: &K, drain: impl Fn(K, Wakeups) -> F + Send + 'static)
    where
        F: Future<Output = ()> + Send,
    {
        let mut running = self.running.lock();
        if let Some(wake) = running.get(key) {
            wake.send_replace(());
            return;
        }
        let (wake, mut wakeups) = watch::channel(());
        running.insert(key.clone(), wake);
        let (drains, key) = (self.clone(), key.clone());
        let passes = async move {
            loop {
                wakeups.mark_unchanged();
                // A panic must not leave the key marked as running, or nothing would ever drain it again.
                let _ = AssertUnwindSafe(drain(key.clone(), wakeups.clone())).catch_unwind().await;
                if drains.retire(&key, &wakeups) {
                    return;
                }
            }
        };
        self.runtime.spawn(passes.instrument(self.span.clone()));
    }

    fn retire(&self, key: &K, wakeups: &Wakeups) -> bool {
        let mut running = self.running.lock();
        if wakeups.has_changed().unwrap_or(false) {
            return false;
        }
        running.remove(key);
        if running.is_empty() {
            self.went_idle.notify_waiters();
        }
        true
    }

    pub fn is_busy(&self, key: &K) -> bool {
        self.running.lock().contains_key(key)
    }

    pub async fn finished_with(&self, key: &K) {
        let wakeups = self.running.lock().get(key).map(watch::Sender::subscribe);
        if let Some(mut wakeups) = wakeups {
            while wakeups.changed().await.is_ok() {}
        }
    }

    pub async fn idle(&self) {
        loop {
            let went_idle = self.went_idle.notified();
            if self.running.lock().is_empty() {
                return;
            }
            went_idle.await;
        }
    }
}
