//! What Slack and Mattermost have in common: channels whose threads hang from a first message, ids that must be looked
//! up, a socket that keeps nothing while it is down, and a history to catch up from.

mod backlog;
mod decode;
mod event;
mod listen;
mod memo;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::header::DATE;

pub use event::*;
use memo::Memo;

use crate::message::{ChatKind, Identity, Recipient};
use crate::platform::kit::Socket;
use crate::platform::kit::web::Answer;
use crate::platform::{Fault, LinkError};

/// The part that each platform writes itself.
#[async_trait]
pub trait Service: Send + Sync {
    async fn sign_in(&self) -> Result<Login, Fault>;

    /// Returns once events flow.
    async fn connect(&self, heartbeat: Duration) -> Result<Socket, LinkError>;

    fn hear(&self, frame: &[u8], me: &Me, heard: &mut Heard);

    /// A message's text, taken apart at its mentions.
    fn pieces(&self, text: &str, me: &Me) -> Vec<Piece>;

    async fn history(&self, source: &Source, since: Timestamp, me: &Me) -> Result<Found, Fault>;

    async fn person(&self, id: &str) -> Result<Person, Fault>;

    async fn channel(&self, id: &str) -> Result<Channel, Fault>;

    /// The first message of a thread, unless it is gone.
    async fn root(&self, channel: &str, id: &str) -> Result<Option<Post>, Fault>;

    /// Opens the bot's private channel with a person.
    async fn open(&self, person: &str, me: &Me) -> Result<String, Fault>;
}

pub struct Login {
    pub me: Me,
    pub identity: Identity,
    /// By the platform's clock, which is the one that its history goes by.
    pub at: Timestamp,
}

#[derive(Clone)]
pub struct Me {
    pub id: String,
    pub name: String,
}

pub struct Team {
    platform: &'static str,
    service: Arc<dyn Service>,
    heartbeat: Duration,
    /// A mention outside any thread begins one.
    replies_in_thread: bool,
    me: Memo<Me>,
    people: Memo<Person>,
    channels: Memo<Channel>,
    roots: Memo<Option<Post>>,
    private_channels: Memo<String>,
}

impl Team {
    pub fn new(
        platform: &'static str,
        service: Arc<dyn Service>,
        heartbeat_seconds: Option<NonZeroU32>,
        replies_in_thread: bool,
    ) -> Self {
        let heartbeat = Duration::from_secs(heartbeat_seconds.map_or(30, NonZeroU32::get).into());
        let (me, people, channels, roots, private_channels) = Default::default();
        Self { platform, service, heartbeat, replies_in_thread, me, people, channels, roots, private_channels }
    }

    pub async fn me(&self) -> Result<Me, Fault> {
        self.me.get("", async { Ok(self.service.sign_in().await?.me) }).await
    }

    /// The channel in which to write there.
    pub async fn channel_of(&self, to: &Recipient) -> Result<String, Fault> {
        let id = to.chat.id.as_str();
        let private = || self.private_channels.get(id, async { self.service.open(id, &self.me().await?).await });
        match (to.context(), to.chat.kind) {
            (Some(channel), _) => Ok(channel),
            (None, ChatKind::Private) => private().await,
            // Where all ids look alike, a person who has never written is taken for a group.
            (None, ChatKind::Group) => match self.channels.get(id, self.service.channel(id)).await {
                Err(refusal @ Fault::Refused(_)) => private().await.map_err(|fault| match fault {
                    Fault::Refused(_) => refusal,
                    fault => fault,
                }),
                channel => channel.map(|_| id.to_owned()),
            },
        }
    }
}

/// When the platform gave this answer.
pub fn time_of(answer: &Answer) -> Timestamp {
    let date = answer.headers.get(DATE).and_then(|date| jiff::fmt::rfc2822::parse(date.to_str().ok()?).ok());
    date.map_or_else(Timestamp::now, |date| date.timestamp())
}
