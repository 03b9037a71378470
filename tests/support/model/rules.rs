//! What several vendors check alike: that calls have results, and that reasoning is their own.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::*;

#[derive(Default)]
pub struct Pairing {
    unanswered: Vec<String>,
    used: Vec<String>,
}

impl Pairing {
    pub fn call(&mut self, id: &Value) -> Result<(), String> {
        let id = text_of(id);
        require(!id.is_empty() && !self.used.contains(&id), "a call id that is empty or used twice")?;
        self.used.push(id.clone());
        self.unanswered.push(id);
        Ok(())
    }

    pub fn result(&mut self, id: &Value) -> Result<(), String> {
        let position = self.unanswered.iter().position(|open| id == open).ok_or("a result without its call")?;
        self.unanswered.remove(position);
        Ok(())
    }

    pub fn settled(&self) -> Result<(), String> {
        require(self.unanswered.is_empty(), "a call without its result")
    }
}

/// An assistant's message, as it is read part by part.
#[derive(Default)]
pub struct Spoken {
    pub text: String,
    pub calls: Vec<(String, Value)>,
    pub reasoning: Vec<String>,
}

impl Spoken {
    pub fn call(&mut self, name: &Value, arguments: Value) -> Result<(), String> {
        require(is_name(&text_of(name)), "an invalid tool name")?;
        require(arguments.is_object(), "arguments that are not a JSON object")?;
        self.calls.push((text_of(name), arguments));
        Ok(())
    }

    pub fn heard(self) -> Result<Heard, String> {
        let Self { text, calls, reasoning } = self;
        require(!text.trim().is_empty() || !calls.is_empty(), "an empty message")?;
        Ok(Heard::Assistant { text, calls, reasoning })
    }
}

pub fn parsed(arguments: &Value) -> Value {
    serde_json::from_str(&text_of(arguments)).unwrap_or_default()
}

pub fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// The names of `tools`, each of which must have the schema of an object under `schema`.
pub fn tool_names(tools: &Value, schema: &str) -> Result<Vec<String>, String> {
    require(*tools != json!([]), "an empty list of tools")?;
    let is_valid = |tool: &Value| is_name(&text_of(&tool["name"])) && tool[schema]["type"] == "object";
    require(items(tools).all(is_valid), "a tool with an invalid name or schema")?;
    Ok(items(tools).map(|tool| text_of(&tool["name"])).collect())
}

pub fn ends_with_a_question(call: &Call) -> Result<(), String> {
    require(matches!(call.messages.first(), Some(Heard::User { .. })), "it does not begin with a user's message")?;
    require(!matches!(call.messages.last(), Some(Heard::Assistant { .. })), "it ends with the assistant's message")
}

/// Holds `reasoning`, and opens only with the same `binding`. It is hexadecimal, and passes for base64.
pub fn seal(binding: impl Hash, reasoning: &str) -> String {
    let mut hasher = DefaultHasher::new();
    (binding, reasoning).hash(&mut hasher);
    let content: String = reasoning.encode_utf16().map(|unit| format!("{unit:04x}")).collect();
    format!("{:016x}{content}", hasher.finish())
}

pub fn unseal(binding: impl Hash, signature: &Value) -> Result<String, String> {
    let digits: Vec<char> = text_of(signature).chars().skip(16).collect();
    let units = digits.chunks(4).filter_map(|unit| u16::from_str_radix(&String::from_iter(unit), 16).ok());
    let reasoning = String::from_utf16_lossy(&units.collect::<Vec<_>>());
    require(*signature == seal(binding, &reasoning), "a signature that is foreign, altered or out of its place")?;
    Ok(reasoning)
}
