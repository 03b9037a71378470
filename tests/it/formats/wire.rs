//! Bodies and events that the daemon cannot be made to produce, and proof that the fakes refuse what vendors refuse.

use talaria::message::{Reply, ToolCall, ToolResult};

use super::*;

#[tokio::test]
async fn images_are_sent_with_their_text() {
    let model = Model::start().await;
    for provider in FORMATS {
        assert_eq!(post(&model, provider, &encode(provider, "first", vec![photos()])).await.0, 200);
        assert_eq!(model.last().messages, [Heard::User { text: "What are these?".into(), images: 2 }]);
        assert_has(model.last().everything(), &["image/png", PIXELS]);
    }
}

fn step(calls: usize) -> (Reply, Vec<Message>) {
    let call = |n| ToolCall { id: format!("c{n}"), name: format!("tool{n}"), arguments: "{}".into(), flaw: None };
    let calls: Vec<_> = (0..calls).map(call).collect();
    let results = calls.iter().map(|call| Message::Tool(ToolResult::ok(call, &call.name))).collect();
    (Reply { calls, ..Reply::default() }, results)
}

#[test]
fn anthropic_marks_where_the_last_request_ended_however_long_the_step() {
    let (reply, results) = step(30);
    let past = vec![Message::user("a"), Message::Assistant(Reply { text: "b".into(), ..Reply::default() })];
    let messages = [past, vec![Message::user("c"), Message::Assistant(reply)], results].concat();
    let body = encode("anthropic", "first", messages).body;
    for pointer in ["/system/0", "/messages/2/content/0", "/messages/4/content/29"] {
        assert_eq!(body.pointer(pointer).unwrap()["cache_control"], json!({"type": "ephemeral"}), "{pointer}");
    }
    assert_eq!(body.to_string().matches("cache_control").count(), 3);
}

#[tokio::test]
async fn gemini_gets_results_in_the_order_of_the_calls() {
    let (model, (reply, mut results)) = (Model::start().await, step(3));
    results.rotate_left(1);
    let messages = [vec![Message::user("go"), Message::Assistant(reply)], results].concat();
    assert_eq!(post(&model, "gemini", &encode("gemini", "first", messages)).await.0, 200);
    assert_eq!(model.last().results(), ["tool0", "tool1", "tool2"]);
}

#[test]
fn a_models_name_cannot_leave_geminis_path() {
    let path = encode("gemini", "models/../x?y", vec![Message::user("hi")]).path;
    assert_eq!(path, "models/..%2Fx%3Fy:streamGenerateContent?alt=sse");
}

#[test]
fn anthropics_prompt_is_the_sum_of_three_counts_and_redacted_thinking_comes_back() {
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 700, "cache_creation_input_tokens": 40, "output_tokens": 1});
    let redacted = json!({"type": "redacted_thinking", "data": "opaque"});
    let events = [
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": redacted}),
        json!({"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "Hello"}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"input_tokens": null, "output_tokens": 9}}),
    ];
    let Completion { reply, usage, .. } = decode("anthropic", &sse(events)).unwrap();
    assert_eq!((usage.input, usage.cached, usage.cache_written, usage.output), (745, 700, 40, 9));
    assert_lacks(reply.native.as_ref().unwrap().data.to_string(), &["Hello"]);
    let body = encode("anthropic", "first", vec![Message::user("a"), Message::Assistant(reply)]).body;
    assert_eq!(body["messages"][1]["content"], json!([redacted, {"type": "text", "text": "Hello"}]));
}

#[test]
fn each_of_openais_messages_keeps_its_phase() {
    let message = |text, phase| json!({"type": "message", "id": "m", "phase": phase, "content": [{"text": text}]});
    let unstored = json!({"type": "reasoning", "id": "r", "summary": []});
    let output = [unstored, message("Looking.", "commentary"), message("Found.", "final_answer")];
    let reply = decode("openai", &sse([json!({"status": "completed", "output": output})])).unwrap().reply;
    assert_eq!(reply.text, "Looking.\n\nFound.");
    let sent = |text, phase| json!({"type": "message", "role": "assistant", "content": text, "phase": phase});
    let body = encode("openai", "first", vec![Message::Assistant(reply)]).body;
    assert_eq!(body["input"], json!([sent("Looking.", "commentary"), sent("Found.", "final_answer")]));
}

#[test]
fn gemini_may_block_a_prompt_or_garble_a_call() {
    let blocked = decode("gemini", &sse([json!({"promptFeedback": {"blockReason": "SAFETY"}})]));
    assert_eq!(blocked.unwrap().end, talaria::model::End::Filtered);
    assert_eq!(decode("gemini", &sse([json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]})])), None);
}

#[tokio::test]
async fn the_fakes_refuse_what_the_vendors_refuse() {
    let model = Model::start().await;
    for (provider, pointer, value, complaint) in [
        ("openai", "/model", json!("other"), "signature"),
        ("openai", "/input/1/encrypted_content", json!("partial"), "signature"),
        ("openai", "/input/2/id", Value::Null, "the item that followed"),
        ("openai", "/input/3/call_id", json!("stray"), "without its call"),
        ("anthropic", "/model", json!("other"), "signature"),
        ("anthropic", "/system/0/text", json!("Edited."), "signature"),
        ("anthropic", "/messages/0/content/0/text", json!("edited"), "signature"),
        ("anthropic", "/messages/1/content/0/thinking", json!("edited"), "altered"),
        ("anthropic", "/messages/2/content/0", json!({"type": "text", "text": "hi"}), "without its result"),
        ("gemini", "/contents/1/parts/0/thoughtSignature", json!("AAAA"), "foreign"),
        ("gemini", "/contents/1/parts/0/thoughtSignature", Value::Null, "no signature"),
        ("gemini", "/contents/2/parts/0/functionResponse/name", json!("stray"), "do not match"),
    ] {
        model.script([thinks("plan").calls("memory", json!({}))]);
        let stream = post(&model, provider, &encode(provider, "first", vec![Message::user("go")])).await.1;
        let reply = decode(provider, &stream).unwrap().reply;
        let result = Message::Tool(ToolResult::ok(&reply.calls[0], "Done. Now answer the user."));
        let mut request = encode(provider, "first", vec![Message::user("go"), Message::Assistant(reply), result]);
        assert_eq!(post(&model, provider, &request).await.0, 200);
        *request.body.pointer_mut(pointer).unwrap() = value;
        assert_eq!(post(&model, provider, &request).await.0, 400, "{provider} {pointer}");
        assert_has(model.complaints().last().unwrap().split_once(": {").unwrap().0, &[complaint]);
    }
}
