//! Chat platforms. Invariant: an adapter translates and holds no policy, and its wire types stay private to it.
//!
//! A private chat goes by the id of the person in it. What else an adapter needs to write there, it keeps in the
//! message's `ReplyContext`.

pub mod dingtalk;
pub mod discord;
pub mod email;
mod error;
pub mod feishu;
pub mod irc;
mod kind;
mod kinds;
pub mod kit;
mod limits;
pub mod matrix;
pub mod mattermost;
mod plugged;
pub mod qq;
pub mod sibling;
pub mod signal;
pub mod slack;
mod team;
pub mod telegram;

pub mod terminal;
mod viewer;
pub mod web;
pub mod wecom;
pub mod whatsapp;
pub mod yuanbao;

use std::convert::Infallible;
use std::time::Duration;

use async_trait::async_trait;
use axum::http::Request;
use axum::response::Response;
use bytes::Bytes;

pub use error::{DownloadError, Fault, LinkError, SendError};
pub use kind::{Credential, Kind};
pub use kinds::KINDS;
pub use limits::{Limits, Pace, Rates};
pub use viewer::{Sight, Viewer, Whole};

use crate::message::text::utf16_len;
use crate::message::*;

#[async_trait]
pub trait Platform: Send + Sync {
    fn limits(&self) -> Limits;

    /// How much of the limit `text` takes up, as this platform counts and with its markup.
    fn size(&self, text: &RichText) -> usize {
        utf16_len(&text.text)
    }

    /// Whether a message ends at a line break. Each line is then sent, and paced, by itself.
    fn takes_one_line(&self) -> bool {
        false
    }

    /// Tries the credentials.
    async fn identify(&self) -> Result<Identity, LinkError>;

    /// Whether `identify` would throw out a daemon that is listening.
    fn has_one_login(&self) -> bool {
        false
    }

    /// Looks for something else that takes this account's messages. It is asked only while no daemon is listening.
    async fn competitor(&self) -> Option<Problem> {
        None
    }

    /// Hands in what arrives until the link fails. The caller reconnects.
    async fn listen(&self, inbox: &dyn Inbox, menu: &[MenuEntry]) -> Result<Infallible, LinkError>;

    /// `text` is within the limit.
    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError>;

    fn editor(&self) -> Option<&dyn Editor> {
        None
    }

    fn typist(&self) -> Option<&dyn Typist> {
        None
    }

    fn buttons(&self) -> Option<&dyn Buttons> {
        None
    }

    fn files(&self) -> Option<&dyn Files> {
        None
    }

    fn viewer(&self) -> Option<&dyn Viewer> {
        None
    }

    fn receiver(&self) -> Option<&dyn Receiver> {
        None
    }

    /// Whether this process is the one to answer in `chat`.
    fn serves(&self, _chat: &ChatId) -> bool {
        true
    }
}

#[async_trait]
pub trait Editor: Send + Sync {
    /// Sends a message that is going to be edited.
    async fn draft(&self, to: &Recipient, text: &RichText) -> Result<MessageId, SendError>;

    /// After `Permanent`, the text is sent as a new message.
    async fn edit(
        &self,
        to: &Recipient,
        message: &MessageId,
        text: &RichText,
        revision: Revision,
    ) -> Result<(), SendError>;

    /// Whether a draft can stay one for good, as the report of a turn's tool calls does.
    fn keeps_drafts(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Revision {
    Draft,
    Final,
}

#[async_trait]
pub trait Buttons: Send + Sync {
    /// If not, the buttons are spelt out in the text.
    fn can_show(&self, _text: &RichText, _buttons: &[Button]) -> bool {
        true
    }

    async fn send_with(
        &self,
        to: &Recipient,
        text: &RichText,
        buttons: &[Button],
        key: SendKey,
    ) -> Result<MessageId, SendError>;

    async fn dismiss(&self, to: &Recipient, message: &MessageId) -> Result<(), SendError>;
}

#[async_trait]
pub trait Files: Send + Sync {
    /// Stops reading once the file has shown itself to have more than `limit` bytes.
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError>;

    /// With the file's real name, for a platform that tells it only then.
    async fn download_named(&self, file: &RemoteFile, limit: u64) -> Result<(Vec<u8>, Option<String>), DownloadError> {
        Ok((self.download(file, limit).await?, None))
    }

    async fn upload(&self, to: &Recipient, upload: Upload) -> Result<(), SendError>;
}

pub struct Upload {
    pub name: String,
    pub content: Bytes,
    pub shown_as: Presentation,
    pub key: SendKey,
}

#[async_trait]
pub trait Typist: Send + Sync {
    /// Shows that the bot is typing.
    async fn typing(&self, to: &Recipient) -> Result<(), SendError>;

    fn renew_after(&self) -> Duration {
        Duration::from_millis(4500)
    }
}

/// For a platform that posts its events to `/platforms/NAME`, or to `/platforms/PROFILE/NAME`.
#[async_trait]
pub trait Receiver: Send + Sync {
    /// Anyone can make the request, so the adapter checks its signature.
    async fn receive(&self, inbox: &dyn Inbox, request: Request<Bytes>) -> Response;
}
