//! What weak models do wrong reaches neither the person nor later requests.

use crate::support::*;

const REMEMBERED: &str = "📝 Remembered: Likes tea.";

#[tokio::test]
async fn a_call_written_as_text_is_run_and_its_markup_is_not_shown() {
    let call = r#"{"name": "memory", "arguments": {"content": "Likes tea."}}"#;
    for written in [
        format!("<tool_call>\n{call}\n</tool_call>"),
        format!("<tool_call>[{call}]"),
        format!("[TOOL_CALLS] [{call}]"),
        format!("<|python_tag|>{}", call.replace("arguments", "parameters")),
        format!("```json\n{call}\n```"),
        format!("`{call}`"),
        call.replace("}}", ",},}"),
        r#"[TOOL_CALLS]memory[ARGS]{"content": "Likes tea."}"#.into(),
        r#"memory[ARGS]{"content": "Likes tea."}"#.into(),
        r#"{"function": {"name": "memory", "arguments": "{\"content\": \"Likes tea.\"}"}}"#.into(),
        "<tool_call>\n<function=memory>\n<parameter=content>\nLikes tea.\n</parameter>\n</function>\n</tool_call>"
            .into(),
        r#"<function=memory>{"content": "Likes tea."}</function>"#.into(),
    ] {
        let gw = Gateway::start().await;
        gw.model.script([says(&written)]);
        assert_eq!(gw.ask(dm(ANA, "note")).await, [REMEMBERED, "re: note"], "{written}");
    }
}

#[tokio::test]
async fn talk_about_calls_is_not_a_call() {
    let gw = Gateway::start().await;
    for (written, shown) in [
        ("Models write `<tool_call>{}</tool_call>` to call.", "Models write <tool_call>{}</tool_call> to call."),
        (r#"Use "<tool_call>" tags."#, r#"Use "<tool_call>" tags."#),
        ("The <tool_call> tag opens one.", "The <tool_call> tag opens one."),
        (r#"{"name": "Ana", "arguments": 3}"#, r#"{"name": "Ana", "arguments": 3}"#),
    ] {
        gw.model.script([says(written)]);
        assert_eq!(gw.ask(dm(ANA, "explain")).await, [shown]);
    }
}

#[tokio::test]
async fn drafts_show_neither_thinking_nor_call_markup() {
    let (gw, gate) = (Gateway::start().await, Gate::shut());
    let pieces = ["<thi", "nk>secret plan</th", "ink>Let me note that. <tool_", r#"call>{"name": "memory", "#];
    gw.model.script([pieces
        .into_iter()
        .fold(blank(), Answer::says)
        .waits(&gate)
        .says(r#""arguments": {"content": "Likes tea."}}</tool_call>"#)]);
    gw.telegram.post(dm(ANA, "note"));
    gw.until("there is a draft", || !gw.telegram.texts(ANA).is_empty()).await;
    gate.open();
    gw.settle().await;
    assert_eq!(gw.telegram.sent(ANA)[0].drafts, ["Let me note that. …"]);
    assert_eq!(gw.telegram.texts(ANA), ["Let me note that.", REMEMBERED, "re: note"]);
}

#[tokio::test]
async fn unreadable_calls_are_nudged_a_bounded_number_of_times() {
    let gw = Gateway::start().await;
    gw.model.script(vec![says(r#"<tool_call>{"name": "memory", "arguments": {"content": "Lik"#); 5]);
    assert_has(gw.ask(dm(ANA, "one")).await.concat(), &["getting nowhere"]);
    assert_eq!(gw.model.count(), 4);
    assert_has(gw.model.last().said(), &["could not be read"]);
    assert_eq!(gw.ask(dm(ANA, "two")).await, ["re: one + two"]);
    assert_eq!(gw.count("SELECT COUNT(*) FROM notes"), 0);
}

#[tokio::test]
async fn truncated_arguments_never_run_and_are_never_replayed() {
    let gw = Gateway::start().await;
    for (arguments, end, told) in [
        (r#"{"content":"a"#, End::Length, "length limit"),
        ("", End::Length, "length limit"),
        (r#"{"content":"a"#, End::Done, "not a complete JSON object"),
        ("[1]", End::Done, "not a complete JSON object"),
    ] {
        gw.model.script([blank().calls_with_text("memory", arguments).ending(Some(end))]);
        assert_eq!(gw.ask(dm(ANA, "go")).await, ["re: go"]);
        assert_has(gw.model.last().results().last().unwrap(), &[told, "not run"]);
    }
    assert_eq!(gw.count("SELECT COUNT(*) FROM notes"), 0);
}

#[tokio::test]
async fn slips_of_json_spelling_are_forgiven() {
    let gw = Gateway::start().await;
    gw.model.script([
        blank().calls_with_text("functions.memory", "```json\n{\"content\": \"Matches \\d+,]\nand more\",}\n```")
    ]);
    assert_eq!(gw.ask(dm(ANA, "go")).await[0], "📝 Remembered: Matches \\d+,]\nand more");
}

#[tokio::test]
async fn an_unknown_tool_is_answered_with_the_real_ones() {
    let gw = Gateway::start().await;
    gw.model.script([calls("web.search now", json!({}))
        .calls("", json!({}))
        .calls("memory", json!({"content": "Likes tea."}))]);
    assert_eq!(gw.ask(dm(ANA, "go")).await, [REMEMBERED, "re: go"]);
    assert_has(gw.model.last().results()[0], &["no tool `web_search_now`", "memory", "tool_search"]);
}

#[tokio::test]
async fn a_blank_reply_is_asked_for_once_more_and_never_stored() {
    let gw = Gateway::start().await;
    gw.model.script([says(" \n")]);
    assert_eq!(gw.ask(dm(ANA, "one")).await, ["re: one"]);
    gw.model.script([blank(), says("<think>never closed")]);
    assert_has(gw.ask(dm(ANA, "two")).await.concat(), &["empty answer twice"]);
    assert_eq!(gw.ask(dm(ANA, "three")).await, ["re: two + three"]);
    assert_lacks(gw.model.last().everything(), &["empty", "never closed"]);
}

#[tokio::test]
async fn an_answer_given_with_a_call_needs_no_second_one() {
    let gw = Gateway::start().await;
    gw.model.script([says("Tea it is.").calls("memory", json!({"content": "Likes tea."})), blank(), blank()]);
    assert_eq!(gw.ask(dm(ANA, "tea")).await, ["Tea it is.", REMEMBERED]);
    assert_eq!(gw.fates().await, ["answered at agent"]);
}

#[tokio::test]
async fn an_answer_cut_by_the_length_limit_is_flagged() {
    let gw = Gateway::start().await;
    gw.model.script([says("It was a dark and").ending(Some(End::Length))]);
    let replies = gw.ask(dm(ANA, "a story")).await;
    assert_eq!(replies[0], "It was a dark and");
    assert_has(&replies[1], &["cut off"]);
}

#[tokio::test]
async fn a_model_that_repeats_one_call_is_warned_and_then_stopped() {
    let gw = Gateway::start().await;
    gw.model.rule(|_| Some(calls("memory", json!({"content": "Likes tea."}))));
    let replies = gw.ask(dm(ANA, "go")).await;
    assert_eq!((replies.len(), gw.model.count()), (2, 6));
    assert_has(&replies[1], &["getting nowhere"]);
    assert_has(gw.model.last().results()[3], &["same result"]);
    gw.model.recover();
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
}

#[tokio::test]
async fn a_model_recovers_from_tool_errors_but_not_for_ever() {
    let gw = Gateway::start().await;
    let failing = |times| (0..times).map(|n: u32| calls("read_result", json!({"id": n.to_string()})));
    gw.model.script(failing(5).chain([calls("memory", json!({"content": "Likes tea."}))]));
    assert_eq!(gw.ask(dm(ANA, "one")).await, [REMEMBERED, "re: one"]);
    gw.model.script(failing(7));
    assert_has(gw.ask(dm(ANA, "two")).await.concat(), &["getting nowhere"]);
}

#[tokio::test]
async fn required_steps_are_insisted_on_three_times() {
    let gw = Gateway::start_with(json!({"guardrails": {"required_steps": ["memory"]}})).await;
    gw.model.script([says("too early"), calls("memory", json!({"content": "Likes tea."}))]);
    assert_eq!(gw.ask(dm(ANA, "one")).await, [REMEMBERED, "re: one"]);
    assert_has(gw.ask(dm(ANA, "two")).await.concat(), &["getting nowhere"]);
    let nudges: Vec<_> =
        gw.model.calls()[4..].iter().map(|call| call.said().rsplit('[').next().unwrap().to_owned()).collect();
    assert!(nudges.len() == 3 && nudges[0].starts_with("Please") && nudges[2].starts_with("Stop"), "{nudges:?}");
}

#[tokio::test]
async fn a_tool_waits_for_its_prerequisite() {
    let gw = Gateway::start_with(json!({"guardrails": {"prerequisites": {"read_result": "memory"}}})).await;
    let read = || calls("read_result", json!({"id": "x"}));
    gw.model.script([read(), calls("memory", json!({"content": "Likes tea."})), read()]);
    gw.ask(dm(ANA, "go")).await;
    assert_eq!(
        gw.model.last().results(),
        ["Error: call memory first.", "Done. Now answer the user.", "Error: no result has that id"]
    );
}

#[tokio::test]
async fn the_respond_tool_carries_an_answer() {
    let gw = Gateway::start_with(json!({"guardrails": {"respond_tool": true}})).await;
    gw.model.script([calls("respond", json!({"message": "Hello."}))]);
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["Hello."]);
    assert_eq!((gw.model.count(), gw.model.last().tools.last().unwrap().as_str()), (1, "respond"));
}

#[tokio::test]
async fn a_server_without_tool_calls_gets_them_in_the_prompt() {
    for tools in [json!("prompt"), Value::Null] {
        let gw = Gateway::start_with(json!({"model": {"tools": tools}})).await;
        gw.model.rule(|call| {
            call.body
                .get("tools")
                .map(|_| http(400, &[], json!({"error": {"message": "gemma does not support tools"}})))
        });
        gw.model.script([
            says(r#"<tool_call>{"name": "memory", "arguments": {"content": "Likes tea."}}</tool_call>"#),
            says("Noted."),
        ]);
        assert_eq!(gw.ask(dm(ANA, "note")).await, [REMEMBERED, "Noted."]);
        let last = gw.model.last();
        assert_has(&last.system, &[r#""name":"memory""#, "<tool_call>"]);
        assert_eq!(last.said(), "<tool_result name=\"memory\">\nDone. Now answer the user.\n</tool_result>");
        assert_eq!(gw.model.count(), if tools.is_null() { 3 } else { 2 });
    }
}
