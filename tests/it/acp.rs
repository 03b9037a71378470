//! `talaria acp`, spoken to by hand and by the official SDK.

use std::process::{Command, Stdio};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use crate::chat::asking_before_todo;
use crate::support::*;

struct Editor {
    agent: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Editor {
    fn start(gw: &Gateway) -> Self {
        let mut command = tokio::process::Command::from(gw.command(&["acp"]));
        let mut agent = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        Self { lines: BufReader::new(agent.stdout.take().unwrap()).lines(), agent }
    }

    /// Returns the next message that has an id.
    async fn write(&mut self, line: impl std::fmt::Display) -> Value {
        self.agent.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
        loop {
            let message: Value = serde_json::from_str(&self.lines.next_line().await.unwrap().unwrap()).unwrap();
            if message.get("id").is_some() {
                return message;
            }
        }
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        self.write(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).await
    }

    async fn session_in(&mut self, cwd: &std::path::Path) -> Value {
        self.call("session/new", json!({"cwd": cwd, "mcpServers": []})).await["result"]["sessionId"].clone()
    }
}

#[tokio::test]
async fn bad_requests_get_errors_and_the_agent_goes_on() {
    let gw = asking_before_todo().await;
    let mut editor = Editor::start(&gw);
    assert_eq!(editor.write("{").await["error"]["code"], -32700);
    assert_eq!(editor.write("7").await["error"]["code"], -32600);
    let id = editor.session_in(&gw.home()).await;
    let image = json!([{"type": "image", "data": "?", "mimeType": "image/png"}]);
    for (method, params, code) in [
        ("session/dance", json!({}), -32601),
        ("session/new", json!({"cwd": "here"}), -32602),
        ("session/load", json!({"sessionId": "editor-none", "cwd": "/"}), -32002),
        ("session/load", json!({"sessionId": "../daemon", "cwd": "/"}), -32002),
        ("session/prompt", json!({"sessionId": id, "prompt": []}), -32602),
        ("session/prompt", json!({"sessionId": id, "prompt": image}), -32602),
    ] {
        assert_eq!(editor.call(method, params).await["error"]["code"], code, "{method}");
    }
    let taken = Editor::start(&gw).call("session/load", json!({"sessionId": id, "cwd": "/"})).await;
    assert_has(taken.to_string(), &["open in another editor"]);

    gw.model.script([calls("todo", json!({}))]);
    let prompt = json!({"sessionId": id, "prompt": [{"type": "text", "text": "list"}]});
    let question = editor.call("session/prompt", prompt).await;
    let broken = json!({"jsonrpc": "2.0", "id": question["id"], "error": {"code": -32603, "message": "broken"}});
    assert_eq!(editor.write(broken).await["result"]["stopReason"], "end_turn");
    assert_has(gw.last_result(), &["denied"]);
    drop(editor.agent.stdin.take());
    assert!(editor.agent.wait().await.unwrap().success());
}

#[tokio::test]
async fn a_linked_file_is_read_only_within_the_project_and_outside_the_home() {
    let (gw, elsewhere) = (Gateway::prepare().await, tempfile::tempdir().unwrap());
    let project = gw.home().parent().unwrap().to_owned();
    std::fs::write(project.join("page.html"), "<b>inside</b>").unwrap();
    std::fs::write(elsewhere.path().join("other"), "far away").unwrap();
    std::os::unix::fs::symlink(elsewhere.path().join("other"), project.join("link")).unwrap();
    let link =
        |name| json!({"type": "resource_link", "name": name, "uri": format!("file://{}/{name}", project.display())});
    let mut editor = Editor::start(&gw);
    let id = editor.session_in(&project).await;
    editor
        .call("session/prompt", json!({"sessionId": id, "prompt": (["page.html", "link", "home/.env"].map(link))}))
        .await;
    assert_has(gw.model.last().said(), &["<b>inside</b>", "home/.env"]);
    assert_lacks(gw.model.last().said(), &["far away", "MODEL_API_KEY"]);
}

#[tokio::test]
#[ignore = "needs the Python package agent-client-protocol, in ACP_PYTHON"]
async fn sdk_prompts_approves_cancels_and_loads() {
    let gw = asking_before_todo().await;
    gw.model.script([
        says("A **red** ").says("dot."),
        says("Looking.").calls("todo", json!({})),
        says("Empty."),
        calls("todo", json!({})),
        says("Denied, then."),
        calls("todo", json!({})),
        says("Slowly").waits(&Gate::shut()),
        fails(Trouble::BadKey),
        says("Back."),
    ]);
    let mut picture = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(32, 32).write_to(&mut picture, image::ImageFormat::Png).unwrap();
    gw.write("dot.png", picture.into_inner());
    let mut client = Command::new(std::env::var("ACP_PYTHON").unwrap());
    client.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/acp/client.py"));
    client.arg(env!("CARGO_BIN_EXE_talaria")).arg(gw.home());
    let output = output_of(client).await;
    assert!(output.ok && output.text.is_empty(), "{}", output.text);

    let calls = gw.model.calls();
    assert!(matches!(calls[0].messages[0], Heard::User { images: 1, .. }));
    assert_has(calls[0].said(), &["What is this?", "file:///project/main.rs", "fn main() {}"]);
    assert_has(calls[4].results().concat(), &["[]", "denied"]);
    assert!(calls.len() == 9 && calls[8].extends(&calls[4]));
}
