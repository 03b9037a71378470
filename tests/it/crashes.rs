//! `kill -9` at any moment loses nothing and repeats nothing.

use crate::support::*;

#[tokio::test]
async fn what_arrives_while_down_is_answered_and_what_was_answered_is_not() {
    let mut gw = Gateway::start().await;
    let answered = gw.telegram.post(dm(ANA, "one"));
    gw.settle().await;
    gw.kill();
    gw.telegram.push(answered);
    gw.telegram.post(dm(ANA, "two"));
    gw.run().await;
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["re: one", "re: two"]);
    assert_eq!(gw.fates().await.len(), 2);
}

#[tokio::test]
async fn a_turn_resumes_from_its_log_without_repeating_its_tools() {
    let mut gw = Gateway::start().await;
    gw.model.script([says("Noting that.").calls("memory", json!({"content": "Likes tea."})), never()]);
    gw.telegram.post(dm(ANA, "I like tea"));
    gw.until("the second step begins", || {
        gw.model.count() == 2 && gw.telegram.texts(ANA).len() == 2 && gw.count("SELECT COUNT(*) FROM outbox") == 0
    })
    .await;
    assert_eq!(gw.fates().await, ["pending at agent"]);
    gw.crash_and_restart().await;
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["Noting that.", "📝 Remembered: Likes tea.", "re: I like tea"]);
    assert_eq!(gw.model.calls()[2].body, gw.model.calls()[1].body);
}

#[tokio::test]
async fn a_message_stored_and_not_yet_routed_enters_again() {
    let mut gw = Gateway::start().await;
    gw.database()
        .execute_batch("CREATE TRIGGER stall BEFORE INSERT ON lanes BEGIN SELECT RAISE(ABORT, 'stalled'); END")
        .unwrap();
    gw.telegram.post(dm(ANA, "hi"));
    gw.until("it is stored", || gw.log().contains("stalled")).await;
    gw.kill();
    gw.database().execute_batch("DROP TRIGGER stall").unwrap();
    gw.run().await;
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["re: hi"]);
}

#[tokio::test]
async fn an_unsent_answer_is_sent_without_asking_the_model_again() {
    let mut gw = Gateway::start().await;
    gw.telegram.fail_once("sendMessage", Fault::Hang);
    gw.telegram.post(dm(ANA, "hi"));
    gw.until("a send is tried", || gw.telegram.calls("sendMessage").len() == 1).await;
    gw.crash_and_restart().await;
    gw.settle().await;
    assert_eq!((gw.telegram.texts(ANA), gw.model.count()), (vec!["re: hi".to_owned()], 1));
}

#[tokio::test]
async fn the_answer_replaces_a_draft_from_before_the_crash() {
    let mut gw = Gateway::start().await;
    gw.model.script([says("Half of").waits(&Gate::shut())]);
    gw.telegram.post(dm(ANA, "hi"));
    gw.until("the draft is on record", || gw.count("SELECT COUNT(draft) FROM inbox") == 1).await;
    gw.crash_and_restart().await;
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["re: hi"]);
}

#[tokio::test]
async fn one_message_cannot_keep_killing_the_daemon() {
    let mut gw = Gateway::start().await;
    gw.model.rule(|call| (call.question() == "poison").then(never));
    gw.telegram.post(dm(ANA, "poison"));
    for death in 1..=5 {
        gw.until("the model is asked", || {
            gw.model.calls().iter().filter(|call| call.question() == "poison").count() == death
        })
        .await;
        gw.kill();
        let restarted = std::time::Instant::now();
        gw.run().await;
        if death == 2 {
            gw.until("it is tried again", || gw.model.count() == 3).await;
            assert!((gw.model.last().at - restarted).as_secs() >= 2, "a suspect was resumed at once");
        }
    }
    gw.settle().await;
    assert_has(&gw.telegram.texts(ANA)[0], &["Something broke"]);
    assert_has(gw.why().await[0].to_string(), &["failed", "died 5 times"]);
    gw.model.recover();
    assert_eq!(gw.ask(dm(ANA, "hi")).await.len(), 1);
}

#[tokio::test]
async fn sigterm_parks_a_turn_and_that_counts_as_no_crash() {
    let mut gw = Gateway::start().await;
    gw.model.script([never()]);
    gw.telegram.post(dm(ANA, "hi"));
    gw.until("the model is asked", || gw.model.count() == 1).await;
    gw.stop().await;
    assert_eq!(gw.count("SELECT attempts FROM inbox"), 0);
    gw.run().await;
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["re: hi"]);
}

#[tokio::test]
async fn a_writer_whose_lease_has_passed_on_changes_nothing() {
    let (gw, gate) = (Gateway::start().await, Gate::shut());
    gw.model.script([says("stale").after(&gate)]);
    gw.telegram.post(dm(ANA, "one"));
    gw.until("the model is asked", || gw.model.count() == 1).await;
    gw.database().execute_batch("UPDATE lanes SET epoch = epoch + 1").unwrap();
    gate.open();
    assert_eq!(gw.ask(dm(ANA, "two")).await, ["re: one", "re: two"]);
}

#[tokio::test]
async fn under_random_kills_every_message_is_answered_in_order() {
    let (mut gw, mut random) = (Gateway::start().await, fastrand::Rng::with_seed(7));
    let people = [OWNER, ANA, BEN];
    let (rounds, each) = (8, 10);
    for round in 0..rounds {
        for n in round * each..(round + 1) * each {
            gw.telegram.post_all(people.map(|person| dm(person, &format!("m{n:03}"))));
            tokio::time::sleep(std::time::Duration::from_micros(random.u64(..4000))).await;
        }
        gw.crash_and_restart().await;
    }
    gw.settle().await;
    for person in people {
        let mut texts = gw.telegram.texts(person);
        // A kill between a send and its record repeats that one message, and nothing else may.
        texts.dedup();
        let answered: Vec<String> =
            texts.iter().flat_map(|text| text.trim_start_matches("re: ").split(" + ")).map(str::to_owned).collect();
        assert_eq!(answered, (0..rounds * each).map(|n| format!("m{n:03}")).collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn a_second_daemon_on_one_home_is_refused() {
    let gw = Gateway::start().await;
    let second = gw.cli(&["run"]).await;
    assert!(!second.ok);
    assert_has(second.text, &["already serving"]);
}
