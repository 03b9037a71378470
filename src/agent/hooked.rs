//! The hooks round a tool call and at the end of a turn. They wrap the gate and the loop, which know nothing of them.

use serde::{Deserialize, Serialize};

use super::turn::Turn;
use super::{Agent, Finished, Steering, Submission, TurnEnd};
use crate::config::HookPoint;
use crate::message::{Event, Outgoing, Problem, ToolCall, ToolResult, Wording, words};
use crate::model::ModelError;
use crate::plugin::Scene;
use crate::store::{self, Change};
use crate::tool::{Answer, ToolError};

const WITHHELD: &str = "A check withheld your answer to that. Do not take it up again unasked.";

#[derive(Serialize, Deserialize)]
struct Text {
    text: String,
}

impl Turn<'_> {
    pub(super) async fn answer_at(&self, call: &ToolCall, room: usize, is_inner: bool) -> store::Result<Answer> {
        let hooks = &self.agent.hooks;
        if call.flaw.is_none() && (hooks.watch(HookPoint::BeforeTool) || hooks.watch(HookPoint::AfterTool)) {
            return Box::pin(self.answer_between_hooks(call.clone(), room, is_inner)).await;
        }
        self.clear_and_run(call, room, is_inner).await
    }

    /// The gate comes after a rewrite, so that an owner approves the call that will run.
    async fn answer_between_hooks(&self, mut call: ToolCall, room: usize, is_inner: bool) -> store::Result<Answer> {
        let (hooks, mask, caller) = (&self.agent.hooks, &self.agent.tools.mask, &self.route.caller);
        if let Err(Problem { cause, .. }) = hooks.before_tool(self.id, caller, &mut call).await {
            let answer = Answer::error(&call, ToolError(cause.clone()), mask);
            return Ok(Answer { changes: vec![Change::Annotate { message: self.id, note: cause }], ..answer });
        }
        let mut answer = self.clear_and_run(&call, room, is_inner).await?;
        match hooks.after_tool(self.id, caller, &call, &answer.result.text, answer.result.is_error).await {
            Ok(text) => answer.result.text = mask.apply(&text).into_owned(),
            Err(Problem { cause, .. }) => {
                let withheld =
                    ToolResult::error(&call, format!("the call is over, but its result is withheld: {cause}"));
                answer.result = ToolResult { inner: answer.result.inner, ..withheld };
                answer.changes.push(Change::Annotate { message: self.id, note: cause });
            }
        }
        Ok(answer)
    }
}

impl Agent {
    /// `run`, and then the hooks at the end of a turn.
    pub async fn take_turn(&self, submission: Submission<'_>, steering: &dyn Steering) -> store::Result<Finished> {
        let scene = self.hooks.watch(HookPoint::TurnEnd).then(|| Scene::of(Some(submission.turn), &submission.caller));
        let finished = Box::pin(self.run(submission, steering)).await?;
        Ok(if let Some(scene) = scene { Box::pin(self.end_turn(scene, finished)).await } else { finished })
    }

    /// The answer is not yet stored, so a rewrite reaches both the chat and the log.
    async fn end_turn(&self, scene: Scene, Finished { end, mut changes }: Finished) -> Finished {
        let turn = scene.message;
        let outcome = match end {
            TurnEnd::Answered => "answered",
            TurnEnd::OutOfSteps => "out_of_steps",
            TurnEnd::Failed(_) => "failed",
        };
        let answer = changes.iter().find_map(|change| match change {
            Change::Append { event: Event::Replied(reply), .. } => Some(reply.text.clone()),
            _ => None,
        });
        let said = Text { text: answer.unwrap_or_default() };
        let is_emptied = |new: &Text| new.text.trim().is_empty() && !said.text.is_empty();
        let fault = |new: &Text| is_emptied(new).then_some("an answer cannot be empty; block it instead");
        match self.hooks.run(HookPoint::TurnEnd, scene.with("outcome", outcome), &said, fault).await {
            Ok(Text { text }) => {
                changes.iter_mut().filter(|_| text != said.text).for_each(|change| reword(change, &text));
                Finished { end, changes }
            }
            Err(Problem { cause, .. }) if said.text.is_empty() => {
                changes.extend(turn.map(|message| Change::Annotate { message, note: cause }));
                Finished { end, changes }
            }
            Err(problem) => {
                let end = TurnEnd::Failed(ModelError::blocked(words::ANSWER_WITHHELD, problem));
                Finished { end, changes: changes.into_iter().filter_map(withheld).collect() }
            }
        }
    }
}

fn reword(change: &mut Change, text: &str) {
    match change {
        Change::Say(Outgoing { wording: Wording::Markdown(old), .. }) => text.clone_into(old),
        Change::Append { event: Event::Replied(reply), .. } => (reply.text, reply.native) = (text.to_owned(), None),
        _ => {}
    }
}

fn withheld(change: Change) -> Option<Change> {
    match change {
        Change::Say(_) => None,
        Change::Append { conversation, turn, event: Event::Replied(_) } => {
            Some(Change::Append { conversation, turn, event: Event::Note(WITHHELD.into()) })
        }
        other => Some(other),
    }
}
