//! `talaria run`. It asks nothing: what is missing is set up in the dashboard, or with `talaria init`.

use std::io::IsTerminal;
use std::process::ExitCode;

use super::dashboard;
use crate::config::Home;
use crate::daemon::{self, Lock};
use crate::message::Problem;

pub async fn run(home: &Home) -> Result<ExitCode, Problem> {
    home.create()?;
    let lock = Lock::daemon(home.dir())?;
    let invite = async {
        // A log is read by more people than should sign in.
        if std::io::stdout().is_terminal()
            && let Err(problem) = dashboard::invite(home).await
        {
            tracing::warn!("there is no dashboard: {problem}");
        }
    };
    daemon::run(home.clone(), lock, invite).await.map(|()| ExitCode::SUCCESS)
}
