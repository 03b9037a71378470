//! Real Synapse, with matrix-nio as the people. `world.py` runs both, and each test registers users of its own.

mod proxy;

use std::time::Duration;

use proxy::{Shared, Trouble, relay};
use talaria::config::net;

use super::*;
use crate::support::{Value, json, serve, until};

const SYNAPSE: &str = "TALARIA_TEST_SYNAPSE";
const PEOPLE: &str = "TALARIA_TEST_MATRIX_PEOPLE";
const BOT_NAME: &str = "Hermes Bot";

pub struct Matrix {
    pub url: String,
    pub bot: Value,
    pub world: Shared,
    group: String,
}

pub fn is_there() -> bool {
    std::env::var(SYNAPSE).is_ok()
}

/// Without a pool, whose connections would belong to another test's runtime.
fn client() -> reqwest::Client {
    net::choose_cryptography();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

async fn act(person: &Value, deed: &str, given: Value) -> Value {
    let url = format!("{}/{deed}", std::env::var(PEOPLE).expect("run it through .ci/platforms.d/matrix"));
    let answer = client().post(url).json(&json!({"as": person, "given": given})).send().await.unwrap();
    assert!(answer.status().is_success(), "{deed}: {}", answer.text().await.unwrap());
    answer.json().await.unwrap()
}

/// The ids are as long as some real ones.
async fn register(name: &str) -> Value {
    let user = format!("user-{:032x}", fastrand::u128(..));
    act(&Value::Null, "register", json!({"user": user, "name": name})).await
}

impl Matrix {
    pub async fn act(&self, who: Who, deed: &str, given: Value) -> Value {
        let person = self.world.lock().people[&who].clone();
        act(&person, deed, given).await
    }

    /// A private room is made when it is first needed, and written in without waiting for the bot to join.
    pub async fn room(&self, place: Place) -> String {
        let known = self.world.lock().rooms.iter().find(|(_, at)| **at == place).map(|(room, _)| room.clone());
        match (known, place) {
            (None, Place::Private(who)) => self.open(who, json!({"invite": [self.bot["id"]], "is_direct": true})).await,
            (known, _) => known.unwrap(),
        }
    }

    pub async fn open(&self, who: Who, settings: Value) -> String {
        let room = self.act(who, "create", settings).await.as_str().unwrap().to_owned();
        self.world.lock().rooms.insert(room.clone(), Place::Private(who));
        room
    }

    pub async fn say(&self, who: Who, room: &str, content: Value) -> Value {
        self.act(who, "send", json!({"room": room, "type": "m.room.message", "content": content})).await
    }

    pub fn texts_in(&self, room: &str) -> Vec<String> {
        self.world.lock().seen.iter().filter(|(at, _)| at == room).map(|(_, seen)| seen.text.clone()).collect()
    }

    fn cause(&self, trouble: Trouble) {
        self.world.lock().troubles.push(trouble);
    }
}

impl Server for Matrix {
    const NAME: &str = "matrix";
    const LACKS: &[Feature] = &[Feature::Buttons];

    async fn start() -> Self {
        let (world, bot) = (Shared::default(), register(BOT_NAME).await);
        let (olga, ana, stranger) = (register("Olga").await, register("Ana").await, register("Stranger").await);
        let group = act(&olga, "create", json!({"name": "Lunch", "invite": [ana["id"], bot["id"]]})).await;
        act(&ana, "join", json!({"room": group})).await;
        let group = group.as_str().unwrap().to_owned();
        world.lock().people.extend([(Who::Olga, olga), (Who::Ana, ana), (Who::Stranger, stranger)]);
        world.lock().rooms.insert(group.clone(), Place::Group);
        Self { url: serve(axum::Router::new().fallback(relay).with_state(world.clone())).await, bot, world, group }
    }

    fn settings(&self) -> Value {
        json!({"sends_per_second": 100_000, "poll_seconds": 5})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![("MATRIX_HOMESERVER", self.url.clone()), ("MATRIX_ACCESS_TOKEN", self.secrets().remove(0))]
    }

    fn secrets(&self) -> Vec<String> {
        ["token", "password"].map(|key| self.bot[key].as_str().unwrap().to_owned()).into()
    }

    fn id_of(&self, place: Place) -> String {
        match place {
            Place::Private(who) => self.world.lock().people[&who]["id"].as_str().unwrap().into(),
            Place::Group => self.group.clone(),
        }
    }

    async fn post(&self, writing: Writing) -> Posted {
        let (room, text) = (self.room(writing.place).await, &writing.text);
        let mut content = json!({"msgtype": "m.text", "body": text, "m.mentions": {}});
        if writing.mentions_bot {
            let pill = format!("<a href=\"https://matrix.to/#/{}\">{BOT_NAME}</a>", self.bot["id"].as_str().unwrap());
            content = json!({
                "msgtype": "m.text", "body": format!("{BOT_NAME}: {text}"), "m.mentions": {"user_ids": [self.bot["id"]]},
                "format": "org.matrix.custom.html", "formatted_body": format!("{pill}: {text}"),
            });
        }
        if let Some((name, bytes)) = &writing.file {
            let url = self.act(writing.from, "upload", json!({"bytes": bytes})).await;
            content = json!({"msgtype": "m.file", "body": name, "url": url, "info": {"mimetype": "text/plain"}});
        }
        if let Some(root) = &writing.thread {
            content["m.relates_to"] = json!({"rel_type": "m.thread", "event_id": root, "is_falling_back": true, "m.in_reply_to": {"event_id": root}});
        } else if let Some(seen) = &writing.reply_to {
            content["m.relates_to"] = json!({"m.in_reply_to": {"event_id": seen.id}});
        }
        Posted { handle: json!({"room": room, "event": self.say(writing.from, &room, content).await}), writing }
    }

    fn seen(&self, place: Place) -> Vec<Seen> {
        let world = self.world.lock();
        world.seen.iter().filter(|(room, _)| world.rooms[room] == place).map(|(_, seen)| seen.clone()).collect()
    }

    async fn drop_link(&self) {
        self.cause(Trouble::Cut);
    }

    async fn go_silent(&self) {
        self.cause(Trouble::Silence);
    }

    async fn revoke(&self) {
        act(&self.bot, "logout", json!({})).await;
    }

    /// The root is of a type that the bot is not sent.
    async fn start_thread(&self) -> String {
        let root = json!({"room": self.group, "type": "org.example.topic", "content": {}});
        self.act(Who::Olga, "send", root).await.as_str().unwrap().into()
    }

    async fn edit(&self, Posted { writing, handle }: &Posted, text: &str) {
        let edit = json!({
            "msgtype": "m.text", "body": format!("* {text}"), "m.new_content": {"msgtype": "m.text", "body": text},
            "m.relates_to": {"rel_type": "m.replace", "event_id": handle["event"]},
        });
        self.say(writing.from, handle["room"].as_str().unwrap(), edit).await;
    }

    async fn recall(&self, posted: &Posted) {
        self.act(posted.writing.from, "redact", posted.handle.clone()).await;
    }

    async fn redeliver(&self, _: &Posted) {
        self.cause(Trouble::Rewind);
    }

    fn has_shown_typing(&self, place: Place) -> bool {
        self.world.lock().typing.contains(&place)
    }

    async fn throttle_next_send(&self) {
        self.cause(Trouble::Throttle);
    }

    async fn lose_next_receipt(&self) {
        self.cause(Trouble::LoseReceipt);
    }

    async fn round_trip(&self, writing: Writing, _: &str) -> Duration {
        let before = self.world.lock().seen.len();
        self.post(writing).await;
        until("there is an answer", || self.world.lock().seen.len() > before).await;
        self.world.lock().last_round_trip
    }
}
