//! `talaria chat`: the terminal as one more platform, through the same pipeline and loop.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;

use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};
use tokio::signal::ctrl_c;

use super::{exit_code, print};
use crate::config::Home;
use crate::daemon::{self, Gateway, Lock, Parts};
use crate::message::{AccountId, Fate, LaneId, PlatformName, Problem, UserId};
use crate::platform::terminal::{self, Terminal};
use crate::store::FateFilter;

#[derive(clap::Args)]
pub struct Options {
    /// Ask this, print the answer and leave
    #[arg(short, long)]
    query: Option<String>,
}

struct Chat {
    gateway: Arc<Gateway>,
    terminal: Arc<Terminal>,
    /// Without it, whatever needs approval is denied.
    can_reply: bool,
}

pub async fn run(home: &Home, options: Options) -> Result<ExitCode, Problem> {
    home.create()?;
    let profile = daemon::load(home)?;
    let (_held, id) = Lock::terminal(home.dir())?;
    let terminal = Arc::new(Terminal { chat: id });
    let gateway = Gateway::at_terminal(&profile, &Parts::of(&profile)?, terminal.clone()).await?;
    let chat = Chat { gateway, terminal, can_reply: options.query.is_none() };
    chat.wait().await?;
    if let Some(query) = options.query {
        return chat.say(query).await.map(exit_code);
    }

    let is_interactive = std::io::stdin().is_terminal();
    if is_interactive {
        print("/help lists the commands. Ctrl-C stops an answer, and Ctrl-D or /exit leaves.");
    }
    let unreadable = |error: ReadlineError| Problem::new(format!("cannot read the input: {error}"), "send UTF-8 text");
    let mut editor =
        DefaultEditor::with_config(Config::builder().auto_add_history(true).build()).map_err(unreadable)?;
    let mut all_went_well = true;
    loop {
        let line = match tokio::task::block_in_place(|| editor.readline(if is_interactive { "> " } else { "" })) {
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => "/exit".into(),
            line => line.map_err(unreadable)?,
        };
        match line.trim() {
            "/quit" | "/exit" => return Ok(exit_code(is_interactive || all_went_well)),
            "" => {}
            text => all_went_well &= chat.say(text.to_owned()).await?,
        }
    }
}

impl Chat {
    /// Says whether it was answered. The person here is the owner, so they also get a failure's cause and fix.
    async fn say(&self, text: String) -> Result<bool, Problem> {
        self.send(text).await?;
        let was_stopped = self.wait().await?;
        let ours = FateFilter {
            chat: Some(self.terminal.chat.clone()),
            sender: Some(UserId::new(terminal::SENDER)),
            fate: None,
            last: 1,
        };
        let failure = self.gateway.store.fates(ours).await?.pop().filter(|row| row.fate == Fate::Failed);
        failure.iter().for_each(|row| eprintln!("cause: {}\n  fix: {}", row.reason, row.fix));
        Ok(failure.is_none() && !was_stopped)
    }

    async fn send(&self, text: String) -> Result<(), Problem> {
        Ok(self.gateway.accept(&AccountId::new(terminal::NAME), vec![self.terminal.typed(text)]).await?)
    }

    /// Waits until the next word is the person's, and says whether Ctrl-C cut that short.
    async fn wait(&self) -> Result<bool, Problem> {
        let (lane, mut was_stopped) =
            (LaneId::at(&PlatformName::new(terminal::NAME), &self.terminal.chat, None), false);
        loop {
            let next = tokio::select! {
                biased;
                is_asking = self.gateway.idle_or_asking(&lane) => if is_asking? && !self.can_reply { "/deny" } else { return Ok(was_stopped) },
                _ = ctrl_c() => "/stop",
            };
            was_stopped |= next == "/stop";
            self.send(next.into()).await?;
        }
    }
}
