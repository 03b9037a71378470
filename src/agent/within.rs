//! What a running tool may ask of its turn: calls of its own, which take the same way as the model's.

use async_trait::async_trait;
use parking_lot::Mutex;

use super::turn::Turn;
use crate::config::HookPoint;
use crate::message::text::{head_and_tail, one_line};
use crate::message::{InnerCall, ToolCall, ToolResult};
use crate::store;
use crate::tool::{Answer, Within};

/// In characters. An inner result enters no window, so it can be far larger than one that does.
const ROOM: usize = 1_000_000;
const LONGEST_LOGGED: usize = 2000;
const LONGEST_NAME: usize = 64;
/// What these find is erased with the message or note that it came from, which a copy here would outlive.
const RESULTS_NOT_LOGGED: [&str; 2] = ["session_search", "read_result"];

pub struct Running<'a> {
    pub turn: &'a Turn<'a>,
    pub name: &'a str,
    pub is_inner: bool,
    pub made: Mutex<Vec<InnerCall>>,
}

#[async_trait]
impl Within for Running<'_> {
    fn name(&self) -> &str {
        self.name
    }

    fn is_inner(&self) -> bool {
        self.is_inner
    }

    fn are_results_guarded(&self) -> bool {
        self.turn.agent.hooks.guard(HookPoint::AfterTool)
    }

    fn requests(&self) -> Vec<&str> {
        self.turn.requests()
    }

    async fn call(&self, call: &ToolCall) -> store::Result<ToolResult> {
        let turn = self.turn;
        let call = turn.held_if_early(call.clone(), &self.made.lock());
        turn.progress.call(&call).await;
        let Answer { result, mut changes, notice, .. } = turn.answer_at(&call, ROOM, true).await?;
        turn.progress.result(&result);
        self.log(&call, &result);
        changes.extend(notice.map(|notice| turn.notice(notice)));
        if !changes.is_empty() {
            turn.agent.store.apply_under(&turn.lease, changes).await?;
        }
        Ok(result)
    }
}

impl Running<'_> {
    /// A script can hold secrets, which a model cannot, so its arguments are masked too.
    fn log(&self, call: &ToolCall, result: &ToolResult) {
        let mask = &self.turn.agent.tools.mask;
        let kept = |text: &str| head_and_tail(&mask.apply(text), LONGEST_LOGGED).into_owned();
        let text = if RESULTS_NOT_LOGGED.contains(&call.name.as_str()) { "[Not kept.]" } else { result.text.as_str() };
        self.made.lock().push(InnerCall {
            name: one_line(&mask.apply(&call.name), LONGEST_NAME),
            arguments: kept(&call.arguments),
            text: kept(text),
            is_error: result.is_error,
        });
    }
}
