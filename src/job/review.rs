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
        let language = self.owners.language_of(&job.creator).await;
        let creator_in = |place| Contact { place, language };
        let (to, why) = match (is_for_owner, stage.as_str()) {
            (true, _) => {
                (self.owners.contact().await, words::problem(problem.cause.trim_end_matches('.'), &problem.fix))
            }
            (false, "delivery") => {
                let is_reachable =
                    |Contact { place, .. }: &Contact| job.plan.recipients().iter().all(|to| to.chat != place.chat);
                let in_private = self.store.private_chat_of(&job.creator).await?.map(creator_in);
                let contacts = [in_private, Some(creator_in(job.plan.origin.clone())), self.owners.contact().await];
                (contacts.into_iter().flatten().find(is_reachable), words::NOT_DELIVERED)
            }
            (false, _) => (
                Some(creator_in(job.plan.origin.clone())),
                excuse.as_deref().map_or(words::SOMETHING_BROKE, Words::from),
            ),
        };
        let (title, id) = (wording::title(job), &job.id);
        let text = match pauses {
            true => words::job_keeps_failing(title, PAUSE_AFTER, why, id.as_str()),
            false => words::job_failed(title, why),
        };
        Ok(to.map(|to| to.tell(&text)))
    }
}
