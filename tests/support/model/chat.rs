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

        let (mut unanswered, mut ids, mut previous) = (Vec::<&Value>::new(), Vec::new(), "system");
        for message in items(&body["messages"]).skip(1) {
            let (role, content) = (message["role"].as_str().unwrap_or_default(), &message["content"]);
            require(role == "tool" || unanswered.is_empty(), "a call without its result")?;
            require(role == "tool" || role != previous, "roles do not alternate")?;
            let text = text_of(content) + &items(content).map(|part| text_of(&part["text"])).collect::<String>();
            require(!text.trim().is_empty() || message["tool_calls"].is_array(), "an empty message")?;
            call.messages.push(match role {
                "user" => {
                    Heard::User { text, images: items(content).filter(|part| part["type"] == "image_url").count() }
                }
                "tool" => {
                    let position = unanswered
                        .iter()
                        .position(|id| **id == message["tool_call_id"])
                        .ok_or("a result without its call")?;
                    unanswered.remove(position);
                    Heard::Result(text)
                }
                "assistant" => {
                    for id in items(&message["tool_calls"]).map(|call| &call["id"]) {
                        require(
                            !text_of(id).is_empty() && !ids.contains(&id),
                            "a call id that is empty or used twice",
                        )?;
                        ids.push(id);
                        unanswered.push(id);
                    }
                    let reasoning =
                        message["reasoning_content"].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
                    Heard::Assistant {
                        text,
                        calls: items(&message["tool_calls"]).map(read_call).collect::<Result<_, _>>()?,
                        reasoning: Vec::from_iter(reasoning),
                    }
                }
                _ => return Err(format!("a late message with the role {role}")),
            });
            previous = role;
        }
        require(unanswered.is_empty() && previous != "assistant", "it ends with the assistant's message")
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

fn read_call(call: &Value) -> Result<(String, Value), String> {
    let (name, arguments) = (text_of(&call["function"]["name"]), text_of(&call["function"]["arguments"]));
    require(is_tool_name(&name), "an invalid tool name")?;
    let arguments =
        serde_json::from_str(&arguments).ok().filter(Value::is_object).ok_or("arguments that are not a JSON object")?;
    Ok((name, arguments))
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
        let (index, (start, rest)) =
            (self.calls, arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2)));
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
}
