//! The loop inside another program.

use std::path::Path;
use std::process::Command;

use talaria::{Home, Outcome, Session, Update};

use crate::support::*;

async fn until_done(session: &mut Session) -> (Vec<String>, Outcome) {
    let mut messages = Vec::new();
    loop {
        match session.next().await {
            Update::Message { text, .. } => messages.push(text),
            Update::Done(outcome) => return (messages, outcome),
            _ => {}
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn sessions_converse_side_by_side_and_can_be_stopped() {
    let gw = Gateway::prepare().await;
    let home = Home::at(gw.home());
    let (mut one, mut two) = (Session::open(&home).await.unwrap(), Session::open(&home).await.unwrap());
    gw.model.script([says("Let me").waits(&Gate::shut())]);
    one.send("slow").await.unwrap();
    assert!(matches!(one.next().await, Update::Text { text } if text == "Let me"));

    two.send("quick").await.unwrap();
    assert_eq!(until_done(&mut two).await, (vec!["re: quick".into()], Outcome::Answered));
    one.stop().await.unwrap();
    assert_eq!(until_done(&mut one).await, (vec!["Stopped.".into()], Outcome::Stopped));
    assert_has(two.send(&"a".repeat((1 << 20) + 1)).await.unwrap_err().cause, &["1 MiB"]);
    one.close().await;
    two.close().await;
}

#[tokio::test]
#[ignore = "needs `cargo build --example ask`"]
async fn the_example_answers_and_runs_a_command_in_the_sandbox() {
    let gw = Gateway::prepare().await;
    gw.model.script([calls("terminal", json!({"command": "echo $((6 * 7))"})), says("It is 42.")]);
    let mut example = Command::new(Path::new(env!("CARGO_BIN_EXE_talaria")).with_file_name("examples/ask"));
    example.arg("Six sevens?").env_clear().env("TALARIA_HOME", gw.home());
    assert_eq!(output_of(example).await.text, "[terminal echo $((6 * 7))]\nIt is 42.\n");
    assert_has(gw.last_result(), &["42"]);
}
