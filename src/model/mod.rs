//! Language models behind one trait: wire formats, failover and budgets.
//! Invariant: wire types stay inside `format`, no call is made without a reservation, and errors hold no secret.

mod catalogue;
mod endpoint;
mod error;
mod failover;
pub mod format;
mod keys;
mod ledger;
mod meter;
mod probe;
mod provider;
mod studio;
mod tailor;
mod vendor;

use async_trait::async_trait;

pub use endpoint::{Endpoint, WantedModel};
pub use error::{Failure, ModelError};
pub use failover::Models;
pub use ledger::{BudgetLine, Ledger};
pub use provider::Provider;
pub use studio::{Studio, Work};
pub use vendor::Vendor;

use crate::message::text::tokens_in;
use crate::message::{
    Caller, ConversationId, Image, InboxId, ModelChoice, Progress, Reply, Tokens, ToolList, ToolResult,
};

/// About what the major providers count for a photo.
const IMAGE_TOKENS: u32 = 1600;
/// What a chat template adds to each message.
const MESSAGE_TOKENS: u32 = 4;

#[async_trait]
pub trait Model: Send + Sync {
    async fn complete(&self, request: Request<'_>, progress: &dyn Progress) -> Result<Completion, ModelError>;

    async fn room(&self, route: &Route) -> Room;
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a ToolList,
    pub messages: &'a [Message],
    /// The index of the first message of the turn in progress.
    pub turn_start: usize,
    pub route: &'a Route,
}

/// Which model is asked, and who pays.
#[derive(Clone, Debug)]
pub struct Route {
    pub choice: ModelChoice,
    pub purpose: Purpose,
    /// Keeps a conversation on one key and one cache.
    pub conversation: ConversationId,
    pub caller: Caller,
    pub job: Option<String>,
    /// The turn that the call is made for, if any.
    pub turn: Option<InboxId>,
    /// Lowers the cap on the reply.
    pub max_output: u32,
}

impl Route {
    /// For a call that belongs to no conversation.
    pub fn new(caller: Caller, purpose: Purpose) -> Self {
        Self {
            choice: ModelChoice::default(),
            purpose,
            conversation: ConversationId(0),
            caller,
            job: None,
            turn: None,
            max_output: u32::MAX,
        }
    }

    /// A sub-agent's calls count to the conversation that it works for.
    fn billed_to(&self) -> ConversationId {
        self.caller.overrides.duty.as_ref().map_or(self.conversation, |duty| duty.billed_to)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Turn,
    /// Work that nobody reads as it is written, which the side model takes.
    Side(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub tokens: u32,
    /// How much of it a reply may take.
    pub output: u32,
    /// More than `tokens` while that is only the least that the server might have.
    pub at_most: u32,
}

/// The tokens that a request may have.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// With the first choice of model. A conversation is compacted to fit this.
    pub usual: u32,
    /// Less while a smaller fallback answers or the window is not known. Nothing is given up for good to fit this.
    pub now: u32,
}

impl Room {
    pub const ENDLESS: Self = Self { usual: u32::MAX, now: u32::MAX };

    pub fn at_most(self, tokens: u32) -> Self {
        Self { usual: self.usual.min(tokens), now: self.now.min(tokens) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User { text: String, images: Vec<Image> },
    Assistant(Reply),
    Tool(ToolResult),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Completion {
    pub reply: Reply,
    pub end: End,
    pub usage: Usage,
    /// The model that answered, if it was not the first choice.
    pub fallback: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum End {
    #[default]
    Done,
    /// The model ran out of room.
    Length,
    /// A content filter stopped it.
    Filtered,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// The whole prompt, what was read from and written to the cache included.
    pub input: u32,
    pub cached: u32,
    pub cache_written: u32,
    /// Reasoning included.
    pub output: u32,
    /// Where the provider names its own charge.
    pub dollars: Option<f64>,
}

impl Usage {
    pub fn tokens(self) -> Tokens {
        Tokens { input: self.input, cached: self.cached, output: self.output }
    }
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new() }
    }

    pub fn tokens(&self) -> u32 {
        MESSAGE_TOKENS
            + match self {
                Self::User { text, images } => tokens_in(text) + images.iter().map(|_| IMAGE_TOKENS).sum::<u32>(),
                Self::Assistant(reply) => reply_tokens(reply),
                Self::Tool(result) => tokens_in(&result.text),
            }
    }
}

impl Request<'_> {
    /// A guess at its size, made before any provider has counted.
    pub fn tokens(&self) -> u32 {
        tokens_in(self.system) + self.tools.tokens() + self.messages.iter().map(Message::tokens).sum::<u32>()
    }
}

fn reply_tokens(reply: &Reply) -> u32 {
    tokens_in(&reply.text) + reply.calls.iter().map(|call| MESSAGE_TOKENS + tokens_in(&call.arguments)).sum::<u32>()
}
