//! Feishu and Lark, by long connection or by encrypted webhook.

mod api;
mod card;
mod content;
mod decode;
mod files;
mod identity;
mod listen;
mod lookup;
mod send;
mod typing;
mod webhook;

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::{
    Buttons, Credential, Editor, Files, Kind, Limits, LinkError, Pace, Platform, Rates, Receiver, SendError, Typist,
};
use crate::config::{HttpUrl, Keys, Profile, SetupError};
use crate::message::{ChatKind, Identity, Inbox, MenuEntry, MessageId, Problem, Recipient, RichText, SendKey};

pub const KIND: Kind = Kind {
    name: "feishu",
    title: "Feishu",
    secret: APP_SECRET,
    credentials: &[
        Credential::plain(APP_ID, "The app's id, which begins with cli_"),
        Credential::secret(APP_SECRET, "The app's secret"),
        Credential::plain(DOMAIN, "feishu, or lark (blank for feishu)").optional(),
        Credential::plain(MODE, "websocket, or webhook (blank for websocket, which needs no public address)")
            .optional(),
        Credential::secret(ENCRYPT_KEY, "For a webhook, the Encrypt Key").optional(),
        Credential::secret(VERIFICATION_TOKEN, "For a webhook, the Verification Token").optional(),
    ],
    guide: "At https://open.feishu.cn/app (for Lark, https://open.larksuite.com/app) create a custom app and add the Bot \
        feature. Under Permissions, import:\n\
        {\"scopes\":{\"tenant\":[\"im:message\",\"im:message:send_as_bot\",\"im:message.p2p_msg:readonly\",\
        \"im:message.group_at_msg:readonly\",\"im:message.group_msg\",\"im:resource\",\"im:chat:readonly\"]}}\n\
        With talaria running, choose the long connection under Events and Callbacks. Add the events \
        im.message.receive_v1, im.message.recalled_v1 and im.chat.member.bot.added_v1, and the callback \
        card.action.trigger. Then publish a version.",
    command_mark: '/',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

const APP_ID: &str = "FEISHU_APP_ID";
const APP_SECRET: &str = "FEISHU_APP_SECRET";
const DOMAIN: &str = "FEISHU_DOMAIN";
const MODE: &str = "FEISHU_CONNECTION_MODE";
const ENCRYPT_KEY: &str = "FEISHU_ENCRYPT_KEY";
const VERIFICATION_TOKEN: &str = "FEISHU_VERIFICATION_TOKEN";
/// Feishu allows 50 messages a second in all, and five to one person or group. The bots in a group share its five.
const RATES: Rates = Rates { nominal: 50, overall: 45.0, private_chat: 2.0, group: 1.0, burst: 3 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    api_url: Option<HttpUrl>,
    sends_per_second: Option<NonZeroU32>,
    heartbeat_seconds: Option<NonZeroU32>,
}

struct Feishu {
    api: Arc<api::Api>,
    /// `feishu.cn` or `larksuite.com`.
    domain: &'static str,
    pace: Pace,
    heartbeat: Option<Duration>,
    webhook: Option<webhook::Keys>,
    bot: OnceCell<identity::Bot>,
    known: lookup::Known,
    typing: typing::Marks,
}

fn check_id(id: &str, kind: ChatKind) -> Result<(), &'static str> {
    let (prefix, fault) = match kind {
        ChatKind::Private => ("ou_", "a person goes by their open id, which begins with ou_; `talaria why` shows it"),
        ChatKind::Group => ("oc_", "a group's id begins with oc_; mention the bot there, and `talaria why` shows it"),
    };
    let is_sound = |rest: &str| !rest.is_empty() && rest.chars().all(|c| c.is_ascii_alphanumeric());
    if id.strip_prefix(prefix).is_some_and(is_sound) { Ok(()) } else { Err(fault) }
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings: Settings =
        profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?.unwrap_or_default();
    Ok(Arc::new(Feishu::new(profile, settings).map_err(SetupError::Missing)?))
}

impl Feishu {
    fn new(Profile { secrets, .. }: &Profile, settings: Settings) -> Result<Self, Problem> {
        let is_other = |key: &str, usual: &str, other: &str| match secrets.plain(key).map(str::to_lowercase) {
            Some(value) if value != usual && value != other => {
                Err(Problem::new(format!("{key} is `{value}`"), format!("set it to {usual} or {other}")))
            }
            value => Ok(value.is_some_and(|value| value == other)),
        };
        let domain = if is_other(DOMAIN, "feishu", "lark")? { "larksuite.com" } else { "feishu.cn" };
        let api = api::Api::new(secrets, settings.api_url, domain)?;
        Ok(Self {
            api: Arc::new(api),
            domain,
            pace: RATES.pace(settings.sends_per_second),
            heartbeat: settings.heartbeat_seconds.map(|seconds| Duration::from_secs(seconds.get().into())),
            webhook: is_other(MODE, "websocket", "webhook")?.then(|| webhook::Keys::new(secrets)).transpose()?,
            bot: OnceCell::new(),
            known: lookup::Known::default(),
            typing: typing::Marks::default(),
        })
    }
}

#[async_trait]
impl Platform for Feishu {
    fn limits(&self) -> Limits {
        Limits::new(card::ROOM_FOR_TEXT, self.pace)
    }

    fn size(&self, text: &RichText) -> usize {
        card::size(text)
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        Ok(self.identity().await?)
    }

    async fn listen(&self, inbox: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        if self.webhook.is_some() { self.watch_credentials(inbox).await } else { self.hold_connection(inbox).await }
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        self.send_with(to, text, &[], key).await
    }

    fn editor(&self) -> Option<&dyn Editor> {
        Some(self)
    }

    fn typist(&self) -> Option<&dyn Typist> {
        Some(self)
    }

    fn buttons(&self) -> Option<&dyn Buttons> {
        Some(self)
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }

    fn receiver(&self) -> Option<&dyn Receiver> {
        self.webhook.is_some().then_some(self)
    }
}
