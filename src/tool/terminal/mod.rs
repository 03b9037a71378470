//! The `terminal` tool, and `process` for what it leaves in the background. Neither knows which backend it is on.

mod capture;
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
use secrecy::SecretString;
use serde::Deserialize;
use tokio::sync::watch;

use super::{Context, Impact, Need, Output, Tool, ToolError, Workshop, parse, spec};
use crate::config::Mask;
use crate::message::{Problem, ToolSpec, words};
use crate::sandbox::{Backend, Command, Confinement, Place, Process, Widening, Workspaces};
use crate::store::{Change, Store};
pub use scripts::Scripts;
use session::{Session, wait_for_end};
use sessions::Sessions;

pub fn tools(workshop: &Workshop) -> [Box<dyn Tool>; 2] {
    let (settings, backend) = (&workshop.profile.settings.terminal, workshop.backend.clone());
    let sessions = Arc::new(Sessions::new(settings.max_background.get() as usize));
    let patience = Duration::from_secs(settings.timeout.get().into());
    let passed = settings.env_passthrough.0.iter();
    let terminal = Terminal {
        backend: backend.clone(),
        workspaces: workshop.workspaces.clone(),
        store: workshop.store.clone(),
        mask: Mask::of(&workshop.profile.name),
        sessions: sessions.clone(),
        secrets: passed.map(|name| Ok((name.clone(), workshop.profile.secrets.require(name)?))).collect(),
        patience,
        lifetime: Duration::from_secs(settings.max_seconds.get().into()),
    };
    [Box::new(terminal), Box::new(process::Processes { backend, sessions, patience })]
}

struct Terminal {
    backend: Arc<dyn Backend>,
    workspaces: Arc<Workspaces>,
    store: Store,
    mask: Mask,
    sessions: Arc<Sessions>,
    secrets: Vec<Result<(String, SecretString), Problem>>,
    /// How long a call waits before its command moves to the background.
    patience: Duration,
    lifetime: Duration,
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
        Ok(need(&*self.backend, parse::<Arguments>(arguments)?.widening() != Widening::default()).await)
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
                    format!("\n[It goes on in the background, with session_id {} for the tool process.]", session.id)
                }
                Err(ToolError(why)) => format!("\n[Killed for taking long: {why}]"),
            };
        }
        for missing in self.secrets.iter().filter_map(|secret| secret.as_ref().err()).filter(|_| context.is_trusted) {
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
        let Context { caller, is_trusted, .. } = context;
        let place = Place { wider: arguments.widening(), ..self.workspaces.place(&caller.audience, is_trusted)? };
        let command = Command {
            script: arguments.command.clone(),
            workdir: arguments.workdir,
            env: self.secrets.iter().flatten().filter(|_| is_trusted).cloned().collect(),
            has_input: arguments.background == Some(true),
            has_network: true,
        };
        let Process { output, input, control } = self.backend.spawn(&place, command).await?;
        let (end, listener) = watch::channel(None);
        let session = Arc::new(Session {
            id: format!("proc_{:08x}", fastrand::u32(..)),
            command: arguments.command,
            is_trusted,
            is_widened: place.wider != Widening::default(),
            mask: self.mask.clone(),
            input: input.into(),
            kill: self.sessions.kill_switch(),
            is_abandoned: Default::default(),
            capture: Default::default(),
            denials: Default::default(),
            end,
        });
        let lifetime = at_most(arguments.timeout, self.lifetime);
        let (running, store) = (session.clone(), self.store.clone());
        let (lane, origin) = (context.lane.clone(), context.origin.clone());
        tokio::spawn(async move {
            let is_unheard = running.run(output, control, lifetime).await;
            // Whoever wanted no report still believes that it runs.
            let is_abandoned = *running.end.borrow() == Some(session::End::Abandoned);
            if is_unheard && (is_abandoned || arguments.notify_on_complete != Some(false)) {
                let inbound = origin.follow_up(wording::report(&running));
                if let Err(error) = store.apply(vec![Change::Inject { lane, inbound }]).await {
                    tracing::warn!("the end of a background command went unreported: {error}");
                }
            }
        });
        Ok((session, listener))
    }
}

async fn need(backend: &dyn Backend, is_widened: bool) -> Need {
    match backend.confinement().await {
        Confinement::None(why) => Need::Tap(words::for_no_sandbox(&why)),
        _ if is_widened => Need::Tap(words::FOR_A_WIDER_SANDBOX),
        Confinement::FilesOnly(why) => Need::Tap(words::for_a_partial_sandbox(&why)),
        Confinement::Full => Need::Sandbox,
    }
}

/// Models give milliseconds as often as seconds, and zero for no limit.
fn at_most(seconds: Option<f64>, most: Duration) -> Duration {
    let given = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    given.filter(|given| !given.is_zero()).map_or(most, |given| given.min(most))
}
