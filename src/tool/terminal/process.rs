//! The `process` tool: the background commands of the caller's audience.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;

use super::launcher::Launcher;
use super::session::{Session, wait_for_end};
use super::sessions::Sessions;
use super::{at_most, wording};
use crate::message::ToolSpec;
use crate::tool::{Context, Impact, Need, Output, Tool, ToolError, parse, spec};

const POLL_LINES: usize = 20;
const LOG_LINES: usize = 200;
const WRITE_TIME: Duration = Duration::from_secs(5);

pub struct Processes {
    pub launcher: Launcher,
    pub sessions: Arc<Sessions>,
    pub patience: Duration,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// write sends data to its input, submit adds a newline, and close ends the input.
    action: Action,
    session_id: Option<String>,
    data: Option<String>,
    /// Seconds to wait.
    timeout: Option<f64>,
    /// The log's first line, from 0. Leave out for its end.
    offset: Option<usize>,
    /// Lines of log.
    limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Poll,
    Log,
    Wait,
    Kill,
    Write,
    Submit,
    Close,
}

#[async_trait]
impl Tool for Processes {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("process", "List, read, wait for, write to or kill the terminal's background commands.")
    }

    fn impact(&self) -> Impact {
        Impact::External
    }

    async fn need(&self, arguments: &str, context: Context<'_>) -> Result<Need, ToolError> {
        let arguments: Arguments = parse(arguments)?;
        Ok(match arguments.action {
            Action::List | Action::Poll | Action::Log | Action::Wait => Need::Nothing,
            Action::Kill | Action::Close => Need::Sandbox,
            // Input to a shell is a command, with all that the shell may reach.
            Action::Write | Action::Submit => self.launcher.need(self.find(&arguments, context)?.is_widened).await,
        })
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let arguments: Arguments = parse(arguments)?;
        let session = || self.find(&arguments, context);
        let data = arguments.data.as_deref().unwrap_or_default();
        let (mut offset, mut limit) = (None, POLL_LINES);
        match arguments.action {
            Action::List => return Ok(self.list(context).into()),
            Action::Poll => {}
            Action::Log => (offset, limit) = (arguments.offset, arguments.limit.unwrap_or(LOG_LINES)),
            Action::Wait => {
                limit = LOG_LINES;
                wait_for_end(session()?.end.subscribe(), at_most(arguments.timeout, self.patience)).await;
            }
            Action::Kill => {
                session()?.kill.cancel();
                wait_for_end(session()?.end.subscribe(), self.patience).await;
            }
            Action::Write => write(&*session()?, data, context).await?,
            Action::Submit => write(&*session()?, &format!("{data}\n"), context).await?,
            Action::Close => {
                if let Some(mut input) = session()?.input.lock().await.take() {
                    let _ = tokio::time::timeout(WRITE_TIME, input.shutdown()).await;
                }
            }
        }
        let session = session()?;
        Ok(wording::result(&session, &lines(&session.output(), offset, limit)))
    }
}

impl Processes {
    fn find(&self, arguments: &Arguments, context: Context<'_>) -> Result<Arc<Session>, ToolError> {
        let mut own = self.sessions.of(&context.caller.audience).into_iter();
        own.find(|session| Some(&session.id) == arguments.session_id.as_ref())
            .ok_or_else(|| ToolError(format!("no command has that `session_id`. {}", self.list(context))))
    }

    fn list(&self, context: Context<'_>) -> String {
        let own = self.sessions.of(&context.caller.audience);
        if own.is_empty() {
            return "Nothing is in the background. A restart ends whatever was.".into();
        }
        own.iter().map(|session| format!("{}: {}\n", wording::summary(session), session.status())).collect()
    }
}

async fn write(session: &Session, data: &str, context: Context<'_>) -> Result<(), ToolError> {
    if session.is_trusted && !context.is_trusted {
        return Err(ToolError("an owner started that command, so only an owner can write to it.".into()));
    }
    let mut input = session.input.lock().await;
    let input = input.as_mut().ok_or_else(|| {
        ToolError("its input is closed. Only a running command that began with `background` has any.".into())
    })?;
    let writing = async {
        input.write_all(data.as_bytes()).await?;
        input.flush().await
    };
    match tokio::time::timeout(WRITE_TIME, writing).await {
        Ok(Ok(())) => Ok(()),
        _ => Err(ToolError("the command is not reading its input.".into())),
    }
}

fn lines(text: &str, offset: Option<usize>, limit: usize) -> String {
    let count = text.lines().count();
    let first = offset.unwrap_or(count.saturating_sub(limit));
    let shown: Vec<_> = text.lines().skip(first).take(limit).collect();
    let heading = if shown.len() < count {
        format!("[{} of {count} lines, from offset {first}]\n", shown.len())
    } else {
        String::new()
    };
    heading + &shown.join("\n")
}
