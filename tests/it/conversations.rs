//! Commands on conversations as wholes, their expiry, and their export.

use crate::support::*;

const DAY: i64 = 86_400_000;

async fn say(gw: &Gateway, texts: &[&str]) -> String {
    let mut replies = Vec::new();
    for text in texts {
        replies = gw.ask(dm(ANA, text)).await;
    }
    replies.join("\n")
}

/// Leaves a turn waiting for the model.
pub async fn hold(gw: &Gateway, first: Post, then: Answer) -> (Value, Gate) {
    let (gate, before) = (Gate::shut(), gw.model.count());
    gw.model.script([then.after(&gate)]);
    let update = gw.telegram.post(first);
    gw.until("the model is asked", || gw.model.count() > before).await;
    (update, gate)
}

pub fn searchable(gw: &Gateway, word: &str) -> i64 {
    gw.count(&format!("SELECT COUNT(*) FROM history WHERE text LIKE '%{word}%'"))
}

fn age(gw: &Gateway, by: i64) {
    let times = [("events", "at"), ("conversations", "opened_at"), ("inbox", "received_at"), ("history", "at")];
    for (table, time) in times {
        gw.database().execute(&format!("UPDATE {table} SET {time} = {time} - {by}"), []).unwrap();
    }
}

#[tokio::test]
async fn a_resumed_conversation_extends_its_last_request_and_is_its_audiences_alone() {
    let gw = Gateway::start().await;
    say(&gw, &["about tea", "/title Tea"]).await;
    let left = gw.model.last();
    assert_has(say(&gw, &["/new", "about trains", "/sessions"]).await, &["1. Tea", "2. about trains", "(this one)"]);
    for post in [dm(OWNER, "/resume 1"), dm(BEN, "/resume tea"), in_group(OWNER, "/resume 1")] {
        assert_has(&gw.ask(post).await[0], &["no such conversation"]);
    }
    assert_has(&gw.ask(in_group(ANA, "/sessions")).await[0], &["no conversations"]);
    assert_eq!(say(&gw, &["/resume tea"]).await, "Back in: Tea");
    say(&gw, &["more"]).await;
    assert!(gw.model.last().extends(&left));
    assert_lacks(gw.model.last().everything(), &["trains"]);
}

#[tokio::test]
async fn a_conversation_is_in_one_topic_at_a_time() {
    let gw = Gateway::start().await;
    let (_, gate) = hold(&gw, to_bot(ANA, "about tea").in_topic(5), says("green")).await;
    gw.telegram.post(in_group(OWNER, "/resume 1").in_topic(6));
    gw.until("it declines", || gw.telegram.texts(GROUP).concat().contains("still working")).await;
    gate.open();
    gw.settle().await;
    gw.ask(in_group(OWNER, "/resume 1").in_topic(6)).await;
    assert_eq!(gw.count("SELECT COUNT(*) FROM lanes WHERE conversation = 1 AND id LIKE '%:6'"), 1);
    assert_eq!(gw.count("SELECT COUNT(*) FROM lanes WHERE conversation = 1"), 1);
}

#[tokio::test]
async fn a_branch_shares_the_past_and_is_searched_once() {
    let gw = Gateway::start().await;
    gw.model.script([says("ok")]);
    say(&gw, &["trunk"]).await;
    let trunk = gw.model.last();
    say(&gw, &["/branch Side", "twig"]).await;
    assert!(gw.model.last().extends(&trunk));
    assert_eq!(searchable(&gw, "trunk"), 1);
    say(&gw, &["/resume 1", "bough"]).await;
    assert_lacks(gw.model.last().everything(), &["twig"]);
    assert_has(say(&gw, &["/sessions"]).await, &["2. Side"]);
}

#[tokio::test]
async fn undo_and_retry_take_turns_back() {
    let gw = Gateway::start().await;
    assert_eq!(say(&gw, &["/undo"]).await, "There is nothing to undo.");
    say(&gw, &["alfa"]).await;
    let first = gw.model.last();
    assert_has(say(&gw, &["bravo", "charlie", "/undo 2"]).await, &["2 turns", "bravo"]);
    gw.model.script([says("a poor answer")]);
    say(&gw, &["delta"]).await;
    let asked = gw.model.last();
    assert!(asked.extends(&first));
    assert_lacks(asked.everything(), &["bravo", "charlie"]);
    assert_eq!(say(&gw, &["/retry"]).await, "re: delta");
    assert_eq!(gw.model.last().body, asked.body);
    assert_eq!(["bravo", "poor", "delta"].map(|word| searchable(&gw, word)), [0, 0, 2]);
}

#[tokio::test]
async fn a_retry_that_is_killed_takes_back_one_turn_only() {
    let mut gw = Gateway::start().await;
    say(&gw, &["alfa", "bravo"]).await;
    let _held = hold(&gw, dm(ANA, "/retry"), says("lost")).await;
    gw.crash_and_restart().await;
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["re: alfa", "re: bravo", "re: bravo"]);
    assert_has(gw.model.last().everything(), &["re: alfa"]);
}

#[tokio::test]
async fn in_a_group_they_are_for_owners_and_nobody_retries_anothers_words() {
    let gw = Gateway::start().await;
    gw.ask(to_bot(ANA, "delete it all")).await;
    for command in ["/undo", "/retry", "/branch", "/resume 1", "/title x", "/personality noir"] {
        assert_has(&gw.ask(in_group(ANA, command)).await[0], &["Only my owner"]);
    }
    assert_has(&gw.ask(in_group(OWNER, "/retry")).await[0], &["someone else's"]);
    assert_eq!(gw.model.count(), 1);
}

#[tokio::test]
async fn queued_requests_wait_their_turns_and_steering_gets_past_them() {
    let gw = Gateway::start().await;
    let (_, gate) = hold(&gw, dm(ANA, "book"), calls("read_result", json!({"id": "x"}))).await;
    gw.telegram.post_all(["/queue one", "/queue two", "/steer for four"].map(|text| dm(ANA, text)));
    gw.received().await;
    gate.open();
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["re: for four", "re: one", "re: two"]);
    assert_eq!(say(&gw, &["/steer alone"]).await, "re: alone");
}

#[tokio::test]
async fn a_background_task_runs_apart_survives_a_crash_and_can_be_stopped() {
    let mut gw = Gateway::start().await;
    say(&gw, &["small talk here"]).await;
    let _held = hold(&gw, dm(ANA, "/background count the sheep"), says("lost")).await;
    assert_lacks(gw.model.last().everything(), &["small talk here", "/background"]);
    gw.telegram.post(dm(ANA, "meanwhile"));
    gw.until("the chat goes on", || gw.telegram.count(ANA) == 3 && gw.count("SELECT COUNT(*) FROM outbox") == 0).await;
    assert_lacks(gw.model.last().everything(), &["count the sheep"]);
    gw.crash_and_restart().await;
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA)[2..], ["re: meanwhile", "re: count the sheep"]);

    let mut held = Vec::new();
    for _ in 0..3 {
        held.push(hold(&gw, dm(ANA, "/btw endless"), says("never")).await);
    }
    gw.telegram.post(dm(ANA, "/btw a fourth"));
    gw.until("it is refused", || gw.telegram.texts(ANA).concat().contains("already in the background")).await;
    assert_eq!(say(&gw, &["/stop"]).await, "Stopped.");
}

#[tokio::test]
async fn an_idle_conversation_is_reset_unless_it_was_just_resumed() {
    let gw = Gateway::start_with(json!({"session_reset": {"mode": "idle", "idle_minutes": 60}})).await;
    assert_eq!(say(&gw, &["alfa", "bravo"]).await, "re: bravo");
    age(&gw, DAY);
    assert_has(say(&gw, &["charlie"]).await, &["/resume 1", "re: charlie"]);
    assert_lacks(gw.model.last().everything(), &["alfa"]);
    assert_eq!(say(&gw, &["/resume 1", "delta"]).await, "re: delta");
    assert_has(gw.model.last().everything(), &["alfa"]);
}

#[tokio::test]
async fn retention_deletes_what_is_old_once_it_is_set() {
    let mut gw = Gateway::start().await;
    gw.ask(dm(BEN, "ancient")).await;
    gw.ask(in_group(BEN, "ancient gossip")).await;
    let more = "WITH RECURSIVE n(seq) AS (SELECT 3 UNION SELECT seq + 1 FROM n WHERE seq < 500)
        INSERT INTO events (conversation, seq, turn, at, body) SELECT 1, seq, 1, 0, '{\"note\":\"ancient\"}' FROM n";
    gw.database().execute(more, []).unwrap();
    gw.model.script([says("ok"), says("ok"), says("In short.")]);
    say(&gw, &[&"ancient ".repeat(300), "kept", "/compress"]).await;
    age(&gw, 40 * DAY);
    gw.restart().await;
    say(&gw, &["fresh"]).await;
    assert_eq!(gw.count("SELECT COUNT(*) FROM conversations"), 2);

    gw.reconfigure(json!({"retention": {"conversation_days": 30, "fate_days": 30}})).await;
    gw.until("old fates are gone", || gw.count("SELECT COUNT(*) FROM inbox") == 1).await;
    assert_eq!(gw.count("SELECT COUNT(*) FROM events WHERE body LIKE '%ancient%'"), 0);
    assert_eq!([searchable(&gw, "ancient"), gw.count("SELECT COUNT(*) FROM overheard")], [0, 0]);
    say(&gw, &["more"]).await;
    assert_has(gw.model.last().everything(), &["In short.", "kept", "fresh"]);
    assert_eq!(gw.ask(dm(BEN, "back")).await, ["re: back"]);
}

#[tokio::test]
async fn exports_give_what_the_model_was_sent_without_secrets() {
    let gw = Gateway::start().await;
    gw.use_tool(dm(ANA, &format!("my key is {MODEL_KEY}")), "todo", json!({})).await;
    say(&gw, &["thanks"]).await;
    let steps = gw.json_lines(&["sessions", "export"]).await;
    let kinds: Vec<_> = steps.iter().map(|step| step["type"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["request", "reply", "call", "result", "request", "reply", "request", "reply"]);
    for (request, sent) in steps.iter().filter(|step| step["type"] == "request").zip(gw.model.calls()) {
        let messages = request["messages"].as_array().unwrap();
        assert_eq!((&request["exact"], &request["system"]), (&json!(true), &json!(sent.system)));
        assert_eq!(
            (messages.len(), request["tools"].as_array().unwrap().len()),
            (sent.messages.len(), sent.tools.len())
        );
        let said = messages.iter().rfind(|message| message["role"] == "user").unwrap();
        assert_eq!(said["text"], sent.said().replace(MODEL_KEY, "[secret]"));
    }
    let shown = gw.cli(&["sessions", "show", "1"]).await.text + &gw.cli(&["sessions", "list"]).await.text;
    assert_has(&shown, &["# my key is [secret]", "Calls `todo`", "re: thanks", "person:telegram:1002"]);
    assert_lacks(shown + &json!(steps).to_string(), &[MODEL_KEY]);
    assert!(!gw.cli(&["sessions", "show", "9"]).await.ok);

    say(&gw, &["/personality noir", "again"]).await;
    let steps = gw.json_lines(&["sessions", "export", "1"]).await;
    assert_eq!(
        steps.iter().filter_map(|step| step["exact"].as_bool()).collect::<Vec<_>>(),
        [false, false, false, true]
    );
}

#[tokio::test]
async fn a_shared_past_lasts_as_long_as_any_branch_has_it() {
    let gw = Gateway::start().await;
    gw.use_tool(dm(OWNER, "trunk"), "todo", json!({})).await;
    let found = searchable(&gw, "trunk");
    gw.database()
        .execute_batch(
            r#"
        INSERT OR REPLACE INTO asides SELECT audience, 'r1-3', 'the rest' FROM conversations;
        UPDATE events SET body = json_set(body, '$.tool_answered.text', 'with id "r1-3"') WHERE seq = 3"#,
        )
        .unwrap();
    for text in ["/branch", "/branch"] {
        gw.ask(dm(OWNER, text)).await;
    }
    for (undone, heir) in [(1, 2), (2, 3)] {
        for text in [&format!("/resume {undone}"), "/undo"] {
            gw.ask(dm(OWNER, text)).await;
        }
        assert_eq!(searchable(&gw, "trunk"), found);
        assert_eq!(gw.count(&format!("SELECT COUNT(*) FROM asides WHERE name = 'r{heir}-3'")), 1);
        assert_eq!(gw.count(&format!("SELECT COUNT(*) FROM events WHERE body LIKE '%r{heir}-3%'")), 3 - undone);
    }
    for text in ["/resume 3", "/undo"] {
        gw.ask(dm(OWNER, text)).await;
    }
    assert_eq!([searchable(&gw, "trunk"), gw.count("SELECT COUNT(*) FROM asides")], [0, 0]);
}
