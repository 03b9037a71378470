//! One call's view of the backend: its files, and the few short commands that file tools run.

use std::path::Path;
use std::time::Duration;

use tokio::io::AsyncReadExt;

use crate::sandbox::{Backend, Command, Place, Process};
use crate::tool::ToolError;

const LARGEST_FILE: u64 = 20_000_000;
const MOST_OUTPUT: u64 = 32_000_000;
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Site<'a> {
    pub backend: &'a dyn Backend,
    pub place: Place,
}

impl Site<'_> {
    pub async fn read(&self, path: &str) -> Result<Vec<u8>, ToolError> {
        Ok(self.backend.read(&self.place, path, LARGEST_FILE).await?)
    }

    pub async fn write(&self, path: &str, content: &[u8]) -> Result<(), ToolError> {
        Ok(self.backend.write(&self.place, path, content).await?)
    }

    /// Runs a script without network, and returns what it printed.
    pub async fn run(&self, script: String) -> Result<String, ToolError> {
        output_of(self.backend.spawn(&self.place, Command { script, ..Command::default() }).await?).await
    }
}

/// What it printed, which is the error if it failed.
pub async fn output_of(Process { output, mut control, .. }: Process) -> Result<String, ToolError> {
    let finished = async {
        let mut printed = Vec::new();
        let read = output.take(MOST_OUTPUT).read_to_end(&mut printed).await;
        read.map_err(|error| ToolError(format!("the command's output broke off: {error}")))?;
        let printed = String::from_utf8_lossy(&printed).into_owned();
        match control.wait().await? {
            0 => Ok(printed),
            code if printed.trim().is_empty() => Err(ToolError(format!("it ended with exit code {code}"))),
            _ => Err(ToolError(printed.trim().to_owned())),
        }
    };
    let finished = tokio::time::timeout(PATIENCE, finished).await;
    finished.map_err(|_| ToolError(format!("it did not finish within {} seconds", PATIENCE.as_secs())))?
}

/// One word for a POSIX shell.
pub fn quoted(text: &str) -> Result<String, ToolError> {
    shlex::try_quote(text).map(Into::into).map_err(|error| ToolError(error.to_string()))
}

/// A quoted path that no program takes for an option or for its input.
pub fn operand(path: &str) -> Result<String, ToolError> {
    match Path::new(path).strip_prefix("~") {
        Ok(in_home) => Ok(format!("~/{}", quoted(&in_home.to_string_lossy())?)),
        Err(_) => quoted(&Path::new(".").join(path).to_string_lossy()),
    }
}
