//! The stand-in's REST API and its socket.

use axum::body::Bytes;
use axum::extract::{Multipart, Path, Query, Request, State as With, WebSocketUpgrade};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::*;
use crate::support::platforms::team::PEOPLE;

type Refusal = (StatusCode, &'static str);

const NOT_FOUND: Refusal = (StatusCode::NOT_FOUND, "api.context.404.app_error");

pub fn routes(server: Mattermost) -> Router {
    let routes = Router::new().route("/api/v4/files", post(upload)).route("/api/v4/files/{id}", get(download));
    let routes = routes.route("/api/v4/{*path}", any(call)).layer(from_fn_with_state(server.clone(), guard));
    routes.route("/api/v4/websocket", get(link)).with_state(server)
}

fn refuse((status, id): Refusal) -> Response {
    (status, Json(json!({"id": id, "message": id, "status_code": status.as_u16()}))).into_response()
}

fn has_token(headers: &HeaderMap) -> bool {
    let given = headers.get("authorization").and_then(|value| value.to_str().ok());
    given.is_some_and(|given| given.eq_ignore_ascii_case(&format!("bearer {TOKEN}")))
}

async fn guard(With(server): With<Mattermost>, request: Request, next: Next) -> Response {
    {
        let mut state = server.state.lock();
        state.requests += usize::from(!request.uri().path().ends_with("/typing"));
        if state.is_revoked || !has_token(request.headers()) {
            return refuse((StatusCode::UNAUTHORIZED, "api.context.session_expired.app_error"));
        }
        let is_about_posts = request.uri().path().ends_with("/posts");
        if state.throttled.take_if(|method| is_about_posts && request.method() == *method).is_some() {
            return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")], "limit exceeded").into_response();
        }
    }
    next.run(request).await
}

async fn call(
    With(server): With<Mattermost>,
    method: Method,
    Path(path): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    body: Bytes,
) -> Response {
    let (path, body) = (Vec::from_iter(path.split('/')), serde_json::from_slice(&body).unwrap_or_default());
    server.answer(method.as_str(), &path, &query, body).map_or_else(refuse, |said| Json(said).into_response())
}

fn channels() -> impl Iterator<Item = Value> {
    let direct =
        |who| json!({"id": channel(Place::Private(who)), "type": "D", "name": format!("{}__{BOT}", user(who))});
    let group = json!({"id": channel(Place::Group), "type": "O", "name": "kitchen", "display_name": "Kitchen"});
    PEOPLE.into_iter().map(direct).chain([group])
}

pub fn actions(post: &Value) -> impl Iterator<Item = &Value> {
    post["props"]["attachments"][0]["actions"].as_array().into_iter().flatten()
}

/// The server looks for mentions in the parsed text, outside code.
fn pings_everyone(message: &str) -> bool {
    let (mut text, mut is_code) = (String::new(), false);
    for event in Parser::new(message) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(words) if !is_code => text += &words,
            _ => text.push(' '),
        }
    }
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '@');
    words.any(|word| ["@all", "@here", "@channel"].contains(&word.to_lowercase().as_str()))
}

fn check_length(post: &Value) -> Result<(), Refusal> {
    let fits = post["message"].as_str().unwrap_or_default().chars().count() <= 16_383;
    fits.then_some(()).ok_or((StatusCode::BAD_REQUEST, "model.post.is_valid.message_length.app_error"))
}

fn shown(post: &Value) -> Seen {
    let message = post["message"].as_str().unwrap();
    assert!(post["props"]["unsafe_links"] == "true", "a preview is fetched");
    Seen {
        pings_everyone: pings_everyone(message),
        buttons: actions(post).map(|action| action["name"].as_str().unwrap().into()).collect(),
        thread: post["root_id"].as_str().filter(|root| !root.is_empty()).map(Into::into),
        ..Seen::of_markdown(post["id"].as_str().unwrap(), message)
    }
}

impl Mattermost {
    fn answer(
        &self,
        method: &str,
        path: &[&str],
        query: &HashMap<String, String>,
        body: Value,
    ) -> Result<Value, Refusal> {
        let person = |id: &str| PEOPLE.into_iter().find(|who| user(*who) == id).ok_or(NOT_FOUND);
        match (method, path) {
            ("GET", ["users", "me" | BOT]) => Ok(json!({"id": BOT, "username": "talaria", "is_bot": true})),
            ("GET", ["users", "me", "teams"]) => Ok(json!([{"id": id("team"), "name": "acme"}])),
            ("GET", ["users", "me", "channels"]) => Ok(channels().collect()),
            ("GET", ["users", id]) => {
                let name = person(id)?.name();
                Ok(
                    json!({"id": id, "username": name.to_lowercase(), "first_name": name, "last_name": "", "locale": "en"}),
                )
            }
            ("POST", ["users", "me", "typing"]) => {
                self.state.lock().typing.push(body["channel_id"].clone());
                Ok(json!({"status": "OK"}))
            }
            ("POST", ["channels", "direct"]) => {
                let other = body.as_array().unwrap().iter().find(|id| *id != BOT).unwrap();
                Ok(json!({"id": channel(Place::Private(person(other.as_str().unwrap())?)), "type": "D"}))
            }
            ("GET", ["channels", id]) => channels().find(|channel| channel["id"] == *id).ok_or(NOT_FOUND),
            ("GET", ["channels", id, "posts"]) => {
                let (since, state) = (query["since"].parse::<i64>().ok(), self.state.lock());
                let posts =
                    state.posts.iter().rev().filter(|it| it["channel_id"] == *id && it["update_at"].as_i64() > since);
                let by_id = posts.clone().map(|post| (post["id"].as_str().unwrap(), post.clone()));
                Ok(
                    json!({"order": Value::from_iter(posts.map(|post| post["id"].clone())), "posts": Value::from_iter(by_id)}),
                )
            }
            ("GET", ["posts", id]) => self.state.lock().post(&json!(id)).cloned().ok_or(NOT_FOUND),
            ("POST", ["posts"]) => self.create(body),
            ("PUT", ["posts", id, "patch"]) => {
                check_length(&body)?;
                let (post, mut state) = (self.patch(&json!(id), &body).ok_or(NOT_FOUND)?, self.state.lock());
                let (_, old) = state.seen.iter_mut().find(|(_, seen)| seen.id == *id).unwrap();
                *old = Seen { revisions: old.revisions + 1, ..shown(&post) };
                Ok(post)
            }
            _ => Err(NOT_FOUND),
        }
    }

    fn create(&self, mut given: Value) -> Result<Value, Refusal> {
        check_length(&given)?;
        let forbidden = (StatusCode::FORBIDDEN, "api.context.permissions.app_error");
        channels().find(|channel| channel["id"] == given["channel_id"]).ok_or(forbidden)?;
        {
            let (pending, mut state) = (&given["pending_post_id"], self.state.lock());
            if let Some(post) =
                state.posts.iter().find(|post| pending.is_string() && post["pending_post_id"] == *pending)
            {
                return Ok(post.clone());
            }
            let is_reply = given["root_id"].as_str().is_some_and(|root| !root.is_empty());
            if is_reply && state.post(&given["root_id"]).is_none_or(|root| root["root_id"] != "") {
                return Err((StatusCode::BAD_REQUEST, "api.post.create_post.root_id.app_error"));
            }
        }
        merge(&mut given, json!({"user_id": BOT, "props": {"from_bot": "true"}}));
        let (post, mut state) = (self.publish(given), self.state.lock());
        let file = post["file_ids"][0].as_str().map(|id| state.files[id].clone());
        state.seen.push((post["channel_id"].as_str().unwrap().into(), Seen { file, ..shown(&post) }));
        if std::mem::take(&mut state.loses_receipt) { Err((StatusCode::BAD_GATEWAY, "proxy")) } else { Ok(post) }
    }
}

async fn link(With(server): With<Mattermost>, headers: HeaderMap, upgrade: WebSocketUpgrade) -> Response {
    if !has_token(&headers) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    upgrade.on_upgrade(async move |socket| {
        let mut numbers = 0..;
        let numbered = |mut event: Value| {
            event["seq"] = json!(numbers.next());
            event
        };
        let answered = |request: Value| {
            let is_valid = !server.state.lock().is_revoked && request["seq"].as_i64() > Some(0);
            Some(json!({"status": if is_valid { "OK" } else { "FAIL" }, "seq_reply": request["seq"]}))
        };
        let hello = json!({"event": "hello", "data": {"connection_id": new_id()}, "broadcast": {"user_id": BOT}});
        server.line.serve(socket, hello, numbered, answered).await;
    })
}

async fn download(With(server): With<Mattermost>, Path(id): Path<String>) -> Vec<u8> {
    server.state.lock().files[&id].1.clone()
}

async fn upload(With(server): With<Mattermost>, mut form: Multipart) -> Json<Value> {
    assert_eq!(form.next_field().await.unwrap().unwrap().name(), Some("channel_id"));
    let (id, file) = (new_id(), form.next_field().await.unwrap().unwrap());
    assert_eq!(file.name(), Some("files"));
    let file = (file.file_name().unwrap().to_owned(), file.bytes().await.unwrap().to_vec());
    server.state.lock().files.insert(id.clone(), file);
    Json(json!({"file_infos": [{"id": id}], "client_ids": []}))
}
