//! Answers the tool calls of a step: cleared by the gate, run, bounded and logged.

use std::borrow::Cow;

use futures_util::future::join_all;
use serde_json::Value;

use super::turn::Turn;
use super::within::Running;
use crate::config::Mask;
use crate::message::text::{head_and_tail, one_line};
use crate::message::{ChatKind, Event, Role, ToolCall, ToolResult};
use crate::store::{self, Change};
use crate::tool::permission::{Clearance, Petition};
use crate::tool::{Answer, Context, Impact, ToolError, Toolbox};

const REQUESTS_REVIEWED: usize = 5;
const LONGEST_ACTIVITY: usize = 70;

impl Turn<'_> {
    /// Says whether a tool has handed the word back to the person.
    pub(super) async fn answer_open_calls(&mut self) -> store::Result<bool> {
        let calls: Vec<ToolCall> =
            self.open_calls().iter().map(|call| self.held_if_early(Toolbox::unwrapped(call), &[])).collect();
        let tools = &self.agent.tools;
        let mut ends_turn = false;
        for together in
            calls.chunk_by(|a, b| tools.impact(a) == Impact::ReadOnly && tools.impact(b) == Impact::ReadOnly)
        {
            let room = self.room_for_a_result().await;
            for call in together {
                self.progress.call(call).await;
            }
            for answer in join_all(together.iter().map(|call| self.answer(call, room))).await {
                let mut answer = answer?;
                self.set_aside_if_large(&mut answer, room);
                self.progress.result(&answer.result);
                ends_turn |= answer.ends_turn;
                answer.changes.push(self.append(Event::ToolAnswered(answer.result)));
                answer.changes.extend(answer.notice.map(|notice| self.notice(notice)));
                self.commit(answer.changes).await?;
            }
        }
        Ok(ends_turn)
    }

    pub(super) async fn answer(&self, call: &ToolCall, room: usize) -> store::Result<Answer> {
        self.answer_at(call, room, false).await
    }

    /// An inner call leaves the mark of the call that makes it, which is what keeps both from running twice.
    pub(super) async fn clear_and_run(&self, call: &ToolCall, room: usize, is_inner: bool) -> store::Result<Answer> {
        let (agent, caller) = (self.agent, &self.route.caller);
        let (impact, step, name) = (agent.tools.impact(call), self.steps(), format!("{}:{}", self.steps(), call.id));
        let is_marked = impact == Impact::External && !is_inner;
        if is_marked && agent.store.has_begun(self.id, &name).await? {
            return Ok(Answer {
                result: ToolResult::unknown(call),
                changes: Vec::new(),
                notice: None,
                ends_turn: false,
            });
        }
        let is_trusted = caller.role == Role::Owner && caller.setting == ChatKind::Private;
        let (origin, lane, conversation) = (&self.origin, &self.lease.lane, self.route.conversation);
        let running = Running { turn: self, name: &name, is_inner, made: Default::default() };
        let context =
            Context { caller, origin, turn: self.id, lane, conversation, is_trusted, room, within: Some(&running) };
        let need = match agent.tools.need(call, context).await {
            Ok(need) => need,
            Err(error) => return Ok(Answer::error(call, error, &agent.tools.mask)),
        };
        let petition = Petition {
            call,
            step,
            need,
            impact,
            context,
            route: &self.route,
            requests: self.requests(),
            progress: self.progress,
        };
        let context = match agent.gate.clear(petition).await? {
            Clearance::Granted { is_trusted } => Context { is_trusted, ..context },
            Clearance::Denied(why) => return Ok(Answer::error(call, ToolError(why), &agent.tools.mask)),
        };
        if is_marked {
            agent.store.apply_under(&self.lease, vec![Change::Begin { turn: self.id, call: name.clone() }]).await?;
            agent.store.sync().await?;
        }
        tracing::debug!(tool = call.name, "running a tool");
        self.progress.activity(&activity(call, &agent.tools.mask));
        let mut answer = agent.tools.answer(call, context).await;
        answer.result.inner = std::mem::take(&mut *running.made.lock());
        Ok(answer)
    }

    fn open_calls(&self) -> Vec<ToolCall> {
        let mut answered = Vec::new();
        for entry in self.own_entries() {
            match &entry.event {
                Event::ToolAnswered(result) => answered.push(&result.call_id),
                Event::Replied(reply) => {
                    return reply.calls.iter().filter(|call| !answered.contains(&&call.id)).cloned().collect();
                }
                Event::Said(_) | Event::Overheard(_) | Event::Attached(_) | Event::Note(_) => break,
            }
        }
        Vec::new()
    }

    pub(super) fn requests(&self) -> Vec<&str> {
        if let Some(errand) = self.origin.errand() {
            return errand.requests.iter().map(String::as_str).collect();
        }
        let said = self
            .entries
            .iter()
            .rev()
            .filter_map(|entry| if let Event::Said(said) = &entry.event { Some(said.text.as_str()) } else { None });
        let mut requests: Vec<&str> = said.take(REQUESTS_REVIEWED).collect();
        requests.reverse();
        requests
    }

    fn set_aside_if_large(&self, Answer { result, changes, .. }: &mut Answer, room: usize) {
        let Cow::Owned(short) = head_and_tail(&result.text, room) else { return };
        let name = format!("r{}-{}", self.route.conversation.0, self.next_seq());
        let pointer =
            format!("{short}\n[Shortened. The tool read_result with id \"{name}\" and an offset reads the rest.]");
        let text = std::mem::replace(&mut result.text, pointer);
        changes.push(Change::SetAside { audience: self.route.caller.audience.clone(), name, text });
    }
}

/// The tool, and the argument that says most about the call.
pub fn activity(call: &ToolCall, mask: &Mask) -> String {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let telling = ["command", "query", "pattern", "path", "urls", "prompt", "goal", "action"]
        .iter()
        .find_map(|key| arguments.get(key));
    let telling = telling.and_then(|value| value.get(0).unwrap_or(value).as_str()).unwrap_or_default();
    one_line(&mask.apply(&format!("{} {telling}", call.name)), LONGEST_ACTIVITY)
}
