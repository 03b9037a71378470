//! A stand-in for DingTalk: its stream, on which nothing is sent twice, and what people see.

mod api;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::call::Call;
use super::*;
use crate::support::{Value, json, merge, serve, until};

pub const CLIENT: &str = "dingabc123";
const GROUP: &str = "cidGr/oup+0==";
const SESSION: &str = "5e5510n0f7h3r0b07";
const MESSAGES: &str = "/v1.0/im/bot/messages/get";

pub struct DingTalk {
    pub url: String,
    pub world: Shared,
    wire: Wire,
}

pub type Shared = Arc<Mutex<World>>;

#[derive(Default)]
pub struct World {
    pub token: String,
    pub lacking_permissions: Vec<&'static str>,
    /// Whatever the messages said of them.
    pub webhooks_have_expired: bool,
    pub sent: Vec<Sent>,
    pub acknowledged: Vec<Value>,
    pub calls: Vec<String>,
    pub files: HashMap<String, (String, Vec<u8>)>,
    pub stream: Option<mpsc::UnboundedSender<Value>>,
    secret: String,
    url: String,
    endpoint: String,
    tickets: Vec<String>,
    is_revoked: bool,
    throttles_next: bool,
}

#[derive(Clone, Default)]
pub struct Sent {
    /// `webhook`, `api`, or a card's template.
    pub route: String,
    pub chat: String,
    pub markdown: String,
    pub is_unfinished: bool,
    card: Value,
    /// Labels and addresses.
    buttons: Vec<(String, String)>,
    file: Option<(String, Vec<u8>)>,
    pings_everyone: bool,
    revisions: usize,
    at: Option<Instant>,
}

fn fresh(prefix: &str) -> String {
    format!("{prefix}{:032x}", fastrand::u128(..))
}

async fn connect(
    State(world): State<Shared>,
    Query(query): Query<HashMap<String, String>>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let ((stream, frames), shared) = (mpsc::unbounded_channel(), world.clone());
    let mut world = world.lock();
    let Some(ticket) = world.tickets.iter().position(|ticket| *ticket == query["ticket"]) else {
        return StatusCode::UNAUTHORIZED.into_response();
    };
    world.tickets.remove(ticket);
    world.stream = Some(stream);
    upgrade.on_upgrade(|socket| async move {
        converse(shared, socket, frames).await;
    })
}

async fn converse(world: Shared, mut socket: WebSocket, mut frames: mpsc::UnboundedReceiver<Value>) -> Option<()> {
    loop {
        tokio::select! {
            frame = frames.recv() => socket.send(Message::text(frame?.to_string())).await.ok()?,
            heard = socket.recv() => if let Message::Text(text) = heard?.ok()? {
                world.lock().acknowledged.push(serde_json::from_str(&text).unwrap());
            },
        }
    }
}

impl DingTalk {
    /// Returns the frame's id.
    pub async fn push(&self, kind: &str, topic: &str, data: &Value) -> String {
        let id = fresh("");
        let headers = json!({"topic": topic, "messageId": id, "contentType": "application/json", "time": "1"});
        let frame = json!({"specVersion": "1.0", "type": kind, "headers": headers, "data": data.to_string()});
        let is_taken = || self.world.lock().stream.as_ref().is_some_and(|stream| stream.send(frame.clone()).is_ok());
        until("the bot is connected", is_taken).await;
        id
    }

    /// `changes` are laid over the message.
    pub async fn post_with(&self, writing: Writing, changes: Value) -> Posted {
        assert!(writing.mentions_bot || writing.place != Place::Group, "a robot hears only its mentions");
        let (now, chat) = (jiff::Timestamp::now().as_millisecond(), self.id_of(writing.place));
        let query = [("session", format!("{SESSION}{chat}"))];
        let webhook = url::Url::parse_with_params(&format!("{}/robot/sendBySession", self.url), query).unwrap();
        let mut message = json!({
            "msgId": fresh("msg"), "createAt": now, "robotCode": CLIENT, "chatbotUserId": "$:LWCP_v1:$bot",
            "chatbotCorpId": "ding1", "senderCorpId": "ding1", "senderNick": writing.from.name(),
            "senderStaffId": self.id_of(Place::Private(writing.from)),
            "senderId": format!("$:LWCP_v1:${}", writing.from.name()),
            "conversationType": "1", "conversationId": format!("cid{chat}="),
            "sessionWebhook": webhook.as_str(), "sessionWebhookExpiredTime": now + 90 * 60_000,
            "msgtype": "text", "text": {"content": writing.text},
        });
        if writing.place == Place::Group {
            let group = json!({
                "conversationType": "2", "conversationId": GROUP, "conversationTitle": "Crew", "isInAtList": true,
                "atUsers": [{"dingtalkId": "$:LWCP_v1:$bot"}], "text": {"content": format!(" {}", writing.text)},
            });
            merge(&mut message, group);
        }
        if let Some(file) = writing.file.clone() {
            let content = json!({"downloadCode": self.hold(&file.0, &file.1), "fileName": file.0});
            merge(&mut message, json!({"msgtype": "file", "text": null, "content": content}));
        }
        merge(&mut message, changes);
        self.push("CALLBACK", MESSAGES, &message).await;
        Posted { writing, handle: message }
    }

    pub fn hold(&self, name: &str, content: &[u8]) -> String {
        let code = fresh("");
        self.world.lock().files.insert(code.clone(), (name.into(), content.into()));
        code
    }

    pub fn routes(&self) -> Vec<String> {
        self.world.lock().sent.iter().map(|sent| sent.route.clone()).collect()
    }
}

impl Server for DingTalk {
    const NAME: &str = "dingtalk";
    const LACKS: &[Feature] = {
        use Feature::*;
        &[Observing, Replies, Threads, Edits, Recalls, Typing, CatchUp, SendOnce]
    };

    async fn start() -> Self {
        let world = Arc::new(Mutex::new(World { secret: fresh("secret"), token: fresh(""), ..World::default() }));
        let routes = axum::Router::new().route("/connect", axum::routing::get(connect)).fallback(api::answer);
        let url = serve(routes.with_state(world.clone())).await;
        let wire = Wire::to(&url).await;
        world.lock().endpoint = format!("ws://{}/connect", wire.address);
        world.lock().url = url.clone();
        Self { url, world, wire }
    }

    fn settings(&self) -> Value {
        json!({"api_url": self.url, "sends_per_second": 100_000, "heartbeat_seconds": 1})
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        vec![("DINGTALK_CLIENT_ID", CLIENT.into()), ("DINGTALK_CLIENT_SECRET", self.world.lock().secret.clone())]
    }

    fn secrets(&self) -> Vec<String> {
        let world = self.world.lock();
        vec![world.secret.clone(), world.token.clone(), SESSION.into()]
    }

    fn id_of(&self, place: Place) -> String {
        if let Place::Private(who) = place { format!("0{}", who.name().to_lowercase()) } else { GROUP.into() }
    }

    async fn post(&self, writing: Writing) -> Posted {
        self.post_with(writing, json!({})).await
    }

    fn seen(&self, place: Place) -> Vec<Seen> {
        let (world, chat) = (self.world.lock(), self.id_of(place));
        let seen = |(number, sent): (usize, &Sent)| Seen {
            revisions: sent.revisions,
            buttons: sent.buttons.iter().map(|(label, _)| label.clone()).collect(),
            file: sent.file.clone(),
            pings_everyone: sent.pings_everyone,
            at: sent.at.unwrap(),
            ..Seen::of_markdown(number, &sent.markdown)
        };
        world.sent.iter().enumerate().filter(|(_, sent)| sent.chat == chat).map(seen).collect()
    }

    async fn drop_link(&self) {
        self.wire.cut();
    }

    async fn go_silent(&self) {
        self.wire.mute();
    }

    async fn revoke(&self) {
        self.world.lock().is_revoked = true;
        self.wire.cut();
    }

    async fn redeliver(&self, posted: &Posted) {
        self.push("CALLBACK", MESSAGES, &posted.handle).await;
    }

    async fn press(&self, who: Who, place: Place, message: &Seen, label: &str) {
        let buttons = self.world.lock().sent[message.id.parse::<usize>().unwrap()].buttons.clone();
        let (_, address) = buttons.iter().find(|(shown, _)| shown == label).unwrap();
        let words = address.strip_prefix("dtmd://dingtalkclient/sendMessage?content=").unwrap();
        let words = percent_encoding::percent_decode_str(words).decode_utf8().unwrap();
        self.post(if place == Place::Group { who.to_bot(&words) } else { who.privately(&words) }).await;
    }

    async fn throttle_next_send(&self) {
        self.world.lock().throttles_next = true;
    }
}
