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
    pub text: String,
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
        let said = |text: String| Ok(Done { text, changes: Vec::new() });
        let saved = |verb: &str, job: Job| {
            let text = format!("{verb} {}. {}", wording::title(&job), wording::outlook(&job));
            Ok(Done { text, changes: vec![Change::SaveJob(job.into())] })
        };
        let job = match action {
            Action::Create => return saved("Saved", self.compose(draft, None, author, now).await?),
            Action::List => return said(self.list(author).await?),
            Action::Runs => return said(self.history(&self.find(which, author).await?, author).await?),
            _ => self.find(which, author).await?,
        };
        let (title, id) = (wording::title(&job), job.id.clone());
        match action {
            _ if author.caller.role != Role::Owner && job.creator != author.caller.person => {
                Err(format!("{title} is {}'s, and only they or an owner can change it", job.plan.sender.name).into())
            }
            Action::Edit | Action::Remove if job.plan.declared.is_some() => {
                Err(format!("{title} is in config.yaml, so change it there").into())
            }
            Action::Edit => saved("Saved", self.compose(draft, Some(job), author, now).await?),
            Action::Pause | Action::Resume if job.is_over() => {
                Err(format!("{title} is over; give it a new schedule").into())
            }
            Action::Pause => Ok(Done { text: format!("Paused {title}."), changes: vec![Change::pause(job)] }),
            Action::Resume => {
                let next_run = job.next_run.or_else(|| schedule::first(&job.plan.schedule, now, &job.plan.zone()));
                saved("Resumed", Job { is_paused: false, next_run, ..job })
            }
            Action::Run if job.plan.schedule == Schedule::Webhook => {
                Err(format!("{title} runs when an event arrives").into())
            }
            Action::Run => Ok(Done { text: format!("{title} will run now."), changes: vec![Change::WantRun(id)] }),
            _ => Ok(Done { text: format!("Removed {title}."), changes: Change::removal(id).into() }),
        }
    }

    pub async fn visible(&self, author: &Author) -> Result<Vec<Job>, JobError> {
        Ok(self.store.jobs((!author.is_operator).then(|| author.caller.audience.clone())).await?)
    }

    pub async fn find(&self, which: &str, author: &Author) -> Result<Job, JobError> {
        let which = which.trim().trim_matches(['"', '“', '”']).to_lowercase();
        let is_visible = |job: &Job| author.is_operator || job.audience == author.caller.audience;
        if let Some(job) = self.store.job(&JobId::new(&which)).await?.filter(is_visible) {
            return Ok(job);
        }
        let mut named = self.visible(author).await?;
        named.retain(|job| job.plan.name.to_lowercase() == which);
        if named.iter().any(|job| !job.is_over()) {
            named.retain(|job| !job.is_over());
        }
        match (named.pop(), named.is_empty()) {
            (Some(job), true) => Ok(job),
            (Some(_), false) => Err("several jobs have that name, so give the id".into()),
            (None, _) => Err("there is no such job here; the list has their ids".into()),
        }
    }

    async fn list(&self, author: &Author) -> Result<String, JobError> {
        let mut jobs = self.visible(author).await?;
        jobs.retain(|job| !job.is_over());
        let mut lines: Vec<_> = jobs.iter().take(MOST_LISTED).map(wording::line).collect();
        lines.extend((jobs.len() > MOST_LISTED).then(|| format!("and {} more", jobs.len() - MOST_LISTED)));
        Ok(if lines.is_empty() { "There are no jobs here.".into() } else { lines.join("\n") })
    }

    async fn history(&self, job: &Job, Author { caller, .. }: &Author) -> Result<String, JobError> {
        let Task { message, prompt, script, .. } = &job.plan.task;
        let mut lines = vec![wording::line(job)];
        let texts = [("message", message), ("script", script), ("prompt", prompt)];
        lines.extend(texts.iter().filter_map(|(key, text)| Some(format!("{key}: {}", text.as_ref()?))));
        let (runs, zone) = (self.store.runs(&job.id, RUNS_SHOWN).await?, job.plan.zone());
        let with_detail = caller.role == Role::Owner && caller.setting == ChatKind::Private;
        lines.extend(runs.iter().map(|run| wording::run(run, &zone, with_detail)));
        lines.extend(runs.is_empty().then(|| "It has not run yet.".into()));
        Ok(lines.join("\n"))
    }
}
