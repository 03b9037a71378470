//! A setting takes effect or fails loudly, by name.

use talaria::config::Home;
use talaria::daemon::{self, Parts};

use crate::support::*;

fn loaded(config: impl AsRef<[u8]>, env: &str) -> Result<(talaria::config::Profile, Parts), String> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("config.yaml"), config).unwrap();
    std::fs::write(dir.path().join(".env"), env).unwrap();
    let profile = daemon::load(&Home::at(dir.path()));
    profile.and_then(|profile| Parts::of(&profile).map(|parts| (profile, parts))).map_err(|problem| problem.to_string())
}

#[test]
fn a_fault_is_named_with_its_file_line_and_key() {
    let cases: &[(&str, &[&str])] = &[
        (
            "platforms:\n  telegram:\n    group_polciy: disabled",
            &["config.yaml, line 3", "platforms.telegram", "`group_polciy`", "mean `group_policy`"],
        ),
        ("owners: []\nModel: {}", &["line 2", "mean `model`"]),
        ("allow_from: [1]", &["line 1", "mean `platforms.NAME.allow_from`"]),
        ("platforms:\n  telegarm: {}", &["line 2", "mean `telegram`"]),
        ("limits: {zzz: 1}", &["line 1", "the keys here are bot_hops, concurrent_turns"]),
        ("fallback_models:\n- provider: groq\n  nmae: x", &["line 3", "mean `name`"]),
        ("owners: []\nmodel: [", &["config.yaml, line"]),
        ("limits:\n\tconcurrent_turns: 1", &["line 2", "not tabs"]),
        ("owners: []\nowners: []", &["line 2", "set twice"]),
        ("limits:\n  concurrent_turns: 0", &["line 2", "limits.concurrent_turns"]),
        ("model: gpt", &["line 1", "model", "provider"]),
        ("\nmodel:\n  provider: antropic", &["line 3", "mean `anthropic`"]),
        ("model: {provider: custom, name: x}", &["line 1", "`base_url` is missing"]),
        ("model: {provider: custom, name: x, base_url: 'localhost:80'}", &["model.base_url", "http://"]),
        ("timezone: Mars/Base", &["line 1", "timezone", "Europe/Berlin"]),
        ("platforms:\n  telegram:\n    allow_from:\n      -1002", &["allow_from", "needs a space"]),
        ("platforms: {telegram: {group_allow_from: [100888]}}", &["group_allow_from", "minus sign"]),
        ("platforms: {telegram: {token: x}}", &["`token`", ".env"]),
        ("```yaml\nowners: []\n```", &["line 1", "remove the ```"]),
        ("owners:\n- telegram: 1001", &["line 2", "no space"]),
        ("timezone:\u{a0}Mars", &["not a time zone"]),
        ("owners: [1001]", &["line 1", "\"telegram:1001\""]),
        ("platforms:\n  telegram:\n    dm_policy: everyone", &["line 3", "dm_policy", "allowlist, pairing"]),
        ("platforms:\n  telegram:\n    allow_from: ['@ana']", &["line 3", "allow_from", "@ana", "numbers"]),
        ("platforms:\n  telegram:\n    allow_from: '*'", &["line 3", "allow_from", "numbers"]),
        ("platforms:\n  telegram:\n    allow_from:\n    - #1002", &["allow_from", "empty"]),
        ("platforms:\n  telegram:\n    require_mention: maybe", &["line 3", "require_mention"]),
        ("budgets: {person_per_day: '1,5'}", &["budgets.person_per_day", "no comma"]),
        ("budgets: {person_per_day: -1}", &["budgets.person_per_day"]),
        ("guardrails: {required_steps: [memroy]}", &["mean `memory`"]),
        ("\ntimezone: ${ZONE}", &["line 2", "${ZONE} is not set"]),
    ];
    for (config, said) in cases {
        assert_has(loaded(config, "").err().unwrap_or_else(|| panic!("{config:?} loads")), said);
    }
    assert_has(loaded(b"\ntimezone: \xe9", "").err().unwrap(), &["config.yaml, line 2", "UTF-8"]);
}

#[test]
fn an_error_never_repeats_a_secret() {
    let pasted = loaded("model: {provider: openai, api_key_env: sk-proj-Secret123}", "").err().unwrap();
    let unreadable = loaded("", "A=1\nB=\"sk-proj-Secret123\nC=3").err().unwrap();
    let misplaced = loaded("timezone: ${OPENAI_API_KEY}", "OPENAI_API_KEY=sk-proj-Secret123").err().unwrap();
    assert_has(&pasted, &["api_key_env", "not the key itself"]);
    assert_has(&unreadable, &[".env, line 2"]);
    assert_lacks(pasted + &unreadable + &misplaced, &["Secret123"]);
}

#[test]
fn ids_are_read_however_they_are_written() {
    for list in [
        "[1002, 1003]",
        "['1002', \"1003\"]",
        "\n    - 1002\n    - '1003'",
        "1002, 1003",
        "'[1002, 1003]'",
        "\"1002 1003\"",
        "${IDS}",
        "[${IDS}]",
    ] {
        let (_, parts) = loaded(
            format!("\u{feff}platforms:\r\n  telegram:\r\n    allow_from: {list} # ${{UNSET}}\r\n"),
            "IDS=1002,1003",
        )
        .unwrap();
        assert_eq!(parts.policies.values().next().unwrap().allow_from.0, ["1002", "1003"], "{list}");
    }
    let (_, parts) = loaded("owners: Telegram:1001", "").unwrap();
    assert_eq!(parts.owners.first().unwrap().as_str(), "telegram:1001");
}

#[test]
fn empty_sections_mean_their_defaults() {
    for config in ["", "# nothing\n", "---\n", "model:\nlimits:\nowners:\nplatforms:\n  telegram:\nfallback_models:\n"]
    {
        assert_eq!(
            loaded(config, "").map(|(profile, _)| profile.settings.limits.concurrent_turns.get()),
            Ok(64),
            "{config:?}"
        );
    }
}

#[tokio::test]
async fn an_empty_list_admits_no_one() {
    for nobody in [json!([]), json!("")] {
        let gw =
            Gateway::start_with(json!({"platforms": {"telegram": {"allow_from": nobody, "group_allow_from": nobody}}}))
                .await;
        gw.ask(dm(ANA, "hi")).await;
        gw.ask(to_bot(ANA, "hi")).await;
        assert_eq!(gw.fates().await, ["refused at access"; 2]);
    }
}

#[tokio::test]
async fn a_dotenv_from_windows_gives_the_same_secrets_and_wins_over_the_environment() {
    let mut gw = Gateway::prepare().await;
    gw.env.insert("A".into(), "from-the-environment".into());
    gw.write(
        ".env",
        format!(
            "\u{feff}A=x#y\r\n\r\nexport B=z  # note\r\nC=\"p\\\"q\"\r\nTELEGRAM_BOT_TOKEN = '{}'\r\n",
            gw.telegram.token()
        ),
    );
    for (name, value) in [("A", "x#y"), ("B", "z"), ("C", "p\"q")] {
        gw.configure(json!({"model": {"api_key_env": name}}));
        gw.run().await;
        gw.ask(dm(ANA, "hi")).await;
        assert_eq!(gw.model.last().key, value);
        gw.stop().await;
    }
}

#[tokio::test]
async fn a_broken_config_stops_the_daemon_and_not_the_reports() {
    let mut gw = Gateway::start().await;
    gw.ask(dm(ANA, "hi")).await;
    gw.stop().await;
    gw.write("config.yaml", "owners: []\nlimits: [");
    for command in ["run", "doctor"] {
        let output = gw.cli(&[command]).await;
        assert!(!output.ok);
        assert_has(output.text, &["config.yaml, line"]);
    }
    assert_eq!(gw.fates().await, ["answered at agent"]);
}

#[test]
fn saving_keeps_comments_and_leaves_references_unexpanded() {
    let dir = tempfile::tempdir().unwrap();
    let config = "# mine\nowners:   # nobody yet\n  - ${ME}\n\n# who may write\nplatforms:\n  telegram: {allow_from: [${IDS}]}  # friends\n";
    std::fs::write(dir.path().join("config.yaml"), config).unwrap();
    std::fs::write(dir.path().join(".env"), "ME=telegram:1\nIDS=2").unwrap();
    let file = daemon::load(&Home::at(dir.path())).unwrap().file;
    file.save(&[("owners", json!(["telegram:7"])), ("timezone", json!("UTC"))]).unwrap();
    let saved = "# mine\nowners:   # nobody yet\n- telegram:7\n\n# who may write\nplatforms:\n  telegram: {allow_from: [${IDS}]}  # friends\ntimezone: UTC\n";
    assert_eq!(std::fs::read_to_string(file.path()).unwrap(), saved);
}
