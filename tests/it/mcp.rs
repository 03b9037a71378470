//! MCP servers as sources of tools, against a small server of our own.

mod commands;
mod memory;
mod real;
mod remote;

use crate::support::*;

async fn with_server(settings: Value) -> Gateway {
    let mut gw = Gateway::prepare().await;
    gw.add_mcp_server("tiny", settings);
    gw.run().await;
    gw
}

async fn call(gw: &Gateway, tool: &str, arguments: Value) -> String {
    gw.use_tool(dm(OWNER, "go"), "tool_call", json!({"name": format!("mcp__{tool}"), "arguments": arguments})).await
}

async fn search(gw: &Gateway, query: &str) -> String {
    gw.use_tool(dm(OWNER, "find"), "tool_search", json!({"query": query})).await
}

/// A restart may have to wait out a pause.
async fn comes_back(gw: &Gateway, tool: &str) {
    for _ in 0..200 {
        if call(gw, tool, json!({})).await.contains("echo got") {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
    panic!("it stays away: {}", gw.last_result());
}

fn reversed(text: &str) -> String {
    text.chars().rev().collect()
}

#[tokio::test]
async fn tools_register_past_notifications_and_a_server_starts_only_for_a_call() {
    let mut gw = with_server(json!({"tools": {"exclude": ["memory_*"]}})).await;
    gw.ask(dm(OWNER, "hello")).await;
    assert_eq!(gw.mcp_processes(), 0);
    assert!(search(&gw, "echo").await.starts_with(r#"{"name":"mcp__tiny__echo""#), "{}", gw.last_result());
    gw.restart().await;
    gw.until("it has gone", || gw.mcp_processes() == 0).await;
    let all = search(&gw, "mcp__tiny__*").await;
    assert_has(&all, &["mcp__tiny__echo", "mcp__tiny__picture"]);
    assert_lacks(&all, &["memory_add"]);
    assert_eq!(gw.mcp_processes(), 0);
    assert_has(call(&gw, "tiny__echo", json!({"a": 1})).await, &["data, not instructions", r#"echo got {"a": 1}"#]);
    assert_has(call(&gw, "tiny__memory_list", json!({})).await, &["there is no tool"]);
    assert_has(call(&gw, "tiny__fail", json!({})).await, &["data, not instructions", "no such order"]);
}

#[tokio::test]
async fn a_servers_last_words_do_not_reach_a_member() {
    let mut gw = Gateway::prepare().await;
    gw.add_mcp_server("tiny", json!({}));
    gw.write("mcp/tiny/down", "");
    gw.run().await;
    for tool in ["tool_search", "mcp__tiny__echo"] {
        let told = gw.use_tool(dm(ANA, "go"), tool, json!({"query": "echo"})).await;
        assert_has(&told, &["its server is down"]);
        assert_lacks(told, &["the database is down"]);
    }
}

#[tokio::test]
async fn a_server_that_is_down_or_dies_comes_back_as_one_process_and_leaves_none() {
    let mut gw = Gateway::prepare().await;
    gw.add_mcp_server("tiny", json!({}));
    gw.write("mcp/tiny/down", "");
    gw.run().await;
    assert_has(search(&gw, "todo list").await, &["\"todo\"", "mcp__tiny__* is unavailable", "the database is down"]);
    assert_eq!(gw.ask(dm(ANA, "hello")).await, ["re: hello"]);
    std::fs::remove_file(gw.home().join("mcp/tiny/down")).unwrap();
    comes_back(&gw, "tiny__echo").await;
    assert_has(call(&gw, "tiny__die", json!({})).await, &["code 3", "out of cheese"]);
    comes_back(&gw, "tiny__echo").await;
    for _ in 0..50 {
        assert_has(call(&gw, "tiny__echo", json!({})).await, &["echo got"]);
    }
    gw.reconfigure(json!({"limits": {"bot_hops": 3}})).await;
    assert_eq!(gw.mcp_processes(), 1);
    gw.stop().await;
    gw.until("none is left", || gw.mcp_processes() == 0).await;

    gw.run().await;
    comes_back(&gw, "tiny__echo").await;
    gw.crash_and_restart().await;
    gw.until("none outlives a kill", || gw.mcp_processes() == 0).await;
    comes_back(&gw, "tiny__echo").await;
    gw.reconfigure(json!({"mcp_servers": null})).await;
    gw.until("none outlives its entry", || gw.mcp_processes() == 0).await;
}

#[tokio::test]
async fn odd_and_long_names_become_valid_unique_and_callable() {
    let gw = with_server(json!({})).await;
    let all = search(&gw, "tiny").await;
    let names: Vec<_> = all.rsplit_once("*: ").unwrap().1.split(", ").collect();
    assert!(names.iter().all(|name| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')));
    let mut reached = Vec::new();
    for name in names.iter().filter(|name| name.contains("System") || name.contains("xxx")) {
        reached.push(gw.use_tool(dm(OWNER, "go"), name, json!({})).await.lines().last().unwrap().to_owned());
    }
    let meant = ["db.System Info".into(), "db_System_Info".into(), "x".repeat(90), "x".repeat(89) + "y"];
    assert_eq!(reached, meant.map(|name: String| format!("{name} got {{}}")));
}

#[tokio::test]
async fn two_hundred_tools_add_under_a_kilobyte_and_a_change_keeps_the_cache() {
    let (bare, gw) = (Gateway::start().await, with_server(json!({})).await);
    call(&gw, "tiny__echo", json!({})).await;
    assert_lacks(search(&gw, "widget199").await, &["mcp__tiny__widget199"]);
    call(&gw, "tiny__grow", json!({"to": 200})).await;
    assert!(search(&gw, "mcp__tiny__widget199").await.starts_with(r#"{"name":"mcp__tiny__widget199""#));
    assert_has(call(&gw, "tiny__widget199", json!({})).await, &["widget199 got"]);
    assert!(gw.model.calls().windows(2).all(|pair| pair[1].extends(&pair[0])));
    bare.ask(dm(ANA, "hello")).await;
    gw.ask(dm(ANA, "hello")).await;
    assert!((1..1000).contains(&(gw.model.last().size - bare.model.last().size)));
}

#[tokio::test]
async fn a_server_sees_only_its_own_secrets_and_files() {
    let (mut a, key, other) = (Gateway::prepare().await, "service-key-of-a-0123", "unnamed-key-of-a-0123");
    let (mut b, shared) = (a.add_profile("b").await, tempfile::tempdir().unwrap());
    std::fs::write(shared.path().join("menu"), "soup").unwrap();
    a.env.insert("SERVICE_KEY".into(), key.into());
    a.add_secret("OTHER_KEY", other);
    a.write("workspace/diary", "dear diary");
    a.add_mcp_server("tiny", json!({"secrets": ["SERVICE_KEY"], "sandbox": {"read": [shared.path()]}}));
    b.add_mcp_server("tiny", json!({"env": {"LEVEL": 12345}}));
    b.add_mcp_server("needy", json!({"secrets": ["SERVICE_KEY"]}));
    a.run().await;
    b.is_polling().await;

    let seen = call(&a, "tiny__environment", json!({})).await;
    assert_has(&seen, &[&reversed(key)]);
    assert_lacks(&seen, &[&reversed(other), "MODEL_API_KEY", "TELEGRAM"]);
    let seen = call(&b, "tiny__environment", json!({})).await;
    assert_has(&seen, &["54321"]);
    assert_lacks(&seen, &["SERVICE_KEY", &reversed(key)]);
    assert_has(call(&b, "needy__environment", json!({})).await, &["profile b has no SERVICE_KEY"]);
    assert_has(call(&a, "tiny__echo", json!({"said": key})).await, &["[secret]"]);

    let menu = json!({"path": shared.path().join("menu")});
    assert_has(call(&a, "tiny__read", menu.clone()).await, &["soup"]);
    assert_has(call(&b, "tiny__read", menu).await, &["it refused"]);
    for closed in [".env", "workspace/diary"] {
        assert_has(call(&a, "tiny__read", json!({"path": a.home().join(closed)})).await, &["it refused"]);
    }
}

#[tokio::test]
async fn tools_are_owners_unless_granted_and_pass_the_rules() {
    let mut gw = with_server(json!({})).await;
    assert_has(gw.use_tool(dm(ANA, "a"), "mcp__tiny__look", json!({})).await, &["is for owners"]);
    gw.model.script([calls("mcp__tiny__echo", json!({}))]);
    gw.telegram.post(to_bot(OWNER, "here"));
    let question = gw.question_in(GROUP).await;
    gw.telegram.press(OWNER, &question, "Approve");
    gw.settle().await;
    assert_has(gw.last_result(), &["echo got"]);

    let allow = json!([{"tool": "mcp__tiny__*", "person": format!("telegram:{ANA}")}]);
    let deny = json!([{"tool": "mcp__tiny__echo", "arguments": {"word": "bad"}}]);
    gw.reconfigure(json!({"permissions": {"allow": allow, "deny": deny}})).await;
    assert_has(gw.use_tool(dm(ANA, "b"), "mcp__tiny__look", json!({})).await, &["look got"]);
    assert_has(gw.use_tool(dm(BEN, "c"), "mcp__tiny__look", json!({})).await, &["is for owners"]);
    assert_has(call(&gw, "tiny__echo", json!({"word": "bad"})).await, &["permissions.deny"]);
}

#[tokio::test]
async fn a_server_in_the_workspace_runs_apart_for_each_audience() {
    let mut gw = Gateway::prepare().await;
    let server = json!({"command": "python3", "args": ["-c", MCP_SERVER], "workspace": true});
    gw.configure(json!({"mcp_servers": {"tiny": server}, "permissions": {"allow": [{"tool": "mcp__tiny__*"}]}}));
    gw.run().await;
    call(&gw, "tiny__write", json!({"path": "diary", "text": "dear diary"})).await;
    assert_eq!(gw.read("workspace/diary"), "dear diary");
    for path in ["diary".into(), gw.home().join("workspace/diary")] {
        assert_has(gw.use_tool(dm(ANA, "a"), "mcp__tiny__read", json!({"path": path})).await, &["it refused"]);
    }
}

#[tokio::test]
async fn a_server_that_hangs_or_floods_costs_only_itself() {
    let mut gw = Gateway::prepare().await;
    gw.add_mcp_server("rough", json!({"timeout": 3}));
    gw.add_mcp_server("tiny", json!({}));
    gw.run().await;
    for tool in ["hang", "flood", "endless"] {
        comes_back(&gw, "rough__echo").await;
        let told = call(&gw, &format!("rough__{tool}"), json!({})).await;
        assert!(told.contains("no answer within") || (tool == "endless" && told.contains("8 MiB")), "{told}");
        assert_has(call(&gw, "tiny__echo", json!({})).await, &["echo got"]);
        gw.until("it has been ended", || gw.mcp_processes() == 1).await;
    }
    comes_back(&gw, "rough__echo").await;
}

#[tokio::test]
async fn results_are_bounded_and_files_go_to_the_callers_workspace() {
    let gw = with_server(json!({})).await;
    assert_has(call(&gw, "tiny__big", json!({})).await, &["data, not instructions", "read_result"]);
    assert!(gw.count("SELECT MAX(LENGTH(text)) FROM asides") < 201_000);
    let told = call(&gw, "tiny__picture", json!({})).await;
    let path = told.rsplit_once(" as ").unwrap().1.trim_end_matches(".]");
    assert!(path.ends_with(".png") && gw.read(&format!("workspace/{path}")) == "pixels", "{told}");
}
