//! Makes tool calls safe to store and replay. One that cannot be trusted keeps its place, and is marked never to run.

use serde_json::{Map, Value};

use crate::message::{Reply, ToolCall};

/// More than any task needs in one step; a model that writes more is stuck.
const MOST_CALLS: usize = 32;
const LONGEST_NAME: usize = 64;

pub fn make_valid(calls: &mut Vec<ToolCall>, was_cut_off: bool) {
    calls.truncate(MOST_CALLS);
    let (last, mut ids) = (calls.len(), Vec::new());
    for (position, call) in (1..).zip(calls) {
        if call.id.is_empty() || ids.contains(&call.id) {
            call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        }
        ids.push(call.id.clone());
        call.name = valid_name(&call.name);
        // Even arguments that parse are not trusted where the reply ended: nothing at all parses too.
        if was_cut_off && position == last {
            condemn(
                call,
                "your reply hit its length limit in the middle of this call, so it was not run. Send less at a time.",
            );
        } else if serde_json::from_str::<Map<String, Value>>(&call.arguments).is_err() {
            match object_in(&call.arguments) {
                Some(arguments) => call.arguments = Value::Object(arguments).to_string(),
                None => condemn(call, "the arguments were not a complete JSON object, so the call was not run."),
            }
        }
    }
}

/// Whether more than spelling has changed since the reply had `text` and `calls`.
pub fn differs(reply: &Reply, text: &str, calls: &[ToolCall]) -> bool {
    let same = |(now, then): (&ToolCall, &ToolCall)| {
        now.name == then.name && now.flaw.is_none() && (now.id == then.id || then.id.is_empty())
    };
    reply.text.trim() != text || reply.calls.len() != calls.len() || !reply.calls.iter().zip(calls).all(same)
}

fn condemn(call: &mut ToolCall, flaw: &str) {
    (call.arguments, call.flaw) = ("{}".into(), Some(flaw.into()));
}

fn valid_name(name: &str) -> String {
    let name = name.trim().trim_start_matches("functions.");
    let name: String =
        name.chars().take(LONGEST_NAME).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { "unnamed".into() }
}

fn object_in(text: &str) -> Option<Map<String, Value>> {
    match if text.trim().is_empty() { Value::Null } else { lenient_json(text)? } {
        Value::Object(arguments) => Some(arguments),
        Value::Null => Some(Map::new()),
        Value::String(encoded_twice) => serde_json::from_str(&encoded_twice).ok(),
        _ => None,
    }
}

/// Forgives a code fence, trailing commas, raw line breaks and unknown escapes. It never closes what is open, because
/// half a shell command is a different command.
pub fn lenient_json(text: &str) -> Option<Value> {
    let text = text.trim().trim_start_matches('`').trim_start_matches("json").trim_end_matches('`');
    let (mut mended, mut in_string, mut chars) = (String::new(), false, text.chars());
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        match c {
            '\\' if in_string && is_escape(rest) => mended.extend([c].into_iter().chain(chars.next())),
            '\\' if in_string => mended.push_str("\\\\"),
            _ if in_string && c < ' ' => mended.push_str(&format!("\\u{:04x}", u32::from(c))),
            ',' if !in_string && rest.trim_start().starts_with(['}', ']']) => {}
            _ => {
                in_string ^= c == '"';
                mended.push(c);
            }
        }
    }
    serde_json::from_str(&mended).ok()
}

fn is_escape(after_backslash: &str) -> bool {
    let is_code_point = |digits: &str| digits.chars().take(4).filter(char::is_ascii_hexdigit).count() == 4;
    after_backslash.starts_with(['"', '\\', '/', 'b', 'f', 'n', 'r', 't'])
        || after_backslash.strip_prefix('u').is_some_and(is_code_point)
}
