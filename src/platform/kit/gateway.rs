//! The gateway protocol that Discord and QQ share: hello, heartbeats, identify or resume, and numbered events.
//!
//! The position in a session is stored only behind its events, so a resume replays whatever a crash has cut off.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use reqwest::header::HeaderMap;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::web::PATIENCE;
use super::{Closed, Frame, Socket};
use crate::message::text::one_line;
use crate::message::*;
use crate::platform::{Fault, Kind, LinkError};

const DISPATCH: u8 = 0;
const HEARTBEAT: u8 = 1;
const IDENTIFY: u8 = 2;
const RESUME: u8 = 6;
const RECONNECT: u8 = 7;
const INVALID_SESSION: u8 = 9;
const HELLO: u8 = 10;

const CURSOR: &str = "session";
/// A refusal's reason, if it has one, is the code of the close that follows it.
const CLOSE_WITHIN: Duration = Duration::from_secs(1);

pub struct Login {
    pub kind: &'static Kind,
    pub identity: Identity,
    pub address: String,
    /// Added to every address.
    pub query: &'static str,
    pub token: SecretString,
    pub intents: u32,
    /// Whether a session cannot be resumed after a close with this code.
    pub ends_session: fn(u16) -> bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Position {
    /// Empty where there is none to resume.
    session: String,
    seq: u64,
    address: Option<String>,
    /// A session keeps those that it began with.
    intents: u32,
}

#[derive(Deserialize)]
struct Payload {
    op: u8,
    #[serde(default)]
    d: Value,
    s: Option<u64>,
    t: Option<String>,
    id: Option<String>,
}

pub struct Dispatch {
    pub name: String,
    /// Only QQ's events have one.
    pub id: Option<String>,
    pub data: Value,
}

pub struct Gateway<'a> {
    login: Login,
    inbox: &'a dyn Inbox,
    socket: Socket,
    waiting: VecDeque<Payload>,
    position: Position,
    /// The heartbeat tells of no event that is not stored yet.
    stored: Arc<AtomicU64>,
    is_up: bool,
    /// Of the close that made `next` fail.
    pub close_code: Option<u16>,
}

impl<'a> Gateway<'a> {
    /// `cursors` are those of the login's account.
    pub async fn open(login: Login, inbox: &'a dyn Inbox, cursors: &Cursors) -> Result<Self, LinkError> {
        let position = cursors.get(CURSOR).and_then(|stored| serde_json::from_str::<Position>(stored).ok());
        let position = position.filter(|position| position.intents == login.intents).unwrap_or_default();
        let connect = async |address: &str| {
            Socket::connect(login.kind.title, &format!("{address}{}", login.query), HeaderMap::new()).await
        };
        let at_session = if let Some(address) = &position.address { connect(address).await.ok() } else { None };
        let socket = if let Some(socket) = at_session { socket } else { connect(&login.address).await? };
        let (waiting, stored) = (VecDeque::new(), Arc::new(AtomicU64::new(position.seq)));
        Ok(Self { login, inbox, socket, waiting, position, stored, is_up: false, close_code: None })
    }

    /// `READY` and `RESUMED` are among them.
    pub async fn next(&mut self) -> Result<Dispatch, LinkError> {
        if self.is_up {
            return self.read().await;
        }
        let unanswered = Fault::outage(self.login.kind.title, "the handshake is not answered");
        timeout(PATIENCE, self.read()).await.map_err(|_| unanswered)?
    }

    /// Whether `next` has an event at hand, which can share a wait for the disk with those before it.
    pub fn has_more(&self) -> bool {
        self.waiting.front().is_some_and(|payload| payload.op == DISPATCH)
    }

    /// Takes what has been made of the events so far, and then records the position with the adapter's own `cursors`.
    pub async fn store(&self, events: Vec<Inbound>, mut cursors: Cursors) -> Result<(), Problem> {
        let account = &self.login.identity.account;
        if !events.is_empty() {
            self.inbox.accept(account, events).await?;
        }
        cursors.insert(CURSOR.into(), json!(self.position).to_string());
        self.inbox.advance(account, cursors).await?;
        self.stored.store(self.position.seq, Ordering::Relaxed);
        Ok(())
    }

    /// For the event that `next` has just given.
    pub fn unreadable(&self, dispatch: &Dispatch) -> Inbound {
        Inbound {
            key: format!("event:{}:{}", self.position.session, self.position.seq),
            chat: Chat { platform: PlatformName::new(self.login.kind.name), ..Chat::default() },
            title: None,
            thread: None,
            id: MessageId::default(),
            sender: Sender::default(),
            sent_at: jiff::Timestamp::now(),
            context: None,
            body: Body::Unreadable(format!("an event (`{}`) that talaria cannot read", one_line(&dispatch.name, 40))),
        }
    }

    async fn read(&mut self) -> Result<Dispatch, LinkError> {
        loop {
            let Some(payload) = self.waiting.pop_front() else {
                match self.socket.batch().await {
                    Ok(frames) => self.waiting.extend(frames.into_iter().filter_map(parse)),
                    Err(closed) => return Err(self.ended(closed).await?),
                }
                continue;
            };
            match payload.op {
                DISPATCH => return self.dispatch(payload).await,
                HELLO => self.greet(&payload.d),
                HEARTBEAT => self.socket.send(heartbeat(&self.stored)),
                RECONNECT => return Err(LinkError::Renew),
                INVALID_SESSION => return Err(self.invalidated(payload.d == true).await?),
                _ => {}
            }
        }
    }

    fn greet(&self, hello: &Value) {
        let (stored, every) = (self.stored.clone(), hello["heartbeat_interval"].as_u64().unwrap_or(30_000));
        self.socket.beat(Duration::from_millis(every), move || heartbeat(&stored));
        let (token, Position { session, seq, .. }) = (self.login.token.expose_secret(), &self.position);
        self.socket.send(if session.is_empty() {
            let properties = json!({"os": "linux", "browser": "talaria", "device": "talaria"});
            frame(
                IDENTIFY,
                json!({"token": token, "intents": self.login.intents, "shard": [0, 1], "properties": properties}),
            )
        } else {
            frame(RESUME, json!({"token": token, "session_id": session, "seq": seq}))
        });
    }

    async fn dispatch(&mut self, Payload { d: data, s, t, id, .. }: Payload) -> Result<Dispatch, LinkError> {
        let name = t.unwrap_or_default();
        if name == "READY" {
            let text = |key: &str| data[key].as_str().map(str::to_owned);
            let (session, address) = (text("session_id").unwrap_or_default(), text("resume_gateway_url"));
            self.position = Position { session, seq: 0, address, intents: self.login.intents };
        }
        self.position.seq = self.position.seq.max(s.unwrap_or_default());
        if name == "READY" || name == "RESUMED" {
            self.is_up = true;
            self.inbox.connected(&self.login.identity).await;
        }
        Ok(Dispatch { name, id, data })
    }

    async fn invalidated(&mut self, can_resume: bool) -> Result<LinkError, Problem> {
        let had_session = !self.position.session.is_empty();
        if !can_resume {
            self.forget().await?;
        }
        match timeout(CLOSE_WITHIN, self.socket.next()).await {
            _ if had_session => Ok(LinkError::Renew),
            Ok(Err(closed)) => self.ended(closed).await,
            _ => Ok(Fault::outage(self.login.kind.title, "it refuses to begin a session").into()),
        }
    }

    async fn ended(&mut self, closed: Closed) -> Result<LinkError, Problem> {
        self.close_code = closed.code;
        if closed.code.is_some_and(self.login.ends_session) {
            self.forget().await?;
        }
        Ok(closed.into())
    }

    async fn forget(&mut self) -> Result<(), Problem> {
        if !std::mem::take(&mut self.position).session.is_empty() {
            tracing::warn!("{}: the session cannot be resumed, so a new one begins", self.login.kind.name);
        }
        self.store(Vec::new(), Cursors::new()).await
    }
}

fn parse(frame: Frame) -> Option<Payload> {
    serde_json::from_slice(&frame.into_data()).inspect_err(|_| tracing::warn!("a gateway's frame is unreadable")).ok()
}

fn frame(op: u8, data: Value) -> Frame {
    json!({"op": op, "d": data}).to_string().into()
}

fn heartbeat(stored: &AtomicU64) -> Frame {
    frame(HEARTBEAT, json!(Some(stored.load(Ordering::Relaxed)).filter(|seq| *seq > 0)))
}

/// Replaces each `<tag>` for which `spell` has words. The bot's own mention at the start only says who is meant, so it
/// goes, unless it is all that there is.
pub fn spell_tags(text: &str, is_own: impl Fn(&str) -> bool, spell: impl Fn(&str) -> Option<String>) -> String {
    let leading = text.trim_start().strip_prefix('<').and_then(|rest| rest.split_once('>'));
    let text = leading.filter(|(tag, rest)| is_own(tag) && !rest.trim().is_empty()).map_or(text, |(_, rest)| rest);
    let mut pieces = text.trim().split('<');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('>').and_then(|(tag, rest)| Some((spell(tag)?, rest))) {
            Some((words, rest)) => out.extend([words.as_str(), rest]),
            None => out.extend(["<", piece]),
        }
    }
    out
}
