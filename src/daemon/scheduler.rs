//! Sleeps until a job is due, or until the store has news of one.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::Gateway;
use crate::store::Result;
use crate::task::persist;

/// Timers stand still during a suspend and know nothing of a clock that is set, so the clock is read this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(20);
/// While a run is open. It can end in many places, and the store is where they all show.
const REVIEW_EVERY: Duration = Duration::from_millis(500);

/// A smaller step back repeats no run.
const CLOCK_WAS_WRONG_BEYOND: SignedDuration = SignedDuration::from_hours(3);

pub async fn keep_time(gateway: Arc<Gateway>) {
    let (mut news, mut last_seen) = (gateway.store.watch_jobs(), Timestamp::now());
    loop {
        let now = Timestamp::now();
        if std::mem::replace(&mut last_seen, now).duration_since(now) > CLOCK_WAS_WRONG_BEYOND {
            let jobs = gateway.setup().jobs.clone();
            persist(|| jobs.realign(now)).await;
        }
        news.mark_unchanged();
        let pause = persist(|| step(&gateway)).await;
        if !pause.is_zero() {
            let _ = tokio::time::timeout(pause, news.changed()).await;
        }
    }
}

/// Says how long there is nothing to do.
async fn step(gateway: &Gateway) -> Result<Duration> {
    let (setup, store) = (gateway.setup(), &gateway.store);
    setup.pipeline.admit(setup.jobs.tick(Timestamp::now()).await?).await;
    let due = store.next_due().await?;
    let until_due =
        || due.map_or(Duration::MAX, |due| due.duration_since(Timestamp::now()).try_into().unwrap_or_default());
    let at_most = match () {
        () if until_due().is_zero() || !store.has_open_runs().await? => LONGEST_SLEEP,
        () if setup.jobs.review().await? => Duration::ZERO,
        () => REVIEW_EVERY,
    };
    Ok(until_due().min(at_most))
}
