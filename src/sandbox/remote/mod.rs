//! Backends that are reached through a shell's standard streams. Each is a `Host`, which only opens that shell;
//! commands, input, killing and files are built on it once.
//! Invariant: a command's environment travels on the shell's input, so it is on no command line and in no API's records.

mod api;
mod client;
mod container;
mod daytona;
mod docker;
mod modal;
mod names;
mod pool;
mod process;
mod script;
mod shell;
mod singularity;
mod ssh;
mod vercel;

use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::io::AsyncReadExt;

use self::process::Input;
use self::script::Program;
use self::shell::Shell;
use super::{Backend, Command, Confinement, Place, Process, SandboxError};
use crate::config::Profile;
use crate::message::Problem;
use crate::message::text::one_line;

const DEFAULT_IMAGE: &str = "docker.io/library/python:3.13";
/// Room for what a file script says beside a file's content.
const REMARK_BYTES: u64 = 4096;

/// The backend that `terminal.backend` names. Nothing is started or contacted.
pub fn build(profile: &Profile) -> Result<Arc<dyn Backend>, Problem> {
    let name = profile.settings.terminal.backend.clone();
    let host: Box<dyn Host> = match name.as_str() {
        "ssh" => Box::new(ssh::Ssh::new(profile)?),
        "docker" | "podman" => Box::new(docker::Docker::new(profile)),
        "singularity" | "apptainer" => Box::new(singularity::Singularity::new(profile)?),
        "daytona" => Box::new(daytona::Daytona::new(profile)),
        "modal" => Box::new(modal::Modal::new(profile)),
        "vercel_sandbox" => Box::new(vercel::Vercel::new(profile)),
        _ => {
            let known = "local, ssh, docker, podman, singularity, apptainer, daytona, modal, vercel_sandbox";
            return Err(profile.file.blame(&["terminal", "backend"], &format!("`{name}` is not one of {known}")));
        }
    };
    Ok(Arc::new(Remote { name, host }))
}

#[async_trait]
trait Host: Send + Sync {
    fn confinement(&self) -> Confinement;

    /// Starts `sh -c` with `script::BOOT` in the audience's container, sandbox or account.
    async fn open(&self, place: &Place, has_network: bool) -> Result<Shell, Fault>;

    /// What an owner should check when it does not work.
    fn fix(&self) -> String;
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    /// The host's usual fix applies.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Known(#[from] Problem),
}

struct Remote {
    name: String,
    host: Box<dyn Host>,
}

impl Remote {
    async fn start(&self, place: &Place, has_network: bool, program: Program, input: Input) -> Started {
        let (name, fix) = (self.name.clone(), self.host.fix());
        let explain = move |fault| {
            let problem = match fault {
                Fault::Failed(cause) => Problem::new(cause, &fix),
                Fault::Known(problem) => problem,
            };
            SandboxError(format!("the {name} backend failed: {problem}. The next call tries again."))
        };
        let shell = self.host.open(place, has_network).await.map_err(&explain)?;
        process::start(shell, program, input, explain).await
    }

    /// What a file script printed, or why it failed. No more than `limit` bytes are taken in.
    async fn ask(&self, place: &Place, script: &str, content: &[u8], limit: u64) -> Result<String, SandboxError> {
        let input = Input::Whole(content.to_vec().into());
        let Process { output, mut control, .. } = self.start(place, false, Program::plain(script), input).await?;
        let (mut printed, mut output) = (Vec::new(), output.take(limit.saturating_add(REMARK_BYTES)));
        output.read_to_end(&mut printed).await.map_err(|error| SandboxError(error.to_string()))?;
        drop(output);
        let printed = String::from_utf8_lossy(&printed).into_owned();
        if control.wait().await? == 0 { Ok(printed) } else { Err(SandboxError(one_line(&printed, 300))) }
    }
}

type Started = Result<Process, SandboxError>;

#[async_trait]
impl Backend for Remote {
    async fn confinement(&self) -> Confinement {
        self.host.confinement()
    }

    async fn spawn(&self, place: &Place, command: Command) -> Started {
        let input = if command.has_input { Input::Relayed } else { Input::Closed };
        self.start(place, command.has_network, Program::supervised(&command)?, input).await
    }

    async fn read(&self, place: &Place, path: &str, limit: u64) -> Result<Vec<u8>, SandboxError> {
        let unreadable = |why: &str| SandboxError(format!("cannot read {path}: {why}"));
        // Base64, because not every host carries bytes that are not UTF-8.
        let printed = self.ask(place, &script::read(path, limit)?, &[], limit.saturating_mul(2)).await;
        let printed = printed.map_err(|error| unreadable(&error.0))?;
        let mut words = printed.split_whitespace();
        let size = words.next().and_then(|size| size.parse::<usize>().ok());
        let content = BASE64_STANDARD.decode(words.collect::<String>()).ok();
        match content.zip(size) {
            Some((content, _)) if content.len() as u64 > limit => Err(unreadable(&script::too_large(limit))),
            Some((content, size)) if content.len() >= size => Ok(content),
            _ => Err(unreadable("it arrived incomplete; try again")),
        }
    }

    async fn write(&self, place: &Place, path: &str, content: &[u8]) -> Result<(), SandboxError> {
        let written = self.ask(place, &script::write(path, content.len())?, content, 0).await;
        written.map(drop).map_err(|error| SandboxError(format!("cannot write {path}: {error}")))
    }
}
