//! WhatsApp's Cloud API. Messages arrive by webhook, and may be answered for 24 hours.

mod api;
mod decode;
mod files;
mod markup;
mod send;
mod webhook;
mod window;

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::{Arc, Once};
use std::time::Duration;

use async_trait::async_trait;
use ring::hmac;
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::kit::markup::Dialect;
use super::{Buttons, Credential, Files, Kind, Limits, LinkError, Pace, Platform, Rates, Receiver, SendError, Typist};
use crate::config::{HttpUrl, Keys, Profile, SetupError};
use crate::message::text::utf16_len;
use crate::message::*;

pub const KIND: Kind = Kind {
    name: "whatsapp",
    title: "WhatsApp",
    secret: api::TOKEN,
    credentials: &[
        Credential::secret(api::TOKEN, "A system user's access token"),
        Credential::plain(api::PHONE, "The phone number's id"),
        Credential::secret(webhook::APP_SECRET, "The app's secret"),
        Credential::secret(webhook::VERIFY_TOKEN, "A long random word, to give to Meta as the verify token"),
    ],
    guide: "At developers.facebook.com, make an app with WhatsApp, and a system user's token with \
            whatsapp_business_messaging. Point its webhook at https://YOUR-HOST/platforms/whatsapp, and subscribe to \
            `messages`.",
    command_mark: '/',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

const MOST_CHARACTERS: usize = 4096;
/// Meta allows 80 a second in all, and to one person a burst and then one every six seconds.
const RATES: Rates = Rates { nominal: 80, overall: 70.0, private_chat: 1.0 / 6.0, group: 1.0 / 6.0, burst: 20 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    api_url: Option<HttpUrl>,
    sends_per_second: Option<NonZeroU32>,
    heartbeat_seconds: Option<NonZeroU32>,
    template: Option<String>,
    template_language: Option<String>,
}

struct WhatsApp {
    api: api::Api,
    app_secret: hmac::Key,
    verify_token: SecretString,
    /// Anyone can cause the warning, so it is given once.
    wrong_signature: Once,
    windows: window::Windows,
    template: Option<send::Template>,
    heartbeat: Duration,
    pace: Pace,
}

fn is_number(id: &str) -> bool {
    !id.is_empty() && id.chars().all(|c| c.is_ascii_digit())
}

fn check_id(id: &str, kind: ChatKind) -> Result<(), &'static str> {
    let is_scoped = id.split_once('.').is_some_and(|(country, rest)| {
        country.len() == 2 && !rest.is_empty() && rest.chars().all(|c| c.is_ascii_alphanumeric())
    });
    match kind {
        ChatKind::Private if is_number(id) || is_scoped => Ok(()),
        ChatKind::Private => Err("a person's id is their number in digits, with the country's code and no +"),
        ChatKind::Group => Err("the bot takes no part in WhatsApp's groups"),
    }
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings: Settings =
        profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?.unwrap_or_default();
    let secret = |key| profile.secrets.require(key).map_err(SetupError::Missing);
    let language = settings.template_language.unwrap_or_else(|| "en".into());
    Ok(Arc::new(WhatsApp {
        api: api::Api::new(&profile.secrets, settings.api_url).map_err(SetupError::Missing)?,
        app_secret: hmac::Key::new(hmac::HMAC_SHA256, secret(webhook::APP_SECRET)?.expose_secret().as_bytes()),
        verify_token: secret(webhook::VERIFY_TOKEN)?,
        wrong_signature: Once::new(),
        windows: window::Windows::default(),
        template: settings.template.map(|name| send::Template { name, language }),
        heartbeat: Duration::from_secs(settings.heartbeat_seconds.map_or(300, NonZeroU32::get).into()),
        pace: RATES.pace(settings.sends_per_second),
    }))
}

#[async_trait]
impl Platform for WhatsApp {
    fn limits(&self) -> Limits {
        Limits::new(MOST_CHARACTERS, self.pace)
    }

    fn size(&self, text: &RichText) -> usize {
        utf16_len(&markup::Marks.write(text))
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        let handle = self.api.own_number().await?;
        let digits: String = handle.chars().filter(char::is_ascii_digit).collect();
        let link = format!("https://wa.me/{digits}");
        Ok(Identity {
            account: AccountId::new(&self.api.phone),
            handle,
            start_link: Some(format!("{link}?text=%2Fstart%20")),
            deaf_in_groups: None,
            faults: Vec::from_iter(self.api.fault_in_set_up(&self.app_secret).await),
            invite: Some(link),
        })
    }

    /// There is no connection to keep, so it only makes sure that the token still works.
    async fn listen(&self, inbox: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        inbox.connected(&self.identify().await?).await;
        loop {
            tokio::time::sleep(self.heartbeat).await;
            self.api.own_number().await?;
        }
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        self.send_with(to, text, &[], key).await
    }

    fn buttons(&self) -> Option<&dyn Buttons> {
        Some(self)
    }

    fn typist(&self) -> Option<&dyn Typist> {
        Some(self)
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }

    fn receiver(&self) -> Option<&dyn Receiver> {
        Some(self)
    }
}
