//! Hermes's `cron/jobs.json`, and the chats that it names.

use std::collections::HashMap;
use std::path::Path;

use super::{kind_named, prefix};
use crate::config::{IdList, JobDraft, foreign, read_text};
use crate::import::jobs::PlannedJob;
use crate::import::plan::Plan;
use crate::import::tree::Tree;
use crate::import::{door, models, tools};
use crate::job::wording::address;
use crate::message::{ChatKind, Problem, Recipient, UserId};
use crate::platform::{KINDS, Kind};

/// Hermes names a private chat by its own id, and we by its person's.
pub struct Chats {
    /// By `platform:chat`.
    people: HashMap<String, String>,
    homes: Vec<Recipient>,
}

impl Chats {
    pub fn take_from(plan: &mut Plan, people: HashMap<String, String>) -> Self {
        let mut chats = Self { people, homes: Vec::new() };
        for kind in KINDS {
            let key = format!("{}_HOME_CHANNEL", prefix(kind));
            let Some(id) = plan.env.remove(&key) else { continue };
            plan.env.remove(&format!("{key}_NAME"));
            chats.homes.extend(chats.place(kind, &id, plan.env.remove(&format!("{key}_THREAD_ID"))));
            let why = "jobs that wrote there still do; notices go to the owner's private chat";
            plan.left.add(format!("{key} ({id})"), why);
        }
        chats
    }

    pub fn home(&self, kind: &Kind) -> Option<&Recipient> {
        self.homes.iter().find(|home| home.chat.platform.as_str() == kind.name)
    }

    /// Where a job came from, and where it writes.
    pub fn of_job(&self, job: &PlannedJob) -> Vec<Recipient> {
        let targets = job.draft.to.iter().flat_map(|to| &to.0).filter_map(|to| {
            let (name, rest) = to.split_once(':')?;
            self.written(Kind::named(name)?, rest)
        });
        targets.chain(job.origin.iter().map(|(place, _)| place.clone())).collect()
    }

    fn place(&self, kind: &Kind, id: &str, thread: Option<String>) -> Option<Recipient> {
        let is_known = |person: &&String| *person == id;
        match self.people.get(&format!("{}:{id}", kind.name)).or_else(|| self.people.values().find(is_known)) {
            Some(person) => door::place(kind, ChatKind::Private, person, thread),
            None => door::place(kind, ChatKind::Group, id, thread.clone())
                .or_else(|| door::place(kind, ChatKind::Private, id, thread)),
        }
    }

    /// `chat` or `chat:thread`.
    fn written(&self, kind: &Kind, written: &str) -> Option<Recipient> {
        let threaded = || written.rsplit_once(':').and_then(|(id, thread)| self.place(kind, id, Some(thread.into())));
        self.place(kind, written, None).or_else(threaded)
    }

    /// One entry of `deliver`. What cannot be placed stays as it is, so that saving the job says what is wrong with it.
    fn targets(&self, deliver: &str, has_origin: bool) -> Vec<String> {
        let (name, rest) = deliver.split_once(':').map_or((deliver, None), |(name, rest)| (name, Some(rest)));
        let place = kind_named(&name.to_lowercase())
            .and_then(|kind| rest.map_or_else(|| self.home(kind).cloned(), |rest| self.written(kind, rest)));
        match deliver {
            "local" => Vec::new(),
            "origin" if !has_origin => self.homes.iter().take(1).map(address).collect(),
            "all" => self.homes.iter().map(address).collect(),
            _ => vec![place.as_ref().map_or_else(|| deliver.to_owned(), address)],
        }
    }
}

pub fn read(plan: &mut Plan, dir: &Path, chats: &Chats, zone: Option<String>) -> Result<(), Problem> {
    let mut file = Tree(foreign::read_json(&dir.join("cron/jobs.json"))?);
    for mut entry in if file.0.is_array() { file } else { file.take("jobs") }.items() {
        let mut job = PlannedJob { id: entry.text("id").unwrap_or_default(), ..PlannedJob::default() };
        let mut skills = entry.list("skills");
        skills.extend(entry.text("skill").filter(|_| skills.is_empty()));
        let provider = entry.text("provider").unwrap_or_default();
        job.draft = JobDraft {
            name: entry.text("name"),
            schedule: schedule(&mut entry.take("schedule")),
            prompt: entry.text("prompt").or_else(|| (!skills.is_empty()).then(|| "Follow the skill.".into())),
            skills: Some(IdList(skills)),
            model: entry.text("model").map(|name| models::label(&provider, &name)),
            timezone: zone.clone(),
            ..JobDraft::default()
        };
        job.id = if job.id.is_empty() { job.title() } else { job.id };
        match complete(&mut job, &mut entry, dir, chats) {
            Err(why) => plan.left.add(job.title(), why),
            Ok(()) => {
                for key in ["base_url", "workdir", "context_from"].into_iter().filter(|key| !entry.take(key).is_empty())
                {
                    plan.left.add(format!("`{key}` of {}", job.title()), "jobs here have no such setting");
                }
                plan.jobs.push(job);
            }
        }
    }
    Ok(())
}

fn schedule(schedule: &mut Tree) -> Option<String> {
    let minutes = schedule.number("minutes").map(|minutes| format!("every {minutes}m"));
    minutes.or_else(|| schedule.any(&["expr", "run_at"]))
}

fn complete(job: &mut PlannedJob, entry: &mut Tree, dir: &Path, chats: &Chats) -> Result<(), String> {
    let state = entry.text("state");
    if state.as_deref() == Some("completed") {
        return Err("it is over".into());
    }
    job.is_paused = entry.flag("enabled") == Some(false) || state.as_deref() == Some("paused");
    job.anchor = entry.text("next_run_at").and_then(|time| time.parse().ok());
    job.origin = origin(&mut entry.take("origin"), chats)?;
    let deliver = entry.list("deliver");
    let to = Vec::from_iter(deliver.iter().flat_map(|deliver| chats.targets(deliver, job.origin.is_some())));
    job.draft.to = (!to.is_empty() && to != ["origin"]).then_some(IdList(to));
    if !deliver.is_empty() && deliver.iter().all(|deliver| deliver == "local") {
        job.doubts.push("it wrote only to a file, and here it would write to its creator");
    }
    let is_once = job.draft.schedule.as_ref().is_some_and(|when| when.contains('T') && when.contains(':'));
    if entry.number("repeat.times").is_some() && !is_once {
        job.doubts.push("it ran a set number of times, and here it would go on");
    }
    job.tools = Some(entry.list("enabled_toolsets")).filter(|sets| !sets.is_empty()).map(|sets| tools::named(&sets));
    if let Some(script) = entry.text("script") {
        job.draft.script = Some(inlined(&dir.join("scripts").join(script))?);
        job.draft.prompt = job.draft.prompt.take().filter(|_| entry.flag("no_agent") != Some(true));
        job.doubts.push("its script now runs in the sandbox, and should be tried with `talaria cron run`");
    }
    Ok(())
}

/// A job from a chat is never made the owner's, who has more rights than its creator may have.
fn origin(origin: &mut Tree, chats: &Chats) -> Result<Option<(Recipient, UserId)>, String> {
    let Some(platform) = origin.text("platform").filter(|name| name != "cli" && name != "local") else {
        return Ok(None);
    };
    let kind = kind_named(&platform).ok_or(format!("it was made on {platform}, which talaria does not have"))?;
    let (chat, user, thread) =
        (origin.text("chat_id").unwrap_or_default(), origin.text("user_id"), origin.text("thread_id"));
    let place = match user.as_ref() == Some(&chat) {
        true => door::place(kind, ChatKind::Private, &chat, thread),
        false => chats.place(kind, &chat, thread),
    };
    let place = place.ok_or("the chat that it was made in has no id that talaria knows")?;
    let user = user.or_else(|| (place.chat.kind == ChatKind::Private).then(|| place.chat.id.to_string()));
    Ok(Some((place, UserId::new(user.ok_or("Hermes did not record who in the group made it")?))))
}

/// The sandbox sees nothing of Hermes's home, so the job holds the script itself.
fn inlined(path: &Path) -> Result<String, String> {
    let text = Some(read_text(path).map_err(|problem| problem.cause)?).filter(|text| !text.trim().is_empty());
    let text = text.ok_or(format!("its script {} is missing", path.display()))?;
    let program = if path.extension().is_some_and(|kind| kind == "sh" || kind == "bash") { "bash" } else { "python3" };
    Ok(format!("{program} -c {}", shlex::try_quote(&text).map_err(|error| error.to_string())?))
}
