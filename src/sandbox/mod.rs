//! Where commands run and files are kept: this machine under the kernel's sandbox, or a remote backend.
//! Invariant: a backend is given no secret but those that the owner has passed to commands by name.

mod hosts;
mod local;
mod proxy;
mod remote;
mod workspaces;

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;
use tokio::io::{AsyncRead, AsyncWrite};

pub use hosts::{Hosts, is_public};
pub use local::{Local, launch};
pub use workspaces::Workspaces;

use crate::config::{Profile, own_program};
use crate::message::{Audience, Problem};

/// What the audience of a plugin's program begins with. That program may read the plugin's folder.
pub const PLUGIN: &str = "plugin:";

pub fn build(profile: &Profile) -> Result<Arc<dyn Backend>, Problem> {
    match profile.settings.terminal.backend.as_str() {
        "local" => Ok(local(profile)?),
        _ => remote::build(profile),
    }
}

/// This machine's, whatever `terminal.backend` says.
pub fn local(profile: &Profile) -> Result<Arc<Local>, Problem> {
    let program = own_program()
        .map_err(|error| Problem::new(format!("cannot find this program: {error}"), "start it by its full path"))?;
    Ok(Arc::new(Local::new(profile, program)?))
}

/// Starts lazily, and recovers by itself if it can. Paths are relative to the workspace unless absolute.
#[async_trait]
pub trait Backend: Send + Sync {
    async fn confinement(&self) -> Confinement;

    async fn spawn(&self, place: &Place, command: Command) -> Result<Process, SandboxError>;

    /// Runs this program itself with these arguments, in the workspace and within a command's bounds, with input and
    /// without network. None where the backend cannot.
    async fn spawn_own(&self, _place: &Place, _arguments: Vec<String>) -> Result<Option<Process>, SandboxError> {
        Ok(None)
    }

    /// Fails on a file of more than `limit` bytes.
    async fn read(&self, place: &Place, path: &str, limit: u64) -> Result<Vec<u8>, SandboxError>;

    /// Creates the folders above it.
    async fn write(&self, place: &Place, path: &str, content: &[u8]) -> Result<(), SandboxError>;
}

/// What a backend can promise, which decides who may use it without a tap.
#[derive(Clone, Debug, PartialEq)]
pub enum Confinement {
    /// Each audience sees its own files alone, and no private address is reachable.
    Full,
    /// As `Full` for files, but a command with network could reach private addresses. Says why.
    FilesOnly(String),
    /// Says why.
    None(String),
}

/// Whose workspace, and how far beyond it a call may reach.
#[derive(Clone, Debug)]
pub struct Place {
    pub audience: Audience,
    /// On this machine.
    pub workspace: PathBuf,
    /// Whether the paths and hosts that the config adds apply. They are for calls that an owner stands behind.
    pub is_trusted: bool,
    /// What an owner has allowed for this one call.
    pub wider: Widening,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Widening {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub hosts: Vec<String>,
}

#[derive(Default)]
pub struct Command {
    /// For a POSIX shell.
    pub script: String,
    pub workdir: Option<String>,
    pub env: Vec<(String, SecretString)>,
    /// Without it the command reads end of input at once.
    pub has_input: bool,
    pub has_network: bool,
}

pub struct Process {
    /// Standard output and standard error together. It may stay open after the command has ended.
    pub output: Pin<Box<dyn AsyncRead + Send>>,
    pub input: Option<Pin<Box<dyn AsyncWrite + Send>>>,
    pub control: Box<dyn Control>,
}

/// Dropping it kills the command and all that it started.
#[async_trait]
pub trait Control: Send {
    /// The shell's exit code, which is 128 plus the number of a fatal signal. It is safe to cancel.
    async fn wait(&mut self) -> Result<i32, SandboxError>;

    /// The connections refused since this was last asked, each with the setting that would allow it.
    fn denials(&mut self) -> Vec<String> {
        Vec::new()
    }
}

/// Worded for the model and the owner. A denial names the setting that would allow it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SandboxError(pub String);
