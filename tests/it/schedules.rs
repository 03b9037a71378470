//! Schedules as people write them.

use jiff::ZonedDateTime;
use talaria::job::schedule;

/// A Saturday, the day before Berlin's clocks go forward.
fn now() -> ZonedDateTime {
    "2027-03-27T12:00[Europe/Berlin]".parse().unwrap()
}

fn runs(written: &str, now: &ZonedDateTime, count: usize) -> String {
    let (parsed, zone) = (schedule::parse(written, now).unwrap(), now.time_zone());
    let runs = schedule::runs_from(schedule::first(&parsed, now.timestamp(), zone), &parsed, zone).take(count);
    let runs = runs.map(|run| run.to_zoned_datetime(zone.clone()).strftime("%a %m-%d %H:%M%z").to_string());
    runs.collect::<Vec<_>>().join(", ")
}

#[test]
fn each_spelling_fires_when_it_says() {
    let table: [(&[&str], &str); 16] = [
        (&["2h", "in 2 hours", "120m", "In 1 hour and 60 minutes", "2 hrs"], "Sat 03-27 14:00+0100"),
        (&["in half an hour", "30m", "12:30", "at 12.30", "12:30 P.M.", "today 12:30"], "Sat 03-27 12:30+0100"),
        (&["1d", "in a day", "tomorrow noon"], "Sun 03-28 12:00+0200"),
        (&["tonight at 9", "9pm", "21:00", "this evening at nine"], "Sat 03-27 21:00+0100"),
        (
            &["tomorrow 9am", "at nine", "9 am tomorrow", "Sunday at 9", "28 March 9:00", "March 28th, 2027 at 9"],
            "Sun 03-28 09:00+0200",
        ),
        (
            &[
                "2027-03-28 09:00",
                "2027-03-28T09:00:00",
                "2027-03-28T07:00Z",
                "28/03/2027 9",
                "3/28/27 9",
                "28.3.2027 9",
            ],
            "Sun 03-28 09:00+0200",
        ),
        (&["tonight at 12", "tonight at midnight"], "Sun 03-28 00:00+0100"),
        (&["next Saturday at 9 at night"], "Sat 04-03 21:00+0200"),
        (&["tomorrow 2:30"], "Sun 03-28 03:30+0200"),
        (&["every 30m", "Every 30 minutes", "every half hour"], "Sat 03-27 12:30+0100, Sat 03-27 13:00+0100"),
        (&["every hour", "hourly", "@hourly", "0 * * * *"], "Sat 03-27 13:00+0100, Sat 03-27 14:00+0100"),
        (&["@daily", "every day at midnight", "daily at 0:00"], "Sun 03-28 00:00+0100, Mon 03-29 00:00+0200"),
        (
            &["every weekday at 9", "weekdays 9am", "0 9 * * 1-5", "0 9 * * MON-FRI", "every mon-fri at 9"],
            "Mon 03-29 09:00+0200, Tue 03-30 09:00+0200",
        ),
        (
            &["0 9 * * 0", "0 9 * * 7", "0  9 * * sun", "Sundays at 9", "every Sunday at 9 o'clock"],
            "Sun 03-28 09:00+0200, Sun 04-04 09:00+0200",
        ),
        (&["every Tues and Thurs at 9 and 5pm"], "Tue 03-30 09:00+0200, Tue 03-30 17:00+0200"),
        (&["every month on the 1st at 9", "0 9 1 * *"], "Thu 04-01 09:00+0200, Sat 05-01 09:00+0200"),
    ];
    for (spellings, expected) in table {
        spellings.iter().for_each(|written| assert_eq!(runs(written, &now(), 2), expected, "{written}"));
    }
}

#[test]
fn f44_one_to_five_is_monday_to_friday() {
    let days: Vec<_> =
        runs("0 9 * * 1-5", &now(), 6).split(", ").map(|run| run.split(' ').next().unwrap().to_owned()).collect();
    assert_eq!(days, ["Mon", "Tue", "Wed", "Thu", "Fri", "Mon"]);
}

#[test]
fn what_cannot_fire_or_is_ambiguous_is_refused_with_the_reason() {
    for (written, reason) in [
        ("0 9 30 2 *", "never fire"),
        ("every 31 February at 9", "never fire"),
        ("04/05/2027 9am", "day or the month first"),
        ("2026-01-01 09:00", "has passed"),
        ("today at 9", "has passed"),
        ("30 February 9am", "no such date"),
        ("Monday 28 March 2027 9am", "no such date"),
        ("tomorrow", "what time"),
        ("every day", "what time"),
        ("tomorrow 25:00", "no time of day"),
        ("Friday at midnight", "before or after"),
        ("every 2nd day at 9", "an interval"),
        ("every 2 Mondays at 9", "not a schedule"),
        ("every month on the 1st and 15 at 9", "not a schedule"),
        ("every morning at 8 and evening at 8", "not a schedule"),
        ("every 0s", "shortest"),
        ("every 2 months", "name the day"),
        ("every day at 9 and 17:30", "a job each"),
        ("61 9 * * *", "not a cron expression"),
        ("-5m", "not a schedule"),
        ("30", "no time of day"),
        ("soonish", "not a schedule"),
        ("", "not a schedule"),
    ] {
        let why = schedule::parse(written, &now()).unwrap_err().0.to_string();
        assert!(why.contains(reason), "{written}: {why}");
    }
}

#[test]
fn a_schedule_is_split_from_the_text_after_it() {
    for (when, text) in [
        ("tomorrow 8am", "3 eggs"),
        ("every day at 8", "one tablet"),
        ("every day at 9", "sun cream"),
        ("every day at 9, 13 and 17", "at the gym"),
        ("in 10 minutes", "the oven"),
        ("every weekday at 9", "on we go"),
        ("0 9 * * MON", "plan the week"),
        ("\"every 2h\"", "\"drink\""),
        ("at 9:", "Ωmega"),
    ] {
        assert_eq!(schedule::split(&format!("{when} {text}"), &now()).unwrap(), (when, text));
    }
    for text in ["in 2 days at 9 call", "tomorrow at 9 EST call", "every day at 9 except Sunday run"] {
        assert!(schedule::split(text, &now()).unwrap_err().0.to_string().contains("not the words after it"), "{text}");
    }
}

#[test]
fn no_mixture_of_words_panics() {
    let words = "every at 9 25 127 -1 0 99999999999999h 9999-12-31 23:59 feb 31st mon-sun */0 * @ L 1/1/1 12am é 1y in and tonight";
    let (words, mut random): (Vec<_>, _) = (words.split(' ').collect(), fastrand::Rng::with_seed(7));
    let written = std::iter::repeat_with(|| {
        (0..random.usize(1..6)).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ")
    });
    let accepted: Vec<_> = written.take(5000).filter(|written| schedule::parse(written, &now()).is_ok()).collect();
    assert!(accepted.len() > 50 && accepted.iter().all(|written| !runs(written, &now(), 2).is_empty()));
}
