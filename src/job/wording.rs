//! Jobs and runs in words.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::schedule;
use crate::message::text::one_line;
use crate::message::{Job, LaneId, Money, Recipient, Schedule};
use crate::store::RunRow;

pub fn time(time: Timestamp, zone: &TimeZone) -> String {
    time.to_zoned_datetime(zone.clone()).strftime("%a %-d %b %Y at %H:%M").to_string()
}

pub fn title(job: &Job) -> String {
    if job.id.as_str() == job.plan.name { job.id.to_string() } else { format!("“{}” ({})", job.plan.name, job.id) }
}

pub fn address(Recipient { chat, thread, .. }: &Recipient) -> String {
    LaneId::at(&chat.platform, &chat.id, thread.as_ref()).to_string()
}

/// When it runs next, up to three times.
pub fn outlook(job: &Job) -> String {
    let zone = job.plan.zone();
    let runs: Vec<_> =
        schedule::runs_from(job.next_run, &job.plan.schedule, &zone).take(3).map(|run| time(run, &zone)).collect();
    let zone = zone.iana_name().unwrap_or("local time");
    match runs.as_slice() {
        [] => format!("It is {}.", state(job)),
        [only] => format!("It runs once, on {only} ({zone})."),
        runs => format!("Next runs ({zone}): {}.", runs.join("; ")),
    }
}

pub fn state(job: &Job) -> String {
    match job.next_run {
        Some(next) => format!("next on {}", time(next, &job.plan.zone())),
        None if job.is_paused => "paused".into(),
        None if job.is_over() => "over".into(),
        None => "waiting for events".into(),
    }
}

pub fn line(job: &Job) -> String {
    let when = if matches!(job.plan.schedule, Schedule::Once(_)) { "once" } else { &job.plan.when };
    format!("{}: {when}, {}", title(job), state(job))
}

/// The detail is for owners, since it can name keys and settings.
pub fn run(run: &RunRow, zone: &TimeZone, with_detail: bool) -> String {
    let late = if run.is_late { ", late" } else { "" };
    let cost = if run.cost > Money(0) { format!(", {}", run.cost) } else { String::new() };
    let mut why = Vec::from_iter(run.excuse.as_deref());
    why.extend(Some(run.detail.as_str()).filter(|detail| with_detail && !detail.is_empty() && !why.contains(detail)));
    let why: String = why.iter().map(|why| format!(" — {}", one_line(why, 300))).collect();
    format!("{}: {}{late}{cost}{why}", time(run.due, zone), run.outcome)
}
