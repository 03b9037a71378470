//! What the cloud backends share: requests, a shell made of them, and the lease without which a paid sandbox stops.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::Fault;
use super::shell::{Shell, Speaker, Wire};
use crate::config::{mask, root_cause};
use crate::message::text::one_line;
use crate::task::Backoff;

/// The service stops a sandbox this long after its last renewal, so also when the daemon has died.
pub const LEASE: Duration = Duration::from_secs(300);
pub const RENEWAL: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(60);
const LAST_WORDS: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Api {
    client: Client,
    base: String,
    token: SecretString,
}

impl Api {
    pub async fn new(base: &str, token: SecretString) -> Result<Self, Fault> {
        #[expect(deprecated, reason = "teloxide brings ring, and with a second provider rustls cannot choose")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect would carry a command's input to wherever it points.
        let mut client = Client::builder().connect_timeout(Duration::from_secs(10)).redirect(redirect::Policy::none());
        if base.starts_with("http:") {
            client = client.no_proxy().tls_certs_only([]);
        }
        // Building reads the system's certificates from the disk.
        let built = tokio::task::spawn_blocking(|| client.build()).await;
        let client = built.map_err(|error| Fault::Failed(error.to_string()))??;
        Ok(Self { client, base: base.trim_end_matches('/').to_owned(), token })
    }

    /// Another address of the same service.
    pub fn at(&self, base: &str, token: SecretString) -> Self {
        Self { client: self.client.clone(), base: base.to_owned(), token }
    }

    pub fn is_encrypted(&self) -> bool {
        self.base.starts_with("https:")
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.endless(method, path).timeout(PATIENCE)
    }

    /// For an answer that lasts as long as a command.
    pub fn endless(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.base)).bearer_auth(self.token.expose_secret())
    }
}

pub async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Fault> {
    parsed(request.send().await?).await
}

pub async fn parsed<T: DeserializeOwned>(response: Response) -> Result<T, Fault> {
    Ok(accepted(response).await?.json().await?)
}

pub async fn accepted(response: Response) -> Result<Response, Fault> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let said = one_line(&mask(&response.text().await.unwrap_or_default()), 300);
    let refused = if [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&status) { "key" } else { "request" };
    Err(Fault::Failed(format!("the service refused the {refused} with {status}: {said}")))
}

/// For a request that is safe to repeat, so that one hiccup does not cost a running command.
pub async fn retried<T, F: Future<Output = Result<T, Fault>>>(attempt: impl Fn() -> F) -> Result<T, Fault> {
    let mut backoff = Backoff::between(Duration::from_millis(200), Duration::from_secs(2));
    for _ in 0..3 {
        if let Ok(value) = attempt().await {
            return Ok(value);
        }
        tokio::time::sleep(backoff.pause()).await;
    }
    attempt().await
}

/// Renews until the handle is dropped.
pub fn renewing<F>(renew: impl Fn() -> F + Send + 'static) -> AbortOnDropHandle<()>
where
    F: Future<Output = Result<(), Fault>> + Send,
{
    AbortOnDropHandle::new(tokio::spawn(async move {
        let mut ticks = tokio::time::interval_at(tokio::time::Instant::now() + RENEWAL, RENEWAL);
        loop {
            ticks.tick().await;
            if let Err(fault) = renew().await {
                tracing::warn!("a cloud sandbox's time was not extended: {fault}");
            }
        }
    }))
}

/// A shell that a service runs.
#[async_trait]
pub trait Session: Send + Sync + 'static {
    /// Returns when the shell has ended.
    async fn listen(&self, speaker: &Speaker) -> Result<(), Fault>;

    /// Nothing stands for the end of input.
    async fn send(&self, input: Option<&[u8]>) -> Result<(), Fault>;
}

pub fn shell_of(session: impl Session) -> Shell {
    Shell::carried_by("~/workspace", |Wire { mut input, speaker }| async move {
        let typing = async {
            while let Some(bytes) = input.recv().await {
                session.send(Some(&bytes)).await?;
            }
            retried(|| session.send(None)).await
        };
        let mut listening = session.listen(&speaker);
        let outcome = tokio::select! {
            heard = &mut listening => heard,
            typed = typing => match typed {
                Ok(()) => return listening.await,
                // A script that has failed early takes no more input, and its output says why.
                Err(fault) => timeout(LAST_WORDS, listening).await.unwrap_or(Ok(())).and(Err(fault)),
            },
        };
        if outcome.is_err() {
            // Nobody can follow the command any longer, so it must not go on.
            let _ = session.send(None).await;
        }
        outcome
    })
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let host = error.url().and_then(|url| url.host_str()).unwrap_or("the service");
        Self::Failed(format!("no usable answer from {host}: {}", root_cause(&error)))
    }
}
