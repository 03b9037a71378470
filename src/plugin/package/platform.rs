//! A plugin as a platform. Messages are pulled, and the cursor that acknowledges them is given back only once they
//! are stored.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::program::{PLATFORM, Plugin};
use crate::config::{PlatformManifest, mask};
use crate::message::text::one_line;
use crate::message::*;
use crate::platform::{Limits, LinkError, Platform, SendError};

const CURSOR: &str = "cursor";
const WAIT: Duration = Duration::from_secs(25);
const PATIENCE: Duration = Duration::from_secs(30);
const MOST_AT_ONCE: usize = 100;
/// These bound what a plugin costs that floods, or that does not wait.
const PAUSE_PER_MESSAGE: Duration = Duration::from_millis(10);
const PAUSE_WHEN_IDLE: Duration = Duration::from_secs(1);
const LONGEST_TEXT: usize = 64 << 10;
const LONGEST_ID: usize = 256;

pub struct Bridge {
    pub plugin: Arc<Plugin>,
    pub shape: PlatformManifest,
}

#[derive(Deserialize)]
struct Account {
    account: AccountId,
    handle: Option<String>,
}

#[derive(Deserialize)]
struct Batch {
    #[serde(default)]
    messages: Vec<Posted>,
    cursor: Option<String>,
}

#[derive(Deserialize)]
struct Posted {
    id: MessageId,
    sender: UserId,
    text: String,
    name: Option<String>,
    group: Option<ChatId>,
    title: Option<String>,
    thread: Option<ThreadId>,
    /// In seconds since 1970.
    time: Option<i64>,
    #[serde(default)]
    verified: bool,
    #[serde(default)]
    mentions_bot: bool,
}

#[derive(Deserialize)]
struct Receipt {
    id: Option<MessageId>,
    retry_after: Option<u32>,
    refused: Option<String>,
}

impl Bridge {
    async fn ask<T: DeserializeOwned>(&self, verb: &str, arguments: Value, limit: Duration) -> Result<T, Problem> {
        let tool = format!("{PLATFORM}{verb}");
        serde_json::from_value(self.plugin.ask(&tool, arguments, limit).await?)
            .map_err(|why| Plugin::misfit(&tool, why))
    }

    fn inbound(&self, posted: Posted) -> Result<Inbound, Problem> {
        let Posted { id, sender, text, name, group, title, thread, time, verified, mentions_bot } = posted;
        let kind = if group.is_some() { ChatKind::Group } else { ChatKind::Private };
        let chat = group.unwrap_or_else(|| ChatId::new(&sender));
        let ids = [id.as_str(), sender.as_str(), chat.as_str()].into_iter().chain(thread.iter().map(ThreadId::as_str));
        if ids.into_iter().any(|id| id.is_empty() || id.len() > LONGEST_ID || id.contains(char::is_control)) {
            return Err(Plugin::misfit("platform_receive", format!("an id must be 1 to {LONGEST_ID} plain bytes")));
        }
        let addressee = if mentions_bot { Addressee::ThisBot } else { Addressee::Anyone };
        let body = match text.len() > LONGEST_TEXT {
            true => Body::Unreadable("a text of more than 64 KiB".into()),
            false => Body::Message(Content { text, addressee, ..Content::default() }),
        };
        Ok(Inbound {
            key: format!("{chat}\n{id}"),
            chat: Chat { platform: PlatformName::new(self.plugin.name()), id: chat, kind },
            title: title.map(|title| one_line(&title, LONGEST_ID)),
            thread,
            id,
            sender: Sender {
                name: one_line(name.as_deref().unwrap_or(sender.as_str()), LONGEST_ID),
                id: sender,
                kind: if verified { SenderKind::Person } else { SenderKind::Anonymous },
                language: None,
            },
            sent_at: time.and_then(|time| Timestamp::from_second(time).ok()).unwrap_or_else(Timestamp::now),
            context: None,
            body,
        })
    }
}

#[async_trait]
impl Platform for Bridge {
    fn limits(&self) -> Limits {
        Limits { text: TextLimit { units: self.shape.max_bytes, styles: usize::MAX }, pace: None }
    }

    fn size(&self, text: &RichText) -> usize {
        text.unstyled().len()
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        let Account { account, handle } = self.ask("identify", json!({}), PATIENCE).await?;
        let handle = one_line(&mask(handle.as_deref().unwrap_or(account.as_str())), LONGEST_ID);
        Ok(Identity { account, handle, ..Identity::default() })
    }

    async fn listen(&self, inbox: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        let identity = self.identify().await?;
        let mut stored = inbox.cursors(&identity.account).await?.remove(CURSOR);
        // The first call does not wait, so that a link that works is soon known to.
        let mut wait = Duration::ZERO;
        loop {
            let (began, arguments) = (Instant::now(), json!({CURSOR: stored, "wait": wait.as_secs()}));
            let Batch { messages, cursor } = self.ask("receive", arguments, wait + PATIENCE).await?;
            let count = messages.len();
            if count > MOST_AT_ONCE {
                return Err(Plugin::misfit("platform_receive", format!("it has over {MOST_AT_ONCE} messages")).into());
            }
            if count > 0 {
                let events = messages.into_iter().map(|posted| self.inbound(posted)).collect::<Result<_, _>>()?;
                inbox.accept(&identity.account, events).await?;
            }
            if let Some(cursor) = cursor.filter(|cursor| Some(cursor) != stored.as_ref()) {
                inbox.advance(&identity.account, Cursors::from([(CURSOR.into(), cursor.clone())])).await?;
                stored = Some(cursor);
            }
            if std::mem::replace(&mut wait, WAIT).is_zero() {
                inbox.connected(&identity).await;
            } else {
                sleep_until(began + if count == 0 { PAUSE_WHEN_IDLE } else { PAUSE_PER_MESSAGE * count as u32 }).await;
            }
        }
    }

    async fn send(&self, to: &Recipient, text: &RichText, key: SendKey) -> Result<MessageId, SendError> {
        let arguments = json!({
            "chat": to.chat.id, "is_group": to.chat.kind == ChatKind::Group, "thread": to.thread,
            "reply_to": to.reply_to, "text": text.unstyled(), "key": key.to_string(),
        });
        match self.ask("send", arguments, PATIENCE).await.map_err(SendError::Passing)? {
            Receipt { refused: Some(why), .. } => {
                let cause = format!("the plugin {} refused it: {}", self.plugin.name(), one_line(&mask(&why), 400));
                Err(SendError::Permanent(Problem::new(cause, "check the plugin's settings")))
            }
            Receipt { retry_after: Some(seconds), .. } => {
                Err(SendError::RetryAfter(Duration::from_secs(seconds.into())))
            }
            Receipt { id, .. } => Ok(id.unwrap_or_else(|| MessageId::new(key))),
        }
    }
}
