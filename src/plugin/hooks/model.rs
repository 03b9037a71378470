//! The hooks before and after a model call, as a wrapper round the model.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Hooks, Scene};
use crate::config::HookPoint::{AfterModel, BeforeModel, TurnEnd};
use crate::message::{Problem, Progress, Reply, Unwatched, words};
use crate::model::{Completion, Message, Model, ModelError, Purpose, Request, Room, Route};

const RESHAPED: &str = "a rewrite may change texts and arguments, but not the number of messages or calls";

struct Hooked {
    model: Arc<dyn Model>,
    hooks: Arc<Hooks>,
}

#[derive(Serialize, Deserialize)]
struct Asked {
    system: String,
    messages: Vec<Spoken>,
}

#[derive(Serialize, Deserialize)]
struct Spoken {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    role: String,
    text: String,
    #[serde(default)]
    calls: Vec<Called>,
}

#[derive(Serialize, Deserialize)]
struct Called {
    #[serde(default)]
    name: String,
    arguments: Map<String, Value>,
}

impl Hooks {
    /// The model itself, unless a hook has to do with it.
    pub fn around(self: &Arc<Self>, model: Arc<dyn Model>) -> Arc<dyn Model> {
        if self.watch(BeforeModel) || self.watch(AfterModel) || self.guard(TurnEnd) {
            Arc::new(Hooked { model, hooks: self.clone() })
        } else {
            model
        }
    }
}

#[async_trait]
impl Model for Hooked {
    async fn complete(&self, request: Request<'_>, progress: &dyn Progress) -> Result<Completion, ModelError> {
        let rewritten = if self.hooks.watch(BeforeModel) { Some(self.before(request).await?) } else { None };
        let request = rewritten.as_ref().map_or(request, |(system, messages)| Request { system, messages, ..request });
        // A draft would show what a guard has yet to judge.
        let is_held = self.hooks.guard(AfterModel) || self.hooks.guard(TurnEnd);
        let mut completion = self.model.complete(request, if is_held { &Unwatched } else { progress }).await?;
        if self.hooks.watch(AfterModel) {
            let said = Spoken::reply("", &completion.reply);
            let fault = |new: &Spoken| match new.calls.len() {
                count if count != said.calls.len() => Some(RESHAPED),
                0 if new.text.trim().is_empty() => Some("a reply cannot be empty; block it instead"),
                _ => None,
            };
            let new = self.hooks.run(AfterModel, scene(request.route), &said, fault).await.map_err(blocked)?;
            new.put_in(&mut completion.reply);
        }
        Ok(completion)
    }

    async fn room(&self, route: &Route) -> Room {
        self.model.room(route).await
    }
}

impl Hooked {
    /// Nothing is stored, so the cache holds as long as the hooks always rewrite the same text in the same way.
    async fn before(&self, request: Request<'_>) -> Result<(String, Vec<Message>), ModelError> {
        let asked =
            Asked { system: request.system.into(), messages: request.messages.iter().map(Spoken::of).collect() };
        let shape = |asked: &Asked| Vec::from_iter(asked.messages.iter().map(|message| message.calls.len()));
        let fault = |new: &Asked| (shape(new) != shape(&asked)).then_some(RESHAPED);
        let new = self.hooks.run(BeforeModel, scene(request.route), &asked, fault).await.map_err(blocked)?;
        let mut messages = request.messages.to_vec();
        for (message, new) in messages.iter_mut().zip(new.messages) {
            match message {
                Message::User { text, .. } => *text = new.text,
                Message::Tool(result) => result.text = new.text,
                Message::Assistant(reply) => new.put_in(reply),
            }
        }
        Ok((new.system, messages))
    }
}

impl Spoken {
    fn of(message: &Message) -> Self {
        match message {
            Message::User { text, .. } => Self { role: "user".into(), text: text.clone(), calls: Vec::new() },
            Message::Tool(result) => Self { role: "tool".into(), text: result.text.clone(), calls: Vec::new() },
            Message::Assistant(reply) => Self::reply("assistant", reply),
        }
    }

    fn reply(role: &str, reply: &Reply) -> Self {
        let calls =
            reply.calls.iter().map(|call| Called { name: call.name.clone(), arguments: call.parsed_arguments() });
        Self { role: role.into(), text: reply.text.clone(), calls: calls.collect() }
    }

    fn put_in(self, reply: &mut Reply) {
        let mut has_changed = std::mem::replace(&mut reply.text, self.text) != reply.text;
        for (call, new) in reply.calls.iter_mut().zip(self.calls) {
            has_changed |= call.set_arguments(new.arguments);
        }
        // What the provider signed holds the old words.
        reply.native.take_if(|_| has_changed);
    }
}

fn scene(route: &Route) -> Scene {
    let purpose = if let Purpose::Side(purpose) = route.purpose { purpose } else { "turn" };
    Scene::of(route.turn, &route.caller).with("purpose", purpose)
}

fn blocked(problem: Problem) -> ModelError {
    ModelError::blocked(words::REQUEST_BLOCKED, problem)
}
