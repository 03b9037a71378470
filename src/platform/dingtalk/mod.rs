//! DingTalk, in Stream mode.

mod api;
mod card;
mod decode;
mod files;
mod listen;
mod send;

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Buttons, Credential, Editor, Files, Kind, Limits, LinkError, Pace, Platform, Rates, SendError};
use crate::config::{Flag, HttpUrl, Keys, Profile, SetupError};
use crate::message::{AccountId, ChatKind, Identity, Inbox, MenuEntry, MessageId, Recipient, RichText, SendKey};

pub const KIND: Kind = Kind {
    name: "dingtalk",
    title: "DingTalk",
    secret: CLIENT_SECRET,
    credentials: &[
        Credential::plain(CLIENT_ID, "The app's Client ID"),
        Credential::secret(CLIENT_SECRET, "The app's Client Secret"),
    ],
    guide: "At https://open-dev.dingtalk.com create an internal app, and add a robot that receives messages in Stream \
        mode. Grant the permissions qyapi_robot_sendmsg, Card.Instance.Write and Card.Streaming.Write. Then publish a \
        version.",
    command_mark: '/',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

const CLIENT_ID: &str = "DINGTALK_CLIENT_ID";
const CLIENT_SECRET: &str = "DINGTALK_CLIENT_SECRET";
/// DingTalk allows about 20 calls a second in all, and 20 messages a minute in a group.
const RATES: Rates = Rates { nominal: 20, overall: 15.0, private_chat: 1.0, group: 17.0 / 60.0, burst: 3 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    api_url: Option<HttpUrl>,
    sends_per_second: Option<NonZeroU32>,
    heartbeat_seconds: Option<NonZeroU32>,
    cards: Option<Flag>,
    card_template: Option<String>,
    card_variable: Option<String>,
}

struct DingTalk {
    api: api::Api,
    pace: Pace,
    heartbeat: Duration,
    cards: card::Cards,
}

fn check_id(id: &str, kind: ChatKind) -> Result<(), &'static str> {
    match kind {
        _ if id.is_empty() || id.contains(char::is_whitespace) => {
            Err("DingTalk ids have no spaces; write to the bot, and `talaria why` shows the id")
        }
        ChatKind::Group if !id.starts_with("cid") => {
            Err("a group's id begins with cid; mention the bot there, and `talaria why` shows it")
        }
        ChatKind::Private if id.starts_with("cid") && id.ends_with('=') => {
            Err("that is a chat's id; a person goes by their user id, which `talaria why` shows")
        }
        ChatKind::Group | ChatKind::Private => Ok(()),
    }
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings: Settings =
        profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?.unwrap_or_default();
    Ok(Arc::new(DingTalk {
        cards: card::Cards::new(&settings),
        api: api::Api::new(&profile.secrets, settings.api_url).map_err(SetupError::Missing)?,
        pace: RATES.pace(settings.sends_per_second),
        heartbeat: Duration::from_secs(settings.heartbeat_seconds.map_or(30, NonZeroU32::get).into()),
    }))
}

impl DingTalk {
    /// DingTalk does not tell a robot its name.
    fn identity(&self) -> Identity {
        let id = &self.api.client_id;
        Identity { account: AccountId::new(id), handle: id.clone(), ..Identity::default() }
    }
}

#[async_trait]
impl Platform for DingTalk {
    fn limits(&self) -> Limits {
        Limits::new(send::LONGEST_TEXT, self.pace)
    }

    fn size(&self, text: &RichText) -> usize {
        send::size(text)
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        self.api.fetch_token().await?;
        Ok(self.identity())
    }

    async fn listen(&self, inbox: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        self.hold_stream(inbox).await
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        self.send_with(to, text, &[], key).await
    }

    fn editor(&self) -> Option<&dyn Editor> {
        self.cards.are_on().then_some(self)
    }

    fn buttons(&self) -> Option<&dyn Buttons> {
        Some(self)
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }
}
