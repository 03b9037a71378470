//! Reads a schedule, and says when it next fires.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, ZonedDateTime};

use super::{JobError, phrase, wording};
use crate::config::Zone;
use crate::message::text::{folded, one_line};
use crate::message::{Schedule, words};

const LONGEST_WRITTEN: usize = 200;
/// A time that passed while its message was being answered is still meant.
const JUST_PASSED: SignedDuration = SignedDuration::from_secs(120);

/// None where the text is no schedule at all, as opposed to one that is refused.
pub type Reading = Option<Result<Schedule, JobError>>;

/// Refuses one that would never fire.
pub fn parse(written: &str, now: &ZonedDateTime) -> Result<Schedule, JobError> {
    checked(read(written, now).unwrap_or_else(|| Err(unreadable(written)))?, written, now)
}

/// Splits a text into the longest schedule that begins it, and the rest.
pub fn split<'a>(text: &'a str, now: &ZonedDateTime) -> Result<(&'a str, &'a str), JobError> {
    let gaps: Vec<usize> =
        text.match_indices(char::is_whitespace).map(|(at, _)| at).take_while(|at| *at <= LONGEST_WRITTEN).collect();
    let mut splits = [text.len()].into_iter().chain(gaps.into_iter().rev()).filter_map(|at| text.split_at_checked(at));
    let found = splits.find(|(when, _)| read(when, now).is_some() && !phrase::dangles(when));
    match found.map(|(when, rest)| (when, rest.trim())) {
        None => Err(words::no_time_first(words::SCHEDULE_FORMS).into()),
        Some((when, rest)) if phrase::qualifies(rest) => Err(words::unclear_after(when).into()),
        Some(split) => Ok(split),
    }
}

pub(super) fn zone(name: &str) -> Result<TimeZone, JobError> {
    name.parse().map(|Zone(zone)| zone).map_err(|_| words::not_a_zone(name).into())
}

pub(super) fn unreadable(written: &str) -> JobError {
    words::not_a_schedule(&one_line(written, 60), words::SCHEDULE_FORMS).into()
}

pub(super) fn read(written: &str, now: &ZonedDateTime) -> Reading {
    let written = written.trim().trim_matches(['"', '\'', '`', '“', '”', ':', ',', '.']);
    let text = folded(written).split_whitespace().collect::<Vec<_>>().join(" ");
    if text.is_empty() || text.len() > LONGEST_WRITTEN {
        return None;
    }
    if let Ok(time) = written.parse::<Timestamp>() {
        return Some(Ok(Schedule::Once(time)));
    }
    if let Some(span) = text.strip_prefix("every ").or((text == "hourly").then_some("hour")).and_then(span) {
        return Some(interval(span, now));
    }
    if let Some(span) = span(text.strip_prefix("in ").unwrap_or(&text))
        .filter(|_| !text.starts_with(char::is_alphabetic) || text.starts_with("in "))
    {
        let time = now.checked_add(span).map_err(|_| words::TOO_FAR_OFF.into());
        return Some(time.map(|time| Schedule::Once(time.timestamp())));
    }
    let is_field = |field: &&str| field.chars().all(|c| c.is_ascii_digit() || "*/,-".contains(c));
    let looks_like_cron = match text.split(' ').collect::<Vec<_>>().as_slice() {
        [nickname] => nickname.starts_with('@'),
        [minute, hour, _, _, _] => [minute, hour].into_iter().all(is_field),
        _ => false,
    };
    phrase::read(&text, now).or_else(|| looks_like_cron.then(|| cron(&text).map(|_| Schedule::Cron(text))))
}

fn checked(schedule: Schedule, written: &str, now: &ZonedDateTime) -> Result<Schedule, JobError> {
    match schedule {
        Schedule::Once(time) if now.timestamp().duration_since(time) > JUST_PASSED => {
            Err(words::has_passed(wording::time(time, now.time_zone())).into())
        }
        Schedule::Cron(_) if next(&schedule, now.timestamp(), now.time_zone()).is_none() => {
            Err(words::never_fires(written).into())
        }
        _ => Ok(schedule),
    }
}

fn span(text: &str) -> Option<Span> {
    let counted = match text {
        "second" | "minute" | "hour" => format!("1 {text}"),
        "half an hour" | "half hour" => "30m".into(),
        _ => text
            .strip_prefix("an ")
            .or(text.strip_prefix("a "))
            .map_or(text.replace(" and ", " "), |unit| format!("1 {unit}")),
    };
    // `09:00:00` would read as nine hours.
    counted.parse::<Span>().ok().filter(|span| !counted.contains(':') && !span.is_negative())
}

fn interval(span: Span, now: &ZonedDateTime) -> Result<Schedule, JobError> {
    match span.to_duration(SpanRelativeTo::days_are_24_hours()).map(|length| length.as_secs()) {
        Ok(0) => Err(words::SHORTEST_INTERVAL.into()),
        Ok(seconds) if now.checked_add(span).is_ok() => Ok(Schedule::Every { seconds, from: now.timestamp() }),
        _ => Err(words::UNEVEN_INTERVAL.into()),
    }
}

fn cron(expression: &str) -> Result<Cron, JobError> {
    // As in Vixie cron, it is a field's first character that decides how days combine and what a changeover does.
    let starred: Vec<bool> = expression.split(' ').map(|field| field.starts_with('*') || field == "@hourly").collect();
    let has_a_star = |fields: [usize; 2]| fields.iter().any(|field| starred.get(*field) == Some(&true));
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true);
    let rule = if has_a_star([0, 1]) { FixedTimeRule::NoWildcard } else { FixedTimeRule::All };
    let parsed = parser.fixed_time_rule(rule).dom_and_dow(has_a_star([2, 4])).build().parse(expression);
    parsed.map_err(|error| words::not_cron(expression, &error.to_string()).into())
}

/// The first time that it fires later than `after`.
pub fn next(schedule: &Schedule, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    match schedule {
        Schedule::Webhook => None,
        Schedule::Once(time) => Some(*time).filter(|time| *time > after),
        Schedule::Every { seconds, from } => {
            let (from, step) = (from.as_millisecond(), seconds.checked_mul(1000)?);
            let steps = (after.as_millisecond() - from).max(0).checked_div(step)? + 1;
            Timestamp::from_millisecond(from.checked_add(steps.checked_mul(step)?)?).ok()
        }
        Schedule::Cron(expression) => {
            let after = Timestamp::from_second(after.as_second()).ok()?.to_zoned_datetime(zone.clone());
            Some(cron(expression).ok()?.find_next_occurrence(&after, false).ok()?.timestamp())
        }
    }
}

/// Like `next`, but a single time that has passed is still to come.
pub fn first(schedule: &Schedule, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    if let Schedule::Once(time) = schedule { Some(*time) } else { next(schedule, now, zone) }
}

pub fn runs_from(first: Option<Timestamp>, schedule: &Schedule, zone: &TimeZone) -> impl Iterator<Item = Timestamp> {
    std::iter::successors(first, move |last| next(schedule, *last, zone))
}
