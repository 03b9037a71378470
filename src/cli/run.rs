//! `talaria run`. It asks only on a terminal, and only while there is no model to talk to.

use std::io::IsTerminal;
use std::process::ExitCode;

use rustix::process::getpgrp;
use rustix::termios::tcgetpgrp;

use super::{dashboard, init, log_file, prompts};
use crate::config::{Home, mask};
use crate::daemon::{self, Lock, Parts};
use crate::message::Problem;

const IN_THE_BROWSER: &str = "In the browser";
const HERE: &str = "Here, in the terminal";

pub async fn run(home: &Home) -> Result<ExitCode, Problem> {
    home.create()?;
    let lock = Lock::daemon(home.dir())?;
    // With several profiles, the default one may be left empty on purpose.
    if is_attended() && home.profiles().len() == 1 {
        offer_set_up(home).await?;
    }
    log_file::start(home);
    let invite = async {
        // A log is read by more people than should sign in.
        if std::io::stdout().is_terminal()
            && let Err(problem) = dashboard::invite(home).await
        {
            tracing::warn!("there is no dashboard: {problem}");
        }
    };
    let ended = daemon::run(home.clone(), lock, invite).await;
    if let Err(problem) = &ended {
        log_file::append(&mask(&format!("{} ERROR {problem}\n", jiff::Timestamp::now())));
    }
    ended.map(|()| ExitCode::SUCCESS)
}

/// Reading the terminal would suspend `talaria run &`.
fn is_attended() -> bool {
    let is_in_background = tcgetpgrp(std::io::stdin()).is_ok_and(|foreground| foreground != getpgrp());
    prompts::is_possible() && std::io::stdout().is_terminal() && !is_in_background
}

async fn offer_set_up(home: &Home) -> Result<(), Problem> {
    // The daemon reports a broken config.
    let Ok(mut profile) = daemon::load(home) else { return Ok(()) };
    let lacks_a_model = Parts::of(&profile).is_ok_and(|parts| parts.models.readiness().is_err());
    let question = "talaria needs a model. Where do you want to set it up?";
    if lacks_a_model && prompts::choose(question, vec![IN_THE_BROWSER, HERE], None)? == HERE {
        init::ask(&mut profile).await?;
    }
    Ok(())
}
