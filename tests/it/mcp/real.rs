//! The reference servers, the official Python SDK, `npx` and `uvx`. `.ci/mcp` installs them in `MCP_TOOLS`.

use std::path::PathBuf;
use std::process::Stdio;

use super::*;

fn installed(path: &str) -> PathBuf {
    PathBuf::from(std::env::var("MCP_TOOLS").unwrap()).join(path)
}

fn reference(name: &str) -> PathBuf {
    installed(&format!("node_modules/@modelcontextprotocol/server-{name}/dist/index.js"))
}

async fn with(servers: Value) -> Gateway {
    let mut gw = Gateway::prepare().await;
    gw.env.insert(
        "PATH".into(),
        format!("{}:/usr/bin:{}", installed("venv/bin").display(), std::env::var("PATH").unwrap()),
    );
    gw.configure(json!({"mcp_servers": servers}));
    gw.run().await;
    gw
}

async fn everything_works(gw: &Gateway) {
    assert_has(search(gw, "sum of two numbers").await, &["mcp__all__get_sum"]);
    assert_has(call(gw, "all__get_sum", json!({"a": 2, "b": 40})).await, &["42"]);
    assert_has(call(gw, "all__get_tiny_image", json!({})).await, &["image/png is saved"]);
    let listed = call(gw, "all__list_resources", json!({})).await;
    let first: Value = serde_json::from_str(listed.lines().nth(1).unwrap()).unwrap();
    assert_has(call(gw, "all__read_resource", json!({"uri": first["uri"]})).await, &["not instructions.]\n#"]);
    assert_has(call(gw, "all__list_prompts", json!({})).await, &["args-prompt"]);
    let prompt = json!({"name": "args-prompt", "arguments": {"city": "Oslo"}});
    assert_has(call(gw, "all__get_prompt", prompt).await, &["user:", "Oslo"]);
}

#[tokio::test]
#[ignore = "needs the reference servers; run .ci/mcp"]
async fn the_reference_servers_work_over_stdio() {
    let (folder, read) = (tempfile::tempdir().unwrap(), [installed("node_modules")]);
    let gw = with(json!({
        "all": {"command": "node", "args": [reference("everything")], "sandbox": {"read": read}},
        "files": {
            "command": "node", "args": [reference("filesystem"), folder.path()],
            "sandbox": {"read": read, "write": [folder.path()]},
        },
    }))
    .await;
    everything_works(&gw).await;
    let path = folder.path().join("list");
    call(&gw, "files__write_file", json!({"path": path, "content": "eggs"})).await;
    assert_eq!(std::fs::read_to_string(&path).unwrap_or_else(|_| gw.last_result()), "eggs");
    assert_has(call(&gw, "files__read_text_file", json!({"path": path})).await, &["eggs"]);
}

#[tokio::test]
#[ignore = "needs the reference servers; run .ci/mcp"]
async fn server_everything_works_over_http_and_across_its_restart() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let gw = with(json!({"all": {"url": format!("http://127.0.0.1:{port}/mcp")}})).await;
    for _ in 0..2 {
        let mut command = tokio::process::Command::new("node");
        command.arg(reference("everything")).arg("streamableHttp").env("PORT", port.to_string());
        let mut server = command.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        until("it listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
        // The first call after a restart finds its session gone.
        call(&gw, "all__echo", json!({"message": "anyone?"})).await;
        everything_works(&gw).await;
        server.kill().await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs npx and uvx; run .ci/mcp"]
async fn npx_and_uvx_download_and_run_a_server_in_the_sandbox() {
    const PACK: &str = r##"
import io, sys, tarfile, zipfile
server = sys.argv[1]
with tarfile.open("tiny.tgz", "w:gz") as tar:
    for name, text in {"package.json": '{"name": "tiny", "version": "1.0.0", "bin": "tiny.py"}', "tiny.py": server}.items():
        entry = tarfile.TarInfo("package/" + name)
        entry.size, entry.mode = len(text.encode()), 0o755
        tar.addfile(entry, io.BytesIO(text.encode()))
with zipfile.ZipFile("tiny-1.0-py3-none-any.whl", "w") as wheel:
    wheel.writestr("tiny.py", server)
    for name, text in {"METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n", "RECORD": "",
                       "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                       "entry_points.txt": "[console_scripts]\ntiny = tiny:main\n"}.items():
        wheel.writestr("tiny-1.0.dist-info/" + name, text)
"##;
    let folder = tempfile::tempdir().unwrap();
    assert!(
        std::process::Command::new("python3")
            .args(["-c", PACK, MCP_SERVER])
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    let routes = ["tiny.tgz", "tiny-1.0-py3-none-any.whl"].into_iter().fold(axum::Router::new(), |routes, name| {
        let bytes = std::fs::read(folder.path().join(name)).unwrap();
        routes.route(&format!("/{name}"), axum::routing::get(async move || bytes))
    });
    let url = serve(routes).await;
    let sandbox = json!({"hosts": [url.trim_start_matches("http://")]});
    let wheel = format!("{url}/tiny-1.0-py3-none-any.whl");
    let gw = with(json!({
        "js": {"command": "npx", "args": ["-y", "--registry", url, format!("{url}/tiny.tgz")], "sandbox": sandbox},
        "py": {"command": "uvx", "args": ["--no-index", "--no-python-downloads", "--from", wheel, "tiny"], "sandbox": sandbox},
    }))
    .await;
    assert_has(call(&gw, "js__echo", json!({})).await, &["echo got"]);
    assert_has(call(&gw, "py__echo", json!({})).await, &["echo got"]);
}

#[tokio::test]
#[ignore = "needs the Python SDK; run .ci/mcp"]
async fn the_python_sdk_uses_serve() {
    const CLIENT: &str = r#"
import asyncio, sys
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
async def main():
    server = StdioServerParameters(command=sys.argv[1], args=["mcp", "serve"], env={"TALARIA_HOME": sys.argv[2]})
    async with stdio_client(server) as (reader, writer), ClientSession(reader, writer) as session:
        await session.initialize()
        print(*[tool.name for tool in (await session.list_tools()).tools])
        for name, arguments in [("session_search", {"query": "boiler"}), ("send_message", {"message": "Built."}),
                                ("cronjob", {"action": "create", "schedule": "2h", "message": "Stretch"}), ("list_chats", None)]:
            print((await session.call_tool(name, arguments)).content[0].text)
asyncio.run(main())
"#;
    let gw = Gateway::start().await;
    gw.ask(dm(OWNER, "the boiler is due on Friday")).await;
    let mut command = std::process::Command::new(installed("venv/bin/python"));
    command.args(["-c", CLIENT, env!("CARGO_BIN_EXE_talaria")]).arg(gw.root());
    let output = output_of(command).await;
    assert!(output.ok, "{}", output.text);
    assert_has(
        output.stdout,
        &["send_message list_chats session_search cronjob", "Friday", "Stretch", "telegram:1001"],
    );
    gw.until("it is delivered", || gw.telegram.last(OWNER).text == "Built.").await;
}
