//! Standard output as a platform, so that `talaria chat` takes the same way as every other message.

use std::convert::Infallible;

use async_trait::async_trait;
use jiff::Timestamp;
use tokio::io::AsyncWriteExt;

use super::{Limits, LinkError, Platform, SendError};
use crate::message::*;

pub const NAME: &str = "terminal";
pub const SENDER: &str = "local";

pub struct Terminal {
    /// Tells apart terminals that are open at the same time.
    pub chat: ChatId,
}

impl Terminal {
    pub fn typed(&self, text: String) -> Inbound {
        let key = format!("{:032x}", fastrand::u128(..));
        Inbound {
            id: MessageId::new(&key),
            key,
            chat: Chat { platform: PlatformName::new(NAME), id: self.chat.clone(), kind: ChatKind::Private },
            title: None,
            thread: None,
            sender: Sender { id: UserId::new(SENDER), name: String::new(), kind: SenderKind::Local, language: None },
            sent_at: Timestamp::now(),
            context: None,
            body: Body::Message(Content { text, ..Content::default() }),
        }
    }
}

#[async_trait]
impl Platform for Terminal {
    fn limits(&self) -> Limits {
        Limits::NONE
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        Ok(Identity::internal(NAME))
    }

    /// The command that owns the terminal reads it, since only it knows when to prompt.
    async fn listen(&self, _: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        std::future::pending().await
    }

    async fn send(&self, _: &Recipient, text: &RichText, _: SendKey) -> Result<MessageId, SendError> {
        // A model's escape sequences must not drive the terminal.
        let text = text.unstyled().replace(|c: char| c.is_control() && c != '\n' && c != '\t', "") + "\n";
        let mut stdout = tokio::io::stdout();
        let written = async { stdout.write_all(text.as_bytes()).await.and(stdout.flush().await) }.await;
        written.map(|()| MessageId::default()).map_err(|error| {
            SendError::Permanent(Problem::new(
                format!("cannot write to the terminal: {error}"),
                "run `talaria chat` again",
            ))
        })
    }

    fn serves(&self, chat: &ChatId) -> bool {
        *chat == self.chat
    }
}
