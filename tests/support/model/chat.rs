//! OpenAI Chat Completions, with the rules of the strictest servers that speak it.

use super::*;

pub struct Chat;

impl Dialect for Chat {
    fn serves(&self, path: &str) -> bool {
        path.ends_with("/chat/completions")
    }

    fn read(&self, call: &mut Call) -> Result<(), String> {
        let body = &call.body;
        call.model = text_of(&body["model"]);
        call.key = header(call, "authorization") + &header(call, "api-key");
        call.max_output =
            body["max_tokens"].as_u64().or(body["max_completion_tokens"].as_u64()).ok_or("no cap on the reply")?;
        call.tools = items(&body["tools"]).map(|tool| text_of(&tool["function"]["name"])).collect();
        require(body["tools"] != json!([]), "an empty list of tools")?;
        require(
            body["messages"][0]["role"] == "system" && body["messages"][1]["role"] == "user",
            "not a system message and then a user's",
        )?;
        call.system = text_of(&body["messages"][0]["content"]);

        let (mut pairing, mut previous) = (Pairing::default(), "system");
        for message in items(&body["messages"]).skip(1) {
            let (role, content) = (message["role"].as_str().unwrap_or_default(), &message["content"]);
            if role != "tool" {
                pairing.settled()?;
            }
            require(role == "tool" || role != previous, "roles do not alternate")?;
            let text = text_of(content) + &items(content).map(|part| text_of(&part["text"])).collect::<String>();
            require(!text.trim().is_empty() || message["tool_calls"].is_array(), "an empty message")?;
            call.messages.push(match role {
                "user" => {
                    Heard::User { text, images: items(content).filter(|part| part["type"] == "image_url").count() }
                }
                "tool" => {
                    pairing.result(&message["tool_call_id"])?;
                    Heard::Result(text)
                }
                "assistant" => {
                    let reasoning = message["reasoning_content"].as_str().filter(|text| !text.is_empty());
                    let mut spoken =
                        Spoken { text, calls: Vec::new(), reasoning: Vec::from_iter(reasoning.map(str::to_owned)) };
                    for made in items(&message["tool_calls"]) {
                        pairing.call(&made["id"])?;
                        spoken.call(&made["function"]["name"], parsed(&made["function"]["arguments"]))?;
                    }
                    spoken.heard()?
                }
                _ => return Err(format!("a late message with the role {role}")),
            });
            previous = role;
        }
        pairing.settled().and(ends_with_a_question(call))
    }

    fn writer(&self, call: &Call) -> Box<dyn Writer> {
        Box::new(Chunks { number: call.number, model: call.model.clone(), calls: 0 })
    }

    fn trouble(&self, trouble: &Trouble) -> (u16, Value) {
        let (status, kind, code, message) = match trouble {
            Trouble::BadKey => (
                401,
                "invalid_request_error",
                "invalid_api_key",
                format!("Incorrect API key provided: {}", crate::support::MODEL_KEY),
            ),
            Trouble::NoCredit => {
                (429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota.".into())
            }
            Trouble::RateLimit(_) => (429, "requests", "rate_limit_exceeded", "Rate limit reached.".into()),
            Trouble::Overloaded => (503, "server_error", "server_error", "The engine is currently overloaded.".into()),
            Trouble::Overflow(window) => (
                400,
                "invalid_request_error",
                "context_length_exceeded",
                format!("This model's maximum context length is {window} tokens."),
            ),
            Trouble::Invalid => (400, "invalid_request_error", "invalid_value", "Invalid value.".into()),
        };
        (status, json!({"error": {"message": message, "type": kind, "param": null, "code": code}}))
    }
}

struct Chunks {
    number: usize,
    model: String,
    calls: usize,
}

impl Chunks {
    fn chunk(&self, choices: Value, usage: Value) -> String {
        let id = format!("chatcmpl-{}", self.number);
        let chunk = json!({"id": id, "object": "chat.completion.chunk", "created": 1_798_000_000, "model": self.model, "choices": choices, "usage": usage});
        format!("data: {chunk}\n\n")
    }

    fn delta(&self, mut delta: Value) -> String {
        delta["role"] = "assistant".into();
        self.chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]), Value::Null)
    }
}

impl Writer for Chunks {
    fn text(&mut self, text: &str) -> String {
        self.delta(json!({ "content": text }))
    }

    fn reasoning(&mut self, text: &str) -> String {
        self.delta(json!({ "reasoning_content": text }))
    }

    fn call(&mut self, name: &str, arguments: &str) -> String {
        let (index, [start, rest]) = (self.calls, halves(arguments));
        self.calls += 1;
        let id = format!("call_{}_{index}", self.number);
        self.delta(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": start}}]}))
            + &self.delta(json!({"tool_calls": [{"index": index, "function": {"arguments": rest}}]}))
    }

    fn end(&mut self, end: End, Usage { input, cached, output }: Usage) -> String {
        let reason = match end {
            End::Done if self.calls > 0 => "tool_calls",
            End::Done => "stop",
            End::Length => "length",
            End::Filtered => "content_filter",
        };
        let usage = json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output, "prompt_tokens_details": {"cached_tokens": cached}});
        self.chunk(json!([{"index": 0, "delta": {}, "finish_reason": reason}]), Value::Null)
            + &self.chunk(json!([]), usage)
            + "data: [DONE]\n\n"
    }

    fn error(&mut self, body: Value) -> String {
        format!("data: {body}\n\n")
    }
}
