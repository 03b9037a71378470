//! A stand-in for Slack. Like the real one it echoes the bot's messages, and sends a mention as two events.

mod api;
mod blocks;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::team::{Clock, Line, TeamServer};
use super::*;
use crate::support::{Value, json, serve};

pub const BOT: &str = "U0BOT";
pub const BOT_TOKEN: &str = "xoxb-1111-2222-standinbottoken";
pub const APP_TOKEN: &str = "xapp-1-A0APP-3333-standinapptoken";

#[derive(Clone, Default)]
pub struct Slack {
    pub line: Arc<Line>,
    pub state: Arc<Mutex<State>>,
    clock: Arc<Clock>,
}

#[derive(Default)]
pub struct State {
    pub url: String,
    pub withheld_scopes: Vec<&'static str>,
    pub unacknowledged: HashSet<String>,
    /// Each with its `channel`, oldest first.
    messages: Vec<Value>,
    /// With the channel.
    seen: Vec<(String, Seen)>,
    files: HashMap<String, (String, Vec<u8>)>,
    tickets: HashSet<String>,
    throttled: Option<&'static str>,
    requests: usize,
    is_revoked: bool,
}

pub fn user(who: Who) -> String {
    format!("U0{}", who.name().to_uppercase())
}

pub fn channel(place: Place) -> String {
    match place {
        Place::Private(who) => user(who).replacen('U', "D", 1),
        Place::Group => "C0GROUP".into(),
    }
}

fn ts(millis: i64) -> String {
    format!("{}.{:03}000", millis / 1000, millis % 1000)
}

impl State {
    fn message(&mut self, ts: &Value) -> Option<&mut Value> {
        self.messages.iter_mut().rfind(|message| message["ts"] == *ts)
    }
}

impl Slack {
    fn envelope(&self, kind: &str, payload: Value) {
        let id = format!("{:032x}", fastrand::u128(..));
        self.state.lock().unacknowledged.insert(id.clone());
        self.line.push(json!({"envelope_id": id, "type": kind, "payload": payload, "accepts_response_payload": false}));
    }

    pub fn event(&self, event: Value) {
        let id = format!("Ev{:X}", fastrand::u64(..));
        self.envelope(
            "events_api",
            json!({"type": "event_callback", "team_id": "T0TEAM", "event_id": id, "event": event}),
        );
    }

    /// Gives it a `ts`, and puts it in the history and on the socket.
    pub fn publish(&self, mut message: Value) -> Value {
        (message["type"], message["ts"]) = ("message".into(), ts(self.clock.now()).into());
        {
            let mut state = self.state.lock();
            if let Some(root) = state.message(&message["thread_ts"]) {
                (root["thread_ts"], root["latest_reply"]) = (root["ts"].clone(), message["ts"].clone());
                message["parent_user_id"] = root["user"].clone();
            }
            state.messages.push(message.clone());
        }
        self.deliver(&message);
        message
    }

    fn deliver(&self, message: &Value) {
        if message["channel"] == channel(Place::Group) && message["text"].to_string().contains(&format!("<@{BOT}>")) {
            let mut mention = message.clone();
            mention["type"] = "app_mention".into();
            self.event(mention);
        }
        self.event(message.clone());
    }

    pub fn change(&self, of: &Value, edit: impl FnOnce(&mut Value)) {
        let (before, now) = {
            let mut state = self.state.lock();
            let message = state.message(of).unwrap();
            let before = message.clone();
            edit(message);
            (before, message.clone())
        };
        self.event(json!({"type": "message", "subtype": "message_changed", "hidden": true, "ts": ts(self.clock.now()),
            "channel": before["channel"], "message": now, "previous_message": before}));
    }

    /// As the bot sent it.
    pub fn source_of(&self, seen: &Seen) -> Value {
        self.state.lock().message(&json!(seen.id)).unwrap().clone()
    }

    fn long_ago(&self, text: &str) -> String {
        let ts = ts(self.clock.an_hour_ago());
        let old = json!({"type": "message", "channel": channel(Place::Group), "user": user(Who::Ana), "ts": ts, "text": text});
        self.state.lock().messages.insert(0, old);
        ts
    }
}

impl Server for Slack {
    const NAME: &str = "slack";
    const LACKS: &[Feature] = &[Feature::Typing, Feature::SendOnce];

    async fn start() -> Self {
        let slack = Self::default();
        let url = serve(api::routes(slack.clone())).await;
        slack.state.lock().url = url;
        slack
    }

    fn settings(&self) -> Value {
        json!({"api_url": format!("{}/api", self.state.lock().url), "sends_per_second": 100_000, "heartbeat_seconds": 1})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![("SLACK_BOT_TOKEN", BOT_TOKEN.into()), ("SLACK_APP_TOKEN", APP_TOKEN.into())]
    }

    fn secrets(&self) -> Vec<String> {
        vec![BOT_TOKEN.into(), APP_TOKEN.into()]
    }

    fn id_of(&self, place: Place) -> String {
        if let Place::Private(who) = place { user(who) } else { channel(place) }
    }

    async fn post(&self, writing: Writing) -> Posted {
        let mention = if writing.mentions_bot { format!("<@{BOT}> ") } else { String::new() };
        let text = mention + &writing.text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let mut message = json!({"channel": channel(writing.place), "user": user(writing.from), "text": text});
        if let Some(root) = writing.thread.as_ref().or(writing.reply_to.as_ref().map(|seen| &seen.id)) {
            message["thread_ts"] = json!(root);
        }
        if let Some((name, content)) = &writing.file {
            let (id, mut state) = (format!("F{:X}", fastrand::u32(..)), self.state.lock());
            message["subtype"] = "file_share".into();
            message["files"] = json!([{"id": id, "name": name, "mimetype": "text/plain", "size": content.len(),
                "url_private_download": format!("{}/files/{id}", state.url)}]);
            state.files.insert(id, (name.clone(), content.clone()));
        }
        Posted { handle: self.publish(message), writing }
    }

    fn seen(&self, place: Place) -> Vec<Seen> {
        let (state, channel) = (self.state.lock(), channel(place));
        state.seen.iter().filter(|(at, _)| *at == channel).map(|(_, seen)| seen.clone()).collect()
    }

    async fn drop_link(&self) {
        self.line.cut();
    }

    async fn go_silent(&self) {
        self.line.mute();
    }

    /// The socket is the app's, and outlives the bot's token.
    async fn revoke(&self) {
        self.state.lock().is_revoked = true;
        self.event(json!({"type": "tokens_revoked", "tokens": {"bot": [BOT]}}));
    }

    async fn start_thread(&self) -> String {
        self.long_ago("a new topic")
    }

    async fn edit(&self, posted: &Posted, text: &str) {
        let edited = json!({"user": posted.handle["user"], "ts": ts(self.clock.now())});
        self.change(&posted.handle["ts"], |message| (message["text"], message["edited"]) = (text.into(), edited));
    }

    async fn recall(&self, Posted { handle, .. }: &Posted) {
        if self.state.lock().message(&handle["ts"]).unwrap()["latest_reply"].is_string() {
            let marker = json!({"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."});
            return self.change(&handle["ts"], |message| crate::support::merge(message, marker));
        }
        self.state.lock().messages.retain(|message| message["ts"] != handle["ts"]);
        self.event(json!({"type": "message", "subtype": "message_deleted", "hidden": true, "ts": ts(self.clock.now()),
            "channel": handle["channel"], "deleted_ts": handle["ts"], "previous_message": handle}));
    }

    async fn redeliver(&self, posted: &Posted) {
        self.deliver(&posted.handle);
    }

    async fn press(&self, who: Who, place: Place, seen: &Seen, label: &str) {
        let message = self.source_of(seen);
        let mut action = blocks::buttons(&message["blocks"]).find(|it| it["text"]["text"] == label).unwrap().clone();
        action["action_ts"] = ts(self.clock.now()).into();
        self.envelope(
            "interactive",
            json!({"type": "block_actions", "user": {"id": user(who)},
            "channel": {"id": channel(place)}, "message": message, "actions": [action]}),
        );
    }

    async fn throttle_next_send(&self) {
        self.state.lock().throttled = Some("chat.postMessage");
    }
}

impl TeamServer for Slack {
    fn wrote_long_ago(&self, text: &str) -> String {
        self.long_ago(&format!("<@{BOT}> {text}"))
    }

    fn throttle_history(&self) {
        self.state.lock().throttled = Some("conversations.history");
    }

    fn requests(&self) -> usize {
        self.state.lock().requests
    }

    fn add_bot(&self) {
        self.event(json!({"type": "member_joined_channel", "user": BOT, "channel": channel(Place::Group),
            "inviter": user(Who::Olga), "event_ts": ts(self.clock.now())}));
    }

    fn push_nonsense(&self) {
        self.event(json!({"type": "message", "ts": 7}));
    }
}
