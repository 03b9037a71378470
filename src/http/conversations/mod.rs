//! Conversations as a resource.

mod events;
mod files;
mod wire;

use axum::Json;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};

pub use files::decoded;
use wire::*;

use super::extract::{Body, Query};
use super::speaker::{LARGEST_BODY, Post};
use super::{Access, ApiError, Principal, Route};
use crate::config::Mask;
use crate::message::ChatId;
use crate::platform::web;

const LONGEST_KEY: usize = 200;

type Reply<T> = Result<Json<T>, ApiError>;

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/v1/conversations", Access::Member, create)
            .summary("Begin a conversation")
            .takes::<NewConversation>()
            .gives::<Conversation>(),
        Route::get("/v1/conversations", Access::Member, list)
            .summary("List conversations, the most recently active first")
            .query::<ListPage>()
            .gives::<Conversations>(),
        Route::get("/v1/conversations/{id}", Access::Member, read)
            .summary("Read a conversation's latest events, and the approvals that it waits for")
            .query::<EventPage>()
            .gives::<Transcript>(),
        Route::post("/v1/conversations/{id}/messages", Access::Member, post)
            .summary("Post a message or a slash command; the answer comes as events")
            .largest_body(LARGEST_BODY)
            .headers(&[("Idempotency-Key", "A repeat with the same key posts nothing and gets the same answer")])
            .takes::<NewMessage>()
            .gives::<StoredEvent>(),
        Route::get("/v1/conversations/{id}/events", Access::Member, events::stream)
            .summary("Stream a conversation's events")
            .headers(&[("Last-Event-ID", "Resume after this event; it overrides `after`")])
            .query::<events::Start>()
            .gives_as::<events::Streamed>("text/event-stream"),
        Route::post("/v1/conversations/{id}/interrupt", Access::Member, interrupt)
            .summary("Stop the turn, and drop the messages that wait")
            .gives::<StoredEvent>(),
        Route::post("/v1/conversations/{id}/approvals/{code}", Access::Owner, decide)
            .summary("Answer an approval")
            .takes::<Answer>()
            .gives::<StoredEvent>(),
        Route::post("/v1/conversations/{id}/fork", Access::Member, fork)
            .summary("Copy a conversation, to go on differently")
            .gives::<Conversation>(),
        Route::get("/v1/conversations/{id}/files/{file}", Access::Member, files::download)
            .summary("Download a file that an event names")
            .gives_as::<String>("application/octet-stream"),
    ]
}

async fn create(principal: Principal, Body(NewConversation { title }): Body<NewConversation>) -> Reply<Conversation> {
    let id = ChatId::new(web::new_id());
    principal.profile.store.add_web_chat(&principal.sender().id, &id, title).await?;
    Ok(Json(principal.chat(id.as_str()).await?.into()))
}

async fn list(principal: Principal, Query(page): Query<ListPage>) -> Reply<Conversations> {
    let after = match &page.after {
        Some(id) => Some(principal.chat(id).await?),
        None => None,
    };
    let limit = page_size(page.limit)?;
    let mut chats = principal.profile.store.web_chats(&principal.sender().id, after, limit + 1).await?;
    let has_more = cut(&mut chats, limit);
    Ok(Json(Conversations { data: chats.into_iter().map(Into::into).collect(), has_more }))
}

async fn read(principal: Principal, Path(id): Path<String>, Query(page): Query<EventPage>) -> Reply<Transcript> {
    let (chat, limit) = (principal.chat(&id).await?, page_size(page.limit)?);
    let before = page.before.unwrap_or(chat.last_event + 1);
    let mut events = principal.profile.store.web_events_before(&chat.id, before, limit + 1).await?;
    let has_more = cut(&mut events, limit);
    let mask = Mask::of(&principal.profile.config.name);
    let approvals =
        principal.questions_in(&chat.id).await?.into_iter().map(|asked| Approval::of(asked, &mask)).collect();
    let events = events.into_iter().rev().map(Into::into).collect();
    Ok(Json(Transcript { conversation: chat.into(), approvals, events, has_more }))
}

async fn post(
    principal: Principal,
    Path(id): Path<String>,
    headers: HeaderMap,
    Body(NewMessage { text, attachments }): Body<NewMessage>,
) -> Reply<StoredEvent> {
    let key = headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
    let is_fit = |key: &String| (1..=LONGEST_KEY).contains(&key.len()) && key.chars().all(|c| c.is_ascii_graphic());
    if !key.as_ref().is_none_or(is_fit) {
        return Err(ApiError::bad_request(format!(
            "an Idempotency-Key is 1 to {LONGEST_KEY} ASCII characters, no spaces"
        )));
    }
    let file = |NewFile { name, media_type, data }| Ok(web::file(&name, media_type, decoded(&data)?));
    let files = attachments.into_iter().map(file).collect::<Result<_, ApiError>>()?;
    posted(&principal, &id, Post { key, text, files, ..Post::default() }).await
}

async fn interrupt(principal: Principal, Path(id): Path<String>) -> Reply<StoredEvent> {
    posted(&principal, &id, Post::command("/stop")).await
}

async fn decide(
    principal: Principal,
    Path((id, code)): Path<(String, String)>,
    Body(Answer { decision }): Body<Answer>,
) -> Reply<StoredEvent> {
    let chat = principal.chat(&id).await?;
    if !principal.questions_in(&chat.id).await?.iter().any(|question| question.code == code) {
        return Err(ApiError::not_found("approval waiting here; it may have been answered, been stopped or expired"));
    }
    let command = match decision {
        Choice::Approve => format!("/approve {code}"),
        Choice::Always => format!("/approve {code} always"),
        Choice::Deny => format!("/deny {code}"),
    };
    posted(&principal, &id, Post::command(command)).await
}

async fn fork(principal: Principal, Path(id): Path<String>) -> Reply<Conversation> {
    let (original, copy) = (principal.chat(&id).await?, web::chat(&ChatId::new(web::new_id())));
    let (holder, audience) = (principal.sender().id, principal.caller().await?.audience);
    if !principal.profile.store.fork_web_chat(&holder, &audience, &original.id, &copy).await? {
        return Err(ApiError::new(StatusCode::CONFLICT, "the conversation is busy; wait for `done`, or interrupt it"));
    }
    Ok(Json(principal.chat(copy.id.as_str()).await?.into()))
}

async fn posted(principal: &Principal, id: &str, post: Post) -> Reply<StoredEvent> {
    let chat = principal.chat(id).await?;
    Ok(Json(principal.post(&chat.id, post).await?.into()))
}

fn page_size(limit: Option<u32>) -> Result<u32, ApiError> {
    let limit = Some(limit.unwrap_or(100)).filter(|limit| (1..=1000).contains(limit));
    limit.ok_or_else(|| ApiError::bad_request("`limit` is from 1 to 1000"))
}

/// Says whether there were more.
fn cut<T>(items: &mut Vec<T>, limit: u32) -> bool {
    items.drain(items.len().min(limit as usize)..).count() > 0
}
