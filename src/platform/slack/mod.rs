//! Slack, by Socket Mode.

mod api;
mod decode;
mod files;
mod history;
mod markup;
mod send;
mod service;

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::kit::markup::Dialect;
use super::team::{Service, Team};
use super::{Buttons, Credential, Editor, Files, Kind, Limits, LinkError, Pace, Platform, Rates, SendError};
use crate::config::{Flag, HttpUrl, Keys, Profile, SetupError};
use crate::message::{ChatKind, Identity, Inbox, MenuEntry, MessageId, Recipient, RichText, SendKey, TextLimit};

pub const KIND: Kind = Kind {
    name: "slack",
    title: "Slack",
    secret: BOT_TOKEN,
    credentials: &[
        Credential::secret(BOT_TOKEN, "The Bot User OAuth Token"),
        Credential::secret(APP_TOKEN, "The app-level token"),
    ],
    guide: concat!(
        "1. At https://api.slack.com/apps choose Create New App, From a manifest, and paste this:\n\n",
        include_str!("manifest.json"),
        "\n2. Under Install App, install it and copy the Bot User OAuth Token.\n",
        "3. Under Basic Information, generate an app-level token with the scope connections:write."
    ),
    command_mark: '!',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

const BOT_TOKEN: &str = "SLACK_BOT_TOKEN";
const APP_TOKEN: &str = "SLACK_APP_TOKEN";
/// Past 4,000 a post is cut in two and an edit is refused. Bytes are the safest reading of that figure.
const TEXT_LIMIT: TextLimit = TextLimit { units: 4000, styles: 50 };
/// Slack allows a post a second in a channel, and about 50 edits a minute.
const RATES: Rates = Rates { nominal: 5, overall: 5.0, private_chat: 0.8, group: 0.8, burst: 3 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    api_url: Option<HttpUrl>,
    sends_per_second: Option<NonZeroU32>,
    heartbeat_seconds: Option<NonZeroU32>,
    reply_in_thread: Option<Flag>,
}

struct Slack {
    api: Arc<api::Api>,
    team: Team,
    pace: Pace,
}

fn check_id(id: &str, kind: ChatKind) -> Result<(), &'static str> {
    match kind {
        _ if id.len() < 2 || !id.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()) => {
            Err("Slack ids are capitals and digits, not names; write to the bot, and `talaria why` shows the id")
        }
        ChatKind::Private if !id.starts_with(['U', 'W', 'B']) => Err("a person's id begins with U or W"),
        ChatKind::Group if !id.starts_with(['C', 'G']) => Err("a channel's id begins with C or G"),
        ChatKind::Private | ChatKind::Group => Ok(()),
    }
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings: Settings =
        profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?.unwrap_or_default();
    let api = Arc::new(api::Api::new(profile, settings.api_url).map_err(SetupError::Missing)?);
    let in_thread = settings.reply_in_thread.is_some_and(|flag| flag.0);
    let team = Team::new(KIND.name, api.clone(), settings.heartbeat_seconds, in_thread);
    Ok(Arc::new(Slack { api, team, pace: RATES.pace(settings.sends_per_second) }))
}

#[async_trait]
impl Platform for Slack {
    fn limits(&self) -> Limits {
        Limits { text: TEXT_LIMIT, pace: Some(self.pace) }
    }

    fn size(&self, text: &RichText) -> usize {
        markup::Mrkdwn.write(text).len()
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        let login = self.api.sign_in().await?;
        self.api.socket_address().await?;
        Ok(login.identity)
    }

    async fn listen(&self, inbox: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        self.team.listen(inbox).await
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        self.send_with(to, text, &[], key).await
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
