//! What leaves for a platform.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Chat, InboxId, Language, MessageId, OutgoingFile, ThreadId, Words};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipient {
    pub chat: Chat,
    pub thread: Option<ThreadId>,
    pub reply_to: Option<MessageId>,
    /// Of the message that is being answered. Delivery fills a missing one in from the chat's latest message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<ReplyContext>,
}

/// What an adapter needs to answer a message, such as a channel or a reply token and when it expires. Only that
/// adapter reads it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReplyContext(serde_json::Value);

impl ReplyContext {
    pub fn of(context: impl Serialize) -> Option<Self> {
        serde_json::to_value(context).ok().map(Self)
    }
}

impl Recipient {
    pub fn context<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(&self.context.as_ref()?.0).ok()
    }

    /// For writing there later, unasked.
    pub fn place(self) -> Self {
        Self { reply_to: None, context: None, ..self }
    }
}

/// The same for every attempt at one send, also across restarts, and for no other send. It shows as 16 hex digits.
#[derive(Clone, Copy, Debug)]
pub struct SendKey {
    pub number: u64,
    /// For a platform that tells of a failure only later, in a `Body::Undelivered`.
    pub answers: Option<InboxId>,
}

impl SendKey {
    /// For a send that is not tried again.
    pub fn random() -> Self {
        Self { number: fastrand::u64(..), answers: None }
    }

    /// One of several sends that are made for this one.
    pub fn part(self, index: usize) -> Self {
        // Any odd multiplier keeps keys distinct, and this one spreads them over the low bits too.
        Self { number: self.number.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(index as u64), ..self }
    }
}

impl fmt::Display for SendKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.number)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wording {
    /// The model's words.
    Markdown(String),
    /// Our own, which may quote people and so must not be read as markup.
    Plain(String),
    File(OutgoingFile),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outgoing {
    /// The message whose fate turns to `failed` if this cannot be delivered.
    pub answers: Option<InboxId>,
    pub to: Recipient,
    pub wording: Wording,
    /// A streamed draft that this takes the place of.
    pub replaces: Option<MessageId>,
    pub buttons: Vec<Button>,
    /// An earlier message whose buttons are taken away.
    pub dismisses: Option<MessageId>,
    /// The hooks before delivery have had their say, or must not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_screened: bool,
}

/// Pressing one is the same as sending its command, or else its label. So a platform without buttons loses nothing.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Button {
    pub label: String,
    /// One of more than 64 bytes has the buttons spelt out in the text.
    pub command: Option<String>,
}

/// Where someone can be told something unasked, and in what language.
pub struct Contact {
    pub place: Recipient,
    pub language: Language,
}

impl Contact {
    pub fn tell(&self, words: &Words) -> Outgoing {
        Outgoing::new(self.place.clone(), Wording::Plain(words.say(self.language)))
    }
}

impl Button {
    /// Whether every platform's buttons can carry its command.
    pub fn is_short(&self) -> bool {
        self.command.as_ref().is_none_or(|command| command.len() <= 64)
    }

    /// What whoever presses it says.
    pub fn says(&self) -> String {
        self.command.clone().unwrap_or_else(|| Self::saying_label(&self.label))
    }

    /// A label is the model's own text, so in quotation marks it can never be a command.
    pub fn saying_label(label: &str) -> String {
        format!("\"{label}\"")
    }

    pub fn sending(command: String, label: &Words, language: Language) -> Self {
        Self { label: label.say(language), command: Some(command) }
    }
}

impl Outgoing {
    pub fn new(to: Recipient, wording: Wording) -> Self {
        Self { answers: None, to, wording, replaces: None, buttons: Vec::new(), dismisses: None, is_screened: false }
    }

    pub fn plain(answers: InboxId, to: Recipient, text: impl Into<String>) -> Self {
        Self { answers: Some(answers), ..Self::new(to, Wording::Plain(text.into())) }
    }
}

/// One entry of a platform's command menu.
#[derive(Clone, Copy, Debug)]
pub struct MenuEntry {
    pub name: &'static str,
    /// In the profile's language.
    pub description: &'static str,
    /// For a platform that shows each person the menu in their own.
    pub descriptions: &'static Words,
}
