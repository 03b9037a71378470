//! OpenAI's Chat Completions, with a profile as the model.

mod chore;
mod exchange;
mod history;
mod wire;

use std::convert::Infallible;

use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use serde::Serialize;

use exchange::Exchange;
use history::History;
use wire::*;

use super::extract::Body;
use super::speaker::LARGEST_BODY;
use super::{Access, ApiError, Principal, Route};
use crate::message::Tokens;

/// An answer as it is written. `End` or an error is the last.
type Pieces = BoxStream<'static, Result<Piece, ApiError>>;

enum Piece {
    Text(String),
    End(Tokens),
}

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/v1/chat/completions", Access::Member, complete)
            .summary("Chat with the key's profile, as with an OpenAI model")
            .largest_body(LARGEST_BODY)
            .takes::<CompletionRequest>()
            .gives::<Completion>()
            .gives_as::<Chunk>("text/event-stream"),
        Route::get("/v1/models", Access::Member, models).summary("List the key's profile as a model").gives::<Models>(),
        Route::get("/v1/models/{id}", Access::Member, model).summary("Describe the key's profile").gives::<Model>(),
    ]
}

async fn models(principal: Principal) -> Json<Models> {
    Json(Models { object: "list", data: vec![Model::of(&principal)] })
}

async fn model(principal: Principal, Path(id): Path<String>) -> Result<Json<Model>, ApiError> {
    check_model(&principal, &id).map(|()| Json(Model::of(&principal)))
}

fn check_model(principal: &Principal, asked: &str) -> Result<(), ApiError> {
    let name = &principal.profile.config.name;
    let unknown = || ApiError::new(StatusCode::NOT_FOUND, format!("this key has one model, which is `{name}`"));
    (asked == name.as_str()).then_some(()).ok_or_else(unknown)
}

async fn complete(principal: Principal, Body(request): Body<CompletionRequest>) -> Result<Response, ApiError> {
    check_model(&principal, &request.model)?;
    request.check()?;
    let CompletionRequest { model, messages, stream, stream_options, .. } = request;
    let (head, is_streamed) = (Head::new(model), stream == Some(true));
    let history = History::of(&principal.sender().id, messages)?;
    let pieces = match chore::is_one(&history) {
        true => chore::answer(&principal, history).await?,
        false => Exchange::begin(principal, history, is_streamed).await?.pieces(),
    };
    if is_streamed {
        return Ok(streamed(head, pieces, stream_options.is_some_and(|options| options.include_usage == Some(true))));
    }
    // The SDKs would send it again by themselves, and its tools would run again.
    Ok(([("x-should-retry", "false")], whole(head, pieces).await).into_response())
}

async fn whole(head: Head, mut pieces: Pieces) -> Result<Json<Completion>, ApiError> {
    let (mut text, mut usage) = (String::new(), Tokens::default());
    while let Some(piece) = pieces.next().await {
        match piece? {
            Piece::Text(more) => text.push_str(&more),
            Piece::End(used) => usage = used,
        }
    }
    Ok(Json(head.completion(text, usage)))
}

fn streamed(head: Head, pieces: Pieces, wants_usage: bool) -> Response {
    let opening = data(head.opening());
    let events = pieces.flat_map(move |piece| {
        stream::iter(match piece {
            Ok(Piece::Text(text)) => vec![data(head.text(text))],
            Ok(Piece::End(used)) => {
                let usage = wants_usage.then(|| data(head.usage(used)));
                [data(head.stop())].into_iter().chain(usage).chain([Event::default().data("[DONE]")]).collect()
            }
            Err(error) => vec![data(error.body())],
        })
    });
    let events = stream::iter([opening]).chain(events).map(Ok::<_, Infallible>);
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response()
}

fn data(value: impl Serialize) -> Event {
    Event::default().data(serde_json::to_string(&value).unwrap_or_default())
}
