//! Matrix, by the client-server API and without end-to-end encryption.

mod api;
mod decode;
mod files;
mod room;
mod send;
mod sync;
mod timeline;

use std::collections::HashMap;
use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Credential, Editor, Files, Kind, Limits, LinkError, Pace, Platform, Rates, SendError, Typist};
use crate::config::{Keys, Profile, SetupError};
use crate::message::*;

pub const KIND: Kind = Kind {
    name: "matrix",
    title: "Matrix",
    secret: api::HOMESERVER,
    credentials: &[
        Credential::plain(api::HOMESERVER, "The homeserver's address, such as https://matrix.example.org"),
        Credential::secret(api::TOKEN, "The bot's access token, unless it has a password").optional(),
        Credential::plain(api::USER, "The bot's user id, to go with a password").optional(),
        Credential::secret(api::PASSWORD, "The bot's password, unless it has an access token").optional(),
    ],
    guide: "Register an account for the bot, and give its access token, or its user id and password. \
            Then invite it to a room without encryption.",
    command_mark: '!',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

/// Of the text and its HTML, as JSON. A whole event may have 64 KiB.
const MOST_BYTES: usize = 32_000;
/// Synapse's default is ten at once and then one every five seconds. It says when to wait.
const RATES: Rates = Rates { nominal: 1, overall: 1.0, private_chat: 0.2, group: 0.2, burst: 8 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    sends_per_second: Option<NonZeroU32>,
    poll_seconds: Option<NonZeroU32>,
}

struct Matrix {
    api: api::Api,
    pace: Pace,
    poll_seconds: u32,
    /// How often in a row each room has failed the sync.
    failures: parking_lot::Mutex<HashMap<String, u32>>,
    /// Held while a private room is looked for, so that nobody is invited to two.
    opening: tokio::sync::Mutex<()>,
}

fn check_id(id: &str, kind: ChatKind) -> Result<(), &'static str> {
    // A thread's id begins with `$`.
    let is_whole = id.len() > 1 && !id.contains(char::is_whitespace) && !id.contains(":$");
    match kind {
        ChatKind::Private if is_whole && id.starts_with('@') && id.contains(':') => Ok(()),
        ChatKind::Group if is_whole && id.starts_with('!') => Ok(()),
        ChatKind::Private => Err("a person's id looks like \"@name:example.org\", in quotes"),
        ChatKind::Group => Err("a room's id begins with ! and needs quotes; `talaria why` shows it"),
    }
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings: Settings =
        profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?.unwrap_or_default();
    Ok(Arc::new(Matrix {
        api: api::Api::new(&profile.secrets).map_err(SetupError::Missing)?,
        pace: RATES.pace(settings.sends_per_second),
        poll_seconds: settings.poll_seconds.map_or(30, NonZeroU32::get),
        failures: Default::default(),
        opening: Default::default(),
    }))
}

#[async_trait]
impl Platform for Matrix {
    fn limits(&self) -> Limits {
        Limits::new(MOST_BYTES, self.pace)
    }

    fn size(&self, text: &RichText) -> usize {
        send::text_content(text).to_string().len()
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        let me = self.api.me().await?;
        let invite = Some(format!("https://matrix.to/#/{me}"));
        Ok(Identity { account: AccountId::new(me), handle: me.into(), invite, ..Identity::default() })
    }

    async fn listen(&self, inbox: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        sync::listen(self, inbox).await
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        Ok(self.post(to, send::text_content(text), key).await?)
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
}
