//! OpenAI Responses, with nothing stored at the provider.

use serde_json::{Value, json};

use super::parts::{self, Part, Parts, Tags, tagged, tags};
use super::{Call, Decoder, Encoded, Format, count, items, text_of, tuning};
use crate::message::{Image, Progress, ToolCall, ToolSpec};
use crate::model::vendor::Cache;
use crate::model::{Completion, End, Endpoint, Message, Usage};

/// A lower cap is refused.
const LEAST_OUTPUT: u32 = 16;

pub struct Responses;

impl Format for Responses {
    fn encode(&self, endpoint: &Endpoint, call: &Call) -> Encoded {
        let mut body = json!({
            "model": endpoint.name,
            "stream": true,
            "store": false,
            "max_output_tokens": call.max_output.max(LEAST_OUTPUT),
            "instructions": call.system,
        });
        if let Some(effort) = call.effort {
            body["reasoning"] = json!({"effort": tuning::level(effort)});
        }
        // OpenAI sends it unasked, but older deployments do not, and models that never reason refuse the question.
        if tuning::reasons(endpoint, call.effort) {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if let Some(temperature) = tuning::temperature(endpoint, call.effort) {
            body["temperature"] = temperature.into();
        }
        if endpoint.vendor.cache == Cache::Key {
            body["prompt_cache_key"] = call.cache_key.as_str().into();
        }
        body["input"] = call.messages.iter().flat_map(input).collect();
        Encoded { path: "responses".into(), headers: Vec::new(), body }
    }

    fn tools(&self, tools: &[ToolSpec]) -> Value {
        tools.iter().map(tool).collect()
    }

    fn decoder(&self, _: &Endpoint) -> Box<dyn Decoder> {
        Box::<Stream>::default()
    }
}

/// Left to itself the provider makes a tool strict, and with that every argument required.
fn tool(ToolSpec { name, description, parameters }: &ToolSpec) -> Value {
    json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false})
}

fn input(message: &Message) -> Vec<Value> {
    match message {
        Message::User { text, images } => {
            let image = |image: &Image| json!({"type": "input_image", "image_url": image.data_url(), "detail": "auto"});
            let text = (!text.is_empty()).then(|| json!({"type": "input_text", "text": text}));
            let content: Value = text.into_iter().chain(images.iter().map(image)).collect();
            vec![json!({"type": "message", "role": "user", "content": content})]
        }
        Message::Assistant(reply) => parts::of(reply).into_iter().map(output).collect(),
        Message::Tool(result) => {
            vec![json!({"type": "function_call_output", "call_id": result.call_id, "output": result.text})]
        }
    }
}

fn output(part: Part) -> Value {
    match part {
        Part::Reasoning(item) => item,
        Part::Text(text, tags) if tags.contains_key("id") => {
            let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
            tagged(json!({"type": "message", "role": "assistant", "status": "completed", "content": content}), tags)
        }
        Part::Text(text, tags) => tagged(json!({"type": "message", "role": "assistant", "content": text}), tags),
        Part::Call(ToolCall { id, name, arguments, .. }, tags) => {
            tagged(json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}), tags)
        }
    }
}

#[derive(Default)]
struct Stream {
    parts: Parts,
    /// What has been shown of the message that is still open.
    open_text: String,
    items_done: usize,
    end: Option<End>,
    usage: Usage,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value, progress: &dyn Progress) -> bool {
        match text_of(&event["type"]) {
            "response.output_text.delta" | "response.refusal.delta" => {
                self.open_text.push_str(text_of(&event["delta"]));
                self.parts.show(text_of(&event["delta"]), progress);
            }
            "response.output_item.done" => self.item(&event["item"], progress),
            "response.completed" | "response.incomplete" => self.close(&event["response"], progress),
            "" if matches!(text_of(&event["status"]), "completed" | "incomplete") => self.close(event, progress),
            _ => {}
        }
        self.end.is_some()
    }

    fn finish(self: Box<Self>) -> Option<Completion> {
        Some(self.parts.complete(self.end?, self.usage))
    }
}

impl Stream {
    fn item(&mut self, item: &Value, progress: &dyn Progress) {
        self.items_done += 1;
        // An id ties an item to the reasoning before it, and is refused where that is missing.
        let has_reasoned = self.parts.row.iter().any(|part| matches!(part, Part::Reasoning(_)));
        let kept = tags(item, if has_reasoned { &["id", "phase"] } else { &["phase"] });
        match text_of(&item["type"]) {
            // With neither it is only a reference, to something that was not stored.
            "reasoning" if item["encrypted_content"].is_string() || items(&item["content"]).next().is_some() => {
                let fields = tags(item, &["id", "summary", "content", "encrypted_content"]);
                self.parts.row.push(Part::Reasoning(tagged(json!({"type": "reasoning", "summary": []}), fields)));
            }
            "message" => {
                let pieces = items(&item["content"]).flat_map(|part| [&part["text"], &part["refusal"]]);
                let whole: String = pieces.map(text_of).collect();
                let unseen = whole.strip_prefix(&self.open_text).unwrap_or_default();
                self.parts.show(unseen, progress);
                self.open_text.push_str(unseen);
                self.close_text(kept);
            }
            "function_call" => {
                let [id, name, arguments] = ["call_id", "name", "arguments"].map(|key| text_of(&item[key]).to_owned());
                self.parts.row.push(Part::Call(ToolCall { id, name, arguments, flaw: None }, kept));
            }
            _ => {}
        }
    }

    fn close_text(&mut self, tags: Tags) {
        if !self.open_text.is_empty() {
            self.parts.row.push(Part::Text(std::mem::take(&mut self.open_text), tags));
            self.parts.end_paragraph();
        }
    }

    fn close(&mut self, response: &Value, progress: &dyn Progress) {
        items(&response["output"]).skip(self.items_done).for_each(|item| self.item(item, progress));
        self.close_text(Tags::new());
        self.end = Some(match text_of(&response["incomplete_details"]["reason"]) {
            "content_filter" => End::Filtered,
            _ if response["status"] == "incomplete" => End::Length,
            _ => End::Done,
        });
        let usage = &response["usage"];
        self.usage = Usage {
            input: count(&usage["input_tokens"]),
            cached: count(&usage["input_tokens_details"]["cached_tokens"]),
            cache_written: count(&usage["input_tokens_details"]["cache_write_tokens"]),
            output: count(&usage["output_tokens"]),
            dollars: super::charge(usage),
        };
    }
}
