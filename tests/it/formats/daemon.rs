//! What must hold for every format, through the daemon.

use super::*;

fn two_calls(answer: Answer) -> Answer {
    answer.calls("memory", json!({"content": "likes 茶"})).calls("read_result", json!({}))
}

#[tokio::test]
async fn an_answer_streams_into_a_draft_without_its_reasoning() {
    in_every_format(async |gw, provider| {
        let gate = Gate::shut();
        gw.model.script([thinks("private plan").says("Hello, ").says("wide").waits(&gate).says(" world")]);
        gw.telegram.post(dm(ANA, "hi"));
        gw.until("a draft is shown", || gw.telegram.texts(ANA).concat().contains("Hello,")).await;
        gate.open();
        gw.settle().await;
        assert_eq!(gw.telegram.texts(ANA), ["Hello, wide world"], "{provider}");
        assert_lacks(gw.telegram.sent(ANA)[0].drafts.concat(), &["private"]);
        let call = gw.model.last();
        assert_eq!((&*call.key, &*call.model), (MODEL_KEY, "first"));
        assert!(call.tools.contains(&"memory".into()) && !call.system.is_empty());
    })
    .await;
}

#[tokio::test]
async fn parallel_calls_each_get_their_result_and_every_request_extends_the_last() {
    in_every_format(async |mut gw, provider| {
        gw.model.script([two_calls(thinks("plan").says("One moment. ")), remember("more"), says("Noted.")]);
        assert_eq!(gw.ask(dm(ANA, "I like tea")).await.last().unwrap(), "Noted.");
        let second = &gw.model.calls()[1];
        let Heard::Assistant { calls, .. } = &second.messages[1] else { panic!("{second:?}") };
        assert_eq!(*calls, [("memory".into(), json!({"content": "likes 茶"})), ("read_result".into(), json!({}))]);
        assert!(
            matches!(second.results()[..], ["Done. Now answer the user.", error] if error.starts_with("Error")),
            "{provider}"
        );

        gw.restart().await;
        assert_eq!(gw.ask(dm(ANA, "thanks")).await, ["re: thanks"]);
        for pair in gw.model.calls().windows(2) {
            assert!(pair[1].extends(&pair[0]), "{provider}: {pair:?}");
            assert!(blocks(&pair[1]).starts_with(&blocks(&pair[0])), "{provider}: {pair:?}");
            assert_eq!(pair[0].body["prompt_cache_key"], pair[1].body["prompt_cache_key"]);
        }
        assert_eq!(gw.model.last().body["prompt_cache_key"].is_string(), provider == "openai");
    })
    .await;
}

/// The history as it is on the wire, without cache marks.
fn blocks(call: &Call) -> Vec<String> {
    let history = ["messages", "input", "contents"].iter().find_map(|key| call.body[key].as_array()).unwrap();
    history.iter().map(|item| item.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "")).collect()
}

#[tokio::test]
async fn signed_reasoning_goes_back_to_its_model_and_to_no_other() {
    each(SIGNERS, async |provider| {
        let mut gw = prepared(provider, "first").await;
        let others: Vec<_> = FORMATS.iter().map(|other| gw.model.settings_for(other, "other")).collect();
        gw.configure(json!({ "fallback_models": others }));
        gw.run().await;
        let step = thinks("plan 一").says(" Wait. ").thinks(" two").calls("memory", json!({"content": "tea"}));
        gw.model.script([step, thinks("wrap up").says("Noted.\n")]);
        gw.ask(dm(ANA, "I like tea")).await;
        gw.ask(dm(ANA, "and?")).await;
        assert_eq!(reasoning_in(&gw.model.last()), "plan 一 twowrap up", "{provider}");

        for other in FORMATS {
            gw.ask(dm(OWNER, "/model default")).await;
            gw.model.script([
                thinks("mine").calls("read_result", json!({})),
                thinks("mine").says("Done. Now answer the user."),
            ]);
            gw.ask(dm(OWNER, "go")).await;
            gw.ask(dm(OWNER, &format!("/model {other}:other"))).await;
            assert_eq!(gw.ask(dm(OWNER, "now you")).await, ["re: now you"]);
            let last = gw.model.last();
            assert_eq!((&*last.model, &*reasoning_in(&last)), ("other", ""), "{provider} to {other}");
        }
    })
    .await;
}

#[tokio::test]
async fn a_fallback_takes_over_a_tool_loop_without_the_first_models_reasoning() {
    each(SIGNERS, async |provider| {
        for other in FORMATS {
            let mut gw = prepared(provider, "first").await;
            let mut fallback = gw.model.settings_for(other, "other");
            fallback["reasoning"] = "high".into();
            gw.configure(json!({ "fallback_models": [fallback] }));
            gw.run().await;
            let its_own = thinks("own").calls("read_result", json!({"id": "x"}));
            gw.model.script([two_calls(thinks("plan")), fails(Trouble::NoCredit), its_own, says("Noted.")]);
            assert_eq!(gw.ask(dm(ANA, "I like tea")).await.last().unwrap(), "Noted.");
            let taken_over = &gw.model.calls()[2];
            assert_eq!((&*taken_over.model, taken_over.results().len()), ("other", 2));
            assert_eq!(reasoning_in(taken_over), "", "{provider} to {other}");
        }
    })
    .await;
}

#[tokio::test]
async fn reasoning_that_answered_a_nudge_does_not_spoil_the_next_request() {
    in_every_format(async |gw, _| {
        gw.model.script([thinks("nothing to say"), thinks("again").calls("read_result", json!({})), says("Here.")]);
        assert_eq!(gw.ask(dm(ANA, "hi")).await, ["Here."]);
        assert_eq!(gw.model.count(), 3);
    })
    .await;
}

#[tokio::test]
async fn a_person_may_speak_straight_after_tool_results() {
    each(FORMATS.into_iter().chain(["mistral"]), async |provider| {
        let gw = started(provider, "first").await;
        gw.model.script([two_calls(thinks("plan")), fails(Trouble::BadKey)]);
        gw.ask(dm(ANA, "I like tea")).await;
        assert_eq!(gw.ask(dm(ANA, "hello?")).await, ["re: hello?"], "{provider}");
        assert_eq!(gw.model.last().results().len(), 2);
    })
    .await;
}

#[tokio::test]
async fn usage_is_recorded_with_its_cached_part() {
    in_every_format(async |gw, provider| {
        gw.model.script([says("Hi.").using(1200, 900, 75)]);
        gw.ask(dm(ANA, "hi")).await;
        let row = gw.json_lines(&["usage", "--json", "--by", "model"]).await.remove(0);
        assert_eq!(row["name"], format!("{provider}:first"));
        assert_eq!([&row["input_tokens"], &row["cached_tokens"], &row["output_tokens"]], [1200, 900, 75], "{provider}");
    })
    .await;
}

#[tokio::test]
async fn each_trouble_is_told_apart() {
    in_every_format(async |gw, provider| {
        gw.ask(dm(ANA, "hello")).await;
        for (trouble, reply) in [
            (Trouble::Invalid, "would not accept"),
            (Trouble::Overloaded, "re: hi"),
            (Trouble::Overflow(64_000), "re: hi"),
            (Trouble::BadKey, "rejects my key"),
            (Trouble::NoCredit, "credit"),
            (Trouble::RateLimit(Some(3600)), "limiting my requests"),
        ] {
            let is_lasting = matches!(trouble, Trouble::Invalid);
            gw.model.recover();
            gw.model.script(vec![fails(trouble.clone()); if is_lasting { 5 } else { 1 }]);
            let said = gw.ask(dm(ANA, "hi")).await.concat();
            assert!(said.contains(reply), "{provider}, {trouble:?}: {said}");
        }
    })
    .await;
}

#[tokio::test]
async fn an_error_inside_a_stream_voids_what_came_before_it() {
    in_every_format(async |gw, provider| {
        gw.model.script([says("Half an ans").then_fails(Trouble::Overloaded), says("Whole.")]);
        assert_eq!(gw.ask(dm(ANA, "hi")).await, ["Whole."], "{provider}");
        gw.model.script([says("Half an ans").then_fails(Trouble::NoCredit)]);
        assert_has(gw.ask(dm(ANA, "hi")).await.concat(), &["credit"]);
    })
    .await;
}

#[tokio::test]
async fn a_stream_that_breaks_off_is_asked_for_again_and_its_calls_do_not_run() {
    in_every_format(async |gw, provider| {
        gw.model.script([two_calls(says("Half an ans")).ending(None), says("Whole.")]);
        assert_eq!(gw.ask(dm(ANA, "hi")).await, ["Whole."], "{provider}");
        assert!(gw.model.last().results().is_empty());
    })
    .await;
}

#[tokio::test]
async fn length_and_filter_endings_are_told() {
    in_every_format(async |gw, _| {
        gw.model.script([says("As I was say").ending(Some(End::Length))]);
        assert_has(gw.ask(dm(ANA, "hi")).await.concat(), &["As I was say", "cut off"]);
        let cut = thinks("plan").calls_with_text("memory", r#"{"content":"a"#).ending(Some(End::Length));
        gw.model.script([cut, says("Shorter.")]);
        assert_eq!(gw.ask(dm(ANA, "note it")).await, ["Shorter."]);
        gw.model.script([says("Well").ending(Some(End::Filtered))]);
        assert_has(gw.ask(dm(BEN, "hi")).await.concat(), &["content filter"]);
    })
    .await;
}

#[tokio::test]
async fn a_chunk_may_end_inside_a_character() {
    in_every_format(async |gw, provider| {
        gw.model.script([says("你好")]);
        let stream = post(&gw.model, provider, &encode(provider, "first", vec![Message::user("hi")])).await.1;
        let cut = stream.find('好').unwrap() + 1;
        gw.model.script([raw(<[&[u8]; 2]>::from(stream.as_bytes().split_at(cut)))]);
        assert_eq!(gw.ask(dm(ANA, "hi")).await, ["你好"], "{provider}");
    })
    .await;
}

#[tokio::test]
async fn a_whole_body_may_stand_for_a_stream() {
    in_every_format(async |gw, provider| {
        let body = match provider {
            "openai" => json!({"status": "completed", "error": null, "output": [
                {"type": "message", "content": [{"type": "output_text", "text": "Whole."}]},
            ]}),
            "anthropic" => json!({"type": "message", "stop_reason": "end_turn", "content": [
                {"type": "thinking", "thinking": "plan", "signature": "s"}, {"type": "text", "text": "Whole."},
            ]}),
            "gemini" => json!({"candidates": [{"content": {"parts": [{"text": "Whole."}]}, "finishReason": "STOP"}]}),
            _ => json!({"choices": [{"message": {"content": "Whole."}, "finish_reason": "stop"}]}),
        };
        gw.model.script([http(200, &[], body)]);
        assert_eq!(gw.ask(dm(ANA, "hi")).await, ["Whole."], "{provider}");
    })
    .await;
}

#[tokio::test]
async fn a_server_that_copies_anthropic_gets_the_older_version_and_a_temperature() {
    let mut gw = Gateway::prepare().await;
    let base_url = gw.model.url.replace("/v1", "/anthropic");
    gw.configure(json!({"model": {"api": "anthropic", "base_url": base_url, "temperature": 0.5}}));
    gw.run().await;
    gw.model.script([two_calls(thinks("plan")), says("Noted.")]);
    assert_eq!(gw.ask(dm(ANA, "I like tea")).await.last().unwrap(), "Noted.");
    let last = gw.model.last();
    assert_eq!((&*last.path, &*reasoning_in(&last)), ("/anthropic/v1/messages", "plan"));
    assert_eq!(last.headers["anthropic-version"], "2023-06-01");
    assert_eq!(last.body["temperature"], 0.5);
}
