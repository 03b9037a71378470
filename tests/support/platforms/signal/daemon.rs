//! signal-cli's daemon in `--receive-mode=manual`: messages wait while nobody listens, and are handed over once.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use base64::prelude::*;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::Notify;

use super::{BOT, GROUP, NUMBER, PEOPLE, uuid};
use crate::support::platforms::{Place, Seen};
use crate::support::{Value, json};

#[derive(Default)]
pub struct Account {
    pub waiting: VecDeque<Value>,
    /// Each with its latest revision's timestamp.
    pub sent: Vec<(Place, Seen, u64)>,
    pub calls: Vec<Value>,
    pub files: Vec<Vec<u8>>,
    /// What the next send comes to for its recipient.
    pub failure: Option<Value>,
    pub is_gone: bool,
    /// For each listener that there has been: whether it is to be left open, once it is to end.
    pub ends: Vec<Option<bool>>,
    clock: u64,
}

#[derive(Default)]
pub struct Daemon {
    pub account: Mutex<Account>,
    pub changed: Notify,
}

impl Account {
    pub fn timestamp(&mut self) -> u64 {
        self.clock = (self.clock + 1).max(jiff::Timestamp::now().as_millisecond() as u64);
        self.clock
    }

    fn answer(&mut self, request: &Value) -> Value {
        self.calls.push(request.clone());
        match self.run(request["method"].as_str().unwrap(), &request["params"]) {
            Ok(result) => json!({"jsonrpc": "2.0", "result": result, "id": request["id"]}),
            Err(error) => json!({"jsonrpc": "2.0", "error": error, "id": request["id"]}),
        }
    }

    fn run(&mut self, method: &str, params: &Value) -> Result<Value, Value> {
        let contact = |id: &str, number: Option<&str>, name: String| json!({"number": number, "uuid": id, "name": "", "profile": {"givenName": name}});
        match method {
            "version" => Ok(json!({"version": "0.14.3"})),
            _ if self.is_gone || params["account"] != NUMBER => Err(error(-32602, "Specified account does not exist")),
            "subscribeReceive" => Ok(json!(0)),
            "listContacts" => {
                let people = PEOPLE.map(|who| contact(&uuid(who), None, who.name()));
                Ok(people.into_iter().chain([contact(BOT, Some(NUMBER), "Bot".into())]).collect())
            }
            "sendTyping" => place(params).map(|_| json!({})),
            "getAttachment" => {
                let file = &self.files[params["id"].as_str().unwrap().parse::<usize>().unwrap()];
                Ok(json!({"data": BASE64_STANDARD.encode(file)}))
            }
            "remoteDelete" => {
                let id = params["targetTimestamp"].as_u64().unwrap().to_string();
                self.sent.retain(|(_, seen, _)| seen.id != id);
                Ok(json!({"timestamp": self.timestamp()}))
            }
            "send" => self.send(params),
            _ => Err(error(-32601, "Method not implemented")),
        }
    }

    fn send(&mut self, params: &Value) -> Result<Value, Value> {
        let (place, timestamp) = (place(params)?, self.timestamp());
        if let Some(failure) = self.failure.take() {
            let code = if failure["type"] == "RATE_LIMIT_FAILURE" { -5 } else { -1 };
            let response = json!({"timestamp": timestamp, "results": [failure]});
            return Err(json!({"code": code, "message": "Failed to send message", "data": {"response": response}}));
        }
        let mut seen = Seen::new(timestamp, params["message"].as_str().unwrap_or_default());
        if seen.text.len() > 2000 || params["quoteTimestamp"].is_u64() != params["quoteAuthor"].is_string() {
            return Err(error(-1, "the text would become an attachment, or the quote lacks a part"));
        }
        let units: Vec<u16> = seen.text.encode_utf16().collect();
        for style in params["textStyle"].as_array().into_iter().flatten() {
            let parts: Vec<_> = style.as_str().unwrap().split(':').collect();
            let styled = String::from_utf16(&units[parts[0].parse().unwrap()..][..parts[1].parse().unwrap()]).unwrap();
            assert!(["BOLD", "ITALIC", "STRIKETHROUGH", "MONOSPACE"].contains(&parts[2]));
            seen.code.extend((parts[2] == "MONOSPACE").then_some(styled));
        }
        if let Some(address) = params["attachments"][0].as_str() {
            let (name, data) = address.split_once(";filename=").unwrap().1.split_once(";base64,").unwrap();
            seen.file = Some((name.into(), BASE64_STANDARD.decode(data).unwrap()));
        }
        match params["editTimestamp"].as_u64() {
            None => self.sent.push((place, seen, timestamp)),
            // Apps drop any other edit without a word.
            Some(target) => {
                for (_, old, latest) in
                    self.sent.iter_mut().filter(|(_, old, latest)| *latest == target && old.revisions < 10)
                {
                    (*old, *latest) =
                        (Seen { id: old.id.clone(), revisions: old.revisions + 1, ..seen.clone() }, timestamp);
                }
            }
        }
        Ok(json!({"timestamp": timestamp, "results": [{"type": "SUCCESS"}]}))
    }

    fn add_listener(&mut self) -> usize {
        self.ends.push(None);
        self.ends.len() - 1
    }
}

fn error(code: i64, message: &str) -> Value {
    json!({"code": code, "message": message, "data": null})
}

fn place(params: &Value) -> Result<Place, Value> {
    let private = PEOPLE.into_iter().find(|who| params["recipient"] == json!([uuid(*who)])).map(Place::Private);
    private.or((params["groupId"] == GROUP).then_some(Place::Group)).ok_or_else(|| error(-1, "No recipients given"))
}

impl Daemon {
    /// None once this listener is cut off.
    async fn next_for(&self, listener: usize) -> Option<Value> {
        loop {
            let changed = self.changed.notified();
            {
                let mut account = self.account.lock();
                match account.ends[listener] {
                    Some(false) => return None,
                    None if !account.waiting.is_empty() => return account.waiting.pop_front(),
                    _ => {}
                }
            }
            changed.await;
        }
    }

    fn is_silent(&self, listener: usize) -> bool {
        self.account.lock().ends[listener] == Some(true)
    }

    pub async fn serve_socket(self: Arc<Self>, socket: UnixStream) {
        let (listener, (reader, mut writer)) = (self.account.lock().add_listener(), socket.into_split());
        let (mut lines, mut is_subscribed) = (BufReader::new(reader).lines(), false);
        loop {
            tokio::select! {
                line = lines.next_line() => {
                    let Ok(Some(line)) = line else { return };
                    let answer = self.account.lock().answer(&serde_json::from_str(&line).unwrap());
                    is_subscribed |= answer["result"] == 0;
                    if !self.is_silent(listener) {
                        let _ = writer.write_all(format!("{answer}\n").as_bytes()).await;
                    }
                }
                event = self.next_for(listener), if is_subscribed => {
                    let Some(event) = event else { return };
                    let notice = json!({"jsonrpc": "2.0", "method": "receive", "params": {"subscription": 0, "result": event}});
                    if writer.write_all(format!("{notice}\n").as_bytes()).await.is_err() {
                        // The socket was closed before the message came, which signal-cli would have seen by then.
                        self.account.lock().waiting.push_front(event);
                        return self.changed.notify_waiters();
                    }
                }
            }
        }
    }
}

pub async fn rpc(State(daemon): State<Arc<Daemon>>, Json(request): Json<Value>) -> Json<Value> {
    Json(daemon.account.lock().answer(&request))
}

pub async fn events(State(daemon): State<Arc<Daemon>>, Query(query): Query<HashMap<String, String>>) -> Response {
    if query["account"] != NUMBER || daemon.account.lock().is_gone {
        return StatusCode::BAD_REQUEST.into_response();
    }
    let listener = daemon.account.lock().add_listener();
    let stream = futures_util::stream::unfold(daemon, move |daemon| async move {
        let text = match tokio::time::timeout(Duration::from_millis(300), daemon.next_for(listener)).await {
            Ok(event) => format!("event:receive\ndata:{}\n\n", event?),
            Err(_) if daemon.is_silent(listener) => std::future::pending().await,
            Err(_) => ":\n".into(),
        };
        Some((Ok::<_, Infallible>(text), daemon))
    });
    ([("content-type", "text/event-stream")], Body::from_stream(stream)).into_response()
}
