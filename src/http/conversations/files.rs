//! Files on their way in and out.

use axum::body::Bytes;
use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

use crate::http::{ApiError, Principal};
use crate::store::WebFile;

/// Anything else could be a page or a script, and would run as the dashboard.
const SHOWN_AS_THEY_ARE: [&str; 6] = ["image/png", "image/jpeg", "image/gif", "image/webp", "audio/ogg", "audio/mpeg"];

pub fn decoded(base64: &str) -> Result<Bytes, ApiError> {
    let bare: Vec<u8> = base64.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').collect();
    let content = BASE64_STANDARD_NO_PAD.decode(bare);
    content.map(Bytes::from).map_err(|error| ApiError::bad_request(format!("an attachment is not in Base64: {error}")))
}

pub async fn download(
    principal: Principal,
    Path((id, file)): Path<(String, String)>,
) -> Result<impl IntoResponse, ApiError> {
    principal.chat(&id).await?;
    let found = principal.profile.store.web_file(Some(principal.sender().id), file).await?;
    let WebFile { about, content } = found.ok_or_else(|| ApiError::not_found("file"))?;
    let media_type = SHOWN_AS_THEY_ARE.into_iter().find(|known| *known == about.media_type);
    let name: String = url::form_urlencoded::byte_serialize(about.name.as_bytes()).collect();
    let headers = [
        (header::CONTENT_TYPE, media_type.unwrap_or("application/octet-stream").to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'".into()),
    ];
    Ok((headers, content))
}
