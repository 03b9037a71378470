//! `talaria chat` as scripts use it.

mod shells;
mod tmux;

use std::fs::File;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

pub async fn asking_before_todo() -> Gateway {
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"permissions": {"ask": [{"tool": "todo"}]}}));
    gw
}

fn start(gw: &Gateway, words: &[&str], input: &[u8]) -> Child {
    gw.write("typed", input);
    let mut chat = gw.command(&[&["chat"], words].concat());
    chat.stdin(File::open(gw.home().join("typed")).unwrap()).stdout(Stdio::piped()).stderr(Stdio::piped());
    chat.spawn().unwrap()
}

/// The exit code, standard output and standard error.
async fn end(chat: Child) -> (i32, String, String) {
    let output = tokio::task::spawn_blocking(|| chat.wait_with_output()).await.unwrap().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap_or(-1), text(output.stdout), text(output.stderr))
}

async fn chat(gw: &Gateway, words: &[&str]) -> (i32, String, String) {
    end(start(gw, words, b"")).await
}

#[tokio::test]
async fn json_events_come_in_the_order_in_which_things_happened() {
    let gw = Gateway::prepare().await;
    let looking = || says("Let me ").says("look.").calls("todo", json!({}));
    gw.model.script([looking(), looking(), says(&format!("It is {MODEL_KEY}\u{9b}2J"))]);
    let (code, out, _) = chat(&gw, &["--json", "-q", "go"]).await;
    assert_lacks(&out, &[MODEL_KEY, "\u{9b}"]);
    let mut events: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    events.dedup_by_key(|event| event["type"].clone());
    let step = ["text", "message", "tool_call", "tool_result"];
    let types: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!(types, [&step[..], &step, &["text", "message", "done"]].concat());
    assert_eq!((&events[1]["text"], &events[1]["is_streamed"]), (&json!("Let me look."), &json!(true)));
    assert!(events[2]["id"] == events[3]["id"] && events[2]["id"] != events[6]["id"]);
    assert_eq!(events[9]["text"], "It is [secret]\u{9b}2J");
    assert_eq!((code, &events[10]), (0, &json!({"type": "done", "outcome": "answered"})));
}

#[tokio::test]
async fn the_exit_code_says_what_happened() {
    let gw = asking_before_todo().await;
    gw.model.script([fails(Trouble::BadKey)]);
    let (code, out, _) = end(start(&gw, &["--json"], b"one\ntwo\n")).await;
    assert_eq!(code, 1);
    assert_has(out, &[r#""outcome":"failed","cause":"#, "MODEL_API_KEY", r#""outcome":"answered""#]);
    assert_eq!(chat(&gw, &["--continue", "--fork"]).await.0, 2);

    gw.model.script([calls("todo", json!({}))]);
    let (code, _, errors) = chat(&gw, &["-q", "list"]).await;
    assert_eq!(code, 3);
    assert_has(errors + &gw.last_result(), &["May I run todo", "denied"]);

    for (signal, expected) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let asked = gw.model.count();
        gw.model.script([never()]);
        let running = start(&gw, &["-q", "slow"], b"");
        until("the model is asked", || gw.model.count() > asked).await;
        kill_process(Pid::from_child(&running), signal).unwrap();
        assert_eq!(end(running).await.0, expected);
        assert_eq!(gw.count("SELECT COUNT(*) FROM inbox WHERE fate = 'pending'"), 0);
    }
}

#[tokio::test]
async fn standard_input_can_be_one_message_and_bad_input_is_named() {
    let gw = Gateway::prepare().await;
    assert_eq!(end(start(&gw, &["-q", "Review:", "--stdin"], b"a\nb\n")).await.0, 0);
    assert!(gw.model.last().said().ends_with("Review:\n\na\nb"));
    for (input, named) in [(&b" \n"[..], "empty"), (b"\xff\n", "UTF-8"), ("漢".repeat(400_000).as_bytes(), "1 MiB")] {
        let (code, out, errors) = end(start(&gw, &["--stdin"], input)).await;
        assert_eq!((code, out.as_str(), gw.model.count()), (1, "", 1));
        assert_has(errors, &[named]);
    }
}

#[tokio::test]
async fn a_chat_is_fresh_unless_it_continues_or_forks() {
    let gw = Gateway::start().await;
    assert_has(chat(&gw, &["-c"]).await.2, &["no conversation has been held"]);
    let heard = async |words: &[&str]| {
        assert_eq!(chat(&gw, words).await.0, 0);
        let call = gw.model.last().everything();
        ["apple", "birch", "cedar", "daisy", "elder"].into_iter().filter(|word| call.contains(word)).collect::<Vec<_>>()
    };
    heard(&["-q", "apple"]).await;
    assert_eq!(heard(&["-q", "birch"]).await, ["birch"]);
    // The owner's chat elsewhere is newer, and is left alone.
    gw.ask(dm(OWNER, "elder")).await;
    assert_eq!(heard(&["--fork", "-q", "cedar"]).await, ["birch", "cedar"]);
    assert_eq!(heard(&["--continue", "2", "-q", "daisy"]).await, ["birch", "daisy"]);
    assert_eq!(heard(&["-c", "-q", "apple"]).await, ["apple", "birch", "daisy"]);
    gw.ask(dm(ANA, "mine")).await;
    assert_has(chat(&gw, &["-c", "5"]).await.2, &["no conversation `5`"]);
}

#[tokio::test]
async fn a_conversation_that_is_open_in_another_terminal_can_only_be_forked() {
    let gw = Gateway::prepare().await;
    let mut first = gw.command(&["chat"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Write::write_all(first.stdin.as_mut().unwrap(), b"apple\n").unwrap();
    let answered = "SELECT COUNT(*) FROM inbox WHERE fate = 'answered'";
    until("it is answered", || gw.model.count() == 1 && gw.count(answered) == 1).await;
    assert_has(chat(&gw, &["-c", "-q", "birch"]).await.2, &["open elsewhere", "--fork"]);
    assert_eq!(chat(&gw, &["--fork", "-q", "birch"]).await.1, "re: birch\n");
    assert!(gw.model.last().extends(&gw.model.calls()[0]));
    assert_eq!(end(first).await.1, "re: apple\n");
}

#[tokio::test]
async fn what_a_killed_chat_left_is_finished_apart_from_the_next_answer() {
    let gw = asking_before_todo().await;
    gw.model.script([calls("todo", json!({}))]);
    let mut killed = gw.command(&["chat"]).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    std::io::Write::write_all(killed.stdin.as_mut().unwrap(), b"first\n").unwrap();
    until("it asks", || gw.model.count() == 1 && gw.count("SELECT COUNT(*) FROM decisions") == 1).await;
    killed.kill().and_then(|()| killed.wait()).unwrap();
    let (code, out, errors) = chat(&gw, &["-q", "second"]).await;
    assert_eq!((code, out.as_str()), (0, "re: second\n"));
    assert_has(errors, &["cut off", "re: first"]);
}

#[tokio::test]
async fn a_table_is_a_grid_while_there_is_room() {
    let gw = Gateway::prepare().await;
    for (width, is_grid) in [(60, true), (90, false)] {
        gw.model.script([says(&format!("| Day | Plan |\n|---|---|\n| Friday | {} |", "x".repeat(width)))]);
        let (_, out, _) = chat(&gw, &["-q", "plan"]).await;
        assert_has(out, &[if is_grid { "Friday  xxx" } else { "Day: Friday" }]);
    }
}

#[tokio::test]
async fn only_the_first_owners_erasure_takes_the_terminals_history() {
    let gw = Gateway::start().await;
    gw.write("terminal-history", "\"zorvexin\"\n");
    for (person, remains) in [(ANA, true), (OWNER, false)] {
        assert_eq!(gw.ask(dm(person, &format!("/forget all telegram:{person} yes"))).await, ["Forgotten."]);
        assert_eq!(gw.home().join("terminal-history").exists(), remains);
    }
}

#[tokio::test]
async fn a_title_shows_no_part_of_a_secret() {
    let gw = Gateway::prepare().await;
    let (opening, start) = ("x".repeat(50), MODEL_KEY.get(..8).unwrap());
    chat(&gw, &["-q", &format!("{opening} {MODEL_KEY}")]).await;
    for words in [&["sessions", "list"][..], &["sessions", "show", "1"]] {
        let shown = gw.cli(words).await.stdout;
        assert_has(&shown, &[&format!("{opening} …")]);
        assert_lacks(&shown, &[start]);
    }
}
