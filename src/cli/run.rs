//! `talaria run`.

use std::process::ExitCode;

use super::{init, prompts};
use crate::config::Home;
use crate::daemon::{self, Lock};
use crate::message::Problem;

pub async fn run(home: &Home) -> Result<ExitCode, Problem> {
    home.create()?;
    let lock = Lock::daemon(home.dir())?;
    // With other profiles about, the default one may be empty on purpose.
    if prompts::is_possible() && home.profiles().len() == 1 {
        init::ask_for_what_is_missing(home).await?;
    }
    daemon::run(home.clone(), lock).await.map(|()| ExitCode::SUCCESS)
}
