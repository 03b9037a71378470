//! What a session tells of its conversation. As JSON these are the events of `talaria chat --json`, so a data format.

use serde::Serialize;
use serde_json::Value;

use crate::agent::activity;
use crate::config::Mask;
use crate::message::{Event, Problem, ToolCall, ToolResult};
use crate::store::{Decision, Entry};
use crate::tool::Toolbox;

/// Secrets are masked in all of it. The rest is as the model or a tool wrote it, control characters included.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Update {
    /// By the person. Only the past has these.
    Said {
        text: String,
    },
    /// More of a reply, in Markdown.
    Text {
        text: String,
    },
    /// The `Text` since the last streamed `Message` is void.
    Restart,
    /// One message in full. If `is_streamed`, it is the reply that the `Text` before it was the start of.
    Message {
        text: String,
        is_markdown: bool,
        is_streamed: bool,
        choices: Vec<String>,
    },
    ToolCall {
        id: String,
        name: String,
        title: String,
        arguments: Value,
    },
    ToolResult {
        id: String,
        name: String,
        text: String,
        is_error: bool,
    },
    Approval(Question),
    /// All that was sent has been dealt with.
    Done(Outcome),
}

/// A call that waits for leave. It is answered by sending one of its commands.
#[derive(Clone, Debug, Serialize)]
pub struct Question {
    pub code: String,
    /// The id of its `ToolCall`.
    pub call: String,
    pub tool: String,
    pub text: String,
    /// Whether it can be approved for good.
    pub may_stand: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    Answered,
    Stopped,
    Failed(Problem),
}

impl Question {
    pub(super) fn about(decision: Decision) -> Self {
        let Decision { code, call_id: call, tool, reason: text, .. } = decision;
        Self { code, call, tool, text, may_stand: false }
    }

    pub fn approval(&self) -> String {
        format!("/approve {}", self.code)
    }

    pub fn standing_approval(&self) -> String {
        self.approval() + " always"
    }

    pub fn denial(&self) -> String {
        format!("/deny {}", self.code)
    }
}

impl Update {
    pub(super) fn call(id: String, call: &ToolCall, mask: &Mask) -> Self {
        let arguments = serde_json::from_str(&mask.apply(&call.arguments)).unwrap_or_default();
        Self::ToolCall { id, name: call.name.clone(), title: activity(call, mask), arguments }
    }

    pub(super) fn result(id: String, ToolResult { name, text, is_error, .. }: ToolResult, mask: &Mask) -> Self {
        Self::ToolResult { id, name, text: mask.apply(&text).into(), is_error }
    }

    pub(super) fn replay(entries: Vec<Entry>, mask: &Mask) -> Vec<Self> {
        let (mut updates, mut step) = (Vec::new(), 0);
        for Entry { seq, event, .. } in entries {
            match event {
                Event::Said(said) => updates.push(Self::Said { text: mask.apply(said.typed_and_added().0).into() }),
                Event::Replied(reply) => {
                    step = seq;
                    if !reply.text.is_empty() {
                        let text = mask.apply(&reply.text).into();
                        updates.push(Self::Message {
                            text,
                            is_markdown: true,
                            is_streamed: false,
                            choices: Vec::new(),
                        });
                    }
                    let calls = reply.calls.iter().map(Toolbox::unwrapped);
                    updates.extend(calls.map(|call| Self::call(format!("{step}-{}", call.id), &call, mask)));
                }
                Event::ToolAnswered(result) => {
                    updates.push(Self::result(format!("{step}-{}", result.call_id), result, mask));
                }
                Event::Overheard(_) | Event::Attached(_) | Event::Note(_) => {}
            }
        }
        updates
    }
}
