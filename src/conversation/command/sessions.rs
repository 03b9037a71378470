//! `/sessions`, `/resume`, `/title`, `/branch` and `/undo`. Each sees the caller's audience and no other.

use super::Invocation;
use crate::conversation::Conversations;
use crate::message::text::one_line;
use crate::message::{ConversationId, Event, Said};
use crate::store::{Change, Ending, Entry, Result, Session};

const SESSIONS_SHOWN: u32 = 15;
const LONGEST_QUOTE: usize = 60;
const NOTHING_YET: &str = "This conversation has not begun yet.";

pub async fn list(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let sessions = conversations.store.sessions(&asked.caller.audience, SESSIONS_SHOWN).await?;
    if sessions.is_empty() {
        return Ok(asked.reply("There are no conversations here yet."));
    }
    let line = |session: &Session| {
        let time = session.last_active.to_zoned_datetime(conversations.zone.clone());
        let mark = if Some(session.id) == present(asked) { " (this one)" } else { "" };
        format!("\n{}. {}, {}{mark}", session.id.0, session.title, time.strftime("%d %b %H:%M"))
    };
    let lines: String = sessions.iter().map(line).collect();
    Ok(asked.reply(format!("Go back to one with /resume and its number.{lines}")))
}

pub async fn resume(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (store, audience) = (&conversations.store, &asked.caller.audience);
    if asked.argument().is_empty() {
        return list(conversations, asked).await;
    }
    Ok(match store.session(audience, asked.argument()).await? {
        None => asked.reply("There is no such conversation here. /sessions lists them."),
        Some(session) if Some(session.id) == present(asked) => asked.reply("We are in that conversation already."),
        Some(session) if store.is_being_answered(session.clone()).await? => {
            asked.reply("I am still working in that conversation elsewhere. Try again when I have finished.")
        }
        Some(Session { id, title, .. }) => asked.reply(format!("Back in: {title}")).with(Change::Resume {
            lane: asked.lane.clone(),
            audience: audience.clone(),
            conversation: id,
        }),
    })
}

pub async fn title(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let Some(ConversationId(number)) = present(asked) else { return Ok(asked.reply(NOTHING_YET)) };
    if !asked.argument().is_empty() {
        return Ok(asked.reply("Renamed.").with(naming(asked)));
    }
    let session = conversations.store.session(&asked.caller.audience, &number.to_string()).await?;
    let title = session.map(|session| session.title).unwrap_or_default();
    Ok(asked.reply(format!("This conversation is: {title}\nRename it with /title and a name.")))
}

pub async fn branch(_: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let Some(from) = present(asked) else { return Ok(asked.reply(NOTHING_YET)) };
    let reply = format!("We are now in a copy of the conversation. /resume {} goes back to the original.", from.0);
    let ending = asked.reply(reply).with(Change::Branch { lane: asked.lane.clone(), from });
    Ok(if asked.argument().is_empty() { ending } else { ending.with(naming(asked)) })
}

pub async fn undo(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let count = match (asked.argument(), asked.argument().parse()) {
        ("", _) => 1,
        (_, Ok(count @ 1..)) => count,
        _ => return Ok(asked.reply("Send /undo, or /undo and a number of turns.")),
    };
    let transcript = conversations.store.transcript(asked.lane, &asked.caller.audience).await?;
    let undone: Vec<_> = openings(&transcript.entries).take(count).collect();
    let Some((conversation, (seq, said))) = transcript.conversation.zip(undone.last()) else {
        return Ok(asked.reply("There is nothing to undo."));
    };
    let turns = if undone.len() == 1 { "1 turn".into() } else { format!("{} turns", undone.len()) };
    let reply =
        format!("Undid {turns}, from \"{}\" on. What my tools did stays done.", one_line(&said.text, LONGEST_QUOTE));
    Ok(asked.reply(reply).with(Change::Rewind { conversation, seq: *seq }))
}

/// The message that opened each turn, and its place in the log, newest first.
pub fn openings(entries: &[Entry]) -> impl Iterator<Item = (i64, &Said)> {
    entries.chunk_by(|a, b| a.turn == b.turn).rev().filter_map(|turn| {
        turn.iter().find_map(|entry| if let Event::Said(said) = &entry.event { Some((entry.seq, said)) } else { None })
    })
}

fn present(asked: &Invocation) -> Option<ConversationId> {
    asked.claim?.conversation
}

fn naming(asked: &Invocation) -> Change {
    Change::SetTitle { lane: asked.lane.clone(), title: asked.argument().to_owned() }
}
