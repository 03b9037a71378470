//! The stand-in's Web API, its files and its socket.

use axum::body::Bytes;
use axum::extract::{Path, RawQuery, State as With, WebSocketUpgrade};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};

use super::*;
use crate::support::platforms::team::PEOPLE;

const SCOPES: &str = "channels:history,channels:read,groups:history,groups:read,im:history,im:read,im:write,\
                      mpim:history,mpim:read,chat:write,files:read,files:write,users:read";
/// Slack may give fewer than are asked for.
const PAGE: usize = 3;

type Outcome = Result<Value, &'static str>;

pub fn routes(slack: Slack) -> Router {
    let routes = Router::new().route("/api/{method}", any(call)).route("/link/{ticket}", get(link));
    routes.route("/files/{id}", get(download).post(upload)).with_state(slack)
}

fn token(headers: &HeaderMap) -> &str {
    headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer ")).unwrap_or_default()
}

async fn call(
    With(slack): With<Slack>,
    Path(method): Path<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let form = [query.unwrap_or_default().as_bytes(), b"&", &body].concat();
    let field = |(name, value): (String, String)| match name.as_str() {
        "blocks" | "files" => (name, serde_json::from_str(&value).unwrap()),
        _ => (name, Value::from(value)),
    };
    let arguments = serde_json::from_slice(&body)
        .unwrap_or_else(|_| Value::from_iter(url::form_urlencoded::parse(&form).into_owned().map(field)));
    let (scopes, is_revoked) = {
        let mut state = slack.state.lock();
        state.requests += 1;
        if state.throttled.take_if(|throttled| *throttled == method).is_some() {
            let refusal = Json(json!({"ok": false, "error": "ratelimited"}));
            return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")], refusal).into_response();
        }
        (Vec::from_iter(SCOPES.split(',').filter(|scope| !state.withheld_scopes.contains(scope))), state.is_revoked)
    };
    let outcome = match (token(&headers), method == "apps.connections.open") {
        (BOT_TOKEN, false) if is_revoked => Err("token_revoked"),
        (BOT_TOKEN, false) | (APP_TOKEN, true) => slack.answer(&method, &arguments),
        (BOT_TOKEN | APP_TOKEN, _) => Err("not_allowed_token_type"),
        _ => Err("invalid_auth"),
    };
    let is_ok = outcome.is_ok();
    let mut said = outcome.unwrap_or_else(|error| json!({ "error": error }));
    said["ok"] = is_ok.into();
    ([("x-oauth-scopes", scopes.join(","))], Json(said)).into_response()
}

fn channels() -> Vec<String> {
    PEOPLE.map(Place::Private).into_iter().chain([Place::Group]).map(channel).collect()
}

fn page(list: &str, all: Vec<Value>, arguments: &Value) -> Outcome {
    let start = arguments["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let next = if start + PAGE < all.len() { (start + PAGE).to_string() } else { String::new() };
    let items = Value::from_iter(all.into_iter().skip(start).take(PAGE));
    Ok(json!({list: items, "has_more": !next.is_empty(), "response_metadata": {"next_cursor": next}}))
}

impl Slack {
    fn answer(&self, method: &str, arguments: &Value) -> Outcome {
        let text = |name: &str| arguments[name].as_str().unwrap_or_default();
        let here = || channels().into_iter().find(|id| id == text("channel") || id == text("channel_id"));
        let here = || here().ok_or("channel_not_found");
        let person = |name| PEOPLE.into_iter().find(|who| user(*who) == text(name)).ok_or("user_not_found");
        let history = |keeps: &dyn Fn(&Value) -> bool| {
            let state = self.state.lock();
            let kept = state.messages.iter().filter(|it| it["channel"] == text("channel") && keeps(it));
            let mut kept: Vec<Value> = kept.cloned().collect();
            kept.iter_mut().for_each(|message| crate::support::merge(message, json!({"channel": null})));
            kept
        };
        match method {
            "auth.test" => Ok(json!({"team": "Acme", "user": "talaria", "user_id": BOT, "bot_id": "B0BOT"})),
            "apps.connections.open" => {
                let (ticket, mut state) = (fastrand::u64(..).to_string(), self.state.lock());
                state.tickets.insert(ticket.clone());
                Ok(json!({"url": format!("{}/link/{ticket}?app_id=A0APP", state.url.replacen("http", "ws", 1))}))
            }
            "users.info" if text("user") == BOT => Ok(json!({"user": {"name": "talaria", "is_bot": true}})),
            "users.info" => {
                let profile = json!({"display_name": "", "real_name": person("user")?.name()});
                Ok(json!({"user": {"id": text("user"), "is_bot": false, "locale": "en-US", "profile": profile}}))
            }
            "users.conversations" => {
                page("channels", channels().iter().map(|id| json!({"id": id})).collect(), arguments)
            }
            "conversations.info" => Ok(json!({"channel": {"id": here()?, "name": "kitchen"}})),
            "conversations.open" => Ok(json!({"channel": {"id": channel(Place::Private(person("users")?))}})),
            "conversations.history" => {
                let roots = history(&|it| it["thread_ts"].is_null() || it["thread_ts"] == it["ts"]);
                page("messages", roots.into_iter().rev().collect(), arguments)
            }
            "conversations.replies" => {
                let is_late = |it: &Value| it["ts"].as_str().unwrap() >= text("oldest");
                let thread = history(&|it| it["ts"] == text("ts") || (it["thread_ts"] == text("ts") && is_late(it)));
                if thread.is_empty() { Err("thread_not_found") } else { page("messages", thread, arguments) }
            }
            "chat.postMessage" => {
                assert!(text("unfurl_links") == "false" || arguments["unfurl_links"] == false, "a preview is fetched");
                Ok(self.say(here()?, arguments, blocks::shown(arguments)?))
            }
            "chat.update" => {
                let (channel, new) = (here()?, blocks::shown(arguments)?);
                {
                    let mut state = self.state.lock();
                    let found = state.seen.iter_mut().find(|(at, seen)| *at == channel && seen.id == text("ts"));
                    let (_, old) = found.ok_or("message_not_found")?;
                    *old = Seen { id: old.id.clone(), thread: old.thread.clone(), revisions: old.revisions + 1, ..new };
                }
                let edited = json!({"user": BOT, "ts": ts(self.clock.now())});
                let changes = json!({"text": text("text"), "blocks": arguments["blocks"], "edited": edited});
                self.change(&arguments["ts"], |message| crate::support::merge(message, changes));
                Ok(json!({"channel": channel, "ts": text("ts")}))
            }
            "files.getUploadURLExternal" => {
                let length = text("length").parse().map_err(|_| "invalid_arguments")?;
                let (id, mut state) = (format!("F{:X}", fastrand::u32(..)), self.state.lock());
                state.files.insert(id.clone(), (text("filename").into(), vec![0; length]));
                Ok(json!({"upload_url": format!("{}/files/{id}", state.url), "file_id": id}))
            }
            "files.completeUploadExternal" => {
                let file = self.state.lock().files.remove(arguments["files"][0]["id"].as_str().unwrap());
                self.say(here()?, arguments, Seen { file: Some(file.ok_or("file_not_found")?), ..Seen::new("", "") });
                Ok(json!({"files": arguments["files"]}))
            }
            _ => Err("unknown_method"),
        }
    }

    fn say(&self, channel: String, arguments: &Value, seen: Seen) -> Value {
        let mut message = json!({"channel": channel, "user": BOT, "bot_id": "B0BOT"});
        let given = ["text", "blocks", "thread_ts"].map(|name| (name, arguments[name].clone()));
        crate::support::merge(&mut message, Value::from_iter(given));
        let message = self.publish(message);
        let (id, thread) = (message["ts"].as_str().unwrap().into(), message["thread_ts"].as_str().map(Into::into));
        self.state.lock().seen.push((channel, Seen { id, thread, ..seen }));
        json!({"channel": message["channel"], "ts": message["ts"], "message": message})
    }
}

async fn link(With(slack): With<Slack>, Path(ticket): Path<String>, upgrade: WebSocketUpgrade) -> Response {
    if !slack.state.lock().tickets.remove(&ticket) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    upgrade.on_upgrade(async move |socket| {
        let acknowledged = |ack: Value| {
            slack.state.lock().unacknowledged.remove(ack["envelope_id"].as_str().unwrap());
            None
        };
        slack.line.serve(socket, json!({"type": "hello", "num_connections": 1}), |frame| frame, acknowledged).await;
    })
}

async fn download(With(slack): With<Slack>, Path(id): Path<String>, headers: HeaderMap) -> Response {
    let state = slack.state.lock();
    match token(&headers) == BOT_TOKEN && !state.withheld_scopes.contains(&"files:read") {
        true => state.files[&id].1.clone().into_response(),
        false => Html("<!DOCTYPE html><title>Sign in to Acme</title>").into_response(),
    }
}

async fn upload(With(slack): With<Slack>, Path(id): Path<String>, content: Bytes) -> &'static str {
    slack.state.lock().files.get_mut(&id).unwrap().1.copy_from_slice(&content);
    "OK"
}
