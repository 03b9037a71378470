//! The route of the webhooks that start jobs.

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::HeaderMap;

use super::{Access, Answer, App, Route};
use crate::config::DEFAULT_PROFILE;
use crate::message::ProfileName;

const LARGEST_EVENT: usize = 5 * 1024 * 1024;

pub fn routes() -> Vec<Route> {
    vec![Route::post("/webhooks/{*path}", Access::Signed, receive).largest_body(LARGEST_EVENT)]
}

async fn receive(State(app): State<App>, Path(path): Path<String>, headers: HeaderMap, body: Bytes) -> Answer {
    let path = path.trim_end_matches('/');
    let (profile, name) = path.split_once('/').unwrap_or((DEFAULT_PROFILE, path));
    app.profiles.webhook(ProfileName::new(profile), name.into(), headers, body).await
}
