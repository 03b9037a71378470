//! What a running tool may ask of its turn: calls of its own, which take the same way as the model's.

use async_trait::async_trait;

use super::turn::Turn;
use crate::message::{ToolCall, ToolResult};
use crate::store;
use crate::tool::{Answer, Within};

/// In characters. An inner result enters no window, so it can be far larger than one that does.
const ROOM: usize = 1_000_000;

pub struct Running<'a> {
    pub turn: &'a Turn<'a>,
    pub name: &'a str,
    pub is_inner: bool,
}

#[async_trait]
impl Within for Running<'_> {
    fn name(&self) -> &str {
        self.name
    }

    fn is_inner(&self) -> bool {
        self.is_inner
    }

    fn requests(&self) -> Vec<&str> {
        self.turn.requests()
    }

    async fn call(&self, call: &ToolCall) -> store::Result<ToolResult> {
        let turn = self.turn;
        turn.progress.call(call).await;
        let Answer { result, mut changes, notice, .. } = turn.answer_at(call, ROOM, true).await?;
        turn.progress.result(&result);
        changes.extend(notice.map(|notice| turn.notice(notice)));
        if !changes.is_empty() {
            turn.agent.store.apply_under(&turn.lease, changes).await?;
        }
        Ok(result)
    }
}
