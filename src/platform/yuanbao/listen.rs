//! One connection: signing in, the heartbeat, and storing pushes before they are acknowledged.
//!
//! Reading and storing run side by side, since storing may have to ask Yuanbao who is in a group.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use prost::Message;
use reqwest::header::HeaderMap;
use tokio::sync::mpsc;

use super::api::{Grant, SYSTEM, VERSION, fix_credentials};
use super::decode::Decoder;
use super::link::{CONNECTION, PROXY, PUSH, RESPONSE, Received, STALE_TOKEN, fault};
use super::wire::*;
use super::{APP_ID, KIND, Yuanbao, push};
use crate::message::{AccountId, Inbox, MenuEntry, Problem};
use crate::platform::kit::web::quoted;
use crate::platform::kit::{Closed, Socket, SocketSender};
use crate::platform::{Fault, LinkError};
use crate::task::persist;

const ALREADY_BOUND: i32 = 41101;
/// As a close code, and as a status.
const EVICTED: [i32; 2] = [4014, 41102];
/// Until the first answer names the interval.
const FIRST_BEAT: Duration = Duration::from_secs(5);
/// When this many batches wait to be stored, the socket is not read.
const WAITING_BATCHES: usize = 64;

struct Connection<'a> {
    bot: &'a Yuanbao,
    grant: Arc<Grant>,
    /// Who made the bot, once Yuanbao has said.
    maker: OnceLock<String>,
}

impl Yuanbao {
    /// Returns what ended a connection that worked.
    pub(super) async fn stay_connected(&self, inbox: &dyn Inbox, menu: &[MenuEntry]) -> Result<LinkError, LinkError> {
        let connection = Connection { bot: self, grant: self.api.grant().await?, maker: OnceLock::new() };
        let mut socket = Socket::connect(KIND.title, &self.socket_url, HeaderMap::new()).await?;
        let early = connection.bind(&mut socket).await?;
        connection.beat(&socket, FIRST_BEAT);
        connection.introduce(&socket, menu);
        self.roster.forget();
        inbox.connected(&connection.grant.identity()).await;
        let ((pushes, waiting), acks) = (mpsc::channel(WAITING_BATCHES), socket.sender());
        // What was read before the end is still stored, since Yuanbao may not send it again.
        Ok(tokio::join!(connection.read(socket, early, pushes), connection.store(inbox, waiting, acks)).0)
    }
}

impl Connection<'_> {
    /// Returns the frames that came before the answer.
    async fn bind(&self, socket: &mut Socket) -> Result<Vec<Received>, LinkError> {
        let (app, grant) = (&self.bot.api.app, &self.grant);
        let source = grant.source().unwrap_or("bot").into();
        let bind = Bind {
            biz_id: "ybBot".into(),
            auth_info: Some(AuthInfo { uid: grant.bot_id.clone(), source, token: grant.token.clone() }),
            device_info: Some(DeviceInfo {
                app_version: VERSION.into(),
                app_operation_system: SYSTEM.into(),
                instance_id: app.instance_id.clone(),
                bot_version: VERSION.into(),
            }),
            env_name: app.route.clone().unwrap_or_default(),
        };
        socket.send(self.bot.link.frames.request(CONNECTION, "auth-bind", &bind).1);
        let mut early = Vec::new();
        let outcome = loop {
            match Received::of(socket.expect().await.map_err(ended)?) {
                answer if answer.head.cmd_type == RESPONSE && answer.head.cmd == "auth-bind" => break answer.outcome(),
                other => early.push(other),
            }
        };
        match outcome.code {
            0 | ALREADY_BOUND => Ok(early),
            code if STALE_TOKEN.contains(&code) => Err(self.renew().await),
            code if EVICTED.contains(&code) => Err(evicted("")),
            _ => Err(match fault(&outcome, &format!("{}, and platforms.yuanbao.instance_id", fix_credentials())) {
                Fault::Refused(problem) => LinkError::Fatal(problem),
                passing => passing.into(),
            }),
        }
    }

    async fn renew(&self) -> LinkError {
        self.bot.api.forget(&self.grant).await;
        LinkError::Renew
    }

    fn beat(&self, socket: &Socket, asked: Duration) {
        let frames = self.bot.link.frames.clone();
        socket.beat(self.bot.heartbeat.unwrap_or(asked), move || frames.request(CONNECTION, "ping", &()).1);
    }

    /// Asks who made the bot, and fills the app's command menu. The bot works without either.
    fn introduce(&self, socket: &Socket, menu: &[MenuEntry]) {
        let frames = &self.bot.link.frames;
        socket.send(frames.request(PROXY, "query_bot_info", &Query { id: self.grant.bot_id.clone() }).1);
        let command =
            |entry: &MenuEntry| Command { name: format!("/{}", entry.name), description: entry.description.into() };
        let command_data = Some(Commands { bot_commands: menu.iter().map(command).collect() });
        let menu = Menu { sync_type: 1, bot_version: VERSION.into(), plugin_version: VERSION.into(), command_data };
        socket.send(frames.request(PROXY, "sync_information", &menu).1);
    }

    async fn read(
        &self,
        mut socket: Socket,
        mut frames: Vec<Received>,
        to_store: mpsc::Sender<Vec<Received>>,
    ) -> LinkError {
        let _attached = self.bot.link.session.attach(&socket);
        loop {
            let (mut pushes, mut end) = (Vec::new(), None);
            for frame in frames {
                match frame.head.cmd_type {
                    RESPONSE => end = end.or(self.take_answer(&socket, frame).await),
                    PUSH if frame.head.cmd == "kickout" => end = self.kicked_out(&frame).await.or(end),
                    PUSH => pushes.push(frame),
                    _ => {}
                }
            }
            if !pushes.is_empty() {
                let _ = to_store.send(pushes).await;
            }
            if let Some(end) = end {
                return end;
            }
            frames = match socket.batch().await {
                Ok(frames) => frames.into_iter().map(Received::of).collect(),
                Err(closed) => return ended(closed),
            };
        }
    }

    async fn take_answer(&self, socket: &Socket, answer: Received) -> Option<LinkError> {
        let is_stale = STALE_TOKEN.contains(&answer.outcome().code);
        match answer.head.cmd.as_str() {
            "ping" => {
                let pong = Pong::decode(answer.data.as_slice()).unwrap_or_default();
                if pong.heart_interval > 1 {
                    self.beat(socket, Duration::from_secs((pong.heart_interval - 1).into()));
                }
            }
            "query_bot_info" => {
                let info = BotInfoAnswer::decode(answer.data.as_slice()).ok().and_then(|answer| answer.bot_info);
                let _ = self.maker.set(info.unwrap_or_default().encrypt_owner_id);
            }
            _ => self.bot.link.session.answer(&answer.head.msg_id.clone(), answer),
        }
        if is_stale { Some(self.renew().await) } else { None }
    }

    /// None leaves it to the code with which the socket is about to close.
    async fn kicked_out(&self, push: &Received) -> Option<LinkError> {
        let Kickout { status, reason, other_device_name } = Kickout::decode(push.data.as_slice()).ok()?;
        if EVICTED.contains(&status) || !other_device_name.is_empty() {
            return Some(evicted(&format!("{other_device_name} {reason}")));
        }
        if STALE_TOKEN.contains(&status) { Some(self.renew().await) } else { None }
    }

    async fn store(&self, inbox: &dyn Inbox, mut waiting: mpsc::Receiver<Vec<Received>>, acks: SocketSender) {
        let (Yuanbao { link, roster, recent, .. }, bot_id) = (self.bot, self.grant.bot_id.as_str());
        let (account, mut batches) = (AccountId::new(bot_id), Vec::new());
        while waiting.recv_many(&mut batches, WAITING_BATCHES).await > 0 {
            let (mut events, mut heads) = (Vec::new(), Vec::new());
            for Received { head, data } in batches.drain(..).flatten() {
                let push = push::read(&data);
                if let Some(push) = &push {
                    roster.meet(link, push).await;
                }
                let decoder = Decoder { bot_id, maker: self.maker.get().map_or("", String::as_str), roster };
                events.extend(decoder.events(&head, push, &mut recent.lock()));
                heads.extend(head.need_ack.then_some(head));
            }
            if !events.is_empty() {
                persist(|| inbox.accept(&account, events.clone())).await;
            }
            heads.into_iter().for_each(|head| acks.send(link.frames.ack(head)));
        }
    }
}

fn ended(closed: Closed) -> LinkError {
    let (cause, fix) = match closed.code {
        Some(code) if EVICTED.contains(&code.into()) => return evicted(&closed.reason),
        Some(4012) => {
            ("has banned this client's version", "update talaria, or change platforms.yuanbao.instance_id".into())
        }
        Some(4013 | 4018) => ("has banned the bot's account", format!("see to the bot of {APP_ID} in the Yuanbao app")),
        Some(4019) => ("has deleted the bot's account", format!("create a bot, and replace {APP_ID} and its secret")),
        Some(4021) => ("has removed this device", format!("restart talaria, if the bot of {APP_ID} should run here")),
        _ => return closed.into(),
    };
    LinkError::Fatal(Problem::new(format!("Yuanbao {cause}"), fix))
}

fn evicted(detail: &str) -> LinkError {
    let detail = Some(quoted(detail)).filter(|detail| !detail.is_empty()).map(|detail| format!(" ({detail})"));
    LinkError::Fatal(Problem::new(
        format!("another login has taken this Yuanbao bot's only connection{}", detail.unwrap_or_default()),
        format!("stop the other program that uses this {APP_ID}, and restart talaria"),
    ))
}
