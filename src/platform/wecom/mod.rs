//! WeCom's AI bots: JSON over one WebSocket.

mod call;
mod cards;
mod decode;
mod files;
mod listen;
mod send;

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use url::Url;

use super::kit::Web;
use super::{Buttons, Credential, Editor, Files, Kind, Limits, LinkError, Pace, Platform, Rates, SendError};
use crate::config::{Keys, Profile, SetupError};
use crate::message::*;

pub const KIND: Kind = Kind {
    name: "wecom",
    title: "WeCom",
    secret: SECRET,
    credentials: &[
        Credential::plain(BOT_ID, "The WeCom bot's ID"),
        Credential::secret(SECRET, "The WeCom bot's secret"),
    ],
    guide: "In WeCom's workbench, create an AI bot (智能机器人) in API mode with a long connection (长连接), \
            and copy its Bot ID and Secret.",
    command_mark: '/',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

const BOT_ID: &str = "WECOM_BOT_ID";
const SECRET: &str = "WECOM_SECRET";
const SOCKET_URL: &str = "wss://openws.work.weixin.qq.com";
const LONGEST_TEXT_IN_BYTES: usize = 20_480;
/// A chat takes 30 sends a minute and 1,000 an hour.
const RATES: Rates = Rates { nominal: 10, overall: 10.0, private_chat: 0.27, group: 0.27, burst: 10 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    bot_name: Option<String>,
    socket_url: Option<String>,
    sends_per_second: Option<NonZeroU32>,
    heartbeat_seconds: Option<NonZeroU32>,
}

struct WeCom {
    bot_id: String,
    secret: SecretString,
    bot_name: Option<String>,
    socket_url: String,
    heartbeat: Duration,
    pace: Pace,
    calls: call::Calls,
    web: Web,
}

/// An answer bears the id of the frame that it answers.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Context {
    Message { request: String, received_at: Timestamp },
    Press { request: String, label: String },
}

fn check_id(id: &str, _: ChatKind) -> Result<(), &'static str> {
    match !id.is_empty() && !id.contains(|c: char| c.is_whitespace() || matches!(c, ':' | '/')) {
        true => Ok(()),
        false => Err("that is no WeCom id; write to the bot, and `talaria why` shows the id"),
    }
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings: Settings =
        profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?.unwrap_or_default();
    let secrets = &profile.secrets;
    let secret = secrets.require(SECRET).map_err(SetupError::Missing)?;
    let bot_id = secrets.require_plain(BOT_ID).map_err(SetupError::Missing)?;
    let socket_url =
        settings.socket_url.unwrap_or_else(|| secrets.plain("WECOM_WEBSOCKET_URL").unwrap_or(SOCKET_URL).into());
    let origin = socket_url.strip_prefix("ws").and_then(|rest| Url::parse(&format!("http{rest}")).ok());
    let origin = origin.ok_or_else(|| {
        let fix = "correct platforms.wecom.socket_url or WECOM_WEBSOCKET_URL";
        SetupError::Missing(Problem::new("WeCom's address does not begin with wss:// or ws://", fix))
    })?;
    Ok(Arc::new(WeCom {
        bot_id: bot_id.into(),
        secret,
        bot_name: settings.bot_name,
        socket_url,
        heartbeat: Duration::from_secs(settings.heartbeat_seconds.map_or(30, NonZeroU32::get).into()),
        pace: RATES.pace(settings.sends_per_second),
        calls: call::Calls::new(),
        web: Web::new(KIND.title, origin).map_err(SetupError::Missing)?,
    }))
}

impl WeCom {
    fn identity(&self) -> Identity {
        let handle = self.bot_name.as_ref().unwrap_or(&self.bot_id).clone();
        Identity { account: AccountId::new(&self.bot_id), handle, ..Identity::default() }
    }
}

#[async_trait]
impl Platform for WeCom {
    fn limits(&self) -> Limits {
        Limits::new(LONGEST_TEXT_IN_BYTES, self.pace)
    }

    fn size(&self, text: &RichText) -> usize {
        send::markdown(text).len()
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        self.subscribe().await.map(|_| self.identity())
    }

    fn has_one_login(&self) -> bool {
        true
    }

    async fn listen(&self, inbox: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        self.stay_connected(inbox).await
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        self.send_text(to, text, key).await
    }

    fn editor(&self) -> Option<&dyn Editor> {
        Some(self)
    }

    fn buttons(&self) -> Option<&dyn Buttons> {
        Some(self)
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }
}
