//! Telegram, by long polling.

mod api;
mod attachment;
mod decode;
mod files;
mod poll;
mod send;

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Buttons, Credential, Editor, Files, Kind, Limits, LinkError, Pace, Platform, Rates, SendError, Typist};
use crate::config::{HttpUrl, Keys, Profile, SetupError};
use crate::message::{
    ChatKind, Identity, Inbox, MenuEntry, MessageId, Problem, Recipient, RichText, SendKey, TextLimit,
};

pub const KIND: Kind = Kind {
    name: "telegram",
    title: "Telegram",
    secret: TOKEN,
    credentials: &[Credential::secret(TOKEN, "The Telegram bot's token")],
    guide: "Send /newbot to @BotFather to get a token.",
    command_mark: '/',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

const TOKEN: &str = "TELEGRAM_BOT_TOKEN";
/// Further entities are dropped without an error, and with them the addresses of links.
const TEXT_LIMIT: TextLimit = TextLimit { units: 4096, styles: 100 };
/// Telegram allows about 30 messages a second in all, one a second in a chat and 20 a minute in a group.
const RATES: Rates = Rates { nominal: 30, overall: 27.0, private_chat: 1.0, group: 17.0 / 60.0, burst: 3 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    api_url: Option<HttpUrl>,
    sends_per_second: Option<NonZeroU32>,
    poll_seconds: Option<NonZeroU32>,
}

struct Telegram {
    api: api::Api,
    pace: Pace,
    poll_seconds: u32,
}

fn check_id(id: &str, kind: ChatKind) -> Result<(), &'static str> {
    match (id.parse::<i64>().ok().filter(|number| number.to_string() == id), kind) {
        (None, _) => Err("Telegram ids are numbers; write to the bot, and `talaria why` shows the id"),
        (Some(..0), ChatKind::Private) => Err("a person's id has no minus sign; a list's dash needs a space after it"),
        (Some(0..), ChatKind::Group) => Err("a group's id begins with a minus sign"),
        _ => Ok(()),
    }
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings: Settings =
        profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?.unwrap_or_default();
    let poll_seconds = settings.poll_seconds.map_or(30, NonZeroU32::get);
    let token = profile.secrets.require(KIND.secret).map_err(SetupError::Missing)?;
    let api = api::Api::new(&token, settings.api_url).map_err(SetupError::Missing)?;
    Ok(Arc::new(Telegram { api, pace: RATES.pace(settings.sends_per_second), poll_seconds }))
}

#[async_trait]
impl Platform for Telegram {
    fn limits(&self) -> Limits {
        Limits { text: TEXT_LIMIT, pace: Some(self.pace) }
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        Ok(self.api.me().await?.identity())
    }

    async fn competitor(&self) -> Option<Problem> {
        poll::competitor(&self.api).await
    }

    async fn listen(&self, inbox: &dyn Inbox, menu: &[MenuEntry]) -> Result<Infallible, LinkError> {
        poll::listen(&self.api, self.poll_seconds, inbox, menu).await
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        self.api.send_with(to, text, &[], key).await
    }

    fn editor(&self) -> Option<&dyn Editor> {
        Some(&self.api)
    }

    fn buttons(&self) -> Option<&dyn Buttons> {
        Some(&self.api)
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(&self.api)
    }

    fn typist(&self) -> Option<&dyn Typist> {
        Some(&self.api)
    }
}
