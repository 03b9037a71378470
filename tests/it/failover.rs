//! Retries, keys and fallbacks.

use std::time::Duration;

use crate::support::*;

async fn with_keys(names: &[&str]) -> Gateway {
    let mut gw = Gateway::prepare().await;
    names.iter().for_each(|name| gw.add_secret(name, &format!("key-{name}")));
    gw.configure(json!({"model": {"api_key_env": names}}));
    gw.run().await;
    gw
}

async fn with_a_fallback() -> Gateway {
    let mut gw = Gateway::prepare().await;
    gw.add_secret("SPARE_KEY", "spare-key");
    let mut spare = gw.model.settings("spare");
    spare["api_key_env"] = "SPARE_KEY".into();
    gw.configure(json!({"fallback_models": [spare]}));
    gw.run().await;
    gw
}

#[tokio::test]
async fn passing_trouble_is_retried_and_retry_after_is_honoured() {
    let gw = Gateway::start().await;
    gw.model.script([fails(Trouble::Overloaded), fails(Trouble::RateLimit(Some(2))), says("cut of").ending(None)]);
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
    let calls = gw.model.calls();
    assert!(calls[2].at - calls[1].at >= Duration::from_secs(2));
}

#[tokio::test]
async fn each_lasting_failure_is_one_plain_sentence_after_bounded_tries_and_then_passes() {
    let told = async |answer: Answer, tries: usize, sentence: &str, cause: &str| {
        let gw = Gateway::start_with(json!({"model": {"stall_seconds": 1}})).await;
        gw.model.rule(move |_| Some(answer.clone()));
        let replies = gw.ask(dm(ANA, "one")).await;
        assert_eq!((replies.len(), gw.model.count()), (1, tries), "{replies:?}");
        assert_has(&replies[0], &[sentence]);
        assert_lacks(&replies[0], &["{", "40", "50", ". "]);
        assert_has(gw.why().await[0].to_string(), &["failed", cause]);
        assert_has(gw.cli(&["status"]).await.text, &["unhealthy", cause]);
        gw.model.recover();
        assert_eq!(gw.ask(dm(ANA, "two")).await, ["re: one + two"]);
        assert!(gw.cli(&["status"]).await.ok);
    };
    tokio::join!(
        told(fails(Trouble::BadKey), 1, "rejects my key", "does not accept MODEL_API_KEY"),
        told(fails(Trouble::NoCredit), 1, "credit", "exceeded your current quota"),
        told(
            http(404, &[], json!({"error": {"message": "no such model"}})),
            1,
            "does not have the model",
            "no such model"
        ),
        told(fails(Trouble::Overloaded), 4, "can't reach my model", "overloaded"),
        told(fails(Trouble::RateLimit(None)), 4, "limiting my requests", "Rate limit"),
        told(never(), 2, "took too long", "nothing came for 1 seconds"),
        told(says("").waits(&Gate::shut()), 2, "took too long", "nothing came"),
    );
}

#[tokio::test]
async fn a_long_retry_after_is_told_at_once_and_kept() {
    let gw = Gateway::start().await;
    gw.model.script([fails(Trouble::RateLimit(Some(600)))]);
    for _ in 0..2 {
        assert_has(gw.ask(dm(ANA, "hi")).await.concat(), &["limiting my requests"]);
    }
    assert_eq!(gw.model.count(), 1);
}

#[tokio::test]
async fn conversations_spread_over_the_keys_and_each_keeps_to_one() {
    let gw = with_keys(&["A", "B"]).await;
    for person in [ANA, BEN, ANA, BEN] {
        gw.ask(dm(person, "hi")).await;
    }
    let keys: Vec<_> = gw.model.calls().into_iter().map(|call| call.key).collect();
    assert!(keys[0] != keys[1] && keys[..2] == keys[2..], "{keys:?}");
}

#[tokio::test]
async fn a_limited_or_dead_key_is_passed_over() {
    for trouble in [Trouble::RateLimit(Some(600)), Trouble::BadKey, Trouble::NoCredit] {
        let gw = with_keys(&["A", "B"]).await;
        gw.model.script([fails(trouble)]);
        for person in [ANA, ANA, BEN] {
            assert_eq!(gw.ask(dm(person, "hi")).await, ["re: hi"]);
        }
        let keys: Vec<_> = gw.model.calls().into_iter().map(|call| call.key).collect();
        assert!(keys.len() == 4 && !keys[1..].contains(&keys[0]), "{keys:?}");
    }
}

#[tokio::test]
async fn when_every_key_is_dead_one_is_still_tried() {
    let gw = with_keys(&["A", "B"]).await;
    gw.model.script([fails(Trouble::NoCredit), fails(Trouble::NoCredit)]);
    assert_has(gw.ask(dm(ANA, "one")).await.concat(), &["credit"]);
    assert_eq!(gw.ask(dm(ANA, "two")).await, ["re: one + two"]);
}

#[tokio::test]
async fn a_fallback_answers_with_its_own_key_is_announced_once_and_hands_back() {
    let gw = with_a_fallback().await;
    gw.model.rule(|call| (call.model == "first").then(|| fails(Trouble::Overloaded)));
    assert_eq!(
        gw.ask(dm(ANA, "one")).await,
        ["My usual model is not available, so custom:spare is answering for now.", "re: one"]
    );
    assert_eq!(gw.ask(dm(ANA, "two")).await, ["re: two"]);
    assert_eq!(gw.model.last().key, "spare-key");

    gw.model.recover();
    for _ in 0..300 {
        if gw.model.last().model == "first" {
            return assert_eq!(gw.telegram.texts(ANA).iter().filter(|text| text.contains("usual model")).count(), 1);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
        gw.ask(dm(ANA, "again")).await;
    }
    panic!("the first model was never tried again");
}

#[tokio::test]
async fn when_the_whole_chain_fails_the_first_choice_is_named() {
    let gw = with_a_fallback().await;
    gw.model.script([fails(Trouble::NoCredit), fails(Trouble::BadKey)]);
    assert_has(gw.ask(dm(ANA, "hi")).await.concat(), &["credit"]);
    assert_has(gw.log(), &["custom:spare does not accept SPARE_KEY"]);
}

#[tokio::test]
async fn an_owner_switches_model_and_effort_for_one_chat() {
    let mut gw = with_a_fallback().await;
    gw.ask(dm(OWNER, "one")).await;
    assert_has(gw.ask(dm(OWNER, "/model")).await.concat(), &["Model: custom:first", "/model custom:spare"]);
    assert_eq!(gw.ask(dm(OWNER, "/model llama3:8b")).await, ["Model: custom:llama3:8b, reasoning: default."]);
    gw.ask(dm(OWNER, "/reasoning HIGH")).await;
    gw.restart().await;
    gw.ask(dm(OWNER, "two")).await;
    let switched = gw.model.last();
    assert_eq!(
        (switched.model.as_str(), &switched.body["reasoning_effort"], switched.messages.len()),
        ("llama3:8b", &json!("high"), 3)
    );

    assert_eq!(gw.ask(dm(ANA, "/model spare")).await, ["Only my owner can use /model here."]);
    gw.ask(dm(ANA, "hi")).await;
    assert_eq!((gw.model.last().model.as_str(), &gw.model.last().body["reasoning_effort"]), ("first", &Value::Null));

    assert_has(gw.ask(dm(OWNER, "/model groq")).await.concat(), &["can't switch", "GROQ_API_KEY"]);
    gw.model.script([http(404, &[], json!({"error": {"message": "no such model"}}))]);
    assert_has(gw.ask(dm(OWNER, "/model nope")).await.concat(), &["can't switch", "no such model"]);
    assert_has(gw.ask(dm(OWNER, "/reasoning very")).await.concat(), &["off, low, medium, high"]);
    assert_eq!(gw.ask(dm(OWNER, "/model default")).await, ["Model: custom:first, reasoning: high."]);
}
