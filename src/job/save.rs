//! Turns a draft into a job, or says why it cannot be one.

use jiff::{SignedDuration, Timestamp};

use super::{JobError, Jobs, schedule, wording};
use crate::config::{IfMissed, JobDraft};
use crate::message::text::{code, one_line};
use crate::message::*;
use crate::platform::{Kind, terminal};

const LONGEST_NAME: usize = 40;
const LONGEST_TEXT: usize = 20_000;
const MOST_TARGETS: usize = 50;
/// Enough to meet every gap that a day's minutes and hours can make, at the pace that members are allowed.
const RUNS_LOOKED_AT: usize = 200;

/// Who is asking, and where.
pub struct Author {
    pub caller: Caller,
    pub sender: Sender,
    /// None where no result could be sent later.
    pub place: Option<Recipient>,
    /// At the config or the command line, with no model between. All jobs are visible there, and a new one belongs to
    /// the first chat that it writes to.
    pub is_operator: bool,
}

impl Author {
    pub fn in_chat(caller: &Caller, origin: &Inbound) -> Self {
        let place = (origin.chat.platform.as_str() != terminal::NAME).then(|| origin.recipient().place());
        Self { caller: caller.clone(), sender: origin.sender.clone(), place, is_operator: false }
    }

    pub fn local(caller: Caller) -> Self {
        let sender = Sender {
            id: UserId::new(terminal::SENDER),
            name: caller.name.clone(),
            kind: SenderKind::Local,
            language: None,
        };
        Self { caller, sender, place: None, is_operator: true }
    }
}

impl Jobs {
    /// With `earlier`, the draft is an edit. One that changes what the job does makes it the author's.
    pub async fn compose(
        &self,
        draft: &JobDraft,
        earlier: Option<Job>,
        author: &Author,
        now: Timestamp,
    ) -> Result<Job, JobError> {
        let old = earlier.as_ref().map(|job| &job.plan);
        let zone = match (draft.timezone.as_deref().filter(|name| !name.is_empty()), old) {
            (Some(name), _) => schedule::zone(name.trim())?,
            (None, Some(old)) => old.zone(),
            (None, None) => self.zone_of(&author.caller.person).await?,
        };
        let schedule = match (&draft.schedule, old) {
            (Some(written), _) => schedule::parse(written, &now.to_zoned_datetime(zone.clone()))?,
            (None, Some(Plan { schedule: Schedule::Once(_), .. })) if draft.timezone.is_some() => {
                return Err(words::SCHEDULE_AGAIN.into());
            }
            (None, Some(old)) => old.schedule.clone(),
            (None, None) => return Err(words::NEEDS_A_SCHEDULE.into()),
        };
        let mut job = self.assemble(draft, earlier.as_ref(), author, schedule).await?;
        job.plan.zone = zone.iana_name().map(str::to_owned);
        // An owner who only moves or renames a member's job has not read it, and must not lend it their rights.
        if let Some(earlier) = earlier.filter(|earlier| earlier.plan.task == job.plan.task && draft.to.is_none()) {
            let Plan { sender, origin, is_approved, .. } = earlier.plan;
            job = Job {
                creator: earlier.creator,
                audience: earlier.audience,
                plan: Plan { sender, origin, is_approved, ..job.plan },
                ..job
            };
        }
        let keeps_its_time = draft.schedule.is_none() && (draft.timezone.is_none() || job.next_run.is_none());
        if !keeps_its_time && !job.is_paused {
            job.next_run = schedule::first(&job.plan.schedule, now, &zone);
        }
        if author.caller.role == Role::Member {
            self.check_a_members(&job, now).await?;
        }
        Ok(job)
    }

    /// All of a job but its zone and its next run.
    pub(super) async fn assemble(
        &self,
        draft: &JobDraft,
        earlier: Option<&Job>,
        author: &Author,
        schedule: Schedule,
    ) -> Result<Job, JobError> {
        if !author.sender.kind.is_person() && author.sender.kind != SenderKind::Local {
            return Err(words::JOBS_NEED_A_PERSON.into());
        }
        let old = earlier.map(|job| &job.plan);
        let task = self.task(draft, old.map(|old| old.task.clone()).unwrap_or_default())?;
        let targets = match &draft.to {
            Some(written) => self.targets(&written.0, author).await?,
            None => old.map(|old| old.targets.clone()).unwrap_or_default(),
        };
        let (origin, audience) = match (earlier, &author.place, targets.first()) {
            (_, _, Some(first)) if author.is_operator && draft.to.is_some() => {
                (first.clone(), self.audience_at(first).await?)
            }
            (Some(job), place, _) if place.as_ref().is_none_or(|place| place.chat.kind == ChatKind::Group) => {
                (job.plan.origin.clone(), job.audience.clone())
            }
            (_, Some(place), _) => (place.clone(), author.caller.audience.clone()),
            (_, None, _) => (self.owners_chat(&author.caller.person).await?, author.caller.audience.clone()),
        };
        let names = [
            draft.name.as_ref(),
            old.map(|old| &old.name),
            task.message.as_ref(),
            task.prompt.as_ref(),
            task.script.as_ref(),
        ];
        let name =
            names.into_iter().flatten().find(|name| !name.trim().is_empty()).map(|name| one_line(name, LONGEST_NAME));
        let plan = Plan {
            name: name.unwrap_or_default(),
            sender: author.sender.clone(),
            origin,
            targets,
            schedule,
            when: draft
                .schedule
                .as_ref()
                .or(old.map(|old| &old.when))
                .map(|when| one_line(when, 200))
                .unwrap_or_default(),
            zone: None,
            task,
            skips_missed: draft
                .if_missed
                .map_or(old.is_some_and(|old| old.skips_missed), |choice| choice == IfMissed::Skip),
            is_approved: author.caller.role == Role::Owner,
            declared: None,
        };
        Ok(Job {
            id: earlier.map_or_else(|| JobId::new(code()), |job| job.id.clone()),
            audience,
            creator: author.caller.person.clone(),
            is_paused: earlier.is_some_and(|job| job.is_paused),
            next_run: earlier.and_then(|job| job.next_run),
            plan,
        })
    }

    pub(super) fn task(&self, draft: &JobDraft, old: Task) -> Result<Task, JobError> {
        let edited =
            |new: &Option<String>, old: Option<String>| new.clone().or(old).filter(|text| !text.trim().is_empty());
        let model = edited(&draft.model, old.model).map(|model| self.models.label_of(model.trim()));
        let task = Task {
            message: edited(&draft.message, old.message),
            prompt: edited(&draft.prompt, old.prompt),
            script: edited(&draft.script, old.script),
            skills: draft.skills.clone().map_or(old.skills, |skills| skills.0),
            model: model.transpose().map_err(|problem| JobError(problem.cause.into()))?,
            tools: old.tools,
        };
        let is_too_long = |text: &&String| text.chars().nth(LONGEST_TEXT).is_some();
        match (&task.message, &task.prompt, &task.script) {
            (None, None, None) => Err(words::NEEDS_A_TASK.into()),
            (Some(_), Some(_), _) | (Some(_), _, Some(_)) => Err(words::MESSAGE_GOES_ALONE.into()),
            (a, b, c) if [a, b, c].into_iter().flatten().any(|text| is_too_long(&text)) => {
                Err(words::text_too_long(LONGEST_TEXT).into())
            }
            _ => Ok(task),
        }
    }

    async fn targets(&self, written: &[String], author: &Author) -> Result<Vec<Recipient>, JobError> {
        let here = author.place.as_ref().map(wording::address);
        if written.len() > MOST_TARGETS {
            return Err(words::too_many_targets(MOST_TARGETS).into());
        }
        let mut targets: Vec<Recipient> = Vec::new();
        for written in written {
            let target = match &author.place {
                Some(place) if written == "origin" || Some(written) == here.as_ref() => place.clone(),
                Some(_) if author.caller.role == Role::Member => {
                    return Err(words::ONLY_OWNERS_WRITE_ELSEWHERE.into());
                }
                _ => self.place(written).await?,
            };
            if targets.iter().all(|other| wording::address(other) != wording::address(&target)) {
                targets.push(target);
            }
        }
        Ok(targets)
    }

    /// A chat that has written, or else the one that the form of its id points to.
    pub async fn place(&self, written: &str) -> Result<Recipient, JobError> {
        let by_form = self.place_by_form(written)?;
        Ok(self.store.place(&wording::address(&by_form)).await?.unwrap_or(by_form))
    }

    pub(super) fn place_by_form(&self, written: &str) -> Result<Recipient, JobError> {
        let unknown = || {
            let names = self.platforms.iter().map(PlatformName::as_str).filter(|name| Kind::named(name).is_some());
            let names = Vec::from_iter(names).join(", ");
            words::not_a_chat(written, if names.is_empty() { "-" } else { &names })
        };
        let (name, place) = written.trim().split_once(':').ok_or_else(unknown)?;
        let plugged = || self.platforms.contains(&PlatformName::new(name)).then(|| Kind::of_plugin(name));
        let adapter = Kind::named(name).or_else(plugged).ok_or_else(unknown)?;
        let platform = PlatformName::new(adapter.name);
        if !self.platforms.contains(&platform) {
            return Err(unknown().into());
        }
        let (id, thread) = adapter.place(place).map_err(|fault| words::not_a_chats_id(written, fault))?;
        // Where people's and groups' ids look alike, a wrong guess of a group shows nobody a person's notes.
        let is_group = (adapter.check_id)(id.as_str(), ChatKind::Group).is_ok()
            && !self.owners.includes(&PersonId::on(&platform, &UserId::new(&id)));
        let kind = if is_group { ChatKind::Group } else { ChatKind::Private };
        Ok(Recipient { chat: Chat { platform, id, kind }, thread, reply_to: None, context: None })
    }

    pub async fn owners_chat(&self, owner: &PersonId) -> Result<Recipient, JobError> {
        let unwritten = || self.place_by_form(owner.as_str()).map_err(|_| words::NO_OWNER_TO_WRITE_TO.into());
        self.owners.private_chat().await.map_or_else(unwritten, Ok)
    }

    pub async fn audience_at(&self, Recipient { chat, .. }: &Recipient) -> crate::store::Result<Audience> {
        Ok(match chat.kind {
            ChatKind::Group => Audience::group(&chat.platform, &self.store.first_id(chat).await?),
            ChatKind::Private => Audience::person(
                &self.store.first_account(&PersonId::on(&chat.platform, &UserId::new(&chat.id))).await?,
            ),
        })
    }

    async fn check_a_members(&self, Job { id, creator, plan, .. }: &Job, now: Timestamp) -> Result<(), JobError> {
        let (most, minutes, zone) = (self.limits.jobs_per_member, self.limits.minutes_between_member_runs, plan.zone());
        let runs: Vec<_> = schedule::runs_from(schedule::first(&plan.schedule, now, &zone), &plan.schedule, &zone)
            .take(RUNS_LOOKED_AT)
            .collect();
        if runs
            .iter()
            .zip(runs.iter().skip(1))
            .any(|(run, next)| next.duration_since(*run) < SignedDuration::from_mins(minutes.into()))
        {
            Err(words::runs_too_often(minutes).into())
        } else if plan.task.model.is_some() {
            Err(words::ONLY_OWNERS_CHOOSE_MODELS.into())
        } else if self.store.other_jobs_by(creator, id).await? >= most {
            Err(words::too_many_jobs(most).into())
        } else {
            Ok(())
        }
    }
}
