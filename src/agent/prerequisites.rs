//! Holds a call back until the tools that `guardrails.prerequisites` names for it have worked in its turn.

use super::turn::Turn;
use crate::message::{Event, InnerCall, ToolCall};

impl Turn<'_> {
    /// `unlogged` are the calls that a running script has made so far.
    pub(super) fn held_if_early(&self, mut call: ToolCall, unlogged: &[InnerCall]) -> ToolCall {
        let is_among = |tool: &str, calls: &[InnerCall]| calls.iter().any(|made| made.name == tool && !made.is_error);
        let is_logged = |tool: &str| {
            self.own_entries().any(|entry| {
                matches!(&entry.event, Event::ToolAnswered(result)
                    if (result.name == tool && !result.is_error) || is_among(tool, &result.inner))
            })
        };
        let mut needed = self.agent.prerequisites.get(&call.name).into_iter().flat_map(|tools| &tools.0);
        if let Some(tool) = needed.find(|tool| !is_among(tool, unlogged) && !is_logged(tool)) {
            call.flaw.get_or_insert_with(|| format!("call {tool} first."));
        }
        call
    }
}
