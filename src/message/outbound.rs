//! What leaves for a platform.

use serde::{Deserialize, Serialize};

use super::{Chat, InboxId, MessageId, ThreadId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipient {
    pub chat: Chat,
    pub thread: Option<ThreadId>,
    pub reply_to: Option<MessageId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wording {
    /// The model's words.
    Markdown(String),
    /// Our own, which may quote people and so must not be read as markup.
    Plain(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outgoing {
    /// The message whose fate turns to `failed` if this cannot be delivered.
    pub answers: Option<InboxId>,
    pub to: Recipient,
    pub wording: Wording,
    /// A streamed draft that this takes the place of.
    pub replaces: Option<MessageId>,
}

impl Outgoing {
    pub fn plain(answers: InboxId, to: Recipient, text: impl Into<String>) -> Self {
        Self { answers: Some(answers), to, wording: Wording::Plain(text.into()), replaces: None }
    }
}

/// One entry of a platform's command menu.
#[derive(Clone, Copy, Debug)]
pub struct MenuEntry {
    pub name: &'static str,
    pub description: &'static str,
}
