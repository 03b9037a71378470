//! The first run's forms.

use crate::support::*;

/// A daemon with no model, no token and no owner.
pub async fn bare() -> Gateway {
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"model": null, "owners": null, "timezone": null}));
    gw.write(".env", "");
    gw.spawn();
    gw
}

#[tokio::test]
async fn a_key_and_a_token_are_saved_only_once_they_work() {
    let gw = bare().await;
    let (browser, config) = (gw.dashboard().await, gw.read("config.yaml"));
    let model = json!({"provider": "custom", "name": "first", "base_url": gw.model.settings("first")["base_url"], "key": MODEL_KEY});
    gw.model.script([http(401, &[], json!({"error": {"message": "Incorrect API key"}}))]);
    assert_has(browser.refused("setup/model", model.clone()).await, &["nothing has been saved"]);
    let token = |token: &str| json!({"TELEGRAM_BOT_TOKEN": token});
    assert_has(browser.refused("setup/platforms/telegram", token("1:wrong")).await, &["nothing has been saved"]);
    assert_has(browser.refused("setup/platforms/telegram", token(" ")).await, &["fill in"]);
    assert_has(browser.refused("setup/timezone", json!({"name": "Mars/Olympus"})).await, &["Mars/Olympus"]);
    assert_eq!((gw.read(".env"), gw.read("config.yaml")), (String::new(), config));

    browser.post("setup/timezone", json!({"name": "Europe/Vienna"})).await;
    assert_has(browser.post("setup/model", model).await.to_string(), &["custom:first answers"]);
    assert_has(browser.post("setup/platforms/telegram", token(&gw.telegram.token())).await.to_string(), &["tour_bot"]);
    gw.is_polling().await;
    let state = browser.get("setup").await;
    assert_eq!([&state["model"]["name"], &state["timezone"]], ["first", "Europe/Vienna"]);
    let start = format!("/start {}", state["claim_code"].as_str().unwrap());
    assert_has(gw.ask(dm(OWNER, &start)).await.concat(), &["You are now my owner"]);
    gw.model.script([says("Hello.")]);
    assert_eq!(gw.ask(dm(OWNER, "hi")).await, ["Hello."]);
}

#[tokio::test]
async fn a_stored_key_is_kept_but_not_sent_to_a_new_address() {
    let (gw, elsewhere) = (Gateway::start().await, Model::start().await);
    let browser = gw.dashboard().await;
    let moved = json!({"provider": "custom", "base_url": elsewhere.settings("first")["base_url"]});
    assert_has(browser.refused("setup/model", moved).await, &["is not sent to a new address"]);
    assert_eq!(elsewhere.count(), 0);
    browser.post("setup/model", json!({"provider": "custom", "name": "second", "base_url": "", "key": ""})).await;
    assert_has(gw.read("config.yaml"), &["second"]);
    assert_has(gw.read(".env"), &[MODEL_KEY]);
}

#[tokio::test]
async fn having_no_platform_is_no_fault_and_reminders_come_to_the_chat() {
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"platforms": null}));
    gw.write(".env", format!("MODEL_API_KEY={MODEL_KEY}\n"));
    gw.spawn();
    let browser = gw.dashboard().await;
    let health = browser.get("overview").await["profiles"][0]["health"].clone();
    assert!(health.as_array().unwrap().iter().all(|part| part["problem"].is_null()), "{health}");
    assert!(gw.cli(&["status"]).await.ok);

    let post = |path: String, body: Value| browser.request(reqwest::Method::POST, &path).json(&body).send();
    let chat: Value = post("/v1/conversations".into(), json!({})).await.unwrap().json().await.unwrap();
    gw.model.script([calls("cronjob", json!({"action": "create", "schedule": "2h", "message": "Stretch."}))]);
    post(format!("/v1/conversations/{}/messages", chat["id"].as_str().unwrap()), json!({"text": "remind me"}))
        .await
        .unwrap();
    gw.settle().await;
    let job = browser.get("jobs").await["items"][0]["id"].clone();
    browser.post(&format!("jobs/{}", job.as_str().unwrap()), json!({"action": "run"})).await;
    let reminders = "SELECT COUNT(*) FROM web_events WHERE body ->> 'type' = 'reply' AND body ->> 'text' = 'Stretch.'";
    gw.until("the reminder is in the chat", || gw.count(reminders) == 1).await;
    assert_lacks(gw.log(), &["WARN"]);
}

#[tokio::test]
async fn a_stored_token_is_not_sent_to_a_new_server() {
    let (gw, elsewhere) = (Gateway::start().await, Model::start().await);
    let browser = gw.dashboard().await;
    gw.add_secret("MATTERMOST_TOKEN", "a-stored-token");
    let moved = json!({"MATTERMOST_URL": elsewhere.settings("first")["base_url"]});
    assert_has(browser.refused("setup/platforms/mattermost", moved).await, &["fill in", "token"]);
    assert_lacks(browser.get("setup").await.to_string(), &["a-stored-token"]);
}

#[tokio::test]
async fn with_no_platform_a_members_call_is_approved_here_and_not_by_the_member() {
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"platforms": null, "owners": null, "permissions": {"ask": [{"tool": "todo"}]}}));
    gw.write(".env", format!("MODEL_API_KEY={MODEL_KEY}\n"));
    gw.spawn();
    let (browser, member) = (gw.dashboard().await, gw.api(&["ana"]).await);
    let (chat, other) = (member.conversation().await, member.conversation().await);
    for (verdict, result) in [("deny", "an owner denied"), ("approve", "[]")] {
        gw.model.script([calls("todo", json!({}))]);
        member.say(&chat, "list them").await;
        let waiting = || gw.count("SELECT COUNT(*) FROM decisions WHERE outcome = 'pending'");
        gw.until("it asks", || waiting() == 1).await;
        let question = browser.get("approvals").await["questions"][0].clone();
        assert_eq!(question["person"], "web:ana");
        let code = question["code"].as_str().unwrap();
        member.ask(&other, &format!("/approve {code}")).await;
        assert_eq!(waiting(), 1);
        browser.post(&format!("approvals/{code}"), json!({"verdict": verdict})).await;
        gw.settle().await;
        assert_has(gw.last_result(), &[result]);
    }
}
