//! A conversation as the requests, replies, calls and results that made it, rebuilt by the code that builds requests.

use serde_json::{Value, json};

use super::context::history;
use super::prompt;
use crate::message::{Event, ToolCall, View};
use crate::model::Message;
use crate::store::{Entry, Record};

/// How far back a request goes when the view that it was made from is lost.
const TURNS_GUESSED: usize = 20;

/// One object for each, oldest first.
pub fn trajectory(record: &Record) -> impl Iterator<Item = Value> {
    record.entries.iter().enumerate().flat_map(move |(index, entry)| {
        let steps = match &entry.event {
            Event::Replied(reply) => {
                let mut steps = vec![
                    ("request", request(record, record.entries.split_at(index).0, entry)),
                    ("reply", json!({"text": reply.text, "native": reply.native})),
                ];
                steps.extend(reply.calls.iter().map(|made| ("call", call(made))));
                steps
            }
            Event::ToolAnswered(answered) => vec![("result", json!(answered))],
            _ => Vec::new(),
        };
        steps.into_iter().map(|(kind, mut step)| {
            (step["type"], step["turn"], step["seq"]) = (kind.into(), entry.turn.0.into(), entry.seq.into());
            step
        })
    })
}

fn request(Record { prompt, tools, view, .. }: &Record, before: &[Entry], reply: &Entry) -> Value {
    let is_exact = prompt.is_some() && reply.seq >= view.rewritten_at.max(view.from);
    let view = if is_exact {
        view.clone()
    } else {
        let earliest = before.chunk_by(|a, b| a.turn == b.turn).rev().take(TURNS_GUESSED).last();
        let from = earliest.and_then(<[_]>::first).map_or(0, |first| first.seq);
        View { from, withdrawn: view.withdrawn.clone(), ..View::default() }
    };
    // A turn is withdrawn only once it has failed.
    let view = View { withdrawn: view.withdrawn.iter().copied().filter(|turn| *turn != reply.turn).collect(), ..view };
    let messages: Vec<Value> = history(before, &view, reply.turn).messages.iter().map(message).collect();
    let system =
        prompt.as_ref().map(|kept| if view.hides_notes { prompt::without_notes(&kept.system) } else { &kept.system });
    json!({"exact": is_exact, "system": system, "tools": tools, "messages": messages})
}

fn message(message: &Message) -> Value {
    match message {
        Message::User { text, images } => json!({"role": "user", "text": text, "images": images}),
        Message::Assistant(reply) => {
            let calls: Vec<Value> = reply.calls.iter().map(call).collect();
            json!({"role": "assistant", "text": reply.text, "calls": calls, "native": reply.native})
        }
        Message::Tool(answered) => {
            let mut message = json!(answered);
            message["role"] = "tool".into();
            message
        }
    }
}

fn call(call: &ToolCall) -> Value {
    json!({"call_id": call.id, "name": call.name, "arguments": call.arguments})
}
