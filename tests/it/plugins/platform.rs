//! A platform that a plugin provides gets the pipeline and the promises of any other.

use std::io::Write;

use super::*;

async fn prepare() -> Gateway {
    let gw = Gateway::prepare().await;
    install(&gw, json!({"platform": {"max_bytes": 500}})).await;
    let access = json!({"allow_from": ["ana"], "group_allow_from": ["club"]});
    configure(&gw, json!({"owners": ["probe:olga"], "platforms": {"probe": access}}));
    gw
}

fn post(gw: &Gateway, mut message: Value) {
    message.as_object_mut().unwrap().entry("id").or_insert(fastrand::u64(..).to_string().into());
    let file = fs::File::options().append(true).open(gw.home().join("plugin-data/probe/posted"));
    file.unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
}

async fn ask(gw: &Gateway, message: Value) -> Vec<Value> {
    let before = data(gw, "sent").lines().count();
    post(gw, message);
    let posted = data(gw, "posted").lines().count().to_string();
    gw.until("it is acknowledged", || data(gw, "acknowledged") == posted).await;
    gw.settle().await;
    data(gw, "sent").lines().skip(before).map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn its_messages_meet_the_access_policy_the_owners_and_why() {
    let mut gw = prepare().await;
    gw.run().await;
    gw.model.script([says(&"茶".repeat(200))]);
    let hello = json!({"id": "1", "sender": "ana", "text": "hello"});
    let parts = ask(&gw, hello.clone()).await;
    assert_eq!((parts.len(), &parts[0]["chat"]), (2, &json!("ana")));
    assert!(ask(&gw, hello).await.is_empty());
    ask(&gw, json!({"sender": "eve", "text": "hello"})).await;
    assert_has(last_fate(&gw).await, &["refused | access", "platforms.probe.allow_from"]);
    ask(&gw, json!({"sender": "ben", "group": "club", "text": "chatter"})).await;
    ask(&gw, json!({"sender": "ben", "group": "club", "text": "hello", "mentions_bot": true})).await;
    ask(&gw, json!({"sender": "olga", "text": "/why"})).await;
    ask(&gw, json!({"sender": "olga", "text": "/why", "verified": true})).await;
    gw.model.script([says("unwanted")]);
    ask(&gw, json!({"sender": "ana", "text": "hello"})).await;
    let fates = ["observed at mention", "answered at agent", "refused at access", "answered at command"];
    assert_eq!(gw.fates().await[2..6], fates);
    assert_has(last_fate(&gw).await, &["failed | delivery", "it is unwanted"]);

    // The config's lines about it stay valid.
    reloading(&gw, &["plugins", "disable", "probe"]).await;
    assert_has(gw.cli(&["status"]).await.text, &["its plugin is disabled"]);
}

#[tokio::test]
async fn a_message_is_acknowledged_only_once_stored_and_survives_a_crash() {
    let mut gw = prepare().await;
    gw.run().await;
    gw.until("it is asked", || data(&gw, "acknowledged") == "0").await;
    let full = "CREATE TRIGGER full BEFORE INSERT ON inbox BEGIN SELECT RAISE(ABORT, 'the disk is full'); END";
    gw.database().execute_batch(full).unwrap();
    post(&gw, json!({"sender": "ana", "text": "hello"}));
    gw.until("storing has failed twice", || gw.log().matches("the disk is full").count() > 1).await;
    assert_eq!(data(&gw, "acknowledged"), "0");
    gw.kill();
    gw.database().execute_batch("DROP TRIGGER full").unwrap();
    gw.run().await;
    gw.until("it is answered", || data(&gw, "acknowledged") == "1" && !data(&gw, "sent").is_empty()).await;
    assert_eq!(gw.model.count(), 1);
}

#[tokio::test]
async fn a_job_delivers_there() {
    let mut gw = prepare().await;
    configure(
        &gw,
        json!({"jobs": [{"name": "tea", "schedule": "0 0 1 1 *", "message": "Tea!", "to": ["probe:olga", "probe:club"]}]}),
    );
    gw.run().await;
    succeed(&gw, &["cron", "run", "tea"]).await;
    gw.until("it is sent", || data(&gw, "sent").matches("Tea!").count() == 2).await;
}
