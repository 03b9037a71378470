//! Each hook passes, rewrites or blocks, and `talaria why` says so.

use std::time::Duration;

use super::*;
use crate::jobs::{create, run_now};

const POINTS: [&str; 7] =
    ["message", "before_model", "after_model", "before_tool", "after_tool", "turn_end", "before_delivery"];

async fn hooked(points: &[&str], role: &str) -> Gateway {
    start(json!({"hooks": Value::from_iter(points.iter().map(|point| (*point, role)))})).await.0
}

#[tokio::test]
async fn a_message_is_rewritten_or_refused_after_access() {
    let gw = hooked(&["message"], "guard").await;
    gw.ask(dm(STRANGER, "from outside")).await;
    assert_eq!(data(&gw, "seen"), "");
    gw.ask(dm(ANA, "message=remark")).await;
    assert_has(last_fate(&gw).await, &["answered", "probe's message hook passed it: as ordered"]);
    gw.ask(dm(ANA, "a message=rewrite")).await;
    assert_has(gw.model.last().said(), &["a REWRITTEN"]);
    assert_has(last_fate(&gw).await, &["probe's message hook rewrote it: tidied"]);
    assert_has(&gw.ask(dm(ANA, "message=block")).await[0], &["A check stopped"]);
    assert_has(last_fate(&gw).await, &["refused | hook | probe's message hook blocked it: as ordered"]);

    // What is only overheard reaches the model too.
    assert!(gw.ask(in_group(ANA, "message=block")).await.is_empty());
    gw.ask(in_group(ANA, "b message=rewrite")).await;
    gw.ask(to_bot(BEN, "what was said?")).await;
    assert_has(gw.model.last().everything(), &["b REWRITTEN"]);
    assert_lacks(gw.model.last().everything(), &["message="]);
}

#[tokio::test]
async fn a_request_and_a_reply_are_rewritten_or_blocked() {
    let gw = hooked(&["before_model", "after_model"], "guard").await;
    assert_has(&gw.ask(dm(ANA, "before_model=block")).await[0], &["A check stopped"]);
    assert_has(last_fate(&gw).await, &["failed", "before_model hook blocked it: as ordered"]);
    assert_eq!(gw.model.count(), 0);

    gw.model.script([says("b after_model=rewrite"), says("after_model=block")]);
    assert_eq!(gw.ask(dm(ANA, "a before_model=rewrite")).await, ["b REWRITTEN"]);
    assert_has(gw.model.last().said(), &["a REWRITTEN"]);
    assert_lacks(gw.model.last().everything(), &["before_model="]);
    assert_has(last_fate(&gw).await, &["before_model hook rewrote it", "after_model hook rewrote it"]);
    assert_has(gw.ask(dm(ANA, "more")).await.concat(), &["A check stopped"]);
    assert_has(last_fate(&gw).await, &["after_model hook blocked it"]);
}

#[tokio::test]
async fn a_call_is_rewritten_before_the_gate_and_its_result_after_it() {
    let gw = hooked(&["before_tool", "after_tool"], "guard").await;
    let run = async |command: &str| gw.use_tool(dm(OWNER, "go"), "terminal", json!({"command": command})).await;
    assert_has(run("touch made # before_tool=block").await, &["before_tool hook blocked it: as ordered"]);
    assert_has(last_fate(&gw).await, &["answered", "before_tool hook blocked it"]);
    assert!(!gw.home().join("workspace/made").exists());
    assert_has(run("echo a after_tool=rewrite").await, &["a REWRITTEN"]);
    let withheld = run("touch made; echo private after_tool=block").await;
    assert_has(&withheld, &["withheld"]);
    assert_lacks(withheld, &["private"]);
    assert!(gw.home().join("workspace/made").exists());

    let code = "from hermes_tools import terminal\nprint(terminal('echo before_tool=' + 'block'))";
    let inner = gw.use_tool(dm(OWNER, "go"), "execute_code", json!({"code": code})).await;
    assert_has(inner, &["before_tool hook blocked it"]);

    gw.model.script([calls("terminal", json!({"command": "echo before_tool=rewrite"}))]);
    gw.telegram.post(to_bot(OWNER, "go"));
    let question = gw.question_in(GROUP).await;
    assert_has(&question.text, &["echo REWRITTEN"]);
    gw.telegram.press(OWNER, &question, "Approve");
    gw.settle().await;
    assert_has(gw.last_result(), &["REWRITTEN"]);
}

#[tokio::test]
async fn a_jobs_script_passes_the_tool_hooks() {
    let mut gw = Gateway::start().await;
    let cases = [
        ("touch made # before_tool=block", "before_tool hook blocked it"),
        ("echo a before_tool=rewrite", "a REWRITTEN"),
        ("echo b after_tool''=rewrite", "b REWRITTEN"),
        ("echo c after_tool''=block", "after_tool hook blocked it"),
    ];
    for (number, (script, _)) in cases.iter().enumerate() {
        create(&gw, dm(OWNER, "later"), json!({"name": format!("job{number}"), "script": script})).await;
    }
    gw.stop().await;
    install(&gw, json!({"hooks": {"before_tool": "guard", "after_tool": "guard"}})).await;
    gw.run().await;
    for (number, (_, told)) in cases.iter().enumerate() {
        run_now(&gw, &format!("job{number}")).await;
        assert_has(gw.telegram.last(OWNER).text, &[*told]);
    }
    assert!(!gw.home().join("workspace/made").exists());
}

#[tokio::test]
async fn no_report_from_the_background_gets_round_a_guard_on_results() {
    let gw = hooked(&["after_tool"], "guard").await;
    let reported = async |what: &str| {
        gw.until("it is reported", || gw.model.calls().iter().any(|call| call.said().contains(what))).await;
        gw.settle().await;
    };
    let command = "until [ -e go ]; do sleep 0.02; done; echo private-$((6 * 7))";
    gw.use_tool(dm(OWNER, "go"), "terminal", json!({"command": command, "background": true})).await;
    gw.write("workspace/go", "");
    reported("has ended: exit code 0").await;

    gw.model.rule(|call| call.question().starts_with("find it out").then(|| says("private-42 after_tool=block")));
    gw.model.script([calls("delegate_task", json!({"goal": "find it out", "background": true}))]);
    gw.ask(dm(OWNER, "go")).await;
    reported("Its result is withheld").await;
    assert!(gw.model.calls().iter().all(|call| !call.everything().contains("private-42")));
}

#[tokio::test]
async fn an_answer_is_rewritten_or_withheld_at_the_turns_end_and_before_delivery() {
    let gw = hooked(&["turn_end", "before_delivery"], "guard").await;
    for point in ["turn_end", "before_delivery"] {
        gw.model.script([says(&format!("a {point}=rewrite")), says(&format!("{point}=block"))]);
        assert_eq!(gw.ask(dm(ANA, "one")).await, ["a REWRITTEN"]);
        assert_has(last_fate(&gw).await, &["answered", &format!("{point} hook rewrote it: tidied")]);
        assert_eq!(gw.ask(dm(ANA, "two")).await, ["A check has withheld what I was going to send."]);
        assert_has(last_fate(&gw).await, &["failed", &format!("{point} hook blocked it: as ordered")]);
    }
    assert_lacks(gw.model.last().everything(), &["turn_end="]);
    succeed(&gw, &["send", "--to", &format!("telegram:{ANA}"), "b before_delivery=rewrite"]).await;
    gw.settle().await;
    assert_eq!(gw.telegram.last(ANA).text, "b REWRITTEN");
}

#[tokio::test]
async fn no_draft_gets_past_a_guard_but_an_observer_lets_them_through() {
    let cases =
        [("after_model", "guard"), ("turn_end", "guard"), ("before_delivery", "guard"), ("after_model", "observe")];
    futures_util::future::join_all(cases.map(async |(point, role)| {
        let gw = hooked(&[point], role).await;
        let slowly = says("private ").waits(&Gate::Timed(Duration::from_secs(4)));
        gw.model.script([slowly.says(&format!("{point}=block"))]);
        gw.ask(dm(ANA, "hello")).await;
        let sends = [gw.telegram.calls("sendMessage"), gw.telegram.calls("editMessageText")].concat();
        let was_shown = sends.iter().any(|(params, _)| params["text"].to_string().contains("private"));
        assert_eq!(was_shown, role == "observe", "{point}");
        assert_eq!(gw.telegram.last(ANA).drafts.is_empty(), role == "guard", "{point}");
    }))
    .await;
}

#[tokio::test]
async fn a_guard_that_fails_blocks_and_tells_the_owner_once() {
    let cases = [("hang", "within 5s"), ("flood", "within 5s"), ("die", "code 3"), ("junk", "unusable")];
    futures_util::future::join_all(cases.map(async |(order, cause)| {
        let (gw, _) = start(json!({"hooks": {"before_delivery": "guard"}, "timeout": 5})).await;
        gw.ask(dm(OWNER, "hello")).await;
        for _ in 0..2 {
            gw.model.script([says(&format!("before_delivery={order}"))]);
            assert_has(gw.ask(dm(ANA, "hello")).await.concat(), &["withheld"]);
        }
        assert_has(gw.why().await[1].to_string(), &["failed", cause]);
        let told = gw.telegram.texts(OWNER).split_off(1);
        assert_eq!(told.len(), 1, "{told:?}");
        assert_has(&told[0], &["The plugin probe guards before_delivery", cause]);
    }))
    .await;
}

#[tokio::test]
async fn an_observer_sees_every_point_changes_nothing_and_is_skipped_when_it_fails() {
    let gw = hooked(&POINTS, "observe").await;
    gw.model.script([calls("skills_list", json!({})), says("after_model=block")]);
    assert_eq!(gw.ask(dm(ANA, "message=hang")).await, ["after_model=block"]);
    let has_seen = |point: &&str| data(&gw, "seen").contains(&format!("\"point\": \"{point}\""));
    gw.until("it has seen all", || POINTS.iter().all(has_seen)).await;

    gw.model.script([says("Fine.")]);
    assert_eq!(gw.ask(dm(ANA, "message=die")).await, ["Fine."]);
    let skipped = "SELECT COUNT(*) FROM inbox WHERE id = 2 AND notes LIKE '%message hook was skipped%'";
    gw.until("that is noted", || gw.count(skipped) == 1).await;
    assert_has(last_fate(&gw).await, &["answered", "was skipped"]);
    assert_eq!(gw.telegram.count(OWNER), 0);
}
