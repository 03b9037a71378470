//! The routes of the webhooks that start jobs, and of those by which some platforms deliver.

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Request, StatusCode};
use axum::response::{IntoResponse, Response};

use super::{Access, Answer, App, Route};
use crate::config::DEFAULT_PROFILE;
use crate::message::{PlatformName, ProfileName};

const LARGEST_EVENT: usize = 5 * 1024 * 1024;

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/webhooks/{*path}", Access::Signed, for_job).largest_body(LARGEST_EVENT),
        Route::post("/platforms/{*path}", Access::Signed, for_platform).largest_body(LARGEST_EVENT),
        Route::get("/platforms/{*path}", Access::Signed, for_platform),
    ]
}

async fn for_job(State(app): State<App>, Path(path): Path<String>, headers: HeaderMap, body: Bytes) -> Answer {
    let (profile, name) = addressed(&path);
    app.profiles.webhook(profile, name.into(), headers, body).await
}

async fn for_platform(State(app): State<App>, Path(path): Path<String>, head: Parts, body: Bytes) -> Response {
    let (profile, name) = addressed(&path);
    let answer = app.profiles.platform_event(profile, PlatformName::new(name), Request::from_parts(head, body)).await;
    answer.unwrap_or_else(|| (StatusCode::NOT_FOUND, "no running profile takes such events\n").into_response())
}

/// `NAME`, or `PROFILE/NAME`.
fn addressed(path: &str) -> (ProfileName, &str) {
    let path = path.trim_end_matches('/');
    let (profile, name) = path.split_once('/').unwrap_or((DEFAULT_PROFILE, path));
    (ProfileName::new(profile), name)
}
