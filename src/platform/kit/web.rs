//! Calls to a platform over HTTP. No error keeps an address, which may hold a secret.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::Loose;
use crate::config::net::{self, Protocol};
use crate::config::{mask, root_cause};
use crate::message::Problem;
use crate::message::text::one_line;
use crate::platform::{DownloadError, Fault};

pub const PATIENCE: Duration = Duration::from_secs(30);
pub const PATIENCE_FOR_FILES: Duration = Duration::from_secs(300);
const LARGEST_ANSWER: u64 = 32 << 20;
const MOST_REDIRECTS: usize = 3;
const NOT_IN_FORM: &str = "its answer is not in the API's form";

/// One platform's API.
#[derive(Clone)]
pub struct Web {
    pub title: &'static str,
    base: Url,
    client: Client,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    title: &'static str,
}

impl Web {
    pub fn new(title: &'static str, base: Url) -> Result<Self, Problem> {
        Ok(Self { title, client: net::client(&base, Protocol::Http1)?, base })
    }

    /// Each piece is escaped, so that an id can name no other path.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        self.client.request(method, url).timeout(PATIENCE)
    }

    /// For an address that came in a message or an answer. It must be the API's own origin, or under one of the
    /// platform's `domains` by HTTPS, so that nobody can aim a request, or a token, elsewhere.
    pub fn request_at(&self, method: Method, address: &str, domains: &[&str]) -> Result<RequestBuilder, Fault> {
        let is_theirs = |url: &Url| {
            let host = url.domain().unwrap_or_default();
            let is_under =
                |domain: &&str| host.strip_suffix(domain).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'));
            url.origin() == self.base.origin() || (url.scheme() == "https" && domains.iter().any(is_under))
        };
        let url = Url::parse(address).ok().filter(is_theirs).ok_or_else(|| {
            Fault::Refused(Problem::new(
                format!("an address in it is not on {}'s servers", self.title),
                "send the file itself, or its link as text",
            ))
        })?;
        let client = net::client(&url, Protocol::Http1).map_err(Fault::Passing)?;
        Ok(client.request(method, url).timeout(PATIENCE))
    }

    /// Fails only if there is no answer. What an answer's status means is for the adapter to say.
    pub async fn send(&self, request: RequestBuilder) -> Result<Answer, Fault> {
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = self.read(response, LARGEST_ANSWER).await?;
        let body = body.ok_or_else(|| Fault::outage(self.title, "its answer is too large"))?;
        Ok(Answer { status, headers, body: body.into(), title: self.title })
    }

    /// Follows redirects to public HTTPS hosts, without the request's headers.
    pub async fn download(&self, request: RequestBuilder, limit: u64) -> Result<Vec<u8>, DownloadError> {
        Ok(self.download_with_headers(request, limit).await?.0)
    }

    pub async fn download_with_headers(
        &self,
        mut request: RequestBuilder,
        limit: u64,
    ) -> Result<(Vec<u8>, HeaderMap), DownloadError> {
        for _ in 0..=MOST_REDIRECTS {
            let response = request.timeout(PATIENCE_FOR_FILES).send().await.map_err(|error| self.unreachable(error))?;
            let (status, headers) = (response.status(), response.headers().clone());
            if status.is_success() {
                return Ok((self.read(response, limit).await?.ok_or(DownloadError::TooLarge(limit))?, headers));
            }
            let next = headers.get(LOCATION).and_then(|to| response.url().join(to.to_str().ok()?).ok());
            let Some(next) = next.filter(|_| status.is_redirection()) else {
                let fault = Answer { status, headers, body: Bytes::new(), title: self.title }.fault("send it again");
                return Err(fault.into());
            };
            let named = next.domain().filter(|host| host.contains('.'));
            request = self.request_at(Method::GET, next.as_str(), named.as_slice())?;
        }
        Err(DownloadError::Permanent(Problem::new("its address redirects too often", "send it again")))
    }

    /// None past the limit.
    async fn read(&self, mut response: Response, limit: u64) -> Result<Option<Vec<u8>>, Fault> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(error))? {
            body.extend_from_slice(&chunk);
            if body.len() as u64 > limit {
                return Ok(None);
            }
        }
        Ok(Some(body))
    }

    pub fn unreachable(&self, error: reqwest::Error) -> Fault {
        Fault::outage(self.title, root_cause(&error.without_url()))
    }
}

impl Answer {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        serde_json::from_slice(&self.body).map_err(|_| match self.status.is_success() {
            // The text of a good answer may hold a token.
            true => Fault::outage(self.title, NOT_IN_FORM),
            false => self.fault("check the platform's address in the config"),
        })
    }

    pub fn retry_after(&self) -> Option<Duration> {
        net::retry_after(&self.headers)
    }

    /// What the status alone says of a failure, with the `fix` for a refusal.
    pub fn fault(&self, fix: &str) -> Fault {
        let said = format!("{} {}", self.status, quoted(&String::from_utf8_lossy(&self.body)));
        match self.status {
            StatusCode::TOO_MANY_REQUESTS => Fault::Throttled(self.retry_after().unwrap_or(Duration::from_secs(2))),
            StatusCode::REQUEST_TIMEOUT | StatusCode::PROXY_AUTHENTICATION_REQUIRED => Fault::outage(self.title, said),
            status if status.is_client_error() => {
                Fault::Refused(Problem::new(format!("{} says: {}", self.title, said.trim_end()), fix))
            }
            _ => Fault::outage(self.title, said.trim_end()),
        }
    }
}

/// A field that every good answer has.
pub fn required(field: &Value) -> Result<String, Fault> {
    field.filled().map(str::to_owned).ok_or_else(|| Fault::outage("the platform", NOT_IN_FORM))
}

/// A platform's own words, fit for a log or a fate.
pub fn quoted(said: &str) -> String {
    one_line(&mask(said), 200)
}
