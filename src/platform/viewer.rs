//! For platforms inside this process, which show a turn as it happens and need neither rendering nor splitting.
//! Invariant: all that a viewer is given has been masked.

use async_trait::async_trait;

use super::{SendError, Upload};
use crate::message::{InboxId, MessageId, Outgoing, Recipient, Tokens, ToolCall, ToolResult};

#[async_trait]
pub trait Viewer: Send + Sync {
    /// Called from within the turn, so it must not block. A turn that resumes after a crash does not repeat these.
    fn see(&self, to: &Recipient, turn: InboxId, sight: Sight);

    /// Takes the place of `Platform::send`. It comes through the outbox, so any sight but a call may overtake it,
    /// and a crash may repeat it.
    async fn show(&self, message: Whole) -> Result<(), SendError>;
}

#[derive(Clone, Debug)]
pub enum Sight {
    /// More of a reply. The message that `replaces` this draft has the reply in full, and may have more than was seen.
    Text {
        draft: MessageId,
        delta: String,
    },
    /// The draft is void: the reply is being asked for again, and will have a new one.
    Restart {
        draft: MessageId,
    },
    /// The model has asked for it. It may yet need approval.
    Call(ToolCall),
    Result(ToolResult),
    /// A call is, or is no longer, waiting for a person.
    Waiting(bool),
    /// By one model call.
    Used(Tokens),
}

pub struct Whole {
    /// The same for a repeat, and for no other message.
    pub key: String,
    pub outgoing: Outgoing,
    /// Where the wording is a file.
    pub file: Option<Upload>,
}
