//! A sub-agent's task. It is stored, so its serialised form is a data format.

use serde::{Deserialize, Serialize};

use super::{ChatKind, ConversationId, Inbound, InboxId, LaneId, Run};

const REPORT: &str = "errand-report:";

/// It enters as a message from whoever began its parent's turn, and so with the rights that they have when it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Errand {
    pub text: String,
    pub duty: Duty,
    /// The parent's, which a webhook makes stricter than its chat's.
    pub setting: ChatKind,
    pub parent: InboxId,
    /// The request that all its ancestors serve.
    pub root: InboxId,
    /// The lane of the chat, or of the job, that it works for.
    pub home: LaneId,
    /// Where its result goes as a message, if its parent does not wait for it.
    pub reports_to: Option<LaneId>,
    /// The job's run that it is a part of.
    pub run: Option<Run>,
    /// What people had asked of its parent, since `text` is only a model's word.
    pub requests: Vec<String>,
}

/// How a sub-agent's turn differs from its parent's.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Duty {
    pub role: String,
    pub instructions: String,
    /// Its role's list and all that bind its parent. A tool must be on every one.
    pub tool_lists: Vec<Vec<String>>,
    /// From one.
    pub depth: u32,
    pub billed_to: ConversationId,
}

impl Errand {
    /// `message` is the errand's own.
    pub fn report(&self, message: &Inbound, text: String) -> Inbound {
        Inbound { key: format!("{REPORT}{}:{}", self.root.0, message.key), ..message.follow_up(text) }
    }

    /// A turn that a report begins serves the old request, so that no chain of reports is endless.
    pub fn root_of(origin: &Inbound, turn: InboxId) -> InboxId {
        let reported = || origin.key.strip_prefix(REPORT)?.split(':').next()?.parse().ok().map(InboxId);
        origin.errand().map(|errand| errand.root).or_else(reported).unwrap_or(turn)
    }
}
