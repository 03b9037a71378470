//! Edits and recalls, carried to wherever a message's text is: the queue, what was overheard, and the logs.

use rusqlite::params;

use super::sql::{Json, Sql, json};
use super::{Result, Store, conversations, erasure, sessions};
use crate::message::*;

const RECALLED: &str = "A message here was recalled by its sender.";

/// The message that an edit or a recall is about.
pub struct Original {
    pub id: InboxId,
    pub sender: UserId,
    /// None if it was never queued.
    pub lane: Option<LaneId>,
}

#[derive(Clone, Debug)]
pub struct Amendment {
    pub message: InboxId,
    /// None recalls it.
    pub edit: Option<Edit>,
}

/// The new text, in the form that each place holds.
#[derive(Clone, Debug)]
pub struct Edit {
    pub queued: String,
    pub said: String,
    pub overheard: String,
}

impl Store {
    /// The event with this key that came to the same account and chat as `amendment`.
    pub async fn original(&self, amendment: InboxId, key: &str) -> Result<Option<Original>> {
        let select = "SELECT o.id, o.sender, o.lane FROM inbox a
            JOIN inbox o ON o.platform = a.platform AND o.account = a.account AND o.event_key = $2 AND o.chat = a.chat
            WHERE a.id = $1 AND o.id < a.id";
        let key = key.to_owned();
        self.read(move |sql| {
            sql.first(select, params![amendment, key], |row| {
                Ok(Original { id: row.get(0)?, sender: row.get(1)?, lane: row.get(2)? })
            })
        })
        .await
    }
}

/// Needs no lease, since it touches no log.
pub fn amend_waiting(sql: &Sql, lane: &LaneId, Amendment { message, edit }: &Amendment) -> Result<usize> {
    let select = "SELECT payload, turn IS NOT NULL FROM inbox WHERE id = $1 AND fate = 'pending'";
    let queued = sql.first(select, params![message], |row| Ok((json::<Inbound>(row, 0)?, row.get::<_, bool>(1)?)))?;
    if let Some((mut inbound, is_in_the_log)) = queued {
        match (edit, &mut inbound.body) {
            (None, body) => *body = Body::Erased,
            (Some(edit), Body::Message(content)) if !is_in_the_log => content.text.clone_from(&edit.queued),
            (Some(_), _) => {}
        }
        sql.run(
            "UPDATE inbox SET payload = $2, stopped = (stopped OR $3) WHERE id = $1",
            params![message, Json(inbound), edit.is_none()],
        )?;
    }
    let Some(Edit { overheard, .. }) = edit else {
        sql.run("DELETE FROM history WHERE event IS NULL AND message = $1", params![message])?;
        return sql.run("DELETE FROM overheard WHERE lane = $1 AND message = $2", params![lane, message]);
    };
    sql.run("UPDATE history SET text = $2 WHERE event IS NULL AND message = $1", params![message, overheard])?;
    sql.run("UPDATE overheard SET text = $3 WHERE lane = $1 AND message = $2", params![lane, message, overheard])
}

pub fn amend_logs(sql: &Sql, audience: &Audience, amendment: &Amendment) -> Result<usize> {
    // Each log is read only as far back as the message's arrival.
    let candidates: Vec<(ConversationId, i64, Event)> = sql.all(
        "SELECT c.id, e.seq, e.body FROM conversations c CROSS JOIN events e
         WHERE c.audience = $1 AND e.conversation = c.id
            AND e.seq > COALESCE((SELECT seq FROM events WHERE conversation = c.id
                AND at < (SELECT received_at FROM inbox WHERE id = $2) ORDER BY seq DESC LIMIT 1), 0)
            AND (e.body LIKE '%\"message\":' || $2 || ',%' OR e.body LIKE '%\"quote\":%')",
        params![audience, amendment.message],
        |row| Ok((row.get(0)?, row.get(1)?, json(row, 2)?)),
    )?;
    let old_text = candidates.iter().find_map(|(_, _, event)| text_of(amendment.message, event));
    let mut may_have_been_found = amendment.edit.is_none() || old_text.is_none();
    for (conversation, seq, event) in &candidates {
        let amended = match &amendment.edit {
            Some(edit) => edited(event.clone(), amendment.message, old_text.unwrap_or_default(), edit),
            None => erased(event.clone(), amendment.message, old_text.unwrap_or_default()),
        };
        if amended != *event {
            may_have_been_found = true;
            let update = "UPDATE events SET body = $3 WHERE conversation = $1 AND seq = $2";
            sql.run(update, params![conversation, seq, Json(amended)])?;
            mark_rewritten(sql, *conversation, amendment.edit.is_none().then_some(*seq))?;
        }
    }
    // What was overheard may have been edited before it entered the log.
    may_have_been_found |= candidates.iter().any(|(.., event)| matches!(event, Event::Overheard(_)));
    if may_have_been_found {
        for (conversation, seq) in erasure::blank_searches(sql, audience, Some(amendment.message))? {
            mark_rewritten(sql, conversation, amendment.edit.is_none().then_some(seq))?;
        }
    }
    if amendment.edit.is_some() { Ok(0) } else { sessions::delete_attached_texts(sql, audience, amendment.message) }
}

fn text_of(message: InboxId, event: &Event) -> Option<&str> {
    match event {
        Event::Said(said) if said.message == message => Some(&said.text),
        Event::Overheard(remarks) => Some(&remarks.iter().find(|remark| remark.message == message)?.text),
        _ => None,
    }
}

/// Spacing, mentions and commands aside, since the log does not keep those as a quote does.
fn is_quoted(text: &str, quote: &Quote) -> bool {
    let words =
        |text: &str| -> String { text.split_whitespace().filter(|word| !word.starts_with(['@', '/'])).collect() };
    let quoted = quote.text.trim_end_matches('…');
    let bare = words(quoted);
    text.contains(quoted) || (!bare.is_empty() && words(text).contains(&bare))
}

/// As a whole reference, and not as the start of a longer one.
fn refers_to(text: &str, source: &str) -> bool {
    text.split(source).skip(1).any(|after| {
        let next = after.trim_start_matches(['.', ',', ';', '!', '?', ')']).chars().next();
        next.is_none_or(|c| c.is_whitespace() || "，。？！、".contains(c))
    })
}

fn edited(mut event: Event, message: InboxId, old_text: &str, edit: &Edit) -> Event {
    match &mut event {
        Event::Said(said) if said.message == message => {
            said.text = match said.typed_and_added() {
                (typed, _) if typed == edit.said => return event,
                (_, "") => edit.said.clone(),
                (_, added) => format!("{}\n{added}", edit.said),
            };
        }
        Event::Said(said) => {
            said.quote.take_if(|quote| is_quoted(old_text, quote) && !is_quoted(&edit.overheard, quote));
        }
        // An empty one is not shown to the model.
        Event::Attached(attached) if attached.message == Some(message) && !refers_to(&edit.said, &attached.source) => {
            attached.source.clear();
            attached.text.clear();
        }
        Event::Overheard(remarks) => {
            for remark in remarks.iter_mut().filter(|remark| remark.message == message) {
                remark.text.clone_from(&edit.overheard);
            }
        }
        _ => {}
    }
    event
}

/// A note takes the message's place, so that its answer still follows something.
fn erased(mut event: Event, message: InboxId, old_text: &str) -> Event {
    let note = || Event::Note(RECALLED.into());
    match &mut event {
        Event::Said(said) if said.message == message => return note(),
        Event::Said(said) => drop(said.quote.take_if(|quote| is_quoted(old_text, quote))),
        Event::Attached(attached) if attached.message == Some(message) => return note(),
        Event::Overheard(remarks) if remarks.iter().all(|remark| remark.message == message) => return note(),
        Event::Overheard(remarks) => remarks.retain(|remark| remark.message != message),
        _ => {}
    }
    event
}

/// A summary that may retell an erased entry is dropped, and the next turn makes another from the log.
pub fn mark_rewritten(sql: &Sql, conversation: ConversationId, erased: Option<i64>) -> Result<usize> {
    let (mut view, next) = sessions::view_and_next_seq(sql, conversation)?;
    view.rewritten_at = next;
    if erased.is_some_and(|seq| seq < view.from) && view.summary.take().is_some() {
        // Retention may have left the log starting in the middle of a turn.
        let select = "SELECT seq FROM events WHERE conversation = $1
            AND body NOT LIKE '{\"replied\"%' AND body NOT LIKE '{\"tool_answered\"%' ORDER BY seq LIMIT 1";
        view.from = sql.one(select, params![conversation], |row| row.get(0))?;
    }
    conversations::set_view(sql, conversation, &view)
}
