//! This machine, under the strongest sandbox that its kernel offers.
//! Invariant: the daemon itself opens no path that a command or the model has chosen. A confined child does.

mod launcher;
mod machine;
mod network;
mod plan;
mod programs;
mod scratch;
mod seatbelt;
mod view;

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::ExposeSecret;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::sync::OnceCell;
use tokio::sync::broadcast::{self, error::TryRecvError};

pub use launcher::launch;

use super::{Backend, Command, Confinement, Control, Place, Process, SandboxError};
use crate::config::Profile;
use crate::message::Problem;
use machine::{Launch, Machine};
use network::Network;
use plan::{Job, Mode};

/// Strongest first.
const MODES: &[Mode] = if cfg!(target_os = "linux") { &[Mode::Namespaces, Mode::Landlock] } else { &[Mode::Seatbelt] };
/// Only a dead network file system takes this long.
const FILE_TIME: Duration = Duration::from_secs(60);

pub struct Local {
    machine: Arc<Machine>,
    probed: OnceCell<(Mode, Confinement)>,
}

impl Local {
    /// `launcher` is this program.
    pub fn new(profile: &Profile, launcher: PathBuf) -> Result<Self, Problem> {
        let listed = &profile.settings.sandbox;
        for (key, paths) in [("read", &listed.read), ("write", &listed.write)] {
            if let Some(path) = paths.iter().find(|path| path.is_relative() && !path.starts_with("~")) {
                let fault = format!("`{}` must begin with / or ~/", path.display());
                return Err(profile.file.blame(&["sandbox", key], &fault));
            }
        }
        Ok(Self { machine: Arc::new(Machine::new(profile, launcher)), probed: OnceCell::new() })
    }

    /// As `spawn`, but standard error comes by a pipe of its own.
    pub async fn spawn_apart(
        &self,
        place: &Place,
        command: Command,
    ) -> Result<(Process, pipe::Receiver), SandboxError> {
        let (theirs, ours) = pipe::pipe().map_err(failed)?;
        Ok((self.start_command(place, command, Some(theirs.into_blocking_fd().map_err(failed)?)).await?, ours))
    }

    async fn start_command(
        &self,
        place: &Place,
        command: Command,
        errors: Option<OwnedFd>,
    ) -> Result<Process, SandboxError> {
        let Command { script, workdir, env, has_input, has_network } = command;
        let env = env.into_iter().map(|(name, value)| (name, value.expose_secret().to_owned())).collect();
        let launch = Launch { job: Job::Shell { script, workdir }, env, has_input, has_network, errors };
        self.start_in(self.probed().await.0, place, launch).await
    }

    async fn probed(&self) -> &(Mode, Confinement) {
        self.probed.get_or_init(|| self.probe()).await
    }

    /// Hosts forbid things in too many ways to ask about, so each mode is tried for real.
    async fn probe(&self) -> (Mode, Confinement) {
        let mut faults = Vec::new();
        for &mode in MODES {
            match self.try_out(mode).await {
                Ok(()) if faults.is_empty() => return (mode, Confinement::Full),
                Ok(()) => {
                    let why = format!(
                        "{}, and {mode:?} alone cannot keep commands from private addresses",
                        faults.join("; ")
                    );
                    tracing::warn!("the sandbox is partial: {why}");
                    return (mode, Confinement::FilesOnly(why));
                }
                Err(why) => faults.push(format!("{mode:?} cannot be used here ({why})")),
            }
        }
        tracing::warn!("there is no sandbox: {}", faults.join("; "));
        (Mode::Unconfined, Confinement::None(faults.join("; ")))
    }

    async fn try_out(&self, mode: Mode) -> Result<(), SandboxError> {
        let machine = self.machine.clone();
        let place =
            tokio::task::spawn_blocking(move || machine.empty_place()).await.map_err(failed)?.map_err(failed)?;
        let job = Job::Shell { script: "exit 0".into(), workdir: None };
        let launch = Launch { job, env: Vec::new(), has_input: false, has_network: true, errors: None };
        finish(self.start_in(mode, &place, launch).await?, &[]).await.map(drop)
    }

    async fn start_in(&self, mode: Mode, place: &Place, launch: Launch) -> Result<Process, SandboxError> {
        let (machine, place) = (self.machine.clone(), place.clone());
        tokio::task::spawn_blocking(move || machine.start(mode, &place, launch)).await.map_err(failed)?.map_err(failed)
    }

    async fn start_offline(&self, place: &Place, job: Job) -> Result<Process, SandboxError> {
        let launch = Launch { job, env: Vec::new(), has_input: true, has_network: false, errors: None };
        self.start_in(self.probed().await.0, place, launch).await
    }
}

#[async_trait]
impl Backend for Local {
    async fn confinement(&self) -> Confinement {
        self.probed().await.1.clone()
    }

    async fn spawn(&self, place: &Place, command: Command) -> Result<Process, SandboxError> {
        self.start_command(place, command, None).await
    }

    async fn spawn_own(&self, place: &Place, arguments: Vec<String>) -> Result<Option<Process>, SandboxError> {
        if self.probed().await.0 == Mode::Unconfined {
            return Ok(None);
        }
        self.start_offline(place, Job::Own { arguments }).await.map(Some)
    }

    async fn read(&self, place: &Place, path: &str, limit: u64) -> Result<Vec<u8>, SandboxError> {
        finish(self.start_offline(place, Job::Read { path: path.into(), limit }).await?, &[]).await
    }

    async fn write(&self, place: &Place, path: &str, content: &[u8]) -> Result<(), SandboxError> {
        finish(self.start_offline(place, Job::Write { path: path.into() }).await?, content).await.map(drop)
    }
}

/// Returns what a job printed, which is the error if it failed.
async fn finish(Process { mut output, input, mut control }: Process, content: &[u8]) -> Result<Vec<u8>, SandboxError> {
    let exchange = async {
        if let Some(mut input) = input {
            // A job that stops reading says why.
            let _ = input.write_all(content).await;
        }
        let mut printed = Vec::new();
        output.read_to_end(&mut printed).await.map_err(failed)?;
        match control.wait().await? {
            0 => Ok(printed),
            1 => Err(SandboxError(String::from_utf8_lossy(&printed).trim().to_owned())),
            code => Err(SandboxError(format!("the sandbox ended with code {code}"))),
        }
    };
    tokio::time::timeout(FILE_TIME, exchange).await.map_err(|_| failed("the file system does not answer"))?
}

fn failed(error: impl ToString) -> SandboxError {
    SandboxError(error.to_string())
}

struct Running {
    child: tokio::process::Child,
    denials: Option<broadcast::Receiver<String>>,
    /// The launcher ends everything when this closes, which it also does when the daemon is killed.
    _lifeline: UnixStream,
    _network: Option<Arc<Network>>,
}

#[async_trait]
impl Control for Running {
    async fn wait(&mut self) -> Result<i32, SandboxError> {
        let status = self.child.wait().await.map_err(failed)?;
        Ok(status.code().unwrap_or(128 + status.signal().unwrap_or_default()))
    }

    fn denials(&mut self) -> Vec<String> {
        let mut denials = Vec::new();
        while let Some(receiver) = &mut self.denials {
            match receiver.try_recv() {
                Ok(denial) => denials.push(denial),
                Err(TryRecvError::Lagged(_)) => {}
                Err(TryRecvError::Empty | TryRecvError::Closed) => break,
            }
        }
        denials
    }
}
