//! What the pages are told, and what they are not.

use std::collections::BTreeSet;

use talaria::pipeline::STAGES;

use crate::support::*;

fn distinct(items: &[Value], key: &str) -> usize {
    BTreeSet::from_iter(items.iter().map(|item| item[key].to_string())).len()
}

#[tokio::test]
async fn the_overview_says_why_a_profile_is_not_well() {
    let mut gw = Gateway::prepare().await;
    let (broken, mut keyless) = (gw.add_profile("broken").await, gw.add_profile("keyless").await);
    broken.write("config.yaml", "modle: x\n");
    keyless.configure(json!({"model": {"api_key_env": "OTHER_KEY"}}));
    gw.add_profile("asleep").await.write("paused", "");
    gw.run().await;
    keyless.is_polling().await;
    gw.until("the broken one is skipped", || gw.log().contains("not served until")).await;
    gw.ask(dm(STRANGER, "hi")).await;
    let browser = gw.dashboard().await;
    let profiles = browser.get("overview").await["profiles"].clone();
    assert_eq!((&profiles[0]["name"], &profiles[0]["fates"]), (&json!("default"), &json!({"refused": 1})));
    assert_eq!(profiles[1]["is_paused"], true);
    assert_has(profiles[2]["problem"].to_string(), &["modle"]);
    assert_has(profiles[3]["health"].to_string(), &["has no OTHER_KEY"]);
    assert_eq!(browser.get("messages?profile=keyless").await["items"], json!([]));
    assert_has(keyless.cli(&["dashboard"]).await.text, &["/#/keyless?code="]);
}

#[tokio::test]
async fn a_conversation_has_its_calls_and_its_cost_and_no_secret() {
    let gw = Gateway::start_with(json!({"model": {"price": {"input": 10, "output": 100}}})).await;
    let browser = gw.dashboard().await;
    gw.model.script([calls("todo", json!({})).using(1000, 0, 100), says("Done.").using(1000, 500, 100)]);
    gw.ask(dm(OWNER, &format!("here is my key, which a title would cut in two: {MODEL_KEY}"))).await;
    gw.model.script([says("Hello.").using(2000, 0, 0)]);
    gw.ask(to_bot(ANA, "hi")).await;

    let listed = browser.get("conversations").await["items"].clone();
    assert_eq!([&listed[0]["usage"]["cost"], &listed[1]["usage"]["cost"]], [0.02, 0.04]);
    let log = browser.get(&format!("conversations/{}", listed[1]["id"])).await;
    let kinds = Vec::from_iter(log["items"].as_array().unwrap().iter().map(|entry| entry["kind"].as_str().unwrap()));
    assert_eq!(kinds, ["said", "replied", "result", "replied"]);
    assert_has(log.to_string(), &["[secret]", "\"name\":\"todo\""]);
    assert_lacks(log.to_string(), &["sk-test"]);

    let usage = browser.get("usage?days=7").await;
    assert_eq!(usage["days"].as_array().unwrap().len(), 7);
    let mut by_person = gw.json_lines(&["usage", "--by", "person", "--json"]).await;
    by_person.iter_mut().for_each(|row| merge(row, json!({"by": null})));
    assert_eq!(usage["people"], json!(by_person));
    assert_eq!((&usage["total"]["cost"], &usage["total"]["cached_tokens"]), (&json!(0.06), &json!(500)));
    assert_eq!(browser.get("overview").await["profiles"][0]["today"]["cost"], 0.06);
}

#[tokio::test]
async fn what_is_private_to_another_person_is_shown_only_when_they_are_named() {
    let gw = Gateway::start().await;
    let (browser, ana) = (gw.dashboard().await, format!("audience=person:telegram:{ANA}"));
    gw.use_tool(dm(ANA, "my zebra is ill"), "memory", json!({"content": "Has a zebra."})).await;
    let job = json!({"action": "create", "schedule": "2h", "name": "zebra", "message": "Feed the zebra."});
    gw.use_tool(dm(ANA, "remind me"), "cronjob", job).await;
    gw.use_tool(dm(ANA, "run it"), "terminal", json!({"command": "echo zebra"})).await;
    assert_eq!(browser.get("approvals").await["recent"][0]["tool"], "terminal");

    let job = format!("jobs/{}", browser.get("jobs").await["items"][0]["id"].as_str().unwrap());
    for path in ["overview", "messages", "approvals", "conversations", "jobs", "skills", "usage?days=1"] {
        assert_lacks(browser.get(path).await.to_string(), &["zebra"]);
    }
    for path in ["conversations/1", &job, "memory"] {
        assert_lacks(browser.get(path).await.to_string(), &["zebra"]);
        assert_lacks(browser.get(&format!("{path}?audience=person:telegram:{BEN}")).await.to_string(), &["zebra"]);
        assert_has(browser.get(&format!("{path}?{ana}")).await.to_string(), &["zebra"]);
    }
}

#[tokio::test]
async fn every_list_is_whole_across_its_pages() {
    let people = Vec::from_iter(2000..2060);
    let jobs = (0..60)
        .map(|n| json!({"name": format!("j{n}"), "schedule": "every day at 9", "message": "x", "to": "telegram:1001"}));
    let gw =
        Gateway::start_with(json!({"jobs": Vec::from_iter(jobs), "platforms": {"telegram": {"allow_from": people}}}))
            .await;
    let browser = gw.dashboard().await;
    gw.telegram.post_all(people.iter().flat_map(|person| [dm(*person, "hi"), dm(person + 5000, "hi")]));
    for n in 0..30 {
        gw.ask(dm(OWNER, &format!("number {n}"))).await;
        gw.write(&format!("skills/a{n}/SKILL.md"), format!("---\nname: a{n}\ndescription: A.\n---\nA."));
        gw.write(&format!("skills/b{n}/SKILL.md"), format!("---\nname: b{n}\ndescription: B.\n---\nB."));
    }
    gw.write("notes.md", String::from_iter((0..60).map(|n| format!("- note {n}\n"))));
    assert!(gw.cli(&["memory", "edit", "--from", gw.home().join("notes.md").to_str().unwrap()]).await.ok);
    (0..20)
        .for_each(|n| drop(gw.database().execute("UPDATE jobs SET next_run = NULL WHERE id = ?1", [format!("j{n}")])));

    let lists = [("messages", 150), ("messages?fate=refused", 60), ("conversations", 61), ("jobs", 60), ("memory", 60)];
    for (path, count) in lists {
        let items = browser.all(path, "through").await;
        assert_eq!((items.len(), distinct(&items, "id")), (count, count), "{path}");
    }
    let skills = browser.all("skills", "from").await;
    assert!(skills.len() >= 60 && distinct(&skills, "name") == skills.len());
    let own = browser.get("conversations").await["items"][0]["id"].clone();
    assert_eq!(browser.all(&format!("conversations/{own}"), "before").await.len(), 60);
}

#[test]
fn the_way_of_a_message_has_every_stage_of_the_architecture_in_order() {
    let text = include_str!("../../../docs/architecture.md");
    let table = text.split_once("| Stage | Does |").unwrap().1.split("\n\n").next().unwrap();
    let cells = table.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    let documented = Vec::from_iter(cells.flat_map(|(names, _)| names.split("`, `")).chain(["agent", "delivery"]));
    assert_eq!(documented, STAGES.map(|(name, _)| name));
}
