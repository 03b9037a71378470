//! Who and where. Each id has a type of its own, because a swapped pair of strings would answer the wrong person.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Problem;

const BACKGROUND: &str = "/background/";
const ERRAND: &str = "/errand/";

macro_rules! text_ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(id: impl ToString) -> Self {
                Self(id.to_string())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

text_ids! {
    ProfileName,
    PlatformName,
    /// The bot's own account on a platform.
    AccountId,
    ChatId,
    ThreadId,
    MessageId,
    /// A sender as the platform numbers them.
    UserId,
    /// A sender across platforms, as `owners` lists them: `telegram:1001`.
    PersonId,
    /// Whose data something is: one person's private chats, or one group.
    Audience,
    /// One chat, or one topic in it. Its messages are handled one turn at a time.
    LaneId,
    JobId,
}

/// A stored inbound message. A turn goes by the id of the message that began it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct InboxId(pub i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ConversationId(pub i64);

/// The target under which the log has what people and the bot write. It is off unless it is named.
pub const TEXT_LOG: &str = "text";

impl InboxId {
    /// Puts the id on every line that is logged on the message's way, whatever the log's level.
    pub fn span(self) -> tracing::Span {
        tracing::error_span!("message", trace = self.0)
    }
}

impl PersonId {
    pub fn on(platform: &PlatformName, user: &UserId) -> Self {
        Self(format!("{platform}:{user}"))
    }

    /// Whoever sits at the terminal while the profile has no owner.
    pub fn local() -> Self {
        Self::new("local")
    }
}

impl Audience {
    pub fn person(person: &PersonId) -> Self {
        Self(format!("person:{person}"))
    }

    /// As an owner writes one.
    pub fn parse(name: &str) -> Result<Self, Problem> {
        let is_audience = name.starts_with("person:") || name.starts_with("group:");
        is_audience.then(|| Self::new(name)).ok_or_else(|| {
            Problem::new(
                format!("`{name}` is no audience"),
                "write it as person:telegram:1001 or group:telegram:-100123",
            )
        })
    }

    pub fn is_group(&self) -> bool {
        self.0.starts_with("group:")
    }

    pub fn group(platform: &PlatformName, chat: &ChatId) -> Self {
        Self(format!("group:{platform}:{chat}"))
    }
}

impl LaneId {
    pub fn at(platform: &PlatformName, chat: &ChatId, thread: Option<&ThreadId>) -> Self {
        match thread {
            Some(thread) => Self(format!("{platform}:{chat}:{thread}")),
            None => Self(format!("{platform}:{chat}")),
        }
    }

    /// Where the task that a `/background` in this lane gives is run.
    pub fn background(&self, message: InboxId) -> Self {
        Self(format!("{}{}", self.background_prefix(), message.0))
    }

    pub fn background_prefix(&self) -> String {
        format!("{self}{BACKGROUND}")
    }

    /// How the lanes of all sub-agents that work for this one begin.
    pub fn errand_prefix(&self) -> String {
        format!("{self}{ERRAND}")
    }

    /// Likewise, of those that serve one request.
    pub fn errands_for(&self, root: InboxId) -> String {
        format!("{}{}/", self.errand_prefix(), root.0)
    }

    /// The lane of the chat that this one reports to.
    pub fn foreground(&self) -> Self {
        Self::new(self.0.rsplit_once(BACKGROUND).map_or(self.as_str(), |(chat, _)| chat))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChatKind {
    #[default]
    Private,
    Group,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Chat {
    pub platform: PlatformName,
    pub id: ChatId,
    pub kind: ChatKind,
}

/// What an admitted sender may do. A stranger has no role, and never gets past the `access` stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Owner,
    Member,
}

/// On whose behalf a command or a turn runs.
#[derive(Clone, Debug)]
pub struct Caller {
    pub person: PersonId,
    pub name: String,
    pub role: Role,
    pub audience: Audience,
    pub setting: ChatKind,
    /// Theirs where the platform says, or else the profile's.
    pub language: super::Language,
    /// Each name that the chat and its topic go by, before a move and after.
    pub places: Vec<LaneId>,
    pub overrides: std::sync::Arc<Overrides>,
}

/// How one group, or a sub-agent, differs from the rest of its profile.
#[derive(Clone, Debug, Default, Hash)]
pub struct Overrides {
    pub persona: Option<String>,
    pub model: Option<String>,
    /// The only tools that may be used there.
    pub tools: Option<Vec<String>>,
    pub duty: Option<super::Duty>,
}

impl Caller {
    /// Whether they may change things for everyone in this chat.
    pub fn speaks_for_chat(&self) -> bool {
        self.role == Role::Owner || self.setting == ChatKind::Private
    }
}
