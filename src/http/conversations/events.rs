//! A conversation's events over SSE. Stored ones have ids; a draft's deltas have none, and start over on a reconnect.

use std::convert::Infallible;

use axum::extract::Path;
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Sse};
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wire::StoredEvent;
use crate::http::extract::Query;
use crate::http::{ApiError, Principal, guard};
use crate::platform::web::{News, Reader};

#[derive(Deserialize, JsonSchema)]
pub struct Start {
    /// Only events with a higher id. Unset, all of them.
    after: Option<i64>,
}

/// The data of one server-sent event.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Streamed {
    Stored(StoredEvent),
    Passing(Passing),
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Passing {
    /// More of a reply. The `reply` that names this draft replaces it.
    Delta {
        draft: String,
        text: String,
        /// The text is all of the draft so far.
        is_start: bool,
    },
    /// The draft is void.
    Restart { draft: String },
}

pub async fn stream(
    principal: Principal,
    Path(id): Path<String>,
    headers: HeaderMap,
    Query(Start { after }): Query<Start>,
) -> Result<impl IntoResponse, ApiError> {
    let chat = principal.chat(&id).await?;
    let resumed = guard::text(&headers, "last-event-id").map(str::parse).transpose();
    let resumed = resumed.map_err(|_| ApiError::bad_request("Last-Event-ID must be the id of an event"))?;
    let reader = principal.profile.web.read(&chat.id, resumed.or(after).unwrap_or(0));
    let events = stream::unfold((principal, reader), async |(principal, mut reader)| {
        Some((Ok::<_, Infallible>(next(&principal, &mut reader).await?), (principal, reader)))
    });
    // The comment gets the headers past proxies that wait for a first byte.
    let events = stream::iter([Ok(Event::default().comment("open"))]).chain(events);
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())))
}

/// None ends the stream, which a client takes up again if it still may.
async fn next(principal: &Principal, reader: &mut Reader) -> Option<Event> {
    let (event, data) = match reader.next().await.ok()?? {
        News::Stored(_) if !principal.still_stands().await => return None,
        News::Stored(entry) => (Event::default().id(entry.id.to_string()), Streamed::Stored(entry.into())),
        News::Delta { draft, text, is_start } => {
            (Event::default(), Streamed::Passing(Passing::Delta { draft: draft.to_string(), text, is_start }))
        }
        News::Restart { draft } => (Event::default(), Streamed::Passing(Passing::Restart { draft: draft.to_string() })),
    };
    event.json_data(data).ok()
}
