//! Hermes homes that are live, older, multiplexed or set up otherwise.

use super::*;
use crate::support::hermes::{files_in, vacant};

#[tokio::test]
async fn a_live_log_is_read_and_no_byte_of_the_source_changes() {
    let (gw, source) = (vacant().await, Source::hermes());
    let live = source.database("state.db");
    live.execute_batch("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; SELECT COUNT(*) FROM messages")
        .unwrap();
    source.add_history(2, 2600);
    live.execute_batch("BEGIN; UPDATE sessions SET title = 'uncommitted' WHERE id = '0'").unwrap();
    let before = files_in(source.0.path());
    assert!(before.iter().any(|(path, content)| path.ends_with("state.db-wal") && content.len() > 1 << 20));
    assert_has(import(&gw, "hermes", &source).await, &["messages: 5247", " of 5254"]);
    assert!(files_in(source.0.path()) == before);
    let added = [" | person:telegram:2000 | 650/1300/650 *", " | person:telegram:2001 | 650/1300/650 *"];
    assert_eq!(conversations(&gw, "default")[5..], added);
    assert_eq!(gw.count("SELECT COUNT(*) FROM history WHERE is_indexed = 0"), 0);
    assert!(files_in(&gw.home()).iter().all(|(path, _)| !path.to_str().unwrap().contains(".import-")));
}

#[tokio::test]
async fn an_older_home_is_read_by_its_older_names() {
    let (gw, source) = (vacant().await, Source::empty());
    let older = "model: anthropic/claude-x\nmax_turns: '12'\n\
        custom_providers:\n- {name: Home Box, base_url: 'http://127.0.0.1:9/v1', api_key: box-key-0123456789}\n\
        fallback_model: {provider: 'custom:home-box', model: small}\ntimezone: Mars/Olympus\n";
    source.write("config.yaml", older);
    source.write(".env", "export OPENROUTER_API_KEY='or-key-0123456789'\nTELEGRAM_BOT_TOKEN=1:abcdefghij\n");
    source.write("pairing/telegram-approved.json", r#"{"1001": {}}"#);
    source.write("sessions/sessions.json", r#"{"agent:main:telegram:group:-5": {"session_id": "b"}}"#);
    let schema = r#"
        CREATE TABLE sessions (id TEXT, source TEXT, user_id TEXT, parent_session_id TEXT, ended_at REAL);
        CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, content TEXT, timestamp REAL);
        INSERT INTO sessions VALUES ('a', 'telegram', '1002', NULL, NULL), ('b', 'telegram', '1001', NULL, NULL),
            ('c', 'subagent', NULL, 'a', 1), ('d', 'sms', '+1', NULL, NULL);
        INSERT INTO messages VALUES (1, 'a', 'user', 'my key is or-key-0123456789', 1), (2, 'b', 'user', '[Ana] hi', 2),
            (3, 'c', 'user', char(0) || 'json:[{"type": "text", "text": "look"}, {"type": "image_url"}]', 3),
            (4, 'd', 'user', 'hi', 4);"#;
    source.database("state.db").execute_batch(schema).unwrap();
    let report = import(&gw, "hermes", &source).await;
    assert_has(&report, &["sessions from sms (1)", "images and other media (1)", "Mars/Olympus"]);
    let config = config(&gw, "default");
    assert_eq!(config["model"], json!({"provider": "openrouter", "name": "anthropic/claude-x"}));
    let fallback = json!({"provider": "custom", "name": "small", "base_url": "http://127.0.0.1:9/v1", "api_key_env": "HERMES_MODEL_KEY"});
    assert_eq!((&config["fallback_models"][0], &config["limits"]["steps_per_turn"]), (&fallback, &json!(12)));
    let telegram = &config["platforms"]["telegram"];
    assert_eq!((&telegram["dm_policy"], &telegram["allow_from"]), (&json!("pairing"), &json!(["1001"])));
    let said = texts(&gw, "default", "SELECT audience || ' ' || COALESCE(speaker, '') || ': ' || text FROM history");
    let look = "person:telegram:1002 : look\n[An attachment, which was not kept.]";
    assert_eq!(said, ["person:telegram:1002 : my key is [secret]", "group:telegram:-5 Ana: hi", look]);
}

#[tokio::test]
async fn a_multiplexed_home_gives_each_profile_its_own_sessions_and_routes() {
    let (gw, source) = (vacant().await, Source::hermes());
    std::fs::create_dir(source.0.path().join("profiles/default")).unwrap();
    source.write("profiles/poet/SOUL.md", "You rhyme.");
    source.write("profiles/theirs/.env", "TELEGRAM_BOT_TOKEN=3:abcdefghij\nTELEGRAM_ALLOWED_USERS=7\n");
    source.write("profiles/theirs/memories/USER.md", "Seven's secret.");
    let routes =
        "gateway: {multiplex_profiles: true, profile_routes: [{platform: telegram, chat_id: -77, profile: poet}]}\n";
    source.write("config.yaml", source.read("config.yaml") + routes);
    let moved = "UPDATE sessions SET profile_name = 'work' WHERE title = 'Sunday dinner';
        UPDATE sessions SET session_key = 'agent:gone:telegram:dm:1001' WHERE title = 'Allergy and bike lock';
        UPDATE messages SET active = 0, compacted = 1 WHERE id < 42 AND active = 1;";
    source.database("state.db").execute_batch(moved).unwrap();
    assert_has(import(&gw, "hermes", &source).await, &["the sessions of the profile gone", "-p theirs import hermes"]);
    assert_has(conversations(&gw, "work").concat(), &["Sunday dinner | person:telegram:1003"]);
    assert_lacks(conversations(&gw, "default").concat(), &["Sunday dinner", "Allergy"]);
    assert_eq!(gw.count("SELECT view ->> 'from' FROM conversations WHERE title = 'Skills and reminders'"), 25);
    assert_eq!(gw.count("SELECT COUNT(*) FROM history WHERE text = 'It comes to 391.'"), 1);

    assert_eq!(
        config(&gw, "default")["platforms"]["telegram"]["bindings"],
        json!([{"profile": "poet", "chat": "-77"}])
    );
    let poet = &config(&gw, "poet")["platforms"]["telegram"];
    assert_eq!((&poet["via"], &poet["groups"][1]["id"]), (&json!("default"), &json!("-77")));
    assert_eq!(env(&gw, "poet"), json!({}));

    // Someone whom a profile did not admit does not come to own it.
    assert_eq!(config(&gw, "theirs")["owners"], Value::Null);
    assert_eq!(texts(&gw, "theirs", "SELECT audience FROM notes"), ["person:local"]);
    assert!(gw.cli(&["-p", "theirs", "import", "hermes", source.path(), "--owner", "telegram:7"]).await.ok);
    assert_eq!(config(&gw, "theirs")["owners"], json!(["telegram:7"]));
}

#[tokio::test]
async fn what_was_closed_stays_closed_and_inline_secrets_leave_the_config() {
    let (gw, source) = (vacant().await, Source::hermes());
    let closed = r#"
platforms:
  discord: {enabled: no, token: discord-token-0123}
  sms: {enabled: true}
telegram:
  token: unused
  allow_from: "1001, 1002, @mara"
  allowed_chats: [-5]
  mention_patterns: ['\bpim\b', 'p.m']
agent: {disabled_toolsets: [web]}
mcp_servers:
  db:
    command: db-mcp
    args: [--api-key, hunter2-argument, "postgres://me:hunter2-url@db/x", --token=hunter2-flag, --port, 5]
    env: {DB_PASS: "hunter2#env", LEVEL: warn}
  far: {url: "http://127.0.0.1:9/mcp", headers: {Authorization: Bearer hunter2-header}}
  old: {url: "http://127.0.0.1:9/sse", transport: sse}
"#;
    source.write("config.yaml", closed);
    source.write(
        ".env",
        "TELEGRAM_BOT_TOKEN=1:abcdefghij\nTELEGRAM_ALLOWED_USERS=1001,1009,@mara\nWHATSAPP_ALLOW_ALL_USERS=true\n",
    );
    let from = |user: &str| json!({"platform": "telegram", "chat_id": user, "user_id": user});
    let hourly = json!({"kind": "interval", "minutes": 60});
    let jobs = json!({"jobs": [
        {"id": "1", "name": "hers", "prompt": "p", "schedule": hourly, "deliver": "origin", "origin": from("1002")},
        {"id": "2", "name": "elsewhere", "prompt": "p", "schedule": hourly, "deliver": "telegram:-5", "origin": from("1002")},
        {"id": "3", "name": "script", "script": "disk.sh", "no_agent": true, "schedule": hourly, "deliver": "local"},
    ]});
    source.write("cron/jobs.json", jobs.to_string());
    source.write("scripts/disk.sh", "df -h\n");
    let report = import(&gw, "hermes", &source).await;
    assert_has(
        &report,
        &["DISCORD_BOT_TOKEN", "platforms.sms", "telegram:@mara", "telegram:1009", "p.m", "mcp_servers.old"],
    );
    assert_has(&report, &["the job `elsewhere`", "carried paused"]);
    let (config, env) = (config(&gw, "default"), env(&gw, "default").to_string());
    let telegram = &config["platforms"]["telegram"];
    assert_eq!(config["platforms"].as_object().unwrap().len(), 1);
    assert_eq!(telegram["groups"], json!([{"id": "-5", "allow_from": ["1001", "1003"]}]));
    assert_eq!((&telegram["allow_from"], &telegram["wake_words"]), (&json!(["1001", "1003"]), &json!(["pim"])));
    assert_eq!(config["permissions"]["deny"], json!([{"tool": ["web_extract*", "web_search*"]}]));
    assert_lacks(&env, &["DISCORD", "ALLOW"]);
    assert_lacks(gw.read("config.yaml") + &report, &["hunter2"]);
    let servers =
        format!("{:?}", talaria::daemon::load(&home(&gw, "default")).unwrap().file.section::<Value>(&["mcp_servers"]));
    assert_has(
        servers,
        &[
            "\"hunter2-argument",
            "postgres://me:hunter2-url@db/x",
            "--token=hunter2-flag",
            "Bearer hunter2-header",
            "warn",
        ],
    );
    assert_has(env, &[r#""DB_PASS":"hunter2#env""#]);
    assert_eq!(job(&gw, "hers").await["creator"], "telegram:1002");
    let script = job(&gw, "script").await;
    assert_eq!((&script["is_paused"], &script["task"]["script"]), (&json!(true), &json!("bash -c 'df -h\n'")));
}
