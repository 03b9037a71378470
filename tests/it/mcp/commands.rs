//! `talaria mcp`, and what the config may say.

use std::io::Write;

use super::*;

#[tokio::test]
async fn servers_are_added_tried_listed_and_removed() {
    let gw = Gateway::prepare().await;
    gw.write("mcp/my-db/server.py", MCP_SERVER);
    let added = gw.cli(&["mcp", "add", "my-db", "--env", "A=1", "--", "python3", "server.py", "it's; $odd"]).await;
    assert!(added.ok && added.text.contains("mcp__my_db__echo"), "{}", added.text);
    assert_has(gw.cli(&["mcp", "list"]).await.text, &["my-db: python3 server.py it's; $odd (21 tools)"]);
    assert_has(gw.cli(&["mcp", "add", "my-db", "--", "true"]).await.text, &["already"]);
    assert_has(gw.cli(&["mcp", "add", "my_db", "--", "true"]).await.text, &["too like", "nothing has been changed"]);
    assert_has(gw.cli(&["mcp", "add", "../up", "--", "true"]).await.text, &["letters and digits"]);

    let lost = gw.cli(&["mcp", "add", "lost", "--", "no-such-program"]).await;
    assert!(!lost.ok && lost.text.contains("install its command"), "{}", lost.text);
    assert_has(gw.cli(&["doctor"]).await.text, &["✓ MCP server my-db: 21 tools", "✗ MCP server lost"]);
    for name in ["lost", "my-db"] {
        assert_has(gw.cli(&["mcp", "remove", name]).await.text, &["Removed"]);
    }
    assert_has(gw.cli(&["mcp", "list"]).await.text, &["no MCP servers"]);
    assert!(!gw.cli(&["mcp", "test", "my-db"]).await.ok);
}

#[tokio::test]
async fn bad_settings_are_named() {
    for (server, fault) in [
        (json!({"comand": "x"}), "unknown field `comand`"),
        (json!({"args": ["x"]}), "either a `command` or a `url`"),
        (json!({"url": "ftp://example.org"}), "http://"),
        (json!({"url": "https://example.org/sse", "transport": "sse"}), "streamable HTTP"),
        (json!({"url": "https://example.org", "secrets": ["A"]}), "go with a `command`"),
        (json!({"command": "x", "workspace": true, "secrets": ["A"]}), "can steer"),
        (json!({"command": "x", "sandbox": {"read": ["notes"]}}), "must begin with /"),
    ] {
        let mut gw = Gateway::prepare().await;
        gw.configure(json!({"mcp_servers": {"one": server}}));
        assert_has(gw.cli(&["config", "check"]).await.text, &["mcp_servers.one", fault]);
    }
    let mut gw = Gateway::prepare().await;
    gw.configure(
        json!({"mcp_servers": {"one": {"command": "x"}}, "permissions": {"deny": [{"tool": "mcp__one__a-b"}]}}),
    );
    assert_has(gw.cli(&["config", "check"]).await.text, &["would never match"]);
}

#[tokio::test]
async fn serve_offers_messaging_search_and_jobs_as_the_owner() {
    let gw = Gateway::start().await;
    gw.ask(dm(OWNER, "the boiler is due on Friday")).await;
    gw.ask(dm(ANA, "my boiler is a secret")).await;
    let mut input = tempfile::NamedTempFile::new().unwrap();
    writeln!(input, "not JSON").unwrap();
    for (id, (name, arguments)) in [
        ("session_search", json!({"query": "boiler"})),
        ("list_chats", json!({})),
        ("send_message", json!({"target": format!("telegram:{ANA}"), "message": "Built."})),
        ("cronjob", json!({"action": "create", "schedule": "2h", "message": "Stretch"})),
        ("send_message", json!({"message": " "})),
    ]
    .into_iter()
    .enumerate()
    {
        let params = json!({"name": name, "arguments": arguments});
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})).unwrap();
    }
    let mut command = gw.command(&["mcp", "serve"]);
    command.stdin(input.reopen().unwrap());
    let printed = output_of(command).await.stdout;
    let answers: Vec<_> = printed.lines().collect();
    assert_has(answers[0], &["-32700"]);
    assert_has(answers[1], &["due on Friday"]);
    assert_lacks(answers[1], &["a secret"]);
    assert_has(answers[2], &["telegram:1002"]);
    assert_has(answers[5], &["\"isError\":true"]);
    gw.until("it is delivered", || gw.telegram.last(ANA).text == "Built.").await;
    assert_has(gw.cli(&["cron", "list"]).await.text, &["Stretch"]);
}
