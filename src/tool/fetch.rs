//! HTTP for tools. Invariant: an address that the model or a page has chosen is judged by `Hosts` at every hop.
//!
//! No client is kept, so nothing rests in memory and no connection serves a caller with fewer rights than its opener.

use std::net::SocketAddr;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Client, Response, redirect};
use url::Url;

use super::ToolError;
use crate::config::root_cause;
use crate::sandbox::Hosts;

const PATIENCE: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 10;
const USER_AGENT: &str = concat!("Mozilla/5.0 (compatible; talaria/", env!("CARGO_PKG_VERSION"), ")");

pub struct Fetched {
    /// Where the redirects ended.
    pub url: Url,
    pub content_type: Option<String>,
    pub body: Vec<u8>,
}

/// Fails on a body of more than `limit` bytes. `hosts` is empty unless an owner stands behind the call.
pub async fn get(url: &str, hosts: &Hosts, limit: usize) -> Result<Fetched, ToolError> {
    let url = Url::parse(url).map_err(|error| ToolError(format!("this is not a whole URL: {error}")))?;
    let fetched = tokio::time::timeout(PATIENCE, follow(url, hosts, limit)).await;
    fetched.map_err(|_| ToolError(format!("it did not arrive within {} seconds", PATIENCE.as_secs())))?
}

async fn follow(mut url: Url, hosts: &Hosts, limit: usize) -> Result<Fetched, ToolError> {
    for _ in 0..=MOST_REDIRECTS {
        // Parsing has already turned every spelling of an address, such as 0x7f.1, into the usual one.
        let ("http" | "https", Some(host), Some(port)) = (url.scheme(), url.host_str(), url.port_or_known_default())
        else {
            return Err(ToolError("only http and https URLs can be fetched".into()));
        };
        let addresses = hosts.resolve(host, port).await?;
        let response = client(&url, Some(addresses)).await?.get(url.clone()).send().await?;
        let header = |name| response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
        match (response.status(), header(LOCATION)) {
            (status, Some(next)) if status.is_redirection() => {
                url = url.join(&next).map_err(|error| ToolError(format!("it redirects to no URL: {error}")))?;
            }
            (status, _) if status.is_success() => {
                let content_type = header(CONTENT_TYPE).map(String::from);
                return Ok(Fetched { url, content_type, body: body(response, limit).await? });
            }
            (status, _) => return Err(ToolError(format!("the server answered {status}"))),
        }
    }
    Err(ToolError(format!("it redirects more than {MOST_REDIRECTS} times")))
}

/// For an address that the owner has configured, which may be a private one. It follows no redirect.
pub async fn client_plainured(url: &Url) -> Result<Client, ToolError> {
    client(url, None).await
}

async fn client(url: &Url, judged: Option<Vec<SocketAddr>>) -> Result<Client, ToolError> {
    #[expect(deprecated, reason = "teloxide brings ring, and with a second provider rustls cannot choose")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut client = Client::builder().user_agent(USER_AGENT).redirect(redirect::Policy::none()).timeout(PATIENCE);
    if let Some((name, addresses)) = url.domain().zip(judged) {
        client = client.resolve_to_addrs(name, &addresses);
    }
    // A proxy looks the name up again, and may be told a private address. With TLS, that host then lacks the name's
    // certificate and is sent no request. Plain HTTP has no such proof, so it goes straight to the judged address.
    if url.scheme() == "http" {
        client = client.no_proxy().tls_certs_only([]);
    }
    // Building reads the system's certificates from the disk.
    Ok(tokio::task::spawn_blocking(|| client.build()).await??)
}

/// Stops reading as soon as there are more than `limit` bytes.
pub async fn body(mut response: Response, limit: usize) -> Result<Vec<u8>, ToolError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Err(ToolError(format!("it is larger than the limit of {} MB", limit / 1_000_000)));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

impl From<reqwest::Error> for ToolError {
    fn from(error: reqwest::Error) -> Self {
        Self(format!("the request failed: {}", root_cause(&error)))
    }
}
