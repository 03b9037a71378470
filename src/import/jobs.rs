//! Jobs are saved as if their creators had asked for them here, so each has the rights that its creator has.

use jiff::Timestamp;

use super::plan::Left;
use crate::config::JobDraft;
use crate::daemon::Parts;
use crate::job::{Author, JobError, schedule};
use crate::message::*;

#[derive(Default)]
pub struct PlannedJob {
    pub id: String,
    pub draft: JobDraft,
    /// Where it was asked for, and by whom. Without one it is the owner's.
    pub origin: Option<(Recipient, UserId)>,
    pub tools: Option<Vec<String>>,
    pub is_paused: bool,
    /// A time at which an interval fires.
    pub anchor: Option<Timestamp>,
    /// Why it cannot run here as it did there, and so is carried paused.
    pub doubts: Vec<&'static str>,
}

impl PlannedJob {
    pub fn title(&self) -> String {
        format!("the job `{}`", self.draft.name.as_ref().unwrap_or(&self.id))
    }

    pub async fn compose(mut self, parts: &Parts, left: &mut Left) -> Result<Job, JobError> {
        let (title, now) = (self.title(), Timestamp::now());
        if self.draft.model.as_ref().is_some_and(|model| parts.models.label_of(model).is_err()) {
            left.add(format!("the model of {title}"), "it is not set up here, so the profile's is used");
            self.draft.model = None;
        }
        let mut job = parts.jobs.compose(&self.draft, None, &author(self.origin, parts).await?, now).await?;
        job.plan.task.tools = self.tools;
        if let (Schedule::Every { seconds, from }, Some(anchor)) = (&mut job.plan.schedule, self.anchor) {
            let step = jiff::SignedDuration::from_secs(*seconds);
            *from = anchor.checked_sub(step).unwrap_or(*from);
            job.next_run = schedule::next(&job.plan.schedule, now, &job.plan.zone());
        }
        for doubt in &self.doubts {
            left.add(&title, format!("carried paused, since {doubt}; `talaria cron resume` starts it"));
        }
        if self.is_paused || !self.doubts.is_empty() {
            (job.is_paused, job.next_run) = (true, None);
        }
        Ok(job)
    }
}

async fn author(origin: Option<(Recipient, UserId)>, parts: &Parts) -> Result<Author, JobError> {
    let Some((place, user)) = origin else { return Ok(Author::local(parts.owners.local())) };
    let person = PersonId::on(&place.chat.platform, &user);
    let role = if parts.owners.includes(&person) { Role::Owner } else { Role::Member };
    let audience = parts.jobs.audience_at(&place).await?;
    let name = user.to_string();
    let caller =
        Caller { person, name: name.clone(), role, audience, setting: place.chat.kind, ..parts.owners.local() };
    let sender = Sender { id: user, name, kind: SenderKind::Person, language: None };
    Ok(Author { caller, sender, place: Some(place), is_operator: false })
}
