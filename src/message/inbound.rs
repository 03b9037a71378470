//! What arrives from a platform, in the terms that all platforms share.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Chat, ChatId, ChatKind, InboxId, MessageId, Recipient, ThreadId, UserId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inbound {
    /// Equal for every delivery of one event, and for no other event on the same account.
    pub key: String,
    pub chat: Chat,
    pub thread: Option<ThreadId>,
    pub id: MessageId,
    pub sender: Sender,
    pub sent_at: Timestamp,
    pub body: Body,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sender {
    pub id: UserId,
    pub name: String,
    pub kind: SenderKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SenderKind {
    Person,
    /// The platform does not say who it was, so no individual's rights apply.
    #[default]
    Anonymous,
    /// Whoever runs `talaria` on this machine.
    Local,
    OtherBot,
    ThisBot,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Message(Content),
    Edit,
    ChatMoved {
        from: ChatId,
        to: ChatId,
    },
    /// Not a message, or not one that the adapter can read; says what it was.
    Unreadable(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Content {
    pub text: String,
    pub addressee: Addressee,
    pub quote: Option<Quote>,
    /// What kinds of thing came with it: `photo`, `voice message`.
    pub attachments: Vec<String>,
    /// The sender's app has evidently cut one message into several, and this may not be the last.
    pub more_coming: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Addressee {
    /// A mention of this bot, a reply to it, or a command that names it.
    ThisBot,
    /// A reply to another bot, or a command that names one.
    OtherBot,
    #[default]
    Anyone,
}

/// The message that another one replies to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub speaker: String,
    pub text: String,
}

/// An inbound event that the store has.
#[derive(Clone, Debug)]
pub struct Received {
    pub id: InboxId,
    pub inbound: Inbound,
}

impl Received {
    pub fn content(&self) -> Option<&Content> {
        match &self.inbound.body {
            Body::Message(content) => Some(content),
            Body::Edit | Body::ChatMoved { .. } | Body::Unreadable(_) => None,
        }
    }

    /// Where its answer goes. In a group the answer is a reply, so that everyone sees what it answers.
    pub fn recipient(&self) -> Recipient {
        let Inbound { chat, thread, id, .. } = &self.inbound;
        let reply_to = (chat.kind == ChatKind::Group).then(|| id.clone());
        Recipient { chat: chat.clone(), thread: thread.clone(), reply_to }
    }
}
