//! The `clarify` tool. It ends the turn, and the person's choice arrives as their next message, so nothing waits.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Impact, Output, Tool, ToolError, parse, spec};
use crate::message::text::one_line;
use crate::message::{Button, Outgoing, ToolSpec, Wording};
use crate::store::Change;

const MOST_CHOICES: usize = 10;
const LONGEST_CHOICE: usize = 100;

pub struct Clarify;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    question: String,
    /// Up to ten short answers to pick from.
    choices: Option<Vec<String>>,
}

#[async_trait]
impl Tool for Clarify {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>(
            "clarify",
            "Ask the user a question, with buttons for the choices, and wait for their answer.",
        )
    }

    fn impact(&self) -> Impact {
        Impact::Transactional
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { question, choices } = parse(arguments)?;
        let choices = choices.unwrap_or_default();
        if question.trim().is_empty() || choices.len() > MOST_CHOICES {
            return Err(ToolError(format!("give a question, and at most {MOST_CHOICES} choices")));
        }
        let labels = choices.iter().map(|choice| one_line(choice, LONGEST_CHOICE)).filter(|label| !label.is_empty());
        let buttons = labels.map(|label| Button { label, command: None }).collect();
        let question = Outgoing {
            answers: Some(context.turn),
            buttons,
            ..Outgoing::new(context.origin.recipient(), Wording::Markdown(question))
        };
        let text = "Asked. The answer will be the user's next message.".into();
        Ok(Output { text, changes: vec![Change::Say(question)], notice: None, ends_turn: true })
    }
}
