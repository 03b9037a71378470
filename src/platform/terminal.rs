//! Someone at this machine as a platform, so that the terminal, editors and programs take the way of every other message.

use std::collections::HashMap;
use std::convert::Infallible;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::{DownloadError, Files, Limits, LinkError, Platform, SendError, Sight, Upload, Viewer, Whole};
use crate::message::*;

pub const NAME: &str = "terminal";
pub const SENDER: &str = "local";

pub enum Shown {
    Sight(InboxId, Sight),
    Message(Box<Outgoing>),
}

/// A file that goes with a message.
pub struct File {
    pub name: String,
    pub media_type: String,
    pub content: Vec<u8>,
}

pub struct Terminal {
    /// Tells apart those that are open at the same time.
    chat: ChatId,
    show: Box<dyn Fn(Shown) + Send + Sync>,
    /// Kept until they are downloaded, which is once.
    files: Mutex<HashMap<String, Vec<u8>>>,
}

impl Terminal {
    /// `show` must not block.
    pub fn new(chat: ChatId, show: impl Fn(Shown) + Send + Sync + 'static) -> Self {
        Self { chat, show: Box::new(show), files: Mutex::default() }
    }

    pub fn typed(&self, text: String, files: Vec<File>) -> Inbound {
        let (key, attachments) = (fresh_id(), files.into_iter().map(|file| self.attach(file)).collect());
        Inbound {
            id: MessageId::new(&key),
            key,
            chat: Chat { platform: PlatformName::new(NAME), id: self.chat.clone(), kind: ChatKind::Private },
            title: None,
            thread: None,
            sender: Sender { id: UserId::new(SENDER), kind: SenderKind::Local, ..Sender::default() },
            sent_at: Timestamp::now(),
            context: None,
            body: Body::Message(Content { text, attachments, ..Content::default() }),
        }
    }

    fn attach(&self, File { name, media_type, content }: File) -> Attachment {
        let file = RemoteFile { id: fresh_id(), name, media_type, size: Some(content.len() as u64) };
        self.files.lock().insert(file.id.clone(), content);
        Attachment { kind: AttachmentKind::File, detail: file.name.clone(), file: Some(file) }
    }
}

fn fresh_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

#[async_trait]
impl Platform for Terminal {
    fn limits(&self) -> Limits {
        Limits::NONE
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        Ok(Identity::internal(NAME))
    }

    /// Whoever opened it hands in what is typed.
    async fn listen(&self, _: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        std::future::pending().await
    }

    async fn send(&self, to: &Recipient, text: &RichText, _: SendKey) -> Result<MessageId, SendError> {
        (self.show)(Shown::Message(Box::new(Outgoing::new(to.clone(), Wording::Plain(text.unstyled())))));
        Ok(MessageId::default())
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }

    fn viewer(&self) -> Option<&dyn Viewer> {
        Some(self)
    }

    fn serves(&self, chat: &ChatId) -> bool {
        *chat == self.chat
    }
}

#[async_trait]
impl Viewer for Terminal {
    fn see(&self, _: &Recipient, turn: InboxId, sight: Sight) {
        (self.show)(Shown::Sight(turn, sight));
    }

    async fn show(&self, message: Whole) -> Result<(), SendError> {
        (self.show)(Shown::Message(Box::new(message.outgoing)));
        Ok(())
    }
}

#[async_trait]
impl Files for Terminal {
    async fn download(&self, file: &RemoteFile, _: u64) -> Result<Vec<u8>, DownloadError> {
        let gone = || Problem::new("the file went with the program that attached it", "attach it again");
        self.files.lock().remove(&file.id).ok_or_else(|| DownloadError::Permanent(gone()))
    }

    async fn upload(&self, _: &Recipient, _: Upload) -> Result<(), SendError> {
        Err(SendError::Permanent(Problem::new("a terminal carries no files", "open it in the workspace")))
    }
}
