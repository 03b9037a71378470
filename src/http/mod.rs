//! The daemon's HTTP server.

use std::net::SocketAddr;

use axum::Router;
use axum::routing::get;
use tokio::net::TcpListener;

use crate::message::Problem;

/// Starts serving, and returns the address that was bound.
pub async fn serve(address: SocketAddr) -> Result<SocketAddr, Problem> {
    let unusable = |error| {
        Problem::new(format!("cannot listen on {address}: {error}"), "set http.listen in config.yaml to a free port")
    };
    let listener = TcpListener::bind(address).await.map_err(unusable)?;
    let bound = listener.local_addr().map_err(unusable)?;
    let routes = Router::new().route("/healthz", get(async || "ok\n"));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(bound)
}
