//! A stand-in for signal-cli, and the people who write to it.

mod daemon;

use std::sync::Arc;

use axum::routing::{get, post};
use daemon::{Account, Daemon};
use parking_lot::MutexGuard;
use tempfile::TempDir;

use super::*;
use crate::support::{Value, json, serve};

const NUMBER: &str = "+15550100";
const BOT: &str = "00000000-0000-4000-8000-0000000000b0";
const GROUP: &str = "q83vEjRWeJq83vEjRWeJ/83vEjRWeJq83vEj+WeJq80=";
const PEOPLE: [Who; 3] = [Who::Olga, Who::Ana, Who::Stranger];

/// Without `SOCKET`, the bot is set up to read the event stream.
pub struct SignalCli<const SOCKET: bool> {
    url: String,
    folder: TempDir,
    daemon: Arc<Daemon>,
}

pub type Signal = SignalCli<true>;

fn uuid(who: Who) -> String {
    format!("00000000-0000-4000-8000-00000000000{}", who as u8)
}

impl<const SOCKET: bool> SignalCli<SOCKET> {
    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.daemon.account.lock()
    }

    /// Sends an envelope with these fields, and returns it.
    pub fn emit(&self, who: Who, mut envelope: Value) -> Value {
        let timestamp = self.account().timestamp();
        let source = json!({"source": uuid(who), "sourceNumber": null, "sourceUuid": uuid(who), "sourceName": who.name(), "timestamp": timestamp});
        crate::support::merge(&mut envelope, source);
        self.hand_over(&envelope);
        envelope
    }

    fn hand_over(&self, envelope: &Value) {
        self.account().waiting.push_back(json!({"envelope": envelope, "account": NUMBER}));
        self.daemon.changed.notify_waiters();
    }

    fn end_listeners(&self, is_left_open: bool) {
        self.account().ends.fill(Some(is_left_open));
        self.daemon.changed.notify_waiters();
    }
}

fn data_message(place: Place, text: Option<&str>) -> Value {
    let mut data = json!({"message": text, "expiresInSeconds": 0, "viewOnce": false});
    if place == Place::Group {
        data["groupInfo"] = json!({"groupId": GROUP, "groupName": "Lunch", "revision": 1, "type": "DELIVER"});
    }
    data
}

impl<const SOCKET: bool> Server for SignalCli<SOCKET> {
    const NAME: &str = "signal";
    const LACKS: &[Feature] = &[Feature::Threads, Feature::Buttons, Feature::SendOnce];

    async fn start() -> Self {
        let (daemon, folder) = (Arc::<Daemon>::default(), TempDir::new().unwrap());
        let (socket, served) = (tokio::net::UnixListener::bind(folder.path().join("socket")).unwrap(), daemon.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = socket.accept().await {
                tokio::spawn(served.clone().serve_socket(client));
            }
        });
        let routes =
            axum::Router::new().route("/api/v1/rpc", post(daemon::rpc)).route("/api/v1/events", get(daemon::events));
        Self { url: serve(routes.with_state(daemon.clone())).await, folder, daemon }
    }

    fn settings(&self) -> Value {
        let socket = SOCKET.then(|| self.folder.path().join("socket"));
        json!({"socket": socket, "sends_per_second": 100_000, "heartbeat_seconds": 1})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![("SIGNAL_HTTP_URL", self.url.clone()), ("SIGNAL_ACCOUNT", NUMBER.into())]
    }

    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }

    fn id_of(&self, place: Place) -> String {
        if let Place::Private(who) = place { uuid(who) } else { GROUP.into() }
    }

    async fn post(&self, writing: Writing) -> Posted {
        let mut data = data_message(writing.place, Some(writing.text.as_str()).filter(|text| !text.is_empty()));
        if writing.mentions_bot {
            data["message"] = format!("\u{fffc} {}", writing.text).into();
            data["mentions"] = json!([{"name": BOT, "number": null, "uuid": BOT, "start": 0, "length": 1}]);
        }
        if let Some(Seen { id, text, .. }) = &writing.reply_to {
            data["quote"] =
                json!({"id": id.parse::<u64>().unwrap(), "authorNumber": NUMBER, "authorUuid": BOT, "text": text});
        }
        if let Some((name, content)) = &writing.file {
            let files = &mut self.account().files;
            let id = files.len().to_string();
            data["attachments"] =
                json!([{"contentType": "text/plain", "filename": name, "id": id, "size": content.len()}]);
            files.push(content.clone());
        }
        self.emit(writing.from, json!({"typingMessage": {"action": "STOPPED"}}));
        Posted { handle: self.emit(writing.from, json!({"dataMessage": data})), writing }
    }

    fn seen(&self, place: Place) -> Vec<Seen> {
        self.account().sent.iter().filter(|(at, ..)| *at == place).map(|(_, seen, _)| seen.clone()).collect()
    }

    async fn drop_link(&self) {
        self.end_listeners(false);
    }

    async fn go_silent(&self) {
        self.end_listeners(true);
    }

    async fn revoke(&self) {
        self.account().is_gone = true;
        self.end_listeners(false);
    }

    async fn edit(&self, Posted { writing, handle }: &Posted, text: &str) {
        let edit =
            json!({"targetSentTimestamp": handle["timestamp"], "dataMessage": data_message(writing.place, Some(text))});
        self.emit(writing.from, json!({"editMessage": edit}));
    }

    async fn recall(&self, Posted { writing, handle }: &Posted) {
        let mut data = data_message(writing.place, None);
        data["remoteDelete"] = json!({"timestamp": handle["timestamp"]});
        self.emit(writing.from, json!({"dataMessage": data}));
    }

    async fn redeliver(&self, posted: &Posted) {
        self.hand_over(&posted.handle);
    }

    fn has_shown_typing(&self, place: Place) -> bool {
        let there = json!([self.id_of(place)]);
        self.account().calls.iter().any(|call| call["method"] == "sendTyping" && call["params"]["recipient"] == there)
    }

    async fn throttle_next_send(&self) {
        self.account().failure = Some(json!({"type": "RATE_LIMIT_FAILURE", "retryAfterSeconds": 1}));
    }
}
