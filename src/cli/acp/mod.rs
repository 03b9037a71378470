//! `talaria acp`: the Agent Client Protocol, version 1, on standard input and output.
//! Each of an editor's sessions is a chat of its own, named by the session's id.

mod prompt;
mod thread;
pub mod wire;

use std::collections::HashMap;
use std::process::ExitCode;

use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::codec::{FramedRead, LinesCodec};

use super::signals::Signals;
use crate::config::Home;
use crate::daemon::{Lock, Session};
use crate::message::{ChatId, Problem, text};
use prompt::Project;
use thread::{Order, Thread};
use wire::*;

const LONGEST_LINE: usize = 64 << 20;
const MOST_SESSIONS: usize = 64;
const ID_PREFIX: &str = "editor-";

struct Server<'a> {
    home: &'a Home,
    /// While a session's channel is full, no more input is read.
    threads: HashMap<String, (mpsc::Sender<Order>, JoinHandle<()>)>,
}

pub async fn run(home: &Home) -> Result<ExitCode, Problem> {
    home.create()?;
    let (mut signals, mut server) = (Signals::new()?, Server { home, threads: HashMap::new() });
    let mut lines = FramedRead::new(tokio::io::stdin(), LinesCodec::new_with_max_length(LONGEST_LINE));
    let ending = loop {
        tokio::select! {
            code = signals.next() => break Ok(ExitCode::from(code)),
            line = lines.next() => match line {
                Some(Ok(line)) if line.trim().is_empty() => {}
                Some(Ok(line)) => server.take(&line).await,
                Some(Err(error)) => {
                    break Err(Problem::new(format!("cannot read the input: {error}"), "send UTF-8 lines of at most 64 MiB"));
                }
                None => break Ok(ExitCode::SUCCESS),
            },
        }
    };
    futures_util::future::join_all(server.threads.into_values().map(|(_, task)| task)).await;
    ending
}

impl Server<'_> {
    async fn take(&mut self, line: &str) {
        match serde_json::from_str(line) {
            Ok(Incoming { id, method: Some(method), params, .. }) => {
                let outcome = self.call(id.clone().unwrap_or_default(), &method, &params).await;
                if let Some((id, outcome)) = id.zip(outcome.transpose()) {
                    respond(&id, outcome);
                }
            }
            Ok(Incoming { id, result, .. }) => {
                if let Some((session, code)) = id.as_ref().and_then(|id| id.as_str()?.split_once('/')) {
                    let _ = self.order(session, Order::Decide(code.into(), result)).await;
                }
            }
            Err(error) => {
                let code = if error.is_data() { INVALID_REQUEST } else { UNPARSABLE };
                respond(&Value::Null, Err(Fault(code, error.to_string())));
            }
        }
    }

    /// None where the response is given elsewhere.
    async fn call(&mut self, id: Value, method: &str, params: &Value) -> Result<Option<Value>, Fault> {
        let session = || parse(params).map(|About { session_id }| session_id);
        match method {
            "initialize" => return Ok(Some(introduction())),
            "session/new" => {
                let session = format!("{ID_PREFIX}{}{}", text::code(), text::code());
                let thread = self.open(&session, parse(params)?).await?;
                // Before the thread says anything of a session that the editor does not know yet.
                respond(&id, Ok(json!({"sessionId": session})));
                self.spawn(session, thread);
            }
            "session/load" => {
                let session = session()?;
                if !self.threads.contains_key(&session) {
                    let is_ours =
                        session.strip_prefix(ID_PREFIX).is_some_and(|id| id.chars().all(char::is_alphanumeric));
                    if !is_ours || !Lock::has_chat_been_open(self.home.dir(), &ChatId::new(&session)) {
                        return Err(unknown(&session));
                    }
                    let thread = self.open(&session, parse(params)?).await?;
                    self.spawn(session.clone(), thread);
                }
                self.order(&session, Order::Load(id)).await?;
            }
            "session/prompt" => self.order(&session()?, Order::Prompt(id, parse::<Prompt>(params)?.prompt)).await?,
            "session/cancel" => return self.order(&session()?, Order::Cancel).await.map(|()| Some(Value::Null)),
            "session/close" => {
                let session = session()?;
                let task = self.threads.remove(&session).map(|(_, task)| task).ok_or_else(|| unknown(&session))?;
                let _ = task.await;
                return Ok(Some(json!({})));
            }
            _ => return Err(Fault(UNKNOWN_METHOD, format!("there is no method {method}"))),
        }
        Ok(None)
    }

    async fn open(&self, id: &str, Opening { cwd }: Opening) -> Result<Thread, Fault> {
        if self.threads.len() >= MOST_SESSIONS {
            return Err(Problem::new(format!("{MOST_SESSIONS} sessions are open"), "close one").into());
        }
        if !cwd.is_absolute() {
            return Err(Fault(INVALID_PARAMS, "cwd must be an absolute path".into()));
        }
        let chat = ChatId::new(id);
        let taken = || Problem::new("that session is open in another editor", "close it there");
        let held = Lock::chat(self.home.dir(), &chat)?.ok_or_else(taken)?;
        let mut session = Session::in_chat(self.home, chat, held).await?;
        // Whatever is left over answers a request that no longer waits.
        session.abandon().await;
        Ok(Thread::new(id.into(), session, Project { dir: cwd, talaria_home: self.home.root().into() }))
    }

    fn spawn(&mut self, id: String, thread: Thread) {
        let (orders, inflow) = mpsc::channel(16);
        self.threads.insert(id, (orders, tokio::spawn(thread.serve(inflow))));
    }

    async fn order(&self, session: &str, order: Order) -> Result<(), Fault> {
        let (orders, _) = self.threads.get(session).ok_or_else(|| unknown(session))?;
        orders.send(order).await.map_err(|_| unknown(session))
    }
}

fn introduction() -> Value {
    json!({
        "protocolVersion": 1,
        "agentInfo": {"name": "talaria", "title": "Talaria", "version": env!("CARGO_PKG_VERSION")},
        "agentCapabilities": {
            "loadSession": true,
            "promptCapabilities": {"image": true, "embeddedContext": true},
            "sessionCapabilities": {"close": {}},
        },
        "authMethods": [],
    })
}

fn unknown(session: &str) -> Fault {
    Fault(NOT_FOUND, format!("there is no session {}", text::one_line(session, 80)))
}
