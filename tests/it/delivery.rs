//! Each answer arrives once, whole and in order, whichever call to the platform fails.

use std::time::Duration;

use crate::support::*;

#[tokio::test]
async fn polling_resumes_by_itself_and_status_says_why_it_had_stopped() {
    let recovers = async |fault: fn() -> Fault, explanation: &str| {
        let gw = Gateway::start_with(json!({"platforms": {"telegram": {"poll_seconds": 1}}})).await;
        gw.until("it waits for updates", || gw.telegram.calls("getUpdates").len() > 1).await;
        gw.telegram.fail(move |method, _| (method == "getupdates").then(fault));
        let unhealthy =
            format!("SELECT COUNT(*) FROM health WHERE NOT healthy AND detail || fix LIKE '%{explanation}%'");
        gw.until(explanation, || gw.count(&unhealthy) == 1).await;
        let status = gw.cli(&["status"]).await;
        assert!(!status.ok);
        assert_has(status.text, &["telegram", "unhealthy", explanation]);
        gw.telegram.recover();
        assert_eq!(gw.ask(dm(ANA, "there?")).await, ["re: there?"]);
        assert!(gw.cli(&["status"]).await.ok);
    };
    tokio::join!(
        recovers(|| Fault::refuse(409, "Conflict: terminated by other getUpdates request"), "stop the other program"),
        recovers(|| Fault::refuse(502, "Bad Gateway"), "Bad Gateway"),
        recovers(|| Fault::Hang, "no answer in"),
    );
}

#[tokio::test]
async fn a_webhook_is_removed_without_dropping_its_updates() {
    let mut gw = Gateway::prepare().await;
    gw.telegram
        .fail_once("getUpdates", Fault::refuse(409, "Conflict: can't use getUpdates method while webhook is active"));
    gw.run().await;
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
    assert_eq!(gw.telegram.calls("deleteWebhook")[0].0["drop_pending_updates"], false);
}

#[tokio::test]
async fn a_new_token_or_a_renumbering_skips_nothing() {
    let mut gw = Gateway::start_with(json!({"platforms": {"telegram": {"poll_seconds": 1}}})).await;
    gw.ask(dm(ANA, "to the old bot")).await;
    gw.stop().await;
    gw.telegram.become_another_bot(12);
    gw.add_secret("TELEGRAM_BOT_TOKEN", &gw.telegram.token());
    gw.run().await;
    assert_eq!(gw.ask(dm(ANA, "to the new bot")).await, ["re: to the new bot"]);

    gw.until("the offset is dropped", || gw.telegram.calls("getUpdates").last().unwrap().0["offset"] == 0).await;
    gw.telegram.renumber_updates(3);
    assert_eq!(gw.ask(dm(ANA, "a week later")).await, ["re: a week later"]);
}

#[tokio::test]
async fn an_update_that_cannot_be_read_costs_only_itself() {
    let gw = Gateway::start().await;
    gw.telegram.post(dm(ANA, "first"));
    for odd in [
        json!({"message": {"message_id": "x", "chat": 5}}),
        json!({"hologram": []}),
        json!({"message": null}),
        json!({}),
    ] {
        gw.telegram.push(odd);
    }
    gw.ask(dm(BEN, "last")).await;
    assert_eq!(
        (gw.telegram.texts(ANA), gw.telegram.texts(BEN)),
        (vec!["re: first".to_owned()], vec!["re: last".to_owned()])
    );
    assert_eq!(gw.fates().await[1..5], ["ignored at decode"; 4]);
}

#[tokio::test]
async fn an_update_is_confirmed_only_once_it_is_stored() {
    let gw = Gateway::start().await;
    let database = gw.database();
    database
        .execute_batch("CREATE TRIGGER full BEFORE INSERT ON inbox BEGIN SELECT RAISE(ROLLBACK, 'disk is full'); END")
        .unwrap();
    gw.telegram.post(dm(ANA, "hi"));
    gw.until("storing has failed twice", || gw.log().matches("disk is full").count() >= 2).await;
    assert_eq!(gw.telegram.unconfirmed(), 1);
    database.execute_batch("DROP TRIGGER full").unwrap();
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["re: hi"]);
}

#[tokio::test]
async fn a_store_that_fails_in_the_middle_of_a_turn_only_delays_it() {
    let gw = Gateway::start().await;
    let database = gw.database();
    database
        .execute_batch("CREATE TRIGGER full BEFORE INSERT ON outbox BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
        .unwrap();
    gw.telegram.post(dm(ANA, "hi"));
    gw.until("storing has failed three times", || gw.log().matches("disk is full").count() >= 3).await;
    assert_eq!(gw.model.count(), 1, "an answer that is paid for is kept until it can be stored");
    database.execute_batch("DROP TRIGGER full").unwrap();
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["re: hi"]);
}

#[tokio::test]
async fn a_slow_answer_is_streamed_and_a_flood_wait_leaves_no_stale_draft() {
    let (gw, gate) = (Gateway::start().await, Gate::shut());
    gw.model.script([says("Once upon ").waits(&gate).says("a **time**.")]);
    gw.telegram.post(dm(ANA, "a story"));
    gw.until("there is a draft", || gw.telegram.texts(ANA) == ["Once upon …"]).await;
    assert_eq!(gw.telegram.calls("sendChatAction")[0].0["action"], "typing");
    gw.telegram.fail_once("editMessageText", Fault::flood(2));
    gate.open();
    gw.until("the last edit is refused", || gw.count("SELECT COUNT(last_error) FROM outbox") == 1).await;
    assert_has(gw.why().await[0].to_string(), &["delivery", "pause of 2 seconds"]);
    gw.ask(dm(BEN, "and me?")).await;

    let (story, edits) = (gw.telegram.sent(ANA), gw.telegram.calls("editMessageText"));
    assert_eq!(gw.telegram.texts(ANA), ["Once upon a time."]);
    assert_eq!(story[0].styled(), [("bold".to_owned(), "time".to_owned())]);
    assert_eq!(edits.len(), 2);
    assert!(edits[1].1 - edits[0].1 >= Duration::from_secs(2), "the pause was not kept");
    assert!(gw.telegram.sent(BEN)[0].at < story[0].at, "another chat had to wait");
}

#[tokio::test]
async fn a_draft_does_not_show_the_start_of_a_secret() {
    let gw = Gateway::start().await;
    let start: String = crate::support::MODEL_KEY.chars().take(12).collect();
    gw.model.script([says(&format!("It is {start}")).waits(&Gate::shut())]);
    gw.telegram.post(dm(ANA, "the key?"));
    gw.until("there is a draft", || !gw.telegram.texts(ANA).is_empty()).await;
    assert_eq!(gw.telegram.texts(ANA), ["It is …"]);
}

#[tokio::test]
async fn a_quick_answer_has_no_draft() {
    let gw = Gateway::start().await;
    gw.ask(dm(ANA, "hi")).await;
    assert_eq!((gw.telegram.calls("sendMessage").len(), gw.telegram.calls("editMessageText").len()), (1, 0));
}

#[tokio::test]
async fn an_answer_whose_draft_was_deleted_is_sent_anew() {
    let (gw, gate) = (Gateway::start().await, Gate::shut());
    gw.model.script([says("Once").waits(&gate).says(" more")]);
    gw.telegram.post(dm(ANA, "a story"));
    gw.until("there is a draft", || !gw.telegram.sent(ANA).is_empty()).await;
    gw.telegram.delete(ANA, gw.telegram.sent(ANA)[0].id);
    gate.open();
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["Once more"]);
}

#[tokio::test]
async fn a_failed_part_is_retried_without_repeating_those_before_it() {
    let (gw, mut sends) = (Gateway::start().await, 0);
    let lines: Vec<String> = (0..900).map(|n| format!("line {n:04}")).collect();
    gw.model.script([says(&lines.join("\n"))]);
    gw.telegram.fail(move |method, _| {
        sends += usize::from(method == "sendmessage");
        (method == "sendmessage" && sends == 2).then_some(Fault::Page)
    });
    gw.telegram.post(dm(ANA, "list"));
    gw.until("a part has failed", || gw.telegram.calls("sendMessage").len() >= 2).await;
    gw.ask(dm(ANA, "next")).await;
    assert_eq!(gw.telegram.texts(ANA).join("\n"), lines.join("\n") + "\nre: next");
}

#[tokio::test]
async fn a_permanent_error_fails_that_answer_and_frees_the_chat() {
    let gw = Gateway::start().await;
    gw.telegram.fail_once("sendMessage", Fault::refuse(403, "Forbidden: bot was blocked by the user"));
    assert!(gw.ask(dm(ANA, "one")).await.is_empty());
    assert_eq!(gw.ask(dm(ANA, "two")).await, ["re: two"]);
    assert_eq!(gw.fates().await, ["failed at delivery", "answered at agent"]);
    assert_has(gw.why().await[0].to_string(), &["blocked by the user"]);
}

#[tokio::test]
async fn an_answer_is_given_up_after_a_day() {
    let gw = Gateway::start().await;
    gw.telegram.fail(|method, _| (method == "sendmessage").then_some(Fault::Page));
    gw.telegram.post(dm(ANA, "hi"));
    gw.until("a send has failed", || gw.count("SELECT COUNT(last_error) FROM outbox") == 1).await;
    gw.database().execute_batch("UPDATE outbox SET queued_at = queued_at - 86400000").unwrap();
    gw.settle().await;
    assert_eq!(gw.fates().await, ["failed at delivery"]);
}

#[tokio::test]
async fn sends_to_one_chat_are_paced() {
    let gw = Gateway::start_with(json!({"platforms": {"telegram": {"sends_per_second": 30}}})).await;
    gw.model.script([says(&"word ".repeat(4000))]);
    let asked = std::time::Instant::now();
    assert_eq!(gw.ask(dm(ANA, "much")).await.len(), 5);
    assert!(
        gw.telegram.sent(ANA)[4].at - asked >= Duration::from_secs(2),
        "three at once and then one a second is the limit"
    );
}

#[tokio::test]
async fn the_token_is_in_no_log_chat_or_request_at_any_level() {
    let mut gw = Gateway::prepare().await;
    gw.env.insert("TALARIA_LOG".into(), "trace".into());
    gw.run().await;
    gw.telegram.fail_once("sendMessage", Fault::Page);
    gw.model.script([fails(Trouble::BadKey), says(&format!("The key is {MODEL_KEY}."))]);
    gw.ask(dm(ANA, "one")).await;
    gw.ask(dm(ANA, "two")).await;
    gw.telegram.fail_once("getUpdates", Fault::Page);
    gw.until("the poll has failed", || gw.log().contains("GetUpdates") || gw.log().contains("/getupdates")).await;
    let everything = [
        gw.log(),
        gw.telegram.texts(ANA).concat(),
        gw.model.last().everything(),
        gw.cli(&["why"]).await.text,
        gw.cli(&["status"]).await.text,
    ];
    assert_has(&everything[0], &["[secret]", "TRACE"]);
    assert_lacks(everything.concat(), &[TOKEN_SECRET, MODEL_KEY]);
}
