//! OpenAI Chat Completions, in the dialects of the many servers that copy it.

use serde_json::{Map, Value, json};

use super::thinking::{Thinking, after_unopened_block};
use super::{Call, Decoder, Encoded, Format, count, items, text_of, tuning};
use crate::message::{Effort, Image, Native, Progress, Reply, ToolCall, ToolSpec};
use crate::model::vendor::Cache;
use crate::model::{Completion, End, Endpoint, Message, Usage, Vendor};

pub struct Chat;

impl Format for Chat {
    fn encode(&self, endpoint: &Endpoint, call: &Call) -> Encoded {
        let vendor = endpoint.vendor;
        let mut body = json!({"model": endpoint.name, "stream": true});
        body[vendor.output_cap.as_deref().unwrap_or("max_tokens")] = call.max_output.into();
        if !vendor.strict_turns {
            body["stream_options"] = json!({"include_usage": true});
        }
        if let Some(temperature) = tuning::temperature(endpoint, call.effort) {
            body["temperature"] = temperature.into();
        }
        for (key, value) in call.effort.map(|effort| reasoning(vendor, effort)).unwrap_or_default() {
            body[key] = value;
        }
        match vendor.cache {
            Cache::Key => body["prompt_cache_key"] = call.cache_key.as_str().into(),
            Cache::Marks if endpoint.name.contains("claude") => body["cache_control"] = json!({"type": "ephemeral"}),
            Cache::Marks | Cache::Automatic => {}
        }
        body["messages"] = messages(vendor, call).into();
        Encoded { path: "chat/completions".into(), headers: Vec::new(), body }
    }

    fn tools(&self, tools: &[ToolSpec]) -> Value {
        tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect()
    }

    fn decoder(&self, endpoint: &Endpoint) -> Box<dyn Decoder> {
        Box::new(Stream { returns: &endpoint.vendor.returns, ..Stream::default() })
    }
}

fn reasoning(vendor: &Vendor, effort: Effort) -> Map<String, Value> {
    let own = if effort == Effort::Off { &vendor.reasoning_off } else { &vendor.reasoning_on };
    let fields = own.as_ref().map_or_else(|| json!({"reasoning_effort": "$effort"}), |fields| json!(fields));
    serde_json::from_str(&fields.to_string().replace("$effort", tuning::level(effort))).unwrap_or_default()
}

fn messages(vendor: &Vendor, call: &Call) -> Vec<Value> {
    let mut wire = vec![json!({"role": "system", "content": call.system})];
    for message in &call.messages {
        let follows_result = wire.last().is_some_and(|last| last["role"] == "tool");
        match message {
            Message::User { text, images } => {
                if vendor.strict_turns && follows_result {
                    wire.push(json!({"role": "assistant", "content": "…"}));
                }
                wire.push(json!({"role": "user", "content": user_content(text, images)}));
            }
            Message::Assistant(reply) => wire.push(assistant(vendor, reply)),
            Message::Tool(result) => {
                wire.push(json!({"role": "tool", "tool_call_id": result.call_id, "content": result.text}))
            }
        }
    }
    wire
}

fn user_content(text: &str, images: &[Image]) -> Value {
    if images.is_empty() {
        return text.into();
    }
    let images = images.iter().map(|image| json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
    std::iter::once(json!({"type": "text", "text": text})).chain(images).collect()
}

fn assistant(vendor: &Vendor, reply: &Reply) -> Value {
    let native = reply.native.as_ref().map_or(&Value::Null, |native| &native.data);
    let mut message = json!({"role": "assistant", "content": reply.text});
    if vendor.needs_reasoning {
        message["reasoning_content"] = "".into();
    }
    for (field, value) in native["message"].as_object().into_iter().flatten() {
        message[field] = value.clone();
    }
    if !reply.calls.is_empty() {
        let wire_call = |(index, call): (usize, &ToolCall)| {
            let mut wire = json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}});
            if let Some(extra) = native["calls"].get(index).filter(|extra| !extra.is_null()) {
                wire["extra_content"] = extra.clone();
            }
            wire
        };
        message["tool_calls"] = reply.calls.iter().enumerate().map(wire_call).collect();
    }
    message
}

#[derive(Default)]
struct Stream {
    returns: &'static [String],
    thinking: Thinking,
    text: String,
    /// The fields named in `returns`, as they have arrived so far.
    returned: Map<String, Value>,
    calls: Vec<PartialCall>,
    end: Option<End>,
    broke: bool,
    usage: Usage,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    call: ToolCall,
    /// Where Gemini's compatible route puts its signature.
    extra: Value,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value, progress: &dyn Progress) -> bool {
        let choice = &event["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        // Mistral's reasoning models send a list of parts, of which only the text ones are answer.
        let parts = items(&delta["content"]).map(|part| &part["text"]);
        for piece in parts.chain([&delta["content"], &delta["refusal"]]).filter_map(Value::as_str) {
            let answer = self.thinking.push(piece);
            progress.text(&answer);
            self.text.push_str(&answer);
        }
        for field in self.returns {
            gather(self.returned.entry(field).or_insert(Value::Null), &delta[field]);
        }
        items(&delta["tool_calls"]).for_each(|fragment| self.add_to_calls(fragment));
        match choice["finish_reason"].as_str() {
            None | Some("") if choice.get("delta").is_some() || delta.is_null() => {}
            Some("length" | "model_length") => self.end = Some(End::Length),
            Some("content_filter" | "sensitive") => self.end = Some(End::Filtered),
            Some("error" | "network_error" | "insufficient_system_resource") => self.broke = true,
            _ => self.end = Some(End::Done),
        }
        if let Some(usage) =
            [&event["usage"], &choice["usage"], &event["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object())
        {
            self.usage = read_usage(usage);
            // A chunk with usage and no choice closes a reply, whatever came before it.
            if choice.is_null() {
                self.done();
            }
        }
        false
    }

    fn done(&mut self) {
        self.end.get_or_insert_default();
    }

    fn finish(mut self: Box<Self>) -> Option<Completion> {
        let end = self.end.filter(|_| !self.broke)?;
        self.returned.retain(|_, value| !value.is_null());
        let (calls, extras): (Vec<_>, Vec<_>) =
            self.calls.into_iter().map(|partial| (partial.call, partial.extra)).unzip();
        let has_native = !self.returned.is_empty() || extras.iter().any(|extra| !extra.is_null());
        let native = has_native
            .then(|| Native { model: String::new(), data: json!({"message": self.returned, "calls": extras}) });
        let text = after_unopened_block(&(self.text + &self.thinking.rest())).to_owned();
        Some(Completion {
            reply: Reply { text, calls, native, context_tokens: 0 },
            end,
            usage: self.usage,
            fallback: None,
        })
    }
}

impl Stream {
    /// Servers leave out the index or the id, or give every call index 0, so a new id or a second name starts a call.
    fn add_to_calls(&mut self, fragment: &Value) {
        let text = |value: &Value| text_of(value).to_owned();
        let (index, id, name) =
            (fragment["index"].as_u64(), text(&fragment["id"]), text(&fragment["function"]["name"]));
        let is_whole = |call: &ToolCall| serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
        let continued =
            self.calls.iter().rposition(|partial| index.is_none() || partial.index == index).filter(|position| {
                let call = &self.calls[*position].call;
                if id.is_empty() || call.id.is_empty() {
                    name.is_empty() || call.name.is_empty() || !is_whole(call)
                } else {
                    id == call.id
                }
            });
        let position = continued.unwrap_or_else(|| {
            self.calls.push(PartialCall { index, ..PartialCall::default() });
            self.calls.len() - 1
        });
        let PartialCall { call, extra, .. } = &mut self.calls[position];
        for (field, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                *field = given;
            }
        }
        match &fragment["function"]["arguments"] {
            Value::String(piece) => call.arguments.push_str(piece),
            Value::Null => {}
            whole => call.arguments = whole.to_string(),
        }
        if !fragment["extra_content"].is_null() {
            *extra = fragment["extra_content"].clone();
        }
    }
}

/// Adds a streamed piece to a field. OpenRouter streams each reasoning block as many items that share an index.
fn gather(whole: &mut Value, piece: &Value) {
    match (whole, piece) {
        (_, Value::Null) => {}
        (Value::String(whole), Value::String(piece)) => whole.push_str(piece),
        (Value::Array(blocks), Value::Array(pieces)) => {
            for piece in pieces {
                let continues = |last: &&mut Value| {
                    last["type"] == piece["type"]
                        && last["index"] == piece["index"]
                        && piece["type"] != "reasoning.encrypted"
                };
                match blocks.last_mut().filter(continues).and_then(Value::as_object_mut).zip(piece.as_object()) {
                    Some((block, fields)) => fields.iter().for_each(|(key, value)| merge_field(block, key, value)),
                    None => blocks.push(piece.clone()),
                }
            }
        }
        (whole, Value::Array(_)) => {
            *whole = json!([]);
            gather(whole, piece);
        }
        (whole, piece) => *whole = piece.clone(),
    }
}

fn merge_field(block: &mut Map<String, Value>, key: &str, value: &Value) {
    let field = block.entry(key).or_insert(Value::Null);
    if key == "text" || key == "summary" {
        gather(field, value);
    } else if !value.is_null() && value != "" {
        *field = value.clone();
    }
}

fn read_usage(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    let input = count(&usage["prompt_tokens"]);
    Usage {
        input,
        cached: [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]]
            .map(count)
            .into_iter()
            .max()
            .unwrap_or(0),
        cache_written: count(&details["cache_write_tokens"]),
        // xAI counts reasoning in the total alone.
        output: count(&usage["completion_tokens"]).max(count(&usage["total_tokens"]).saturating_sub(input)),
        dollars: super::charge(usage),
    }
}
