//! The gateway's events, and the history that fills the gap before a new session.

use std::convert::Infallible;
use std::mem::take;
use std::sync::atomic::Ordering;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use super::api::{Api, Me, TURN_ON_CONTENT, bad_token};
use super::catch_up::{CatchUp, number};
use super::decode::{self, Decoder};
use super::directory::{Channel, unless_refused};
use super::{Discord, KIND};
use crate::message::text::excerpt;
use crate::message::{AccountId, Inbound, Inbox, Language, MenuEntry, Problem};
use crate::platform::kit::Loose;
use crate::platform::kit::gateway::{Dispatch, Gateway, Login};
use crate::platform::kit::web::required;
use crate::platform::{Fault, LinkError};

/// Servers, their messages, and direct messages.
const INTENTS: u32 = 1 | (1 << 9) | (1 << 12);
const MESSAGE_CONTENT: u32 = 1 << 15;
const PAGE: usize = 100;

struct Listener<'a> {
    discord: &'a Discord,
    me: &'a Me,
    gateway: Gateway<'a>,
    catch_up: CatchUp,
    events: Vec<Inbound>,
    /// The id, token and answer of each interaction among the events.
    receipts: Vec<(String, String, Value)>,
}

pub async fn listen(discord: &Discord, inbox: &dyn Inbox, menu: &[MenuEntry]) -> Result<Infallible, LinkError> {
    let (me, address) = tokio::try_join!(async { Ok::<_, LinkError>(discord.api.me().await?) }, address(&discord.api))?;
    let cursors = inbox.cursors(&AccountId::new(&me.id)).await?;
    let login = Login {
        kind: &KIND,
        identity: me.identity(),
        address,
        query: "?v=10&encoding=json",
        token: discord.api.token.clone(),
        intents: if me.has_content_intent { INTENTS | MESSAGE_CONTENT } else { INTENTS },
        ends_session: |code| matches!(code, 4003 | 4004 | 4007 | 4009..=4014),
    };
    let (gateway, catch_up) = (Gateway::open(login, inbox, &cursors).await?, CatchUp::new(&cursors));
    let mut listener = Listener { discord, me: &me, gateway, catch_up, events: Vec::new(), receipts: Vec::new() };
    let commands = async {
        set_commands(discord, &me, menu).await;
        Ok::<_, LinkError>(())
    };
    let Err(error) = tokio::try_join!(listener.run(), commands);
    Err(listener.gateway.close_code.and_then(fatal).map_or(error, LinkError::Fatal))
}

/// Discord resets the token of a bot that begins more sessions than it is allowed in a day.
async fn address(api: &Api) -> Result<String, LinkError> {
    let gateway = api.get(&["gateway", "bot"]).await?;
    let limit = &gateway["session_start_limit"];
    if limit["remaining"] == 0 {
        let problem = Problem::new(
            "the bot has begun as many sessions as Discord allows in a day",
            "stop any other program that uses its token; the daemon waits for the count to be reset",
        );
        return Err(LinkError::Passing { problem, wait: limit["reset_after"].as_u64().map(Duration::from_millis) });
    }
    Ok(required(&gateway["url"])?)
}

fn fatal(code: u16) -> Option<Problem> {
    Some(match code {
        4004 => bad_token("Discord does not accept"),
        4011 => Problem::new("the bot is in too many servers for one connection", "keep it under 2,500 servers"),
        4014 => Problem::new("Discord refuses the bot the Message Content intent", TURN_ON_CONTENT),
        4010 | 4012 | 4013 => Problem::new(format!("Discord refuses the handshake with code {code}"), "update talaria"),
        _ => return None,
    })
}

async fn set_commands(discord: &Discord, me: &Me, menu: &[MenuEntry]) {
    if discord.has_set_commands.load(Ordering::Relaxed) {
        return;
    }
    let command = |entry: &MenuEntry| {
        let (description, said) = (excerpt(entry.description, 100), |to| excerpt(entry.descriptions.get(to), 100));
        let (english, chinese) = (said(Language::English), said(Language::Chinese));
        let translations = json!({"en-US": english, "en-GB": english, "zh-CN": chinese});
        json!({
            "name": entry.name, "description": description, "description_localizations": translations,
            "options": [{"type": 3, "name": "text", "description": description, "description_localizations": translations}],
            // Only in servers that have the bot, and in its own private chats.
            "integration_types": [0], "contexts": [0, 1],
        })
    };
    let commands: Value = menu.iter().map(command).collect();
    match discord.api.call(Method::PUT, &["applications", &me.application, "commands"], &commands).await {
        Ok(_) => discord.has_set_commands.store(true, Ordering::Relaxed),
        Err(failure) => tracing::warn!("the slash commands are not set: {}", failure.fault.into_problem().cause),
    }
}

impl Listener<'_> {
    async fn run(&mut self) -> Result<Infallible, LinkError> {
        loop {
            while let Some((channel, after)) = self.catch_up.unread() {
                self.read_history(channel, after).await?;
                self.store().await?;
            }
            let dispatch = self.gateway.next().await?;
            self.hear(&dispatch).await?;
            if !self.gateway.has_more() || self.catch_up.unread().is_some() {
                self.store().await?;
            }
        }
    }

    async fn store(&mut self) -> Result<(), Problem> {
        self.gateway.store(take(&mut self.events), self.catch_up.changes()).await?;
        for (id, token, receipt) in take(&mut self.receipts) {
            let api = self.discord.api.clone();
            tokio::spawn(async move {
                api.call(Method::POST, &["interactions", &id, &token, "callback"], &receipt).await.is_ok()
            });
        }
        Ok(())
    }

    async fn read_history(&mut self, id: String, after: u64) -> Result<(), Fault> {
        let Discord { api, directory, .. } = self.discord;
        let request = api.request(Method::GET, &["channels", &id, "messages"]);
        let page = api.send(request.query(&[("after", after), ("limit", PAGE as u64)])).await;
        let page = unless_refused(page.map_err(Fault::from))?;
        let mut messages: Vec<_> = page.items().iter().collect();
        messages.sort_by_key(|message| number(&message["id"]));
        if !messages.is_empty()
            && let Some(channel) = directory.channel(api, &id).await?
        {
            let decoder = Decoder { me: self.me, directory, channel: &channel };
            let theirs = messages.iter().filter(|message| message["author"]["id"] != self.me.id);
            self.events.extend(theirs.filter_map(|message| decoder.message(message)));
        }
        let last = messages.last().and_then(|message| number(&message["id"]));
        self.catch_up.has_read(id, last.filter(|last| messages.len() == PAGE && *last > after));
        Ok(())
    }

    async fn hear(&mut self, dispatch: &Dispatch) -> Result<(), Fault> {
        let (data, directory) = (&dispatch.data, &self.discord.directory);
        let is_own = data["author"]["id"] == self.me.id;
        match dispatch.name.as_str() {
            "READY" => self.catch_up.begin_session(data),
            "GUILD_CREATE" => {
                for channel in data["channels"].items().iter().chain(data["threads"].items()) {
                    directory.learn(channel);
                }
                directory.learn_roles(&data["roles"]);
                self.catch_up.find_server(data);
            }
            "GUILD_DELETE" => self.catch_up.lose_server(data),
            "CHANNEL_CREATE" | "CHANNEL_UPDATE" | "THREAD_CREATE" | "THREAD_UPDATE" => drop(directory.learn(data)),
            "MESSAGE_CREATE" | "MESSAGE_UPDATE" if is_own => {}
            // Such as a link's preview, added later.
            "MESSAGE_UPDATE" if data["edited_timestamp"].is_null() => {}
            "MESSAGE_CREATE" | "MESSAGE_UPDATE" | "MESSAGE_DELETE" | "MESSAGE_DELETE_BULK" | "INTERACTION_CREATE" => {
                let events = self.decode(dispatch).await?;
                self.events.extend(events.unwrap_or_else(|| vec![self.gateway.unreadable(dispatch)]));
            }
            _ => {}
        }
        Ok(())
    }

    async fn decode(&mut self, Dispatch { name, data, .. }: &Dispatch) -> Result<Option<Vec<Inbound>>, Fault> {
        let Some(channel) = self.channel_of(data).await? else { return Ok(None) };
        self.discord.directory.look_up_roles(&self.discord.api, data).await?;
        let decoder = Decoder { me: self.me, directory: &self.discord.directory, channel: &channel };
        let event = match name.as_str() {
            "MESSAGE_CREATE" => {
                self.catch_up.hear(data);
                decoder.message(data)
            }
            "MESSAGE_UPDATE" => decoder.edit(data),
            "MESSAGE_DELETE" => decoder.recall(&data["id"]),
            "MESSAGE_DELETE_BULK" => return Ok(data["ids"].items().iter().map(|id| decoder.recall(id)).collect()),
            _ => {
                self.receipts.extend(decode::receipt(data));
                decoder.interaction(data)
            }
        };
        Ok(event.map(|event| vec![event]))
    }

    async fn channel_of(&self, data: &Value) -> Result<Option<Channel>, Fault> {
        let (Some(id), Discord { api, directory, .. }) = (data["channel_id"].filled(), self.discord) else {
            return Ok(None);
        };
        match data["author"]["id"].filled().filter(|_| data["guild_id"].is_null()) {
            Some(person) => Ok(Some(directory.learn_direct(id, person))),
            None => directory.channel(api, id).await,
        }
    }
}
