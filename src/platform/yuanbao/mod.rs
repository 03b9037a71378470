//! Tencent Yuanbao: protobuf over one WebSocket, with HTTP for the token and for files.

mod api;
mod content;
mod decode;
mod files;
mod link;
mod listen;
mod push;
mod roster;
mod send;
mod wire;

use std::collections::HashMap;
use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::kit::Web;
use super::kit::markup::{Dialect, Markdown};
use super::{Credential, Files, Kind, Limits, LinkError, Pace, Platform, Rates, SendError, Typist};
use crate::config::{HttpUrl, Keys, Profile, SetupError};
use crate::message::text::utf16_len;
use crate::message::*;

pub const KIND: Kind = Kind {
    name: "yuanbao",
    title: "Yuanbao",
    secret: APP_SECRET,
    credentials: &[
        Credential::plain(APP_ID, "The Yuanbao bot's AppID"),
        Credential::secret(APP_SECRET, "The Yuanbao bot's AppSecret"),
    ],
    guide: "Create a bot in the Yuanbao app, and copy its AppID and AppSecret.",
    command_mark: '/',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

const APP_ID: &str = "YUANBAO_APP_ID";
const APP_SECRET: &str = "YUANBAO_APP_SECRET";
const API_URL: &str = "https://bot.yuanbao.tencent.com";
const SOCKET_URL: &str = "wss://bot-wss.yuanbao.tencent.com/wss/connection";
/// Tencent numbers the products that connect. talaria has no number, so it gives that of Hermes Agent.
const INSTANCE_ID: u32 = 17;
/// Where Tencent's own client cuts. The true limit is not published.
const LONGEST_TEXT: usize = 3000;
/// Nor are the rates, so these are modest.
const RATES: Rates = Rates { nominal: 10, overall: 10.0, private_chat: 1.0, group: 1.0, burst: 5 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    api_url: Option<HttpUrl>,
    socket_url: Option<String>,
    upload_url: Option<HttpUrl>,
    instance_id: Option<u32>,
    sends_per_second: Option<NonZeroU32>,
    heartbeat_seconds: Option<NonZeroU32>,
}

struct Yuanbao {
    api: api::Api,
    link: link::Link,
    roster: roster::Roster,
    recent: Mutex<decode::Recent>,
    /// The chats that show the bot as typing, and since when.
    typing: Mutex<HashMap<ChatId, Timestamp>>,
    socket_url: String,
    upload_url: Option<Url>,
    heartbeat: Option<Duration>,
    pace: Pace,
}

#[derive(Default, Serialize, Deserialize)]
struct Context {
    asker: String,
    /// The group from which a private chat was opened, if it was.
    via_group: String,
}

fn check_id(id: &str, kind: ChatKind) -> Result<(), &'static str> {
    let is_number = id.bytes().all(|byte| byte.is_ascii_digit());
    match kind {
        _ if id.contains(':') || ["group", "direct"].contains(&id) => Err("write the id without `group:` or `direct:`"),
        _ if id.is_empty() || id.contains(char::is_whitespace) => {
            Err("that is no Yuanbao id; write to the bot, and `talaria why` shows the id")
        }
        ChatKind::Group if !is_number => Err("a Yuanbao group's id is its number"),
        ChatKind::Private if is_number => Err("that is a group's number; `talaria why` shows a person's id"),
        ChatKind::Group | ChatKind::Private => Ok(()),
    }
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings: Settings =
        profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?.unwrap_or_default();
    let secrets = &profile.secrets;
    let app_secret = secrets.require(APP_SECRET).map_err(SetupError::Missing)?;
    let app_id = secrets.require_plain(APP_ID).or_else(|lack| secrets.plain("YUANBAO_APP_KEY").ok_or(lack));
    let app_id = app_id.map_err(SetupError::Missing)?;
    let api_url = settings.api_url.map_or_else(|| api_domain(secrets.plain("YUANBAO_API_DOMAIN")), Ok);
    let web = api_url.and_then(|url| Web::new(KIND.title, url.0)).map_err(SetupError::Missing)?;
    let app = api::App {
        id: app_id.to_owned(),
        secret: app_secret,
        instance_id: settings.instance_id.unwrap_or(INSTANCE_ID).to_string(),
        route: secrets.plain("YUANBAO_ROUTE_ENV").map(str::to_owned),
    };
    Ok(Arc::new(Yuanbao {
        api: api::Api::new(web, app),
        link: link::Link::new(),
        roster: roster::Roster::default(),
        recent: Mutex::default(),
        typing: Mutex::default(),
        socket_url: settings.socket_url.unwrap_or_else(|| secrets.plain("YUANBAO_WS_URL").unwrap_or(SOCKET_URL).into()),
        upload_url: settings.upload_url.map(|url| url.0),
        heartbeat: settings.heartbeat_seconds.map(|seconds| Duration::from_secs(seconds.get().into())),
        pace: RATES.pace(settings.sends_per_second),
    }))
}

/// The variable may hold a bare host.
fn api_domain(given: Option<&str>) -> Result<HttpUrl, Problem> {
    let given = given.unwrap_or(API_URL);
    let address = if given.contains("://") { given.to_owned() } else { format!("https://{given}") };
    address.parse().map_err(|fault: String| Problem::new(fault, "correct YUANBAO_API_DOMAIN, or remove it"))
}

#[async_trait]
impl Platform for Yuanbao {
    fn limits(&self) -> Limits {
        Limits::new(LONGEST_TEXT, self.pace)
    }

    fn size(&self, text: &RichText) -> usize {
        utf16_len(&Markdown::CHAT.write(text))
    }

    /// It opens no socket, which would evict a bot that runs on another machine.
    async fn identify(&self) -> Result<Identity, LinkError> {
        Ok(self.api.grant().await?.identity())
    }

    /// A new token may end the one that the daemon holds.
    fn has_one_login(&self) -> bool {
        true
    }

    async fn listen(&self, inbox: &dyn Inbox, menu: &[MenuEntry]) -> Result<Infallible, LinkError> {
        Err(self.stay_connected(inbox, menu).await?)
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        self.send_elements(to, self.elements_of(to, text), key).await?;
        // Yuanbao does not say what id it gave the message.
        Ok(MessageId::default())
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }

    fn typist(&self) -> Option<&dyn Typist> {
        Some(self)
    }
}
