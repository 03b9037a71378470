//! The loop as a library: `cargo run --example ask -- "What is new?"` asks the bot in `TALARIA_HOME`.

use std::process::ExitCode;

use talaria::{Environment, Home, Outcome, Problem, Session, Update};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    // The sandbox and the file parsers run this very program again.
    if let Some(code) = talaria::run_if_child() {
        return Ok(code);
    }
    let question = std::env::args().nth(1).ok_or("give a question")?;
    tokio::runtime::Runtime::new()?.block_on(ask(&question))?;
    Ok(ExitCode::SUCCESS)
}

async fn ask(question: &str) -> Result<(), Problem> {
    let mut session = Session::open(&Home::locate(Environment::of_process())?).await?;
    session.send(question).await?;
    let outcome = loop {
        match session.next().await {
            Update::ToolCall { title, .. } => println!("[{title}]"),
            Update::Approval(question) => session.send(&question.denial()).await?,
            Update::Message { text, .. } => println!("{text}"),
            Update::Done(outcome) => break outcome,
            _ => {}
        }
    };
    session.close().await;
    if let Outcome::Failed(problem) = outcome { Err(problem) } else { Ok(()) }
}
