//! The home that Hermes 0.19.0 wrote.

use super::*;
use crate::support::hermes::{files_in, vacant};

const INLINE_KEY: &str = "sk-rig-model-key-0123456789abcdef";
const TOKEN: &str = "700000000:AAFake700000000TokenForLoopbackOnly0000";

async fn imported() -> (Gateway, Source, String) {
    let (gw, source) = (vacant().await, Source::hermes());
    let report = import(&gw, "hermes", &source).await;
    (gw, source, report)
}

/// With only the default profile, and nothing that names a real service.
async fn aimed_at_stand_ins() -> (Gateway, Source) {
    let (gw, source) = (vacant().await, Source::hermes());
    std::fs::remove_dir_all(source.0.path().join("profiles")).unwrap();
    let config = source.read("config.yaml");
    let config = (config.split("fallback_providers").next().unwrap())
        .replace("http://127.0.0.1:18080/v1", gw.model.settings("rig")["base_url"].as_str().unwrap())
        .replace("http://127.0.0.1:18081", &gw.telegram.url)
        .replace(INLINE_KEY, MODEL_KEY);
    source.write("config.yaml", config);
    source.write(".env", source.read(".env").replace(TOKEN, &gw.telegram.token()));
    (gw, source)
}

#[tokio::test]
async fn settings_and_secrets_are_carried_and_the_rest_is_listed() {
    let (gw, _, report) = imported().await;
    let people = json!(["1001", "1002", "1003"]);
    let expected = json!({
        "http": {"listen": "127.0.0.1:0"},
        "owners": ["telegram:1001"],
        "timezone": "Europe/Stockholm",
        "model": {
            "provider": "custom", "name": "rig", "base_url": "http://127.0.0.1:18080/v1", "context_length": 128000,
            "api_key_env": "HERMES_MODEL_KEY",
        },
        "fallback_models": [{"provider": "openrouter", "name": "example/backup-model"}],
        "limits": {"steps_per_turn": 40},
        "mcp_servers": {"notes": {
            "command": "notes-mcp", "args": ["--vault", "family"], "env": {"NOTES_TOKEN": "${NOTES_MCP_TOKEN}"},
        }},
        "platforms": {"telegram": {
            "api_url": "http://127.0.0.1:18081", "require_mention": true, "dm_policy": "allowlist", "allow_from": people,
            "group_policy": "allowlist", "groups": [{"id": "-1001234567890", "allow_from": people}],
        }},
        "terminal": {"env_passthrough": ["TIDE_API_KEY"]},
    });
    assert_eq!(config(&gw, "default"), expected, "{report}");
    assert_has(gw.read("config.yaml"), &["# mine"]);
    let secrets = json!({
        "HERMES_MODEL_KEY": INLINE_KEY, "TELEGRAM_BOT_TOKEN": TOKEN, "OPENROUTER_API_KEY": "fake-openrouter-key-0001",
        "TIDE_API_KEY": "fake-tide-key-0002", "NOTES_MCP_TOKEN": "fake-notes-token-0003",
    });
    assert_eq!(env(&gw, "default"), secrets);
    assert_has(
        &report,
        &["messages: 47", "conversations: 5", "notes: 5", "skills: 2", "jobs: 3", "Importing the profile work"],
    );
    let left = report.split_once("Not carried").unwrap().1;
    assert_has(left, &["security.allow_lazy_installs", "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS", "pending pairings"]);
    assert_has(left, &["messages (2)", "/undo", "TELEGRAM_HOME_CHANNEL (1001)"]);
    assert_lacks(&report, &[INLINE_KEY, TOKEN, "fake-"]);
}

#[tokio::test]
async fn persona_memory_skills_and_jobs_are_carried() {
    let (gw, source, _) = imported().await;
    assert_eq!(gw.read("SOUL.md"), source.read("SOUL.md"));
    assert_has(gw.read("SOUL.md"), &["You are Pim, the house assistant of the Lindqvist family."]);
    let notes = [
        "The bike lock code is 4817.",
        "Boiler service:\n- firm: Varme & Son\n- due every October",
        "Lease § 12 allows one cat.",
        "Mara Lindqvist is allergic to hazelnuts.",
        "中文老师是王老师，每周三晚上七点上课。",
    ];
    assert_eq!(texts(&gw, "default", "SELECT text FROM notes ORDER BY id"), notes);
    assert_eq!(texts(&gw, "default", "SELECT DISTINCT audience FROM notes"), ["person:telegram:1001"]);
    let files = [
        "household/weekly-shop/SKILL.md",
        "household/weekly-shop/references/staples.md",
        "tide-check/SKILL.md",
        "tide-check/scripts/tide.sh",
    ];
    for file in files.map(|file| format!("skills/{file}")) {
        assert_eq!(gw.read(&file), source.read(&file));
    }
    assert_eq!(files_in(&gw.home().join("skills")).len(), files.len());
    assert_has(gw.cli(&["skills", "list"]).await.text, &["weekly-shop", "tide-check"]);

    let facts = async |name| {
        let job = job(&gw, name).await;
        json!([
            job["schedule"],
            job["task"]["prompt"],
            job["to"],
            job["task"]["skills"],
            job["is_paused"],
            job["timezone"]
        ])
    };
    let (zone, owner) = ("Europe/Stockholm", ["telegram:1001"]);
    assert_eq!(
        facts("Saturday list").await,
        json!(["30 8 * * 6", "Write this week's shopping list.", owner, ["weekly-shop"], false, zone])
    );
    assert_eq!(
        facts("护照续期").await,
        json!(["2031-06-01T09:00:00+02:00", "提醒 Mara 续签护照。", owner, [], false, zone])
    );
    assert_eq!(job(&gw, "护照续期").await["next_run"], "2031-06-01T07:00:00Z");
    let prompt = "Check whether the greenhouse needs water.";
    assert_eq!(facts("Greenhouse").await, json!(["every 120m", prompt, ["telegram:-1001234567890"], [], true, zone]));
}

#[tokio::test]
async fn each_conversation_is_in_its_audience_and_each_profile_apart() {
    let (gw, _, _) = imported().await;
    let expected = [
        "Allergy and bike lock | person:telegram:1001 | 4/7/4",
        "Marstrand trip | group:telegram:-1001234567890 | 1/1/0",
        "周五装备 | group:telegram:-1001234567890 | 1/2/1 *",
        "Skills and reminders | person:telegram:1001 | 5/12/7 *",
        "Sunday dinner | person:telegram:1003 | 1/1/0 *",
    ];
    assert_eq!(conversations(&gw, "default"), expected);
    let holding = |text| {
        let select = format!(
            "SELECT DISTINCT title FROM events JOIN conversations c ON c.id = conversation WHERE body LIKE '%{text}%'"
        );
        texts(&gw, "default", &select)
    };
    assert_eq!([holding("Ekudden clinic"), holding("王老师")], [["Allergy and bike lock"]; 2]);
    assert_eq!(holding("boathouse"), [""; 0]);

    assert_eq!(conversations(&gw, "work"), [" | person:telegram:1001 | 1/2/1"]);
    assert_has(texts(&gw, "work", "SELECT text FROM history").concat(), &["Recorded: the 25th."]);
    assert_eq!(texts(&gw, "work", "SELECT text FROM notes"), ["Invoices go out on the 25th of each month."]);
    assert_eq!(texts(&gw, "work", "SELECT id FROM jobs"), [""; 0]);
    let token = "700000001:AAFake700000001TokenForLoopbackOnly0000";
    assert_eq!(env(&gw, "work"), json!({"TELEGRAM_BOT_TOKEN": token, "WORK_MODEL_KEY": "fake-work-model-key-0004"}));
    let work = config(&gw, "work");
    let model = json!({"provider": "custom", "name": "rig", "base_url": "http://127.0.0.1:18080/v1", "context_length": 128000, "api_key_env": "WORK_MODEL_KEY"});
    assert_eq!((&work["model"], &work["limits"]["steps_per_turn"]), (&model, &json!(20)));
    let telegram = json!({"dm_policy": "allowlist", "group_policy": "allowlist", "require_mention": false, "allow_from": ["1001"]});
    assert_eq!(work["platforms"], json!({"telegram": telegram}));
    assert_has(gw.read("profiles/work/SOUL.md"), &["You are Ledger"]);
    for (path, content) in files_in(&gw.home()) {
        let foreign: &[&str] = match path.starts_with(home(&gw, "work").dir()) {
            true => &["Pim", "4817", "Ekudden", "weekly-shop", INLINE_KEY, TOKEN, "fake-tide"],
            false => &["Ledger", "Invoices", token, "fake-work"],
        };
        assert_lacks(String::from_utf8_lossy(&content), foreign);
    }
}

#[tokio::test]
async fn the_imported_bot_goes_on_with_its_persona_and_memory_for_the_same_people() {
    let (mut gw, source) = aimed_at_stand_ins().await;
    import(&gw, "hermes", &source).await;
    gw.run().await;
    gw.model.script([says("4817.")]);
    assert_eq!(gw.ask(dm(OWNER, "what is the code?")).await, ["4817."]);
    let request = gw.model.last();
    assert_has(
        request.everything(),
        &["You are Pim", "4817", "hazelnuts", "王老师", "It comes to 391.", "weekly-shop"],
    );
    assert_lacks(request.everything(), &["boathouse", "Ekudden", "outcome is unknown"]);
    assert_eq!(request.results().len(), 7);
    let search = async |post, query| gw.use_tool(post, "session_search", json!({"query": query})).await;
    assert_has(search(dm(OWNER, "look"), "Ekudden").await, &["Ekudden clinic"]);
    assert_lacks(search(dm(OWNER, "look"), "boathouse").await, &["party", "Noted"]);

    assert_lacks(search(dm(BEN, "look"), "Ekudden").await, &["clinic"]);
    assert_has(gw.model.last().everything(), &["You are Pim", "Dinner is at five."]);
    assert_lacks(gw.model.last().everything(), &["4817", "hazelnuts"]);
    assert_eq!(gw.ask(to_bot(ANA, "and then?")).await.len(), 1);
    assert_has(gw.model.last().everything(), &["帐篷和睡袋", "Friday at 16:00", "User1001"]);
    assert_lacks(gw.model.last().everything(), &["4817", "hazelnuts"]);

    let calls = gw.model.count();
    for post in [dm(1004, "hello"), to_bot(1004, "hello"), in_group(ANA, "not for the bot")] {
        assert_eq!(gw.ask(post).await, [""; 0]);
    }
    assert_eq!(gw.model.count(), calls);
    assert_has(gw.ask(dm(OWNER, "/profile")).await.concat(), &["default"]);
}

#[tokio::test]
async fn a_second_run_brings_only_what_is_new_and_nothing_that_was_removed() {
    let (mut gw, source) = aimed_at_stand_ins().await;
    import(&gw, "hermes", &source).await;
    let (before, written) = (conversations(&gw, "default"), gw.read("config.yaml"));
    assert_has(import(&gw, "hermes", &source).await, &["nothing new"]);
    assert_eq!((conversations(&gw, "default"), gw.read("config.yaml")), (before, written.clone()));

    gw.run().await;
    gw.ask(dm(OWNER, "hello")).await;
    gw.database().execute_batch("DELETE FROM notes WHERE text LIKE '%4817%'; DELETE FROM jobs").unwrap();
    gw.write("config.yaml", written.replace("- '1002'", "- '1005'"));
    let add = "INSERT INTO messages (session_id, role, content, timestamp) SELECT id, 'user', 'later', 1798890000 FROM sessions
               WHERE title IN ('Sunday dinner', 'Skills and reminders') ORDER BY id";
    source.database("state.db").execute(add, []).unwrap();
    source.write("memories/USER.md", source.read("memories/USER.md") + "\n§\nMara cycles.");
    let report = import(&gw, "hermes", &source).await;
    assert_has(&report, &[": notes: 1, messages: 2\n", "platforms.telegram.allow_from"]);
    assert_lacks(gw.read("config.yaml"), &["1002"]);
    assert_eq!(
        gw.count("SELECT (SELECT COUNT(*) FROM jobs) + (SELECT COUNT(*) FROM notes WHERE text LIKE '%4817%')"),
        0
    );
    let expected = [
        "Skills and reminders | person:telegram:1001 | 6/13/7 *",
        "Sunday dinner | person:telegram:1003 | 2/1/0 *",
        "Skills and reminders | person:telegram:1001 | 1/0/0",
    ];
    assert_eq!(conversations(&gw, "default")[3..], expected);
}

#[tokio::test]
async fn a_dry_run_says_the_same_and_writes_nothing_and_an_owner_is_required() {
    let (gw, source) = (vacant().await, Source::hermes());
    let before = files_in(&gw.home());
    let dry = gw.cli(&["import", "hermes", source.path(), "--owner", "telegram:1001", "--dry-run"]).await;
    assert_has(&dry.text, &["Would carry to default", "messages: 47", "nothing has changed"]);
    for (words, fault) in [
        (&[source.path()][..], "--owner with one of telegram:1001, telegram:1002, telegram:1003"),
        (&[source.path(), "--owner", "1001"], "telegram:1001"),
        (&[gw.home().to_str().unwrap()], "must not change"),
        (&[&format!("{}/cron", source.path())], "is not a home of Hermes"),
    ] {
        let refused = gw.cli(&[&["import", "hermes"], words].concat()).await;
        assert!(!refused.ok && refused.text.contains(fault), "{}", refused.text);
    }
    assert_eq!(files_in(&gw.home()), before);
    assert_has(import(&gw, "hermes", &source).await, &[dry.stdout.split_once("Not carried").unwrap().1]);
}
