//! Chat platforms. Invariant: an adapter translates and holds no policy, and its wire types stay private to it.

pub mod sibling;
pub mod telegram;
pub mod terminal;
mod viewer;
pub mod web;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use governor::Quota;

pub use viewer::{Sight, Viewer, Whole};

use crate::config::{Keys, Profile, SetupError};
use crate::message::{
    Button, ChatId, ChatKind, Identity, Inbox, MenuEntry, MessageId, Presentation, Problem, Recipient, RemoteFile,
    RichText, TextLimit,
};

pub const KINDS: &[Kind] = &[telegram::KIND];

/// What talaria knows of a platform before it connects.
pub struct Kind {
    pub name: &'static str,
    /// Having this secret turns the platform on, as having a config section does.
    pub secret: &'static str,
    /// The keys of its config section, beside those of the access policy.
    pub keys: fn() -> Keys,
    /// Says what is wrong with the id of a person or of a group in the config.
    pub check_id: fn(&str, ChatKind) -> Result<(), &'static str>,
    pub build: fn(&Profile) -> Result<Arc<dyn Platform>, SetupError>,
}

#[async_trait]
pub trait Platform: Send + Sync {
    fn limits(&self) -> Limits;

    /// Tries the credentials.
    async fn identify(&self) -> Result<Identity, LinkError>;

    /// Looks for something else that takes this account's messages. It is asked only while no daemon is listening.
    async fn competitor(&self) -> Option<Problem> {
        None
    }

    /// Hands in what arrives until the link fails. The caller reconnects.
    async fn listen(&self, inbox: &dyn Inbox, menu: &[MenuEntry]) -> Result<Infallible, LinkError>;

    /// `text` is within the limit.
    async fn send(&self, to: &Recipient, text: &RichText) -> Result<MessageId, SendError>;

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

    /// Whether this process is the one to answer in `chat`.
    fn serves(&self, _chat: &ChatId) -> bool {
        true
    }
}

#[async_trait]
pub trait Editor: Send + Sync {
    async fn edit(&self, to: &Recipient, message: &MessageId, text: &RichText) -> Result<(), SendError>;
}

#[async_trait]
pub trait Buttons: Send + Sync {
    async fn send_with(&self, to: &Recipient, text: &RichText, buttons: &[Button]) -> Result<MessageId, SendError>;

    async fn dismiss(&self, to: &Recipient, message: &MessageId) -> Result<(), SendError>;
}

#[async_trait]
pub trait Files: Send + Sync {
    /// Stops reading once the file has shown itself to have more than `limit` bytes.
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError>;

    async fn upload(&self, to: &Recipient, upload: Upload) -> Result<(), SendError>;
}

pub struct Upload {
    pub name: String,
    pub content: Bytes,
    pub shown_as: Presentation,
}

#[async_trait]
pub trait Typist: Send + Sync {
    /// Shows that the bot is typing, for about five seconds.
    async fn typing(&self, to: &Recipient) -> Result<(), SendError>;
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub text: TextLimit,
    pub pace: Option<Pace>,
}

impl Limits {
    pub const NONE: Self = Self { text: TextLimit { units: usize::MAX, styles: usize::MAX }, pace: None };
}

#[derive(Clone, Copy)]
pub struct Pace {
    pub overall: Quota,
    pub private_chat: Quota,
    pub group: Quota,
}

#[derive(Debug)]
pub enum LinkError {
    /// Only the owner can mend it, so trying again is pointless.
    Fatal(Problem),
    Passing {
        problem: Problem,
        wait: Option<Duration>,
    },
}

impl LinkError {
    pub fn into_problem(self) -> Problem {
        match self {
            Self::Fatal(problem) | Self::Passing { problem, .. } => problem,
        }
    }
}

#[derive(Debug)]
pub enum DownloadError {
    /// Holds the limit in bytes, which may be the platform's own.
    TooLarge(u64),
    Passing(Problem),
    Permanent(Problem),
}

#[derive(Debug)]
pub enum SendError {
    RetryAfter(Duration),
    Moved(ChatId),
    /// The formatting was refused; the bare text may pass.
    Markup(Problem),
    Passing(Problem),
    Permanent(Problem),
}
