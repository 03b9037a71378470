//! The open API, with its limits and its error codes.

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::*;

const SCOPES: [&str; 6] = [
    "im:message",
    "im:message:send_as_bot",
    "im:message.p2p_msg:readonly",
    "im:message.group_at_msg:readonly",
    "im:message.group_msg",
    "im:resource",
];
const LARGEST_CARD_REQUEST: usize = 30_000;

fn done(data: Value) -> Response {
    axum::Json(json!({"code": 0, "msg": "success", "data": data})).into_response()
}

fn refused(code: i64, why: &str) -> Response {
    (StatusCode::BAD_REQUEST, axum::Json(json!({"code": code, "msg": why}))).into_response()
}

pub async fn answer(State(world): State<Shared>, request: Request) -> Response {
    let call = Call::read(request, header::AUTHORIZATION.as_str()).await;
    let is_check = call.path.ends_with("/tenant_access_token/internal");
    let trouble = world.lock().trouble.take_if(|it| is_check && matches!(it, Trouble::Outage | Trouble::Hang));
    match trouble {
        Some(Trouble::Hang) => std::future::pending().await,
        Some(_) => StatusCode::BAD_GATEWAY.into_response(),
        None => world.lock().answer(&call),
    }
}

impl World {
    fn answer(&mut self, call: &Call) -> Response {
        self.calls.push(format!("{} {}", call.method, call.path));
        let path: Vec<&str> = call.path.split('/').skip(1).collect();
        let is_app =
            |id: &str, secret: &str| !self.is_revoked && call.body[id] == APP && call.body[secret] == self.keys[0];
        match path.as_slice() {
            ["open-apis", "auth", "v3", "tenant_access_token", "internal"] => {
                axum::Json(match is_app("app_id", "app_secret") {
                    true => json!({"code": 0, "msg": "ok", "tenant_access_token": self.token, "expire": 7200}),
                    false => json!({"code": 10014, "msg": "app secret invalid"}),
                })
                .into_response()
            }
            ["callback", "ws", "endpoint"] if is_app("AppID", "AppSecret") => {
                done(json!({"URL": self.socket_url, "ClientConfig": push::client_config()}))
            }
            ["callback", ..] => axum::Json(json!({"code": 1000040345, "msg": "invalid app"})).into_response(),
            _ if self.is_revoked || call.token != format!("Bearer {}", self.token) => {
                refused(99991663, "Invalid access token for authorization.")
            }
            ["open-apis", path @ ..] => self.with_token(call, path),
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    }

    fn with_token(&mut self, call: &Call, path: &[&str]) -> Response {
        match (call.method.as_str(), path) {
            ("GET", ["bot", "v3", "info"]) => {
                let bot = json!({"activate_status": 2, "app_name": "Talaria", "open_id": BOT});
                axum::Json(json!({"code": 0, "msg": "ok", "bot": bot})).into_response()
            }
            ("GET", ["application", "v6", "scopes"]) => {
                let granted = SCOPES.iter().filter(|scope| !self.lacking_scopes.contains(scope));
                let listed = granted.map(|name| json!({"scope_name": name, "grant_status": 1, "scope_type": "tenant"}));
                done(json!({"scopes": Vec::from_iter(listed)}))
            }
            ("GET", ["im", "v1", "chats", "oc_group"]) => done(json!({"name": "Crew"})),
            ("POST", ["im", "v1", "files" | "images"]) if self.lacking_scopes.contains(&"im:resource") => {
                refused(99991672, "Access denied. One of the following scopes is required: [im:resource].")
            }
            ("POST", ["im", "v1", store @ ("files" | "images")]) => {
                let (kind, key) = (store.trim_end_matches('s'), fresh("v3_"));
                let (name, content) = call.file.clone().unwrap();
                let types: &[&str] = if kind == "file" { &["stream", "opus"] } else { &["message"] };
                if !types.iter().any(|known| call.body[format!("{kind}_type")] == *known) || call.body[kind] != true {
                    return refused(234001, "Invalid request param.");
                }
                self.files.insert(key.clone(), (call.body["file_name"].as_str().map_or(name, str::to_owned), content));
                done(json!({format!("{kind}_key"): key}))
            }
            ("POST", ["im", "v1", "messages"]) => {
                let to = call.body["receive_id"].as_str().unwrap();
                match (call.query["receive_id_type"].as_str(), to.split_once('_')) {
                    ("open_id", Some(("ou", name))) | ("chat_id", Some(("oc", name))) => {
                        self.send(call, json!(format!("oc_{name}")), Value::Null, None)
                    }
                    _ => refused(230034, "The receive_id is invalid."),
                }
            }
            (_, ["im", "v1", "messages", id, rest @ ..]) if self.messages.contains_key(*id) => {
                self.about(call, id, rest)
            }
            _ => refused(99992354, "The request you send is not valid, or the id does not exist."),
        }
    }

    fn about(&mut self, call: &Call, id: &str, rest: &[&str]) -> Response {
        let mut message = self.messages[id].clone();
        match (call.method.as_str(), rest) {
            ("GET", []) => {
                let asks = |name: &str, value: &str| call.query.get(name).is_some_and(|given| given == value);
                if !asks("with_sender_name", "true") {
                    message["sender"]["sender_name"].take();
                }
                if message["msg_type"] == "interactive" && !asks("card_msg_content_type", "user_card_content") {
                    message["body"]["content"] = r#"{"elements":[[{"tag":"text","text":"Upgrade your app"}]]}"#.into();
                }
                let within = self.messages.values().filter(|inner| inner["upper_message_id"] == id).cloned();
                done(json!({"items": Vec::from_iter([message].into_iter().chain(within))}))
            }
            _ if message["deleted"] == true => refused(230011, "The message was withdrawn."),
            ("GET", ["resources", key])
                if self.content(id).to_string().contains(key) && call.query.contains_key("type") =>
            {
                self.files[*key].1.clone().into_response()
            }
            ("POST", ["reply"]) => {
                let begun = if call.body["reply_in_thread"] == true { json!(id) } else { Value::Null };
                let root = if message["root_id"].is_null() { begun } else { message["root_id"].take() };
                self.send(call, message["chat_id"].take(), root, Some(id.into()))
            }
            ("PATCH", []) if call.size > LARGEST_CARD_REQUEST => refused(230025, "The content is too long."),
            ("PATCH", []) if self.content(id)["config"]["update_multi"] == true => {
                self.sent.iter_mut().find(|sent| sent.id == id).unwrap().revisions += 1;
                self.messages.get_mut(id).unwrap()["body"]["content"] = call.body["content"].clone();
                done(json!({}))
            }
            ("POST", ["reactions"]) if call.body["reaction_type"]["emoji_type"] == "Typing" => {
                self.reactions.push((id.into(), true));
                done(json!({"reaction_id": (self.reactions.len() - 1).to_string()}))
            }
            ("DELETE", ["reactions", number]) => {
                self.reactions[number.parse::<usize>().unwrap()].1 = false;
                done(json!({}))
            }
            _ => refused(230001, "Your request contains an invalid request parameter."),
        }
    }

    fn send(&mut self, call: &Call, chat: Value, root: Value, replies_to: Option<String>) -> Response {
        let Call { body, .. } = call;
        if !body["content"].is_string() || body["uuid"].as_str().is_some_and(|uuid| uuid.len() > 50) {
            return refused(230001, "Your request contains an invalid request parameter.");
        }
        if call.size > LARGEST_CARD_REQUEST {
            return refused(230025, "The length of the message content reaches its limit.");
        }
        if self.trouble.take_if(|trouble| *trouble == Trouble::Throttle).is_some() {
            return refused(230020, "This operation triggers the frequency limit.");
        }
        if let Some(same) = self.sent.iter().find(|sent| sent.uuid.is_string() && sent.uuid == body["uuid"]) {
            return done(self.messages[&same.id].clone());
        }
        let id = fresh("om_");
        let message = json!({
            "message_id": id, "chat_id": chat, "root_id": root, "msg_type": body["msg_type"], "deleted": false,
            "body": {"content": body["content"]},
            "sender": {"id": APP, "id_type": "app_id", "sender_type": "app", "sender_name": "Talaria"},
        });
        self.messages.insert(id.clone(), message.clone());
        self.sent.push(Sent { id, replies_to, uuid: body["uuid"].clone(), revisions: 0, at: Instant::now() });
        match self.trouble.take_if(|trouble| *trouble == Trouble::LoseReceipt) {
            Some(_) => StatusCode::GATEWAY_TIMEOUT.into_response(),
            None => done(message),
        }
    }
}
