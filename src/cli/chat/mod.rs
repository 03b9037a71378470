//! `talaria chat`: an interface on a terminal, and plain lines or JSON anywhere else.

mod editor;
mod feed;
mod history;
mod input;
mod interface;
mod line;
mod markdown;
mod menu;
mod screen;
mod script;

use std::io::{IsTerminal, stdin, stdout};
use std::process::ExitCode;

use super::signals::Signals;
use crate::config::{Environment, Home};
use crate::daemon::{Lock, Session, Start};
use crate::message::Problem;
use script::Output;

#[derive(clap::Args)]
pub struct Options {
    /// Ask this, print the answer and leave
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    query: Option<String>,
    /// Send all of standard input as one message, after the text of -q
    #[arg(long)]
    stdin: bool,
    /// Print each event as a line of JSON
    #[arg(long)]
    json: bool,
    /// Go on with the last terminal conversation, or the one with this number or title
    #[arg(short, long = "continue", value_name = "CONVERSATION")]
    continued: Option<Option<String>>,
    /// Like --continue, but in a copy, leaving the original as it is
    #[arg(long, value_name = "CONVERSATION", conflicts_with = "continued")]
    fork: Option<Option<String>>,
}

pub async fn run(home: &Home, options: Options, environment: &Environment) -> Result<ExitCode, Problem> {
    let mut signals = Signals::new()?;
    home.create()?;
    let (held, chat) = Lock::first_free_chat(home.dir(), "")?;
    let mut session = Session::in_chat(home, chat, held).await?;
    let code = converse(home, &mut session, options, environment, &mut signals).await;
    session.close().await;
    code.map(ExitCode::from)
}

async fn converse(
    home: &Home,
    session: &mut Session,
    Options { query, stdin: is_whole, json, continued, fork }: Options,
    environment: &Environment,
    signals: &mut Signals,
) -> Result<u8, Problem> {
    if session.is_busy() {
        eprintln!("Finishing an answer that was cut off. Ctrl-C gives it up.");
        let code = script::run(session, script::given(None), Output::Aside, signals).await?;
        if Signals::gave(code) {
            return Ok(code);
        }
    }
    session.start(continued.map(Start::Continue).or(fork.map(Start::Fork)).unwrap_or(Start::Fresh)).await?;
    let has_screen = stdin().is_terminal() && stdout().is_terminal() && environment.get("TERM") != Some("dumb");
    let input = match query {
        opening if is_whole => script::from_stdin(Some(opening.unwrap_or_default())),
        Some(query) => script::given(Some(not_blank(query)?)),
        None if has_screen && !json => {
            return interface::run(home, session, signals, environment.get("NO_COLOR").is_none()).await;
        }
        None => script::from_stdin(None),
    };
    script::run(session, input, if json { Output::Json } else { Output::Text }, signals).await
}

fn is_farewell(text: &str) -> bool {
    matches!(text.trim(), "/exit" | "/quit")
}

fn not_blank(text: String) -> Result<String, Problem> {
    let blank = || Problem::new("the message is empty", "give some text with -q, or on standard input with --stdin");
    Some(text).filter(|text| !text.trim().is_empty()).ok_or_else(blank)
}
