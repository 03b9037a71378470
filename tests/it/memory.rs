//! Notes outlive a conversation and never leave their audience.

use crate::support::*;

async fn use_memory(gw: &Gateway, post: Post, arguments: Value) -> String {
    gw.use_tool(post, "memory", arguments).await
}

#[tokio::test]
async fn a_private_fact_comes_back_to_its_owner_alone() {
    let mut gw = Gateway::start().await;
    use_memory(&gw, dm(OWNER, "note it"), json!({"action": "add", "target": "user", "content": "Takes *zorvexin*."}))
        .await;
    assert_eq!(gw.telegram.texts(OWNER)[0], "📝 Remembered: Takes *zorvexin*.");
    gw.restart().await;
    for elsewhere in [dm(ANA, "what medicine?"), to_bot(OWNER, "what medicine?")] {
        gw.ask(elsewhere).await;
        assert_lacks(gw.model.last().everything(), &["zorvexin"]);
    }
    assert_has(
        use_memory(&gw, dm(ANA, "forget"), json!({"action": "remove", "old_text": "zorvexin"})).await,
        &["no note"],
    );
    gw.ask(dm(OWNER, "/new")).await;
    gw.ask(dm(OWNER, "what medicine?")).await;
    assert_has(gw.model.last().system, &["About Olga: Takes *zorvexin*."]);
}

#[tokio::test]
async fn a_replaced_fact_leaves_the_prompt_of_every_conversation() {
    let gw = Gateway::start().await;
    use_memory(&gw, to_bot(ANA, "note it"), json!({"content": "The door code is 1234."})).await;
    gw.ask(to_bot(BEN, "hi").in_topic(5)).await;
    assert_has(gw.model.last().system, &["1234"]);
    let replace = json!({"action": "replace", "old_text": "DOOR code", "content": "The door code is 9876."});
    assert_has(use_memory(&gw, to_bot(BEN, "change it"), replace.clone()).await, &["only they or an owner"]);
    assert_eq!(use_memory(&gw, to_bot(ANA, "change it"), replace).await, "Done. Now answer the user.");
    gw.ask(to_bot(BEN, "hi").in_topic(5)).await;
    assert_has(gw.model.last().system, &["9876"]);
    assert_lacks(gw.model.last().everything(), &["1234"]);
}

#[tokio::test]
async fn a_batch_applies_whole_or_not_at_all_and_mistakes_are_explained() {
    let gw = Gateway::start().await;
    let batch = |last: Value| json!({"target": "memory", "operations": [{"content": "Likes tea."}, {"content": "Likes cake."}, last]});
    assert_has(use_memory(&gw, dm(ANA, "a"), batch(json!({"action": "add"}))).await, &["`content` is needed"]);
    assert_eq!(gw.count("SELECT COUNT(*) FROM notes"), 0);
    use_memory(&gw, dm(ANA, "b"), batch(json!({"content": "Likes jam."}))).await;
    use_memory(&gw, dm(ANA, "c"), json!({"content": "Likes jam."})).await;
    assert_eq!(gw.count("SELECT COUNT(*) FROM notes"), 3);
    assert_has(
        use_memory(&gw, dm(ANA, "d"), json!({"action": "remove", "old_text": "Likes"})).await,
        &["several notes", "Likes cake."],
    );
    assert_has(use_memory(&gw, dm(ANA, "e"), json!({"action": "read"})).await, &["add", "replace", "remove"]);
}

#[tokio::test]
async fn many_notes_are_all_kept_and_the_prompt_stays_small() {
    let gw = Gateway::start().await;
    let notes: Vec<_> = (0..500).map(|n| json!({"content": format!("Fact number {n} is worth keeping.")})).collect();
    use_memory(&gw, dm(ANA, "note these"), json!({ "operations": notes })).await;
    gw.ask(dm(ANA, "/new")).await;
    gw.ask(dm(ANA, "hello")).await;
    assert_eq!(gw.count("SELECT COUNT(*) FROM notes"), 500);
    assert_has(gw.model.last().system, &["number 499"]);
    assert!(gw.model.last().system.len() < 5000);
}

/// Enough newer notes to push these out of the prompt.
async fn bury(gw: &Gateway, first: Value) {
    let newer = (0..200).map(|n| json!({"content": format!("Fact number {n} is worth keeping.")}));
    let operations = Vec::from_iter(first.as_array().unwrap().iter().cloned().chain(newer));
    use_memory(gw, dm(ANA, "note these"), json!({ "operations": operations })).await;
    gw.ask(dm(ANA, "/new")).await;
}

#[tokio::test]
async fn a_note_beyond_the_prompt_rides_once_with_a_message_that_it_bears_on() {
    let mut gw = Gateway::start().await;
    bury(&gw, json!([{"content": "The boiler code is 4471."}, {"content": "Answer briefly.", "kind": "preference"}]))
        .await;
    gw.ask(dm(ANA, "what is the time?")).await;
    let first = gw.model.last();
    assert_has(&first.system, &["Answer briefly."]);
    assert_lacks(first.everything(), &["4471", "may bear on"]);
    gw.ask(dm(ANA, "boilers, briefly?")).await;
    let second = gw.model.last();
    gw.restart().await;
    gw.ask(dm(ANA, "the boiler again")).await;
    let third = gw.model.last();
    assert!(second.extends(&first) && third.extends(&second));
    assert_has(second.said(), &["The boiler code is 4471."]);
    assert_eq!(["4471", "Answer briefly."].map(|text| third.everything().matches(text).count()), [1, 1]);

    gw.ask(dm(ANA, "a fact worth keeping")).await;
    assert_eq!(gw.model.last().said().matches("Fact number").count(), 5);
    assert_has(
        &gw.ask(dm(ANA, "/memory boiler")).await[0],
        &["1. The boiler code is 4471. (fact, 20", "telegram:1002"],
    );
    assert_has(&gw.ask(dm(ANA, "/forget 1")).await[0], &["Forgot: The boiler"]);
    gw.ask(dm(ANA, "the boiler once more")).await;
    assert_lacks(gw.model.last().everything(), &["4471"]);
}

#[tokio::test]
async fn embeddings_find_a_note_by_meaning_are_billed_and_may_fail() {
    let embed = async |axum::Json(body): axum::Json<Value>| {
        let texts = body["input"].as_array().unwrap().iter().map(|text| text.as_str().unwrap());
        let vector = |text: &str| if text.contains("Peanuts") || text.contains("snack") { [2, 0] } else { [0, 2] };
        let data = texts.filter(|text| !text.contains("outage")).map(|text| json!({"embedding": vector(text)}));
        axum::Json(json!({"data": Vec::from_iter(data)}))
    };
    let url = serve(axum::Router::new().route("/embeddings", axum::routing::post(embed))).await;
    let gw = Gateway::start_with(json!({"media": {"embeddings": {"name": "vectors", "base_url": url}}})).await;
    bury(&gw, json!([{"content": "Peanuts make Tom ill."}, {"content": "The boiler code is 4471."}])).await;
    gw.ask(dm(ANA, "an outage of the boiler")).await;
    assert_has(gw.model.last().said(), &["4471"]);
    // Each call embeds some of the notes, newest first.
    for _ in 0..4 {
        gw.ask(dm(ANA, "which snack?")).await;
    }
    assert_has(gw.model.last().said(), &["Peanuts make Tom ill."]);
    assert_has(gw.cli(&["usage", "--by", "model"]).await.text, &["vectors"]);
}

/// Says, notes, attaches and has indexed something with `word` in it.
async fn leave_traces(gw: &Gateway, post: fn(i64, &str) -> Post, person: i64, word: &str) {
    let file = gw.telegram.hold(format!("{word}\n").repeat(4000), json!({"file_name": "diary.txt"}));
    gw.ask(post(person, "file").attached("document", file)).await;
    use_memory(gw, post(person, word), json!({"target": "user", "content": word})).await;
    gw.use_tool(post(person, "run"), "terminal", json!({ "command": format!("echo {word}") })).await;
    gw.use_tool(post(person, "look"), "session_search", json!({ "query": word })).await;
}

/// In the bytes of any file of the home.
fn is_on_disk(gw: &Gateway, word: &str) -> bool {
    assert_eq!(gw.count("PRAGMA wal_checkpoint(TRUNCATE)"), 0);
    std::process::Command::new("grep").args(["-rqa", word]).arg(gw.home()).status().unwrap().success()
}

#[tokio::test]
async fn forgetting_everything_in_private_leaves_no_trace_and_spares_others() {
    let gw = Gateway::start().await;
    leave_traces(&gw, dm, ANA, "zorvexin").await;
    leave_traces(&gw, dm, BEN, "quillfort").await;
    gw.ask(dm(ANA, "/title zorvexin")).await;
    gw.ask(dm(ANA, "/forget everything")).await;
    assert!(is_on_disk(&gw, "zorvexin"));
    gw.telegram.press(ANA, &gw.telegram.last(ANA), "Forget everything");
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA).last().unwrap(), "Forgotten.");
    assert!(!is_on_disk(&gw, "zorvexin"));
    assert_has(&gw.ask(dm(ANA, &format!("/forget all telegram:{BEN} yes"))).await[0], &["Only my owner"]);
    assert_has(&gw.ask(dm(BEN, "/memory")).await[0], &["quillfort"]);
    assert_eq!(gw.ask(dm(ANA, "hello")).await.len(), 1);
}

#[tokio::test]
async fn in_a_group_forgetting_touches_one_person() {
    let gw = Gateway::start().await;
    gw.ask(in_group(ANA, "zorvexin, by the way")).await;
    leave_traces(&gw, to_bot, BEN, "quillfort").await;
    leave_traces(&gw, to_bot, ANA, "zorvexin").await;
    assert_lacks(&gw.ask(to_bot(BEN, "/memory")).await[0], &["zorvexin"]);
    assert_has(&gw.ask(to_bot(BEN, "/forget zorvexin")).await[0], &["only they or my owner"]);
    gw.ask(to_bot(ANA, "/forget everything")).await;
    let question = gw.telegram.last(GROUP);
    for (presser, remains) in [(BEN, true), (ANA, false)] {
        gw.telegram.press(presser, &question, "Forget everything");
        gw.settle().await;
        assert_eq!(is_on_disk(&gw, "zorvexin"), remains);
    }
    gw.ask(to_bot(BEN, "and me?")).await;
    assert_has(gw.model.last().system, &["About Ben: quillfort"]);
    assert_has(gw.model.last().everything(), &["Ben: quillfort", "diary.txt"]);
    gw.ask(to_bot(OWNER, &format!("/forget all telegram:{BEN} yes"))).await;
    assert!(!is_on_disk(&gw, "quillfort"));
}

#[tokio::test]
async fn notes_are_edited_as_markdown_beside_the_daemon_and_later_writes_survive() {
    let mut gw = Gateway::start().await;
    use_memory(&gw, dm(OWNER, "note"), json!({"target": "user", "content": "Lives in *Graz*.\n\n# Since May"})).await;
    assert!(gw.cli(&["memory", "add", "--kind", "preference", "No emoji."]).await.ok);
    assert!(gw.cli(&["memory", "add", "--audience", "person:telegram:1002", "Plays oboe."]).await.ok);
    let listed = gw.cli(&["memory", "list"]).await.stdout;
    assert_has(&listed, &["## fact\n\n- About Olga: Lives in *Graz*.", "## preference\n\n- No emoji. <!-- #2, 20"]);
    assert_lacks(&listed, &["oboe"]);
    for (editor, report) in [
        ("true", "0 added, 0 removed"),
        ("false", "nothing changed"),
        ("perl -pi -e s/Graz/Linz/", "1 added, 1 removed"),
    ] {
        gw.env.extend([("EDITOR".into(), editor.into()), ("PATH".into(), "/usr/bin:/bin".into())]);
        assert_has(gw.cli(&["memory", "edit"]).await.text, &[report]);
    }
    use_memory(&gw, dm(OWNER, "note"), json!({"content": "Written afterwards."})).await;
    assert_has(gw.model.last().system, &["About Olga: Lives in *Linz*.", "No emoji."]);
    gw.crash_and_restart().await;
    assert_has(
        gw.cli(&["memory", "export"]).await.stdout,
        &["Written afterwards.", "# person:telegram:1002\n\n## fact\n\n- Plays oboe."],
    );
}

#[tokio::test]
async fn a_note_waits_for_another_process_s_write_lock() {
    let gw = Gateway::start().await;
    let locked = std::sync::Arc::new(parking_lot::Mutex::new(None));
    let (mut database, holder) = (Some(gw.database()), locked.clone());
    gw.model.rule(move |_| {
        let database = database.take()?;
        database.execute_batch("BEGIN IMMEDIATE").unwrap();
        *holder.lock() = Some(database);
        Some(calls("memory", json!({"content": "Kept in the end."})))
    });
    gw.telegram.post(dm(ANA, "note it"));
    gw.until("the lock is taken", || locked.lock().is_some()).await;
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_eq!(gw.count("SELECT COUNT(*) FROM notes"), 0);
    drop(locked.lock().take());
    gw.settle().await;
    assert_has(gw.use_tool(dm(ANA, "look"), "session_search", json!({"query": "kept"})).await, &["Kept in the end."]);
}

#[tokio::test]
async fn the_write_ahead_log_stays_bounded_under_writes_and_searches() {
    let gw = Gateway::start().await;
    let wal = || std::fs::metadata(gw.home().join("state.db-wal")).unwrap().len();
    for round in 0..15 {
        gw.telegram.post_all((0..200).map(|n| in_group(ANA, &format!("word{round} {n} {}", "-".repeat(900)))));
        let query = format!("word{round}");
        assert_has(gw.use_tool(to_bot(BEN, "look"), "session_search", json!({ "query": query })).await, &[&query]);
        gw.ask(to_bot(OWNER, "/new")).await;
        assert!(wal() <= 8 << 20, "{}", wal());
    }
}
