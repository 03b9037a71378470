//! Signal, through signal-cli's daemon. That acknowledges to Signal by itself, so nothing can be asked for again.

mod decode;
mod files;
mod listen;
mod rpc;
mod send;

use std::collections::HashMap;
use std::convert::Infallible;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Credential, Editor, Files, Kind, Limits, LinkError, Pace, Platform, Rates, SendError, Typist};
use crate::config::{Keys, Profile, SetupError};
use crate::message::*;

pub const KIND: Kind = Kind {
    name: "signal",
    title: "Signal",
    secret: rpc::ACCOUNT,
    credentials: &[
        Credential::plain(rpc::URL, "The address of signal-cli's daemon, such as http://127.0.0.1:8080"),
        Credential::plain(rpc::ACCOUNT, "The bot's phone number, with + and the country's code"),
    ],
    guide: "Register a number with signal-cli, and run `signal-cli daemon --http --socket --receive-mode=manual`. \
            With the socket's path as platforms.signal.socket, a restart loses least.",
    command_mark: '/',
    keys: Keys::of::<Settings>,
    check_id,
    build,
};

/// A longer text would go as an attachment.
const MOST_BYTES: usize = 2000;
/// Signal publishes no limits.
const RATES: Rates = Rates { nominal: 5, overall: 5.0, private_chat: 1.0, group: 0.5, burst: 5 };

#[derive(Default, Deserialize, JsonSchema)]
struct Settings {
    socket: Option<String>,
    sends_per_second: Option<NonZeroU32>,
    heartbeat_seconds: Option<NonZeroU32>,
}

struct Signal {
    rpc: rpc::Rpc,
    socket: Option<String>,
    heartbeat: Duration,
    pace: Pace,
    drafts: Mutex<HashMap<(ChatId, MessageId), send::Draft>>,
}

fn check_id(id: &str, kind: ChatKind) -> Result<(), &'static str> {
    let is_uuid = id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && id.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f' | '-'));
    match kind {
        ChatKind::Private if is_uuid => Ok(()),
        ChatKind::Group if id.len() == 44 && id.ends_with('=') => Ok(()),
        ChatKind::Private => {
            Err("a person's id is a UUID, since numbers can be hidden; write to the bot, and `talaria why` shows it")
        }
        ChatKind::Group => Err("a group's id has 44 characters and ends in =; `talaria why` shows it"),
    }
}

fn build(profile: &Profile) -> Result<Arc<dyn Platform>, SetupError> {
    let settings: Settings =
        profile.file.section(&["platforms", KIND.name]).map_err(SetupError::Invalid)?.unwrap_or_default();
    Ok(Arc::new(Signal {
        rpc: rpc::Rpc::new(&profile.secrets).map_err(SetupError::Missing)?,
        socket: settings.socket,
        heartbeat: Duration::from_secs(settings.heartbeat_seconds.map_or(15, NonZeroU32::get).into()),
        pace: RATES.pace(settings.sends_per_second),
        drafts: Mutex::default(),
    }))
}

impl Signal {
    fn identity(&self) -> Identity {
        let number = &self.rpc.account;
        let invite = Some(format!("https://signal.me/#p/{number}"));
        Identity { account: AccountId::new(number), handle: number.clone(), invite, ..Identity::default() }
    }
}

#[async_trait]
impl Platform for Signal {
    fn limits(&self) -> Limits {
        Limits::new(MOST_BYTES, self.pace)
    }

    fn size(&self, text: &RichText) -> usize {
        text.unstyled().len()
    }

    /// It leaves the socket alone, since a connection to that may be handed messages.
    async fn identify(&self) -> Result<Identity, LinkError> {
        self.rpc.contacts().await?;
        Ok(self.identity())
    }

    async fn listen(&self, inbox: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        listen::listen(self, inbox).await
    }

    async fn send(&self, to: &Recipient, text: &RichText, _: SendKey) -> Result<MessageId, SendError> {
        Ok(MessageId::new(self.rpc.send(send::message(to, text)).await?))
    }

    fn editor(&self) -> Option<&dyn Editor> {
        Some(self)
    }

    fn typist(&self) -> Option<&dyn Typist> {
        Some(self)
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(&self.rpc)
    }
}
