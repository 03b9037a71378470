//! Starts commands, with the secrets and the lifetime that the config gives them.

use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::session::Session;
use crate::config::Mask;
use crate::message::{Audience, Problem, words};
use crate::sandbox::{Backend, Command, Confinement, Place, Process, Widening, Workspaces};
use crate::tool::{Need, ToolError, Workshop};

pub struct Launcher {
    backend: Arc<dyn Backend>,
    workspaces: Arc<Workspaces>,
    mask: Mask,
    secrets: Vec<Result<(String, SecretString), Problem>>,
    pub lifetime: Duration,
}

impl Launcher {
    pub fn new(Workshop { profile, backend, workspaces, .. }: &Workshop) -> Self {
        let settings = &profile.settings.terminal;
        let passed = settings.env_passthrough.0.iter();
        Self {
            backend: Arc::clone(backend),
            workspaces: Arc::clone(workspaces),
            mask: Mask::of(&profile.name),
            secrets: passed.map(|name| Ok((name.clone(), profile.secrets.require(name)?))).collect(),
            lifetime: Duration::from_secs(settings.max_seconds.get().into()),
        }
    }

    pub async fn need(&self, is_widened: bool) -> Need {
        match self.backend.confinement().await {
            Confinement::None(why) => Need::Tap(words::for_no_sandbox(&why)),
            _ if is_widened => Need::Tap(words::FOR_A_WIDER_SANDBOX),
            Confinement::FilesOnly(why) => Need::Tap(words::for_a_partial_sandbox(&why)),
            Confinement::Full => Need::Sandbox,
        }
    }

    pub fn missing_secrets(&self) -> impl Iterator<Item = &Problem> {
        self.secrets.iter().filter_map(|secret| secret.as_ref().err())
    }

    pub fn place(&self, audience: &Audience, is_trusted: bool) -> Result<Place, ToolError> {
        Ok(self.workspaces.place(audience, is_trusted)?)
    }

    /// The command gets the network, and the secrets if its place is trusted. The session is yet to be run.
    pub async fn start(&self, place: &Place, command: Command) -> Result<(Session, Process), ToolError> {
        let session = Session {
            id: format!("proc_{:08x}", fastrand::u32(..)),
            command: command.script.clone(),
            is_trusted: place.is_trusted,
            is_widened: place.wider != Widening::default(),
            mask: self.mask.clone(),
            input: None.into(),
            kill: CancellationToken::new(),
            is_abandoned: Default::default(),
            capture: Default::default(),
            denials: Default::default(),
            end: watch::Sender::new(None),
        };
        let env = self.secrets.iter().flatten().filter(|_| place.is_trusted).cloned().collect();
        Ok((session, self.backend.spawn(place, Command { env, has_network: true, ..command }).await?))
    }
}
