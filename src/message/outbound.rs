//! What leaves for a platform.

use serde::{Deserialize, Serialize};

use super::{Chat, InboxId, Language, MessageId, OutgoingFile, ThreadId, Words};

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
}

/// Pressing one is the same as sending its command, or else its label. So a platform without buttons loses nothing.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Button {
    pub label: String,
    /// At most 64 bytes.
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
    pub fn sending(command: String, label: &Words, language: Language) -> Self {
        Self { label: label.say(language), command: Some(command) }
    }
}

impl Outgoing {
    pub fn new(to: Recipient, wording: Wording) -> Self {
        Self { answers: None, to, wording, replaces: None, buttons: Vec::new(), dismisses: None }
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
