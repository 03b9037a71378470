//! Jobs and runs in words.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::schedule;
use crate::message::text::one_line;
use crate::message::{Job, LaneId, Money, Recipient, Schedule, Words, words};
use crate::store::RunRow;

/// The store has these in English.
static OUTCOMES: [Words; 7] = [
    words::RUNNING,
    words::DELIVERED,
    words::UNDELIVERED,
    words::SILENT,
    words::SKIPPED,
    words::FAILED,
    words::REFUSED,
];
static WHY_SKIPPED: [Words; 2] = [words::WAS_NOT_RUNNING, words::LAST_RUN_UNFINISHED];

pub fn time(time: Timestamp, zone: &TimeZone) -> Words {
    words::FULL_TIME.of_time(&time.to_zoned_datetime(zone.clone()))
}

pub fn title(job: &Job) -> Words {
    if job.id.as_str() == job.plan.name {
        words::job_by_id(job.id.as_str())
    } else {
        words::job_by_name(&job.plan.name, job.id.as_str())
    }
}

pub fn address(Recipient { chat, thread, .. }: &Recipient) -> String {
    LaneId::at(&chat.platform, &chat.id, thread.as_ref()).to_string()
}

/// When it runs next, up to three times.
pub fn outlook(job: &Job) -> Words {
    let zone = job.plan.zone();
    let runs: Vec<_> =
        schedule::runs_from(job.next_run, &job.plan.schedule, &zone).take(3).map(|run| time(run, &zone)).collect();
    let zone = zone.iana_name().map_or(words::LOCAL_TIME, Words::from);
    match runs.as_slice() {
        [] => words::job_is(state(job)),
        [only] => words::runs_once(only.clone(), zone),
        runs => words::next_runs(zone, words::SEMICOLON.join(runs.iter().cloned())),
    }
}

pub fn state(job: &Job) -> Words {
    match job.next_run {
        Some(next) => words::next_on(time(next, &job.plan.zone())),
        None if job.is_paused => words::PAUSED,
        None if job.is_over() => words::OVER,
        None => words::AWAITING_EVENTS,
    }
}

pub fn line(job: &Job) -> Words {
    let when = if matches!(job.plan.schedule, Schedule::Once(_)) { words::ONCE } else { job.plan.when.as_str().into() };
    words::job_line(title(job), when, state(job))
}

/// The detail is for owners, since it can name keys and settings.
pub fn run(run: &RunRow, zone: &TimeZone, with_detail: bool) -> Words {
    let late = if run.is_late { words::RAN_LATE } else { Words::default() };
    let cost = if run.cost > Money(0) { words::at_a_cost(run.cost) } else { Words::default() };
    let mut why = Vec::from_iter(run.excuse.as_deref());
    why.extend(Some(run.detail.as_str()).filter(|detail| with_detail && !detail.is_empty() && !why.contains(detail)));
    let shown = |why| Words::stored_as(why, &WHY_SKIPPED).map(|why| format!(" — {}", one_line(why, 300)));
    let why: Words = why.into_iter().map(shown).collect();
    words::run_line(time(run.due, zone), Words::stored_as(&run.outcome, &OUTCOMES), late + cost + why)
}
