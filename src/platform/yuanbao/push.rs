//! Reads a push in any of its forms: protobuf or JSON, bare or in one of two wrappers.

use prost::Message;
use serde::Deserialize;
use serde_json::Value;

use super::wire::{Directed, Element, Parts, Push, Wrapped};

const GROUP_MESSAGE: i32 = 1;
const PRIVATE_MESSAGE: i32 = 2;

pub fn read(data: &[u8]) -> Option<Push> {
    // A wrapper also parses as a push, so it is told apart by what its first field says.
    let wrapped = || bare(&Wrapped::decode(data).ok().filter(|wrapped| !is_callback(&wrapped.cmd))?.data);
    let directed = || of_json(Directed::decode(data).ok()?.content.as_bytes());
    bare(data).or_else(wrapped).or_else(directed)
}

fn bare(data: &[u8]) -> Option<Push> {
    let is_push = |push: &Push| is_callback(&push.callback_command) || !push.msg_body.is_empty();
    of_json(data).or_else(|| Push::decode(data).ok()).filter(is_push)
}

fn is_callback(command: &str) -> bool {
    command.starts_with("C2C.") || command.starts_with("Group.")
}

fn of_json(data: &[u8]) -> Option<Push> {
    let mut json = serde_json::from_slice(data).ok().filter(Value::is_object)?;
    tidy(&mut json);
    let mut push = Push::deserialize(&json).ok()?;
    if let Some(text) = json["text"].as_str().filter(|_| push.msg_body.is_empty()) {
        push.msg_body.push(Element::new("TIMTextElem", Parts { text: text.into(), ..Parts::default() }));
    }
    Some(push)
}

/// A null stands for a missing field, and an element's content may be JSON within a string.
fn tidy(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            for (name, value) in fields {
                if let ("msg_content" | "MsgContent", Some(text)) = (name.as_str(), value.as_str()) {
                    let parsed = serde_json::from_str(text).ok().filter(Value::is_object);
                    *value = parsed.unwrap_or_else(|| serde_json::json!({ "text": text }));
                }
                tidy(value);
            }
        }
        _ => {}
    }
}

impl Push {
    /// None for a private chat, also for one that was opened from a group and names it.
    pub fn group(&self) -> Option<&str> {
        let is_private = self.callback_command.starts_with("C2C.") || self.claw_msg_type == PRIVATE_MESSAGE;
        let is_group = self.callback_command.starts_with("Group.") || self.claw_msg_type == GROUP_MESSAGE;
        (!is_private && (is_group || !self.group_code.is_empty())).then_some(&self.group_code)
    }
}
