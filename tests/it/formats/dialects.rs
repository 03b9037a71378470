//! The many ways in which servers speak Chat Completions.

use talaria::model::End::{Done, Length};

use super::*;

fn stream(deltas: impl IntoIterator<Item = Value>) -> String {
    sse(deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]}))) + "data: [DONE]\n\n"
}

fn calls_in(completion: &Completion) -> Vec<(&str, &str)> {
    completion.reply.calls.iter().map(|call| (&*call.name, &*call.arguments)).collect()
}

fn fragment(index: Option<u32>, id: Option<&str>, name: Option<&str>, arguments: impl Into<Value>) -> Value {
    json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments.into()}}]})
}

#[test]
fn think_tags_are_hidden_wherever_the_chunks_end() {
    for (text, answer) in [("<think>计划</think>\n\nHi", "Hi"), ("<think>never closed", ""), ("<b>Hi", "<b>Hi")] {
        for (cut, _) in text.char_indices() {
            let pieces = <[&str; 2]>::from(text.split_at(cut)).map(|piece| json!({"content": piece}));
            assert_eq!(decode("custom", &stream(pieces)).unwrap().reply.text, answer, "{text} at {cut}");
        }
    }
}

#[tokio::test]
async fn think_tags_stay_out_of_drafts() {
    let (gw, gate) = (Gateway::start().await, Gate::shut());
    gw.model.script([says("<thi").says("nk>plan</th").says("ink>Hi there").waits(&gate)]);
    gw.telegram.post(dm(ANA, "hi"));
    gw.until("a draft is shown", || !gw.telegram.texts(ANA).is_empty()).await;
    assert_lacks(gw.telegram.texts(ANA).concat(), &["plan", "<"]);
    gate.open();
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["Hi there"]);
}

#[test]
fn calls_are_told_apart_with_any_indexes_and_ids() {
    let (zero, one) = (Some(0), Some(1));
    for (indexes, ids, later_id) in [
        ([zero, zero], [Some("a"), Some("b")], None),
        ([None, None], [Some("a"), Some("b")], None),
        ([zero, one], [None, None], None),
        ([None, None], [None, None], None),
        ([zero, one], [Some("a"), Some("b")], Some("")),
    ] {
        let fragments = [
            fragment(indexes[0], ids[0], Some("first"), r#"{"n":"#),
            fragment(indexes[0], later_id, None, "1}"),
            fragment(indexes[1], ids[1], Some("second"), json!({"n": 2})),
        ];
        let completion = decode("custom", &stream(fragments)).unwrap();
        assert_eq!(calls_in(&completion), [("first", r#"{"n":1}"#), ("second", r#"{"n":2}"#)], "{indexes:?} {ids:?}");
    }
}

#[tokio::test]
async fn calls_with_no_id_or_one_used_before_get_their_own() {
    for provider in ["custom", "deepseek"] {
        let gw = started(provider, "first").await;
        let step = |id, fact: &str| {
            let call = fragment(Some(0), id, Some("memory"), json!({"content": fact}));
            raw([stream([json!({"reasoning_content": "plan"}), call])])
        };
        gw.model.script([step(None, "a"), step(Some("call_0"), "b"), step(Some("call_0"), "c")]);
        gw.ask(dm(ANA, "hi")).await;
        assert_eq!(gw.model.last().results(), ["Done. Now answer the user."; 3]);
    }
}

#[tokio::test]
async fn deepseek_and_kimi_get_their_reasoning_back_even_when_there_was_none() {
    for provider in ["deepseek", "kimi"] {
        let gw = started(provider, "first").await;
        gw.model.script([thinks("pl").thinks("an").calls("read_result", json!({})), remember("tea")]);
        gw.ask(dm(ANA, "hi")).await;
        let messages = &gw.model.last().body["messages"];
        assert_eq!([&messages[2]["reasoning_content"], &messages[4]["reasoning_content"]], ["plan", ""]);
    }
}

#[test]
fn usage_is_found_wherever_a_server_puts_it() {
    let counts = |cached: &str| json!({"prompt_tokens": 100, "completion_tokens": 7, cached: 60});
    for last in [
        json!({"choices": [], "usage": counts("prompt_cache_hit_tokens")}),
        json!({"choices": [{"delta": {}, "finish_reason": "stop", "usage": counts("cached_tokens")}]}),
        json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "x_groq": {"usage": counts("cached_tokens")}}),
    ] {
        let usage = decode("custom", &sse([last])).unwrap().usage;
        assert_eq!((usage.input, usage.cached, usage.output), (100, 60, 7));
    }
}

#[tokio::test]
async fn minimax_keeps_its_tags_in_history_and_may_fail_with_a_200() {
    let gw = started("minimax", "first").await;
    let broke = json!({"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}});
    gw.model.script([says("<think>plan</think>").says("Hi"), http(200, &[], broke)]);
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["Hi"]);
    assert_has(gw.ask(dm(ANA, "again")).await.concat(), &["credit"]);
    assert_eq!(gw.model.last().body["messages"][2]["content"], "<think>plan</think>Hi");
}

#[tokio::test]
async fn openrouter_gets_its_reasoning_details_whole_and_a_cache_mark_for_claude() {
    let gw = started("openrouter", "anthropic/claude-sonnet-5.5").await;
    let detail =
        |text, signature| json!([{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]);
    let deltas = [
        json!({"reasoning": "pl", "reasoning_details": detail("pl", "")}),
        json!({"reasoning": "an", "reasoning_details": detail("an", "signed")}),
        json!({"content": "Hi"}),
    ];
    gw.model.script([raw([": OPENROUTER PROCESSING\n\n".into(), stream(deltas)])]);
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["Hi"]);
    gw.ask(dm(ANA, "again")).await;
    let body = gw.model.last().body;
    assert_eq!(body["messages"][2]["reasoning_details"], detail("plan", "signed"));
    assert_eq!(body["cache_control"], json!({"type": "ephemeral"}));
    assert_eq!(decode("openrouter", &sse([json!({"choices": [{"delta": {}, "finish_reason": "error"}]})])), None);
}

#[tokio::test]
async fn mistral_gets_ids_of_nine_characters_and_may_answer_in_parts() {
    let gw = started("mistral", "first").await;
    let parts =
        json!([{"type": "thinking", "thinking": [{"type": "text", "text": "plan"}]}, {"type": "text", "text": "Hi"}]);
    gw.model.script([remember("tea"), raw([stream([json!({"content": parts})])])]);
    assert_eq!(gw.ask(dm(ANA, "hi")).await.last().unwrap(), "Hi");
    let body = gw.model.last().body;
    let id = body["messages"][3]["tool_call_id"].as_str().unwrap();
    assert!(id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()), "{id}");
    assert!(body["stream_options"].is_null());
}

#[tokio::test]
async fn azure_takes_its_key_in_a_header_of_its_own() {
    let gw = started("azure", "first").await;
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
    assert_eq!(gw.model.last().headers["api-key"], MODEL_KEY);
}

#[tokio::test]
async fn events_may_be_framed_in_any_legal_way() {
    let (gw, plain) = (Gateway::start().await, stream([json!({"content": "H"}), json!({"content": "i"})]));
    for framed in [
        format!("\u{feff}{plain}"),
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.replace("data: ", "data:"),
        plain.trim_end().into(),
    ] {
        gw.model.script([raw(framed.as_bytes().chunks(2))]);
        assert_eq!(gw.ask(dm(ANA, "hi")).await, ["Hi"], "{framed:?}");
    }
}

#[test]
fn streams_recorded_from_llama_cpp_are_read() {
    let weather = "The weather in Paris is currently 17 degrees Celsius and there is light rain.";
    for (name, text, arguments, end, counts) in [
        ("text-after-tool", weather, &[][..], Done, (324, 295, 18)),
        ("tool-call", "", &[r#"{"city": "Paris"}"#], Done, (265, 0, 31)),
        ("parallel-calls", "", &[r#"{"city": "Oslo"}"#, r#"{"city": "Rome"}"#], Done, (267, 252, 50)),
        ("call-cut-by-length", "", &[r#"{"city": "L"#], Length, (265, 252, 22)),
    ] {
        let path = format!("{}/tests/it/fixtures/llamacpp-{name}.sse", env!("CARGO_MANIFEST_DIR"));
        let read = decode("llamacpp", &std::fs::read_to_string(path).unwrap()).unwrap();
        assert_eq!(calls_in(&read), Vec::from_iter(arguments.iter().map(|arguments| ("get_weather", *arguments))));
        assert_eq!((&*read.reply.text, read.end), (text, end), "{name}");
        assert_eq!((read.usage.input, read.usage.cached, read.usage.output), counts, "{name}");
    }
}
