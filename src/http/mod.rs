//! The daemon's HTTP server.
//! Invariant: every route is in `routes`, and is reached only through the guard.

mod conversations;
pub mod dashboard;
mod error;
mod extract;
mod guard;
mod health;
mod metrics;
mod openai;
mod openapi;
mod profiles;
mod route;
mod speaker;
mod webhooks;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

pub use error::ApiError;
pub use guard::{Principal, new_token};
pub use profiles::{Answer, Door, Profiles, Running, Standing};
pub use route::{Access, Route};

use crate::config::Home;
use crate::message::Problem;

/// What every handler can reach.
#[derive(Clone)]
pub struct App {
    /// The default profile's.
    pub home: Home,
    pub profiles: Arc<dyn Profiles>,
}

pub fn routes() -> Vec<Route> {
    [
        health::routes(),
        metrics::routes(),
        openai::routes(),
        conversations::routes(),
        openapi::routes(),
        webhooks::routes(),
        dashboard::routes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Dropping it stops listening.
pub struct Server {
    pub address: SocketAddr,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

pub async fn serve(address: SocketAddr, home: Home, profiles: Arc<dyn Profiles>) -> Result<Server, Problem> {
    let unusable = |error| {
        Problem::new(format!("cannot listen on {address}: {error}"), "set http.listen in config.yaml to a free port")
    };
    let listener = TcpListener::bind(address).await.map_err(unusable)?;
    let bound = listener.local_addr().map_err(unusable)?;
    // Otherwise a token would wait for the acknowledgement of the one before.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let service = router(App { home, profiles }).into_make_service_with_connect_info::<SocketAddr>();
    Ok(Server {
        address: bound,
        _task: AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, service).into_future())),
    })
}

fn router(app: App) -> Router {
    let unknown = async || ApiError::new(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them");
    let add = |router: Router<App>, route: Route| router.route(route.path, route.guarded(&app));
    let misused = async || ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method");
    let routed = routes().into_iter().fold(Router::new(), add);
    routed.fallback(unknown).method_not_allowed_fallback(misused).with_state(app.clone())
}
