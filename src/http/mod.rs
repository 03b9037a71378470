//! The daemon's HTTP server.

use std::net::SocketAddr;
use std::sync::Arc;

use async_trait::async_trait;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::message::{Problem, ProfileName};

const LARGEST_EVENT: usize = 5 * 1024 * 1024;

pub type Answer = (StatusCode, &'static str);

#[async_trait]
pub trait Webhooks: Send + Sync {
    async fn receive(&self, profile: ProfileName, name: String, headers: HeaderMap, body: Bytes) -> Answer;
}

/// Dropping it stops listening.
pub struct Server {
    pub address: SocketAddr,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

pub async fn serve(address: SocketAddr, webhooks: Arc<dyn Webhooks>) -> Result<Server, Problem> {
    let unusable = |error| {
        Problem::new(format!("cannot listen on {address}: {error}"), "set http.listen in config.yaml to a free port")
    };
    let listener = TcpListener::bind(address).await.map_err(unusable)?;
    let bound = listener.local_addr().map_err(unusable)?;
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/webhooks/{*path}", post(webhook))
        .layer(DefaultBodyLimit::max(LARGEST_EVENT))
        .with_state(webhooks);
    Ok(Server {
        address: bound,
        _task: AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, routes).into_future())),
    })
}

async fn webhook(
    State(webhooks): State<Arc<dyn Webhooks>>,
    Path(path): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Answer {
    let path = path.trim_end_matches('/');
    let (profile, name) = path.split_once('/').unwrap_or((crate::config::DEFAULT_PROFILE, path));
    webhooks.receive(ProfileName::new(profile), name.into(), headers, body).await
}
