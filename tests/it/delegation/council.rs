//! `/council`.

use super::*;

fn is_review(call: &Call) -> bool {
    call.system.contains("rank them")
}

#[tokio::test]
async fn models_answer_apart_review_unsigned_and_one_merges_across_a_crash() {
    let config = json!({"delegation": {"council": ["alpha", "beta"]}, "limits": {"concurrent_turns": 1}});
    let (mut gw, gate) = (Gateway::start_with(config).await, Gate::shut());
    let held = gate.clone();
    gw.model.rule(move |call| match (is_sub_agent(call), is_review(call)) {
        (false, _) => None,
        (true, false) => Some(says(&format!("opinion-{}", call.model.len()))),
        (true, true) => Some(says(&format!("critique-{}", call.model.len())).after(&held)),
    });
    gw.model.script([says("Merged.")]);
    gw.telegram.post(dm(OWNER, "/council tea or coffee?"));
    gw.until("both review", || gw.model.count() == 4 && gw.count("SELECT COUNT(*) FROM outbox") == 0).await;
    gw.crash_and_restart().await;
    gate.open();
    gw.settle().await;
    let (reviews, answers): (Vec<_>, Vec<_>) = of_sub_agents(&gw).into_iter().partition(is_review);
    assert!(answers.len() == 2 && answers[0].model != answers[1].model);
    assert!(answers.iter().all(|call| call.question() == "tea or coffee?" && !call.tools.contains(&"terminal".into())));
    for review in reviews {
        assert_has(review.said(), &["tea or coffee?", "opinion-5", "opinion-4"]);
        assert_lacks(review.said(), &["alpha", "beta"]);
    }
    let merge = gw.model.last();
    assert_eq!(merge.model, "first");
    assert_has(merge.said(), &["tea or coffee?", "opinion-5", "opinion-4", "critique-5", "critique-4"]);
    let texts = gw.telegram.texts(OWNER);
    assert!(texts.len() == 2 && texts[0].contains("2 models") && texts[1] == "Merged.", "{texts:?}");
}

#[tokio::test]
async fn it_says_what_it_lacks_and_who_was_silent_and_can_be_stopped() {
    let mut gw = Gateway::start().await;
    assert_has(gw.ask(dm(OWNER, "/council why?")).await.concat(), &["at least two models", "delegation.council"]);
    gw.reconfigure(json!({"fallback_models": [gw.model.settings("second")]})).await;
    assert_has(gw.ask(dm(OWNER, "/council")).await.concat(), &["Write what you want"]);
    assert_has(gw.ask(dm(ANA, "/council why?")).await.concat(), &["owner"]);
    assert_eq!(gw.model.count(), 0);

    gw.model.rule(|call| (call.model == "second").then(blank));
    assert_has(gw.ask(dm(OWNER, "/council why?")).await.concat(), &["custom:second gave no answer", "re: why?"]);
    gw.model.rule(|_| Some(blank()));
    assert_has(gw.ask(dm(OWNER, "/council why?")).await.concat(), &["None of the council's models answered"]);

    gw.model.rule(|_| Some(never()));
    let before = gw.model.count();
    gw.telegram.post(dm(OWNER, "/council why?"));
    gw.until("both are asked", || gw.model.count() == before + 2).await;
    assert_has(gw.ask(dm(OWNER, "/stop")).await.concat(), &["Stopped"]);
}
