//! A stand-in for WeCom's AI bots.

mod world;

use std::sync::Arc;

use aes::cipher::block_padding::NoPadding;
use aes::cipher::{BlockEncryptMut, KeyIvInit};
use axum::Router;
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use parking_lot::Mutex;

use super::line::Line;
use super::*;
use crate::support::{Value, json, merge, serve};
use world::{BOT_ID, SECRET, World, text};

pub struct WeCom {
    url: String,
    pub world: Arc<Mutex<World>>,
}

fn new_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

impl WeCom {
    pub fn socket_url(&self) -> String {
        self.url.replace("http", "ws")
    }

    pub fn line(&self) -> Line {
        self.world.lock().line.clone().unwrap()
    }

    /// Seals a file, and returns what a message says of it.
    pub fn hold(&self, name: &str, content: &[u8]) -> Value {
        let (id, key, padding) = (new_id(), [(); 32].map(|()| fastrand::u8(..)), 32 - content.len() % 32);
        let mut sealed = [content, &vec![padding as u8; padding]].concat();
        let cipher = cbc::Encryptor::<aes::Aes256>::new_from_slices(&key, &key[..16]).unwrap();
        cipher.encrypt_padded_mut::<NoPadding>(&mut sealed, content.len() + padding).unwrap();
        self.world.lock().files.insert(id.clone(), (name.into(), sealed));
        json!({"url": format!("{}/files/{id}", self.url), "aeskey": BASE64_STANDARD_NO_PAD.encode(key)})
    }

    /// Sends a message or an event, and returns its body.
    pub fn call_back(&self, from: Who, place: Place, content: Value) -> Value {
        let mut body = json!({"msgid": new_id(), "aibotid": BOT_ID, "chattype": "single"});
        body["from"] = json!({"userid": self.id_of(Place::Private(from))});
        if place == Place::Group {
            merge(&mut body, json!({"chattype": "group", "chatid": self.id_of(place)}));
        }
        merge(&mut body, content);
        let (request, mut world) = (new_id(), self.world.lock());
        let (command, reply) = match body["msgtype"] == "event" {
            true => ("aibot_event_callback", "aibot_respond_update_msg"),
            false => ("aibot_msg_callback", "aibot_respond_msg"),
        };
        world.requests.insert(request.clone(), (reply, self.id_of(place)));
        world.written_from.insert(self.id_of(place));
        let frame = json!({"cmd": command, "headers": {"req_id": request}, "body": body});
        world.line.iter().for_each(|line| line.send(frame.to_string()));
        body
    }
}

impl Server for WeCom {
    const NAME: &str = "wecom";
    const LACKS: &[Feature] = {
        use Feature::*;
        &[Observing, Replies, Threads, Edits, Recalls, Typing, CatchUp, SendOnce]
    };

    async fn start() -> Self {
        type Shared = State<Arc<Mutex<World>>>;
        let connect = async |State(world): Shared, upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(|socket| Line::serve(socket, move |line, frame| world.lock().hear(line, frame)))
        };
        let fetch = async |State(world): Shared, Path(id): Path<String>| {
            let (name, sealed) = world.lock().files[&id].clone();
            let name = String::from_iter(url::form_urlencoded::byte_serialize(name.as_bytes()));
            ([("content-disposition", format!("attachment; filename*=UTF-8''{name}"))], sealed)
        };
        let world = Arc::<Mutex<World>>::default();
        let routes = Router::new().route("/", get(connect)).route("/files/{id}", get(fetch));
        Self { url: serve(routes.with_state(world.clone())).await, world }
    }

    fn settings(&self) -> Value {
        json!({"socket_url": self.socket_url(), "sends_per_second": 100_000, "heartbeat_seconds": 2})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![("WECOM_BOT_ID", BOT_ID.into()), ("WECOM_SECRET", SECRET.into())]
    }

    fn secrets(&self) -> Vec<String> {
        vec![SECRET.into()]
    }

    fn id_of(&self, place: Place) -> String {
        match place {
            Place::Private(who) => who.name(),
            Place::Group => "wrTeaRoom".into(),
        }
    }

    async fn post(&self, writing: Writing) -> Posted {
        let words = format!("{}{}", if writing.mentions_bot { "@Talaria " } else { "" }, writing.text);
        let content = match &writing.file {
            Some((name, content)) => json!({"msgtype": "file", "file": self.hold(name, content)}),
            None => json!({"msgtype": "text", "text": {"content": words}}),
        };
        Posted { handle: self.call_back(writing.from, writing.place, content), writing }
    }

    fn seen(&self, place: Place) -> Vec<Seen> {
        self.world
            .lock()
            .said
            .iter()
            .filter(|said| said.chat == self.id_of(place))
            .map(|said| said.seen.clone())
            .collect()
    }

    async fn drop_link(&self) {
        self.line().cut();
    }

    async fn go_silent(&self) {
        self.line().mute();
    }

    async fn revoke(&self) {
        self.world.lock().is_revoked = true;
        self.line().cut();
    }

    async fn redeliver(&self, Posted { writing, handle }: &Posted) {
        self.call_back(writing.from, writing.place, handle.clone());
    }

    async fn press(&self, who: Who, place: Place, message: &Seen, label: &str) {
        let card = self.world.lock().said.iter().find(|said| said.seen.id == message.id).unwrap().body.clone();
        let buttons = card["template_card"]["button_list"].as_array().unwrap();
        let key = text(&buttons.iter().find(|button| button["text"] == label).unwrap()["key"]);
        let press = json!({"card_type": "button_interaction", "event_key": key, "task_id": message.id});
        let event = json!({"eventtype": "template_card_event", "template_card_event": press});
        self.call_back(who, place, json!({"msgtype": "event", "event": event}));
    }

    async fn throttle_next_send(&self) {
        self.world.lock().throttles_next = true;
    }
}
