//! Spending is bounded by default, and visible.

use crate::support::*;

/// A cent for a thousand tokens in, and ten for a thousand out.
async fn priced(budgets: Value) -> Gateway {
    let price = json!({"input": 10, "output": 100, "cached_input": 1});
    Gateway::start_with(json!({"model": {"price": price, "max_output_tokens": 2000}, "budgets": budgets})).await
}

fn costing_cents(cents: u64) -> Answer {
    says("dear").using(1000, 0, (cents - 1) * 100)
}

#[tokio::test]
async fn calls_are_priced_and_shown_by_person_model_and_day() {
    let gw = priced(json!({})).await;
    gw.model.script([
        says("a").using(10_000, 0, 100),
        says("b").using(10_000, 9_000, 100),
        says("c").using(1000, 0, 0),
    ]);
    for post in [dm(ANA, "one"), dm(ANA, "two"), to_bot(BEN, "three")] {
        gw.ask(post).await;
    }
    let rows = gw.json_lines(&["usage", "--json"]).await;
    let ana = json!({"name": "telegram:1002", "calls": 2, "input_tokens": 20_000, "cached_tokens": 9000, "output_tokens": 200, "cost": 0.139, "unpriced_tokens": 0, "by": "person"});
    assert_eq!(rows[0], ana);
    assert_eq!(
        rows[2..].iter().map(|row| (row["by"].as_str().unwrap(), row["cost"].as_f64().unwrap())).collect::<Vec<_>>(),
        [("model", 0.149), ("day", 0.149)]
    );
    assert_has(gw.cli(&["usage"]).await.text, &["telegram:1002", "45%", "$0.14", "custom:first"]);
    assert_has(gw.cli(&["usage", "--by", "chat"]).await.text, &[&format!("group:telegram:{GROUP}")]);

    let (own, group, all) = (
        gw.ask(dm(ANA, "/usage")).await.concat(),
        gw.ask(in_group(ANA, "/usage")).await.concat(),
        gw.ask(dm(OWNER, "/usage")).await.concat(),
    );
    assert_has(&own, &["$0.14", "45% cached", "your daily: $0.14 of $1.00"]);
    assert_lacks(&own, &["1003"]);
    assert_has(&group, &["telegram:1003: $0.01", "this chat's daily: $0.01 of $5.00"]);
    assert_lacks(&group, &["1002", "$0.14"]);
    assert_has(&all, &["telegram:1002", "telegram:1003", "$0.15"]);
}

#[tokio::test]
async fn by_default_a_member_stops_at_a_dollar_and_the_owner_is_warned_once() {
    let mut gw = priced(json!({})).await;
    gw.ask(dm(OWNER, "hi")).await;
    gw.model.script([79, 2, 2, 16].map(costing_cents));
    gw.ask(dm(ANA, "one")).await;
    assert_eq!(gw.telegram.texts(OWNER).len(), 1);
    for _ in 0..3 {
        gw.ask(dm(ANA, "more")).await;
    }
    assert_eq!(gw.telegram.texts(OWNER).len(), 2);
    assert_has(&gw.telegram.texts(OWNER)[1], &["budgets.person_per_day", "telegram:1002", "$0.81 of $1.00"]);

    gw.restart().await;
    let tomorrow = jiff::Timestamp::now().in_tz("UTC").unwrap().date().tomorrow().unwrap();
    let refusal = format!(
        "I can't answer because your daily budget of $1.00 is spent; it resets on {} at 00:00 UTC.",
        tomorrow.strftime("%-d %B")
    );
    assert_eq!(gw.ask(to_bot(ANA, "here then?")).await, [refusal]);
    assert_eq!(gw.model.count(), 5);
    assert_has(gw.why().await.last().unwrap().to_string(), &["failed", "raise budgets.person_per_day"]);

    assert_eq!(gw.ask(dm(BEN, "hi")).await, ["re: hi"]);
    gw.database().execute_batch("UPDATE spend SET day = date(day, '-1 day')").unwrap();
    assert_eq!(gw.ask(dm(ANA, "next day")).await, ["re: next day"]);
}

#[tokio::test]
async fn each_limit_binds_whom_it_should() {
    for (key, title, binds_owner) in [
        ("person_per_month", "your monthly", false),
        ("chat_per_day", "this chat's daily", false),
        ("chat_per_month", "this chat's monthly", false),
        ("profile_per_day", "my overall daily", true),
        ("profile_per_month", "my overall monthly", true),
    ] {
        let gw = priced(json!({key: "$0.50"})).await;
        gw.model.script([costing_cents(45)]);
        gw.ask(to_bot(ANA, "one")).await;
        assert_has(gw.ask(to_bot(ANA, "two")).await.concat(), &[title, "$0.50"]);
        assert_eq!(gw.ask(to_bot(OWNER, "three")).await.concat().contains("budget"), binds_owner, "{key}");
    }
}

#[tokio::test]
async fn concurrent_turns_cannot_overspend() {
    // Each call may cost up to 21 cents, so two fit whole, and a third with a shorter reply.
    let (mut gw, gate) = (priced(json!({"profile_per_day": 0.55})).await, Gate::shut());
    gw.reconfigure(json!({"model": {"price": {"input": 1}}})).await;
    let held = gate.clone();
    gw.model.rule(move |call| Some(says("as long as allowed").using(300, 0, call.max_output).after(&held)));
    gw.telegram.post_all((2..12).map(|topic| to_bot(OWNER, "go").in_topic(topic)));
    gw.until("all are waiting", || gw.telegram.calls("sendChatAction").len() >= 10 && gw.model.count() >= 3).await;
    gate.open();
    gw.settle().await;
    let mut caps: Vec<_> = gw.model.calls().iter().map(|call| call.max_output).collect();
    caps.sort();
    assert!(caps[0] < 2000 && caps[1..] == [2000, 2000], "{caps:?}");
    assert!((500_000..=550_000).contains(&gw.count("SELECT SUM(cost) FROM calls")));
}

#[tokio::test]
async fn a_stopped_or_crashed_call_is_billed_its_prompt_and_frees_the_rest() {
    let mut gw = priced(json!({})).await;
    gw.model.script([never(), never()]);
    gw.telegram.post(dm(ANA, "one"));
    gw.until("the model is asked", || gw.model.count() == 1).await;
    gw.ask(dm(ANA, "/stop")).await;
    gw.until("the reservation is freed", || gw.count("SELECT SUM(held) FROM spend") == 0).await;
    gw.telegram.post(dm(ANA, "two"));
    gw.until("the model is asked", || gw.model.count() == 2).await;
    gw.crash_and_restart().await;
    gw.settle().await;
    assert_eq!(gw.count("SELECT SUM(held) FROM spend"), 0);
    assert_eq!(gw.count("SELECT COUNT(*) FROM calls WHERE outcome = 'abandoned' AND cost BETWEEN 1000 AND 100000"), 2);
    assert_eq!(gw.json_lines(&["usage", "--json"]).await[0]["calls"], 3);
}

#[tokio::test]
async fn without_a_price_tokens_are_limited_and_a_free_model_is_not() {
    let mut gw = Gateway::start().await;
    gw.model.script([says("long").using(1000, 0, 999_000)]);
    gw.ask(dm(ANA, "one")).await;
    assert_has(gw.ask(dm(ANA, "two")).await.concat(), &["your daily budget of 1.0M tokens is spent"]);
    assert_has(gw.cli(&["usage"]).await.text, &["price unknown"]);
    gw.configure(json!({"model": {"price": {"input": 0, "output": 0}}}));
    gw.restart().await;
    assert_eq!(gw.ask(dm(ANA, "three")).await, ["re: three"]);
}

#[tokio::test]
async fn nothing_but_a_question_calls_the_model() {
    let mut gw = Gateway::start().await;
    for post in [
        in_group(ANA, "chatter"),
        dm(STRANGER, "hi"),
        dm(ANA, "/status"),
        dm(ANA, "/context"),
        dm(ANA, "/compress"),
        dm(ANA, "/new"),
    ] {
        gw.ask(post).await;
    }
    gw.restart().await;
    gw.stop().await;
    assert_eq!(gw.model.count(), 0);
}

#[tokio::test]
async fn a_call_waits_for_what_others_hold_and_do_not_spend() {
    let gw = priced(json!({"profile_per_day": 0.55})).await;
    gw.model.rule(|_| Some(says("cheap").after(&Gate::Timed(std::time::Duration::from_millis(100)))));
    gw.telegram.post_all((2..8).map(|topic| to_bot(OWNER, "go").in_topic(topic)));
    gw.settle().await;
    assert_eq!(gw.telegram.texts(GROUP), ["cheap"; 6]);
}

#[tokio::test]
async fn a_reply_that_is_read_and_then_stopped_is_billed() {
    let gw = priced(json!({})).await;
    gw.model.script([says(&"word ".repeat(1000)).waits(&Gate::shut())]);
    gw.telegram.post(dm(ANA, "go"));
    gw.until("there is a draft", || gw.telegram.count(ANA) == 1).await;
    gw.ask(dm(ANA, "/stop")).await;
    gw.until("it is billed", || {
        gw.count("SELECT COUNT(*) FROM calls WHERE outcome = 'abandoned' AND output > 1000") == 1
    })
    .await;
}

#[tokio::test]
async fn a_conversation_never_outgrows_what_a_members_day_can_buy() {
    let gw = priced(json!({"person_per_day": 0.4})).await;
    gw.model.rule(|call| (!call.is_summary()).then(|| says(&"word ".repeat(3000))));
    for _ in 0..12 {
        gw.ask(to_bot(OWNER, "more")).await;
    }
    gw.model.recover();
    assert_eq!(gw.ask(to_bot(ANA, "hi")).await, ["re: Ana: hi"]);
}
