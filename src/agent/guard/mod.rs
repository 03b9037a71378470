//! Guardrails: a wrapper that turns what weak models really send into what the loop can rely on.
//!
//! A reply that gets through has text or calls; each call has a name, an id of its own and a JSON object for
//! arguments; and no markup for a call is left in its text.

mod calls;
mod repetition;
mod rescue;
mod screen;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;

use crate::config::Guardrails;
use crate::message::{Progress, Reply, ToolSpec};
use crate::model::{Completion, End, Failure, Message, Model, ModelError, Purpose, Request, Room, Route};

const RESPOND: &str = "respond";

pub struct Guarded {
    pub model: Arc<dyn Model>,
    pub settings: Guardrails,
}

/// Why a reply is asked for again.
enum Slip {
    Blank,
    Garbled,
    Skipped(String),
}

impl Slip {
    /// What the model is told after its `nth` slip, and none once it has had its chances.
    fn nudge(&self, nth: usize) -> Option<String> {
        match (self, nth) {
            (Self::Blank, 1) => Some("Your last reply was empty. Answer the message above.".into()),
            (Self::Garbled, 1..=3) => Some(
                "Your last tool call could not be read. Make it again with complete, valid JSON, or answer in words."
                    .into(),
            ),
            (Self::Skipped(tool), 1) => Some(format!("Please call {tool} before you answer.")),
            (Self::Skipped(tool), 2) => Some(format!("You have not called {tool}. Call it now.")),
            (Self::Skipped(tool), 3) => {
                Some(format!("Stop. Your next reply must be a call to {tool} and nothing else."))
            }
            _ => None,
        }
    }

    fn error(&self) -> ModelError {
        match self {
            Self::Blank => Failure::Blank.because("the model's reply was empty, twice"),
            Self::Garbled => Failure::Stuck.because("the model kept writing tool calls that cannot be read"),
            Self::Skipped(tool) => Failure::Stuck
                .because(format!("the model would not call {tool}, which guardrails.required_steps names")),
        }
    }
}

#[async_trait]
impl Model for Guarded {
    async fn complete(&self, request: Request<'_>, progress: &dyn Progress) -> Result<Completion, ModelError> {
        let with_respond = (self.settings.respond_tool.0 && request.route.purpose == Purpose::Turn)
            .then(|| request.tools.iter().cloned().chain([respond()]).collect());
        let request = Request { tools: with_respond.as_ref().unwrap_or(request.tools), ..request };
        // An answer given too early will be thrown away, so it is not shown either.
        let screen = screen::Screen::new(progress, self.skipped_step(request).is_some());
        let (mut nudged, mut slips): (Option<Vec<Message>>, _) = (None, 0);
        loop {
            let messages = nudged.as_deref().unwrap_or(request.messages);
            let mut completion = self.model.complete(Request { messages, ..request }, &screen).await?;
            let Err(slip) = self.tidy(&mut completion, request) else {
                repetition::flag(&mut completion.reply, this_turn(request))?;
                // A signature can cover all that came before it, and the nudge will not be there next time.
                completion.reply.native.take_if(|_| nudged.is_some());
                return Ok(completion);
            };
            screen.restart();
            slips += 1;
            nudged = Some(with_nudge(request.messages, &slip.nudge(slips).ok_or_else(|| slip.error())?));
        }
    }

    async fn room(&self, route: &Route) -> Room {
        self.model.room(route).await
    }
}

impl Guarded {
    fn tidy(&self, Completion { reply, end, .. }: &mut Completion, request: Request) -> Result<(), Slip> {
        let as_sent = (reply.text.trim().to_owned(), reply.calls.clone());
        rescue::calls_in_text(reply, request.tools).map_err(|rescue::Garbled| Slip::Garbled)?;
        calls::make_valid(&mut reply.calls, *end == End::Length);
        if self.settings.respond_tool.0 {
            take_response(reply)?;
        }
        reply.text = reply.text.trim_start_matches(['\n', '\r']).trim_end().to_owned();
        if calls::differs(reply, &as_sent.0, &as_sent.1) {
            // What the provider signed is no longer what is stored.
            reply.native = None;
        }
        match self.skipped_step(request) {
            _ if !reply.calls.is_empty() => Ok(()),
            Some(tool) => Err(Slip::Skipped(tool.clone())),
            None if reply.text.is_empty() => Err(Slip::Blank),
            None => Ok(()),
        }
    }

    fn skipped_step(&self, request: Request) -> Option<&String> {
        first_not_done(self.settings.required_steps.0.iter(), request)
            .filter(|_| request.route.purpose == Purpose::Turn && request.route.caller.overrides.duty.is_none())
    }
}

fn this_turn(request: Request<'_>) -> &[Message] {
    request.messages.get(request.turn_start..).unwrap_or_default()
}

fn first_not_done<'a>(mut tools: impl Iterator<Item = &'a String>, request: Request) -> Option<&'a String> {
    let has_worked = |tool: &String| {
        this_turn(request)
            .iter()
            .any(|message| matches!(message, Message::Tool(result) if result.name == *tool && !result.is_error))
    };
    tools.find(|tool| !has_worked(tool))
}

/// Some small models cannot choose between a call and words, but do well if words are one more tool.
fn respond() -> ToolSpec {
    let parameters = json!({"type": "object", "properties": {"message": {"type": "string"}}, "required": ["message"]});
    ToolSpec {
        name: RESPOND.into(),
        description: "Send your answer to the user. Use it when no other tool is needed.".into(),
        parameters,
    }
}

fn take_response(reply: &mut Reply) -> Result<(), Slip> {
    for call in reply.calls.extract_if(.., |call| call.name == RESPOND) {
        let arguments: serde_json::Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        let message = arguments["message"].as_str().ok_or(Slip::Garbled)?;
        if reply.text.trim() != message.trim() {
            reply.text.extend(["\n\n", message]);
        }
    }
    Ok(())
}

/// Nudges are never stored, so the next request still extends the one before the slip.
fn with_nudge(messages: &[Message], nudge: &str) -> Vec<Message> {
    let mut messages = messages.to_vec();
    match messages.last_mut() {
        Some(Message::User { text, .. }) => text.push_str(&format!("\n\n[{nudge}]")),
        Some(Message::Tool(result)) => result.text.push_str(&format!("\n\n[{nudge}]")),
        Some(Message::Assistant(_)) | None => messages.push(Message::user(format!("[{nudge}]"))),
    }
    messages
}
