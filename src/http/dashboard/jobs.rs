//! Jobs, with their next runs and their history.

use axum::extract::Path;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{PAGE, Reply, cut, is_private, may_read, reply, said};
use crate::config::JobDraft;
use crate::http::extract::{Body, Query};
use crate::http::{ApiError, Principal, Running};
use crate::job::{Action, Author, JobError, schedule, wording};
use crate::message::{Audience, Job, JobId, Schedule};

const NEXT_RUNS: usize = 3;
const PAST_RUNS: u32 = 20;

#[derive(Deserialize)]
pub struct Position {
    next_run: Option<Timestamp>,
    id: Option<JobId>,
}

#[derive(Deserialize)]
pub struct Wanted {
    audience: Option<Audience>,
}

#[derive(Deserialize)]
pub struct Order {
    action: Action,
}

pub async fn list(Principal { profile, .. }: Principal, Query(Position { next_run, id }): Query<Position>) -> Reply {
    let mut jobs = profile.store.jobs_from(id.map(|id| (next_run, id)), PAGE + 1).await?;
    let next = cut(&mut jobs).map(|job| json!({"next_run": job.next_run, "id": job.id}));
    reply(json!({"items": Vec::from_iter(jobs.iter().map(|job| item(&profile, job))), "next": next}))
}

fn item(profile: &Running, job @ Job { id, audience, creator, next_run, plan, .. }: &Job) -> Value {
    let state = match next_run {
        Some(_) => "scheduled",
        None if job.is_paused => "paused",
        None if job.is_over() => "over",
        None => "webhook",
    };
    let is_declared = plan.declared.is_some();
    json!({
        "id": id, "audience": audience, "creator": creator, "next_run": next_run, "state": state,
        "name": (is_declared || !is_private(profile, audience)).then_some(&plan.name), "is_declared": is_declared,
        "when": if matches!(plan.schedule, Schedule::Once(_)) { "once" } else { &plan.when },
    })
}

pub async fn show(Principal { profile, .. }: Principal, Path(id): Path<JobId>, Query(wanted): Query<Wanted>) -> Reply {
    let Job { audience, next_run, plan, .. } =
        profile.store.job(&id).await?.ok_or_else(|| ApiError::not_found("job"))?;
    let is_readable = plan.declared.is_some() || may_read(&profile, &audience, wanted.audience.as_ref());
    let mut runs = profile.store.runs(&id, PAST_RUNS).await?;
    if !is_readable {
        // These may quote a script's output.
        runs.iter_mut().for_each(|run| (run.detail, run.excuse) = Default::default());
    }
    reply(json!({
        "task": is_readable.then_some(&plan.task),
        "to": Vec::from_iter(plan.recipients().iter().map(wording::address)),
        "next_runs": Vec::from_iter(schedule::runs_from(next_run, &plan.schedule, &plan.zone()).take(NEXT_RUNS)),
        "runs": runs,
    }))
}

pub async fn act(
    Principal { profile, .. }: Principal,
    Path(id): Path<JobId>,
    Body(Order { action }): Body<Order>,
) -> Reply {
    let words = match action {
        Action::Pause => "Paused.",
        Action::Resume => "Resumed.",
        Action::Run => "It will run now.",
        Action::Remove => "Removed.",
        Action::Create | Action::List | Action::Edit | Action::Runs => {
            return Err(ApiError::bad_request("a job can be run, paused, resumed or removed here"));
        }
    };
    let author = Author::local(profile.owners.local());
    let done = profile.jobs.act(action, id.as_str(), &JobDraft::default(), &author, Timestamp::now()).await;
    profile.store.apply(done.map_err(|JobError(why)| ApiError::bad_request(why.to_string()))?.changes).await?;
    said(words)
}
