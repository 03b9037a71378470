//! `/queue`, `/steer`, `/background` and `/retry`. Each is itself the message that begins a turn, so it keeps its
//! place in the queue, shares the turn's fate, and can be stopped, edited and recalled like any other.

use super::sessions::openings;
use super::{Invocation, When, of, parse};
use crate::conversation::{Conversations, Input};
use crate::message::{ChatKind, Event, Fate, Received, Verdict, Words, words};
use crate::store::{Change, Claim, Ending, Result, StoreError};

const MOST_IN_BACKGROUND: usize = 3;

/// What the model is to read of a text, which for these commands is their argument.
pub fn request_in(message: &Received) -> &str {
    match (of(message), parse::words(message), message.content()) {
        (Some(command), Some((_, argument)), _) if command.when.is_a_turn() => argument,
        (_, _, content) => content.map_or("", |content| &content.text),
    }
}

pub fn is_steering(message: &Received) -> bool {
    of(message).is_some_and(|command| command.names[0] == "steer") && !request_in(message).is_empty()
}

pub fn is_for_background(message: &Received) -> bool {
    of(message).is_some_and(|command| command.when == When::InBackground)
}

/// Also `/steer`, when no turn has taken it in.
pub async fn queue(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    ask(conversations, asked, Vec::new()).await
}

pub async fn background(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (store, chat) = (&conversations.store, asked.lane.foreground());
    if claim(asked)?.head.turn.is_none() {
        let ahead =
            store.busy_lanes(chat.background_prefix()).await?.iter().take_while(|lane| *lane != asked.lane).count();
        if ahead >= MOST_IN_BACKGROUND {
            let reason = words::background_is_full(MOST_IN_BACKGROUND);
            return Ok(refused(asked, reason, words::WAIT_OR_STOP));
        }
        if store.is_planning(&chat).await? {
            return Ok(refused(asked, words::IS_IN_PLAN_MODE, words::LEAVE_PLAN_MODE));
        }
    }
    store.apply(vec![Change::Choose { lane: asked.lane.clone(), choice: store.choice(&chat).await? }]).await?;
    let notice = asked.outgoing(words::WORKING_IN_BACKGROUND);
    ask(conversations, asked, vec![Change::Say(notice)]).await
}

pub async fn retry(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (store, claim, turn) = (&conversations.store, claim(asked)?, asked.message.id);
    if claim.head.turn.is_none() {
        let transcript = store.transcript(asked.lane, &asked.caller.audience).await?;
        let Some((conversation, (seq, opening))) = transcript.conversation.zip(openings(&transcript.entries).next())
        else {
            return Ok(asked.reply(words::NOTHING_TO_RETRY));
        };
        // Someone else's words would run with the rights of whoever retries them.
        if asked.caller.setting == ChatKind::Group
            && store.sender_of(opening.message).await?.as_ref() != Some(&asked.message.inbound.sender.id)
        {
            return Ok(refused(asked, words::SOMEONE_ELSES_REQUEST, words::ASK_IT_YOURSELF));
        }
        let said = transcript.entries.iter().filter(|entry| entry.seq >= seq && matches!(entry.event, Event::Said(_)));
        let mut changes = vec![Change::Rewind { conversation, seq }, Change::Join { message: turn, turn }];
        changes.extend(said.map(|entry| Change::Append { conversation, turn, event: entry.event.clone() }));
        store.apply_under(&claim.lease, changes).await?;
    }
    conversations.answer(claim.clone(), asked.caller.clone(), Vec::new()).await
}

/// `changes` commit with the request's entry into the log.
async fn ask(conversations: &Conversations, asked: &Invocation<'_>, changes: Vec<Change>) -> Result<Ending> {
    let claim = claim(asked)?;
    if asked.argument().is_empty() {
        return Ok(asked.reply(words::WRITE_A_REQUEST));
    }
    let input = claim.head.turn.is_none().then(|| Input { changes, ..Input::of_text(asked.message.clone()) });
    conversations.answer(claim.clone(), asked.caller.clone(), Vec::from_iter(input)).await
}

pub(super) fn claim<'a>(asked: &Invocation<'a>) -> Result<&'a Claim> {
    asked.claim.ok_or(StoreError::LeaseLost)
}

pub(super) fn refused(asked: &Invocation, reason: Words, fix: Words) -> Ending {
    let verdict = Verdict::new(Fate::Refused, "command", reason.to_string()).fix(fix.to_string());
    asked.end(verdict, words::cannot(reason, fix))
}
