//! What can go wrong with a model call, and how to tell it from what providers say.

use std::time::Duration;

use serde_json::Value;

use super::Vendor;
use crate::config::mask;
use crate::message::text::one_line;
use crate::message::{Problem, Words};
use crate::store::StoreError;

#[derive(Clone, Debug)]
pub struct ModelError {
    pub failure: Failure,
    /// For the owner.
    pub problem: Problem,
    pub retry_after: Option<Duration>,
    /// The provider had started on the reply, and so probably bills the prompt.
    pub began: bool,
    /// It came from a model other than the first choice.
    pub is_a_fallbacks: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    NotSetUp,
    BadKey,
    NoCredit,
    NoSuchModel,
    RateLimited,
    /// Overloaded, unreachable, or broke off. Likely to pass.
    Unavailable,
    Stalled,
    /// The request is larger than the window, whose size the provider may have named.
    Overflow(Option<u32>),
    /// The server has no native tool calls.
    NoTools,
    Filtered,
    /// The provider will not take this request, for a reason not known here.
    Rejected,
    /// Holds the sentence for the person.
    OverBudget(Words),
    /// By a hook. Holds the sentence for the person.
    Blocked(Box<Words>),
    Blank,
    /// The model goes round in circles, or keeps writing calls that cannot be read.
    Stuck,
    /// The call could not be recorded, and so was not made.
    Unrecorded,
}

impl Failure {
    pub fn because(self, cause: impl AsRef<str>) -> ModelError {
        let problem = Problem::new(one_line(&mask(cause.as_ref()), 400), self.usual_fix());
        ModelError { failure: self, problem, retry_after: None, began: false, is_a_fallbacks: false }
    }

    /// Whether another model might answer where this one did not.
    pub fn calls_for_fallback(&self) -> bool {
        match self {
            Self::NotSetUp | Self::BadKey | Self::NoCredit | Self::NoSuchModel => true,
            Self::RateLimited | Self::Unavailable | Self::Stalled => true,
            Self::Overflow(_) | Self::NoTools | Self::Filtered | Self::Rejected => false,
            Self::OverBudget(_) | Self::Blocked(_) | Self::Blank | Self::Stuck | Self::Unrecorded => false,
        }
    }

    fn usual_fix(&self) -> &'static str {
        match self {
            Self::NotSetUp | Self::BadKey => "save a working key with `talaria init`",
            Self::NoCredit => "add credit with the provider, or list another model under fallback_models",
            Self::NoSuchModel => "check the model's name and base_url in config.yaml, or send /model default",
            Self::RateLimited => "list more keys under api_key_env, or another model under fallback_models",
            Self::Unavailable => "check that the provider is up; fallback_models can stand in for it",
            Self::Stalled => "raise the model's stall_seconds if it is only slow",
            Self::Overflow(_) => "use a model with a larger window, or shorten SOUL.md",
            Self::NoTools => "set the model's `tools` to prompt",
            Self::Filtered => "reword the message, or use another provider",
            Self::Rejected => "check the model's settings against what the provider said; `talaria doctor` tries them",
            Self::OverBudget(_) => "raise it under budgets in config.yaml",
            Self::Blocked(_) => "change or disable the plugin",
            Self::Blank => "raise the model's max_output_tokens, lower its reasoning, or use another model",
            Self::Stuck => "ask for less at once, or use a stronger model",
            Self::Unrecorded => "check that the disk has room",
        }
    }
}

impl ModelError {
    pub fn not_set_up(problem: Problem) -> Self {
        Self { failure: Failure::NotSetUp, problem, retry_after: None, began: false, is_a_fallbacks: false }
    }

    pub fn blocked(sentence: Words, problem: Problem) -> Self {
        Self { failure: Failure::Blocked(sentence.into()), ..Self::not_set_up(problem) }
    }

    /// `status` is 200 for an error inside a stream.
    pub fn from_response(vendor: &Vendor, status: u16, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let error =
            [&json["error"], &json["response"]["error"], &json["base_resp"]].into_iter().find(|error| !error.is_null());
        let error = error.unwrap_or(json);
        let said = [error, &error["message"], &error["status_msg"], &error["detail"]]
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or(body);
        let code = [&error["code"], &error["status_code"]]
            .into_iter()
            .find_map(|code| code.as_u64().or_else(|| code.as_str()?.parse().ok()));
        let http = if status == 200 {
            code.and_then(|code| code.try_into().ok()).filter(|code| (400..600).contains(code))
        } else {
            Some(status)
        };
        let words = if error.is_null() { body.to_lowercase() } else { error.to_string().to_lowercase() };
        let failure = classify(vendor, http, code, &words, error["n_ctx"].as_u64());
        let status = http.map(|status| format!(" ({status})")).unwrap_or_default();
        let delay = error["details"].as_array().into_iter().flatten().find_map(|detail| detail["retryDelay"].as_str());
        let retry_after =
            delay.and_then(|delay| Duration::try_from_secs_f64(delay.trim_end_matches('s').parse().ok()?).ok());
        Self { retry_after, ..failure.because(format!("the provider says{status}: {said}")) }
    }
}

impl From<StoreError> for ModelError {
    fn from(error: StoreError) -> Self {
        Failure::Unrecorded.because(error.to_string())
    }
}

const NO_CREDIT: &[&str] = &[
    "credit_balance_exhausted",
    "spend_limit",
    "billing_error",
    "credit balance is too low",
    "exceeded_current_quota",
    "arrearage",
    "insufficient balance",
    "insufficient credits",
    "specified api usage limits",
    "perday",
    "credits are depleted",
];
const RATE_LIMIT: &[&str] = &["rate_limit", "rate limit", "resource_exhausted", "too many requests"];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceeds the context window",
    "maximum context length",
    "prompt is too long",
    "prompt too long",
    "exceed context limit",
    "exceed_context_size",
    "exceeds the maximum number of tokens",
    "prompt exceeds max length",
    "context window exceeds limit",
    "exceeded model token limit",
    "token length too long",
    "range of input length",
    "maximum prompt length",
    "reduce the length of the messages",
    "context the overflows",
    "request_too_large",
];
const NO_TOOLS: &[&str] = &[
    "does not support tools",
    "requires --jinja",
    "--enable-auto-tool-choice",
    "no endpoints found that support tool",
];
const FILTERED: &[&str] =
    &["content_filter", "data_inspection_failed", "content_policy", "moderation", "bio_policy", "policy_violation"];
const BAD_KEY: &[&str] =
    &["api_key_invalid", "api key not valid", "invalid_api_key", "incorrect api key", "authentication_error"];

/// The body decides before the status: a 429 can mean that the money is gone, which waiting will not cure.
fn classify(vendor: &Vendor, status: Option<u16>, code: Option<u64>, words: &str, window: Option<u64>) -> Failure {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    // The four-digit codes are GLM's and MiniMax's.
    match (status, code) {
        (Some(402), _) | (_, Some(1113 | 1008)) => Failure::NoCredit,
        _ if says(NO_CREDIT) || (says(&["insufficient_quota"]) && !vendor.quota_is_rate) => Failure::NoCredit,
        (_, Some(1305)) => Failure::Unavailable,
        _ if says(&["overloaded"]) => Failure::Unavailable,
        // A request that alone is over the limit per minute is called a rate limit, but only shrinking cures it.
        _ if status == Some(413) || says(&["request too large"]) => Failure::Overflow(named_window(words)),
        (Some(429), _) | (_, Some(1002 | 1302)) => Failure::RateLimited,
        _ if says(RATE_LIMIT) => Failure::RateLimited,
        _ if says(OVERFLOW) => {
            Failure::Overflow(window.and_then(|window| window.try_into().ok()).or_else(|| named_window(words)))
        }
        _ if says(NO_TOOLS) => Failure::NoTools,
        (_, Some(1301 | 1026 | 1027)) => Failure::Filtered,
        _ if says(FILTERED) => Failure::Filtered,
        (Some(403), _) if says(&["balance", "quota"]) => Failure::NoCredit,
        (Some(401 | 403), _) | (_, Some(1004 | 2049)) => Failure::BadKey,
        _ if says(BAD_KEY) => Failure::BadKey,
        (Some(300..=308 | 404 | 405), _) => Failure::NoSuchModel,
        _ if says(&["model_not_found", "not a valid model", "model not exist"]) => Failure::NoSuchModel,
        // llama.cpp answers 500 when a chat template or an image is at fault.
        (Some(500), _) if says(&["image input", "jinja", "template"]) => Failure::Rejected,
        (Some(408 | 409 | 500..), _) => Failure::Unavailable,
        (None, _) if !says(&["invalid_request", "invalid_prompt", "image", "data_residency"]) => Failure::Unavailable,
        _ => Failure::Rejected,
    }
}

fn named_window(words: &str) -> Option<u32> {
    let leads = [
        "maximum context length is ",
        "maximum prompt length is ",
        "tokens > ",
        "tokens allowed (",
        "token limit: ",
        "(tpm): limit ",
    ];
    let after = leads.iter().find_map(|lead| words.split_once(lead))?.1;
    after.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
