//! `/memory` and `/forget`.

use super::Invocation;
use crate::config::TERMINAL_HISTORY;
use crate::conversation::Conversations;
use crate::memory::{Edit, Wanted, day_of, holding, may_change};
use crate::message::text::one_line;
use crate::message::*;
use crate::sandbox::Workspaces;
use crate::store::{Change, Ending, Note, NoteKind, Result, Seen};

const MOST_LISTED: usize = 30;
const LONGEST_LISTED: usize = 200;

/// In a group, a member's own.
pub async fn show(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (notebook, caller) = (&conversations.agent.memory.notebook, asked.caller);
    let mut notes = match asked.argument() {
        "" => notebook.all(&caller.audience).await?.into_iter().rev().collect(),
        text => {
            notebook
                .find(caller, Wanted { text, count: usize::MAX, except: &Seen::default(), is_unasked: false })
                .await?
        }
    };
    notes.retain(|(_, note)| may_change(caller, note));
    let more = match notes.len().saturating_sub(MOST_LISTED) {
        _ if notes.is_empty() => return Ok(asked.reply(words::NO_NOTES)),
        0 => Words::default(),
        more => words::more_notes(more),
    };
    Ok(asked.reply(listed(conversations, notes.iter()) + "\n" + more + words::HOW_TO_FORGET))
}

pub async fn forget(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let argument = asked.identifier();
    let given = Vec::from_iter(argument.split_whitespace());
    let is_all = |word: &str| ["everything", "all"].iter().any(|all| all.eq_ignore_ascii_case(word));
    match given.as_slice() {
        [] => Ok(asked.reply(words::HOW_TO_FORGET)),
        [all] if is_all(all) => forget_person(conversations, asked, asked.caller.person.clone(), false).await,
        [all, person] | [all, person, "yes"]
            if is_all(all) && (person.contains(':') || *person == asked.caller.person.as_str()) =>
        {
            forget_person(conversations, asked, PersonId::new(person), given.len() == 3).await
        }
        _ => forget_note(conversations, asked).await,
    }
}

async fn forget_note(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (notebook, caller, text) = (&conversations.agent.memory.notebook, asked.caller, asked.argument());
    let notes = notebook.all(&caller.audience).await?;
    // A number never stands for words, or a slip of the finger would take some other note.
    let matching = match asked.keyword().trim_start_matches('#').parse::<i64>() {
        Ok(number) => notes.iter().filter(|(id, _)| *id == number).collect(),
        Err(_) => holding(&notes, text),
    };
    let theirs = Vec::from_iter(matching.iter().copied().filter(|(_, note)| may_change(caller, note)));
    Ok(match theirs.as_slice() {
        [] if matching.is_empty() => asked.reply(words::NO_SUCH_NOTE),
        [] => asked.reply(words::SOMEONE_ELSES_NOTE),
        [(id, note)] => {
            let changes = notebook.edit(&caller.audience, vec![Edit::Remove(*id)]).await?;
            changes.into_iter().fold(asked.reply(words::forgot(&one_line(&note.text, LONGEST_LISTED))), Ending::with)
        }
        several => asked.reply(words::which_note(listed(conversations, several.iter().copied()))),
    })
}

/// The button names the person, so that in a group nobody is forgotten by pressing someone else's.
async fn forget_person(
    conversations: &Conversations,
    asked: &Invocation<'_>,
    person: PersonId,
    is_confirmed: bool,
) -> Result<Ending> {
    let caller = asked.caller;
    if person != caller.person && (caller.setting == ChatKind::Private || caller.role != Role::Owner) {
        let refusal = asked.outgoing(words::NOT_YOURS_TO_FORGET);
        return Ok(asked.done().with(Change::Say(Outgoing { dismisses: None, ..refusal })));
    }
    if is_confirmed {
        return erase(conversations, asked, &person).await;
    }
    let whose = match caller.setting {
        ChatKind::Private => words::OUR_PRIVATE_CHATS,
        ChatKind::Group => words::in_this_group(person.as_str()),
    };
    let warning = words::erasure_warning(whose);
    Ok(asked.confirm(warning, words::FORGET_EVERYTHING, format!("/forget all {person} yes")))
}

/// Files go first, since the history is what says whose they are.
async fn erase(conversations: &Conversations, asked: &Invocation<'_>, person: &PersonId) -> Result<Ending> {
    let (memory, store, audience) = (&conversations.agent.memory, &conversations.store, &asked.caller.audience);
    let only = (asked.caller.setting == ChatKind::Group).then_some(person);
    let messages = match only {
        Some(person) => Some(store.messages_with_files(audience, person).await?),
        None => None,
    };
    let (notes, mut jobs) = (memory.notebook.all(audience).await?, store.jobs(Some(audience.clone())).await?);
    jobs.retain(|job| job.plan.declared.is_none() && only.is_none_or(|person| job.creator == *person));
    let is_known = only.is_none()
        || !jobs.is_empty()
        || notes.iter().any(|(_, note)| note.author == *person)
        || store.has_heard(audience, person).await?;
    let files = memory.attachments.remove(audience, messages.as_deref()).await.map_err(|error| error.to_string());
    let reply = match files.and(remove_terminal_history(&memory.attachments.workspaces, audience)) {
        Ok(()) if !is_known => words::nothing_found_of(person.as_str()),
        Ok(()) => words::FORGOTTEN,
        Err(error) => {
            tracing::warn!(%audience, "files were not removed: {error}");
            words::FORGOTTEN_BUT_FILES
        }
    };
    store.blank_history(audience, only).await?;
    let theirs = notes.iter().filter(|(_, note)| only.is_none_or(|person| note.author == *person));
    let mut changes = vec![Change::Erase { audience: audience.clone(), only: only.cloned() }];
    changes.extend(memory.notebook.edit(audience, theirs.map(|(id, _)| Edit::Remove(*id)).collect()).await?);
    changes.extend(jobs.into_iter().flat_map(|job| Change::removal(job.id)));
    // A turn of theirs that is running elsewhere would write again what it has in hand.
    let sender = only.and_then(|person| person.as_str().split_once(':')).map(|(_, user)| UserId::new(user));
    let elsewhere = store.lanes_of(audience).await?.into_iter().filter(|lane| lane != asked.lane);
    changes.extend(elsewhere.map(|lane| Change::Stop { lane, sender: sender.clone() }));
    Ok(changes.into_iter().fold(asked.reply(reply), Ending::with))
}

fn remove_terminal_history(workspaces: &Workspaces, audience: &Audience) -> std::result::Result<(), String> {
    let file = workspaces.profile_dir.join(TERMINAL_HISTORY);
    if *audience != workspaces.owners.first_audience() || !file.exists() {
        return Ok(());
    }
    // A link's target holds the text.
    let removed = std::fs::write(&file, "").and_then(|()| std::fs::remove_file(&file));
    removed.map_err(|error| format!("{}: {error}", file.display()))
}

fn listed<'a>(conversations: &Conversations, notes: impl Iterator<Item = &'a (i64, Note)>) -> Words {
    let line = |(id, note): &(i64, Note)| {
        let text = note.about.as_ref().map_or_else(|| note.text.as_str().into(), |name| words::about(name, &note.text));
        let kind = match note.kind {
            NoteKind::Fact => words::FACT,
            NoteKind::Preference => words::PREFERENCE,
            NoteKind::Project => words::PROJECT,
            NoteKind::Reference => words::REFERENCE,
        };
        words::note_line(
            *id,
            text.map(|text| one_line(text, LONGEST_LISTED)),
            kind,
            &day_of(note, &conversations.zone),
            note.author.as_str(),
        )
    };
    notes.take(MOST_LISTED).map(line).collect()
}
