//! One run of a server, from its handshake to its end.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::model::{
    ClientConfig, ClientRequest, CustomRequest, ErrorCode, Implementation, ProtocolVersion, ServerResult,
};
use rmcp::service::{PeerRequestOptions, RequestHandle, RunningService};
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::wire::Wire;
use super::{Endpoint, Notification, STARTED};
use crate::config::mask;
use crate::message::Problem;
use crate::message::text::excerpt;

const PING_TIME: Duration = Duration::from_secs(3);
/// How long a broken pipe waits to be explained by the program's exit code and last words.
const LAST_WORDS_TIME: Duration = Duration::from_secs(1);
const LONGEST_ERROR: usize = 2000;

/// Why a session is over. The first cause given stands.
#[derive(Clone, Default)]
pub struct Ending {
    cause: Arc<OnceLock<Problem>>,
    signal: CancellationToken,
}

impl Ending {
    pub fn end(&self, problem: Problem) {
        let _ = self.cause.set(Problem::new(mask(&problem.cause), problem.fix));
        self.signal.cancel();
    }

    pub fn cause(&self) -> Option<Problem> {
        self.cause.get().cloned()
    }

    pub async fn wait(&self) -> Problem {
        self.signal.cancelled().await;
        self.cause().unwrap_or_else(|| Problem::new("it was stopped", "try again"))
    }

    /// For when the other side has gone quiet, and may yet say why.
    pub async fn end_shortly(&self, problem: Problem) -> Problem {
        let _ = timeout(LAST_WORDS_TIME, self.wait()).await;
        self.end(problem);
        self.wait().await
    }
}

pub struct Session {
    pub capabilities: Value,
    pub started_at: Instant,
    pub ending: Ending,
    endpoint: Arc<Endpoint>,
    service: RunningService<RoleClient, ClientConfig>,
    _ends_when_dropped: tokio_util::sync::DropGuard,
}

impl Session {
    pub async fn open(
        endpoint: Arc<Endpoint>,
        listener: Option<mpsc::Sender<Notification>>,
        limit: Duration,
    ) -> Result<Self, Problem> {
        let ending = Ending::default();
        let _ends_when_dropped = ending.signal.clone().drop_guard();
        let greet = async {
            let link = match &*endpoint {
                Endpoint::Program(program) => program.start(&ending).await?,
                Endpoint::Remote(remote) => remote.connect().await?,
            };
            let us = Implementation::new("talaria", env!("CARGO_PKG_VERSION"));
            let us = ClientConfig::new(Default::default(), us);
            let us = us.with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
            match us.serve_with_ct(Wire::new(link, listener.clone(), ending.clone()), ending.signal.child_token()).await
            {
                Ok(service) => Ok(service),
                Err(error) => Err(broken(&endpoint, &ending, &error.to_string()).await),
            }
        };
        let silent = |_| {
            let fix = "check that it speaks MCP, or raise its `connect_timeout`";
            Problem::new(format!("it did not answer the handshake within {limit:?}"), fix)
        };
        let service = timeout(limit, greet).await.map_err(silent)??;
        if let Some(listener) = listener {
            let _ = listener.try_send(Notification { method: STARTED.into(), params: Value::Null });
        }
        let capabilities = service.peer_info().map(|info| json!(info.capabilities)).unwrap_or_default();
        Ok(Self { capabilities, started_at: Instant::now(), ending, endpoint, service, _ends_when_dropped })
    }

    pub async fn request(&self, method: &str, params: Value) -> Result<Value, Problem> {
        let answer = tokio::select! {
            biased;
            answer = self.exchange(method, params) => answer,
            problem = self.ending.wait() => return Err(problem),
        };
        match answer {
            Ok(result) => Ok(json!(result)),
            Err(ServiceError::McpError(error)) if self.is_forgotten().await => {
                self.ending
                    .end(Problem::new(excerpt(&mask(&error.message), LONGEST_ERROR), "try again, which reconnects"));
                Err(self.ending.wait().await)
            }
            Err(ServiceError::McpError(error)) => {
                let said = excerpt(&mask(&error.message), LONGEST_ERROR);
                Err(Problem::new(format!("it refused: {said}"), "check the request"))
            }
            Err(error) => Err(broken(&self.endpoint, &self.ending, &error.to_string()).await),
        }
    }

    async fn exchange(&self, method: &str, params: Value) -> Result<ServerResult, ServiceError> {
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let handle = self.service.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        let mut open = Unanswered(None);
        let answer = (&mut open.0.insert(handle).rx).await;
        open.0 = None;
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }

    /// A restarted server should answer an old session with 404, but many refuse it as they would any bad request.
    /// Those refuse a ping too.
    async fn is_forgotten(&self) -> bool {
        matches!(*self.endpoint, Endpoint::Remote(_))
            && matches!(
                timeout(PING_TIME, self.exchange("ping", json!({}))).await,
                Ok(Err(ServiceError::McpError(error))) if error.code != ErrorCode::METHOD_NOT_FOUND
            )
    }

    /// After a request has timed out. Any answer to a ping, even a refusal, shows that the server still listens.
    pub async fn end_if_stuck(self: Arc<Self>) {
        if timeout(PING_TIME, self.request("ping", json!({}))).await.is_err() {
            self.ending.end(Problem::new("it stopped answering", "try again, which restarts it"));
        }
    }
}

async fn broken(endpoint: &Endpoint, ending: &Ending, error: &str) -> Problem {
    let error = excerpt(&mask(error), LONGEST_ERROR);
    match endpoint {
        Endpoint::Program(_) => {
            // A cause that the wire or the program is about to give is the better one.
            let _ = timeout(LAST_WORDS_TIME, ending.wait()).await;
            ending.end_shortly(Problem::new(error, "check that it speaks MCP")).await
        }
        Endpoint::Remote(remote) => {
            ending.end(remote.explain(&error));
            ending.wait().await
        }
    }
}

/// Tells the server when nobody waits for an answer any more.
struct Unanswered(Option<RequestHandle<RoleClient>>);

impl Drop for Unanswered {
    fn drop(&mut self) {
        if let (Some(handle), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async { timeout(PING_TIME, handle.cancel(None)).await });
        }
    }
}
