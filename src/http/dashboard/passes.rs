//! Sign-in links and sessions.
//!
//! A session is a cookie and a proof, and every request needs both. Scripts cannot read the cookie. Other sites cannot
//! send the proof, and nor can other servers on this host, to which browsers give the cookie since it has no port.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::json;

use crate::http::extract::Body;
use crate::http::guard::{random_secret, text};
use crate::http::{ApiError, App};
use crate::message::{Problem, ProfileName};
use crate::store::{self, Pass, Store};

pub const LINK_LASTS: Duration = Duration::from_secs(15 * 60);
const SESSION_LASTS: Duration = Duration::from_secs(30 * 86_400);
const PROOF: &str = "x-csrf-token";

#[derive(Clone)]
pub struct Session {
    /// The default profile's.
    store: Store,
    digest: String,
}

#[derive(Deserialize)]
pub struct Link {
    code: String,
}

/// The code is in the fragment, which no server, proxy or link preview sees.
pub async fn new_link(store: &Store, address: SocketAddr, profile: &ProfileName) -> Result<String, Problem> {
    let code = random_secret::<16>()?;
    store.add_link(Pass { digest: digest_of(&code), lasts: LINK_LASTS }).await?;
    Ok(format!("http://{address}/#/{profile}?code={code}"))
}

impl Session {
    /// None unless the request brings one that is live.
    pub async fn of(app: &App, headers: &HeaderMap) -> Result<Option<Self>, ApiError> {
        let Some(digest) = session_in(headers) else { return Ok(None) };
        let session = Self { store: store(app).await?, digest };
        Ok(session.is_live().await?.then_some(session))
    }

    pub async fn is_live(&self) -> store::Result<bool> {
        self.store.is_signed_in(self.digest.clone()).await
    }
}

pub async fn sign_in(
    State(app): State<App>,
    headers: HeaderMap,
    Body(link): Body<Link>,
) -> Result<impl IntoResponse, ApiError> {
    let (cookie, proof) = (random_secret::<32>()?, random_secret::<32>()?);
    let session = Pass { digest: session_of(&cookie, &proof), lasts: SESSION_LASTS };
    if !store(&app).await?.exchange_link(digest_of(&link.code), session).await? {
        let message = "that link has been used or has expired; `talaria dashboard` prints another";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, message));
    }
    Ok(([(header::SET_COOKIE, setting(&headers, &cookie, SESSION_LASTS))], Json(json!({"proof": proof}))))
}

pub async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result<impl IntoResponse, ApiError> {
    store(&app).await?.sign_out(Some(session_in(&headers).unwrap_or_default())).await?;
    Ok(([(header::SET_COOKIE, setting(&headers, "", Duration::ZERO))], Json(json!({}))))
}

async fn store(app: &App) -> Result<Store, ApiError> {
    let default = app.profiles.running(app.home.name()).await;
    default.map(|default| default.store).map_err(|why| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, why))
}

/// Named after the port, so that two daemons on one host do not sign each other out.
fn cookie_name(headers: &HeaderMap) -> String {
    let port = text(headers, "host").and_then(|host| host.rsplit_once(':')?.1.parse::<u16>().ok());
    format!("talaria{}", port.map(|port| format!("-{port}")).unwrap_or_default())
}

fn setting(headers: &HeaderMap, value: &str, lasts: Duration) -> String {
    let secure =
        if text(headers, "origin").is_some_and(|origin| origin.starts_with("https:")) { "; Secure" } else { "" };
    format!("{}={value}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{secure}", cookie_name(headers), lasts.as_secs())
}

fn session_in(headers: &HeaderMap) -> Option<String> {
    // Other programs on this host set cookies too, and theirs need not be ASCII.
    let all = String::from_utf8_lossy(headers.get(header::COOKIE)?.as_bytes());
    let name = cookie_name(headers);
    let (_, cookie) = all.split(';').filter_map(|pair| pair.trim().split_once('=')).find(|(key, _)| *key == name)?;
    Some(session_of(cookie, text(headers, PROOF)?))
}

fn session_of(cookie: &str, proof: &str) -> String {
    digest_of(&format!("{cookie};{proof}"))
}

fn digest_of(secret: &str) -> String {
    hex::encode(digest(&SHA256, secret.as_bytes()))
}
