//! No history, however long or objectionable, makes later turns fail.

use crate::support::*;

const WINDOW: u32 = 8192;

fn filler(n: usize) -> String {
    format!("topic-{n}. {}", "lorem ipsum dolor ".repeat(80))
}

async fn with_a_small_window() -> Gateway {
    Gateway::start_with(json!({"model": {"context_length": WINDOW}})).await
}

/// Each turn adds about 850 tokens.
async fn talk(gw: &Gateway, turns: std::ops::Range<usize>) {
    for n in turns {
        let replies = gw.ask(dm(OWNER, &filler(n))).await;
        assert_has(replies.last().unwrap(), &[&format!("re: topic-{n}.")]);
    }
}

#[tokio::test]
async fn the_default_prompt_leaves_room_in_an_8k_window_and_context_shows_it() {
    let gw = with_a_small_window().await;
    gw.ask(dm(ANA, "hi")).await;
    assert!(gw.model.last().size / 4 < WINDOW as usize / 5);
    assert_has(
        gw.ask(dm(ANA, "/context")).await.concat(),
        &["of 6.1K tokens", "Persona and notes: ", "Tools: ", "People's messages: ", "My replies: "],
    );
}

#[tokio::test]
async fn a_long_conversation_is_summarised_rarely_and_its_log_is_kept() {
    let mut gw = with_a_small_window().await;
    talk(&gw, 0..12).await;
    gw.restart().await;
    talk(&gw, 12..24).await;
    let (summaries, turns): (Vec<_>, Vec<_>) = gw.model.calls().into_iter().partition(Call::is_summary);
    let rewrites = turns.windows(2).filter(|pair| !pair[1].extends(&pair[0])).count();
    assert!((3..=6).contains(&rewrites), "{rewrites} rewrites");
    assert!(gw.model.calls().iter().all(|call| call.size as u64 / 4 + call.max_output <= WINDOW.into()));
    assert_has(summaries[0].said(), &["topic-0."]);
    assert_has(summaries.last().unwrap().said(), &["<summary_so_far>\nA summary."]);
    assert_has(gw.model.last().everything(), &["A summary.", "topic-23."]);
    assert_lacks(gw.model.last().everything(), &["topic-0."]);
    assert_eq!(gw.count("SELECT COUNT(*) FROM events"), 48);
    assert_eq!(gw.count("SELECT COUNT(*) FROM calls WHERE purpose = 'summary'"), summaries.len() as i64);
}

#[tokio::test]
async fn the_side_model_saves_memories_and_then_summarises() {
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"model": {"context_length": WINDOW}, "side_model": gw.model.settings("cheap")}));
    gw.run().await;
    gw.model.rule(|call| {
        (call.is_summary() && !call.tools.is_empty()).then(|| calls("memory", json!({"content": "Olga writes Latin."})))
    });
    talk(&gw, 0..8).await;
    assert!(gw.model.calls().iter().all(|call| call.is_summary() == (call.model == "cheap")));
    assert!(gw.telegram.texts(OWNER).contains(&"📝 Remembered: Olga writes Latin.".to_owned()));
    assert_has(gw.model.last().system, &["Olga writes Latin."]);
    assert_has(gw.cli(&["usage"]).await.text, &["custom:cheap"]);
}

#[tokio::test]
async fn when_the_summary_fails_it_still_fits_and_the_person_is_told() {
    for failure in [blank(), fails(Trouble::Invalid)] {
        let gw = with_a_small_window().await;
        gw.model.rule(move |call| call.is_summary().then(|| failure.clone()));
        talk(&gw, 0..7).await;
        assert_eq!(gw.telegram.texts(OWNER).iter().filter(|text| text.contains("could not summarise")).count(), 1);
        assert!(gw.model.calls().iter().all(|call| call.size / 4 < WINDOW as usize));
        assert_eq!(gw.count("SELECT COUNT(*) FROM events"), 14);
    }
}

#[tokio::test]
async fn a_window_smaller_than_believed_is_learnt_from_the_overflow() {
    let named = fails(Trouble::Overflow(4096));
    let unnamed = http(400, &[], json!({"error": {"message": "Prompt exceeds max length"}}));
    let per_minute = http(
        429,
        &[],
        json!({"error": {"message": "Request too large on tokens per min (TPM): Limit 4096, Requested 5000."}}),
    );
    for (overflow, expected) in [(named, 1..=1), (per_minute, 1..=1), (unnamed, 2..=6)] {
        let mut gw = Gateway::start().await;
        gw.model.rule(move |call| (call.size / 4 > 4096).then(|| overflow.clone()));
        talk(&gw, 0..10).await;
        gw.restart().await;
        talk(&gw, 10..20).await;
        let overflows = gw.model.calls().iter().filter(|call| call.size / 4 > 4096).count();
        assert!(expected.contains(&overflows), "{overflows} overflows");
    }
}

#[tokio::test]
async fn a_server_that_counts_the_reply_cap_is_given_a_smaller_one() {
    let gw = Gateway::start().await;
    gw.model.rule(|call| (call.size as u64 / 4 + call.max_output > 4096).then(|| fails(Trouble::Overflow(4096))));
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
    assert_eq!(gw.model.count(), 2);
}

#[tokio::test]
async fn the_providers_count_is_believed_over_our_guess() {
    let gw = with_a_small_window().await;
    gw.model.rule(|call| {
        (!call.is_summary()).then(|| says(&format!("re: {}", call.question())).using(call.size as u64 / 2, 0, 5))
    });
    talk(&gw, 0..10).await;
    assert!(gw.model.calls().iter().all(|call| call.size / 2 < WINDOW as usize));
}

#[tokio::test]
async fn a_message_larger_than_the_window_is_shortened_and_the_person_told() {
    let gw = Gateway::start_with(json!({"model": {"context_length": 2048}})).await;
    gw.model.script([says("Read.")]);
    let replies = gw.ask(dm(ANA, &format!("start {} end", "漢".repeat(3000)))).await;
    assert_has(&replies[0], &["only its beginning and its end"]);
    assert_has(gw.model.last().said(), &["start 漢", "characters left out", "漢 end"]);
    assert!(gw.model.last().said().chars().count() < 1500);
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
}

#[tokio::test]
async fn an_overflow_that_nothing_cures_fails_one_turn_after_bounded_tries() {
    let gw = Gateway::start().await;
    gw.model.rule(|_| Some(fails(Trouble::Overflow(10))));
    assert_has(gw.ask(dm(ANA, "one")).await.concat(), &["does not fit"]);
    assert!(gw.model.count() <= 6);
    gw.model.recover();
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
    assert_eq!(gw.model.last().max_output, 8192);
}

#[tokio::test]
async fn compress_summarises_on_request_and_changes_nothing_if_it_cannot() {
    let gw = Gateway::start().await;
    talk(&gw, 0..4).await;
    gw.model.script([fails(Trouble::NoCredit)]);
    assert_has(gw.ask(dm(OWNER, "/compress")).await.concat(), &["Nothing has changed", "credit"]);
    assert_has(gw.ask(dm(OWNER, "/compact")).await.concat(), &["Compressed the conversation from about 3."]);
    gw.ask(dm(OWNER, "hi")).await;
    assert_has(gw.model.last().everything(), &["A summary.", "topic-3."]);
    assert_lacks(gw.model.last().everything(), &["topic-2."]);
}

#[tokio::test]
async fn a_message_that_the_provider_refuses_leaves_the_conversation() {
    for refusal in [fails(Trouble::Invalid), says("Well").ending(Some(End::Filtered))] {
        let mut gw = Gateway::start().await;
        gw.model.rule(move |call| call.everything().contains("forbidden-word").then(|| refusal.clone()));
        gw.ask(dm(ANA, "one")).await;
        assert_has(gw.ask(dm(ANA, "forbidden-word")).await.concat(), &["left it out"]);
        gw.restart().await;
        assert_eq!(gw.ask(dm(ANA, "two")).await, ["re: two"]);
        assert_has(gw.model.last().everything(), &["re: one"]);
    }
}

#[tokio::test]
async fn history_that_the_provider_comes_to_refuse_is_set_aside() {
    let gw = Gateway::start().await;
    gw.ask(dm(ANA, "forbidden-word")).await;
    gw.model.rule(|call| call.everything().contains("forbidden-word").then(|| fails(Trouble::Invalid)));
    assert_has(gw.ask(dm(ANA, "one")).await.concat(), &["would not accept that"]);
    assert_eq!(
        gw.ask(dm(ANA, "two")).await,
        ["The model would not accept our earlier messages, so I have set them aside.", "re: two"]
    );
    assert_eq!(gw.ask(dm(ANA, "three")).await, ["re: three"]);
}

#[tokio::test]
async fn a_provider_that_refuses_everything_for_a_while_costs_no_history() {
    let gw = Gateway::start().await;
    gw.ask(dm(ANA, "keep-this")).await;
    gw.model.rule(|_| Some(fails(Trouble::Invalid)));
    for _ in 0..3 {
        gw.ask(dm(ANA, "anyone?")).await;
    }
    gw.model.recover();
    gw.ask(dm(ANA, "hi")).await;
    assert_has(gw.model.last().everything(), &["keep-this"]);
}

#[tokio::test]
async fn one_stray_overflow_leaves_no_mark() {
    let gw = Gateway::start().await;
    gw.ask(dm(ANA, "keep-this")).await;
    gw.model.script([http(413, &[], json!({}))]);
    gw.ask(dm(ANA, "hi")).await;
    gw.ask(dm(ANA, &"long ".repeat(700))).await;
    assert_eq!((gw.model.last().max_output, gw.model.last().question().len()), (8192, 3500));
    assert_has(gw.model.last().everything(), &["keep-this"]);
}

#[tokio::test]
async fn a_fallback_with_a_small_window_costs_no_history() {
    let mut gw = Gateway::prepare().await;
    let mut small = gw.model.settings("small");
    small["context_length"] = 4096.into();
    gw.configure(json!({"fallback_models": [small]}));
    gw.run().await;
    talk(&gw, 0..10).await;
    gw.model.rule(|call| match call.model.as_str() {
        "first" => Some(fails(Trouble::NoCredit)),
        _ => (call.size / 4 > 4096).then(|| fails(Trouble::Overflow(4096))),
    });
    talk(&gw, 10..12).await;
    gw.model.recover();
    gw.restart().await;
    talk(&gw, 12..13).await;
    assert_eq!((gw.model.last().messages.len(), gw.model.last().max_output), (25, 8192));
}

#[tokio::test]
async fn a_local_server_that_has_yet_to_name_its_window_costs_no_history() {
    let mut gw = Gateway::prepare().await;
    let loaded = json!({"models": [{"name": "first", "context_length": 32_768}]});
    gw.model.page("/api/ps", loaded.clone());
    gw.configure(json!({"model": {"provider": "ollama", "context_length": null}}));
    gw.run().await;
    talk(&gw, 0..10).await;
    gw.model.page("/api/ps", json!({"models": []}));
    gw.restart().await;
    talk(&gw, 10..11).await;
    assert!(gw.model.last().size / 4 < 4096);
    gw.model.page("/api/ps", loaded);
    talk(&gw, 11..12).await;
    assert_eq!(gw.model.last().messages.len(), 23);
}

#[tokio::test]
async fn a_note_that_the_provider_refuses_does_not_silence_its_audience() {
    let gw = Gateway::start().await;
    gw.model.script([calls("memory", json!({"content": "forbidden-word"}))]);
    gw.ask(dm(ANA, "note it")).await;
    gw.ask(dm(ANA, "/new")).await;
    gw.model.rule(|call| call.everything().contains("forbidden-word").then(|| fails(Trouble::Invalid)));
    gw.ask(dm(ANA, "one")).await;
    assert_has(gw.ask(dm(ANA, "two")).await.concat(), &["would not accept my notes", "re: two"]);
    assert_eq!(gw.ask(dm(ANA, "three")).await, ["re: three"]);
}

#[tokio::test]
async fn text_that_makes_the_provider_fail_in_any_way_leaves_after_two_turns() {
    let gw = Gateway::start().await;
    gw.model
        .rule(|call| call.everything().contains("select-star").then(|| http(403, &[], json!("blocked by a firewall"))));
    gw.ask(dm(ANA, "select-star")).await;
    gw.ask(dm(ANA, "hello?")).await;
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
}
