//! QQ's bot platform: private chats and groups, by its gateway and its API v2.

mod api;
mod decode;
mod files;
mod listen;
mod recent;
mod send;
mod stream;

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Buttons, Credential, Editor, Files, Kind, Limits, LinkError, Pace, Platform, Rates, SendError, Typist};
use crate::config::{HttpUrl, Keys, Profile, SetupError};
use crate::message::text::utf16_len;
use crate::message::{ChatKind, Identity, Inbox, MenuEntry, MessageId, Recipient, RichText, SendKey};
use recent::Recent;

pub const KIND: Kind = Kind {
    name: "qq",
    title: "QQ",
    secret: SECRET,
    credentials: &[Credential::plain(APP_ID, "The QQ bot's AppID"), Credential::secret(SECRET, "Its AppSecret")],
    guide: "Make a bot at https://q.qq.com, and copy its AppID and AppSecret from its development settings. If those \
            have an IP allowlist, add this machine's address.",
    command_mark: '/',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

const APP_ID: &str = "QQ_APP_ID";
const SECRET: &str = "QQ_CLIENT_SECRET";
const LONGEST_TEXT: usize = 4000;
/// Unasked messages may be 5 a second in all, and 20 a minute in a chat. Replies have their ration instead.
const RATES: Rates = Rates { nominal: 5, overall: 5.0, private_chat: 1.0, group: 15.0 / 60.0, burst: 5 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    api_url: Option<HttpUrl>,
    token_url: Option<HttpUrl>,
    sends_per_second: Option<NonZeroU32>,
}

struct Qq {
    api: Arc<api::Api>,
    pace: Pace,
    /// QQ grants these to some bots only, and tells by refusing a message.
    lacks_markdown: AtomicBool,
    lacks_buttons: AtomicBool,
    /// The buttons of those whose text was refused, which says nothing of other questions.
    refused_questions: Recent<()>,
    /// The indexes by which a quote names the bot's messages.
    said: Recent<()>,
    /// The messages on which a reply of the ration has gone for typing, or for a stream.
    typed_for: Recent<()>,
    streamed_for: Recent<()>,
    /// The one that is open in each chat.
    streams: Recent<stream::Stream>,
}

fn check_id(id: &str, _: ChatKind) -> Result<(), &'static str> {
    let is_openid = id.len() > 12 && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    is_openid.then_some(()).ok_or("a bot sees openids, not QQ numbers; write to it, and `talaria why` shows the id")
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings: Settings =
        profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?.unwrap_or_default();
    Ok(Arc::new(Qq {
        pace: RATES.pace(settings.sends_per_second),
        api: Arc::new(api::Api::new(&profile.secrets, settings).map_err(SetupError::Missing)?),
        lacks_markdown: AtomicBool::new(false),
        lacks_buttons: AtomicBool::new(false),
        refused_questions: Recent::new(),
        said: Recent::new(),
        typed_for: Recent::new(),
        streamed_for: Recent::new(),
        streams: Recent::new(),
    }))
}

#[async_trait]
impl Platform for Qq {
    fn limits(&self) -> Limits {
        Limits::new(LONGEST_TEXT, self.pace)
    }

    fn size(&self, text: &RichText) -> usize {
        utf16_len(&send::markdown(text))
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        Ok(self.api.me().await?.identity)
    }

    async fn listen(&self, inbox: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        listen::listen(self, inbox).await
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        self.send_text(to, text, key).await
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
