//! A stand-in for Discord: one server with one channel, and a private channel for each person.

mod markup;
mod rest;
mod world;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use axum::Router;
use axum::extract::{State, WebSocketUpgrade};
use axum::routing::get;
use parking_lot::Mutex;

use super::gateway::{Hub, Order, Welcome};
use super::*;
use crate::support::{Value, json, serve};
pub use world::*;

pub const TOKEN: &str = "MTAw.stand-in.Zq8vDiscordTokenForTests";
pub const BOT: &str = "100000000000000001";
pub const APPLICATION: &str = "100000000000000002";
pub const GUILD: &str = "200000000000000001";
pub const CHANNEL: &str = "200000000000000002";
pub const BOT_ROLE: &str = "200000000000000003";
const CONTENT: u64 = 1 << 15;

#[derive(Clone)]
pub struct Discord {
    pub url: String,
    pub hub: Hub,
    pub world: Arc<Mutex<World>>,
}

impl Discord {
    /// Sends an event about a message, with what only the gateway adds.
    pub fn announce(&self, event: &str, mut message: Value) {
        if place_of(message["channel_id"].as_str().unwrap()) == Place::Group {
            (message["guild_id"], message["member"]) = (GUILD.into(), json!({"roles": [], "flags": 0}));
            let is_for_bot = message["mentions"].to_string().contains(BOT) || message["author"]["id"] == BOT;
            if self.hub.intents() & CONTENT == 0 && !is_for_bot {
                (message["content"], message["attachments"]) = ("".into(), json!([]));
            }
        }
        self.hub.dispatch(event, message);
    }

    /// `fields` are laid over an empty message.
    pub fn write(&self, who: Who, channel: &str, fields: Value) -> Value {
        let message = self.world.lock().add(channel, user(who), fields);
        self.announce("MESSAGE_CREATE", message.clone());
        message
    }

    /// Of type 11 it is public, and of type 12 private.
    pub fn add_thread(&self, kind: u8) -> String {
        let id = self.world.lock().next_id().to_string();
        let metadata =
            json!({"archived": false, "auto_archive_duration": 60, "archive_timestamp": "2025-01-01T00:00:00+00:00"});
        let thread = json!({
            "id": id, "type": kind, "guild_id": GUILD, "parent_id": CHANNEL, "owner_id": user(Who::Ana)["id"],
            "name": "a thread", "message_count": 0, "member_count": 1, "thread_metadata": metadata,
        });
        self.world.lock().channels.insert(id.clone(), thread.clone());
        self.hub.dispatch("THREAD_CREATE", thread);
        id
    }

    pub fn use_command(&self, who: Who, place: Place, name: &str, text: &str) {
        let commands = self.world.lock().commands.clone();
        let command = commands.as_array().unwrap().iter().find(|command| command["name"] == name).unwrap();
        let options = Vec::from_iter(
            (!text.is_empty()).then(|| json!({"type": 3, "name": command["options"][0]["name"], "value": text})),
        );
        self.interact(who, place, json!({"type": 2, "data": {"id": "1", "type": 1, "name": name, "options": options}}));
    }

    fn interact(&self, who: Who, place: Place, fields: Value) {
        let id = self.world.lock().next_id().to_string();
        let channel = self.world.lock().channels[&channel_of(place)].clone();
        let mut interaction = json!({
            "id": id, "token": format!("interaction-{id}"), "application_id": APPLICATION, "version": 1,
            "channel_id": channel["id"], "channel": channel, "locale": "en-US", "attachment_size_limit": rest::LARGEST_FILE,
        });
        let sender = match place {
            Place::Group => json!({"guild_id": GUILD, "member": {"user": user(who), "roles": [], "flags": 0}}),
            Place::Private(_) => json!({ "user": user(who) }),
        };
        interaction
            .as_object_mut()
            .unwrap()
            .extend([sender, fields].iter().flat_map(|more| more.as_object().unwrap().clone()));
        self.hub.dispatch("INTERACTION_CREATE", interaction);
    }

    fn socket_url(&self) -> String {
        self.url.replace("http", "ws") + "/socket"
    }

    fn welcome(&self, login: &Value) -> Welcome {
        let world = self.world.lock();
        if login["token"] != TOKEN || world.is_revoked {
            return Err(4004);
        }
        if world.lacks_content_intent && login["intents"].as_u64().is_some_and(|intents| intents & CONTENT != 0) {
            return Err(4014);
        }
        let of = |kinds: &[u64]| {
            Vec::from_iter(world.channels.values().filter(|channel| kinds.iter().any(|kind| channel["type"] == *kind)))
        };
        let ready = json!({
            "v": 10, "user": bot(), "guilds": [{"id": GUILD, "unavailable": true}],
            "resume_gateway_url": self.socket_url(), "application": {"id": APPLICATION, "flags": 0},
        });
        let guild = json!({
            "id": GUILD, "name": "Harbour", "unavailable": false, "member_count": 4, "roles": roles(),
            "channels": of(&[0]), "threads": of(&[11, 12]),
        });
        Ok(vec![("READY", ready), ("GUILD_CREATE", guild)])
    }

    fn message(&self, id: &str) -> Value {
        self.world.lock().messages[&id.parse().unwrap()].clone()
    }
}

impl Server for Discord {
    const NAME: &str = "discord";
    const LACKS: &[Feature] = &[];

    async fn start() -> Self {
        let direct = |who| json!({"id": channel_of(Place::Private(who)), "type": 1, "recipients": [user(who)]});
        let general = json!({"id": CHANNEL, "type": 0, "guild_id": GUILD, "name": "general", "position": 0});
        let channels = PEOPLE.map(direct).into_iter().chain([general]);
        let channels = channels.map(|channel| (channel["id"].as_str().unwrap().to_owned(), channel)).collect();
        let cell = Arc::new(std::sync::OnceLock::<Self>::new());
        let socket = async |State(cell): State<Arc<std::sync::OnceLock<Self>>>, upgrade: WebSocketUpgrade| {
            let server = cell.wait().clone();
            upgrade.on_upgrade(move |socket| server.hub.clone().serve(socket, move |login| server.welcome(login)))
        };
        let routes = Router::new().route("/socket", get(socket)).fallback(rest::answer).with_state(cell.clone());
        let (url, world) = (serve(routes).await, Arc::new(Mutex::new(World { channels, ..World::default() })));
        cell.get_or_init(|| Self { url, hub: Hub::default(), world }).clone()
    }

    fn settings(&self) -> Value {
        json!({"api_url": format!("{}/api/v10", self.url), "sends_per_second": 100_000})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![("DISCORD_BOT_TOKEN", TOKEN.into())]
    }

    fn secrets(&self) -> Vec<String> {
        vec![TOKEN.into()]
    }

    fn id_of(&self, place: Place) -> String {
        if let Place::Private(who) = place { user(who)["id"].as_str().unwrap().into() } else { CHANNEL.into() }
    }

    async fn post(&self, writing: Writing) -> Posted {
        let mut fields = json!({"content": writing.text});
        if writing.mentions_bot {
            fields = json!({"content": format!("<@{BOT}> {}", writing.text), "mentions": [bot()]});
        }
        if let Some(seen) = &writing.reply_to {
            (fields["type"], fields["referenced_message"]) = (19.into(), self.message(&seen.id));
        }
        if let Some((name, content)) = &writing.file {
            self.world.lock().files.insert(name.clone(), content.clone());
            let url = format!("{}/attachments/{name}?ex=1&hm=2", self.url);
            fields["attachments"] =
                json!([{"id": "1", "filename": name, "size": content.len(), "url": url, "proxy_url": url}]);
        }
        let channel = writing.thread.clone().unwrap_or_else(|| channel_of(writing.place));
        Posted { handle: self.write(writing.from, &channel, fields), writing }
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

    async fn start_thread(&self) -> String {
        self.add_thread(11)
    }

    async fn edit(&self, posted: &Posted, text: &str) {
        let mut message = posted.handle.clone();
        (message["content"], message["edited_timestamp"]) = (text.into(), json!(jiff::Timestamp::now()));
        self.announce("MESSAGE_UPDATE", message);
    }

    async fn recall(&self, Posted { handle, .. }: &Posted) {
        self.world.lock().messages.retain(|_, message| message["id"] != handle["id"]);
        self.announce("MESSAGE_DELETE", json!({"id": handle["id"], "channel_id": handle["channel_id"]}));
    }

    async fn redeliver(&self, posted: &Posted) {
        self.announce("MESSAGE_CREATE", posted.handle.clone());
    }

    async fn press(&self, who: Who, place: Place, message: &Seen, label: &str) {
        let message = self.message(&message.id);
        let id = rest::buttons(&message).find(|button| button["label"] == label).unwrap()["custom_id"].clone();
        self.interact(
            who,
            place,
            json!({"type": 3, "message": message, "data": {"component_type": 2, "custom_id": id}}),
        );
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
