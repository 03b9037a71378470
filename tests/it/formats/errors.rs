//! Each vendor's words for a failure, and what they are taken to mean.

use talaria::model::Failure::{self, *};
use talaria::model::{ModelError, Vendor};

use super::*;

/// A vendor, a status (200 inside a stream), the error's code or type, and its message.
type Said = (&'static str, u16, &'static str, &'static str);

fn read(vendor: &str, status: u16, body: &str) -> ModelError {
    ModelError::from_response(Vendor::named(vendor).unwrap(), status, body)
}

#[track_caller]
fn assert_mean(failure: &Failure, table: &[Said]) {
    for said @ (vendor, status, code, message) in table {
        let body = match *vendor {
            "anthropic" => json!({"type": "error", "error": {"type": code, "message": message}}),
            "gemini" => json!({"error": {"code": status, "status": code, "message": message}}),
            "minimax" => json!({"base_resp": {"status_code": code.parse::<u32>().unwrap(), "status_msg": message}}),
            "openai" if *status == 200 => json!({"type": "error", "code": code, "message": message}),
            "openrouter" => json!({"error": {"code": code.parse::<u32>().unwrap(), "message": message}}),
            _ => json!({"error": {"code": code, "message": message}}),
        };
        assert_eq!(read(vendor, *status, &body.to_string()).failure, *failure, "{said:?}");
    }
}

#[test]
fn no_credit() {
    let table = [
        ("openai", 429, "insufficient_quota", "You exceeded your current quota"),
        ("openai", 429, "credit_balance_exhausted", ""),
        ("openai", 429, "project_spend_limit_exceeded", ""),
        ("anthropic", 402, "billing_error", ""),
        ("anthropic", 400, "invalid_request_error", "Your credit balance is too low"),
        ("anthropic", 400, "invalid_request_error", "You have reached your specified API usage limits"),
        ("gemini", 429, "RESOURCE_EXHAUSTED", "Quota exceeded: GenerateRequestsPerDayPerProjectPerModel"),
        ("gemini", 429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted"),
        ("openrouter", 402, "402", ""),
        ("openrouter", 200, "402", ""),
        ("deepseek", 402, "invalid_request_error", "Insufficient Balance"),
        ("kimi", 403, "permission_denied_error", "Your account balance is not enough"),
        ("kimi", 429, "exceeded_current_quota_error", ""),
        ("qwen", 400, "Arrearage", ""),
        ("glm", 429, "1113", ""),
        ("minimax", 200, "1008", ""),
    ];
    assert_mean(&NoCredit, &table);
    let capped =
        json!({"error": {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}});
    assert_eq!(read("anthropic", 429, &capped.to_string()).failure, NoCredit);
}

#[test]
fn rate_limits() {
    let table = [
        ("openai", 429, "rate_limit_exceeded", "Please reduce the length of the messages"),
        ("openai", 200, "rate_limit_exceeded", ""),
        ("anthropic", 429, "rate_limit_error", ""),
        ("gemini", 429, "RESOURCE_EXHAUSTED", "You exceeded your current quota"),
        ("openrouter", 200, "429", ""),
        ("deepseek", 429, "", ""),
        ("kimi", 429, "rate_limit_reached_error", ""),
        ("qwen", 429, "insufficient_quota", ""),
        ("glm", 429, "1302", ""),
        ("minimax", 200, "1002", ""),
    ];
    assert_mean(&RateLimited, &table);
    let delayed = json!([{"error": {"code": 429, "details": [{}, {"retryDelay": "34s"}]}}]);
    assert_eq!(read("gemini", 429, &delayed.to_string()).retry_after.unwrap().as_secs(), 34);
}

#[test]
fn overload() {
    let table = [
        ("openai", 500, "server_error", ""),
        ("openai", 200, "server_error", ""),
        ("anthropic", 529, "overloaded_error", ""),
        ("anthropic", 200, "api_error", "Internal server error"),
        ("gemini", 503, "UNAVAILABLE", ""),
        ("openrouter", 200, "502", ""),
        ("deepseek", 503, "", ""),
        ("kimi", 429, "engine_overloaded_error", ""),
        ("qwen", 503, "", ""),
        ("glm", 429, "1305", ""),
        ("minimax", 500, "1000", ""),
    ];
    assert_mean(&Unavailable, &table);
    assert_eq!(read("custom", 502, "<html>Bad Gateway</html>").failure, Unavailable);
}

#[test]
fn refusals() {
    let table = [
        ("azure", 400, "content_filter", ""),
        ("openai", 200, "bio_policy", ""),
        ("openrouter", 403, "403", "This model requires moderation, and your input was flagged"),
        ("kimi", 400, "content_filter", ""),
        ("qwen", 400, "data_inspection_failed", ""),
        ("glm", 400, "1301", ""),
        ("minimax", 200, "1026", ""),
        ("minimax", 200, "1027", ""),
    ];
    assert_mean(&Filtered, &table);
}

#[test]
fn overflow() {
    let without_size = [
        ("openai", 200, "context_length_exceeded", ""),
        ("openai", 400, "", "Your input exceeds the context window of this model"),
        ("anthropic", 400, "invalid_request_error", "input length and `max_tokens` exceed context limit"),
        ("anthropic", 413, "request_too_large", ""),
        ("kimi", 400, "", "Your request exceeded model token limit"),
        ("kimi", 400, "", "Input token length too long"),
        ("qwen", 400, "invalid_parameter_error", "Range of input length should be [1, 8192]"),
        ("glm", 400, "1261", "Prompt exceeds max length"),
        ("minimax", 400, "2013", "invalid params, context window exceeds limit"),
        ("ollama", 400, "", "prompt too long"),
    ];
    assert_mean(&Overflow(None), &without_size);
    let with_size = [
        ("vllm", 400, "400", "This model's maximum context length is 4096 tokens"),
        ("openrouter", 400, "400", "This endpoint's maximum context length is 4096 tokens"),
        ("anthropic", 400, "invalid_request_error", "prompt is too long: 5000 tokens > 4096 maximum"),
        ("gemini", 400, "INVALID_ARGUMENT", "The count (5000) exceeds the maximum number of tokens allowed (4096)"),
    ];
    assert_mean(&Overflow(Some(4096)), &with_size);
    let recorded = include_str!("../fixtures/llamacpp-overflow-http400.json");
    assert_eq!(read("llamacpp", 400, recorded).failure, Overflow(Some(4096)));
}

#[test]
fn faults_in_the_settings_or_the_request() {
    assert_mean(&BadKey, &[("gemini", 400, "INVALID_ARGUMENT", "API key not valid"), ("minimax", 200, "1004", "")]);
    assert_mean(&NoSuchModel, &[("anthropic", 404, "not_found_error", ""), ("deepseek", 400, "", "Model Not Exist")]);
    assert_mean(&NoTools, &[("ollama", 400, "", "gemma does not support tools")]);
    assert_mean(
        &Rejected,
        &[("openai", 200, "image_parse_error", ""), ("anthropic", 200, "invalid_request_error", "")],
    );
}
