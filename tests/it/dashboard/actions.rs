//! What each button does.

use crate::support::dashboard::Dashboard;
use crate::support::*;

pub const SKILL: &str = "---\nname: brew-tea\ndescription: Brew green tea.\n---\nUse water at 80 degrees.\n";

async fn newest(browser: &Dashboard) -> Value {
    browser.get("messages").await["items"][0].clone()
}

fn fix_of(message: &Value) -> String {
    format!("messages/{}/fix", message["id"])
}

#[tokio::test]
async fn a_refused_person_or_group_is_let_in_and_out_again() {
    let gw = Gateway::start().await;
    let browser = gw.dashboard().await;
    for (post, kind) in [(dm(STRANGER, "hi"), "admit_person"), (to_bot(STRANGER, "hi").in_chat(-555), "admit_group")] {
        assert!(gw.ask(post.clone()).await.is_empty());
        let refused = newest(&browser).await;
        assert_eq!([&refused["stage"], &refused["remedy"]["kind"]], ["access", kind]);
        browser.post(&fix_of(&refused), json!({})).await;
        browser.post(&fix_of(&refused), json!({})).await;
        gw.settle().await;
        assert_eq!(gw.telegram.count(post.chat()), 1, "they are told once");
        assert_eq!(newest(&browser).await["remedy"]["is_done"], true);
        assert_eq!(gw.ask(post.clone()).await.len(), 1);
        assert_has(browser.refused(&fix_of(&newest(&browser).await), json!({})).await, &["nothing left to fix"]);

        let pairing = browser.get("approvals").await["pairings"][0].clone();
        browser.post(&format!("pairings/{}", pairing["code"].as_str().unwrap()), json!({"verdict": "revoke"})).await;
        assert!(gw.ask(post).await.is_empty());
    }
    assert_has(browser.refused("messages/999/fix", json!({})).await, &["no such message"]);
}

#[tokio::test]
async fn there_is_no_button_where_a_pairing_would_not_help() {
    let gw = Gateway::start_with(json!({"platforms": {"telegram": {"dm_policy": "disabled"}}})).await;
    gw.ask(dm(STRANGER, "hi")).await;
    let refused = newest(&gw.dashboard().await).await;
    assert_eq!((&refused["fate"], &refused["remedy"]), (&json!("refused"), &Value::Null));
}

#[tokio::test]
async fn a_pairing_is_turned_down_and_then_approved() {
    let gw = Gateway::start_with(json!({"platforms": {"telegram": {"dm_policy": "pairing"}}})).await;
    let browser = gw.dashboard().await;
    gw.ask(dm(STRANGER, "hi")).await;
    assert_eq!(browser.get("overview").await["profiles"][0]["waiting"], 1);
    let path = format!("pairings/{}", browser.get("approvals").await["pairings"][0]["code"].as_str().unwrap());
    browser.post(&path, json!({"verdict": "deny"})).await;
    gw.ask(dm(STRANGER, "hi")).await;
    assert_eq!(newest(&browser).await["reason"], "an owner has turned them down");
    browser.post(&path, json!({"verdict": "approve"})).await;
    gw.ask(dm(STRANGER, "hi")).await;
    assert_eq!(newest(&browser).await["fate"], "answered");
}

#[tokio::test]
async fn an_undelivered_answer_is_resent_without_the_model_unless_it_was_undone() {
    let gw = Gateway::start().await;
    let (browser, mut failed) = (gw.dashboard().await, Vec::new());
    for answer in ["**Tuesday** at nine", "Something else"] {
        gw.telegram.fail_once("sendMessage", Fault::refuse(403, "Forbidden: bot was blocked by the user"));
        gw.model.script([says(answer)]);
        gw.ask(dm(ANA, "when?")).await;
        failed.push(newest(&browser).await);
    }
    assert_eq!([&failed[0]["stage"], &failed[0]["remedy"]["kind"]], ["delivery", "resend"]);
    browser.post(&fix_of(&failed[0]), json!({})).await;
    gw.settle().await;
    assert_eq!((gw.telegram.texts(ANA), gw.model.count()), (vec!["Tuesday at nine".to_owned()], 2));
    assert_eq!(gw.fates().await, ["answered at delivery", "failed at delivery"]);
    browser.refused(&fix_of(&failed[0]), json!({})).await;

    gw.ask(dm(ANA, "/undo")).await;
    assert_has(browser.refused(&fix_of(&failed[1]), json!({})).await, &["no longer stored"]);
}

#[tokio::test]
async fn a_change_to_a_skill_waits_with_its_diff_and_is_decided_once() {
    let gw = Gateway::start().await;
    let (browser, file) = (gw.dashboard().await, gw.home().join("skills/brew-tea/SKILL.md"));
    for (verdict, is_written) in [("deny", false), ("always", true)] {
        gw.model.script([calls("skill_manage", json!({"action": "create", "name": "brew-tea", "content": SKILL}))]);
        gw.telegram.post(dm(OWNER, "save that"));
        gw.until("it asks", || gw.count("SELECT COUNT(*) FROM decisions WHERE outcome = 'pending'") == 1).await;
        let question = browser.get("skills").await["pending"][0].clone();
        assert_has(question["diff"].as_str().unwrap(), &["+Use water at 80 degrees."]);
        let path = format!("approvals/{}", question["code"].as_str().unwrap());
        browser.post(&path, json!({"verdict": verdict})).await;
        assert_has(browser.refused(&path, json!({"verdict": "approve"})).await, &["not waiting"]);
        gw.settle().await;
        assert_eq!(file.exists(), is_written);
    }
    assert_eq!(gw.count("SELECT COUNT(diff) FROM decisions"), 0);
    let rule = browser.get("approvals").await["standing"][0].clone();
    assert_eq!(rule["decided_by"], format!("telegram:{OWNER}"));
    browser.post(&format!("approvals/{}", rule["code"].as_str().unwrap()), json!({"verdict": "revoke"})).await;
    assert_has(gw.cli(&["approvals", "--standing"]).await.text, &["no decisions"]);

    let skill = browser.get("skills/brew-tea").await;
    assert_eq!(
        (skill["text"].as_str().unwrap().trim(), &skill["versions"][0]["number"]),
        ("Use water at 80 degrees.", &json!(1))
    );
    browser.post("skills/brew-tea", json!({"is_pinned": true})).await;
    assert_has(gw.cli(&["skills", "list"]).await.text, &["brew-tea (the agent's, pinned)"]);
}

#[tokio::test]
async fn a_job_is_run_paused_resumed_and_removed() {
    let gw = Gateway::start().await;
    let browser = gw.dashboard().await;
    gw.ask(dm(OWNER, "hi")).await;
    assert!(gw.cli(&["cron", "create", "every day at 9", "--message", "Stretch."]).await.ok);
    let path = format!("jobs/{}", browser.get("jobs").await["items"][0]["id"].as_str().unwrap());
    browser.post(&path, json!({"action": "run"})).await;
    gw.until("the run is over", || gw.count("SELECT COUNT(outcome) FROM runs") == 1).await;
    let job = browser.get(&path).await;
    assert_eq!([&job["runs"][0]["outcome"], &job["task"]["message"]], ["delivered", "Stretch."]);
    assert_eq!(job["next_runs"].as_array().unwrap().len(), 3);
    for (action, state) in [("pause", json!("paused")), ("resume", json!("scheduled")), ("remove", Value::Null)] {
        browser.post(&path, json!({"action": action})).await;
        assert_eq!(browser.get("jobs").await["items"][0]["state"], state);
    }
    assert_has(browser.refused(&path, json!({"action": "run"})).await, &["no such job"]);
}

#[tokio::test]
async fn a_note_is_added_found_and_forgotten() {
    let gw = Gateway::start().await;
    let (browser, audience) = (gw.dashboard().await, format!("person:telegram:{OWNER}"));
    for text in ["Lives in Graz.", "Takes tea black."] {
        browser.post("memory", json!({"audience": audience, "text": text, "kind": "preference"})).await;
    }
    assert_has(browser.refused("memory", json!({"audience": "ana", "text": "x"})).await, &["no audience"]);
    let found = browser.all("memory?words=GRAZ+lives", "through").await;
    assert_eq!(found.len(), 1);
    let path = format!("memory/{}/forget", found[0]["id"]);
    browser.refused(&path, json!({"audience": format!("person:telegram:{ANA}")})).await;
    browser.post(&path, json!({"audience": audience})).await;
    gw.ask(dm(OWNER, "hi")).await;
    assert_has(gw.model.last().everything(), &["Takes tea black."]);
    assert_lacks(gw.model.last().everything(), &["Graz"]);
}
