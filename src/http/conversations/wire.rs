//! What the routes of conversations take and give. The comments go into the OpenAPI document.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Mask;
use crate::message::FeedEvent;
use crate::store::{Decision, FeedEntry, WebChat};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewConversation {
    /// Unset, the first message's opening words.
    pub title: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Conversation {
    id: String,
    title: Option<String>,
    #[schemars(with = "String")]
    created_at: Timestamp,
    #[schemars(with = "String")]
    active_at: Timestamp,
    /// A message still waits for its `done`.
    is_busy: bool,
    /// Stream from here to get only what is new.
    last_event: i64,
}

#[derive(Deserialize, JsonSchema)]
pub struct ListPage {
    /// The id of the last conversation on the page before.
    pub after: Option<String>,
    /// From 1 to 1000; 100 unless given.
    pub limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub struct Conversations {
    pub data: Vec<Conversation>,
    pub has_more: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct EventPage {
    /// Only events with a lower id.
    pub before: Option<i64>,
    /// From 1 to 1000; 100 unless given.
    pub limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub struct Transcript {
    #[serde(flatten)]
    pub conversation: Conversation,
    pub approvals: Vec<Approval>,
    /// Oldest first.
    pub events: Vec<StoredEvent>,
    /// There are earlier events.
    pub has_more: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Approval {
    code: String,
    tool: String,
    /// A JSON object, as text.
    arguments: String,
    reason: String,
}

#[derive(Serialize, JsonSchema)]
pub struct StoredEvent {
    id: i64,
    #[schemars(with = "String")]
    time: Timestamp,
    #[serde(flatten)]
    event: FeedEvent,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMessage {
    #[serde(default)]
    pub text: String,
    #[serde(default)]
    pub attachments: Vec<NewFile>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFile {
    pub name: String,
    /// Unset, it is guessed from the name.
    pub media_type: Option<String>,
    /// In Base64.
    pub data: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub decision: Choice,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Approve,
    /// Now, and whenever this very call is made again.
    Always,
    Deny,
}

impl From<WebChat> for Conversation {
    fn from(WebChat { id, title, created_at, active_at, is_busy, last_event }: WebChat) -> Self {
        Self { id: id.to_string(), title, created_at, active_at, is_busy, last_event }
    }
}

impl From<FeedEntry> for StoredEvent {
    fn from(FeedEntry { id, at, event }: FeedEntry) -> Self {
        Self { id, time: at, event }
    }
}

impl Approval {
    pub fn of(Decision { code, tool, arguments, reason, .. }: Decision, mask: &Mask) -> Self {
        Self { code, tool, arguments: mask.apply(&arguments).into(), reason: mask.apply(&reason).into() }
    }
}
