//! Anthropic Messages. Thinking is bound to the model and to all that came before it.

use super::*;

pub struct Anthropic;

impl Dialect for Anthropic {
    fn serves(&self, path: &str) -> bool {
        path.ends_with("/v1/messages")
    }

    fn read(&self, call: &mut Call) -> Result<(), String> {
        let body = &call.body;
        call.model = text_of(&body["model"]);
        call.key = header(call, "x-api-key") + &header(call, "authorization");
        call.max_output = body["max_tokens"].as_u64().ok_or("no cap on the reply")?;
        call.tools = tool_names(&body["tools"], "input_schema")?;
        call.system = items(&body["system"]).map(read_text).collect::<Result<_, _>>()?;
        check_settings(call)?;

        let (mut pairing, mut loop_has_thought) = (Pairing::default(), None);
        for (position, message) in items(&body["messages"]).enumerate() {
            let blocks = Vec::from_iter(items(&message["content"]));
            require(message["role"] == ["user", "assistant"][position % 2], "roles do not alternate")?;
            require(!blocks.is_empty(), "an empty message")?;
            if message["role"] == "assistant" {
                call.messages.push(read_reply(&prefix(body, position), &blocks, &mut pairing)?);
                loop_has_thought.get_or_insert(is_thinking(blocks[0]));
                continue;
            }
            let (results, rest) = blocks.split_at(blocks.iter().take_while(|b| b["type"] == "tool_result").count());
            for result in results {
                pairing.result(&result["tool_use_id"])?;
                require(result["is_error"] != true || result["content"] != "", "an error with no content")?;
                call.messages.push(Heard::Result(text_of(&result["content"])));
            }
            pairing.settled()?;
            call.messages.extend((!rest.is_empty()).then(|| read_user(rest)).transpose()?);
            loop_has_thought = loop_has_thought.filter(|_| !results.is_empty());
        }
        let starts_late = body["thinking"]["type"] == "enabled" && loop_has_thought == Some(false);
        require(!starts_late, "a tool loop that does not begin with thinking")?;
        ends_with_a_question(call)
    }

    fn writer(&self, call: &Call) -> Box<dyn Writer> {
        let prefix = prefix(&call.body, usize::MAX);
        Box::new(Events { number: call.number, model: call.model.clone(), prefix, ..Events::default() })
    }

    fn trouble(&self, trouble: &Trouble) -> (u16, Value) {
        let (status, kind, message) = match trouble {
            Trouble::BadKey => (401, "authentication_error", "invalid x-api-key".into()),
            Trouble::NoCredit => {
                (400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API.".into())
            }
            Trouble::RateLimit(_) => {
                (429, "rate_limit_error", "This request would exceed the rate limit for your organization.".into())
            }
            Trouble::Overloaded => (529, "overloaded_error", "Overloaded".into()),
            Trouble::Overflow(window) => {
                (400, "invalid_request_error", format!("prompt is too long: {} tokens > {window} maximum", window + 1))
            }
            Trouble::Invalid => (400, "invalid_request_error", "messages: Input should be a valid list".into()),
        };
        (status, json!({"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_1"}))
    }
}

fn check_settings(call: &Call) -> Result<(), String> {
    let (body, version) = (&call.body, header(call, "anthropic-version"));
    let (thinking, has_temperature) = (text_of(&body["thinking"]["type"]), !body["temperature"].is_null());
    require(version == "2023-06-01" || version == "2026-10-21", "an unknown version")?;
    require(!has_temperature || version == "2023-06-01", "a temperature, which this version has removed")?;
    require(!has_temperature || matches!(&*thinking, "" | "disabled"), "a temperature with thinking")?;
    let modes: &[&str] = match call.model.as_str() {
        "claude-sonnet-5-5" | "claude-opus-5-5" => &["", "adaptive"],
        "claude-haiku-4-5" => &["", "enabled", "disabled"],
        _ => &["", "adaptive", "enabled", "disabled"],
    };
    require(modes.contains(&&*thinking), "a type of thinking that this model lacks")?;
    let budget = body["thinking"]["budget_tokens"].as_u64().unwrap_or(0);
    require(thinking != "enabled" || (1024..call.max_output).contains(&budget), "a budget out of range")?;
    let blocks = items(&body["messages"]).flat_map(|message| items(&message["content"]));
    let markable = blocks.chain(items(&body["system"])).chain(items(&body["tools"])).chain([body]);
    let marked: Vec<_> = markable.filter(|block| !block["cache_control"].is_null()).collect();
    require(marked.len() <= 4, "more than four cache marks")?;
    require(!marked.into_iter().any(is_thinking), "a cache mark on thinking")
}

/// All that precedes the message at `position`, cache marks aside.
fn prefix(body: &Value, position: usize) -> String {
    let blocks = items(&body["messages"]).take(position).flat_map(|message| items(&message["content"]));
    let unmarked = |block: &Value| {
        let mut block = block.clone();
        crate::support::merge(&mut block, json!({"cache_control": null}));
        block.to_string()
    };
    [&body["model"]]
        .map(Value::to_string)
        .into_iter()
        .chain(items(&body["tools"]).chain(items(&body["system"])).chain(blocks).map(unmarked))
        .collect()
}

fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking"
}

fn read_text(block: &Value) -> Result<String, String> {
    require(block["type"] == "text", "a block out of its place")?;
    require(!text_of(&block["text"]).trim().is_empty(), "a blank text block")?;
    Ok(text_of(&block["text"]))
}

fn read_user(blocks: &[&Value]) -> Result<Heard, String> {
    let (images, texts): (Vec<&Value>, Vec<&Value>) = blocks.iter().partition(|block| block["type"] == "image");
    let known = ["image/jpeg", "image/png", "image/gif", "image/webp"];
    require(images.iter().all(|image| known.contains(&&*text_of(&image["source"]["media_type"]))), "a bad image")?;
    Ok(Heard::User { text: texts.into_iter().map(read_text).collect::<Result<_, _>>()?, images: images.len() })
}

fn read_reply(prefix: &str, blocks: &[&Value], pairing: &mut Pairing) -> Result<Heard, String> {
    require(!blocks.last().is_some_and(|last| is_thinking(last)), "a message that ends with thinking")?;
    let mut spoken = Spoken::default();
    for block in blocks {
        if is_thinking(block) {
            let reasoning = unseal((prefix, spoken.text.trim(), spoken.calls.len()), &block["signature"])?;
            require(block["thinking"] == reasoning, "thinking that was altered")?;
            spoken.reasoning.push(reasoning);
        } else if block["type"] == "tool_use" {
            require(is_name(&text_of(&block["id"])), "an invalid call id")?;
            pairing.call(&block["id"])?;
            spoken.call(&block["name"], block["input"].clone())?;
        } else {
            spoken.text += &read_text(block)?;
        }
    }
    spoken.heard()
}

#[derive(Default)]
struct Events {
    number: usize,
    model: String,
    prefix: String,
    has_started: bool,
    blocks: usize,
    /// The type of the block that is open.
    open: Option<Value>,
    text: String,
    calls: usize,
}

impl Events {
    /// Starts the message if nothing has, and ends the open block.
    fn between_blocks(&mut self) -> String {
        if !std::mem::replace(&mut self.has_started, true) {
            return named_event(&json!({"type": "message_start", "message": {
                "id": format!("msg_{}", self.number), "type": "message", "role": "assistant", "model": self.model,
                "content": [], "stop_reason": null, "usage": {"input_tokens": 1, "output_tokens": 1},
            }})) + &named_event(&json!({"type": "ping"}));
        }
        let stop = |_| named_event(&json!({"type": "content_block_stop", "index": self.blocks - 1}));
        self.open.take().map(stop).unwrap_or_default()
    }

    fn block(&mut self, block: Value) -> String {
        let events = self.between_blocks();
        (self.open, self.blocks) = (Some(block["type"].clone()), self.blocks + 1);
        events + &named_event(&json!({"type": "content_block_start", "index": self.blocks - 1, "content_block": block}))
    }

    fn delta(&self, kind: &str, field: &str, piece: &str) -> String {
        let delta = json!({"type": kind, field: piece});
        named_event(&json!({"type": "content_block_delta", "index": self.blocks - 1, "delta": delta}))
    }
}

impl Writer for Events {
    fn text(&mut self, text: &str) -> String {
        let is_open = self.open == Some("text".into());
        let start = if is_open { String::new() } else { self.block(json!({"type": "text", "text": ""})) };
        self.text.push_str(text);
        start + &self.delta("text_delta", "text", text)
    }

    fn reasoning(&mut self, text: &str) -> String {
        let signature = seal((&self.prefix, self.text.trim(), self.calls), text);
        self.block(json!({"type": "thinking", "thinking": "", "signature": ""}))
            + &halves(text).map(|piece| self.delta("thinking_delta", "thinking", piece)).concat()
            + &self.delta("signature_delta", "signature", &signature)
    }

    fn call(&mut self, name: &str, arguments: &str) -> String {
        self.calls += 1;
        let id = format!("toolu_{}_{}", self.number, self.calls);
        let pieces = halves(if arguments == "{}" { "" } else { arguments });
        self.block(json!({"type": "tool_use", "id": id, "name": name, "input": {}}))
            + &pieces.map(|piece| self.delta("input_json_delta", "partial_json", piece)).concat()
    }

    fn end(&mut self, end: End, Usage { input, cached, output }: Usage) -> String {
        let reason = match end {
            End::Done if self.calls > 0 => "tool_use",
            End::Done => "end_turn",
            End::Length => "max_tokens",
            End::Filtered => "refusal",
        };
        let usage = json!({"input_tokens": input - cached, "cache_read_input_tokens": cached, "cache_creation_input_tokens": 0, "output_tokens": output});
        self.between_blocks()
            + &named_event(&json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}))
            + &named_event(&json!({"type": "message_stop"}))
    }

    fn error(&mut self, body: Value) -> String {
        named_event(&body)
    }
}
