//! The REST API, with Discord's limits and error codes.

use std::collections::HashSet;
use std::sync::OnceLock;

use axum::Json;
use axum::extract::{FromRequest, Multipart, Query, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::*;

pub const LARGEST_FILE: usize = 10 << 20;

type File = Option<(String, Vec<u8>)>;
/// The HTTP status, and Discord's code.
type Outcome = Result<Value, (u16, u32)>;

const BAD_BODY: (u16, u32) = (400, 50035);

pub async fn answer(State(cell): State<Arc<OnceLock<Discord>>>, request: Request) -> Response {
    let (server, method, uri) = (cell.wait(), request.method().clone(), request.uri().clone());
    if let Some(name) = uri.path().strip_prefix("/attachments/") {
        return server.world.lock().files[name].clone().into_response();
    }
    let headers = request.headers().clone();
    let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
    let (mut body, mut file) = (Value::Null, None);
    if header("content-type").starts_with("multipart/") {
        let mut form = Multipart::from_request(request, &()).await.unwrap();
        while let Some(field) = form.next_field().await.unwrap() {
            match field.name().unwrap() {
                "payload_json" => body = serde_json::from_slice(&field.bytes().await.unwrap()).unwrap(),
                "files[0]" => file = Some((field.file_name().unwrap().into(), field.bytes().await.unwrap().into())),
                other => panic!("a form has {other}"),
            }
        }
    } else if let Ok(Json(json)) = Json::<Value>::from_request(request, &()).await {
        body = json;
    }
    let path = Vec::from_iter(uri.path().trim_start_matches("/api/v10/").split('/'));
    let outcome = if header("authorization") != format!("Bot {TOKEN}") || server.world.lock().is_revoked {
        Err((401, 0))
    } else if !header("user-agent").starts_with("DiscordBot (") {
        Err((403, 40333))
    } else {
        server.route(method.as_str(), &path, Query::try_from_uri(&uri).unwrap().0, body, file)
    };
    match outcome {
        Ok(Value::Null) => StatusCode::NO_CONTENT.into_response(),
        Ok(answer) => Json(answer).into_response(),
        Err((status, code)) => {
            let said = json!({"code": code, "message": "refused", "retry_after": (status == 429).then_some(1.0)});
            (StatusCode::from_u16(status).unwrap(), Json(said)).into_response()
        }
    }
}

pub fn buttons(message: &Value) -> impl Iterator<Item = &Value> {
    rows(message).flatten()
}

fn rows(message: &Value) -> impl Iterator<Item = &Vec<Value>> {
    message["components"].as_array().into_iter().flatten().map(|row| row["components"].as_array().unwrap())
}

fn within(text: &Value, most: usize) -> bool {
    text.as_str().unwrap_or_default().chars().count() <= most
}

fn is_valid(message: &Value) -> bool {
    let mut ids = HashSet::new();
    within(&message["content"], 2000)
        && within(&message["nonce"], 25)
        && rows(message).count() <= 5
        && rows(message).all(|row| row.len() <= 5)
        && buttons(message)
            .all(|it| within(&it["label"], 80) && within(&it["custom_id"], 100) && ids.insert(&it["custom_id"]))
}

/// `request` is what made it so.
fn shown(message: &Value, request: &Value) -> Seen {
    let content = message["content"].as_str().unwrap();
    let may_ping =
        request["allowed_mentions"].is_null() || request["allowed_mentions"].to_string().contains("everyone");
    Seen {
        buttons: buttons(message).map(|button| button["label"].as_str().unwrap().into()).collect(),
        pings_everyone: may_ping && (content.contains("@everyone") || content.contains("@here")),
        ..markup::parse(message["id"].as_str().unwrap(), content)
    }
}

impl Discord {
    /// Whether Discord would fetch a link in any of the bot's messages.
    pub fn shows_previews(&self) -> bool {
        let is_previewed = |message: &Value| {
            message["content"].to_string().contains("://") && message["flags"].as_u64().unwrap_or(0) & 4 == 0
        };
        self.world.lock().messages.values().any(|message| message["author"]["id"] == BOT && is_previewed(message))
    }

    fn route(&self, method: &str, path: &[&str], query: HashMap<String, usize>, body: Value, file: File) -> Outcome {
        let mut world = self.world.lock();
        if let ["channels", id, ..] = path
            && !world.channels.contains_key(*id)
        {
            return Err((404, 10003));
        }
        Ok(match (method, path) {
            ("GET", ["users", "@me"]) => bot(),
            ("GET", ["oauth2", "applications", "@me"]) => json!({
                "id": APPLICATION, "name": "Talaria", "description": "", "icon": null, "bot_public": false,
                "bot_require_code_grant": false, "owner": user(Who::Olga), "verify_key": "",
                "flags": if world.lacks_content_intent { 0 } else { 1 << 19 },
            }),
            ("GET", ["gateway", "bot"]) => {
                let limit = json!({"total": 1000, "remaining": 999, "reset_after": 1000, "max_concurrency": 1});
                json!({"url": self.socket_url(), "shards": 1, "session_start_limit": limit})
            }
            ("PUT", ["applications", APPLICATION, "commands"]) => {
                let is_described = |it: &Value| !within(&it["description"], 0) && within(&it["description"], 100);
                if !body.as_array().unwrap().iter().all(|it| within(&it["name"], 32) && is_described(it)) {
                    return Err(BAD_BODY);
                }
                world.commands = body.clone();
                body
            }
            ("POST", ["interactions", id, token, "callback"]) if *token == format!("interaction-{id}") => {
                world.receipts.push(body);
                Value::Null
            }
            ("POST", ["users", "@me", "channels"]) => {
                let direct = world.channels.values().find(|it| it["recipients"][0]["id"] == body["recipient_id"]);
                direct.cloned().ok_or((400, 50033))?
            }
            ("GET", ["guilds", GUILD, "roles"]) => roles(),
            ("GET", ["channels", id]) => world.channels[*id].clone(),
            ("POST", ["channels", id, "typing"]) => {
                world.typing.push(place_of(id));
                Value::Null
            }
            ("GET", ["channels", _, "messages"]) if world.lacks_history => return Err((403, 50001)),
            ("GET", ["channels", id, "messages"]) if query["limit"] <= 100 => {
                if let Some(left) = &mut world.pages_left {
                    *left = left.checked_sub(1).ok_or((503, 0))?;
                }
                let later = world.messages.range(query["after"] as u64 + 1..).map(|(_, message)| message);
                let page = Vec::from_iter(later.filter(|it| it["channel_id"] == *id).take(query["limit"]));
                page.into_iter().rev().cloned().collect()
            }
            ("POST", ["channels", id, "messages"]) => self.create(&mut world, id, body, file)?,
            ("PATCH", ["channels", channel, "messages", id]) => {
                let is_it = |it: &&mut Value| it["channel_id"] == *channel && it["author"]["id"] == BOT;
                let message = world.messages.get_mut(&id.parse().unwrap()).filter(is_it).ok_or((404, 10008))?;
                is_valid(&body).then_some(()).ok_or(BAD_BODY)?;
                crate::support::merge(message, body.clone());
                message["edited_timestamp"] = message["timestamp"].clone();
                let message = message.clone();
                let (_, seen) = world.seen.iter_mut().find(|(_, seen)| seen.id == *id).unwrap();
                let (revisions, thread) = (seen.revisions + 1, seen.thread.take());
                *seen = Seen { revisions, thread, at: seen.at, ..shown(&message, &body) };
                self.announce("MESSAGE_UPDATE", message.clone());
                message
            }
            _ => return Err((404, 0)),
        })
    }

    fn create(&self, world: &mut World, channel: &str, body: Value, file: File) -> Outcome {
        let (nonce, reference) = (body["nonce"].to_string(), &body["message_reference"]);
        // An id may be written as a number too.
        let target = reference["message_id"].to_string().trim_matches('"').parse().ok();
        let is_there = target.and_then(|id| world.messages.get(&id)).is_some_and(|it| it["channel_id"] == channel);
        let lacks_target = reference.is_object() && reference["fail_if_not_exists"] != false && !is_there;
        match world.nonces.get(&nonce).filter(|_| body["enforce_nonce"] == true) {
            Some(earlier) => return Ok(earlier.clone()),
            None if std::mem::take(&mut world.throttles) => return Err((429, 0)),
            None if !is_valid(&body) || lacks_target => return Err(BAD_BODY),
            None if reference.is_object() && world.lacks_history => return Err((400, 160_002)),
            None if file.is_none() && within(&body["content"], 0) => return Err((400, 50006)),
            None if file.as_ref().is_some_and(|(_, content)| content.len() > LARGEST_FILE) => return Err((413, 40005)),
            None => {}
        }
        let kept = ["content", "components", "flags"].into_iter().filter_map(|key| Some((key, body.get(key)?.clone())));
        let message = world.add(channel, bot(), kept.collect());
        let thread = world.channels[channel]["parent_id"].is_string().then(|| channel.to_owned());
        world.seen.push((place_of(channel), Seen { thread, file, ..shown(&message, &body) }));
        world.nonces.insert(nonce, message.clone());
        self.announce("MESSAGE_CREATE", message.clone());
        if std::mem::take(&mut world.loses_receipt) { Err((502, 0)) } else { Ok(message) }
    }
}
