//! The `execute_code` tool, with this machine's Python.

use axum::Router;
use axum::response::Html;
use axum::routing::get;

use crate::support::*;
use crate::terminal::Sleeper;

fn script(code: &str) -> Answer {
    calls("execute_code", json!({ "code": code }))
}

async fn run(gw: &Gateway, code: &str) -> String {
    gw.use_tool(dm(OWNER, "run it"), "execute_code", json!({ "code": code })).await
}

#[tokio::test]
async fn both_tools_are_found_and_not_listed() {
    let gw = Gateway::start().await;
    for (query, tool) in [("run a python script", "execute_code"), ("sub-agents in parallel", "delegate_task")] {
        let found = gw.use_tool(dm(OWNER, "hello"), "tool_search", json!({ "query": query })).await;
        assert_has(found, &[&format!("\"name\":\"{tool}\"")]);
        assert!(!gw.model.last().tools.iter().any(|listed| listed == tool));
    }
    assert!(gw.model.calls()[0].size < 8000, "{}", gw.model.calls()[0].size);
}

#[tokio::test]
async fn a_script_calls_tools_as_hermes_shapes_them_and_only_its_output_is_seen() {
    let gw = Gateway::start().await;
    let code = r#"
from hermes_tools import terminal, read_file, write_file, patch, search_files, memory, no_such_tool
write_file("a.txt", "unseen" + "-茶\n" + "x\n" * 200_000)
print(patch("a.txt", "茶", "tea")["error"], end=" ")
page = read_file("a.txt", limit=2)
print(page["content"].endswith("-tea\n2|x"), page["total_lines"])
print([(match["path"], match["line"]) for match in search_files("tea$")["matches"]], search_files("*.txt", "files")["files"])
ran = terminal("echo " + shell_quote('{"a b": 1}') + "; exit 3")
print(json_parse(ran["output"]), ran["exit_code"])
print("No such file" in read_file("absent")["error"], "there is no tool" in no_such_tool()["error"])
if __name__ == "__main__":
    memory(target="memory", action="add", content="Likes oolong")
"#;
    let result =
        gw.use_tool(dm(OWNER, "go"), "tool_call", json!({"name": "execute_code", "arguments": {"code": code}})).await;
    assert_eq!(result, "None True 200001\n[('a.txt', 1)] ['a.txt']\n{'a b': 1} 3\nTrue True\n[exit code 0]");
    assert_lacks(gw.model.last().everything(), &["unseen-"]);
    assert_eq!(gw.count("SELECT COUNT(*) FROM notes"), 1);
    assert_has(gw.telegram.texts(OWNER).concat(), &["Likes oolong"]);
    assert_has(gw.cli(&["approvals"]).await.text, &["execute_code", "read_file", "search_files", "terminal", "memory"]);
}

#[tokio::test]
async fn inner_calls_are_logged_and_keep_to_prerequisites_as_wrapped_ones_do() {
    let gw = Gateway::start_with(json!({"guardrails": {"prerequisites": {"write_file": "todo"}}})).await;
    let write = || calls("tool_call", json!({"name": "write_file", "arguments": {"path": "b", "content": "x"}}));
    let code = r#"
from hermes_tools import *
from hermes_tools import todo
print(write_file("a", "too" + "-early")["error"], todo()["error"], write_file("a", "x")["error"])
terminal("echo $((6 * 7))-unprinted")"#;
    gw.model.script([write(), script(code), write()]);
    gw.ask(dm(OWNER, "go")).await;
    let asked = gw.model.last();
    assert_eq!(asked.results()[0], "Error: call todo first.");
    assert_has(asked.results()[1], &["call todo first. None None"]);
    assert_eq!(gw.read("workspace/b"), "x");
    assert_lacks(asked.everything(), &["too-early", "42-unprinted"]);
    for format in ["markdown", "jsonl"] {
        assert_has(gw.cli(&["sessions", "export", "--format", format]).await.text, &["too-early", "42-unprinted"]);
    }
}

#[tokio::test]
async fn a_secret_that_a_script_passes_to_a_tool_is_not_recorded() {
    let mut gw = Gateway::prepare().await;
    gw.add_secret("DEPLOY_TOKEN", "0123456789abcdef");
    gw.configure(json!({"terminal": {"env_passthrough": ["DEPLOY_TOKEN"]}}));
    gw.run().await;
    run(&gw, "import os\nfrom hermes_tools import terminal\nterminal('true ' + os.environ['DEPLOY_TOKEN'])").await;
    assert_has(gw.cli(&["approvals"]).await.text, &["true [secret]"]);
    assert_eq!(gw.count("SELECT COUNT(*) FROM events WHERE body LIKE '%true [secret]%'"), 1);
}

#[tokio::test]
async fn web_results_come_as_lists() {
    let hits = json!({"results": [
        {"title": "Tea", "url": "https://tea.example/", "content": null},
        {"title": "Rice", "url": "https://rice.example/", "content": "White"},
    ]});
    let pages = Router::new().route("/tea", get(async || Html("<h1>Tea</h1><p>It is hot.</p>")));
    let url = serve(pages.route("/search", get(async move || axum::Json(hits)))).await;
    let web = json!({"search": "searxng", "search_url": url});
    let gw = Gateway::start_with(json!({"web": web, "sandbox": {"hosts": [url.trim_start_matches("http://")]}})).await;
    let code = format!(
        r#"
from hermes_tools import *
print([(hit["title"], hit["url"], hit["description"]) for hit in web_search("food")["data"]["web"]])
tea, absent = web_extract(["{url}/tea", "{url}/absent"])["results"]
print("It is hot." in tea["content"], tea["error"], "404" in absent["error"])"#
    );
    assert_eq!(
        run(&gw, &code).await,
        "[('Tea', 'https://tea.example/', ''), ('Rice', 'https://rice.example/', 'White')]\nTrue None True\n[exit code 0]"
    );
}

#[tokio::test]
async fn threads_children_and_errors_do_not_disturb_the_calls() {
    let gw = Gateway::start().await;
    let code = r#"
import subprocess, sys
from concurrent.futures import ThreadPoolExecutor
from hermes_tools import write_file
noise = subprocess.Popen("while :; do printf .; done", shell=True)
list(ThreadPoolExecutor(4).map(lambda n: write_file(f"{n}.txt", str(n) * 50_000), range(8)))
noise.kill(), noise.wait()
print("\nwhole:", all(open(f"{n}.txt").read() == str(n) * 50_000 for n in range(8)), repr(sys.stdin.read()))
1 / 0"#;
    assert_has(run(&gw, code).await, &["whole: True ''", "line 9", "1 / 0", "ZeroDivisionError", "[exit code 1]"]);
    assert_has(run(&gw, "def").await, &["SyntaxError", "[exit code 1]"]);
}

#[tokio::test]
async fn each_inner_call_passes_the_gate_and_the_clock_stands_meanwhile() {
    let rules = json!({"deny": [{"tool": "write_file"}]});
    let gw = Gateway::start_with(json!({"permissions": rules, "code_execution": {"timeout": 3}})).await;
    gw.ask(dm(ANA, "hi")).await;
    gw.model.script([script(
        r#"
from hermes_tools import *
from hermes_tools import send_message, clarify, tool_call
print(write_file("a", "b")["error"], clarify(question="?")["error"])
print(tool_call(name="execute_code", arguments={"code": ""})["error"])
print(send_message(target="telegram:1002", message="from a script")["error"], terminal("sleep 3.1")["exit_code"])"#,
    )]);
    gw.telegram.post(dm(OWNER, "go"));
    let question = gw.question_in(OWNER).await;
    assert_has(&question.text, &["send_message", "from a script"]);
    assert_eq!(gw.telegram.count(ANA), 1);
    gw.telegram.press(OWNER, &question, "Approve");
    gw.settle().await;
    assert_has(gw.last_result(), &["permissions.deny", "cannot call clarify", "cannot call execute_code", "None 0"]);
    assert_eq!(gw.telegram.last(ANA).text, "from a script");
}

#[tokio::test]
async fn members_groups_plan_mode_and_a_ban_on_commands_hold() {
    let grant = json!({"tool": "execute_code", "person": format!("telegram:{ANA}")});
    let mut gw = Gateway::prepare().await;
    let groups = json!([{"id": GROUP, "tools": ["execute_code", "terminal"]}]);
    gw.configure(json!({"permissions": {"allow": [grant]}, "platforms": {"telegram": {"groups": groups}}}));
    gw.run().await;
    let code = json!({"code": "from hermes_tools import *\nprint(terminal('true')['error'], read_file('a')['error'])"});
    assert_has(gw.use_tool(dm(BEN, "go"), "execute_code", code.clone()).await, &["execute_code is for owners"]);
    let result = gw.use_tool(to_bot(ANA, "go"), "execute_code", code).await;
    assert_has(result, &["terminal is for owners", "read_file is not among this group's"]);
    gw.ask(dm(OWNER, "/plan")).await;
    assert_has(run(&gw, "print(1)").await, &["plan mode"]);
    gw.ask(dm(OWNER, "/plan off")).await;
    gw.reconfigure(json!({"permissions": {"deny": [{"tool": "terminal"}]}})).await;
    assert_has(run(&gw, "print(1)").await, &["permissions.deny"]);
}

#[tokio::test]
async fn time_calls_and_sizes_are_limited() {
    let mut gw = Gateway::start_with(json!({"code_execution": {"max_tool_calls": 2}})).await;
    let greedy = "from hermes_tools import todo\nfor n in range(9):\n    todo()\n    print('call', n)";
    let result = run(&gw, greedy).await;
    assert_has(&result, &["call 1", "[killed]", "code_execution.max_tool_calls"]);
    assert_lacks(result, &["call 2"]);
    let large =
        "from hermes_tools import *\nprint(write_file('a', 'x' * 9_000_000)['error'], write_file('a', 'x')['error'])";
    assert_has(run(&gw, large).await, &["8 MB of arguments None"]);
    assert_has(run(&gw, "print('x' * 5_000_000, 'end')").await, &["x end\n[exit code 0]"]);
    assert!(gw.count("SELECT MAX(length(text)) FROM asides") < 70_000);
    gw.reconfigure(json!({"code_execution": {"timeout": 1}})).await;
    assert_has(run(&gw, "import time\ntime.sleep(600)").await, &["[killed]", "code_execution.timeout"]);
}

#[tokio::test]
async fn stop_ends_a_script_and_a_crash_repeats_none_of_it() {
    let (mut gw, sleeper) = (Gateway::start().await, Sleeper::new());
    let code = format!(
        "import subprocess\nfrom hermes_tools import terminal\nterminal('echo once >> log')\n\
         subprocess.Popen('{sleeper}'.split())\nterminal('{sleeper}')"
    );
    for (is_a_crash, log) in [(false, "once\n"), (true, "once\nonce\n")] {
        gw.model.script([script(&code)]);
        gw.telegram.post(dm(OWNER, "go"));
        gw.until("both sleep", || sleeper.count() == 2).await;
        if is_a_crash {
            gw.crash_and_restart().await;
        } else {
            gw.telegram.post(dm(OWNER, "/stop"));
        }
        gw.settle().await;
        gw.until("both are gone", || sleeper.count() == 0).await;
        assert_eq!(gw.read("workspace/log"), log);
    }
    assert_has(gw.last_result(), &["outcome is unknown"]);
}
