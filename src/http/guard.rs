//! Turns a request into a principal, or refuses it before its body is read.

use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::{Host, Url};

use super::{Access, ApiError, App, Running, dashboard};
use crate::config::DEFAULT_PROFILE;
use crate::message::{Problem, ProfileName};
use crate::store::{ApiKey, KeyRole};

const TOKEN_PREFIX: &str = "tlr-";
/// No one else's DNS can point these at this machine.
const LOCAL_NAMES: [&str; 2] = ["localhost", "host.docker.internal"];

/// Who is asking, and of which profile.
#[derive(Clone)]
pub struct Principal {
    pub profile: Running,
    /// None for a dashboard session.
    pub key: Option<ApiKey>,
    pub session: Option<dashboard::Session>,
}

impl Principal {
    pub fn role(&self) -> KeyRole {
        self.key.as_ref().map_or(KeyRole::Owner, |key| key.role)
    }

    /// For streams, which may outlive their key or session.
    pub async fn still_stands(&self) -> bool {
        if let Some(session) = &self.session {
            return session.is_live().await.unwrap_or(false);
        }
        let Some(key) = &self.key else { return true };
        let is_same = |other: &ApiKey| (&other.name, other.created_at) == (&key.name, key.created_at);
        self.profile.store.keys().await.is_ok_and(|keys| keys.iter().any(is_same))
    }
}

impl<S: Sync> FromRequestParts<S> for Principal {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        request.extensions.get().cloned().ok_or_else(unknown_key)
    }
}

/// It names its profile, so that only that profile's store is asked about it.
pub fn new_token(profile: &ProfileName) -> Result<String, Problem> {
    Ok(format!("{TOKEN_PREFIX}{profile}-{}", random_secret::<32>()?))
}

pub(super) fn random_secret<const BYTES: usize>() -> Result<String, Problem> {
    let mut secret = [0; BYTES];
    getrandom::fill(&mut secret)
        .map_err(|error| Problem::new(format!("the system gives no randomness: {error}"), "try again"))?;
    Ok(hex::encode(secret))
}

pub(super) async fn admit(State((app, access)): State<(App, Access)>, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let mut response = match principal(&app, access, &head).await {
        Ok(principal) => {
            principal.into_iter().for_each(|principal| drop(head.extensions.insert(principal)));
            next.run(Request::from_parts(head, body)).await
        }
        Err(refusal) => refusal.into_response(),
    };
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

async fn principal(app: &App, access: Access, request: &Parts) -> Result<Option<Principal>, ApiError> {
    let roles: &[KeyRole] = match access {
        Access::Health | Access::Signed => return Ok(None),
        Access::SignIn => return check_site(app, &request.headers).await.map(|()| None),
        Access::Monitor => &[KeyRole::Owner, KeyRole::Monitor],
        Access::Member => &[KeyRole::Owner, KeyRole::Member],
        Access::Owner => &[KeyRole::Owner],
        Access::Session => &[],
    };
    check_site(app, &request.headers).await?;
    let bearer = text(&request.headers, "authorization").and_then(|value| value.split_once(' '));
    let Some((_, token)) = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
        return by_session(app, request).await.map(Some);
    };
    let principal = by_key(app, token.trim(), request).await?;
    if !roles.contains(&principal.role()) {
        return Err(ApiError::forbidden(format!("this route is not for {} keys", principal.role().name())));
    }
    Ok(Some(principal))
}

async fn by_key(app: &App, token: &str, request: &Parts) -> Result<Principal, ApiError> {
    let (name, _) = token.strip_prefix(TOKEN_PREFIX).and_then(|rest| rest.rsplit_once('-')).ok_or_else(unknown_key)?;
    let profile = app.profiles.running(&ProfileName::new(name)).await.map_err(|_| unknown_key())?;
    let key = profile.store.key_of(token).await?.ok_or_else(unknown_key)?;
    let peer = request.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip().to_canonical());
    let is_listed = |peer: IpAddr| key.addresses.iter().any(|network| network.contains(&peer));
    if !key.addresses.is_empty() && !peer.is_some_and(is_listed) {
        let peer = peer.map(|peer| peer.to_string()).unwrap_or_default();
        return Err(ApiError::forbidden(format!("this key may not be used from {peer}")));
    }
    Ok(Principal { profile, key: Some(key), session: None })
}

/// A session speaks as the first owner of the profile that `?profile=` names.
async fn by_session(app: &App, request: &Parts) -> Result<Principal, ApiError> {
    let session = dashboard::Session::of(app, &request.headers).await?;
    if session.is_none() {
        let message = "send a key as `Authorization: Bearer KEY`; `talaria key create NAME` makes one";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, message));
    }
    let mut query = url::form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
    let name = query.find(|(key, _)| key == "profile").map_or(DEFAULT_PROFILE.into(), |(_, name)| name);
    let profile = app.profiles.running(&ProfileName::new(name)).await;
    Ok(Principal { profile: profile.map_err(|why| ApiError::new(StatusCode::NOT_FOUND, why))?, key: None, session })
}

/// Keeps out other sites' pages, also those whose name has been pointed at this machine.
async fn check_site(app: &App, headers: &HeaderMap) -> Result<(), ApiError> {
    let written = text(headers, "host").unwrap_or_default();
    let site = Url::parse(&format!("http://{written}")).ok();
    match site.as_ref().and_then(Url::host) {
        Some(Host::Ipv4(_) | Host::Ipv6(_)) => {}
        Some(Host::Domain(name)) if LOCAL_NAMES.contains(&name) || is_listed(app, name).await => {}
        _ => return Err(ApiError::forbidden("this host name is not listed; add it to http.hosts in config.yaml")),
    }
    let is_own = |origin: &HeaderValue| {
        let origin = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
        origin.is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(written))
    };
    if headers.get_all(header::ORIGIN).iter().all(is_own) {
        return Ok(());
    }
    Err(ApiError::forbidden("pages of other sites may not call this server; a proxy must pass the Host header on"))
}

async fn is_listed(app: &App, name: &str) -> bool {
    let default = app.profiles.running(app.home.name()).await;
    default.is_ok_and(|default| default.config.settings.http.hosts.0.iter().any(|host| host.eq_ignore_ascii_case(name)))
}

pub(super) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn unknown_key() -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, "the key is wrong or revoked, or its profile is not running")
}
