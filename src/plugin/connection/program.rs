//! A server that is a program, run in this machine's sandbox and spoken to on its standard input and output.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::time::{sleep, timeout};

use super::session::Ending;
use super::wire::{Link, Pipes};
use crate::config::{create_private_dir, mask};
use crate::message::text::one_line;
use crate::message::{Audience, Problem};
use crate::sandbox::{Command, Control, Local, Place, Widening};

const KEPT_BYTES: usize = 4096;
const LAST_LINES: usize = 8;
/// With `KEPT_BYTES` sixteen times over at each read, this bounds what a flood of logs costs.
const READ_EVERY: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Program {
    pub sandbox: Arc<Local>,
    /// Such as `mcp:github`. Programs of one name share a temporary folder and a loopback, and no others do.
    pub name: String,
    pub command: String,
    pub args: Vec<String>,
    /// Its home and working folder, which it may write. Created if need be.
    pub folder: PathBuf,
    /// All that it is given. The profile's own `sandbox` settings do not apply.
    pub grants: Widening,
    pub env: Vec<(String, SecretString)>,
}

impl Program {
    pub(super) async fn start(&self, ending: &Ending) -> Result<Box<dyn Link>, Problem> {
        create_private_dir(&self.folder)?;
        let words = shlex::try_join([&self.command].into_iter().chain(&self.args).map(String::as_str));
        let words = words.map_err(|error| Problem::new(format!("its command is unusable: {error}"), "correct it"))?;
        // What `uvx` has downloaded should outlast a restart, which the temporary folder does not.
        let script = format!("export XDG_CACHE_HOME=\"$HOME/.cache\"; exec {words}");
        let command = Command { script, workdir: None, env: self.env.clone(), has_input: true, has_network: true };
        let (audience, workspace) = (Audience::new(&self.name), self.folder.clone());
        let place = Place { audience, workspace, is_trusted: false, wider: self.grants.clone() };
        let unstarted =
            |why: String| Problem::new(format!("it cannot be started: {why}"), "check the paths it is given");
        let (process, errors) = self.sandbox.spawn_apart(&place, command).await.map_err(|error| unstarted(error.0))?;
        let input = process.input.ok_or_else(|| unstarted("it has no input".into()))?;
        tokio::spawn(watch(self.name.clone(), process.control, errors, ending.clone()));
        Ok(Box::new(Pipes::new(input, process.output)))
    }
}

/// Holds the program, which is killed when this returns.
async fn watch(name: String, mut control: Box<dyn Control>, mut errors: Receiver, ending: Ending) {
    let mut kept = Vec::new();
    let code = tokio::select! {
        code = control.wait() => code.unwrap_or(-1),
        _ = ending.wait() => return,
        _ = async { keep_tail(&mut errors, &mut kept).await; std::future::pending::<()>().await } => return,
    };
    let _ = timeout(Duration::from_millis(200), keep_tail(&mut errors, &mut kept)).await;
    let said = mask(&String::from_utf8_lossy(&kept)).into_owned();
    // The first line may have lost its start, and with it the mask's hold on a secret.
    let lines: Vec<_> = said.lines().skip(usize::from(kept.len() == KEPT_BYTES)).collect();
    let last = lines.iter().skip(lines.len().saturating_sub(LAST_LINES)).map(|line| one_line(line, 200));
    let last: Vec<_> = last.filter(|line| !line.is_empty()).chain(control.denials().into_iter().take(1)).collect();
    let saying = if last.is_empty() { String::new() } else { format!(", saying: {}", last.join(" | ")) };
    let fix = match code {
        126 | 127 => "install its command on the PATH, or list its folder under the server's `sandbox.read`",
        _ => "the next use restarts it; it sees no paths or private hosts but those granted to it",
    };
    tracing::warn!("{name} ended with code {code}{saying}");
    ending.end(Problem::new(format!("it ended with code {code}{saying}"), fix));
}

async fn keep_tail(errors: &mut Receiver, kept: &mut Vec<u8>) {
    let mut piece = Vec::with_capacity(16 * KEPT_BYTES);
    while let Ok(1..) = errors.read_buf(&mut piece).await {
        kept.append(&mut piece);
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
        sleep(READ_EVERY).await;
    }
}
