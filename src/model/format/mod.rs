//! Wire formats. Each turns a call into a request body and a stream of events into a completion, and does no I/O.

mod anthropic;
mod chat;
mod gemini;
mod parts;
mod responses;
mod thinking;
mod tuning;

use serde_json::Value;

pub(super) use tuning::accepted_effort;

use super::{Completion, Endpoint, Message};
use crate::config::Api;
use crate::message::{Effort, Progress, ToolList, ToolSpec};

pub fn of(api: Api) -> &'static dyn Format {
    match api {
        Api::Chat => &chat::Chat,
        Api::Responses => &responses::Responses,
        Api::Anthropic => &anthropic::Anthropic,
        Api::Gemini => &gemini::Gemini,
    }
}

/// A request as one model should see it.
///
/// Every call has its result, arguments are JSON objects, no reply is empty, and `native` data is this model's own.
pub struct Call<'a> {
    pub system: String,
    pub tools: &'a ToolList,
    pub messages: Vec<Message>,
    pub max_output: u32,
    /// One that the model accepts. None leaves it to the model.
    pub effort: Option<Effort>,
    pub cache_key: String,
}

pub struct Encoded {
    /// From the base URL.
    pub path: String,
    pub headers: Vec<(&'static str, &'static str)>,
    /// Without `tools`, which is encoded once for many requests.
    pub body: Value,
}

pub trait Format: Send + Sync {
    /// Given a call that extends an earlier one, the body extends the earlier body, cache marks aside.
    fn encode(&self, endpoint: &Endpoint, call: &Call) -> Encoded;

    fn tools(&self, tools: &[ToolSpec]) -> Value;

    fn decoder(&self, endpoint: &Endpoint) -> Box<dyn Decoder>;

    /// The header that takes the bare key. With none, it goes as a bearer token.
    fn key_header(&self) -> Option<&'static str> {
        None
    }
}

/// Ignores events and fields that it does not know. Errors in the stream are caught before they reach it.
pub trait Decoder: Send {
    /// Shows the answer's text, never reasoning, and says whether this was the last event.
    fn event(&mut self, event: &Value, progress: &dyn Progress) -> bool;

    /// The stream has said `[DONE]`.
    fn done(&mut self) {}

    /// None if the stream broke off. The caller fills in `native.model`.
    fn finish(self: Box<Self>) -> Option<Completion>;
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(tokens: &Value) -> u32 {
    tokens.as_u64().map_or(0, |tokens| tokens.try_into().unwrap_or(u32::MAX))
}

/// OpenRouter names its charge. With the owner's own key behind it, that is only its fee.
fn charge(usage: &Value) -> Option<f64> {
    let upstream =
        if usage["is_byok"] == true { usage["cost_details"]["upstream_inference_cost"].as_f64()? } else { 0.0 };
    Some(usage["cost"].as_f64()? + upstream)
}
