//! A stand-in for Yuanbao, whose frames are the vectors' with other words in them. Its one group may hold several bots.

pub mod codec;
pub mod http;
mod world;

use std::sync::{Arc, LazyLock};

use axum::extract::{State, WebSocketUpgrade};
use axum::routing::get;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::line::Line;
use super::*;
use crate::support::{Value, json, merge};
use world::{Bot, Heard, World};

const GROUP: &str = "700100200";

/// The server, as one of its bots meets it.
#[derive(Clone)]
pub struct Yuanbao {
    pub url: String,
    world: Arc<Mutex<World>>,
    bot: usize,
}

pub fn vectors() -> &'static Value {
    static ALL: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(include_str!("vectors.json")).unwrap());
    &ALL
}

pub fn vector(name: &str) -> &'static Value {
    vectors()["frames"].as_array().unwrap().iter().find(|frame| frame["name"] == name).unwrap()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn element(kind: &str, content: Value) -> Value {
    json!({"msg_type": kind, "msg_content": content})
}

fn resource_url(id: &str) -> String {
    format!("https://media.example/api/resource/download?resourceId={id}")
}

/// Olga is the vectors' Mira, who made the bot.
fn id_of(place: Place) -> String {
    match place {
        Place::Private(Who::Olga) => "u_mira".into(),
        Place::Private(who) => format!("u_{}", who.name().to_lowercase()),
        Place::Group => GROUP.into(),
    }
}

impl Yuanbao {
    /// Only the member list shows that it is a bot.
    pub fn add_bot(&self, name: &str) -> Self {
        self.with_bot(&format!("b_{name}"), name, &format!("app-of-{name}"), &format!("secret-of-{name}"))
    }

    fn with_bot(&self, id: &str, name: &str, app_id: &str, secret: &str) -> Self {
        let [id, name, app_id, secret] = [id, name, app_id, secret].map(str::to_owned);
        let mut world = self.world.lock();
        world.bots.push(Bot { id, name, app_id, secret, ..Bot::default() });
        Self { bot: world.bots.len() - 1, ..self.clone() }
    }

    pub fn bot(&self) -> MappedMutexGuard<'_, Bot> {
        MutexGuard::map(self.world.lock(), |world| &mut world.bots[self.bot])
    }

    pub fn line(&self) -> Line {
        self.bot().line.clone().unwrap()
    }

    pub fn socket_url(&self) -> String {
        self.url.replace("http", "ws") + "/wss/connection"
    }

    pub fn heard(&self, command: &str) -> Vec<Heard> {
        self.bot().heard.iter().filter(|heard| heard.head["cmd"] == command).cloned().collect()
    }

    pub fn hold(&self, id: &str, content: Vec<u8>) {
        self.world.lock().files.insert(id.into(), content);
    }

    pub fn push(&self, data: &[u8]) {
        self.world.lock().push(self.bot, data);
    }

    pub fn deliver(&self, message: &Value) {
        self.world.lock().deliver(self.bot, message);
    }

    /// As an `InboundMessagePush`, not yet delivered.
    pub fn message(&self, Writing { from, place, text, mentions_bot, reply_to, file, .. }: &Writing) -> Value {
        let number = self.world.lock().next();
        let bot_id = self.bot().id.clone();
        let mention = json!({"elem_type": 1002, "text": format!("@{}", self.bot().name), "user_id": bot_id});
        let mut body =
            Vec::from_iter(mentions_bot.then(|| element("TIMCustomElem", json!({"data": mention.to_string()}))));
        body.push(element("TIMTextElem", json!({"text": format!("{}{text}", if *mentions_bot { " " } else { "" })})));
        if let Some((name, content)) = file {
            let id = format!("r{number}");
            self.hold(&id, content.clone());
            body.push(element(
                "TIMFileElem",
                json!({"url": resource_url(&id), "file_name": name, "file_size": content.len()}),
            ));
        }
        let quote =
            reply_to.as_ref().map(|seen| json!({"quote": {"id": seen.id, "desc": seen.text, "sender_id": bot_id}}));
        let mut message =
            vector(if *place == Place::Group { "group_mention_with_quote" } else { "dm_text" })["data"].clone();
        let changes = json!({
            "from_account": id_of(Place::Private(*from)), "sender_nickname": from.name(), "msg_body": body,
            "msg_id": format!("m{number}"), "msg_key": format!("k{number}"), "msg_seq": number,
            "msg_time": jiff::Timestamp::now().as_second(), "cloud_custom_data": quote.map(|quote| quote.to_string()),
        });
        merge(&mut message, changes);
        message
    }
}

impl Server for Yuanbao {
    const NAME: &str = "yuanbao";
    const LACKS: &[Feature] = {
        use Feature::*;
        &[Threads, Edits, Streaming, Buttons, Throttling, CatchUp, SendOnce]
    };

    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), world: Arc::default(), bot: 0 };
        let connect = async |State(server): State<Self>, upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(|socket| Line::serve(socket, move |line, frame| server.world.lock().hear(line, frame)))
        };
        let routes = http::routes().route("/wss/connection", get(connect)).with_state(server.clone());
        let listener = axum::serve::ListenerExt::tap_io(listener, |stream| stream.set_nodelay(true).unwrap());
        tokio::spawn(axum::serve(listener, routes).into_future());
        let app = &vectors()["sign_token"];
        server.with_bot(text(&vectors()["bot_id"]), "Talaria", text(&app["app_key"]), text(&app["app_secret"]))
    }

    fn settings(&self) -> Value {
        let (url, socket_url) = (&self.url, self.socket_url());
        json!({"api_url": url, "upload_url": url, "socket_url": socket_url, "sends_per_second": 100_000, "heartbeat_seconds": 2})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        let bot = self.bot();
        vec![("YUANBAO_APP_ID", bot.app_id.clone()), ("YUANBAO_APP_SECRET", bot.secret.clone())]
    }

    fn secrets(&self) -> Vec<String> {
        ["demo-app-secret", "secret-of-", "made-up-token", "made-up-key", "made-up/session"].map(String::from).into()
    }

    fn id_of(&self, place: Place) -> String {
        id_of(place)
    }

    async fn post(&self, writing: Writing) -> Posted {
        let handle = self.message(&writing);
        self.deliver(&handle);
        Posted { writing, handle }
    }

    fn seen(&self, place: Place) -> Vec<Seen> {
        self.bot().said.iter().filter(|(chat, _)| *chat == id_of(place)).map(|(_, seen)| seen.clone()).collect()
    }

    async fn drop_link(&self) {
        self.line().cut();
    }

    async fn go_silent(&self) {
        self.line().mute();
    }

    async fn revoke(&self) {
        self.bot().secret = "another".into();
        self.bot().token.clear();
        self.line().cut();
    }

    async fn recall(&self, Posted { writing, handle }: &Posted) {
        let (name, changes) = match (writing.place, json!({"msg_id": handle["msg_id"], "msg_seq": handle["msg_seq"]})) {
            (Place::Group, target) => ("group_recall", json!({"recall_msg_seq_list": [target]})),
            (_, mut target) => {
                target["from_account"] = handle["from_account"].clone();
                ("dm_recall", target)
            }
        };
        let mut recall = vector(name)["data"].clone();
        merge(&mut recall, changes);
        self.world.lock().recalled.push(handle["msg_id"].clone());
        self.deliver(&recall);
    }

    async fn redeliver(&self, posted: &Posted) {
        self.deliver(&posted.handle);
    }

    fn has_shown_typing(&self, place: Place) -> bool {
        let heard = self.heard(if place == Place::Group { "send_group_heartbeat" } else { "send_private_heartbeat" });
        let chat = if place == Place::Group { "group_code" } else { "to_account" };
        heard.iter().any(|heard| heard.data[chat] == id_of(place) && heard.data["heartbeat"] == 1)
    }
}
