//! A tour that needs no account: `cargo run --release --example tour`.

#[path = "../tests/support/mod.rs"]
pub mod support;

use std::process::ExitCode;

use support::*;

fn main() -> ExitCode {
    // The harness starts this same program with a command, to be the daemon.
    if std::env::args().len() > 1 {
        return talaria::cli::main();
    }
    tour();
    ExitCode::SUCCESS
}

#[tokio::main(flavor = "current_thread")]
async fn tour() {
    println!(
        "This is the real talaria daemon. Telegram is a stand-in and the model is a script, both on this machine."
    );
    let mut gw = Gateway::prepare().await;
    gw.configure(json!({"model": {"price": {"input": 3, "output": 15}}}));
    gw.run().await;

    heading("A private chat, and a fact that outlives it");
    gw.model.script([
        calls("memory", json!({"target": "user", "content": "Allergic to walnuts."})),
        says("Noted. No walnuts."),
    ]);
    show(&gw, dm(OWNER, "I'm allergic to walnuts.")).await;
    show(&gw, dm(OWNER, "/new")).await;
    gw.model.rule(|call| {
        Some(says(if call.everything().contains("walnuts") {
            "Lemon tart: it has no walnuts."
        } else {
            "Walnut cake!"
        }))
    });
    show(&gw, dm(OWNER, "What should I bake?")).await;

    heading("A group: talk is observed, a mention is answered, and the private fact is not there");
    show(&gw, in_group(ANA, "Picnic on Saturday!")).await;
    show(&gw, to_bot(BEN, "what should I bake for it?")).await;
    println!("  The model was sent:\n{}", indented(gw.model.last().said()));

    heading("A stranger is refused, and the model never hears of it");
    show(&gw, dm(STRANGER, "Hello?")).await;

    heading("kill -9 while the model is thinking");
    gw.model.recover();
    gw.model.script([never(), says("Canberra.")]);
    let (asked, question) = (gw.model.count(), dm(ANA, "What is the capital of Australia?"));
    print_post(&question);
    gw.telegram.post(question);
    gw.until("the model is asked", || gw.model.count() > asked).await;
    println!("  (process {} is killed, and a new one is started)", gw.pid());
    gw.crash_and_restart().await;
    gw.settle().await;
    print_replies(gw.telegram.texts(ANA));

    for command in ["why", "usage"] {
        heading(&format!("$ talaria {command}"));
        println!("{}", indented(&gw.cli(&[command]).await.text));
    }
}

async fn show(gw: &Gateway, post: Post) {
    print_post(&post);
    print_replies(gw.ask(post).await);
}

fn print_post(Post(message): &Post) {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    println!("  {:>8}: {}", text(&message["from"]["first_name"]), text(&message["text"]));
}

fn print_replies(replies: Vec<String>) {
    replies.iter().for_each(|reply| println!("  {:>8}: {reply}", "bot"));
}

fn heading(title: &str) {
    println!("\n{title}");
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n")
}
