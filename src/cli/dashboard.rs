//! `talaria dashboard`.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::process::ExitCode;

use super::{existing_store, print};
use crate::config::{DEFAULT_PROFILE, Home};
use crate::daemon::Lock;
use crate::http::dashboard::{LINK_LASTS, new_link};
use crate::message::Problem;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Options {
    /// Sign every browser out instead, and void the links that are unused
    #[arg(long)]
    sign_out: bool,
}

pub async fn run(home: &Home, Options { sign_out }: Options) -> Result<ExitCode, Problem> {
    let default = home.named(DEFAULT_PROFILE)?;
    if sign_out {
        existing_store(&default)?.0.sign_out(None).await?;
        print("Every browser is signed out.");
    } else if Lock::is_served(default.dir()) {
        invite(home).await?;
    } else {
        return Err(Problem::new(
            "the daemon, which serves the dashboard, is not running",
            "start it with `talaria run`",
        ));
    }
    Ok(ExitCode::SUCCESS)
}

/// The link opens at the profile of `home`.
pub async fn invite(home: &Home) -> Result<(), Problem> {
    let store = Store::open(&home.named(DEFAULT_PROFILE)?.database())?;
    let health = store.health().await?;
    let is_unwell = |part: &str| health.iter().any(|health| health.part == part && health.state.is_err());
    let starting = || Problem::new("the daemon is not listening yet", "try again in a moment");
    let listening = health.iter().find(|health| health.part == "http").ok_or_else(starting)?.state.clone()?;
    let mut address: SocketAddr = listening.trim_start_matches("http://").parse().map_err(|_| starting())?;
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    let purpose = if is_unwell("model") { "Choose a model in the dashboard" } else { "Open the dashboard" };
    print(format!(
        "\n{purpose}. This link works once, within {} minutes; `talaria dashboard` prints another.\n\n    {}\n",
        LINK_LASTS.as_secs() / 60,
        new_link(&store, address, home.name()).await?
    ));
    Ok(())
}
