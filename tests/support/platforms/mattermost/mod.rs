//! A stand-in for a Mattermost server, from its API reference.

mod api;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::team::{Clock, Line, TeamServer};
use super::*;
use crate::support::{Value, json, merge, serve};

pub const BOT: &str = "bot00000000000000000000000";
pub const TOKEN: &str = "standintoken9x8y7z6w5v4u3t";
/// The stand-in takes this for wherever the daemon listens.
const DAEMON: &str = "http://talaria.invalid";

#[derive(Clone, Default)]
pub struct Mattermost {
    pub state: Arc<Mutex<State>>,
    line: Arc<Line>,
    clock: Arc<Clock>,
}

#[derive(Default)]
pub struct State {
    pub url: String,
    daemon: String,
    posts: Vec<Value>,
    /// With the channel.
    seen: Vec<(String, Seen)>,
    files: HashMap<String, (String, Vec<u8>)>,
    typing: Vec<Value>,
    /// The method of the next request about posts that is refused.
    throttled: Option<&'static str>,
    loses_receipt: bool,
    requests: usize,
    is_revoked: bool,
}

fn id(name: &str) -> String {
    format!("{:0<26}", name.to_lowercase())
}

fn new_id() -> String {
    std::iter::repeat_with(fastrand::lowercase).take(26).collect()
}

pub fn user(who: Who) -> String {
    id(&who.name())
}

pub fn channel(place: Place) -> String {
    if let Place::Private(who) = place { id(&format!("with{who:?}")) } else { id("kitchen") }
}

impl State {
    fn post(&mut self, id: &Value) -> Option<&mut Value> {
        self.posts.iter_mut().rfind(|post| post["id"] == *id && post["delete_at"] == 0)
    }
}

impl Mattermost {
    fn event(&self, name: &str, post: &Value) {
        let data = json!({"post": post.to_string()});
        self.line.push(json!({"event": name, "data": data, "broadcast": {"channel_id": post["channel_id"]}}));
    }

    fn store(&self, at: i64, given: Value) -> Value {
        let mut post = json!({"id": new_id(), "create_at": at, "update_at": at, "edit_at": 0, "delete_at": 0,
            "root_id": "", "original_id": "", "message": "", "type": "", "props": {}});
        merge(&mut post, given);
        let mut state = self.state.lock();
        if let Some(root) = state.post(&post["root_id"]) {
            root["update_at"] = at.into();
        }
        state.posts.push(post.clone());
        post
    }

    pub fn publish(&self, given: Value) -> Value {
        let post = self.store(self.clock.now(), given);
        self.event("posted", &post);
        post
    }

    /// The earlier text stays in the history, as a deleted post.
    fn patch(&self, id: &Value, changes: &Value) -> Option<Value> {
        let (now, mut state) = (self.clock.now(), self.state.lock());
        let post = state.post(id)?;
        let mut copy = post.clone();
        merge(&mut copy, json!({"id": new_id(), "original_id": id, "delete_at": now, "update_at": now}));
        changes.as_object().unwrap().iter().for_each(|(name, value)| post[name] = value.clone());
        merge(post, json!({"edit_at": now, "update_at": now}));
        let post = post.clone();
        state.posts.push(copy);
        self.event("post_edited", &post);
        Some(post)
    }

    fn long_ago(&self, text: &str) -> String {
        let old = json!({"channel_id": channel(Place::Group), "user_id": user(Who::Ana), "message": text});
        self.store(self.clock.an_hour_ago(), old)["id"].as_str().unwrap().into()
    }

    /// What the server would send for a press, and where.
    pub fn report_of_press(&self, who: Who, seen: &Seen, label: &str) -> (String, Value) {
        let mut state = self.state.lock();
        let post = state.post(&json!(seen.id)).unwrap().clone();
        let integration = &api::actions(&post).find(|action| action["name"] == label).unwrap()["integration"];
        let report = json!({"user_id": user(who), "channel_id": post["channel_id"], "post_id": seen.id,
            "trigger_id": new_id(), "context": integration["context"]});
        (integration["url"].as_str().unwrap().replace(DAEMON, &state.daemon), report)
    }

    pub async fn report(url: &str, report: &Value) -> u16 {
        use talaria::config::net::{Protocol, client};
        let client = client(&url.parse().unwrap(), Protocol::Http1).unwrap();
        client.post(url).json(report).send().await.unwrap().status().as_u16()
    }
}

impl Server for Mattermost {
    const NAME: &str = "mattermost";
    const LACKS: &[Feature] = &[];

    async fn start() -> Self {
        let server = Self::default();
        let url = serve(api::routes(server.clone())).await;
        server.state.lock().url = url;
        server
    }

    fn settings(&self) -> Value {
        let callback = format!("{DAEMON}/platforms/mattermost");
        json!({"sends_per_second": 100_000, "heartbeat_seconds": 1, "callback_url": callback})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![("MATTERMOST_URL", self.state.lock().url.clone()), ("MATTERMOST_TOKEN", TOKEN.into())]
    }

    fn secrets(&self) -> Vec<String> {
        vec![TOKEN.into()]
    }

    fn id_of(&self, place: Place) -> String {
        if let Place::Private(who) = place { user(who) } else { channel(place) }
    }

    async fn daemon_is_at(&self, url: &str) {
        self.state.lock().daemon = url.trim_end_matches('/').into();
    }

    async fn post(&self, writing: Writing) -> Posted {
        let message = format!("{}{}", if writing.mentions_bot { "@talaria " } else { "" }, writing.text);
        let root =
            writing.thread.as_ref().or(writing.reply_to.as_ref().map(|seen| &seen.id)).map_or("", String::as_str);
        let mut post = json!({"channel_id": channel(writing.place), "user_id": user(writing.from), "message": message, "root_id": root});
        if let Some((name, content)) = &writing.file {
            let id = new_id();
            let info = json!({"id": id, "name": name, "mime_type": "text/plain", "size": content.len()});
            merge(&mut post, json!({"file_ids": [id], "metadata": {"files": [info]}}));
            self.state.lock().files.insert(id, (name.clone(), content.clone()));
        }
        Posted { handle: self.publish(post), writing }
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

    /// The socket stays open, and refuses what it is asked.
    async fn revoke(&self) {
        self.state.lock().is_revoked = true;
    }

    async fn start_thread(&self) -> String {
        self.long_ago("a new topic")
    }

    async fn edit(&self, posted: &Posted, text: &str) {
        self.patch(&posted.handle["id"], &json!({ "message": text })).unwrap();
    }

    async fn recall(&self, posted: &Posted) {
        let now = self.clock.now();
        merge(self.state.lock().post(&posted.handle["id"]).unwrap(), json!({"delete_at": now, "update_at": now}));
        self.event("post_deleted", &posted.handle);
    }

    async fn redeliver(&self, posted: &Posted) {
        self.event("posted", &posted.handle);
    }

    async fn press(&self, who: Who, _: Place, seen: &Seen, label: &str) {
        let (url, report) = self.report_of_press(who, seen, label);
        assert_eq!(Self::report(&url, &report).await, 200);
    }

    fn has_shown_typing(&self, place: Place) -> bool {
        self.state.lock().typing.contains(&channel(place).into())
    }

    async fn throttle_next_send(&self) {
        self.state.lock().throttled = Some("POST");
    }

    async fn lose_next_receipt(&self) {
        self.state.lock().loses_receipt = true;
    }
}

impl TeamServer for Mattermost {
    fn wrote_long_ago(&self, text: &str) -> String {
        self.long_ago(&format!("@talaria {text}"))
    }

    fn throttle_history(&self) {
        self.state.lock().throttled = Some("GET");
    }

    fn requests(&self) -> usize {
        self.state.lock().requests
    }

    fn add_bot(&self) {
        self.publish(json!({"channel_id": channel(Place::Group), "user_id": user(Who::Olga),
            "type": "system_add_to_channel", "message": "talaria added by olga.", "props": {"addedUserId": BOT}}));
    }

    fn push_nonsense(&self) {
        self.event("posted", &json!({"create_at": "soon"}));
    }
}
