//! A stand-in for Feishu, which delivers by long connection or by webhook.

mod api;
mod push;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::watch;

pub use push::client;

use super::call::Call;
use super::*;
use crate::support::{Value, json, serve, until};

pub const APP: &str = "cli_a1b2c3";
pub const BOT: &str = "ou_bot";

pub struct Feishu<const WEBHOOK: bool = false> {
    pub url: String,
    pub world: Shared,
    wire: Wire,
}

pub type Shared = Arc<Mutex<World>>;

#[derive(Default)]
pub struct World {
    /// The app's secret, its Encrypt Key and its Verification Token.
    pub keys: [String; 3],
    pub token: String,
    pub lacking_scopes: Vec<&'static str>,
    /// Everyone's, as the API returns them.
    pub messages: HashMap<String, Value>,
    pub sent: Vec<Sent>,
    pub files: HashMap<String, (String, Vec<u8>)>,
    /// Each reaction's message, and whether it is still there.
    pub reactions: Vec<(String, bool)>,
    pub calls: Vec<String>,
    pub unacknowledged: Vec<(u64, Value)>,
    pub pings: usize,
    trouble: Option<Trouble>,
    is_revoked: bool,
    socket_url: String,
    webhook_url: Option<String>,
    /// The number of the latest event.
    news: watch::Sender<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    Throttle,
    LoseReceipt,
    Outage,
    Hang,
}

#[derive(Clone)]
pub struct Sent {
    pub id: String,
    pub replies_to: Option<String>,
    uuid: Value,
    revisions: usize,
    at: Instant,
}

pub fn open_id(who: Who) -> String {
    format!("ou_{}", who.name().to_lowercase())
}

pub fn chat_id(place: Place) -> String {
    match place {
        Place::Private(who) => format!("oc_{}", who.name().to_lowercase()),
        Place::Group => "oc_group".into(),
    }
}

fn fresh(prefix: &str) -> String {
    format!("{prefix}{:032x}", fastrand::u128(..))
}

fn now() -> String {
    jiff::Timestamp::now().as_millisecond().to_string()
}

impl World {
    pub fn envelope(&self, kind: &str, event: Value) -> Value {
        let header = json!({"event_id": fresh(""), "event_type": kind, "create_time": now(), "token": self.keys[2], "app_id": APP});
        json!({"schema": "2.0", "header": header, "event": event})
    }

    pub fn content(&self, id: &str) -> Value {
        serde_json::from_str(self.messages[id]["body"]["content"].as_str().unwrap()).unwrap()
    }

    fn buttons(&self, id: &str) -> Vec<Value> {
        let card = self.content(id);
        let columns = card["body"]["elements"][1]["columns"].as_array().into_iter().flatten();
        columns.map(|column| column["elements"][0].clone()).collect()
    }

    fn seen(&self, sent: &Sent) -> Seen {
        let content = self.content(&sent.id);
        let source = content["body"]["elements"][0]["content"].as_str().unwrap_or_default();
        let label = |button: &Value| button["text"]["content"].as_str().unwrap().to_owned();
        Seen {
            revisions: sent.revisions,
            buttons: self.buttons(&sent.id).iter().map(label).collect(),
            thread: self.messages[&sent.id]["root_id"].as_str().map(str::to_owned),
            file: content["file_key"].as_str().or(content["image_key"].as_str()).map(|key| self.files[key].clone()),
            pings_everyone: source.contains("<at id=all"),
            at: sent.at,
            ..Seen::of_markdown(&sent.id, source)
        }
    }
}

impl<const WEBHOOK: bool> Feishu<WEBHOOK> {
    pub fn push(&self, kind: &str, event: Value) {
        let mut world = self.world.lock();
        let (number, envelope) = (*world.news.borrow() + 1, world.envelope(kind, event));
        world.unacknowledged.push((number, envelope));
        world.news.send_replace(number);
    }

    /// Keeps a message, and returns the event that would tell of it.
    pub fn write(&self, writing: &Writing, kind: &str, content: Value) -> Value {
        let (id, chat, from) = (fresh("om_"), chat_id(writing.place), open_id(writing.from));
        let mut message = json!({
            "message_id": id, "chat_id": chat, "create_time": now(), "message_type": kind, "content": content.to_string(),
            "chat_type": if writing.place == Place::Group { "group" } else { "p2p" },
        });
        if writing.mentions_bot {
            message["mentions"] = json!([{"key": "@_user_1", "id": {"open_id": BOT}, "name": "Talaria"}]);
        }
        if let Some(parent) = writing.thread.as_ref().or(writing.reply_to.as_ref().map(|seen| &seen.id)) {
            (message["parent_id"], message["root_id"]) = (json!(parent), json!(parent));
        }
        if let Some(root) = &writing.thread {
            message["thread_id"] = root.replace("om_", "omt_").into();
        }
        let kept = json!({
            "message_id": id, "chat_id": chat, "msg_type": kind, "root_id": writing.thread, "deleted": false,
            "body": {"content": content.to_string()},
            "sender": {"id": from, "id_type": "open_id", "sender_type": "user", "sender_name": writing.from.name()},
        });
        self.world.lock().messages.insert(id, kept);
        json!({"sender": {"sender_id": {"open_id": from}, "sender_type": "user"}, "message": message})
    }

    pub fn hold(&self, name: &str, content: &[u8]) -> String {
        let key = fresh("file_v3_");
        self.world.lock().files.insert(key.clone(), (name.into(), content.into()));
        key
    }

    /// With a webhook, the bot's only link is its check of the credentials.
    async fn spoil_next_check(&self, trouble: Trouble) {
        self.world.lock().trouble = Some(trouble);
        until("the credentials are checked", || self.world.lock().trouble.is_none()).await;
    }
}

impl<const WEBHOOK: bool> Server for Feishu<WEBHOOK> {
    const NAME: &str = "feishu";
    const LACKS: &[Feature] = &[Feature::Edits];

    async fn start() -> Self {
        let keys = ["secret", "encrypt", "verify"].map(fresh);
        let world = Arc::new(Mutex::new(World { keys, token: fresh("t-"), ..World::default() }));
        let routes = axum::Router::new().route("/ws/v2", axum::routing::get(push::connect)).fallback(api::answer);
        let url = serve(routes.with_state(world.clone())).await;
        let wire = Wire::to(&url).await;
        world.lock().socket_url = format!("ws://{}/ws/v2?device_id=1&service_id={}", wire.address, push::SERVICE);
        tokio::spawn(push::post_events(world.clone()));
        Self { url, world, wire }
    }

    fn settings(&self) -> Value {
        json!({"api_url": self.url, "sends_per_second": 100_000, "heartbeat_seconds": 1})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        let [secret, key, token] = self.world.lock().keys.clone();
        let mut variables = vec![("FEISHU_APP_ID", APP.into()), ("FEISHU_APP_SECRET", secret)];
        if WEBHOOK {
            let mode = ("FEISHU_CONNECTION_MODE", "webhook".into());
            variables.extend([mode, ("FEISHU_ENCRYPT_KEY", key), ("FEISHU_VERIFICATION_TOKEN", token)]);
        }
        variables
    }

    fn secrets(&self) -> Vec<String> {
        let world = self.world.lock();
        world.keys.iter().chain([&world.token]).cloned().collect()
    }

    fn id_of(&self, place: Place) -> String {
        if let Place::Private(who) = place { open_id(who) } else { chat_id(place) }
    }

    async fn daemon_is_at(&self, url: &str) {
        let mut world = self.world.lock();
        world.webhook_url = WEBHOOK.then(|| format!("{}/platforms/feishu", url.trim_end_matches('/')));
        world.news.send_modify(|_| {});
    }

    async fn post(&self, writing: Writing) -> Posted {
        let mention = if writing.mentions_bot { "@_user_1 " } else { "" };
        let handle = match &writing.file {
            Some((name, bytes)) => {
                self.write(&writing, "file", json!({"file_key": self.hold(name, bytes), "file_name": name}))
            }
            None => self.write(&writing, "text", json!({"text": format!("{mention}{}", writing.text)})),
        };
        self.push("im.message.receive_v1", handle.clone());
        Posted { writing, handle }
    }

    fn seen(&self, place: Place) -> Vec<Seen> {
        let (world, chat) = (self.world.lock(), chat_id(place));
        let there = world.sent.iter().filter(|sent| world.messages[&sent.id]["chat_id"] == chat);
        there.map(|sent| world.seen(sent)).collect()
    }

    async fn drop_link(&self) {
        if WEBHOOK { self.spoil_next_check(Trouble::Outage).await } else { self.wire.cut() }
    }

    async fn go_silent(&self) {
        if WEBHOOK { self.spoil_next_check(Trouble::Hang).await } else { self.wire.mute() }
    }

    async fn revoke(&self) {
        self.world.lock().is_revoked = true;
        self.wire.cut();
    }

    async fn start_thread(&self) -> String {
        let event = self.write(&Who::Olga.in_group(""), "text", json!({"text": "a new topic"}));
        event["message"]["message_id"].as_str().unwrap().into()
    }

    async fn recall(&self, posted: &Posted) {
        let (id, chat) = (&posted.handle["message"]["message_id"], &posted.handle["message"]["chat_id"]);
        self.world.lock().messages.get_mut(id.as_str().unwrap()).unwrap()["deleted"] = true.into();
        let event = json!({"message_id": id, "chat_id": chat, "recall_time": now(), "recall_type": "message_owner"});
        self.push("im.message.recalled_v1", event);
    }

    async fn redeliver(&self, posted: &Posted) {
        self.push("im.message.receive_v1", posted.handle.clone());
    }

    async fn press(&self, who: Who, place: Place, message: &Seen, label: &str) {
        let buttons = self.world.lock().buttons(&message.id);
        let button = buttons.iter().find(|button| button["text"]["content"] == label).unwrap();
        let event = json!({
            "operator": {"open_id": open_id(who)},
            "action": {"tag": "button", "value": button["behaviors"][0]["value"]},
            "context": {"open_message_id": message.id, "open_chat_id": chat_id(place)},
        });
        self.push("card.action.trigger", event);
    }

    fn has_shown_typing(&self, place: Place) -> bool {
        let world = self.world.lock();
        world.reactions.iter().any(|(id, _)| world.messages[id]["chat_id"] == chat_id(place))
    }

    async fn throttle_next_send(&self) {
        self.world.lock().trouble = Some(Trouble::Throttle);
    }

    async fn lose_next_receipt(&self) {
        self.world.lock().trouble = Some(Trouble::LoseReceipt);
    }
}
