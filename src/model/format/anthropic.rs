//! Anthropic Messages, as Anthropic and the servers that copy it speak it.

use serde_json::{Value, json};

use super::parts::{self, Part, Parts, Tags, tags};
use super::{Call, Decoder, Encoded, Format, count, items, text_of, tuning};
use crate::message::{Effort, Image, Progress, ToolCall, ToolSpec};
use crate::model::catalogue::Facts;
use crate::model::{Completion, End, Endpoint, Message, Usage};

const MAKER: &str = "anthropic";
const VERSION: &str = "2026-10-21";
/// The one that other servers were built against.
const COPIED_VERSION: &str = "2023-06-01";
const LEAST_BUDGET: u32 = 1024;

pub struct Anthropic;

impl Format for Anthropic {
    fn encode(&self, endpoint: &Endpoint, call: &Call) -> Encoded {
        let mut body = json!({"model": endpoint.name, "stream": true, "max_tokens": call.max_output});
        if let Some(effort) = call.effort {
            set_thinking(&mut body, endpoint, call, effort);
        }
        let thinks = matches!(text_of(&body["thinking"]["type"]), "adaptive" | "enabled");
        if let Some(temperature) = tuning::temperature(endpoint, call.effort).filter(|_| !thinks) {
            body["temperature"] = temperature.into();
        }
        if let Some(mut system) = text_block(&call.system) {
            mark_for_cache(&mut system);
            body["system"] = json!([system]);
        }
        body["messages"] = messages(&call.messages);
        // Providers publish the address for Anthropic's SDK, which adds the version itself.
        let has_version = endpoint.base_url.path().trim_end_matches('/').ends_with("/v1");
        let version = if endpoint.vendor.name == MAKER { VERSION } else { COPIED_VERSION };
        Encoded {
            path: if has_version { "messages" } else { "v1/messages" }.into(),
            headers: vec![("anthropic-version", version)],
            body,
        }
    }

    fn tools(&self, tools: &[ToolSpec]) -> Value {
        tools.iter().map(tool).collect()
    }

    fn decoder(&self, endpoint: &Endpoint) -> Box<dyn Decoder> {
        Box::new(Stream { needs_signatures: endpoint.vendor.name == MAKER, ..Stream::default() })
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-api-key")
    }
}

fn set_thinking(body: &mut Value, endpoint: &Endpoint, call: &Call, effort: Effort) {
    // A Claude that the catalogue lacks is most likely a new one.
    let is_adaptive = Facts::of(MAKER, &endpoint.name).has("adaptive_thinking");
    let is_adaptive = is_adaptive.unwrap_or_else(|| endpoint.name.contains("claude"));
    let budget = tuning::thinking_budget(effort, call.max_output);
    body["thinking"] = if is_adaptive && effort != Effort::Off {
        body["output_config"] = json!({"effort": effort.name()});
        json!({"type": "adaptive"})
    } else if budget >= LEAST_BUDGET && !is_in_unsigned_loop(&call.messages) {
        json!({"type": "enabled", "budget_tokens": budget})
    } else {
        json!({"type": "disabled"})
    };
}

/// A model with a budget cannot start to think in a tool loop that does not begin with its own thinking.
fn is_in_unsigned_loop(messages: &[Message]) -> bool {
    let replies = messages.iter().rev().filter_map(|message| match message {
        Message::Assistant(reply) => Some(reply),
        Message::User { .. } | Message::Tool(_) => None,
    });
    let first_step = replies.take_while(|reply| !reply.calls.is_empty()).last();
    first_step.is_some_and(|reply| !matches!(parts::of(reply).first(), Some(Part::Reasoning(_))))
}

fn tool(ToolSpec { name, description, parameters }: &ToolSpec) -> Value {
    json!({"name": name, "description": description, "input_schema": parameters})
}

fn messages(messages: &[Message]) -> Value {
    let role = |message: &Message| if matches!(message, Message::Assistant(_)) { "assistant" } else { "user" };
    let turns = messages.chunk_by(|a, b| role(a) == role(b));
    let mut turns: Vec<(&str, Vec<Value>)> =
        turns.map(|turn| (turn.first().map_or("user", role), turn.iter().flat_map(blocks).collect())).collect();
    // A mark finds a cached prefix at most 20 blocks back, and one step can add more. So the place where the last
    // request ended is marked too.
    let ends = turns.iter_mut().rev().filter(|(role, _)| *role == "user").take(2);
    ends.filter_map(|(_, blocks)| blocks.last_mut()).for_each(mark_for_cache);
    turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect()
}

fn blocks(message: &Message) -> Vec<Value> {
    match message {
        Message::User { text, images } => images.iter().map(image_block).chain(text_block(text)).collect(),
        Message::Assistant(reply) => parts::of(reply).into_iter().filter_map(reply_block).collect(),
        Message::Tool(result) => vec![
            json!({"type": "tool_result", "tool_use_id": result.call_id, "content": result.text, "is_error": result.is_error}),
        ],
    }
}

fn reply_block(part: Part) -> Option<Value> {
    match part {
        Part::Reasoning(block) => Some(block),
        Part::Text(text, _) => text_block(&text),
        Part::Call(call, _) => {
            Some(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": parts::arguments(&call)}))
        }
    }
}

/// A blank one is refused.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn image_block(image: &Image) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
}

fn mark_for_cache(block: &mut Value) {
    block["cache_control"] = json!({"type": "ephemeral"});
}

#[derive(Default)]
struct Stream {
    needs_signatures: bool,
    parts: Parts,
    /// Each with its index. The pieces of a call's input gather in its `partial_json`.
    blocks: Vec<(Value, Value)>,
    /// Later counts replace earlier ones.
    counts: Tags,
    stop_reason: Option<String>,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value, progress: &dyn Progress) -> bool {
        match text_of(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => self.open(&event["index"], &event["content_block"], progress),
            "content_block_delta" => self.extend(&event["index"], &event["delta"], progress),
            "message_delta" => {
                self.count(&event["usage"]);
                self.stop_reason = event["delta"]["stop_reason"].as_str().map(Into::into).or(self.stop_reason.take());
            }
            "message_stop" => {
                self.stop_reason.get_or_insert_default();
                return true;
            }
            "message" => {
                items(&event["content"]).for_each(|block| self.open(&Value::Null, block, progress));
                self.count(&event["usage"]);
                self.stop_reason = Some(text_of(&event["stop_reason"]).into());
            }
            _ => {}
        }
        false
    }

    fn finish(self: Box<Self>) -> Option<Completion> {
        let Self { needs_signatures, mut parts, blocks, counts, stop_reason } = *self;
        let end = match stop_reason?.as_str() {
            "max_tokens" | "model_context_window_exceeded" => End::Length,
            "refusal" => End::Filtered,
            "schema_enforcement_failed" => return None,
            _ => End::Done,
        };
        parts.row.extend(blocks.into_iter().filter_map(|(_, block)| part(block, needs_signatures)));
        let [fresh, cached, cache_written, output] = COUNTS.map(|name| counts.get(name).map_or(0, count));
        let input = fresh.saturating_add(cached).saturating_add(cache_written);
        Some(parts.complete(end, Usage { input, cached, cache_written, output, dollars: None }))
    }
}

const COUNTS: [&str; 4] = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];

impl Stream {
    fn count(&mut self, usage: &Value) {
        self.counts.extend(tags(usage, &COUNTS));
    }

    fn open(&mut self, index: &Value, block: &Value, progress: &dyn Progress) {
        if block["type"] == "text" {
            self.parts.show(text_of(&block["text"]), progress);
        } else {
            self.parts.end_paragraph();
        }
        if block.is_object() {
            self.blocks.push((index.clone(), block.clone()));
        }
    }

    fn extend(&mut self, index: &Value, delta: &Value, progress: &dyn Progress) {
        let Some((_, block)) = self.blocks.iter_mut().rfind(|(own, _)| own == index) else { return };
        for field in ["text", "thinking", "signature", "partial_json"] {
            let Some(piece) = delta[field].as_str() else { continue };
            match &mut block[field] {
                Value::String(whole) => whole.push_str(piece),
                absent => *absent = piece.into(),
            }
        }
        if block["type"] == "text" {
            self.parts.show(text_of(&delta["text"]), progress);
        }
    }
}

fn part(block: Value, needs_signature: bool) -> Option<Part> {
    let text = |field| text_of(&block[field]).to_owned();
    match text_of(&block["type"]) {
        "text" => Some(Part::Text(text("text"), Tags::new())),
        "thinking" if needs_signature && text("signature").is_empty() => None,
        "thinking" | "redacted_thinking" => Some(Part::Reasoning(block)),
        "tool_use" => {
            let streamed = Some(text("partial_json")).filter(|streamed| !streamed.is_empty());
            let arguments = streamed.unwrap_or_else(|| block["input"].to_string());
            Some(Part::Call(ToolCall { id: text("id"), name: text("name"), arguments, flaw: None }, Tags::new()))
        }
        _ => None,
    }
}
