//! `/healthz` and `/readyz`. Anyone may ask, so they name no profile and no cause.

use axum::extract::State;
use axum::http::StatusCode;

use super::{Access, Answer, App, Route, Running, Standing};
use crate::message::PlatformName;
use crate::store;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/healthz", Access::Health, async || "ok\n")
            .summary("Whether the daemon runs")
            .gives_as::<String>("text/plain"),
        Route::get("/readyz", Access::Health, readiness)
            .summary("Whether every platform hears; 503 while one is deaf, or a profile is starting or broken")
            .gives_as::<String>("text/plain"),
    ]
}

async fn readiness(State(app): State<App>) -> Answer {
    for (_, standing) in app.profiles.list() {
        let is_ready = match standing {
            Standing::Running(profile) => {
                hearing(&profile).await.is_ok_and(|platforms| platforms.iter().all(|(_, hears)| *hears))
            }
            Standing::Paused => true,
            Standing::Starting | Standing::Broken => false,
        };
        if !is_ready {
            return (StatusCode::SERVICE_UNAVAILABLE, "not ready; `talaria status --all` says why\n");
        }
    }
    (StatusCode::OK, "ready\n")
}

/// One that has not connected yet does not hear.
pub async fn hearing(profile: &Running) -> store::Result<Vec<(&PlatformName, bool)>> {
    let health = profile.store.health().await?;
    let hears = |name: &PlatformName| health.iter().any(|part| part.part == name.as_str() && part.state.is_ok());
    Ok(profile.platforms.iter().map(|name| (name, hears(name))).collect())
}
