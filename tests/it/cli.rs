//! The commands, and the first run.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::support::*;

fn after<'a>(text: &'a str, mark: &str) -> &'a str {
    text.rsplit_once(mark).unwrap().1.split_whitespace().next().unwrap()
}

#[tokio::test]
async fn the_first_run_creates_a_private_home_and_says_what_is_missing() {
    let mut gw = Gateway::prepare().await;
    std::fs::remove_dir_all(gw.home()).unwrap();
    assert_has(gw.cli(&["why"]).await.text, &["has not run in"]);
    gw.spawn();
    gw.until("it has started", || gw.log().contains("platforms: none")).await;
    assert_has(gw.log(), &["no model is set up", "talaria init", "INFO platforms: none"]);
    let mode = |name: &str| gw.home().join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["", "state.db", "state.db-wal", "config.yaml", "SOUL.md"].map(mode),
        [0o700, 0o600, 0o600, 0o600, 0o600]
    );
    assert_has(gw.cli(&["status"]).await.text, &["running", "no model is set up"]);
    gw.stop().await;
    assert_has(gw.cli(&["status"]).await.text, &["not running"]);
}

#[tokio::test]
async fn a_key_and_a_token_in_the_environment_are_enough() {
    let mut gw = Gateway::prepare().await;
    gw.write(".env", "TELEGRAM_BOT_TOKEN=\n");
    gw.configure(json!({"model": null}));
    gw.env.extend([("TELEGRAM_BOT_TOKEN".into(), gw.telegram.token()), ("DEEPSEEK_API_KEY".into(), MODEL_KEY.into())]);
    gw.run().await;
    assert_has(gw.ask(dm(OWNER, "/status")).await.concat(), &["Model: deepseek:"]);
}

#[tokio::test]
async fn without_a_key_people_are_told_and_the_owner_learns_which() {
    let gw = Gateway::start_with(json!({"model": {"api_key_env": "OTHER_KEY"}})).await;
    assert_has(gw.ask(dm(ANA, "hi")).await.concat(), &["no model set up"]);
    assert_has(gw.cli(&["why"]).await.text, &["profile default has no OTHER_KEY", ".env"]);
    assert_eq!(gw.model.count(), 0);
}

#[tokio::test]
async fn the_link_makes_one_owner_who_inherits_what_was_said_at_the_terminal() {
    let mut gw = Gateway::start_with(json!({"owners": null})).await;
    gw.model.script([calls("memory", json!({"content": "Lives in Graz."}))]);
    assert!(gw.cli(&["chat", "-q", "I live in Graz"]).await.ok);
    gw.until("the link is printed", || gw.log().contains("?start=")).await;
    let start = format!("/start {}", after(&gw.log(), "https://t.me/tour_bot?start="));
    assert!(gw.ask(dm(STRANGER, "/start guess")).await.is_empty());
    gw.ask(in_group(BEN, &start)).await;
    assert_has(gw.ask(dm(OWNER, &start)).await.concat(), &["You are now my owner"]);
    assert!(gw.ask(dm(STRANGER, &start)).await.is_empty());

    gw.restart().await;
    assert_has(gw.ask(dm(OWNER, "/status")).await.concat(), &["an owner"]);
    gw.ask(dm(OWNER, "where do I live?")).await;
    assert_has(gw.model.last().system, &["Graz"]);
    assert_eq!(gw.log().matches("?start=").count(), 1);
    assert_has(gw.read("config.yaml"), &["owners:\n- telegram:1001\n"]);
}

#[tokio::test]
async fn the_terminal_does_not_show_a_former_owner_to_the_next() {
    let mut gw = Gateway::prepare().await;
    gw.model.script([calls("memory", json!({"content": "Lives in Graz."}))]);
    gw.cli(&["chat", "-q", "I live in Graz"]).await;
    gw.configure(json!({"owners": [format!("telegram:{ANA}")]}));
    gw.cli(&["chat", "-q", "hello"]).await;
    assert_lacks(gw.model.last().everything(), &["Graz"]);
}

#[tokio::test]
async fn a_bad_token_is_named_and_not_retried() {
    let mut gw = Gateway::prepare().await;
    gw.add_secret("TELEGRAM_BOT_TOKEN", "1:wrong-token");
    gw.spawn();
    gw.until("it is reported", || gw.log().contains("does not accept TELEGRAM_BOT_TOKEN")).await;
    // Longer than the first pause between reconnections.
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    assert_eq!(gw.telegram.calls("getMe").len(), 1);
    for command in ["status", "why", "doctor"] {
        assert_has(gw.cli(&[command]).await.text, &["does not accept TELEGRAM_BOT_TOKEN", "@BotFather"]);
    }
}

#[tokio::test]
async fn healthz_answers_and_a_taken_port_stops_nothing_else() {
    let gw = Gateway::start().await;
    let address = after(&gw.log(), "http: http://").to_owned();
    let mut connection = std::net::TcpStream::connect(&address).unwrap();
    connection.write_all(b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
    let mut response = String::new();
    connection.read_to_string(&mut response).unwrap();
    assert_has(response, &["200 OK", "\r\n\r\nok"]);

    let second = Gateway::start_with(json!({"http": {"listen": address}})).await;
    assert_eq!(second.ask(dm(ANA, "hi")).await, ["re: hi"]);
    assert_has(second.cli(&["status"]).await.text, &["cannot listen", "http.listen"]);
}

#[tokio::test]
async fn init_tests_before_it_saves() {
    let mut gw = Gateway::prepare().await;
    gw.write(".env", "# mine\nOTHER=1");
    gw.configure(json!({"model": null, "owners": null}));
    let (url, token) = (gw.model.url.clone(), gw.telegram.token());
    let flags = |token| {
        [
            "init",
            "--provider",
            "custom",
            "--model",
            "m",
            "--base-url",
            &url,
            "--api-key",
            MODEL_KEY,
            "--telegram-token",
            token,
            "--timezone",
            "europe/vienna",
            "--owner",
            "telegram:1001",
        ]
    };

    gw.model.script([fails(Trouble::BadKey)]);
    let refused = gw.cli(&flags(&token)).await;
    assert!(!refused.ok && !refused.text.contains(MODEL_KEY));
    assert_has(refused.text, &["does not accept MODEL_API_KEY"]);
    assert_eq!(gw.read(".env"), "# mine\nOTHER=1");
    assert_has(gw.cli(&flags("1:wrong-token")).await.text, &["does not accept TELEGRAM_BOT_TOKEN", "not been saved"]);
    assert_lacks(gw.read(".env"), &["wrong-token"]);

    assert_has(gw.cli(&flags(&token)).await.text, &["custom:m answers", BOT, "Europe/Vienna"]);
    assert_eq!(gw.read(".env"), format!("# mine\nOTHER=1\nMODEL_API_KEY={MODEL_KEY}\nTELEGRAM_BOT_TOKEN={token}\n"));
    gw.run().await;
    gw.ask(dm(OWNER, "hi").with(json!({"date": 1_798_880_000}))).await;
    assert_eq!(gw.model.last().said(), "<time>Sat 2027-01-02 09:53 CET</time>\nhi");
}

#[tokio::test]
async fn init_keeps_what_it_was_not_asked_to_change() {
    let gw = Gateway::prepare().await;
    let before = gw.read("config.yaml");
    assert!(gw.cli(&["init"]).await.ok);
    assert_eq!(gw.read("config.yaml"), before);
    assert!(gw.cli(&["init", "--model", "second", "--owner", "telegram:7"]).await.ok);
    assert_eq!(
        gw.read("config.yaml"),
        before.replace("first", "second").replace("- telegram:1001\n", "- telegram:1001\n- telegram:7\n")
    );
}

#[tokio::test]
async fn doctor_passes_a_sound_home_and_names_each_fault() {
    let mut gw = Gateway::prepare().await;
    let sound = gw.cli(&["doctor"]).await;
    assert!(sound.ok, "{}", sound.text);
    assert_has(sound.text, &["custom:first answers", BOT, "telegram:1001"]);

    gw.configure(json!({"fallback_models": [{"provider": "groq"}]}));
    gw.model.script([fails(Trouble::NoCredit)]);
    std::fs::set_permissions(gw.home(), PermissionsExt::from_mode(0o755)).unwrap();
    std::fs::set_permissions(gw.home().join(".env"), PermissionsExt::from_mode(0o644)).unwrap();
    let faulty = gw.cli(&["doctor"]).await;
    assert!(!faulty.ok);
    assert_has(faulty.text, &["add credit", "has no GROQ_API_KEY", "other users can read .env"]);
}

#[tokio::test]
async fn chat_uses_the_same_loop_with_or_without_the_daemon() {
    let mut gw = Gateway::prepare().await;
    gw.model.script([says("**Hi** [there](https://example.org)\u{1b}[2J")]);
    assert_eq!(gw.cli(&["chat", "-q", "one"]).await.text, "Hi there (https://example.org)[2J\n");

    gw.run().await;
    gw.write("typed", "two\n\n/new\nthree\n");
    let mut piped = gw.command(&["chat", "--continue"]);
    piped.stdin(Stdio::from(std::fs::File::open(gw.home().join("typed")).unwrap()));
    assert_eq!(output_of(piped).await.text, "re: two\nStarted a new conversation. I still have my notes.\nre: three\n");
    assert!(gw.model.calls()[1].extends(&gw.model.calls()[0]));

    gw.model.script([fails(Trouble::BadKey)]);
    let failed = gw.cli(&["chat", "-q", "four"]).await;
    assert!(!failed.ok);
    assert_has(failed.text, &["rejects my key", "MODEL_API_KEY"]);
    assert_eq!(gw.ask(dm(ANA, "hi")).await, ["re: hi"]);
}

#[tokio::test]
async fn why_filters_and_keeps_its_json_contract() {
    let gw = Gateway::start().await;
    for post in [dm(ANA, "one"), dm(STRANGER, "two"), in_group(ANA, "three")] {
        gw.ask(post).await;
    }
    let keys: Vec<String> = gw.why().await[0].as_object().unwrap().keys().cloned().collect();
    assert_eq!(keys, ["time", "platform", "chat", "sender", "fate", "stage", "reason", "fix"]);
    let group = GROUP.to_string();
    for (filter, fates) in [
        (["--sender", "telegram:1002"], vec!["answered", "observed"]),
        (["--chat", &group], vec!["observed"]),
        (["--fate", "refused"], vec!["refused"]),
        (["-n", "1"], vec!["observed"]),
    ] {
        let rows = gw.json_lines(&["why", "--json", filter[0], filter[1]]).await;
        assert_eq!(rows.iter().map(|row| row["fate"].as_str().unwrap()).collect::<Vec<_>>(), fates);
    }
    assert_has(gw.cli(&["status"]).await.text, &["connected as @tour_bot", "1 answered, 1 observed, 1 refused"]);
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_refused_by_name() {
    let mut gw = Gateway::start().await;
    gw.stop().await;
    gw.database().execute_batch("PRAGMA user_version = 99").unwrap();
    assert_has(gw.cli(&["run"]).await.text, &["state.db", "newer talaria"]);
}
