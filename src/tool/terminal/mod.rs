//! The `terminal` tool, `process` for what it leaves in the background, and `execute_code`. None knows which backend it is on.

mod capture;
mod code;
mod launcher;
mod process;
mod scripts;
mod session;
mod sessions;
mod wording;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch;

use super::{Context, Impact, Need, Output, Tool, ToolError, Workshop, parse, spec};
use crate::message::ToolSpec;
use crate::sandbox::{Command, Place, Process, Widening};
use crate::store::{Change, Store};
use launcher::Launcher;
pub use scripts::Scripts;
use session::{Session, wait_for_end};
use sessions::Sessions;

const NO_REPORT: &str = " No report of its end will come, so wait for it if you need to.";

pub fn tools(workshop: &Workshop) -> [Box<dyn Tool>; 3] {
    let settings = &workshop.profile.settings;
    let sessions = Arc::new(Sessions::new(settings.terminal.max_background.get() as usize));
    let patience = Duration::from_secs(settings.terminal.timeout.get().into());
    let (launcher, store) = (Launcher::new(workshop), workshop.store.clone());
    [
        Box::new(Terminal { launcher, store, sessions: sessions.clone(), patience }),
        Box::new(process::Processes { launcher: Launcher::new(workshop), sessions, patience }),
        Box::new(code::ExecuteCode(Launcher::new(workshop), settings.code_execution.clone())),
    ]
}

struct Terminal {
    launcher: Launcher,
    store: Store,
    sessions: Arc<Sessions>,
    /// How long a call waits before its command moves to the background.
    patience: Duration,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    command: String,
    workdir: Option<String>,
    background: Option<bool>,
    /// Seconds until killed.
    timeout: Option<f64>,
    #[schemars(skip)]
    notify_on_complete: Option<bool>,
    allow_read: Option<Vec<PathBuf>>,
    allow_write: Option<Vec<PathBuf>>,
    allow_hosts: Option<Vec<String>>,
}

impl Arguments {
    fn widening(&self) -> Widening {
        Widening {
            read: self.allow_read.clone().unwrap_or_default(),
            write: self.allow_write.clone().unwrap_or_default(),
            hosts: self.allow_hosts.clone().unwrap_or_default(),
        }
    }
}

#[async_trait]
impl Tool for Terminal {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>(
            "terminal",
            "Run a shell command in your sandboxed workspace. A long one moves to the background and reports back. \
             allow_* ask an owner for outside paths or private hosts.",
        )
    }

    fn impact(&self) -> Impact {
        Impact::External
    }

    fn is_common(&self) -> bool {
        true
    }

    async fn need(&self, arguments: &str, _: Context<'_>) -> Result<Need, ToolError> {
        Ok(self.launcher.need(parse::<Arguments>(arguments)?.widening() != Widening::default()).await)
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let (arguments, audience) = (parse::<Arguments>(arguments)?, &context.caller.audience);
        let is_background = arguments.background == Some(true);
        if is_background {
            self.sessions.check_room(audience)?;
        }
        let (session, end) = self.start(arguments, context).await?;
        let unless_kept = session.kill.clone().drop_guard();
        wait_for_end(end, if is_background { Duration::ZERO } else { self.patience }).await;
        // Asked before the output is taken, so that an end in between is reported and not missed.
        let is_running = session.is_running();
        let mut output = wording::result(&session, &session.output());
        if is_running {
            output.text += &match self.sessions.add(audience, session.clone()) {
                Ok(()) => {
                    unless_kept.disarm();
                    let (id, unheard) = (&session.id, if context.origin.has_later_turns() { "" } else { NO_REPORT });
                    format!("\n[It goes on in the background, with session_id {id} for the tool process.{unheard}]")
                }
                Err(ToolError(why)) => format!("\n[Killed for taking long: {why}]"),
            };
        }
        for missing in self.launcher.missing_secrets().filter(|_| context.is_trusted) {
            output.text += &format!("\n[terminal.env_passthrough: {}]", missing.cause);
        }
        Ok(output)
    }
}

impl Terminal {
    async fn start(
        &self,
        arguments: Arguments,
        context: Context<'_>,
    ) -> Result<(Arc<Session>, watch::Receiver<Option<session::End>>), ToolError> {
        let place = self.launcher.place(&context.caller.audience, context.is_trusted)?;
        let place = Place { wider: arguments.widening(), ..place };
        let has_input = arguments.background == Some(true);
        let command =
            Command { script: arguments.command, workdir: arguments.workdir, has_input, ..Command::default() };
        let (session, Process { output, input, control }) = self.launcher.start(&place, command).await?;
        let session = Arc::new(Session { input: input.into(), kill: self.sessions.kill_switch(), ..session });
        let (listener, lifetime) = (session.end.subscribe(), at_most(arguments.timeout, self.launcher.lifetime));
        let (running, store) = (session.clone(), self.store.clone());
        let (lane, origin) = (context.lane.clone(), context.origin.clone());
        let is_guarded = context.within.is_some_and(|within| within.are_results_guarded());
        tokio::spawn(async move {
            let is_unheard = running.run(output, control, lifetime).await;
            // Whoever wanted no report still believes that it runs.
            let is_abandoned = *running.end.borrow() == Some(session::End::Abandoned);
            if is_unheard && origin.has_later_turns() && (is_abandoned || arguments.notify_on_complete != Some(false)) {
                let inbound = origin.follow_up(wording::report(&running, is_guarded));
                if let Err(error) = store.apply(vec![Change::Inject { lane, inbound }]).await {
                    tracing::warn!("the end of a background command went unreported: {error}");
                }
            }
        });
        Ok((session, listener))
    }
}

/// Models give milliseconds as often as seconds, and zero for no limit.
fn at_most(seconds: Option<f64>, most: Duration) -> Duration {
    let given = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    given.filter(|given| !given.is_zero()).map_or(most, |given| given.min(most))
}
