//! A server that is reached by streamable HTTP.

use std::collections::HashMap;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use url::Url;

use super::Login;
use super::wire::{Http, LARGEST_MESSAGE, Link};
use crate::config::net::{self, Protocol};
use crate::message::Problem;

#[derive(Clone)]
pub struct Remote {
    pub url: Url,
    pub headers: HashMap<HeaderName, HeaderValue>,
    pub login: Option<Login>,
}

impl Remote {
    pub(super) async fn connect(&self) -> Result<Box<dyn Link>, Problem> {
        let client = net::client(&self.url, Protocol::Any)?;
        let config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str())
            .custom_headers(self.headers.clone())
            .max_sse_event_size(LARGEST_MESSAGE)
            .max_json_response_size(LARGEST_MESSAGE);
        Ok(match &self.login {
            Some(login) => {
                let client = AuthClient::new(client, login.resume().await?);
                Box::new(Http(StreamableHttpClientTransport::with_client(client, config)))
            }
            None => Box::new(Http(StreamableHttpClientTransport::with_client(client, config))),
        })
    }

    pub(super) fn explain(&self, error: &str) -> Problem {
        // `rmcp` names the transport's type first, and an address may hold a key.
        let error = error.split_once("] error: ").map_or(error, |(_, cause)| cause);
        let error = error.replace(self.url.as_str(), "its url");
        let lowered = error.to_lowercase();
        let is_refusal = ["auth", "http 401", "http 403", "scope"].iter().any(|sign| lowered.contains(sign));
        match &self.login {
            Some(login) if is_refusal => login.needed(&error),
            None if is_refusal => Problem::new(error, "check its `headers`, or set `auth: oauth` and log in"),
            _ => Problem::new(error, "check that it runs, and speaks streamable HTTP at its `url`"),
        }
    }
}
