//! The traits through which lower modules reach higher ones.

use async_trait::async_trait;

use super::{
    AccountId, Audience, Contact, Inbound, Language, MessageId, PersonId, Problem, Recipient, ToolCall, ToolResult,
};

/// Where an adapter hands in what it receives.
#[async_trait]
pub trait Inbox: Send + Sync {
    /// Returns once the events would survive a power cut. Only then may the platform be told that they arrived.
    async fn accept(&self, account: &AccountId, events: Vec<Inbound>) -> Result<(), Problem>;

    /// Says that the link works.
    async fn connected(&self, identity: &Identity);

    /// All that `advance` has stored for this account, or the thousand most recent.
    async fn cursors(&self, account: &AccountId) -> Result<Cursors, Problem>;

    /// Records how far the adapter has got. Called after `accept`, it can only fall behind, and repeats are dropped.
    async fn advance(&self, account: &AccountId, cursors: Cursors) -> Result<(), Problem>;
}

/// An adapter's own names and values.
pub type Cursors = std::collections::HashMap<String, String>;

/// What lower modules need to know of the owners.
#[async_trait]
pub trait OwnerContact: Send + Sync {
    /// The first of them who has a private chat.
    async fn contact(&self) -> Option<Contact>;

    async fn private_chat(&self) -> Option<Recipient> {
        Some(self.contact().await?.place)
    }

    /// The last that anyone's platform has named, or else the profile's.
    async fn language_of(&self, person: &PersonId) -> Language;

    fn first_audience(&self) -> Audience;

    fn includes(&self, person: &PersonId) -> bool;
}

/// Who a bot is on its platform.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub account: AccountId,
    pub handle: String,
    /// With a code appended, a link that opens a private chat and sends `/start CODE`.
    pub start_link: Option<String>,
    /// A setting on the platform's side that keeps group talk from the bot.
    pub deaf_in_groups: Option<Problem>,
    /// The scopes, intents and permissions that the bot lacks.
    pub faults: Vec<Problem>,
    /// A link that adds the bot to a server or a team.
    pub invite: Option<String>,
}

impl Identity {
    /// For a platform inside this process.
    pub fn internal(name: &str) -> Self {
        Self { account: AccountId::new(name), handle: name.into(), ..Self::default() }
    }
}

/// Shows a reply while it is being written.
#[async_trait]
pub trait Progress: Send + Sync {
    fn text(&self, _delta: &str) {}

    /// What was shown so far is void: the reply is being asked for again.
    fn restart(&self) {}

    /// A tool is being run.
    fn activity(&self, _step: &str) {}

    /// The model has asked for a call, which may yet be refused.
    async fn call(&self, _call: &ToolCall) {}

    fn result(&self, _result: &ToolResult) {}

    /// The model has answered once more.
    fn used(&self, _tokens: Tokens) {}

    /// The turn is, or is no longer, waiting for a person.
    fn waiting(&self, _is_waiting: bool) {}

    /// Ends the draft, and returns the message that the finished text should replace.
    async fn finish(&self) -> Option<MessageId> {
        None
    }
}

#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Tokens {
    /// Cached ones included.
    pub input: u32,
    pub cached: u32,
    pub output: u32,
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.cached = self.cached.saturating_add(more.cached);
        self.output = self.output.saturating_add(more.output);
    }
}

/// For replies that nobody watches.
pub struct Unwatched;

impl Progress for Unwatched {}
