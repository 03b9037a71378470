//! Lanes, steering, gathering and the commands that act on a conversation.

use crate::support::*;

async fn with_a_turn_waiting(first: Post, then: Answer) -> (Gateway, Gate) {
    let (gw, gate) = (Gateway::start().await, Gate::shut());
    gw.model.script([then.after(&gate)]);
    gw.telegram.post(first);
    gw.until("the model is asked", || gw.model.count() == 1).await;
    (gw, gate)
}

#[tokio::test]
async fn messages_during_a_slow_turn_all_reach_the_model_in_order() {
    let (gw, gate) = with_a_turn_waiting(dm(ANA, "zero"), says("slow")).await;
    gw.telegram.post_all(["one", "two", "three", "four"].map(|text| dm(ANA, text)));
    gw.received().await;
    gate.open();
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["slow", "re: one + two + three + four"]);
    assert_eq!(gw.fates().await, ["answered at agent"; 5]);
}

#[tokio::test]
async fn the_asker_steers_between_tool_calls_and_others_wait() {
    let (gw, gate) = with_a_turn_waiting(to_bot(ANA, "book a table"), calls("read_result", json!({"id": "x"}))).await;
    gw.telegram.post(to_bot(BEN, "what about me"));
    gw.telegram.post(to_bot(ANA, "for four"));
    gw.received().await;
    gate.open();
    gw.settle().await;
    assert_eq!(gw.telegram.texts(GROUP), ["re: Ana: for four", "re: Ben: what about me"]);
    assert_lacks(gw.model.calls()[1].everything(), &["what about me"]);
}

#[tokio::test]
async fn a_slow_chat_holds_up_no_other() {
    let (gw, _gate) = with_a_turn_waiting(dm(ANA, "slow"), blank()).await;
    gw.telegram.post(dm(BEN, "quick"));
    gw.until("Ben is answered", || gw.telegram.texts(BEN) == ["re: quick"]).await;
    assert!(gw.telegram.texts(ANA).is_empty());
}

#[tokio::test]
async fn turns_beyond_the_concurrency_limit_wait() {
    let (gw, gate) = (Gateway::start_with(json!({"limits": {"concurrent_turns": 1}})).await, Gate::shut());
    gw.model.script([says("first").after(&gate)]);
    gw.telegram.post_all([ANA, BEN].map(|person| dm(person, "hi")));
    gw.until("both see typing", || gw.telegram.calls("sendChatAction").len() >= 2 && gw.model.count() > 0).await;
    assert_eq!(gw.model.count(), 1);
    gate.open();
    gw.settle().await;
    assert_eq!(gw.model.count(), 2);
}

#[tokio::test]
async fn a_person_over_their_rate_is_delayed_and_loses_nothing() {
    let mut gw = Gateway::start_with(json!({"limits": {"messages_per_minute": 1}})).await;
    gw.ask(dm(ANA, "one")).await;
    gw.telegram.post(dm(ANA, "two"));
    gw.telegram.post(dm(BEN, "hi"));
    gw.until("Ben is answered", || {
        gw.count("SELECT COUNT(*) FROM inbox WHERE fate = 'answered'") == 2
            && gw.count("SELECT COUNT(*) FROM outbox") == 0
    })
    .await;
    assert_eq!(gw.telegram.texts(ANA), ["re: one"]);
    gw.crash_and_restart().await;
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["re: one", "re: two"]);
}

#[tokio::test]
async fn a_paste_cut_at_the_limit_is_one_turn_in_private_and_in_a_group() {
    let gw = Gateway::start().await;
    let piece = "x".repeat(4000);
    gw.model.rule(|call| {
        Some(says(if call.said().contains("xxx") && call.said().contains("the rest") { "whole" } else { "a piece" }))
    });
    gw.telegram.post_all([dm(ANA, &piece), to_bot(BEN, &piece)]);
    gw.received().await;
    tokio::time::sleep(std::time::Duration::from_millis(300)).await;
    gw.telegram.post_all([dm(ANA, "the rest"), in_group(ANA, "chatter"), in_group(BEN, "the rest")]);
    gw.settle().await;
    assert_eq!([gw.telegram.texts(ANA), gw.telegram.texts(GROUP)], [["whole"], ["whole"]]);
}

#[tokio::test]
async fn an_album_over_two_polls_is_one_turn_with_one_reply() {
    let gw = Gateway::start().await;
    let photo = |caption| dm(ANA, caption).photo().with(json!({"media_group_id": "9"}));
    gw.telegram.post(photo(""));
    gw.received().await;
    gw.telegram.post_all([photo("which is best?"), photo("")]);
    gw.settle().await;
    assert_eq!((gw.model.count(), gw.telegram.texts(ANA).len()), (1, 1));
    assert_eq!(gw.model.last().said().matches("Attached: photo").count(), 3);
    assert_has(gw.model.last().said(), &["which is best?"]);
}

#[tokio::test]
async fn stop_overtakes_the_lane_and_clears_it() {
    let (gw, _gate) = with_a_turn_waiting(dm(ANA, "an essay"), says("the essay")).await;
    gw.telegram.post(dm(ANA, "and another"));
    gw.telegram.post(dm(ANA, "/status"));
    let replies = gw.ask(dm(ANA, "/stop")).await;
    assert_has(&replies[0], &["Working on an answer, with 1 more waiting", "custom:first", "telegram:1002, a member"]);
    assert_eq!(replies[1..], ["Stopped."]);
    assert_eq!(
        gw.fates().await,
        ["ignored at command", "ignored at command", "answered at command", "answered at command"]
    );
    assert_eq!(gw.ask(dm(ANA, "/stop")).await, ["There is nothing to stop."]);
    gw.ask(dm(ANA, "hi")).await;
    assert_has(gw.model.last().said(), &["stopped that request", "hi"]);
    assert_lacks(gw.model.last().everything(), &["and another"]);
}

#[tokio::test]
async fn in_a_group_members_stop_only_their_own_turns() {
    let (gw, _gate) = with_a_turn_waiting(to_bot(ANA, "an essay"), blank()).await;
    gw.telegram.post(in_group(BEN, "/stop"));
    gw.until("Ben is told", || !gw.telegram.texts(GROUP).is_empty()).await;
    assert_has(&gw.telegram.texts(GROUP)[0], &["someone else"]);
    assert_eq!(gw.fates().await[0], "pending at agent");
    assert_eq!(gw.ask(in_group(OWNER, "/stop")).await, ["Stopped."]);
}

#[tokio::test]
async fn new_waits_its_turn_and_then_forgets_the_conversation() {
    let (gw, gate) = with_a_turn_waiting(dm(ANA, "old-topic"), says("slow")).await;
    gw.telegram.post_all(["/NEW", "fresh"].map(|text| dm(ANA, text)));
    gw.received().await;
    gate.open();
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["slow", "Started a new conversation. I still have my notes.", "re: fresh"]);
    assert_lacks(gw.model.last().everything(), &["old-topic"]);
}

#[tokio::test]
async fn in_a_group_only_an_owner_starts_anew_and_that_drops_overheard_talk() {
    let gw = Gateway::start().await;
    gw.ask(in_group(ANA, "gossip")).await;
    assert_eq!(gw.ask(in_group(ANA, "/new")).await, ["Only my owner can use /new here."]);
    gw.ask(to_bot(OWNER, "/new")).await;
    gw.ask(to_bot(ANA, "hi")).await;
    assert_lacks(gw.model.last().everything(), &["gossip"]);
    assert_eq!(gw.fates().await[1..3], ["refused at command", "answered at command"]);
}

#[tokio::test]
async fn help_the_menu_and_unknown_commands() {
    let gw = Gateway::start().await;
    let help = gw.ask(dm(ANA, "/start")).await.concat();
    assert_has(&help, &["/new", "/stop", "/status", "/help"]);
    assert_lacks(&help, &["/model"]);
    assert_eq!(gw.ask(dm(ANA, "/stpo")).await, ["I have no such command. Did you mean /stop?"]);
    assert_eq!(gw.ask(dm(ANA, "/etc/hosts is what?")).await, ["re: /etc/hosts is what?"]);
    gw.until("the menu is set", || !gw.telegram.calls("setMyCommands").is_empty()).await;
    assert_eq!(gw.telegram.calls("setMyCommands")[0].0["commands"][0]["command"], "new");
}

#[tokio::test]
async fn each_request_extends_the_last_across_notes_and_restarts() {
    let mut gw = Gateway::start().await;
    gw.model.script([calls("memory", json!({"content": "Likes tea."}))]);
    gw.ask(dm(ANA, "one").with(json!({"date": 1_798_880_000}))).await;
    gw.telegram.push(json!({"message_reaction": {"chat": {"id": ANA}}}));
    gw.configure(json!({"timezone": "Asia/Tokyo"}));
    gw.restart().await;
    gw.ask(dm(ANA, "two").with(json!({"date": 1_798_880_600}))).await;
    let calls = gw.model.calls();
    assert!(calls.len() == 3 && calls.windows(2).all(|pair| pair[1].extends(&pair[0])));
    assert_eq!(
        [calls[0].said(), calls[2].said()],
        ["<time>Sat 2027-01-02 08:53 UTC</time>\none", "<time>Sat 2027-01-02 18:03 JST</time>\ntwo"]
    );
    assert!(calls[0].size < 8000);
}

#[tokio::test]
async fn an_edited_persona_reaches_running_conversations() {
    let mut gw = Gateway::start().await;
    gw.ask(dm(ANA, "one")).await;
    gw.write("SOUL.md", "\u{feff}You are a pirate.\r\nSay arr.\r\n");
    gw.restart().await;
    gw.ask(dm(ANA, "two")).await;
    assert!(gw.model.last().system.starts_with("You are a pirate.\nSay arr.\n\n"));
    assert_has(gw.model.last().everything(), &["re: one"]);
}

#[tokio::test]
async fn a_turn_ends_at_its_step_budget_and_says_so() {
    let gw = Gateway::start_with(json!({"limits": {"steps_per_turn": 3}})).await;
    gw.model.script((0..3).map(|n| calls("memory", json!({"content": format!("fact {n}")}))));
    assert_has(gw.ask(dm(ANA, "go")).await.last().unwrap(), &["too many steps"]);
    assert_eq!(gw.model.count(), 3);
    assert_has(gw.why().await[0].to_string(), &["failed", "limits.steps_per_turn"]);
    assert_eq!(gw.ask(dm(ANA, "go on")).await, ["re: go on"]);
}

#[tokio::test]
async fn long_text_in_any_script_passes_every_cap_at_every_byte_offset() {
    let mut gw = Gateway::prepare().await;
    gw.env.insert("TALARIA_LOG".into(), "debug".into());
    gw.run().await;
    for shift in 0..4 {
        let text = "a".repeat(shift) + &"漢😀".repeat(1000);
        let quoting = json!({"from": {"first_name": text}, "reply_to_message": {"message_id": 1, "chat": {"id": GROUP}, "text": text}});
        gw.model.script([
            calls("memory", json!({ "content": text })),
            calls(&text, json!({})),
            http(400, &[], json!({"error": {"message": text}})),
        ]);
        gw.ask(in_group(ANA, &text).with(quoting.clone())).await;
        gw.ask(to_bot(ANA, &text).with(quoting)).await;
        gw.ask(in_group(OWNER, "/new")).await;
    }
    assert_eq!(gw.ask(to_bot(BEN, "hi")).await, ["re: Ben: hi"]);
    assert_has(gw.cli(&["why"]).await.text, &["漢😀"]);
}
