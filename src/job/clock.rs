//! Turns jobs that have fallen due into messages.

use jiff::{SignedDuration, Timestamp};

use super::{Jobs, schedule};
use crate::message::{Job, Received};
use crate::store::{Cause, Change, Firing, Result};

const LATE_AFTER: SignedDuration = SignedDuration::from_secs(60);
/// Keeps one transaction short, so that chats are served in between.
const AT_ONCE: u32 = 250;

impl Jobs {
    /// For a clock that was far ahead and has been put right: what ran meanwhile has its next run far ahead too.
    pub async fn realign(&self, now: Timestamp) -> Result<()> {
        let sooner = |job: Job| {
            let next_run = schedule::next(&job.plan.schedule, now, &job.plan.zone());
            (next_run.is_some() && next_run < job.next_run).then(|| Change::SaveJob(Job { next_run, ..job }.into()))
        };
        self.store.apply(self.store.jobs(None).await?.into_iter().filter_map(sooner).collect()).await
    }

    /// Stores a run for jobs that are due at `now`, and returns those runs for the pipeline. It may leave some due.
    pub async fn tick(&self, now: Timestamp) -> Result<Vec<Received>> {
        let due = self.store.due_jobs(now, AT_ONCE).await?.into_iter().filter_map(|job| firing(&job, now));
        let wanted = |job: Job| Firing { run: job.run(now, false), cause: Cause::Wanted, is_missed: false };
        let firings: Vec<_> = due.chain(self.store.wanted_jobs().await?.into_iter().map(wanted)).collect();
        if firings.is_empty() { Ok(Vec::new()) } else { self.store.fire(firings).await }
    }
}

/// The next run is counted from now, so any number of missed ones make one.
fn firing(job: &Job, now: Timestamp) -> Option<Firing> {
    let (due, plan) = (job.next_run?, &job.plan);
    let is_late = now.duration_since(due) > LATE_AFTER;
    // The store keeps milliseconds, and a single time may lie a fraction beyond what it has kept.
    let next = schedule::next(&plan.schedule, now + SignedDuration::from_millis(1), &plan.zone());
    Some(Firing { run: job.run(due, is_late), cause: Cause::Due { next }, is_missed: is_late && plan.skips_missed })
}
