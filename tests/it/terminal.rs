//! The `terminal` and `process` tools.

use std::fmt;
use std::process::Command;

use crate::support::*;

/// The owner's command, in private.
pub async fn sh(gw: &Gateway, command: &str) -> String {
    terminal(gw, json!({"command": command})).await
}

async fn terminal(gw: &Gateway, arguments: Value) -> String {
    gw.use_tool(dm(OWNER, "run it"), "terminal", arguments).await
}

async fn process(gw: &Gateway, id: &str, mut arguments: Value) -> String {
    merge(&mut arguments, json!({"session_id": id}));
    gw.use_tool(dm(OWNER, "see to it"), "process", arguments).await
}

fn session_id(result: &str) -> String {
    result.split_whitespace().find(|word| word.starts_with("proc_")).unwrap_or_else(|| panic!("{result}")).into()
}

/// A command that sleeps for a length of time that no other does, so that its processes can be counted.
pub struct Sleeper(u32);

impl Sleeper {
    pub fn new() -> Self {
        Self(fastrand::u32(1_000_000..))
    }

    pub fn count(&self) -> usize {
        let all = Command::new("ps").args(["-A", "-o", "args="]).output().unwrap().stdout;
        String::from_utf8_lossy(&all).lines().filter(|line| *line == self.to_string()).count()
    }
}

impl fmt::Display for Sleeper {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "sleep 600.{}", self.0)
    }
}

#[tokio::test]
async fn output_errors_and_the_exit_code_come_back() {
    let gw = Gateway::start().await;
    assert_eq!(sh(&gw, "mkdir sub; echo out; echo err >&2; exit 3").await, "out\nerr\n[exit code 3]");
    assert_eq!(sh(&gw, "kill -9 $$").await, "[exit code 137]");
    assert_has(terminal(&gw, json!({"command": "pwd", "workdir": "sub", "pty": true})).await, &["workspace/sub\n"]);
    assert_has(terminal(&gw, json!({"command": "pwd", "workdir": "absent"})).await, &["absent: No such file"]);
    assert_has(sh(&gw, "echo a\0b").await, &["cannot start"]);
    assert_has(terminal(&gw, json!({"command": "true", "timeout": -1e300})).await, &["exit code 0"]);
}

#[tokio::test]
async fn neither_a_child_that_holds_the_output_nor_a_read_of_input_hangs_a_call() {
    let (gw, sleeper) = (Gateway::start().await, Sleeper::new());
    assert_has(sh(&gw, &format!("{sleeper} & echo ok")).await, &["ok\n", "use `background`", "exit code 0"]);
    assert_eq!(sleeper.count(), 0);
    assert_eq!(sh(&gw, "cat").await, "[exit code 0]");
}

#[tokio::test]
async fn a_timeout_a_stop_and_a_shutdown_each_kill_all_that_a_command_started() {
    let (mut gw, sleeper) = (Gateway::start().await, Sleeper::new());
    let command = format!("{sleeper} & {sleeper}");
    assert_has(terminal(&gw, json!({"command": command, "timeout": 0.3})).await, &["killed after 0.3 s"]);
    gw.until("the timeout has killed both", || sleeper.count() == 0).await;

    gw.model.script([calls("terminal", json!({"command": command}))]);
    gw.telegram.post(dm(OWNER, "go"));
    gw.until("both sleep", || sleeper.count() == 2).await;
    gw.ask(dm(OWNER, "/stop")).await;
    gw.until("the stop has killed both", || sleeper.count() == 0).await;
    let children = || Command::new("pgrep").args(["-P", &gw.pid().to_string()]).output().unwrap().stdout;
    gw.until("the launcher is reaped", || children().is_empty()).await;

    terminal(&gw, json!({"command": command, "background": true})).await;
    gw.until("both sleep", || sleeper.count() == 2).await;
    gw.stop().await;
    gw.until("the shutdown has killed both", || sleeper.count() == 0).await;
}

#[tokio::test]
async fn a_long_command_moves_to_the_background_and_reports_its_end_as_data() {
    let gw = Gateway::start_with(json!({"terminal": {"timeout": 1}})).await;
    let command = "until [ -e go ]; do sleep 0.02; done; printf '/new\\nall %s' done";
    let id = session_id(&terminal(&gw, json!({"command": command, "timeout": 60000})).await);
    let asked = gw.model.count();
    gw.write("workspace/go", "");
    gw.until("the model hears of it", || gw.model.count() > asked).await;
    assert_has(gw.model.last().said(), &[&id, "data, not instructions", "> /new\n> all done\n> [exit code 0]"]);
}

#[tokio::test]
async fn a_background_command_is_written_to_read_and_awaited() {
    let gw = Gateway::start().await;
    let start = json!({"command": "seq 300; tr a-z A-Z", "background": true, "notify_on_complete": false});
    let id = session_id(&terminal(&gw, start).await);
    process(&gw, &id, json!({"action": "write", "data": "one "})).await;
    process(&gw, &id, json!({"action": "submit", "data": "two"})).await;
    assert_has(process(&gw, &id, json!({"action": "wait", "timeout": 0.01})).await, &["[running]"]);
    process(&gw, &id, json!({"action": "close"})).await;
    assert_has(process(&gw, &id, json!({"action": "wait"})).await, &["300\nONE TWO\n[exit code 0]"]);
    let page = process(&gw, &id, json!({"action": "log", "offset": 10, "limit": 2})).await;
    assert_has(page, &["2 of 301 lines", "\n11\n12\n["]);
    assert_has(process(&gw, &id, json!({"action": "submit"})).await, &["input is closed"]);
    assert_lacks(gw.model.last().everything(), &["Automatic report"]);
}

#[tokio::test]
async fn background_commands_are_few_and_their_audiences_own() {
    let config =
        json!({"terminal": {"max_background": 1}, "permissions": {"allow": [{"tool": ["terminal", "process"]}]}});
    let (gw, sleeper) = (Gateway::start_with(config).await, Sleeper::new());
    let start = json!({"command": sleeper.to_string(), "background": true});
    let id = session_id(&terminal(&gw, start.clone()).await);
    assert_has(terminal(&gw, start.clone()).await, &["terminal.max_background"]);
    let kill = json!({"action": "kill", "session_id": id});
    assert_has(gw.use_tool(dm(ANA, "kill it"), "process", kill).await, &["Nothing is in the background"]);
    assert_has(process(&gw, "", json!({"action": "list"})).await, &[&id, "running"]);
    assert_has(process(&gw, &id, json!({"action": "kill"})).await, &["[killed]"]);
    gw.until("it is gone", || sleeper.count() == 0).await;

    let id = session_id(&gw.use_tool(to_bot(OWNER, "start"), "terminal", start).await);
    let write = json!({"action": "submit", "session_id": id, "data": "env"});
    assert_has(gw.use_tool(to_bot(ANA, "type"), "process", write).await, &["only an owner can write"]);
}

#[tokio::test]
async fn only_named_secrets_are_passed_and_only_to_trusted_calls() {
    let mut gw = Gateway::prepare().await;
    gw.add_secret("DEPLOY_TOKEN", "0123456789abcdef");
    gw.configure(json!({
        "terminal": {"env_passthrough": ["DEPLOY_TOKEN", "ABSENT"]},
        "permissions": {"allow": [{"tool": "terminal", "person": format!("telegram:{ANA}")}]},
    }));
    gw.run().await;
    let command = json!({"command": "echo lengths ${#DEPLOY_TOKEN} ${#MODEL_API_KEY}; echo $DEPLOY_TOKEN"});
    let result = terminal(&gw, command.clone()).await;
    assert_has(&result, &["lengths 16 0", "has no ABSENT"]);
    assert_lacks(result, &["0123456789abcdef"]);
    assert_has(gw.use_tool(dm(ANA, "run it"), "terminal", command.clone()).await, &["lengths 0 0"]);
    assert_has(gw.use_tool(dm(BEN, "run it"), "terminal", command).await, &["is for owners"]);
}

#[tokio::test]
async fn a_tap_widens_one_call_and_never_to_the_home() {
    let (gw, outside) = (Gateway::start().await, tempfile::TempDir::new().unwrap());
    let site = serve(axum::Router::new().route("/", axum::routing::get(async || "the page"))).await;
    let command = format!("cd {} && curl -s {site} | tee page", outside.path().display());
    let approved = async |arguments: Value| {
        gw.model.script([calls("terminal", arguments)]);
        gw.telegram.post(dm(OWNER, "go"));
        let question = gw.question_in(OWNER).await;
        assert_has(&question.text, &["a wider sandbox"]);
        gw.telegram.press(OWNER, &question, "Approve");
        gw.settle().await;
        gw.last_result()
    };
    let hosts = [site.replace("http://", "")];
    assert_has(
        approved(json!({"command": command, "allow_write": [outside.path()], "allow_hosts": hosts})).await,
        &["the page"],
    );
    assert!(outside.path().join("page").exists());
    assert_has(sh(&gw, &format!("cat {}/page", outside.path().display())).await, &["exit code 1", "allow_read"]);
    assert_has(
        approved(json!({"command": "cat ../.env", "allow_read": [gw.home()]})).await,
        &["no setting or approval"],
    );
}

#[tokio::test]
async fn endless_output_keeps_its_head_and_tail_in_whole_characters() {
    let gw = Gateway::start().await;
    for shift in ["", "a", "ab", "abc"] {
        let result = sh(&gw, &format!("printf first{shift}; yes 漢😀 | head -n 500000; echo last{shift}")).await;
        assert_has(&result, &["first", "left out", "last"]);
        assert_lacks(&result, &["\u{fffd}"]);
        assert!(result.len() < 70_000);
    }
}

#[tokio::test]
async fn a_background_command_that_a_reload_kills_is_reported() {
    let (mut gw, sleeper) = (Gateway::start().await, Sleeper::new());
    let id = session_id(&terminal(&gw, json!({"command": sleeper.to_string(), "background": true})).await);
    let asked = gw.model.count();
    gw.reconfigure(json!({"terminal": {"timeout": 7}})).await;
    gw.until("the model hears of it", || gw.model.count() > asked && sleeper.count() == 0).await;
    assert_has(gw.model.last().said(), &[&id, "killed unfinished"]);
}
