//! OpenClaw homes, written here after the documents and schemas in its package, version 2026.9.6.

use super::*;
use crate::support::hermes::{files_in, vacant};

const CONFIG: &str = r#"// JSON5
{
  env: { vars: { WEATHER_KEY: "weather-key-0123" } },
  agents: {
    defaults: { workspace: "/nowhere/workspace", userTimezone: 'America/Chicago', model: { primary: "box/rig" } },
    entries: { main: { identity: { name: "Clawd" } }, poet: { tools: { deny: ["exec"] } }, },
  },
  models: { providers: { box: { baseUrl: "MODEL_URL", apiKey: "MODEL_KEY", api: "openai-completions",
    models: [{ id: "rig", contextWindow: 128000 }] } } },
  channels: {
    telegram: {
      botToken: { source: "env", provider: "default", id: "MY_BOT" }, apiRoot: "TELEGRAM_URL",
      allowFrom: ["tg:1001", 1002], groupAllowFrom: ["1001"],
      groups: { "*": { requireMention: true }, "-1001234567890": {}, "-7": { enabled: false }, "-8": { groupPolicy: "open" } },
    },
    whatsapp: { allowFrom: ["+15555550123"] },
  },
  skills: { entries: { peek: { enabled: false } } },
  gateway: { auth: { token: "gateway-token-0123" } },
}"#;

fn home_of(gw: &Gateway) -> Source {
    let (source, url) = (Source::empty(), gw.model.settings("rig")["base_url"].as_str().unwrap().to_owned());
    source.write(
        "openclaw.json",
        CONFIG.replace("MODEL_URL", &url).replace("MODEL_KEY", MODEL_KEY).replace("TELEGRAM_URL", &gw.telegram.url),
    );
    source.write(".env", format!("MY_BOT={}\n", gw.telegram.token()));
    source.write("workspace/SOUL.md", "Be a lobster.\n");
    source.write("workspace/HEARTBEAT.md", "Check the mail.\n");
    source.write("workspace/USER.md", "# USER.md\n\n- Name: Mara\n");
    source.write(
        "workspace/MEMORY.md",
        "# Memory\n\n## House\n- The lock is 4817.\n  - It sticks.\n- One cat.\n\n---\n\nTwo\nlines.\n",
    );
    source.write("workspace/memory/2026-03-04.md", "Bought a kayak.\n");
    source.write("workspace/skills/tide/SKILL.md", "---\nname: tide\ndescription: Tides.\n---\nMine.\n");
    source.write("skills/tide/SKILL.md", "---\nname: tide\ndescription: Tides.\n---\nManaged.\n");
    source.write("workspace-poet/SOUL.md", "You rhyme.\n");
    source
}

#[tokio::test]
async fn a_home_is_carried_and_its_bot_answers_with_its_persona_and_memory() {
    let mut gw = vacant().await;
    let source = home_of(&gw);
    let state = source.database("state/openclaw.sqlite");
    let schema = "PRAGMA journal_mode = WAL; CREATE TABLE cron_jobs (job_id TEXT, job_json TEXT);
        CREATE TABLE channel_pairing_allow_entries (channel_key TEXT, account_id TEXT, entry TEXT);
        INSERT INTO channel_pairing_allow_entries VALUES ('telegram', 'default', '1003'), ('telegram', 'other', '1004');";
    state.execute_batch(schema).unwrap();
    let yearly = json!({"kind": "cron", "expr": "0 7 29 2 *", "tz": "Asia/Tokyo"});
    for job in [
        json!({"id": "a", "name": "Brief", "schedule": yearly, "payload": {"kind": "agentTurn", "message": "Sum up."},
               "delivery": {"mode": "announce", "channel": "telegram", "to": "-1001234567890:topic:4"}}),
        json!({"id": "b", "name": "Shell", "schedule": yearly, "payload": {"kind": "command", "argv": ["ls"]}}),
        json!({"id": "c", "name": "Verse", "agentId": "poet", "schedule": yearly, "payload": {"message": "Rhyme."}}),
    ] {
        state.execute("INSERT INTO cron_jobs VALUES ('', ?1)", [job.to_string()]).unwrap();
    }
    let before = files_in(source.0.path());
    let report = import(&gw, "openclaw", &source).await;
    assert!(files_in(source.0.path()) == before);
    assert_has(
        &report,
        &[
            "channels.whatsapp",
            "gateway.auth",
            "HEARTBEAT.md",
            "the job `Shell`",
            "groups that are not listed",
            "Verse",
        ],
    );
    assert_lacks(report + &gw.read("config.yaml"), &[MODEL_KEY, "gateway-token", "weather-key"]);
    let ours = config(&gw, "default");
    assert_eq!((&ours["timezone"], &ours["skills"]["disabled"]), (&json!("America/Chicago"), &json!(["peek"])));
    let telegram = &ours["platforms"]["telegram"];
    assert_eq!(
        (&telegram["dm_policy"], &telegram["allow_from"]),
        (&json!("pairing"), &json!(["1001", "1002", "1003"]))
    );
    assert_eq!(telegram["groups"], json!([{"id": "-1001234567890", "allow_from": ["1001"]}, {"id": "-8"}]));
    let notes = [
        "Bought a kayak.",
        "House: The lock is 4817.\n  - It sticks.",
        "House: One cat.",
        "House: Two\nlines.",
        "Name: Mara",
    ];
    assert_eq!(texts(&gw, "default", "SELECT text FROM notes ORDER BY id"), notes);
    assert_has(gw.read("skills/tide/SKILL.md"), &["Mine."]);
    let brief = job(&gw, "Brief").await;
    assert_eq!((&brief["timezone"], &brief["to"]), (&json!("Asia/Tokyo"), &json!(["telegram:-1001234567890:4"])));
    assert_eq!(gw.read("profiles/poet/SOUL.md"), "You rhyme.\n");
    assert_eq!(config(&gw, "poet")["permissions"]["deny"], json!([{"tool": ["terminal*"]}]));
    assert_eq!(texts(&gw, "poet", "SELECT text FROM notes"), [""; 0]);
    assert_has(import(&gw, "openclaw", &source).await, &["default, owned by telegram:1001: nothing new"]);

    gw.run().await;
    assert_eq!(gw.ask(dm(OWNER, "hello")).await.len(), 1);
    assert_has(gw.model.last().everything(), &["Your name is Clawd.", "Be a lobster.", "4817", "Mara"]);
    assert_eq!(gw.ask(dm(ANA, "hello")).await.len(), 1);
    assert_lacks(gw.model.last().everything(), &["4817", "Mara"]);
    assert_eq!(gw.ask(to_bot(ANA, "hello")).await, [""; 0]);
}

#[tokio::test]
async fn an_older_home_has_its_jobs_pairings_and_keys_in_files() {
    let gw = vacant().await;
    let source = home_of(&gw);
    let jobs = json!({"version": 1, "jobs": [
        {"id": "a", "name": "Once", "schedule": {"kind": "at", "at": "2091-01-02T03:04:00"}, "payload": {"text": "Go."}},
        {"id": "b", "name": "Often", "enabled": false, "schedule": {"kind": "every", "everyMs": 5_400_000}, "payload": {"text": "Go."}},
    ]});
    source.write("cron/jobs.json", jobs.to_string());
    source.write("credentials/telegram-allowFrom.json", r#"{"version": 1, "allowFrom": ["1007"]}"#);
    let keys = json!({"profiles": {
        "anthropic:default": {"type": "api_key", "provider": "anthropic", "key": "stored-key-0123"},
        "openai:me": {"type": "oauth", "provider": "openai", "access": "x"},
    }});
    source.write("agents/main/agent/auth-profiles.json", keys.to_string());
    assert_has(import(&gw, "openclaw", &source).await, &["the sign-in openai:me", "conversations"]);
    assert_eq!(job(&gw, "Once").await["next_run"], "2091-01-02T03:04:00Z");
    assert_eq!(job(&gw, "Often").await["is_paused"], true);
    assert_eq!(config(&gw, "default")["platforms"]["telegram"]["allow_from"], json!(["1001", "1002", "1007"]));
    assert_eq!(
        (&env(&gw, "default")["ANTHROPIC_API_KEY"], &env(&gw, "poet")["ANTHROPIC_API_KEY"]),
        (&json!("stored-key-0123"), &Value::Null)
    );
}
