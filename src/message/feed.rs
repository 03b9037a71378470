//! What a conversation over HTTP shows its client. These types are stored, and are part of the API.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Button, Fate, Tokens};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FeedEvent {
    /// Something that was posted. One `done` names it later.
    Message { message: String, text: String, files: Vec<FeedFile> },
    /// Something that the bot said, whole.
    Reply {
        text: String,
        /// False for talaria's own words, which may quote people and are to be shown as they are.
        is_markdown: bool,
        /// The streamed draft that this replaces.
        draft: Option<String>,
        /// Pressing one is posting its command, or else its label.
        buttons: Vec<Button>,
        /// The code of the approval that this asks for.
        approval: Option<String>,
        files: Vec<FeedFile>,
    },
    ToolCall {
        call: String,
        name: String,
        /// A JSON object, as text.
        arguments: String,
    },
    ToolResult {
        call: String,
        name: String,
        /// Shortened in the middle if it is long.
        text: String,
        is_error: bool,
    },
    /// A message has its fate, and all that answers it has been said.
    Done {
        message: String,
        fate: Fate,
        stage: String,
        /// For owners only, as the fix is.
        reason: Option<String>,
        fix: Option<String>,
        /// What the log calls it.
        trace: i64,
        /// Of the turn's own model calls since the daemon started.
        usage: Tokens,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FeedFile {
    pub id: String,
    pub name: String,
    pub media_type: String,
    pub size: u64,
}
