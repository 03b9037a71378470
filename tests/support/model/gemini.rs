//! Gemini's `streamGenerateContent`. Models named `gemini-2…` take a budget, and give their calls no ids.

use super::*;

const SKIP_VALIDATION: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";

pub struct Gemini;

impl Dialect for Gemini {
    fn serves(&self, path: &str) -> bool {
        path.ends_with(":streamGenerateContent")
    }

    fn read(&self, call: &mut Call) -> Result<(), String> {
        let body = &call.body;
        let model =
            call.path.strip_suffix(":streamGenerateContent?alt=sse").and_then(|path| path.split_once("/models/"));
        call.model = model.ok_or("no model in the path, or no wish for events")?.1.into();
        call.key = header(call, "x-goog-api-key");
        call.system = items(&body["systemInstruction"]["parts"]).map(|part| text_of(&part["text"])).collect();
        call.max_output = body["generationConfig"]["maxOutputTokens"].as_u64().ok_or("no cap on the reply")?;
        call.tools = tool_names(&body["tools"][0]["functionDeclarations"], "parametersJsonSchema")?;
        check_thinking(&call.model, &body["generationConfig"]["thinkingConfig"])?;

        let (mut unanswered, mut previous, mut turn_is_signed) = (Vec::new(), &Value::Null, true);
        for content in items(&body["contents"]) {
            let parts = &content["parts"];
            let of_kind = |kind: &'static str| items(parts).filter_map(move |part| part.get(kind));
            let names = |kind| of_kind(kind).map(|call| (&call["name"], &call["id"])).collect::<Vec<_>>();
            require(items(parts).next().is_some(), "a turn with no parts")?;
            require(names("functionResponse") == unanswered, "results that do not match the calls before them")?;
            if content["role"] == "model" {
                require(previous == "user", "a model's turn that does not follow a user's")?;
                call.messages.push(read_reply(&call.model, parts)?);
                let first_call = items(parts).find(|part| part["functionCall"].is_object());
                turn_is_signed &= first_call.is_none_or(|part| part["thoughtSignature"].is_string());
            } else if unanswered.is_empty() {
                require(content["role"] == "user", "an unknown role")?;
                require(of_kind("text").all(|text| text != ""), "an empty text")?;
                let (text, images) = (of_kind("text").map(text_of).collect(), of_kind("inlineData").count());
                call.messages.push(Heard::User { text, images });
                turn_is_signed = true;
            } else {
                require(items(parts).count() == unanswered.len(), "results with other parts beside them")?;
                for response in of_kind("functionResponse").map(|result| &result["response"]) {
                    require(response.is_object(), "a result that is not an object")?;
                    call.messages.push(Heard::Result(text_of(&response["output"]) + &text_of(&response["error"])));
                }
            }
            (unanswered, previous) = (names("functionCall"), &content["role"]);
        }
        require(turn_is_signed, "a call of this turn has no signature")?;
        ends_with_a_question(call)
    }

    fn writer(&self, call: &Call) -> Box<dyn Writer> {
        Box::new(Chunks { number: call.number, model: call.model.clone(), ..Chunks::default() })
    }

    fn trouble(&self, trouble: &Trouble) -> (u16, Value) {
        let detail = |kind: &str, mut fields: Value| {
            fields["@type"] = format!("type.googleapis.com/google.rpc.{kind}").into();
            fields
        };
        let quota = |id: &str, seconds: Option<u32>| {
            let violated = detail("QuotaFailure", json!({"violations": [{"quotaId": id}]}));
            let delay = seconds.map(|seconds| detail("RetryInfo", json!({"retryDelay": format!("{seconds}s")})));
            let message = "You exceeded your current quota, please check your plan and billing details.";
            (429, "RESOURCE_EXHAUSTED", message.into(), [violated].into_iter().chain(delay).collect())
        };
        let invalid = |message: &str, details| (400, "INVALID_ARGUMENT", message.to_owned(), details);
        let (code, status, message, details) = match trouble {
            Trouble::BadKey => invalid(
                "API key not valid. Please pass a valid API key.",
                vec![detail("ErrorInfo", json!({"reason": "API_KEY_INVALID"}))],
            ),
            Trouble::NoCredit => quota("GenerateRequestsPerDayPerProjectPerModel", None),
            Trouble::RateLimit(seconds) => quota("GenerateRequestsPerMinutePerProjectPerModel", *seconds),
            Trouble::Overloaded => (503, "UNAVAILABLE", "The model is overloaded.".into(), Vec::new()),
            Trouble::Overflow(window) => invalid(
                &format!(
                    "The input token count ({}) exceeds the maximum number of tokens allowed ({window}).",
                    window + 1
                ),
                Vec::new(),
            ),
            Trouble::Invalid => invalid("Request contains an invalid argument.", Vec::new()),
        };
        (code, json!({"error": {"code": code, "message": message, "status": status, "details": details}}))
    }
}

fn is_second_generation(model: &str) -> bool {
    model.starts_with("gemini-2")
}

fn check_thinking(model: &str, config: &Value) -> Result<(), String> {
    let (budget, level) = (config["thinkingBudget"].as_u64(), config["thinkingLevel"].as_str());
    require(budget.is_none() || level.is_none(), "both a budget and a level")?;
    require(matches!(level, None | Some("LOW" | "MEDIUM" | "HIGH")), "a level that not every model has")?;
    require(level.is_none() || !is_second_generation(model), "this model has no levels")?;
    require(budget != Some(0) || model.starts_with("gemini-2.5-flash"), "this model cannot do without thinking")?;
    require(matches!(budget, None | Some(0 | 512..=24_576)), "a budget out of range")
}

fn read_reply(model: &str, parts: &Value) -> Result<Heard, String> {
    let mut spoken = Spoken::default();
    for part in items(parts) {
        let (call, signature) = (&part["functionCall"], &part["thoughtSignature"]);
        if !signature.is_null() && signature != SKIP_VALIDATION {
            let reasoning = unseal((model, text_of(&call["name"])), signature)?;
            spoken.reasoning.extend(Some(reasoning).filter(|reasoning| !reasoning.is_empty()));
        }
        if call.is_object() {
            spoken.call(&call["name"], call["args"].clone())?;
        } else {
            require(!text_of(&part["text"]).is_empty() || !signature.is_null(), "an empty part")?;
            spoken.text += &text_of(&part["text"]);
        }
    }
    spoken.heard()
}

#[derive(Default)]
struct Chunks {
    number: usize,
    model: String,
    /// Reasoning that the next signature will hold.
    unsigned: String,
    calls: usize,
    is_malformed: bool,
}

impl Chunks {
    fn chunk(&self, part: Value) -> Value {
        let candidate = json!({"content": {"role": "model", "parts": [part]}, "index": 0});
        json!({"candidates": [candidate], "modelVersion": self.model, "responseId": format!("r{}", self.number)})
    }

    fn sign(&mut self, part: &mut Value) {
        let binding = (&self.model, text_of(&part["functionCall"]["name"]));
        part["thoughtSignature"] = seal(binding, &std::mem::take(&mut self.unsigned)).into();
    }
}

fn data(chunk: &Value) -> String {
    format!("data: {chunk}\r\n\r\n")
}

impl Writer for Chunks {
    fn text(&mut self, text: &str) -> String {
        data(&self.chunk(json!({"text": text})))
    }

    fn reasoning(&mut self, text: &str) -> String {
        self.unsigned.push_str(text);
        data(&self.chunk(json!({"text": text, "thought": true})))
    }

    /// Gemini parses calls itself, so one with broken arguments is never sent.
    fn call(&mut self, name: &str, arguments: &str) -> String {
        let arguments = parsed(&arguments.into());
        if !arguments.is_object() {
            self.is_malformed = true;
            return String::new();
        }
        self.calls += 1;
        let mut part = json!({"functionCall": {"name": name, "args": arguments}});
        if !is_second_generation(&self.model) {
            part["functionCall"]["id"] = format!("fc{}x{}", self.number, self.calls).into();
        }
        if self.calls == 1 {
            self.sign(&mut part);
        }
        data(&self.chunk(part))
    }

    fn end(&mut self, end: End, Usage { input, cached, output }: Usage) -> String {
        let mut last = json!({"text": ""});
        if self.calls == 0 || !self.unsigned.is_empty() {
            self.sign(&mut last);
        }
        let mut chunk = self.chunk(last);
        chunk["candidates"][0]["finishReason"] = match end {
            End::Done if self.is_malformed => "MALFORMED_FUNCTION_CALL",
            End::Done => "STOP",
            End::Length => "MAX_TOKENS",
            End::Filtered => "SAFETY",
        }
        .into();
        chunk["usageMetadata"] = json!({
            "promptTokenCount": input, "cachedContentTokenCount": cached, "totalTokenCount": input + output,
            "candidatesTokenCount": output - output / 2, "thoughtsTokenCount": output / 2,
        });
        data(&chunk)
    }

    fn error(&mut self, body: Value) -> String {
        data(&body)
    }
}
