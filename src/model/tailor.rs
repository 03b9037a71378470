//! Fits a history, which any mix of models may have written, to the one that is about to read it.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{Endpoint, Message};
use crate::message::{Reply, ToolSpec};

/// Leaves out what other models signed, and gives each call an id that this provider accepts and no other call has.
pub fn history(messages: &[Message], endpoint: &Endpoint) -> Vec<Message> {
    let label = endpoint.label();
    let (mut taken, mut renamed) = (HashSet::new(), HashMap::new());
    let mut tailored = messages.to_vec();
    for message in &mut tailored {
        match message {
            Message::Assistant(reply) => {
                reply.native.take_if(|native| native.model != label);
                renamed.clear();
                for call in &mut reply.calls {
                    // Signed data names its calls by their ids, and those are the provider's own.
                    let is_accepted = reply.native.is_some() || is_portable(&call.id, endpoint);
                    if !is_accepted || taken.contains(&call.id) {
                        let mut fresh = (taken.len()..).map(|number| format!("t{number:08}"));
                        let fresh = fresh.find(|id| !taken.contains(id)).unwrap_or_default();
                        renamed.insert(std::mem::replace(&mut call.id, fresh.clone()), fresh);
                    }
                    taken.insert(call.id.clone());
                }
            }
            Message::Tool(result) => {
                if let Some(fresh) = renamed.get(&result.call_id) {
                    result.call_id.clone_from(fresh);
                }
            }
            Message::User { .. } => {}
        }
    }
    tailored
}

fn is_portable(id: &str, endpoint: &Endpoint) -> bool {
    if endpoint.vendor.strict_turns {
        return id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric());
    }
    (1..=40).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

/// For a server with no native tool calls: the tools go in the system prompt, and calls and results become text.
pub fn tools_as_text(system: &str, tools: &[ToolSpec], messages: Vec<Message>) -> (String, Vec<Message>) {
    let mut as_text: Vec<Message> = Vec::new();
    for message in messages {
        let (more, more_images) = match message {
            Message::Assistant(reply) => {
                as_text.push(Message::Assistant(Reply { text: with_calls(&reply), ..Reply::default() }));
                continue;
            }
            Message::Tool(result) => {
                (format!("<tool_result name=\"{}\">\n{}\n</tool_result>", result.name, result.text), Vec::new())
            }
            Message::User { text, images } => (text, images),
        };
        // Such servers' templates often insist that roles alternate.
        match as_text.last_mut() {
            Some(Message::User { text, images }) => {
                text.extend(["\n\n", &more]);
                images.extend(more_images);
            }
            _ => as_text.push(Message::User { text: more, images: more_images }),
        }
    }
    if tools.is_empty() {
        return (system.to_owned(), as_text);
    }
    let listed: Vec<String> = tools.iter().map(|tool| json!(tool).to_string()).collect();
    let system = format!(
        "{system}\n\nYou have these tools:\n{}\nTo use one, write \
         <tool_call>{{\"name\": \"...\", \"arguments\": {{...}}}}</tool_call> and stop. Otherwise answer in words.",
        listed.join("\n")
    );
    (system, as_text)
}

fn with_calls(reply: &Reply) -> String {
    let calls = reply.calls.iter().map(|call| {
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        format!("<tool_call>{}</tool_call>", json!({"name": call.name, "arguments": arguments}))
    });
    std::iter::once(reply.text.clone()).filter(|text| !text.is_empty()).chain(calls).collect::<Vec<_>>().join("\n")
}
