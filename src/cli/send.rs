//! `talaria send`.

use std::process::ExitCode;

use crate::config::Home;
use crate::daemon::{self, Parts, doorbell};
use crate::job::JobError;
use crate::message::{Outgoing, Problem, Recipient, Wording};
use crate::store::Change;

const LONGEST: usize = 100_000;

#[derive(clap::Args)]
pub struct Options {
    /// The chat, as platform:chat or platform:chat:topic [default: the owner's]
    #[arg(long)]
    to: Option<String>,
    /// Read the text as Markdown
    #[arg(long)]
    markdown: bool,
    /// The message [default: standard input]
    text: Vec<String>,
}

pub async fn run(home: &Home, Options { to, markdown, text }: Options) -> Result<ExitCode, Problem> {
    let parts = Parts::of(&daemon::load(home)?)?;
    let to = recipient(&parts, to).await?;
    let unreadable = |error| Problem::new(format!("cannot read standard input: {error}"), "send it as UTF-8 text");
    let text =
        if text.is_empty() { std::io::read_to_string(std::io::stdin()).map_err(unreadable)? } else { text.join(" ") };
    post(home, &parts, to, &text, markdown).await?;
    super::cron::warn_if_stopped(home);
    Ok(ExitCode::SUCCESS)
}

pub async fn recipient(Parts { jobs, owners, .. }: &Parts, written: Option<String>) -> Result<Recipient, Problem> {
    let to = match written {
        Some(written) => jobs.place(&written).await,
        None => jobs.owners_chat(&owners.local().person).await,
    };
    to.map_err(|JobError(why)| Problem::new(why.to_string(), "name the chat with --to; /whoami there shows its id"))
}

pub async fn post(home: &Home, parts: &Parts, to: Recipient, text: &str, is_markdown: bool) -> Result<(), Problem> {
    let text = text.trim_start_matches('\u{feff}').trim_end().replace("\r\n", "\n");
    if text.is_empty() || text.chars().nth(LONGEST).is_some() {
        return Err(Problem::new(
            format!("a message has 1 to {LONGEST} characters"),
            "give it as an argument, or pipe it in",
        ));
    }
    let wording = if is_markdown { Wording::Markdown(text) } else { Wording::Plain(text) };
    parts.store.apply(vec![Change::Say(Outgoing::new(to, wording))]).await?;
    parts.store.sync().await?;
    doorbell::ring(home.dir());
    Ok(())
}
