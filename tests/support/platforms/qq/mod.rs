//! A stand-in for QQ's bot platform, with one group that shows the bot all its talk.

mod rest;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::extract::{State, WebSocketUpgrade};
use axum::routing::get;
use parking_lot::Mutex;

use super::gateway::{Hub, Order, Welcome};
use super::*;
use crate::support::{Value, json, serve};

pub const APP_ID: &str = "102000001";
pub const SECRET: &str = "Qq7StandInClientSecretForTests00";
const GROUP: &str = "C9F778FE6ADF9D1D1DBE395BF744A33A";
const TOKEN: &str = "stand-in-access-token-";

#[derive(Clone)]
pub struct Qq {
    pub url: String,
    pub hub: Hub,
    pub world: Arc<Mutex<World>>,
}

#[derive(Default)]
pub struct World {
    pub refuses_unasked: bool,
    /// The code for that, if it is not the usual one.
    pub other_refusal: Option<u32>,
    pub refuses_links: bool,
    pub lacks_markdown: bool,
    pub lacks_buttons: bool,
    /// Raising it makes the access token expire.
    pub token_generation: u32,
    /// How many messages were no replies.
    pub unasked: usize,
    pub answered_presses: usize,
    /// The messages and events that can still be replied to.
    pub windows: HashMap<String, Window>,
    /// With the text and the number of its last piece.
    pub open_streams: HashMap<String, (String, u64)>,
    is_revoked: bool,
    throttles: bool,
    loses_receipt: bool,
    seen: Vec<(Place, Seen)>,
    keyboards: HashMap<String, Vec<Value>>,
    files: HashMap<String, Vec<u8>>,
    uploads: Vec<(Value, Vec<u8>)>,
    typing: Vec<Place>,
}

pub struct Window {
    place: Place,
    used: HashSet<u64>,
}

fn openid(place: Place) -> String {
    if let Place::Private(who) = place { format!("{}4F4AEA33253A2797FB897C50B81D7ED", who as u8) } else { GROUP.into() }
}

fn bot() -> Value {
    json!({"id": "11586990140073229091", "username": "Talaria", "bot": true})
}

impl World {
    fn authorization(&self) -> Option<String> {
        (!self.is_revoked).then(|| format!("QQBot {TOKEN}{}", self.token_generation))
    }
}

impl Qq {
    /// `fields` are laid over the message.
    pub fn write(&self, writing: Writing, fields: Value) -> Posted {
        let (id, person) = (format!("ROBOT1.0_{:x}.!", fastrand::u64(..)), openid(Place::Private(writing.from)));
        let mut message = json!({
            "id": id, "content": writing.text, "timestamp": jiff::Timestamp::now(), "message_type": 0,
            "author": {"id": person, "username": writing.from.name(), "bot": false},
            "message_scene": {"ext": [format!("msg_idx=REFIDX_{id}")]},
        });
        let event = match writing.place {
            Place::Private(_) => "C2C_MESSAGE_CREATE",
            Place::Group if writing.mentions_bot => "GROUP_AT_MESSAGE_CREATE",
            Place::Group => "GROUP_MESSAGE_CREATE",
        };
        if writing.place == Place::Group {
            (message["group_openid"], message["author"]["member_openid"]) = (GROUP.into(), person.into());
            message["content"] = format!(" {} ", writing.text).into();
        } else {
            message["author"]["user_openid"] = person.into();
        }
        if let Some(Seen { id, text, .. }) = &writing.reply_to {
            (message["message_type"], message["msg_elements"]) = (103.into(), json!([{ "content": text }]));
            message["message_scene"]["ext"].as_array_mut().unwrap().push(format!("ref_msg_idx=REFIDX_{id}").into());
        }
        if let Some((name, content)) = &writing.file {
            self.world.lock().files.insert(name.clone(), content.clone());
            let url = format!("{}/download/{name}", self.url);
            message["attachments"] =
                json!([{"content_type": "file", "filename": name, "size": content.len(), "url": url}]);
        }
        crate::support::merge(&mut message, fields);
        self.open_window(id, writing.place);
        self.hub.dispatch(event, message.clone());
        Posted { handle: json!([event, message]), writing }
    }

    fn open_window(&self, id: String, place: Place) {
        self.world.lock().windows.insert(id, Window { place, used: HashSet::new() });
    }

    fn welcome(&self, login: &Value) -> Welcome {
        if self.world.lock().authorization().is_none_or(|token| login["token"] != token) {
            return Err(4004);
        }
        if login["intents"].as_u64().is_some_and(|intents| intents & (1 << 25) == 0) {
            return Err(4013);
        }
        Ok(vec![("READY", json!({"version": 1, "user": bot(), "shard": [0, 1]}))])
    }
}

impl Server for Qq {
    const NAME: &str = "qq";
    const LACKS: &[Feature] = &[Feature::Threads, Feature::Edits, Feature::Recalls];

    async fn start() -> Self {
        let cell = Arc::new(OnceLock::<Self>::new());
        let socket = async |State(cell): State<Arc<OnceLock<Self>>>, upgrade: WebSocketUpgrade| {
            let server = cell.wait().clone();
            upgrade.on_upgrade(move |socket| server.hub.clone().serve(socket, move |login| server.welcome(login)))
        };
        let url =
            serve(Router::new().route("/websocket", get(socket)).fallback(rest::answer).with_state(cell.clone())).await;
        cell.get_or_init(|| Self { url, hub: Hub::default(), world: Arc::default() }).clone()
    }

    fn settings(&self) -> Value {
        let token_url = format!("{}/app/getAppAccessToken", self.url);
        json!({"api_url": self.url, "token_url": token_url, "sends_per_second": 100_000})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![("QQ_APP_ID", APP_ID.into()), ("QQ_CLIENT_SECRET", SECRET.into())]
    }

    fn secrets(&self) -> Vec<String> {
        vec![SECRET.into(), TOKEN.into()]
    }

    fn id_of(&self, place: Place) -> String {
        openid(place)
    }

    async fn post(&self, writing: Writing) -> Posted {
        self.write(writing, json!({}))
    }

    fn seen(&self, place: Place) -> Vec<Seen> {
        self.world.lock().seen.iter().filter(|(at, _)| *at == place).map(|(_, seen)| seen.clone()).collect()
    }

    async fn drop_link(&self) {
        self.hub.order(Order::Cut);
    }

    async fn go_silent(&self) {
        self.hub.order(Order::Mute);
    }

    async fn revoke(&self) {
        self.world.lock().is_revoked = true;
        self.hub.order(Order::Close(4004));
    }

    async fn redeliver(&self, Posted { handle, .. }: &Posted) {
        self.hub.dispatch(handle[0].as_str().unwrap(), handle[1].clone());
    }

    async fn press(&self, who: Who, place: Place, message: &Seen, label: &str) {
        let buttons = self.world.lock().keyboards[&message.id].clone();
        let button = buttons.iter().find(|button| button["render_data"]["label"] == label).unwrap();
        let (id, resolved) = (fastrand::u64(..).to_string(), json!({"button_data": button["action"]["data"]}));
        let mut press = json!({"id": id, "type": 11, "version": 1, "data": {"type": 11, "resolved": resolved}});
        let person = openid(Place::Private(who));
        crate::support::merge(
            &mut press,
            match place {
                Place::Group => json!({"chat_type": 1, "group_openid": GROUP, "group_member_openid": person}),
                Place::Private(_) => json!({"chat_type": 2, "user_openid": person}),
            },
        );
        self.open_window(format!("INTERACTION_CREATE:{id}"), place);
        self.hub.dispatch("INTERACTION_CREATE", press);
    }

    fn has_shown_typing(&self, place: Place) -> bool {
        self.world.lock().typing.contains(&place)
    }

    async fn throttle_next_send(&self) {
        self.world.lock().throttles = true;
    }

    async fn lose_next_receipt(&self) {
        self.world.lock().loses_receipt = true;
    }
}
