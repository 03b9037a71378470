//! Keeps the store in step with the jobs and webhooks of `config.yaml`.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Author, JobError, Jobs, schedule};
use crate::config::{JobDraft, Profile, Signature, WebhookSettings};
use crate::message::*;
use crate::store::Change;

/// One entry, checked as far as it can be without the store.
pub struct Declared {
    id: JobId,
    draft: JobDraft,
    schedule: Schedule,
    zone: TimeZone,
    tools: Option<Vec<String>>,
}

impl Jobs {
    pub fn declared_in(&self, Profile { settings, file, .. }: &Profile) -> Result<Vec<Declared>, Problem> {
        if settings.webhooks.iter().any(|hook| !hook.events.0.is_empty() && hook.signature != Signature::GitHub) {
            return Err(file.blame(&["webhooks"], "`events` goes only with `signature: github`; remove it"));
        }
        let jobs = settings.jobs.iter().map(|draft| ("jobs", draft.clone(), None));
        let webhooks = settings.webhooks.iter().map(|hook| ("webhooks", draft_of(hook), Some(hook.tools.0.clone())));
        let mut all: Vec<Declared> = Vec::new();
        for (key, draft, tools) in jobs.chain(webhooks) {
            let name = draft.name.clone().unwrap_or_default();
            let blame = |why: &str| file.blame(&[key], &format!("`{name}`: {why}"));
            let entry = self.declared(draft, tools).map_err(|JobError(why)| blame(&why.to_string()))?;
            if all.iter().any(|other| other.id == entry.id) {
                return Err(blame("another job or webhook has that name"));
            }
            all.push(entry);
        }
        Ok(all)
    }

    /// Only a webhook has `tools`.
    fn declared(&self, draft: JobDraft, tools: Option<Vec<String>>) -> Result<Declared, JobError> {
        let id = id_for(draft.name.as_deref().unwrap_or_default());
        if !(1..=40).contains(&id.as_str().len())
            || !id.as_str().chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        {
            return Err(JobError("each needs a `name` of up to 40 letters, digits and dashes".into()));
        }
        let zone = draft.timezone.as_deref().map_or(Ok(self.zone.clone()), schedule::zone)?;
        let now = Timestamp::now().to_zoned_datetime(zone.clone());
        let schedule = match (&tools, &draft.schedule) {
            (Some(_), _) => Schedule::Webhook,
            // A date that has passed must not spoil a config that was good yesterday.
            (None, Some(written)) => match schedule::read(written, &now) {
                Some(Ok(once @ Schedule::Once(_))) => once,
                _ => schedule::parse(written, &now)?,
            },
            (None, None) => return Err(JobError("it needs a `schedule`".into())),
        };
        self.task(&draft, Task::default())?;
        draft.to.iter().flat_map(|to| &to.0).try_for_each(|written| self.place_by_form(written).map(drop))?;
        Ok(Declared { id, draft, schedule, zone, tools })
    }

    /// An entry that has not changed keeps its next run, and stays paused if it was.
    pub async fn declare(&self, entries: &[Declared], author: &Author) -> Result<(), JobError> {
        let (stored, mut changes) = (self.store.declared_jobs().await?, Vec::new());
        for Declared { id, draft, schedule, zone, tools } in entries {
            let basis = (draft, zone.iana_name(), tools, &author.caller.person);
            let declared = Some(BuildHasherDefault::<DefaultHasher>::default().hash_one(basis));
            if stored.iter().any(|job| job.id == *id && job.plan.declared == declared) {
                continue;
            }
            let mut job = self
                .assemble(draft, None, author, schedule.clone())
                .await
                .map_err(|JobError(why)| JobError(format!("`{id}`: {why}").into()))?;
            (job.id, job.next_run) = (id.clone(), schedule::next(schedule, Timestamp::now(), zone));
            (job.plan.zone, job.plan.task.tools) = (zone.iana_name().map(str::to_owned), tools.clone());
            job.plan.declared = declared;
            changes.push(Change::SaveJob(job.into()));
        }
        let gone = stored.into_iter().filter(|job| entries.iter().all(|entry| entry.id != job.id));
        changes.extend(gone.flat_map(|job| Change::removal(job.id)));
        Ok(self.store.apply(changes).await?)
    }
}

pub(super) fn id_for(name: &str) -> JobId {
    JobId::new(name.trim().to_lowercase().replace(' ', "-"))
}

fn draft_of(hook: &WebhookSettings) -> JobDraft {
    let WebhookSettings { name, message, prompt, skills, model, to, .. } = hook.clone();
    JobDraft {
        name: Some(name),
        schedule: Some("webhook".into()),
        message,
        prompt,
        skills,
        model,
        to,
        ..JobDraft::default()
    }
}
