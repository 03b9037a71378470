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
