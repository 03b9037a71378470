//! Shows a message to the plugins' hooks, before anything is done with its words.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::route::Routed;
use super::stage::{Flow, Stage};
use crate::config::HookPoint;
use crate::conversation::command::{self, When};
use crate::message::{Addressee, Body, ChatKind, Fate, Problem, Quote, Verdict, words};
use crate::plugin::{Hooks, Scene};
use crate::store::{Change, Ending, Result};

pub struct Hook(pub Arc<Hooks>);

#[derive(PartialEq, Serialize, Deserialize)]
struct Written {
    text: String,
    quote: Option<String>,
}

impl Stage for Hook {
    type In = Routed;
    type Out = Routed;

    async fn run(&self, routed: Routed) -> Result<Flow<Routed>> {
        // A broken guard must not take `/stop` and `/why` with it.
        let overtakes = || command::of(&routed.message).is_some_and(|command| command.when == When::AtOnce);
        let is_shown = self.0.watch(HookPoint::Message) && !overtakes();
        Ok(if is_shown { Box::pin(self.show(routed)).await } else { Flow::Next(routed) })
    }
}

impl Hook {
    async fn show(&self, mut routed: Routed) -> Flow<Routed> {
        let (id, is_edit, inbound) =
            (routed.message.id, routed.message.amends().is_some(), &mut routed.message.inbound);
        let (Body::Message(content) | Body::Edit { content, .. }) = &mut inbound.body else {
            return Flow::Next(routed);
        };
        let scene = Scene::of(Some(id), &routed.caller)
            .with("platform", inbound.chat.platform.as_str())
            .with("chat", inbound.chat.id.as_str())
            .with("attachments", content.attachments.len());
        let quote = content.quote.as_ref().map(|quote| quote.text.clone());
        let written = Written { text: content.text.clone(), quote };
        match self.0.run(HookPoint::Message, scene, &written, |_| None).await {
            Ok(new) if new == written => Flow::Next(routed),
            Ok(Written { text, quote }) => {
                content.text = text;
                content.quote = content.quote.take().zip(quote).map(|(old, text)| Quote { text, ..old });
                routed.changes.push(Change::Reword { message: id, inbound: inbound.clone() });
                Flow::Next(routed)
            }
            Err(Problem { cause, fix }) => {
                let is_for_us = inbound.chat.kind == ChatKind::Private || content.addressee == Addressee::ThisBot;
                let ending = Ending::from(Verdict::new(Fate::Refused, "hook", cause).fix(fix));
                Flow::End(match is_for_us && !is_edit && routed.may_speak {
                    true => ending.replying(&routed.message, words::MESSAGE_BLOCKED.say(routed.caller.language)),
                    false => ending,
                })
            }
        }
    }
}
