//! Finding tools, and the tools that talk to people.

use crate::support::*;

#[tokio::test]
async fn uncommon_tools_are_found_and_called_wrapped_or_bare() {
    let gw = Gateway::start().await;
    let found = gw.use_tool(dm(ANA, "a"), "tool_search", json!({"query": "keep a list of tasks"})).await;
    assert!(found.starts_with(r#"{"name":"todo""#) && found.contains("examples"), "{found}");
    assert!(!gw.model.last().tools.contains(&"todo".to_owned()));
    assert_has(
        gw.use_tool(dm(ANA, "b"), "tool_search", json!({"query": "zzz"})).await,
        &["No tool matches", "clarify"],
    );

    let list = json!({"todos": [{"id": "1", "content": "Shop"}, {"id": "2", "content": "Cook"}]});
    gw.use_tool(dm(ANA, "c"), "tool_call", json!({"name": "todo", "arguments": list.to_string()})).await;
    let merged =
        gw.use_tool(dm(ANA, "d"), "todo", json!({"merge": true, "todos": [{"id": "1", "status": "completed"}]})).await;
    assert_eq!(
        merged,
        r#"[{"id":"1","content":"Shop","status":"completed"},{"id":"2","content":"Cook","status":"pending"}]"#
    );
    assert_has(gw.use_tool(dm(ANA, "e"), "tool_call", json!({"arguments": 1})).await, &["needs a `name`"]);
    assert!(gw.model.calls().windows(2).all(|pair| pair[1].extends(&pair[0])));
    assert_eq!(gw.use_tool(dm(BEN, "f"), "todo", json!({})).await, "[]");
}

#[tokio::test]
async fn clarify_ends_the_turn_and_a_press_answers_it_as_words() {
    let gw = Gateway::start().await;
    let long = "A choice far longer than the sixty-four bytes that a button's data can hold";
    gw.model.script([calls("clarify", json!({"question": "Which?", "choices": [long, "/new"]}))]);
    assert_eq!(gw.ask(to_bot(OWNER, "pick")).await, ["Which?"]);
    assert_eq!((gw.model.count(), gw.fates().await), (1, vec!["answered at agent".to_owned()]));
    let question = gw.question_in(GROUP).await;
    for choice in [long, "/new"] {
        gw.telegram.press(OWNER, &question, choice);
        gw.settle().await;
        assert_eq!(gw.telegram.last(GROUP).text, format!("re: Olga: \"{choice}\""));
    }

    gw.model.script([calls("clarify", json!({"question": "Which?", "choices": ["Tea", "Jam"]}))]);
    assert_eq!(gw.cli(&["chat", "-q", "pick"]).await.text, "Which?\n• Tea\n• Jam\n");
}

#[tokio::test]
async fn send_message_writes_here_freely_and_to_no_unknown_chat() {
    let gw = Gateway::start().await;
    gw.use_tool(dm(ANA, "a"), "send_message", json!({"message": "Meanwhile."})).await;
    assert_eq!(gw.telegram.texts(ANA), ["Meanwhile.", "re: a"]);
    assert_has(
        gw.use_tool(dm(OWNER, "b"), "send_message", json!({"target": "telegram:5", "message": "x"})).await,
        &["no chat"],
    );
    let probe =
        async |target: &str| gw.use_tool(dm(BEN, "c"), "send_message", json!({"target": target, "message": "x"})).await;
    assert_eq!(probe("telegram:5").await, probe("telegram:1002").await, "a member learns who else uses the bot");
}

#[tokio::test]
async fn one_message_edited_in_place_shows_a_long_turns_steps() {
    let (gw, gates) = (Gateway::start().await, [Gate::shut(), Gate::shut()]);
    gw.model.script([
        calls("tool_search", json!({"query": "tasks"})),
        calls("todo", json!({})).after(&gates[0]),
        says("Done.").after(&gates[1]),
    ]);
    gw.telegram.post(dm(ANA, "work"));
    for (gate, shown) in gates.iter().zip(["⚙ tool_search tasks", "⚙ tool_search tasks\n⚙ todo"]) {
        gw.until(shown, || gw.telegram.texts(ANA) == [shown]).await;
        gate.open();
    }
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA)[1..], ["Done."]);
}
