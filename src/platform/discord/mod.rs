//! Discord, by its gateway and REST API.

mod api;
mod catch_up;
mod decode;
mod directory;
mod files;
mod listen;
mod markup;
mod send;

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::kit::markup::Dialect;
use super::{Buttons, Credential, Editor, Files, Kind, Limits, LinkError, Pace, Platform, Rates, SendError, Typist};
use crate::config::{HttpUrl, Keys, Profile, SetupError};
use crate::message::{ChatKind, Identity, Inbox, MenuEntry, MessageId, Recipient, RichText, SendKey};

pub const KIND: Kind = Kind {
    name: "discord",
    title: "Discord",
    secret: TOKEN,
    credentials: &[Credential::secret(TOKEN, "The Discord bot's token")],
    guide: "Make an application at https://discord.com/developers/applications. Under Bot, turn on Message Content \
            Intent, and press Reset Token to get a token.",
    command_mark: '/',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

const TOKEN: &str = "DISCORD_BOT_TOKEN";
const LONGEST_TEXT: usize = 2000;
/// Discord allows 50 requests a second in all, and about five messages in five seconds in a channel.
const RATES: Rates = Rates { nominal: 50, overall: 40.0, private_chat: 0.8, group: 0.8, burst: 3 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    api_url: Option<HttpUrl>,
    sends_per_second: Option<NonZeroU32>,
}

struct Discord {
    api: api::Api,
    directory: directory::Directory,
    pace: Pace,
    has_set_commands: AtomicBool,
}

fn check_id(id: &str, _: ChatKind) -> Result<(), &'static str> {
    let is_id = id.parse::<u64>().is_ok_and(|number| number.to_string() == id);
    is_id.then_some(()).ok_or("Discord ids are numbers; turn on Developer Mode, and right-click to copy one")
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings: Settings =
        profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?.unwrap_or_default();
    let token = profile.secrets.require(TOKEN).map_err(SetupError::Missing)?;
    Ok(Arc::new(Discord {
        api: api::Api::new(&token, settings.api_url).map_err(SetupError::Missing)?,
        directory: directory::Directory::default(),
        pace: RATES.pace(settings.sends_per_second),
        has_set_commands: AtomicBool::new(false),
    }))
}

#[async_trait]
impl Platform for Discord {
    fn limits(&self) -> Limits {
        Limits::new(LONGEST_TEXT, self.pace)
    }

    fn size(&self, text: &RichText) -> usize {
        markup::Markup.write(text).chars().count()
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        Ok(self.api.me().await?.identity())
    }

    async fn listen(&self, inbox: &dyn Inbox, menu: &[MenuEntry]) -> Result<Infallible, LinkError> {
        listen::listen(self, inbox, menu).await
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
}
