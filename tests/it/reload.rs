//! Edits apply while the daemon runs, and drop no message.

use std::process::Stdio;

use crate::support::*;

async fn set_secret(gw: &Gateway, name: &str, value: &str) -> Output {
    let file = gw.root().with_file_name("value");
    std::fs::write(&file, format!("{value}\r\n")).unwrap();
    let mut command = gw.command(&["secret", "set", name]);
    command.stdin(Stdio::from(std::fs::File::open(file).unwrap()));
    output_of(command).await
}

#[tokio::test]
async fn config_secrets_and_persona_apply_and_a_running_turn_finishes() {
    let (mut gw, gate) = (Gateway::start().await, Gate::shut());
    gw.model.script([says("begun before").after(&gate)]);
    gw.telegram.post_all([dm(ANA, "one")]);
    gw.until("the model is asked", || gw.model.count() == 1).await;
    gw.add_secret("MODEL_API_KEY", "the-second-key");
    gw.write("SOUL.md", "You are a pirate.");
    gw.reconfigure(json!({"platforms": {"telegram": {"allow_from": [ANA, STRANGER]}}})).await;
    gw.telegram.post_all([dm(ANA, "two"), dm(STRANGER, "hi"), dm(BEN, "hi")]);
    gw.received().await;
    gate.open();
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["begun before", "re: two"]);
    assert_eq!((gw.telegram.count(STRANGER), gw.telegram.count(BEN), gw.model.count()), (1, 0, 3));
    assert!(gw.model.last().key == "the-second-key" && gw.model.last().system.starts_with("You are a pirate."));
}

#[tokio::test]
async fn messages_that_arrive_during_reloads_are_each_answered_once_and_in_order() {
    let mut gw = Gateway::start().await;
    let (telegram, stop) = (gw.telegram.clone(), Gate::shut());
    let writer = tokio::spawn({
        let Gate::Manual(stop) = stop.clone() else { unreachable!() };
        async move {
            let mut sent = Vec::new();
            while !*stop.borrow() {
                sent.push(format!("m{}", sent.len()));
                telegram.post(dm(OWNER, sent.last().unwrap()));
                tokio::time::sleep(std::time::Duration::from_millis(15)).await;
            }
            sent
        }
    });
    for steps in 5..8 {
        gw.reconfigure(json!({"limits": {"steps_per_turn": steps}})).await;
    }
    stop.open();
    let sent = writer.await.unwrap();
    gw.settle().await;
    assert_eq!(gw.telegram.texts(OWNER).join(" + ").replace("re: ", ""), sent.join(" + "));
}

#[tokio::test]
async fn a_bad_edit_keeps_the_last_good_config_and_tells_the_owner() {
    let mut gw = Gateway::start().await;
    gw.ask(dm(OWNER, "hi")).await;
    gw.write("config.yaml", "owners: []\nlimits:\n  concurent_turns: 3\n");
    gw.until("the owner is told", || gw.telegram.count(OWNER) == 2).await;
    assert_has(gw.telegram.last(OWNER).text, &["config.yaml, line 3", "concurent_turns", "concurrent_turns"]);
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
    assert_has(gw.cli(&["status"]).await.text, &["last good settings"]);

    std::fs::remove_file(gw.home().join("config.yaml")).unwrap();
    gw.until("the owner is told again", || gw.telegram.count(OWNER) == 3).await;
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
    gw.reconfigure(json!({})).await;
    gw.ask(dm(ANA, "hi")).await;
    assert!(gw.cli(&["status"]).await.ok);
}

#[tokio::test]
async fn a_replaced_token_takes_over_and_sends_what_was_waiting() {
    let (gw, gate) = (Gateway::start().await, Gate::shut());
    gw.model.script([says("held up").after(&gate)]);
    gw.telegram.post(dm(ANA, "hi"));
    gw.received().await;
    gw.telegram.become_another_bot(5);
    gate.open();
    gw.until("the send is refused", || gw.count("SELECT COUNT(last_error) FROM outbox") == 1).await;
    gw.add_secret("TELEGRAM_BOT_TOKEN", &gw.telegram.token());
    gw.settle().await;
    assert_eq!(gw.telegram.texts(ANA), ["held up"]);
}

#[tokio::test]
async fn a_background_command_outlives_an_edit_that_does_not_concern_it() {
    let mut gw = Gateway::start().await;
    gw.use_tool(dm(OWNER, "run"), "terminal", json!({"command": "sleep 600", "background": true})).await;
    gw.reconfigure(json!({"platforms": {"telegram": {"allow_from": [ANA]}}})).await;
    assert_has(gw.use_tool(dm(OWNER, "list"), "process", json!({"action": "list"})).await, &["sleep 600", "running"]);
}

#[tokio::test]
async fn config_set_keeps_comments_and_refuses_what_would_not_load() {
    let gw = Gateway::prepare().await;
    let written = "# mine\nplatforms:\n  telegram:\n    # who\n    allow_from: [${IDS}]\n    dm_policy: allowlist  # for now\n\n# pace\nlimits: {steps_per_turn: 9}\n";
    gw.write("config.yaml", written);
    gw.add_secret("IDS", "1002");
    for (key, value, said) in [
        ("limits.step_per_turn", "3", "mean `limits.steps_per_turn`"),
        ("dm_policy", "open", "mean `platforms.NAME.dm_policy`"),
        ("limits.steps_per_turn", "many", "nothing has been changed"),
        ("owners", "1001", "telegram:1001"),
    ] {
        let refused = gw.cli(&["config", "set", key, value]).await;
        assert!(!refused.ok && gw.read("config.yaml") == written);
        assert_has(refused.text, &[said]);
    }
    for (key, value) in [
        ("platforms.telegram.dm_policy", "pairing"),
        ("platforms.telegram.group_allow_from", "-100"),
        ("limits.bot_hops", "1"),
        ("budgets.person_per_day", "2.5"),
        ("limits.steps_per_turn", "null"),
    ] {
        assert!(gw.cli(&["config", "set", key, value]).await.ok, "{key}");
    }
    let edited = "# mine\nplatforms:\n  telegram:\n    # who\n    allow_from: [${IDS}]\n    dm_policy: pairing  # for now\n    group_allow_from: -100\n\n# pace\nlimits:\n  bot_hops: 1\nbudgets:\n  person_per_day: 2.5\n";
    assert_eq!(gw.read("config.yaml"), edited);
    assert_eq!(gw.cli(&["config", "get", "platforms.telegram.allow_from"]).await.text, "[\"${IDS}\"]\n");
    assert!(gw.cli(&["config", "check"]).await.ok);
}

#[tokio::test]
async fn a_stored_secret_is_encrypted_used_masked_and_removed() {
    let gw = Gateway::start().await;
    let reloads = gw.reloads();
    for (name, value) in [("SERVICE", "plain-words-only"), ("MODEL_API_KEY", "sealed-model-key")] {
        assert!(set_secret(&gw, name, value).await.ok);
    }
    gw.until("it has reloaded", || gw.reloads() > reloads).await;
    assert_lacks(
        gw.read(".env") + &String::from_utf8_lossy(&std::fs::read(gw.home().join("secrets.age")).unwrap()),
        &["MODEL_API_KEY", "sealed-model-key"],
    );
    gw.model.rule(|_| Some(says("It is plain-words-only.")));
    while gw.model.count() == 0 || gw.model.last().key != "sealed-model-key" {
        assert!(gw.model.count() < 1000, "the sealed key is never used");
        gw.ask(dm(OWNER, "hi")).await;
    }
    assert_eq!(gw.telegram.last(OWNER).text, "It is [secret].");
    assert!(gw.cli(&["secret", "remove", "SERVICE"]).await.ok && !gw.cli(&["secret", "remove", "SERVICE"]).await.ok);
    let listed: Vec<String> = gw.cli(&["secret", "list"]).await.text.split_whitespace().map(str::to_owned).collect();
    assert_eq!(listed, ["MODEL_API_KEY", "secrets.age", "TELEGRAM_BOT_TOKEN", ".env"]);
}

#[tokio::test]
async fn the_key_can_be_a_systemd_credential_and_a_missing_one_is_named() {
    let mut gw = Gateway::prepare().await;
    set_secret(&gw, "MODEL_API_KEY", "sealed-model-key").await;
    let credentials = gw.root().with_file_name("credentials");
    std::fs::create_dir(&credentials).unwrap();
    std::fs::rename(gw.root().join("secret.key"), credentials.join("talaria.key")).unwrap();
    for output in [gw.cli(&["run"]).await, set_secret(&gw, "OTHER", "x").await] {
        assert_has(output.text, &["cannot open", "secrets.age", "TALARIA_KEY_FILE"]);
    }
    gw.env.insert("CREDENTIALS_DIRECTORY".into(), credentials.display().to_string());
    gw.run().await;
    gw.ask(dm(ANA, "hi")).await;
    assert_eq!(gw.model.last().key, "sealed-model-key");
}
