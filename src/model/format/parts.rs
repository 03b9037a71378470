//! A reply as a row of reasoning, text and calls, for formats that want it back in the order in which it came.
//! `native` holds only what the reply's text and calls do not.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::message::{Native, Progress, Reply, ToolCall};
use crate::model::{Completion, End, Usage};

/// What the provider attached to a part and wants back on it.
pub type Tags = Map<String, Value>;

pub enum Part {
    Reasoning(Value),
    Text(String, Tags),
    Call(ToolCall, Tags),
}

/// Stored, so its serialised form is a data format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kept {
    Reasoning(Value),
    /// With no text of its own, it is the reply's.
    Text(Option<String>, Tags),
    Call(Tags),
}

/// A reply as it arrives.
#[derive(Default)]
pub struct Parts {
    pub row: Vec<Part>,
    shown: String,
    wants_break: bool,
}

impl Parts {
    pub fn show(&mut self, piece: &str, progress: &dyn Progress) {
        if piece.is_empty() {
            return;
        }
        if std::mem::take(&mut self.wants_break) && !self.shown.is_empty() {
            self.show("\n\n", progress);
        }
        progress.text(piece);
        self.shown.push_str(piece);
    }

    /// Whatever is shown next does not continue the sentence before it.
    pub fn end_paragraph(&mut self) {
        self.wants_break = true;
    }

    pub fn complete(mut self, end: End, usage: Usage) -> Completion {
        // Providers refuse reasoning that led to nothing.
        while self.row.pop_if(|part| matches!(part, Part::Reasoning(_))).is_some() {}
        let is_plain = self.row.iter().all(|part| match part {
            Part::Reasoning(_) => false,
            Part::Text(_, tags) | Part::Call(_, tags) => tags.is_empty(),
        });
        let mut calls = Vec::new();
        let keep = |part| match part {
            Part::Reasoning(block) => Kept::Reasoning(block),
            // The reply's text is trimmed before it is stored, and what was signed must not be.
            Part::Text(text, tags) => Kept::Text((text != self.shown || text != text.trim()).then_some(text), tags),
            Part::Call(call, tags) => {
                calls.push(call);
                Kept::Call(tags)
            }
        };
        let kept: Vec<Kept> = self.row.into_iter().map(keep).collect();
        let native = (!is_plain).then(|| Native { model: String::new(), data: json!(kept) });
        Completion { reply: Reply { text: self.shown, calls, native, context_tokens: 0 }, end, usage, fallback: None }
    }
}

/// With no native data that fits, it is the text and then the calls.
pub fn of(reply: &Reply) -> Vec<Part> {
    as_it_came(reply).unwrap_or_else(|| {
        let text = (!reply.text.is_empty()).then(|| Part::Text(reply.text.clone(), Tags::new()));
        text.into_iter().chain(reply.calls.iter().map(|call| Part::Call(call.clone(), Tags::new()))).collect()
    })
}

fn as_it_came(reply: &Reply) -> Option<Vec<Part>> {
    let mut calls = reply.calls.iter();
    let restore = |kept| match kept {
        Kept::Reasoning(block) => Some(Part::Reasoning(block)),
        Kept::Text(text, tags) => Some(Part::Text(text.unwrap_or_else(|| reply.text.clone()), tags)),
        Kept::Call(tags) => Some(Part::Call(calls.next()?.clone(), tags)),
    };
    let row: Option<_> = Vec::deserialize(&reply.native.as_ref()?.data).ok()?.into_iter().map(restore).collect();
    row.filter(|_| calls.next().is_none())
}

/// Those of `names` that `source` has.
pub fn tags(source: &Value, names: &[&str]) -> Tags {
    names.iter().filter(|name| !source[name].is_null()).map(|name| ((*name).to_owned(), source[name].clone())).collect()
}

pub fn tagged(mut wire: Value, tags: Tags) -> Value {
    tags.into_iter().for_each(|(name, value)| wire[name] = value);
    wire
}

pub fn arguments(call: &ToolCall) -> Map<String, Value> {
    serde_json::from_str(&call.arguments).unwrap_or_default()
}
