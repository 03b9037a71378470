//! Schedules in plain English: `tomorrow 8am`, `14 March at 9:30`, `every weekday at 9`.

use jiff::civil::{Date, Time};
use jiff::{ToSpan, ZonedDateTime};

use super::JobError;
use super::schedule::Reading;
use crate::message::{Schedule, Words, words};

const FILLERS: [&str; 9] = ["at", "on", "the", "and", "of", "in", "this", "next", "o'clock"];
const WEEKDAYS: [&str; 7] = ["sundays", "mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays"];
const MONTHS: &str = "january february march april may june july august september october november december";
const HOURS: &str = "one two three four five six seven eight nine ten eleven twelve";

/// What the words have named.
#[derive(Default)]
struct Phrase {
    repeats: bool,
    is_daily: bool,
    is_monthly: bool,
    is_morning: bool,
    is_past_noon: bool,
    is_night: bool,
    says_midnight: bool,
    says_next: bool,
    days_ahead: Option<i8>,
    /// Sunday is 0.
    weekdays: Vec<i8>,
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
    times: Vec<(i8, i8, i8)>,
    doubt: Option<Words>,
}

/// `text` is in lower case.
pub fn read(text: &str, now: &ZonedDateTime) -> Reading {
    let text =
        text.replace("a.m", "am").replace("p.m", "pm").replace(" am", "am").replace(" pm", "pm").replace(',', " and ");
    let words: Vec<&str> = text.split(' ').map(|word| word.trim_end_matches('.')).collect();
    let words: Vec<&str> = words.into_iter().flat_map(date_and_time).filter(|word| !word.is_empty()).collect();
    let mut phrase = Phrase::default();
    for (at, word) in words.iter().enumerate() {
        let (before, after) = (words.get(..at)?, words.get(at + 1).copied());
        phrase.take(word, before, after)?;
    }
    let names_a_day =
        phrase.is_daily || phrase.days_ahead.is_some() || phrase.day.is_some() || !phrase.weekdays.is_empty();
    (names_a_day || !phrase.times.is_empty()).then(|| phrase.schedule(now))
}

/// Whether its last word belongs to what follows.
pub fn dangles(text: &str) -> bool {
    let last = text.split_whitespace().next_back().unwrap_or_default().to_lowercase();
    last != "o'clock" && FILLERS.contains(&last.as_str())
}

/// `2027-03-14t09:00` is two words.
fn date_and_time(word: &str) -> [&str; 2] {
    word.split_once('t').filter(|(date, _)| date.matches('-').count() == 2).unwrap_or((word, "")).into()
}

fn position<'a>(mut names: impl Iterator<Item = &'a str>, word: &str) -> Option<i8> {
    names.position(|name| word.len() >= 3 && name.starts_with(word))?.try_into().ok()
}

fn month(word: &str) -> Option<i8> {
    Some(position(MONTHS.split(' '), word)? + 1)
}

fn weekday(word: &str) -> Option<i8> {
    position(WEEKDAYS.into_iter(), word)
}

impl Phrase {
    /// None for a word that has no place in a schedule.
    fn take(&mut self, word: &str, before: &[&str], after: Option<&str>) -> Option<()> {
        let last = before.last().copied().unwrap_or_default();
        let is_beside_month = [Some(last), after].into_iter().flatten().any(|word| month(word).is_some());
        // After the time, `sun` and `may` more likely begin the reminder's text.
        let is_text =
            !self.times.is_empty() && !FILLERS.contains(&last) && ["sun", "sat", "wed", "may", "mar"].contains(&word);
        let may_be_a_time =
            self.times.is_empty() || (self.repeats && before.ends_with(&["and"]) | before.ends_with(&["and", "at"]));
        self.says_next |= word == "next";
        self.says_midnight |= word == "midnight";
        let ordinal = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending)?.parse().ok());
        self.repeats |= word.ends_with("days") || ["daily", "weekly", "monthly", "weekends"].contains(&word);
        match word {
            _ if FILLERS.contains(&word) => {}
            _ if is_text => return None,
            "every" | "each" => self.repeats = true,
            "day" | "daily" => self.is_daily = true,
            "morning" => (self.is_daily, self.is_morning) = (true, true),
            "afternoon" | "evening" => (self.is_daily, self.is_past_noon) = (true, true),
            "night" | "tonight" => (self.is_daily, self.is_night) = (true, true),
            "week" | "weekly" if self.repeats => {}
            "month" | "monthly" if self.repeats => self.is_monthly = true,
            "weekday" | "weekdays" => self.weekdays.extend(1..=5),
            "weekend" | "weekends" => self.weekdays.extend([6, 0]),
            "today" => self.days_ahead = Some(0),
            "tomorrow" => self.days_ahead = Some(1),
            _ if ordinal.is_some() && self.day.is_none() => self.day = ordinal,
            _ if month(word).is_some() && self.month.is_none() => self.month = month(word),
            _ if is_beside_month && self.day.is_none() && word.parse::<i8>().is_ok() => self.day = word.parse().ok(),
            _ if self.month.is_some() && word.len() == 4 && word.parse::<i16>().is_ok() => {
                self.year = word.parse().ok()
            }
            _ => {
                return self
                    .take_weekdays(word)
                    .or_else(|| self.take_date(word))
                    .or_else(|| may_be_a_time.then(|| self.take_time(word))?);
            }
        }
        Some(())
    }

    fn take_weekdays(&mut self, word: &str) -> Option<()> {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let (first, last) = (weekday(first)?, weekday(last)?);
        self.weekdays.extend((first..=first + (last - first).rem_euclid(7)).map(|day| day % 7));
        Some(())
    }

    fn take_date(&mut self, word: &str) -> Option<()> {
        let numbers: Vec<i16> = word.split(['-', '/', '.']).map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let (first, second, year) = match numbers[..] {
            [year, month, day] if year >= 1000 => (day, month, Some(year)),
            [first, second, year] => (first, second, Some(if year < 100 { year + 2000 } else { year })),
            [first, second] if word.contains('/') => (first, second, None),
            _ => return None,
        };
        // Dates with dots put the day first wherever they are used.
        let is_day_first = numbers[0] >= 1000 || word.contains('.') || first > 12 || first == second;
        if !is_day_first && second <= 12 {
            self.doubt = Some(words::day_or_month_first(word));
        }
        let (day, month) = if is_day_first { (first, second) } else { (second, first) };
        (self.year, self.month, self.day) = (year, Some(month.try_into().ok()?), Some(day.try_into().ok()?));
        Some(())
    }

    fn take_time(&mut self, word: &str) -> Option<()> {
        let word = match word {
            "noon" | "midday" => "12pm",
            "midnight" => "12am",
            _ => word,
        };
        let (clock, half) = [("am", 0), ("pm", 12)]
            .into_iter()
            .find_map(|(ending, half)| Some((word.strip_suffix(ending)?, Some(half))))
            .unwrap_or((word, None));
        let spelt = HOURS.split(' ').zip(1..).find(|(name, _)| *name == clock).map(|(_, hour)| vec![hour]);
        let parts =
            spelt.or_else(|| clock.split([':', '.']).map(|part| part.parse::<u8>().ok()?.try_into().ok()).collect())?;
        let (hour, minute, second): (i8, i8, i8) = match parts[..] {
            [hour] => (hour, 0, 0),
            [hour, minute] => (hour, minute, 0),
            [hour, minute, second] => (hour, minute, second),
            _ => return None,
        };
        if Time::new(hour, minute, second, 0).is_err() || (half == Some(0) && hour > 12) {
            self.doubt = Some(words::no_time_of_day(word));
        }
        self.times.push((half.map_or(hour, |half| hour % 12 + half), minute, second));
        Some(())
    }

    fn schedule(mut self, now: &ZonedDateTime) -> Result<Schedule, JobError> {
        if let Some(doubt) = self.doubt.take() {
            return Err(doubt.into());
        }
        let names_a_date = self.day.is_some() || self.days_ahead.is_some() || !self.weekdays.is_empty();
        for (hour, ..) in &mut self.times {
            *hour = match *hour {
                _ if self.is_morning && (self.is_past_noon || self.is_night) => {
                    return Err(words::AM_OR_PM.into());
                }
                0..5 | 12 if names_a_date && (self.is_night || self.says_midnight) => {
                    return Err(words::WHICH_NIGHT.into());
                }
                12 if self.is_night => 0,
                5..12 if self.is_night => *hour + 12,
                1..12 if self.is_past_noon => *hour + 12,
                hour => hour,
            };
        }
        let &(hour, minute, second) = self.times.first().ok_or(words::WHICH_TIME)?;
        if self.repeats {
            self.cron(minute)
        } else {
            self.once(Time::new(hour, minute, second, 0).unwrap_or_default(), now)
        }
    }

    fn cron(&self, minute: i8) -> Result<Schedule, JobError> {
        let field = |values: Vec<i8>| match values.as_slice() {
            [] => "*".to_owned(),
            values => values.iter().map(i8::to_string).collect::<Vec<_>>().join(","),
        };
        let hours = self.times.iter().map(|(hour, ..)| *hour).collect();
        match (self.day, self.weekdays.as_slice()) {
            _ if self.times.iter().any(|time| time.1 != minute) => Err(words::MINUTES_DIFFER.into()),
            _ if self.year.is_some() || self.days_ahead.is_some() => Err(words::ONCE_AND_REPEATED.into()),
            (Some(_), _) if self.is_daily && !self.is_monthly && self.month.is_none() => {
                Err(words::EVERY_FEW_DAYS.into())
            }
            (None, _) if self.is_monthly => Err(words::WHICH_DAY_OF_MONTH.into()),
            (None, []) if !self.is_daily => Err(words::WHICH_WEEKDAYS.into()),
            (Some(_), [_, ..]) => Err(words::WRITE_IT_IN_CRON.into()),
            (day, weekdays) => {
                let (days, months) = (field(Vec::from_iter(day)), field(Vec::from_iter(self.month)));
                Ok(Schedule::Cron(format!("{minute} {} {days} {months} {}", field(hours), field(weekdays.into()))))
            }
        }
    }

    /// What is not named is taken to be the soonest that fits.
    fn once(&self, time: Time, now: &ZonedDateTime) -> Result<Schedule, JobError> {
        let at = |date: Date| Some(date.to_datetime(time).to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp());
        let fits = |date: &Date| {
            self.day.is_none_or(|day| day == date.day())
                && self.month.is_none_or(|month| month == date.month())
                && (self.weekdays.is_empty() || self.weekdays == [date.weekday().to_sunday_zero_offset()])
        };
        let found = match (self.year.zip(self.month).zip(self.day), self.days_ahead) {
            _ if self.weekdays.len() > 1 => {
                return Err(words::SEVERAL_DAYS.into());
            }
            (Some(((year, month), day)), _) => Date::new(year, month, day).ok().filter(fits).and_then(at),
            (None, Some(days)) => now.date().checked_add(days.days()).ok().filter(fits).and_then(at),
            (None, None) => {
                let year_ahead = now.date().series(1.day()).take(367);
                year_ahead
                    .skip((self.says_next && !self.weekdays.is_empty()).into())
                    .filter(fits)
                    .filter_map(at)
                    .find(|time| *time > now.timestamp())
            }
        };
        found.map(Schedule::Once).ok_or_else(|| words::NO_SUCH_DATE.into())
    }
}

/// Whether a text begins with words that would have changed the schedule before it.
pub fn qualifies(text: &str) -> bool {
    let mut words = text.split_whitespace();
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default().to_lowercase());
    let is_capitals = (2..=4).contains(&first.len()) && first.chars().all(|c| c.is_ascii_uppercase());
    let is_zone = (is_capitals && first.ends_with('T'))
        || first.starts_with("UTC")
        || (first.contains('/') && jiff::tz::TimeZone::get(first).is_ok());
    match first.to_lowercase().as_str() {
        "except" | "until" | "till" | "starting" => true,
        "at" => Phrase::default().take_time(&second).is_some(),
        _ => is_zone,
    }
}
