//! OpenAI Responses.

use super::*;

pub struct Responses;

impl Dialect for Responses {
    fn serves(&self, path: &str) -> bool {
        path.ends_with("/responses")
    }

    fn read(&self, call: &mut Call) -> Result<(), String> {
        let body = &call.body;
        call.model = text_of(&body["model"]);
        call.key = header(call, "authorization") + &header(call, "api-key");
        call.system = text_of(&body["instructions"]);
        call.max_output = body["max_output_tokens"].as_u64().filter(|cap| *cap >= 16).ok_or("no cap of 16 or more")?;
        call.tools = tool_names(&body["tools"], "parameters")?;
        require(items(&body["tools"]).all(|tool| tool["strict"] == false), "a tool that would be made strict")?;
        require(body["store"] == false, "the conversation would be stored")?;
        check_settings(&call.model, body)?;

        let (mut pairing, input) = (Pairing::default(), Vec::from_iter(items(&body["input"])));
        let is_output = |item: &Value| item["role"] != "user" && item["type"] != "function_call_output";
        for run in input.chunk_by(|a, b| is_output(a) && is_output(b)) {
            let first = run[0];
            call.messages.push(if first["type"] == "function_call_output" {
                pairing.result(&first["call_id"])?;
                Heard::Result(first["output"].as_str().ok_or("a result with no output")?.into())
            } else {
                pairing.settled()?;
                if is_output(first) { read_output(&call.model, run, &mut pairing)? } else { read_user(first)? }
            });
        }
        pairing.settled().and(ends_with_a_question(call))
    }

    fn writer(&self, call: &Call) -> Box<dyn Writer> {
        Box::new(Events { number: call.number, model: call.model.clone(), ..Events::default() })
    }

    fn trouble(&self, trouble: &Trouble) -> (u16, Value) {
        let (status, mut body) = chat::Chat.trouble(trouble);
        if let Trouble::Overflow(_) = trouble {
            body["error"]["message"] = "Your input exceeds the context window of this model.".into();
        }
        (status, body)
    }
}

fn check_settings(model: &str, body: &Value) -> Result<(), String> {
    let effort = body["reasoning"]["effort"].as_str();
    let (always_reasons, never_reasons) =
        (model.starts_with("gpt-6.2") || model.starts_with("o3"), model.starts_with("gpt-4"));
    require(matches!(effort, None | Some("none" | "low" | "medium" | "high")), "an unknown effort")?;
    require(!always_reasons || effort != Some("none"), "this model cannot do without reasoning")?;
    require(!never_reasons || (effort.is_none() && body["include"].is_null()), "this model does not reason")?;
    let reasons = effort.map_or(always_reasons, |effort| effort != "none");
    require(!reasons || body["temperature"].is_null(), "a temperature with reasoning")
}

fn read_user(item: &Value) -> Result<Heard, String> {
    let of_type = |kind: &'static str| items(&item["content"]).filter(move |part| part["type"] == kind);
    let text =
        text_of(&item["content"]) + &of_type("input_text").map(|part| text_of(&part["text"])).collect::<String>();
    let images = of_type("input_image").count();
    require(of_type("input_image").all(|part| text_of(&part["image_url"]).starts_with("data:image/")), "a bad image")?;
    require(!text.is_empty() || images > 0, "an empty message")?;
    Ok(Heard::User { text, images })
}

fn read_output(model: &str, run: &[&Value], pairing: &mut Pairing) -> Result<Heard, String> {
    let mut spoken = Spoken::default();
    for (position, item) in run.iter().enumerate() {
        let id = text_of(&item["id"]);
        if item["type"] == "reasoning" {
            require(item["summary"].is_array(), "reasoning without a summary")?;
            let next = run.get(position + 1).filter(|next| next["id"].is_string());
            require(next.is_some(), "reasoning without the item that followed it")?;
            spoken.reasoning.push(unseal((model, &id), &item["encrypted_content"])?);
            continue;
        }
        require(!id.ends_with("_reasoned") || !spoken.reasoning.is_empty(), "an item without its reasoning")?;
        if item["type"] == "function_call" {
            require(text_of(&item["call_id"]).len() <= 64, "a call id that is too long")?;
            pairing.call(&item["call_id"])?;
            spoken.call(&item["name"], parsed(&item["arguments"]))?;
        } else {
            require(item["role"] == "assistant", "a late message with another role")?;
            require(items(&item["content"]).all(|part| part["type"] == "output_text"), "input in a reply")?;
            spoken.text += &text_of(&item["content"]);
            spoken.text.extend(items(&item["content"]).map(|part| text_of(&part["text"])));
        }
    }
    spoken.heard()
}

#[derive(Default)]
struct Events {
    number: usize,
    model: String,
    sequence: usize,
    output: Vec<Value>,
    open_text: Option<String>,
}

impl Events {
    fn event(&mut self, kind: &str, mut event: Value) -> String {
        let mut opening = String::new();
        if self.sequence == 0 && kind != "created" {
            opening = self.event("created", json!({"response": self.response("in_progress")}));
        }
        (event["type"], event["sequence_number"]) = (format!("response.{kind}").into(), self.sequence.into());
        self.sequence += 1;
        opening + &named_event(&event)
    }

    fn response(&self, status: &str) -> Value {
        json!({
            "id": format!("resp_{}", self.number), "object": "response", "created_at": 1_798_000_000, "status": status,
            "model": self.model, "output": self.output, "error": null, "incomplete_details": null,
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        })
    }

    /// Of the item being written.
    fn id(&self, prefix: &str) -> String {
        let has_reasoned = self.output.iter().any(|item| item["type"] == "reasoning");
        format!("{prefix}_{}_{}{}", self.number, self.output.len(), if has_reasoned { "_reasoned" } else { "" })
    }

    fn added(&mut self, item: &Value) -> String {
        self.event("output_item.added", json!({"output_index": self.output.len(), "item": item}))
    }

    fn within(&mut self, prefix: &str, kind: &str, mut event: Value) -> String {
        (event["item_id"], event["output_index"]) = (self.id(prefix).into(), self.output.len().into());
        self.event(kind, event)
    }

    fn done(&mut self, item: Value) -> String {
        let event = self.event("output_item.done", json!({"output_index": self.output.len(), "item": item}));
        self.output.push(item);
        event
    }

    fn message(&self, status: &str, content: Value) -> Value {
        json!({"type": "message", "id": self.id("msg"), "role": "assistant", "status": status, "content": content})
    }

    fn close_text(&mut self, phase: &str) -> String {
        let Some(text) = self.open_text.take() else { return String::new() };
        let mut message = self.message("completed", json!([output_text(&text)]));
        message["phase"] = phase.into();
        self.within("msg", "output_text.done", json!({"content_index": 0, "text": text, "logprobs": []}))
            + &self.within("msg", "content_part.done", json!({"content_index": 0, "part": output_text(&text)}))
            + &self.done(message)
    }
}

fn output_text(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

impl Writer for Events {
    fn text(&mut self, text: &str) -> String {
        let mut events = String::new();
        if self.open_text.is_none() {
            events += &self.added(&self.message("in_progress", json!([])));
            events += &self.within("msg", "content_part.added", json!({"content_index": 0, "part": output_text("")}));
        }
        self.open_text.get_or_insert_default().push_str(text);
        events + &self.within("msg", "output_text.delta", json!({"content_index": 0, "delta": text, "logprobs": []}))
    }

    fn reasoning(&mut self, text: &str) -> String {
        let mut events = self.close_text("commentary");
        let mut item = json!({"type": "reasoning", "id": self.id("rs"), "summary": [], "encrypted_content": "partial"});
        events += &self.added(&item);
        events += &self.within("rs", "reasoning_summary_text.delta", json!({"summary_index": 0, "delta": text}));
        item["summary"] = json!([{"type": "summary_text", "text": text}]);
        item["encrypted_content"] = seal((&self.model, self.id("rs")), text).into();
        events + &self.done(item)
    }

    fn call(&mut self, name: &str, arguments: &str) -> String {
        let mut events = self.close_text("commentary");
        let call_id = format!("call_{}_{}", self.number, self.output.len());
        let mut item =
            json!({"type": "function_call", "id": self.id("fc"), "call_id": call_id, "name": name, "arguments": ""});
        events += &self.added(&item);
        for piece in halves(arguments) {
            events += &self.within("fc", "function_call_arguments.delta", json!({"delta": piece}));
        }
        (item["arguments"], item["status"]) = (arguments.into(), "completed".into());
        events + &self.done(item)
    }

    fn end(&mut self, end: End, Usage { input, cached, output }: Usage) -> String {
        let events = self.close_text("final_answer");
        let (status, details) = match end {
            End::Done => ("completed", Value::Null),
            End::Length => ("incomplete", json!({"reason": "max_output_tokens"})),
            End::Filtered => ("incomplete", json!({"reason": "content_filter"})),
        };
        let mut response = self.response(status);
        response["incomplete_details"] = details;
        response["usage"] = json!({
            "input_tokens": input, "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
            "output_tokens": output, "output_tokens_details": {"reasoning_tokens": output / 2},
            "total_tokens": input + output,
        });
        events + &self.event(status, json!({"response": response}))
    }

    fn error(&mut self, body: Value) -> String {
        let mut response = self.response("failed");
        response["error"] = json!({"code": body["error"]["code"], "message": body["error"]["message"]});
        self.event("failed", json!({"response": response}))
    }
}
