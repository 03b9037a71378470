//! The HTTP clients. Profiles share them, since each holds its own copy of the certificates. They hold no secret.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::Client;
use reqwest::header::HeaderMap;
use url::{Host, Url};

use super::root_cause;
use crate::message::Problem;

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Any,
    /// Only this can become a WebSocket, and a stalled connection takes no other request with it.
    Http1,
}

pub fn client(url: &Url, protocol: Protocol) -> Result<Client, Problem> {
    static CLIENTS: [OnceLock<Result<Client, Problem>>; 5] = [const { OnceLock::new() }; 5];
    let is_local = is_on_this_machine(url);
    let is_plain = is_local && url.scheme() == "http";
    let build = || {
        choose_cryptography();
        // A redirect would carry a key's header to wherever it points.
        let client = Client::builder()
            .connect_timeout(Duration::from_secs(10))
            .user_agent(concat!("talaria/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none());
        let client = if protocol == Protocol::Http1 { client.http1_only() } else { client };
        let client = if is_local { client.no_proxy() } else { client };
        let client = if is_plain { client.tls_certs_only([]) } else { client };
        client.build().map_err(|error| Problem::new(root_cause(&error), "install the system's CA certificates"))
    };
    let variant = if is_plain { 4 } else { usize::from(is_local) + 2 * usize::from(protocol == Protocol::Http1) };
    CLIENTS[variant].get_or_init(build).clone()
}

/// Must precede any use of TLS.
pub fn choose_cryptography() {
    #[expect(deprecated, reason = "teloxide brings ring, and with a second provider rustls cannot choose")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn is_on_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let number = |name, unit: f64| Duration::try_from_secs_f64(text(name)?.parse::<f64>().ok()? * unit).ok();
    let date = || {
        jiff::fmt::rfc2822::parse(text("retry-after")?)
            .ok()?
            .timestamp()
            .duration_since(jiff::Timestamp::now())
            .try_into()
            .ok()
    };
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(date)
}
