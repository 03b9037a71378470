//! The daemon's HTTP server.

use std::net::SocketAddr;

use axum::Router;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::message::Problem;

/// Dropping it stops listening.
pub struct Server {
    pub address: SocketAddr,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

pub async fn serve(address: SocketAddr) -> Result<Server, Problem> {
    let unusable = |error| {
        Problem::new(format!("cannot listen on {address}: {error}"), "set http.listen in config.yaml to a free port")
    };
    let listener = TcpListener::bind(address).await.map_err(unusable)?;
    let bound = listener.local_addr().map_err(unusable)?;
    let routes = Router::new().route("/healthz", get(async || "ok\n"));
    Ok(Server { address: bound, _task: AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, routes).into_future())) })
}
