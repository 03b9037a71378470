//! Closes runs that have ended, however they did, and deals with jobs that fail.

use super::{Jobs, wording};
use crate::message::*;
use crate::store::{Change, EndedRun, Result};

const PAUSE_AFTER: u32 = 3;

impl Jobs {
    /// Says whether there were any.
    pub async fn review(&self) -> Result<bool> {
        let mut changes = Vec::new();
        for run in self.store.ended_runs().await? {
            changes.extend(self.closing(run).await?);
        }
        Ok(!changes.is_empty() && self.store.apply(changes).await.map(|()| true)?)
    }

    async fn closing(&self, run: EndedRun) -> Result<Vec<Change>> {
        let EndedRun { job, problem, .. } = &run;
        let (outcome, has_failed) = match (run.fate, run.stage.as_str()) {
            (Fate::Answered, _) => ("delivered", false),
            (Fate::Failed, "delivery") => ("undelivered", true),
            (Fate::Failed, _) => ("failed", true),
            (Fate::Refused, _) => ("refused", true),
            (Fate::Observed | Fate::Ignored | Fate::Pending, _) => ("silent", false),
        };
        let failures = if has_failed { run.failures + 1 } else { 0 };
        // A paused webhook would turn events away that nobody sends again.
        let pauses = failures >= PAUSE_AFTER && job.next_run.is_some();
        let mut changes = Vec::from_iter(pauses.then(|| Change::pause(job.clone())));
        if pauses || failures == 1 {
            changes.extend(self.notice(&run, pauses).await?.map(Change::Say));
        }
        let detail = if problem.fix.is_empty() { problem.cause.clone() } else { problem.to_string() };
        changes.push(Change::CloseRun { run: run.id, job: job.id.clone(), outcome, detail, failures });
        Ok(changes)
    }

    /// For the creator, or for an owner where the creator is no longer let in.
    async fn notice(
        &self,
        EndedRun { job, fate, stage, problem, excuse, .. }: &EndedRun,
        pauses: bool,
    ) -> Result<Option<Outgoing>> {
        let is_for_owner = *fate == Fate::Refused || job.plan.sender.kind == SenderKind::Local;
        let in_private = self.store.private_chat_of(&job.creator).await?;
        let (to, why) = match (is_for_owner, stage.as_str()) {
            (true, _) => (self.owners.private_chat().await, problem.to_string()),
            (false, "delivery") => {
                let is_reachable = |place: &Recipient| job.plan.recipients().iter().all(|to| to.chat != place.chat);
                let places = [in_private, Some(job.plan.origin.clone()), self.owners.private_chat().await];
                (places.into_iter().flatten().find(is_reachable), "I could not deliver its result.".into())
            }
            (false, _) => (Some(job.plan.origin.clone()), excuse.clone().unwrap_or_else(|| "Something broke.".into())),
        };
        let (title, id) = (wording::title(job), &job.id);
        let text = match pauses {
            true => format!(
                "The job {title} has failed {PAUSE_AFTER} times in a row, so I have paused it. {why}\n/cron resume {id} starts it again."
            ),
            false => format!("The job {title} failed. {why}"),
        };
        Ok(to.map(|to| Outgoing::new(to, Wording::Plain(text))))
    }
}
