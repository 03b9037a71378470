//! What arrives from a platform, in the terms that all platforms share.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Attachment, Chat, ChatId, ChatKind, InboxId, Language, MessageId, Outgoing, Recipient, ThreadId, UserId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inbound {
    /// Equal for every delivery of one event, and for no other event on the same account.
    pub key: String,
    pub chat: Chat,
    /// A group's name.
    pub title: Option<String>,
    pub thread: Option<ThreadId>,
    pub id: MessageId,
    pub sender: Sender,
    pub sent_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<super::ReplyContext>,
    pub body: Body,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sender {
    pub id: UserId,
    pub name: String,
    pub kind: SenderKind,
    /// From `Language::from_tag`, where the platform says. Without one the profile's applies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub language: Option<Language>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SenderKind {
    Person,
    /// The person whom the platform names as the bot's maker. That gives no rights once the profile has an owner.
    BotMaker,
    /// The platform does not say who it was, so no individual's rights apply.
    #[default]
    Anonymous,
    /// Whoever runs `talaria` on this machine.
    Local,
    /// Another profile of this daemon, handing over a task.
    Profile,
    OtherBot,
    ThisBot,
}

impl SenderKind {
    /// Whether the platform vouches for one person.
    pub fn is_person(self) -> bool {
        matches!(self, Self::Person | Self::BotMaker)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Message(Content),
    /// New content for the event with the key `of`.
    Edit {
        of: String,
        content: Content,
    },
    /// The message of the event with the key `of` has been deleted.
    Recall {
        of: String,
    },
    /// What is left of a message that was recalled before it had a fate.
    Erased,
    /// A job is due.
    Run(Box<super::Run>),
    /// A turn has started a sub-agent.
    Errand(Box<super::Errand>),
    /// The bot has been added to the chat.
    Joined,
    /// It is bound to a profile that cannot take it.
    Misrouted {
        is_for_us: bool,
        problem: super::Problem,
    },
    ChatMoved {
        from: ChatId,
        to: ChatId,
    },
    /// Not a message, or not one that the adapter can read; says what it was.
    Unreadable(String),
    /// A message that is encrypted for others than the bot.
    Encrypted(super::Problem),
    /// A message that may not be from whom it names.
    Unverified(super::Problem),
    /// The platform took a send, and now says that it did not arrive.
    Undelivered {
        answers: Option<InboxId>,
        problem: super::Problem,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Content {
    pub text: String,
    pub addressee: Addressee,
    pub quote: Option<Quote>,
    pub attachments: Vec<Attachment>,
    pub quoted_attachments: Vec<Attachment>,
    /// Shared by the messages that were sent as one album.
    pub album: Option<String>,
    /// The sender's app has evidently cut one message into several, and this may not be the last.
    pub more_coming: bool,
    /// The text is what a button says, and the message's id is that of the message with the button.
    pub is_press: bool,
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
            Body::Edit { .. } | Body::Recall { .. } | Body::Erased | Body::Run(_) | Body::Errand(_) => None,
            Body::Joined | Body::Misrouted { .. } | Body::ChatMoved { .. } | Body::Unreadable(_) => None,
            Body::Encrypted(_) | Body::Unverified(_) | Body::Undelivered { .. } => None,
        }
    }

    /// The key of the event that this edits or recalls.
    pub fn amends(&self) -> Option<&str> {
        if let Body::Edit { of, .. } | Body::Recall { of } = &self.inbound.body { Some(of) } else { None }
    }

    pub fn recipient(&self) -> Recipient {
        self.inbound.recipient()
    }

    /// A reply to a press also takes away the buttons, which have done their job.
    pub fn reply(&self, text: impl Into<String>) -> Outgoing {
        let dismisses = self.content().is_some_and(|content| content.is_press).then(|| self.inbound.id.clone());
        Outgoing { dismisses, ..Outgoing::plain(self.id, self.recipient(), text) }
    }
}

impl Inbound {
    /// Where its answer goes. In a group the answer is a reply, so that everyone sees what it answers.
    pub fn recipient(&self) -> Recipient {
        let reply_to = (self.chat.kind == ChatKind::Group && !self.id.as_str().is_empty()).then(|| self.id.clone());
        Recipient { chat: self.chat.clone(), thread: self.thread.clone(), reply_to, context: self.context.clone() }
    }

    /// For a platform on which commands begin with another `mark`.
    pub fn spell_command_with_slash(&mut self, mark: char) {
        let (Body::Message(content) | Body::Edit { content, .. }) = &mut self.body else { return };
        // A button in words is copied whole, label and all: `Approve: !approve CODE`.
        let is_opening =
            |before: &str| before.is_empty() || before.strip_suffix(": ").is_some_and(super::words::is_label);
        let (before, name) = content.text.split_once(mark).unwrap_or_default();
        if is_opening(before) && name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            content.text = format!("{before}/{name}");
        }
    }

    /// The job's run that this is, or that this sub-agent works for.
    pub fn run(&self) -> Option<&super::Run> {
        if let Body::Run(run) = &self.body { Some(run) } else { self.errand()?.run.as_ref() }
    }

    pub fn errand(&self) -> Option<&super::Errand> {
        if let Body::Errand(errand) = &self.body { Some(errand) } else { None }
    }

    /// A sub-agent, a job's run and a task from another profile have no later turn to hear a report. One that was begun
    /// for them would be an ordinary turn, free of their limits.
    pub fn has_later_turns(&self) -> bool {
        !matches!(self.body, Body::Run(_) | Body::Errand(_)) && self.sender.kind != SenderKind::Profile
    }

    /// A further message in the same sender's name, to take up something that this one began.
    pub fn follow_up(&self, text: String) -> Self {
        let body = Body::Message(Content { text, addressee: Addressee::ThisBot, ..Content::default() });
        Self { key: format!("follow-up:{:032x}", fastrand::u128(..)), sent_at: Timestamp::now(), body, ..self.clone() }
    }
}
