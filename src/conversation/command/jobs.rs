//! `/cron` and `/timezone`.

use jiff::Timestamp;

use super::Invocation;
use crate::config::{JobDraft, Zone};
use crate::conversation::Conversations;
use crate::job::{Action, Author, Done, JobError, Jobs, schedule, wording};
use crate::message::text::folded;
use crate::message::{Words, words};
use crate::store::{Change, Ending, Result};

const SNOOZE: &str = "10m";

pub async fn cron(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let author = Author::in_chat(asked.caller, &asked.message.inbound);
    Ok(match act(&conversations.jobs, asked.argument(), &author).await {
        Ok(Done { text, changes }) => changes.into_iter().fold(asked.reply(text), Ending::with),
        Err(JobError(why)) => asked.reply(words::nothing_changed(why)),
    })
}

async fn act(jobs: &Jobs, argument: &str, author: &Author) -> Result<Done, JobError> {
    let ((verb, rest), now) = (first_word(argument), Timestamp::now());
    let (verb, (id, after_id)) = (folded(verb), first_word(rest));
    let local_now = now.to_zoned_datetime(jobs.zone_of(&author.caller.person).await?);
    let (action, which, draft) = match verb.as_str() {
        "" | "help" => {
            let Done { text, changes } = jobs.act(Action::List, "", &JobDraft::default(), author, now).await?;
            return Ok(Done { text: text + "\n\n" + words::CRON_USAGE, changes });
        }
        "done" => return Ok(Done { text: words::MARKED_DONE, changes: Vec::new() }),
        "snooze" => {
            let (plan, when) = (jobs.find(id, author).await?.plan, if after_id.is_empty() { SNOOZE } else { after_id });
            let message = Some(plan.task.message.ok_or(words::ONLY_REMINDERS_SNOOZE)?);
            (
                Action::Create,
                "",
                JobDraft { name: Some(plan.name), schedule: Some(when.into()), message, ..JobDraft::default() },
            )
        }
        "remind" | "add" | "create" => {
            let (when, text) = schedule::split(rest.strip_prefix("me ").unwrap_or(rest), &local_now)?;
            let text = Some(unquoted(text).to_owned());
            let (message, prompt) = if verb == "remind" { (text, None) } else { (None, text) };
            (
                Action::Create,
                "",
                JobDraft { schedule: Some(unquoted(when).into()), message, prompt, ..JobDraft::default() },
            )
        }
        "edit" => {
            let (when, text) = schedule::split(after_id, &local_now)?;
            let text = Some(unquoted(text).to_owned()).filter(|text| !text.is_empty());
            let task = jobs.find(id, author).await?.plan.task;
            // The command asks nobody, and its author takes the job over.
            if task.script.is_some() {
                return Err(words::HAS_A_SCRIPT.into());
            }
            let (message, prompt) = if task.message.is_some() { (text, None) } else { (None, text) };
            (
                Action::Edit,
                id,
                JobDraft { schedule: Some(unquoted(when).into()), message, prompt, ..JobDraft::default() },
            )
        }
        _ => {
            let action = serde_json::from_value(verb.into()).map_err(|_| words::cron_works_like(words::CRON_USAGE))?;
            (action, rest, JobDraft::default())
        }
    };
    jobs.act(action, which, &draft, author, now).await
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn unquoted(text: &str) -> &str {
    text.strip_prefix(['"', '“']).and_then(|text| text.strip_suffix(['"', '”'])).unwrap_or(text)
}

pub async fn timezone(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let person = asked.caller.person.clone();
    let describe = |zone: &jiff::tz::TimeZone| {
        let (name, now) =
            (zone.iana_name().map_or(words::THIS_MACHINES_ZONE, Words::from), wording::time(Timestamp::now(), zone));
        words::your_zone(name, now)
    };
    let (zone, own) = match asked.identifier().as_str() {
        "" => {
            let zone = conversations.jobs.zone_of(&person).await?;
            return Ok(asked.reply(words::how_to_change_zone(describe(&zone))));
        }
        name if name.eq_ignore_ascii_case("default") => (conversations.zone.clone(), None),
        name => match name.parse() {
            Ok(Zone(zone)) => (zone.clone(), zone.iana_name().map(str::to_owned)),
            Err(_) => return Ok(asked.reply(words::sentence(words::not_a_zone(name)))),
        },
    };
    let ending = asked.reply(words::zone_changed(describe(&zone)));
    Ok(ending.with(Change::SetZone { person, zone: own }))
}
