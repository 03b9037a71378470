//! Plugins: installing and accepting them, and their tools, commands, skills and bounds.

mod examples;
mod hooks;
mod platform;

use std::fs;

use crate::support::*;

/// Installs `probe.py` under a manifest with these keys. Returns what marks its processes.
async fn install(gw: &Gateway, keys: Value) -> String {
    let (source, mark) = (tempfile::tempdir().unwrap(), format!("probe-{:x}", fastrand::u64(..)));
    let mut manifest = json!({
        "name": "probe", "command": format!("python3 probe.py {mark}"), "python_helper": true, "env": {"MARK": mark},
        "timeout": 50,
    });
    merge(&mut manifest, keys);
    fs::write(source.path().join("plugin.yaml"), manifest.to_string()).unwrap();
    fs::write(source.path().join("probe.py"), include_str!("plugins/probe.py")).unwrap();
    fs::create_dir_all(source.path().join("skills/brew")).unwrap();
    let skill = "---\nname: brew\ndescription: Brews tea.\n---\nSteep it for three minutes.";
    fs::write(source.path().join("skills/brew/SKILL.md"), skill).unwrap();
    succeed(gw, &["plugins", "install", "--yes", source.path().to_str().unwrap()]).await;
    mark
}

async fn start(keys: Value) -> (Gateway, String) {
    let mut gw = Gateway::prepare().await;
    let mark = install(&gw, keys).await;
    gw.run().await;
    (gw, mark)
}

async fn succeed(gw: &Gateway, words: &[&str]) -> String {
    let output = gw.cli(words).await;
    assert!(output.ok, "{}", output.text);
    output.text
}

/// As `Gateway::configure`, but keeping what `talaria plugins` has written.
fn configure(gw: &Gateway, changes: Value) {
    let mut config: Value = serde_yaml::from_str(&gw.read("config.yaml")).unwrap();
    merge(&mut config, changes);
    gw.write("config.yaml", serde_yaml::to_string(&config).unwrap());
}

async fn reloading(gw: &Gateway, words: &[&str]) {
    let reloads = gw.reloads();
    succeed(gw, words).await;
    gw.until("it has reloaded", || gw.reloads() > reloads).await;
}

fn data(gw: &Gateway, file: &str) -> String {
    fs::read_to_string(gw.home().join("plugin-data/probe").join(file)).unwrap_or_default()
}

fn processes(mark: &str) -> usize {
    let lines =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
    lines.filter(|line| String::from_utf8_lossy(line).contains(mark)).count()
}

async fn last_fate(gw: &Gateway) -> String {
    let row = gw.why().await.pop().unwrap();
    ["fate", "stage", "reason", "fix"].map(|key| row[key].as_str().unwrap()).join(" | ")
}

async fn evaluate(gw: &Gateway, code: &str) -> String {
    gw.use_tool(dm(OWNER, "go"), "mcp__probe__evaluate", json!({"code": code})).await
}

#[tokio::test]
async fn a_new_plugin_works_once_it_is_accepted_and_stops_when_disabled() {
    let (gw, scratch) = (Gateway::start().await, tempfile::tempdir().unwrap());
    let folder = scratch.path().join("hello").display().to_string();
    succeed(&gw, &["plugins", "new", &folder]).await;
    let unasked = gw.cli(&["plugins", "install", &folder]).await;
    assert!(!unasked.ok);
    assert_has(unasked.text, &["offer tools", "answer /roll", "guard message", "--yes"]);
    assert_has(succeed(&gw, &["plugins", "list"]).await, &["No plugin"]);

    reloading(&gw, &["plugins", "install", "--yes", &folder]).await;
    assert_has(succeed(&gw, &["plugins", "list"]).await, &["hello (enabled)"]);
    assert_has(&gw.ask(dm(OWNER, "/roll")).await[0], &["You rolled"]);
    assert_has(&gw.ask(dm(OWNER, "/help")).await[0], &["/roll — Roll a die"]);
    let found = gw.use_tool(dm(OWNER, "go"), "tool_search", json!({"query": "hello count words roll hook"})).await;
    assert_has(&found, &["mcp__hello__count_words"]);
    assert_lacks(found, &["hook_message", "command_roll"]);
    assert!(gw.use_tool(dm(OWNER, "go"), "mcp__hello__count_words", json!({"text": "a b c"})).await.ends_with("\n3"));
    assert_has(gw.use_tool(dm(OWNER, "go"), "mcp__hello__command_roll", json!({})).await, &["there is no tool"]);
    assert_has(gw.use_tool(dm(ANA, "go"), "mcp__hello__count_words", json!({"text": "a"})).await, &["for owners"]);
    gw.ask(dm(ANA, "my password is hunter2")).await;
    assert_has(last_fate(&gw).await, &["refused | hook", "it holds a password"]);

    reloading(&gw, &["plugins", "disable", "hello"]).await;
    assert_lacks(&gw.ask(dm(OWNER, "/roll")).await[0], &["You rolled"]);
    reloading(&gw, &["plugins", "enable", "hello"]).await;
    assert_has(&gw.ask(dm(OWNER, "/roll")).await[0], &["You rolled"]);
}

#[tokio::test]
async fn a_manifest_that_asks_for_more_does_not_run_until_accepted_and_its_guard_blocks_meanwhile() {
    let mut gw = Gateway::prepare().await;
    install(&gw, json!({"hooks": {"message": "guard"}})).await;
    let mut manifest: Value = serde_json::from_str(&gw.read("plugins/probe/plugin.yaml")).unwrap();
    manifest["secrets"] = json!(["MODEL_API_KEY"]);
    gw.write("plugins/probe/plugin.yaml", manifest.to_string());
    gw.run().await;
    gw.ask(dm(ANA, "hello")).await;
    assert_has(last_fate(&gw).await, &["refused | hook", "use the secret MODEL_API_KEY", "plugins enable probe"]);
    assert_eq!((gw.model.count(), data(&gw, "seen").as_str()), (0, ""));
    assert_has(gw.cli(&["plugins", "list"]).await.text, &["probe (cannot run)"]);
    assert!(!gw.cli(&["plugins", "enable", "probe"]).await.ok);

    reloading(&gw, &["plugins", "enable", "--yes", "probe"]).await;
    gw.ask(dm(ANA, "hello")).await;
    assert_eq!(gw.model.count(), 1);
}

#[tokio::test]
async fn a_bad_manifest_is_refused_with_its_fault() {
    let (gw, source) = (Gateway::prepare().await, tempfile::tempdir().unwrap());
    for (manifest, fault) in [
        ("name: ../up", "cannot name a plugin"),
        ("name: a\ntools: true", "no `command`"),
        ("name: a\nhook: {}", "unknown field `hook`"),
        ("name: a\ncommand: x\nhooks: {start: guard}", "before_model"),
        ("name: a\ncommand: x\ncommands: {stop: Stops}", "built-in command"),
        ("name: telegram\ncommand: x\nplatform: {max_bytes: 100}", "built-in platform"),
        ("name: a\nsandbox: {read: ['/${MODEL_API_KEY}']}", "holds `${`"),
    ] {
        fs::write(source.path().join("plugin.yaml"), manifest).unwrap();
        let output = gw.cli(&["plugins", "install", "--yes", source.path().to_str().unwrap()]).await;
        assert!(!output.ok, "{manifest}");
        assert_has(output.text, &[fault]);
    }
    assert_eq!(fs::read_dir(gw.home().join("plugins")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_plugin_has_only_the_paths_hosts_and_secrets_that_it_declares() {
    let page = || serve(axum::Router::new().fallback(async || "the page"));
    let (listed, unlisted, folders) = (page().await, page().await, [(); 2].map(|()| tempfile::tempdir().unwrap()));
    folders.iter().for_each(|folder| fs::write(folder.path().join("file"), "its content").unwrap());
    let mut gw = Gateway::prepare().await;
    gw.add_secret("PROBE_TOKEN", "a-token-for-the-probe");
    let sandbox = json!({"read": [folders[0].path()], "hosts": [listed.strip_prefix("http://")]});
    install(&gw, json!({"tools": true, "secrets": ["PROBE_TOKEN"], "sandbox": sandbox})).await;
    gw.run().await;

    let names = evaluate(&gw, "list(os.environ)").await;
    assert_has(&names, &["PROBE_TOKEN"]);
    assert_lacks(names, &["MODEL_API_KEY", "TELEGRAM_BOT_TOKEN"]);
    let read = |path: std::path::PathBuf| format!("open({path:?}).read()");
    assert_has(evaluate(&gw, &read(folders[0].path().join("file"))).await, &["its content"]);
    assert_has(evaluate(&gw, &read(folders[1].path().join("file"))).await, &["Error"]);
    assert_has(evaluate(&gw, &read(gw.home().join("config.yaml"))).await, &["Error"]);
    assert_has(evaluate(&gw, "open('plugin.yaml', 'a')").await, &["Error"]);
    assert_has(evaluate(&gw, &format!("urlopen({listed:?}).read()")).await, &["the page"]);
    assert_has(evaluate(&gw, &format!("urlopen({unlisted:?}).read()")).await, &["403"]);
}

#[test]
fn a_plugin_without_the_internet_is_allowed_no_public_address() {
    use talaria::sandbox::Hosts;
    // This only asks the rule, and connects nowhere.
    let (address, hosts) =
        ("93.184.215.14:443".parse().unwrap(), Hosts(vec![Hosts::NO_OTHERS.into(), "a.test".into()]));
    assert!(Hosts::default().allows("b.test", address));
    assert!(hosts.allows("a.test", address) && !hosts.allows("b.test", address));
}

#[tokio::test]
async fn a_plugin_adds_skills() {
    let (gw, _) = start(json!({"skills": true, "command": null})).await;
    gw.ask(dm(ANA, "/brew")).await;
    assert_has(gw.model.last().said(), &["Steep it for three minutes."]);
    let command = format!("cat {0}/skills/brew/SKILL.md {0}/probe.py", gw.home().join("plugins/probe").display());
    let shown = gw.use_tool(dm(OWNER, "go"), "terminal", json!({"command": command})).await;
    assert_has(&shown, &["Steep it"]);
    assert_lacks(shown, &["misbehave"]);
}

#[tokio::test]
async fn a_command_is_for_owners_unless_granted_and_never_runs_twice() {
    let mut gw = Gateway::prepare().await;
    install(&gw, json!({"commands": {"shout": "Shouts"}})).await;
    configure(&gw, json!({"permissions": {"allow": [{"tool": "/shout", "person": format!("telegram:{ANA}")}]}}));
    gw.run().await;
    assert_eq!(gw.ask(dm(ANA, "/shout hi there")).await, ["HI THERE from telegram:1002"]);
    assert_eq!(gw.ask(in_group(OWNER, "/shout hi")).await, ["HI from telegram:1001"]);
    gw.ask(dm(BEN, "/plugin shout hi")).await;
    assert_has(last_fate(&gw).await, &["refused | command", "{tool: /shout"]);

    gw.telegram.post(dm(OWNER, "/shout hang"));
    gw.until("it runs", || data(&gw, "shouts") == "xxx").await;
    gw.crash_and_restart().await;
    gw.settle().await;
    assert_has(last_fate(&gw).await, &["failed | command", "not run twice"]);
    assert_eq!((data(&gw, "shouts").as_str(), gw.model.count()), ("xxx", 0));
}

#[tokio::test]
async fn a_plugin_that_dies_floods_or_hangs_costs_only_itself_and_leaves_no_process() {
    let (mut gw, mark) = start(json!({"commands": {"shout": "Shouts"}})).await;
    gw.ask(dm(OWNER, "/shout die")).await;
    assert_has(last_fate(&gw).await, &["failed | command", "code 3"]);
    assert_has(&gw.ask(dm(OWNER, "/shout again")).await[0], &["AGAIN"]);

    gw.telegram.post_all([dm(OWNER, "/shout hang"), in_group(OWNER, "/shout flood")]);
    gw.until("both run", || data(&gw, "shouts") == "xxxx" && processes(&mark) >= 2).await;
    gw.telegram.post(dm(ANA, "hello"));
    gw.until("another chat is answered", || gw.telegram.count(ANA) == 1).await;
    gw.stop().await;
    gw.until("no process is left", || processes(&mark) == 0).await;
}
