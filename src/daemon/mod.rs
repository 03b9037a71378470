//! Builds a profile from its files, keeps its platforms connected, and shuts it down.
//! Invariant: the only place where the parts are wired together.

mod doorbell;
mod gateway;
mod link;
mod lock;
mod parts;
mod rules;

use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;

pub use gateway::Gateway;
pub use lock::Lock;
pub use parts::{Parts, config_keys, load};

use crate::config::Profile;
use crate::message::{PlatformName, Problem};
use crate::platform::KINDS;
use crate::store::Store;

/// Serves a profile until SIGINT or SIGTERM.
pub async fn run(profile: Profile, _held: Lock) -> Result<(), Problem> {
    let on =
        |kind| signal(kind).map_err(|error| Problem::new(format!("cannot listen for signals: {error}"), "report it"));
    let (mut interrupt, mut terminate) = (on(SignalKind::interrupt())?, on(SignalKind::terminate())?);

    let parts = Parts::of(&profile)?;
    let store = &parts.store;
    tracing::info!("talaria {} serves {}", env!("CARGO_PKG_VERSION"), profile.dir.display());
    store.clear_health().await?;
    store.abandon_open_calls().await?;
    report(store, "model", parts.models.readiness()).await;
    let http = crate::http::serve(profile.settings.http.listen.0).await;
    report(store, "http", http.map(|address| format!("http://{address}"))).await;

    let mut platforms = Vec::new();
    for (kind, built) in &parts.platforms {
        match built {
            Ok(platform) => platforms.push((PlatformName::new(kind.name), platform.clone())),
            Err(problem) => report(store, kind.name, Err(problem.clone())).await,
        }
    }
    if parts.platforms.is_empty() {
        report(store, "platforms", Err(no_platform())).await;
    }
    let doorbell = doorbell::Doorbell::of(&profile.dir);
    let gateway = Arc::new(Gateway::start(&profile, &parts, platforms.clone()).await?);
    let mut links: JoinSet<()> =
        platforms.into_iter().map(|(name, platform)| link::keep_up(name, platform, gateway.clone())).collect();

    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        never = gateway.answer_the_door(doorbell) => match never {},
    }
    tracing::info!("stopping");
    links.shutdown().await;
    tokio::select! {
        () = gateway.close() => {}
        _ = interrupt.recv() => {}
    }
    Ok(())
}

pub fn no_platform() -> Problem {
    let secrets: Vec<_> = KINDS.iter().map(|kind| kind.secret).collect();
    Problem::new(
        "no chat platform is set up",
        format!("run `talaria init`, or set {}; `talaria chat` works without one", secrets.join(" or ")),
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
