//! OpenClaw's automations, from its database or, in older homes, `cron/jobs.json`.

use std::path::Path;

use jiff::Timestamp;

use super::channels::{bare, kind_named};
use crate::config::{IdList, JobDraft, foreign};
use crate::import::jobs::PlannedJob;
use crate::import::plan::Plan;
use crate::import::tree::Tree;
use crate::import::{models, tools};
use crate::message::Problem;
use crate::store::Foreign;

pub fn all(root: &Path, state: Option<&Foreign>) -> Result<Vec<Tree>, Problem> {
    let parsed =
        |[json]: [Option<String>; 1]| Tree(serde_json::from_str(&json.unwrap_or_default()).unwrap_or_default());
    let mut jobs = state.map(|state| state.rows("cron_jobs", ["job_json"], parsed)).transpose()?.unwrap_or_default();
    jobs.extend(Tree(foreign::read_json(&root.join("cron/jobs.json"))?).take("jobs").items());
    Ok(jobs)
}

pub fn read(plan: &mut Plan, mut entry: Tree) {
    let draft = JobDraft { name: entry.text("name"), ..JobDraft::default() };
    let mut job = PlannedJob { id: entry.any(&["id", "jobId"]).unwrap_or_default(), draft, ..PlannedJob::default() };
    job.id = if job.id.is_empty() { job.title() } else { job.id };
    match complete(&mut job, &mut entry) {
        Ok(()) => {
            plan.left.remains_of(entry.take("payload"), &format!("{}: payload.", job.title()));
            plan.jobs.push(job);
        }
        Err(why) => plan.left.add(job.title(), why),
    }
}

fn complete(job: &mut PlannedJob, entry: &mut Tree) -> Result<(), &'static str> {
    let mut time = |key| entry.number(key).and_then(|millis| Timestamp::from_millisecond(millis).ok());
    job.anchor = time("schedule.anchorMs").or_else(|| time("createdAtMs"));
    let once = time("schedule.atMs").map(|time| time.to_string());
    let every = entry.number("schedule.everyMs").map(|millis| format!("every {}s", millis / 1000));
    // A time with no offset is in UTC there.
    let is_once = entry.0["schedule"]["kind"] == "at";
    job.draft.timezone = entry.text("schedule.tz").or(is_once.then(|| "UTC".into()));
    let schedule = entry.any(&["schedule.at", "schedule.expr"]).or(once).or(every);
    job.draft.schedule = Some(schedule.ok_or("it is started by a program, not by the clock")?);
    entry.take("payload.kind");
    let prompt = entry.any(&["payload.message", "payload.text"]);
    job.draft.prompt = Some(prompt.ok_or("it runs a command, a script or OpenClaw's own upkeep, not a prompt")?);
    job.draft.model = entry.text("payload.model").map(|model| match model.split_once('/') {
        Some((provider, name)) => models::label(provider, name),
        None => model,
    });
    let allowed = entry.list("payload.toolsAllow");
    job.tools = (!allowed.is_empty() && allowed != ["*"]).then(|| tools::named(&allowed));
    job.is_paused = entry.flag("enabled") == Some(false);
    if !entry.take("trigger").is_empty() {
        job.doubts.push("a script decided whether it ran, and here it always would");
    }
    let channel = entry.any(&["delivery.channel", "payload.channel"]).filter(|channel| channel != "last");
    let (to, thread) = (entry.any(&["delivery.to", "payload.to"]), entry.text("delivery.threadId"));
    match (entry.text("delivery.mode").as_deref(), channel.zip(to)) {
        (Some("none" | "webhook"), _) => job.doubts.push("it wrote to no chat, and here it would write to the owner"),
        (_, Some((channel, to))) => {
            let kind = kind_named(&channel).ok_or("it writes to a platform that is not carried")?;
            let thread = thread.map(|thread| format!(":{thread}")).unwrap_or_default();
            job.draft.to =
                Some(IdList(vec![format!("{}:{}{thread}", kind.name, bare(&channel, &to).replace(":topic:", ":"))]));
        }
        (_, None) if entry.text("sessionKey").is_some_and(|key| !key.ends_with(":main")) => {
            job.doubts.push("it answered in the chat that it was made in, and here it would write to the owner")
        }
        (_, None) => {}
    }
    Ok(())
}
