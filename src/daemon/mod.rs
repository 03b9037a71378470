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
mod links;
mod lock;
mod model_setup;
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
pub use model_setup::{set_model, try_model};
pub use parts::{Parts, config_keys, load};
pub use served::half_open;
pub use session::{LONGEST_MESSAGE, Outcome, Question, Session, Start, Update};

use crate::config::Home;
use crate::message::Problem;
use crate::store::Store;

/// No fault: the dashboard and the terminal need none.
pub const NO_PLATFORM: &str = "none; chat in the dashboard or with `talaria chat`, or add one with `talaria init`";

/// Serves every profile until SIGINT or SIGTERM. `once_started` runs when the default profile is being served.
pub async fn run(home: Home, _held: Lock, once_started: impl Future<Output = ()>) -> Result<(), Problem> {
    let on =
        |kind| signal(kind).map_err(|error| Problem::new(format!("cannot listen for signals: {error}"), "report it"));
    let (mut interrupt, mut terminate) = (on(SignalKind::interrupt())?, on(SignalKind::terminate())?);
    tracing::info!("talaria {}", env!("CARGO_PKG_VERSION"));
    let mut fleet = fleet::Fleet::start(home).await?;
    once_started.await;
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
