//! Conversations, with their tool calls and their cost.

use axum::extract::Path;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{PAGE, Reply, cut, is_private, may_read, reply};
use crate::config::{mask, mask_excerpt};
use crate::http::extract::Query;
use crate::http::{ApiError, Principal, Running};
use crate::message::text::head_and_tail;
use crate::message::{Audience, ConversationId, Event, OwnerContact};
use crate::store::{Logged, Session, Tallied};

/// In characters. `talaria sessions show` prints the rest.
const LONGEST_TEXT: usize = 30_000;

#[derive(Deserialize)]
pub struct Position {
    used_at: Option<i64>,
    id: Option<i64>,
}

#[derive(Deserialize)]
pub struct Wanted {
    audience: Option<Audience>,
    before: Option<i64>,
}

pub async fn list(Principal { profile, .. }: Principal, Query(Position { used_at, id }): Query<Position>) -> Reply {
    let key = (used_at.unwrap_or(i64::MAX), ConversationId(id.unwrap_or(i64::MAX)));
    let mut rows = profile.store.conversations_through(key, PAGE + 1).await?;
    let next = cut(&mut rows).map(|it| json!({"used_at": it.used_at.as_millisecond(), "id": it.session.id.0}));
    let items = rows.iter().map(|it| item(&profile, it, !is_private(&profile, &it.session.audience)));
    reply(json!({"items": Vec::from_iter(items), "next": next}))
}

fn item(profile: &Running, Tallied { session, lane, usage, .. }: &Tallied, with_title: bool) -> Value {
    let Session { id, audience, title, last_active } = session;
    json!({
        "id": id.0, "audience": audience, "title": with_title.then(|| mask_excerpt(title)), "last_active": last_active,
        "platform": lane.as_str().split(':').next(), "is_own": *audience == profile.owners.first_audience(), "usage": usage,
    })
}

pub async fn show(Principal { profile, .. }: Principal, Path(id): Path<i64>, Query(wanted): Query<Wanted>) -> Reply {
    let found = profile.store.tallied(ConversationId(id)).await?.ok_or_else(|| ApiError::not_found("conversation"))?;
    let Session { id, audience, .. } = &found.session;
    if !may_read(&profile, audience, wanted.audience.as_ref()) {
        return reply(json!({"conversation": item(&profile, &found, false)}));
    }
    let mut log = profile.store.log_before(audience, *id, wanted.before.unwrap_or(i64::MAX), PAGE + 1).await?;
    let next = cut(&mut log).map(|earlier| earlier.seq + 1);
    let items = Vec::from_iter(log.iter().rev().map(entry));
    reply(json!({"conversation": item(&profile, &found, true), "items": items, "next": next}))
}

/// Without images and signed reasoning, which are large and not for reading.
fn entry(Logged { at, event, .. }: &Logged) -> Value {
    // Masked first, or the cut could leave half a secret.
    let short = |text: &str| head_and_tail(&mask(text), LONGEST_TEXT).into_owned();
    let aside = |text: &str| json!({"kind": "aside", "text": short(text)});
    match event {
        Event::Said(said) => {
            let (typed, added) = said.typed_and_added();
            json!({"kind": "said", "at": at, "speaker": said.speaker, "text": short(typed), "added": added.lines().next()})
        }
        Event::Replied(reply) => {
            let calls =
                reply.calls.iter().map(|it| json!({"id": it.id, "name": it.name, "arguments": short(&it.arguments)}));
            json!({"kind": "replied", "text": short(&reply.text), "calls": Vec::from_iter(calls)})
        }
        Event::ToolAnswered(it) => {
            json!({"kind": "result", "call": it.call_id, "name": it.name, "text": short(&it.text), "is_error": it.is_error})
        }
        Event::Overheard(remarks) => {
            aside(&Vec::from_iter(remarks.iter().map(|it| format!("{}: {}", it.speaker, it.text))).join("\n"))
        }
        Event::Attached(attached) => aside(&format!("Read {}", attached.source)),
        Event::Note(note) => aside(note),
    }
}
