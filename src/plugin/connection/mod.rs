//! One MCP server, supervised: started when first needed, and again after it has ended.

mod login;
mod program;
mod remote;
mod session;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;

pub use login::Login;
pub use program::Program;
pub use remote::Remote;

use crate::message::Problem;
use crate::task::Backoff;
use session::Session;

/// A pause before a restart is waited out if it is shorter than this. Otherwise the caller is told the last fault.
const SHORT_PAUSE: Duration = Duration::from_secs(1);
const STEADY: Duration = Duration::from_secs(60);
const MOST_LISTED: usize = 2000;
const MOST_PAGES: usize = 200;

/// The method of a notification of our own, which comes each time that the server has started.
pub const STARTED: &str = "talaria/started";

#[derive(Clone)]
pub enum Endpoint {
    Program(Program),
    Remote(Remote),
}

#[derive(Debug)]
pub struct Notification {
    pub method: String,
    pub params: Value,
}

/// Dropping it ends the server and all that the server started.
pub struct Connection {
    endpoint: Arc<Endpoint>,
    start_time: Duration,
    listener: Option<mpsc::Sender<Notification>>,
    state: Mutex<State>,
}

struct State {
    session: Option<Arc<Session>>,
    /// It goes on when its caller gives up, since a first start may have much to download.
    starting: Option<AbortOnDropHandle<(Result<Session, Problem>, Instant)>>,
    fault: Option<(Problem, Instant)>,
    retry_at: Instant,
    backoff: Backoff,
}

impl Connection {
    /// Starts nothing yet.
    pub fn new(endpoint: Endpoint, start_time: Duration) -> Self {
        let backoff = Backoff::between(Duration::from_millis(100), Duration::from_secs(30));
        let state = State { session: None, starting: None, fault: None, retry_at: Instant::now(), backoff };
        Self { endpoint: Arc::new(endpoint), start_time, listener: None, state: Mutex::new(state) }
    }

    /// Notifications arrive in order. While the channel is full nothing is read from the server, answers included.
    pub fn notifying(self, listener: mpsc::Sender<Notification>) -> Self {
        Self { listener: Some(listener), ..self }
    }

    /// Starts the server if need be, and returns its `capabilities`.
    pub async fn start(&self) -> Result<Value, Problem> {
        Ok(self.session().await?.capabilities.clone())
    }

    /// Starts the server if need be, and returns why it has ended. It never returns at once twice in a row, so a loop
    /// round it keeps a server running.
    pub async fn run(&self) -> Problem {
        let retry_at = self.state.lock().await.retry_at;
        sleep_until(retry_at).await;
        match self.session().await {
            Ok(session) => session.ending.wait().await,
            Err(problem) => problem,
        }
    }

    /// Returns the whole result, in which `isError` is the tool's own failure.
    pub async fn call(&self, tool: &str, arguments: Value, limit: Duration) -> Result<Value, Problem> {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}), limit).await
    }

    /// `limit` includes the time to start. A request is never sent twice, and is cancelled if its future is dropped.
    pub async fn request(&self, method: &str, params: Value, limit: Duration) -> Result<Value, Problem> {
        let deadline = Instant::now() + limit;
        let still_starting = |_| Problem::new("it is still starting", "try again shortly");
        let session = timeout(limit, self.session()).await.map_err(still_starting)??;
        tokio::time::timeout_at(deadline, session.request(method, params)).await.unwrap_or_else(|_| {
            tokio::spawn(session.end_if_stuck());
            Err(Problem::new(format!("it gave no answer within {limit:?}"), "try again, or raise its `timeout`"))
        })
    }

    /// Every page of a listing, as in `list("tools/list", "tools", limit)`.
    pub async fn list(&self, method: &str, key: &str, limit: Duration) -> Result<Vec<Value>, Problem> {
        let (deadline, mut items, mut params) = (Instant::now() + limit, Vec::new(), json!({}));
        let mut bytes = 0;
        for _ in 0..MOST_PAGES {
            let page = self.request(method, params, deadline.saturating_duration_since(Instant::now())).await?;
            bytes += page.to_string().len();
            items.extend(page[key].as_array().into_iter().flatten().cloned());
            match page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) {
                _ if items.len() > MOST_LISTED || bytes > wire::LARGEST_MESSAGE => break,
                Some(cursor) => params = json!({"cursor": cursor}),
                None => return Ok(items),
            }
        }
        let most = format!("{MOST_LISTED} entries, {MOST_PAGES} pages or {} MiB", wire::LARGEST_MESSAGE >> 20);
        Err(Problem::new(format!("its list of {key} exceeds {most}"), "have the server offer fewer"))
    }

    /// The next use starts it again.
    pub async fn stop(&self) {
        let mut state = self.state.lock().await;
        state.starting = None;
        if let Some(session) = state.session.take() {
            session.ending.end(Problem::new("it was stopped", "try again"));
        }
    }

    async fn session(&self) -> Result<Arc<Session>, Problem> {
        let asked_at = Instant::now();
        let state = &mut *self.state.lock().await;
        loop {
            if let Some(session) = state.session.take() {
                let Some(problem) = session.ending.cause() else { return Ok(state.session.insert(session).clone()) };
                if session.started_at.elapsed() > STEADY {
                    state.backoff.reset();
                }
                state.note(problem, session.started_at);
            }
            if let Some((problem, at)) = state.fault.as_ref().filter(|_| state.starting.is_none()) {
                if *at >= asked_at || state.retry_at > Instant::now() + SHORT_PAUSE {
                    return Err(problem.clone());
                }
                sleep_until(state.retry_at).await;
            }
            let starting = state.starting.get_or_insert_with(|| {
                let opening = Session::open(self.endpoint.clone(), self.listener.clone(), self.start_time);
                AbortOnDropHandle::new(tokio::spawn(async { (opening.await, Instant::now()) }))
            });
            let started = starting.await;
            state.starting = None;
            match started {
                Ok((Ok(session), _)) => state.session = Some(Arc::new(session)),
                Ok((Err(problem), at)) => state.note(problem, at),
                Err(error) => state.note(Problem::new(error.to_string(), "try again"), Instant::now()),
            }
        }
    }
}

impl State {
    fn note(&mut self, problem: Problem, at: Instant) {
        self.retry_at = at + self.backoff.pause();
        self.fault = Some((problem, at));
    }
}
