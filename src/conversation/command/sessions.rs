//! `/sessions`, `/resume`, `/title`, `/branch` and `/undo`. Each sees the caller's audience and no other.

use super::Invocation;
use crate::conversation::Conversations;
use crate::message::text::one_line;
use crate::message::{ConversationId, Event, Said, Words, words};
use crate::store::{Change, Ending, Entry, Result, Session};

const SESSIONS_SHOWN: u32 = 15;
const LONGEST_QUOTE: usize = 60;

pub async fn list(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let sessions = conversations.store.sessions(&asked.caller.audience, SESSIONS_SHOWN).await?;
    if sessions.is_empty() {
        return Ok(asked.reply(words::NO_CONVERSATIONS));
    }
    let line = |session: &Session| {
        let time = session.last_active.to_zoned_datetime(conversations.zone.clone());
        let mark = if Some(session.id) == present(asked) { words::THIS_ONE } else { Words::default() };
        words::session_line(session.id.0, &session.title, words::LISTED_TIME.of_time(&time), mark)
    };
    let lines = sessions.iter().map(line).collect();
    Ok(asked.reply(words::sessions(lines)))
}

pub async fn resume(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (store, audience) = (&conversations.store, &asked.caller.audience);
    if asked.argument().is_empty() {
        return list(conversations, asked).await;
    }
    let number = asked.keyword();
    let wanted = if number.parse::<i64>().is_ok() { &number } else { asked.argument() };
    Ok(match store.session(audience, wanted).await? {
        None => asked.reply(words::NO_SUCH_CONVERSATION),
        Some(session) if Some(session.id) == present(asked) => asked.reply(words::ALREADY_THERE),
        Some(session) if store.is_being_answered(session.clone()).await? => asked.reply(words::BUSY_ELSEWHERE),
        Some(Session { id, title, .. }) => asked.reply(words::back_in(&title)).with(Change::Resume {
            lane: asked.lane.clone(),
            audience: audience.clone(),
            conversation: id,
        }),
    })
}

pub async fn title(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let Some(ConversationId(number)) = present(asked) else { return Ok(asked.reply(words::NOT_BEGUN)) };
    if !asked.argument().is_empty() {
        return Ok(asked.reply(words::RENAMED).with(naming(asked)));
    }
    let session = conversations.store.session(&asked.caller.audience, &number.to_string()).await?;
    let title = session.map(|session| session.title).unwrap_or_default();
    Ok(asked.reply(words::titled(&title)))
}

pub async fn branch(_: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let Some(from) = present(asked) else { return Ok(asked.reply(words::NOT_BEGUN)) };
    let reply = words::branched(from.0);
    let ending = asked.reply(reply).with(Change::Branch { lane: asked.lane.clone(), from });
    Ok(if asked.argument().is_empty() { ending } else { ending.with(naming(asked)) })
}

pub async fn undo(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let count = match (asked.argument(), asked.keyword().parse()) {
        ("", _) => 1,
        (_, Ok(count @ 1..)) => count,
        _ => return Ok(asked.reply(words::HOW_TO_UNDO)),
    };
    let transcript = conversations.store.transcript(asked.lane, &asked.caller.audience).await?;
    let undone: Vec<_> = openings(&transcript.entries).take(count).collect();
    let Some((conversation, (seq, said))) = transcript.conversation.zip(undone.last()) else {
        return Ok(asked.reply(words::NOTHING_TO_UNDO));
    };
    let turns = if undone.len() == 1 { words::ONE_TURN } else { words::turns(undone.len()) };
    let reply = words::undid(turns, &one_line(&said.text, LONGEST_QUOTE));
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
