//! Gemini's `streamGenerateContent`. Its cache is implicit, and needs only a stable prefix.

use serde_json::{Value, json};

use super::parts::{self, Part, Parts, Tags, tagged, tags};
use super::{Call, Decoder, Encoded, Format, count, items, text_of, tuning};
use crate::message::{Effort, Image, Progress, Reply, ToolCall, ToolResult, ToolSpec};
use crate::model::{Completion, End, Endpoint, Message, Usage};

const SIGNATURE: &str = "thoughtSignature";
/// `skip_thought_signature_validator` in base64: Google's stand-in on a call that this model did not sign.
const NO_SIGNATURE: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";
/// The lowest that every model with a budget takes.
const LEAST_BUDGET: u32 = 512;

pub struct Gemini;

impl Format for Gemini {
    fn encode(&self, endpoint: &Endpoint, call: &Call) -> Encoded {
        let mut config = json!({"maxOutputTokens": call.max_output});
        if let Some(effort) = call.effort {
            config["thinkingConfig"] = thinking(&endpoint.name, effort, call.max_output);
        }
        if let Some(temperature) = tuning::temperature(endpoint, call.effort) {
            config["temperature"] = temperature.into();
        }
        let mut body = json!({"generationConfig": config});
        if !call.system.is_empty() {
            body["systemInstruction"] = json!({"parts": [{"text": call.system}]});
        }
        body["contents"] = contents(&call.messages).into();
        // The name may come from a chat, and must stay one segment of the path.
        let name = endpoint.name.trim_start_matches("models/");
        let name: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        Encoded { path: format!("models/{name}:streamGenerateContent?alt=sse"), headers: Vec::new(), body }
    }

    fn tools(&self, tools: &[ToolSpec]) -> Value {
        json!([{"functionDeclarations": tools.iter().map(tool).collect::<Value>()}])
    }

    fn decoder(&self, _: &Endpoint) -> Box<dyn Decoder> {
        Box::<Stream>::default()
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-goog-api-key")
    }
}

fn thinking(model: &str, effort: Effort, max_output: u32) -> Value {
    match (model.contains("gemini-2"), effort) {
        (true, Effort::Off) => json!({"thinkingBudget": 0}),
        (true, _) => json!({"thinkingBudget": tuning::thinking_budget(effort, max_output).max(LEAST_BUDGET)}),
        (false, Effort::Off) => json!({"thinkingLevel": "LOW"}),
        (false, _) => json!({"thinkingLevel": effort.name().to_uppercase()}),
    }
}

fn tool(ToolSpec { name, description, parameters }: &ToolSpec) -> Value {
    json!({"name": name, "description": description, "parametersJsonSchema": parameters})
}

/// Text after results is a turn of its own, because Gemini refuses the two in one.
fn contents(messages: &[Message]) -> Vec<Value> {
    let mut contents = Vec::new();
    for step in messages.chunk_by(|_, next| matches!(next, Message::Tool(_))) {
        match step {
            [Message::User { text, images }, ..] => {
                let image = |image: &Image| json!({"inlineData": {"mimeType": image.media_type, "data": image.base64}});
                let text = (!text.is_empty()).then(|| json!({"text": text}));
                contents
                    .push(json!({"role": "user", "parts": images.iter().map(image).chain(text).collect::<Value>()}));
            }
            [Message::Assistant(reply), results @ ..] => contents.extend(reply_and_results(reply, results)),
            [Message::Tool(_), ..] | [] => {}
        }
    }
    contents
}

/// Calls may have no ids, so the results go in the order of the calls, whatever order they came in.
fn reply_and_results(reply: &Reply, results: &[Message]) -> Vec<Value> {
    let (mut said, mut answers) = (Vec::new(), Vec::new());
    for part in parts::of(reply) {
        said.push(match part {
            Part::Reasoning(thought) => thought,
            Part::Text(text, tags) => tagged(json!({"text": text}), tags),
            Part::Call(call, mut tags) => {
                let id: Tags = tags.remove_entry("id").into_iter().collect();
                // Of parallel calls only the first is signed.
                if answers.is_empty() {
                    tags.entry(SIGNATURE).or_insert(NO_SIGNATURE.into());
                }
                answers.extend(results.iter().find_map(|result| match result {
                    Message::Tool(result) if result.call_id == call.id => Some(answer(result, id.clone())),
                    Message::Tool(_) | Message::User { .. } | Message::Assistant(_) => None,
                }));
                let call = tagged(json!({"name": call.name, "args": parts::arguments(&call)}), id);
                tagged(json!({"functionCall": call}), tags)
            }
        });
    }
    let turns = [("model", said), ("user", answers)].into_iter().filter(|(_, parts)| !parts.is_empty());
    turns.map(|(role, parts)| json!({"role": role, "parts": parts})).collect()
}

fn answer(result: &ToolResult, id: Tags) -> Value {
    let key = if result.is_error { "error" } else { "output" };
    json!({"functionResponse": tagged(json!({"name": result.name, "response": {key: result.text}}), id)})
}

#[derive(Default)]
struct Stream {
    parts: Parts,
    end: Option<End>,
    usage: Usage,
}

impl Decoder for Stream {
    /// No event is marked as the last, and usage may follow the one with the reason.
    fn event(&mut self, event: &Value, progress: &dyn Progress) -> bool {
        let candidate = &event["candidates"][0];
        items(&candidate["content"]["parts"]).for_each(|part| self.part(part, progress));
        if let Some(reason) = candidate["finishReason"].as_str() {
            self.end = end(reason);
        }
        if event["promptFeedback"]["blockReason"].is_string() {
            self.end = Some(End::Filtered);
        }
        let usage = &event["usageMetadata"];
        if usage["promptTokenCount"].is_u64() {
            self.usage = Usage {
                input: count(&usage["promptTokenCount"]),
                cached: count(&usage["cachedContentTokenCount"]),
                output: count(&usage["candidatesTokenCount"]).saturating_add(count(&usage["thoughtsTokenCount"])),
                ..Usage::default()
            };
        }
        false
    }

    fn finish(self: Box<Self>) -> Option<Completion> {
        Some(self.parts.complete(self.end?, self.usage))
    }
}

impl Stream {
    fn part(&mut self, part: &Value, progress: &dyn Progress) {
        let (mut signature, call, piece) = (tags(part, &[SIGNATURE]), &part["functionCall"], text_of(&part["text"]));
        if call.is_object() {
            signature.extend(tags(call, &["id"]));
            let [id, name] = ["id", "name"].map(|key| text_of(&call[key]).to_owned());
            let arguments = call.get("args").map_or_else(|| "{}".into(), Value::to_string);
            self.parts.row.push(Part::Call(ToolCall { id, name, arguments, flaw: None }, signature));
            self.parts.end_paragraph();
        } else if part["thought"] == true {
            self.parts.row.extend((!signature.is_empty()).then(|| Part::Reasoning(part.clone())));
        } else if !piece.is_empty() || !signature.is_empty() {
            self.parts.show(piece, progress);
            // One part of text comes in many pieces, any of which may bring its signature.
            match self.parts.row.last_mut() {
                Some(Part::Text(text, tags)) if tags.is_empty() || signature.is_empty() => {
                    text.push_str(piece);
                    tags.extend(signature);
                }
                _ => self.parts.row.push(Part::Text(piece.to_owned(), signature)),
            }
        }
    }
}

/// None for a reply that went wrong, as with `MALFORMED_FUNCTION_CALL`, and is best asked for again.
fn end(reason: &str) -> Option<End> {
    match reason.trim_start_matches("IMAGE_") {
        "STOP" => Some(End::Done),
        "MAX_TOKENS" | "CONTINUATION" => Some(End::Length),
        "SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" => Some(End::Filtered),
        "ESCALATION" | "MODEL_ARMOR" | "PUP_LIMITED_DISABLED" => Some(End::Filtered),
        _ => None,
    }
}
