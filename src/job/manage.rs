//! What people can do with jobs. The tool, `/cron` and `talaria cron` all come through here.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Author, JobError, Jobs, schedule, wording};
use crate::config::JobDraft;
use crate::message::*;
use crate::store::Change;

const MOST_LISTED: usize = 100;
const RUNS_SHOWN: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[serde(alias = "add")]
    Create,
    List,
    #[serde(alias = "update")]
    Edit,
    Pause,
    Resume,
    Run,
    Runs,
    #[serde(alias = "delete")]
    Remove,
}

/// What to say, and the changes that make it true.
pub struct Done {
    pub text: Words,
    pub changes: Vec<Change>,
}

impl Jobs {
    /// `which` is a job's id or name.
    pub async fn act(
        &self,
        action: Action,
        which: &str,
        draft: &JobDraft,
        author: &Author,
        now: Timestamp,
    ) -> Result<Done, JobError> {
        let said = |text: Words| Ok(Done { text, changes: Vec::new() });
        let saved = |said: fn(Words, Words) -> Words, job: Job| {
            let text = said(wording::title(&job), wording::outlook(&job));
            Ok(Done { text, changes: vec![Change::SaveJob(job.into())] })
        };
        let job = match action {
            Action::Create => return saved(words::job_saved, self.compose(draft, None, author, now).await?),
            Action::List => return said(self.list(author).await?),
            Action::Runs => return said(self.history(&self.find(which, author).await?, author).await?),
            _ => self.find(which, author).await?,
        };
        let (title, id) = (wording::title(&job), job.id.clone());
        match action {
            _ if author.caller.role != Role::Owner && job.creator != author.caller.person => {
                Err(words::someone_elses_job(title, &job.plan.sender.name).into())
            }
            Action::Edit | Action::Remove if job.plan.declared.is_some() => Err(words::job_is_declared(title).into()),
            Action::Edit => saved(words::job_saved, self.compose(draft, Some(job), author, now).await?),
            Action::Pause | Action::Resume if job.is_over() => Err(words::job_is_over(title).into()),
            Action::Pause => Ok(Done { text: words::job_paused(title), changes: vec![Change::pause(job)] }),
            Action::Resume => {
                let next_run = job.next_run.or_else(|| schedule::first(&job.plan.schedule, now, &job.plan.zone()));
                saved(words::job_resumed, Job { is_paused: false, next_run, ..job })
            }
            Action::Run if job.plan.schedule == Schedule::Webhook => Err(words::job_awaits_events(title).into()),
            Action::Run => Ok(Done { text: words::job_will_run(title), changes: vec![Change::WantRun(id)] }),
            _ => Ok(Done { text: words::job_removed(title), changes: Change::removal(id).into() }),
        }
    }

    pub async fn visible(&self, author: &Author) -> Result<Vec<Job>, JobError> {
        Ok(self.store.jobs((!author.is_operator).then(|| author.caller.audience.clone())).await?)
    }

    pub async fn find(&self, which: &str, author: &Author) -> Result<Job, JobError> {
        let which = which.trim().trim_matches(['"', '“', '”']).to_lowercase();
        let is_visible = |job: &Job| author.is_operator || job.audience == author.caller.audience;
        if let Some(job) = self.store.job(&JobId::new(text::folded(&which))).await?.filter(is_visible) {
            return Ok(job);
        }
        let mut named = self.visible(author).await?;
        named.retain(|job| job.plan.name.to_lowercase() == which);
        if named.iter().any(|job| !job.is_over()) {
            named.retain(|job| !job.is_over());
        }
        match (named.pop(), named.is_empty()) {
            (Some(job), true) => Ok(job),
            (Some(_), false) => Err(words::SEVERAL_JOBS_NAMED.into()),
            (None, _) => Err(words::NO_SUCH_JOB.into()),
        }
    }

    async fn list(&self, author: &Author) -> Result<Words, JobError> {
        let mut jobs = self.visible(author).await?;
        jobs.retain(|job| !job.is_over());
        let mut lines: Vec<_> = jobs.iter().take(MOST_LISTED).map(wording::line).collect();
        lines.extend((jobs.len() > MOST_LISTED).then(|| words::more_jobs(jobs.len() - MOST_LISTED)));
        Ok(if lines.is_empty() { words::NO_JOBS } else { words::lines(lines) })
    }

    async fn history(&self, job: &Job, Author { caller, .. }: &Author) -> Result<Words, JobError> {
        let Task { message, prompt, script, .. } = &job.plan.task;
        let mut lines = vec![wording::line(job)];
        lines.extend(message.as_deref().map(words::jobs_message));
        lines.extend(script.as_deref().map(words::jobs_script));
        lines.extend(prompt.as_deref().map(words::jobs_prompt));
        let (runs, zone) = (self.store.runs(&job.id, RUNS_SHOWN).await?, job.plan.zone());
        let with_detail = caller.role == Role::Owner && caller.setting == ChatKind::Private;
        lines.extend(runs.iter().map(|run| wording::run(run, &zone, with_detail)));
        lines.extend(runs.is_empty().then_some(words::NOT_RUN_YET));
        Ok(words::lines(lines))
    }
}
