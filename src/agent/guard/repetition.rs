//! Breaks loops: the same call with the same result again and again, or nothing but errors.

use crate::message::{Reply, ToolCall, ToolResult};
use crate::model::{Failure, Message, ModelError};

const SAME_RESULTS_ALLOWED: usize = 3;
const WARNINGS_ALLOWED: usize = 2;
const FAILING_STEPS_ALLOWED: usize = 6;
const WARNING: &str = "you have made this very call several times, with the same result. Do something else, or answer with what you have.";

/// One reply's calls, and their results.
struct Step<'a> {
    calls: &'a [ToolCall],
    results: Vec<&'a ToolResult>,
}

/// Marks a repeat so that it is not run and the model is told why. A model that will not be told fails the turn.
pub fn flag(reply: &mut Reply, turn: &[Message]) -> Result<(), ModelError> {
    if reply.calls.is_empty() {
        return Ok(());
    }
    let steps = steps_since_a_person_spoke(turn);
    if steps.iter().rev().take_while(|step| step.results.iter().all(|result| result.is_error)).count()
        >= FAILING_STEPS_ALLOWED
    {
        return Err(
            Failure::Stuck.because(format!("the model's tool calls failed {FAILING_STEPS_ALLOWED} times in a row"))
        );
    }
    let same_call = |(a, b): (&ToolCall, &ToolCall)| a.name == b.name && a.arguments == b.arguments;
    let is_repeat =
        |step: &&Step| step.calls.len() == reply.calls.len() && step.calls.iter().zip(&reply.calls).all(same_call);
    let was_warned = |step: &&Step| step.calls.iter().any(|call| call.flaw.as_deref() == Some(WARNING));
    let (warned, ran): (Vec<&Step>, Vec<&Step>) = steps.iter().rev().take_while(is_repeat).partition(was_warned);
    if warned.len() >= WARNINGS_ALLOWED {
        return Err(Failure::Stuck.because("the model kept repeating one tool call"));
    }
    let texts = |step: &Step<'_>| step.results.iter().map(|result| result.text.clone()).collect::<Vec<_>>();
    if ran
        .get(..SAME_RESULTS_ALLOWED)
        .is_some_and(|latest| latest.windows(2).all(|pair| texts(pair[0]) == texts(pair[1])))
    {
        reply.calls.iter_mut().for_each(|call| call.flaw = Some(WARNING.into()));
    }
    Ok(())
}

fn steps_since_a_person_spoke(turn: &[Message]) -> Vec<Step<'_>> {
    let mut steps: Vec<Step> = Vec::new();
    for message in turn {
        match message {
            Message::User { .. } => steps.clear(),
            Message::Assistant(reply) => steps.push(Step { calls: &reply.calls, results: Vec::new() }),
            Message::Tool(result) => steps.last_mut().into_iter().for_each(|step| step.results.push(result)),
        }
    }
    steps
}
