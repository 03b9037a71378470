//! Effort and temperature, as each model accepts them.

use super::*;

/// With a temperature configured, what a request holds at `pointer` for the efforts default, off, low and high, and
/// with which of them the temperature is sent.
async fn assert_sent(model: &str, pointer: &str, expected: Value, tempered: &[&str]) {
    let (provider, name) = model.split_once(':').unwrap();
    let mut gw = prepared(provider, name).await;
    gw.configure(json!({"model": {"temperature": 0.5}}));
    gw.run().await;
    for (position, effort) in ["default", "off", "low", "high"].into_iter().enumerate() {
        gw.ask(dm(OWNER, &format!("/reasoning {effort}"))).await;
        assert_eq!(gw.ask(dm(OWNER, "hi")).await, ["re: hi"], "{model}, {effort}");
        let call = gw.model.last();
        assert_eq!(call.body.pointer(pointer).unwrap_or(&Value::Null), &expected[position], "{model}, {effort}");
        assert_eq!(call.everything().contains(r#""temperature":0.5"#), tempered.contains(&effort), "{model}, {effort}");
    }
}

const ALWAYS: &[&str] = &["default", "off", "low", "high"];

#[tokio::test]
async fn openai_models_get_a_level_that_they_have() {
    let pointer = "/reasoning/effort";
    assert_sent("openai:gpt-6.2-sol", pointer, json!([null, "low", "low", "high"]), &[]).await;
    assert_sent("openai:gpt-5.5", pointer, json!([null, "none", "low", "high"]), &["off"]).await;
    assert_sent("azure:gpt-5.5-pro", pointer, json!([null, "medium", "medium", "high"]), &[]).await;
    assert_sent("openai:gpt-4.1", pointer, json!([]), ALWAYS).await;
}

#[tokio::test]
async fn claude_gets_an_effort_or_a_budget() {
    let levels = json!([null, "low", "low", "high"]);
    assert_sent("anthropic:claude-sonnet-5-5", "/output_config/effort", levels.clone(), &[]).await;
    assert_sent("anthropic:claude-sonnet-9", "/output_config/effort", levels, &[]).await;
    let modes = json!([null, "disabled", "adaptive", "adaptive"]);
    assert_sent("anthropic:claude-opus-4-8", "/thinking/type", modes, &[]).await;
    assert_sent("anthropic:claude-haiku-4-5", "/thinking/budget_tokens", json!([null, null, 2048, 12_288]), &[]).await;
}

#[tokio::test]
async fn gemini_gets_a_level_or_a_budget() {
    let [level, budget] = ["Level", "Budget"].map(|kind| format!("/generationConfig/thinkingConfig/thinking{kind}"));
    assert_sent("gemini:gemini-flash-latest", &level, json!([null, "LOW", "LOW", "HIGH"]), ALWAYS).await;
    assert_sent("gemini:gemini-2.5-flash", &budget, json!([null, 0, 2048, 12_288]), ALWAYS).await;
    assert_sent("gemini:gemini-2.5-pro", &budget, json!([null, 2048, 2048, 12_288]), ALWAYS).await;
}

#[tokio::test]
async fn chat_servers_get_their_own_switch() {
    let (plain, routed) = ("/reasoning_effort", "/reasoning/effort");
    assert_sent("custom:first", plain, json!([null, "none", "low", "high"]), ALWAYS).await;
    assert_sent("mistral:mistral-small-latest", plain, json!([null, "none", "high", "high"]), ALWAYS).await;
    assert_sent("groq:openai/gpt-oss-120b", plain, json!([null, "low", "low", "high"]), ALWAYS).await;
    assert_sent("openrouter:anthropic/claude-opus-5.5", routed, json!([null, "low", "low", "high"]), ALWAYS).await;
    assert_sent("kimi:kimi-k2.6", "/thinking/type", json!([null, "disabled", "enabled", "enabled"]), &[]).await;
}

#[tokio::test]
async fn a_cap_too_small_for_a_budget_turns_thinking_off() {
    let mut gw = prepared("anthropic", "claude-haiku-4-5").await;
    gw.configure(json!({"model": {"reasoning": "high", "max_output_tokens": 1000}}));
    gw.run().await;
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
    assert_eq!(gw.model.last().body["thinking"], json!({"type": "disabled"}));
}
