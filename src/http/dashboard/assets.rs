//! The pages' files. They hold no data, so they need no session.

use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Response};

use crate::http::ApiError;

/// Nothing inline, nothing from elsewhere, no markup made from strings, and no framing.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! embedded {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("assets/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embedded! {
    "index.html" "icon.svg" "base.css" "parts.css" "talk.css"
    "app.js" "dom.js" "format.js" "markdown.js" "parts.js" "server.js"
    "composer.js" "events.js" "feed.js" "question.js" "transcript.js"
    "page-approvals.js" "page-chat.js" "page-conversations.js" "page-jobs.js" "page-memory.js"
    "page-messages.js" "page-overview.js" "page-setup.js" "page-skills.js" "page-usage.js"
};

pub async fn index() -> Result<Response, ApiError> {
    named(Path("index.html".into())).await
}

pub async fn named(Path(name): Path<String>) -> Result<Response, ApiError> {
    let (_, text) = FILES.iter().find(|(known, _)| *known == name).ok_or_else(|| ApiError::not_found("file"))?;
    let media_type = format!("{}; charset=utf-8", mime_guess::from_path(&name).first_or_text_plain());
    let headers = [
        (header::CONTENT_TYPE, media_type.as_str()),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "same-origin"),
    ];
    Ok((headers, *text).into_response())
}
