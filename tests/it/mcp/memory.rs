//! Notes kept by a server, and one that ignores scopes at that.

use super::*;

async fn with_keeper() -> Gateway {
    let mut gw = Gateway::prepare().await;
    gw.add_mcp_server("notes", json!({}));
    gw.configure(json!({"memory_server": "notes"}));
    gw.run().await;
    gw.use_tool(dm(ANA, "note it"), "memory", json!({"action": "add", "content": "the locker code is zebra"})).await;
    gw
}

#[tokio::test]
async fn notes_are_kept_there_found_forgotten_and_shown_to_no_other_audience() {
    let gw = with_keeper().await;
    assert_has(gw.read("mcp/notes/notes.json"), &["zebra", "default/person:telegram:1002"]);
    assert_eq!(gw.count("SELECT COUNT(*) FROM notes"), 0);

    gw.use_tool(dm(BEN, "my locker code"), "session_search", json!({"query": "locker"})).await;
    assert_lacks(gw.model.last().everything(), &["zebra"]);
    assert_lacks(gw.ask(dm(BEN, "/memory")).await.concat(), &["zebra"]);
    assert_has(call(&gw, "notes__memory_list", json!({})).await, &["there is no tool"]);

    gw.ask(dm(ANA, "/new")).await;
    gw.ask(dm(ANA, "hello")).await;
    assert_has(gw.model.last().system, &["zebra"]);
    assert_has(gw.ask(dm(ANA, "/memory locker")).await.concat(), &["zebra"]);
    gw.ask(dm(ANA, "/forget locker")).await;
    gw.ask(dm(ANA, "hello")).await;
    assert_lacks(gw.model.last().everything() + &gw.read("mcp/notes/notes.json"), &["zebra"]);
}

#[tokio::test]
async fn chat_goes_on_while_the_keeper_is_down() {
    let gw = with_keeper().await;
    gw.write("mcp/notes/down", "");
    assert_eq!(gw.ask(dm(BEN, "hello")).await, ["re: hello"]);
    assert_has(gw.ask(dm(ANA, "/forget locker")).await.concat(), &["that is not done"]);
    let told = gw.use_tool(dm(ANA, "more"), "memory", json!({"action": "add", "content": "tea"})).await;
    assert_has(told, &["the memory server notes has failed"]);
}
