//! Builds each profile from its files, supervises it, reloads it and shuts it down.
//! Invariant: the only place where the parts are wired together, and where profiles meet.

mod accounts;
mod bindings;
pub mod doorbell;
mod fleet;
mod front_door;
mod gateway;
mod hand_off;
mod link;
mod lock;
mod parts;
mod rules;
mod scheduler;
mod served;
mod session;
mod switchboard;
mod webhooks;

use tokio::signal::unix::{SignalKind, signal};

pub use accounts::Accounts;
pub use gateway::Gateway;
pub use lock::Lock;
pub use parts::{Parts, config_keys, load};
pub use served::half_open;
pub use session::{LONGEST_MESSAGE, Outcome, Question, Session, Start, Update};

use crate::config::Home;
use crate::message::Problem;
use crate::store::Store;

/// Serves every profile until SIGINT or SIGTERM.
pub async fn run(home: Home, _held: Lock) -> Result<(), Problem> {
    let on =
        |kind| signal(kind).map_err(|error| Problem::new(format!("cannot listen for signals: {error}"), "report it"));
    let (mut interrupt, mut terminate) = (on(SignalKind::interrupt())?, on(SignalKind::terminate())?);
    tracing::info!("talaria {}", env!("CARGO_PKG_VERSION"));
    let mut fleet = fleet::Fleet::start(home).await?;
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        never = fleet.watch() => match never {},
    }
    tracing::info!("stopping");
    tokio::select! {
        () = fleet.stop() => {}
        _ = interrupt.recv() => {}
    }
    Ok(())
}

pub fn no_platform() -> Problem {
    Problem::new(
        "no chat platform is set up",
        "run `talaria init`, or set a token such as TELEGRAM_BOT_TOKEN; `talaria chat` works without one",
    )
}

/// Says how a part is doing, in the log and for `talaria status`.
async fn report(store: &Store, part: &str, state: Result<String, Problem>) {
    match &state {
        Ok(detail) => tracing::info!("{part}: {detail}"),
        Err(problem) => tracing::warn!("{part}: {problem}"),
    }
    if let Err(error) = store.set_health(part, state).await {
        tracing::error!("{error}");
    }
}
