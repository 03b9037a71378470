//! Mattermost, by its WebSocket and REST API.

mod api;
mod buttons;
mod decode;
mod markup;
mod send;
mod service;

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::kit::markup::Dialect;
use super::team::{Service, Team};
use super::{
    Buttons, Credential, Editor, Files, Kind, Limits, LinkError, Pace, Platform, Rates, Receiver, SendError, Typist,
};
use crate::config::{Flag, HttpUrl, Keys, Profile, SetupError};
use crate::message::{ChatKind, Identity, Inbox, MenuEntry, MessageId, Problem, Recipient, RichText, SendKey};
use crate::platform::kit::Loose;

pub const KIND: Kind = Kind {
    name: "mattermost",
    title: "Mattermost",
    secret: TOKEN,
    credentials: &[
        Credential::plain(URL, "The server's address, such as https://chat.example.org"),
        Credential::secret(TOKEN, "The bot account's access token"),
    ],
    guide: "1. In the System Console, under Integrations, enable bot account creation.\n\
            2. Under Integrations, Bot Accounts, add one and copy its access token.\n\
            3. Invite the bot to your team, and add it to the channels that it should read.",
    command_mark: '!',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

const URL: &str = "MATTERMOST_URL";
const TOKEN: &str = "MATTERMOST_TOKEN";
/// In code points.
const LONGEST_POST: usize = 16_383;
/// A server that limits requests allows ten a second unless told otherwise.
const RATES: Rates = Rates { nominal: 10, overall: 9.0, private_chat: 1.0, group: 1.0, burst: 5 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    sends_per_second: Option<NonZeroU32>,
    heartbeat_seconds: Option<NonZeroU32>,
    reply_in_thread: Option<Flag>,
    callback_url: Option<HttpUrl>,
}

struct Mattermost {
    api: Arc<api::Api>,
    team: Team,
    pace: Pace,
    /// Where the server reports that a button was pressed.
    callback: Option<HttpUrl>,
}

fn check_id(id: &str, _: ChatKind) -> Result<(), &'static str> {
    match id.len() == 26 && id.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
        true => Ok(()),
        false => Err("Mattermost ids are 26 letters and digits; write to the bot, and `talaria why` shows the id"),
    }
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings: Settings =
        profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?.unwrap_or_default();
    let api = Arc::new(api::Api::new(profile).map_err(SetupError::Missing)?);
    let by_variable = profile.secrets.plain("MATTERMOST_REPLY_MODE").is_some_and(|mode| mode == "thread");
    let in_thread = settings.reply_in_thread.map_or(by_variable, |flag| flag.0);
    let team = Team::new(KIND.name, api.clone(), settings.heartbeat_seconds, in_thread);
    Ok(Arc::new(Mattermost { api, team, pace: RATES.pace(settings.sends_per_second), callback: settings.callback_url }))
}

#[async_trait]
impl Platform for Mattermost {
    fn limits(&self) -> Limits {
        Limits::new(LONGEST_POST, self.pace)
    }

    fn size(&self, text: &RichText) -> usize {
        markup::Quiet.write(text).chars().count()
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        let identity = self.api.sign_in().await?.identity;
        let is_in_no_team = self.api.get(&["users", "me", "teams"]).await?.items().is_empty();
        let teamless = || Problem::new("the bot is in no team, and so in no channel", "invite it to your team");
        Ok(Identity { deaf_in_groups: is_in_no_team.then(teamless), ..identity })
    }

    async fn listen(&self, inbox: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        self.team.listen(inbox).await
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        self.post(to, text, json!({}), key).await
    }

    fn editor(&self) -> Option<&dyn Editor> {
        Some(self)
    }

    fn typist(&self) -> Option<&dyn Typist> {
        Some(self)
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }

    fn buttons(&self) -> Option<&dyn Buttons> {
        self.callback.as_ref().and(Some(self))
    }

    fn receiver(&self) -> Option<&dyn Receiver> {
        self.callback.as_ref().and(Some(self))
    }
}
