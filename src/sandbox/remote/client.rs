//! Client programs on this machine, such as `ssh`, whose standard streams are a shell's.

use std::path::PathBuf;
use std::process::Stdio;

use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::Fault;
use super::shell::{Heard, Shell, Speaker, Wire};
use crate::config::Environment;

const READ_BYTES: usize = 32 * 1024;

pub struct Client {
    pub program: PathBuf,
    environment: Vec<(&'static str, String)>,
}

impl Client {
    /// Of the daemon's environment it is given `PATH`, `HOME` and what it `needs` to find its server or its files.
    pub fn new(program: impl Into<PathBuf>, needs: &[&'static str]) -> Self {
        let process = Environment::of_process();
        let names = ["PATH", "HOME"].iter().chain(needs);
        let environment = names.filter_map(|&name| Some((name, process.get(name)?.to_owned()))).collect();
        Self { program: program.into(), environment }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        // In a group of its own, Ctrl-C at the daemon's terminal does not cut it off before it has cleaned up.
        command.env_clear().envs(self.environment.clone()).current_dir("/").process_group(0).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn shell(&self, command: &mut Command, folder: &str) -> Result<Shell, Fault> {
        let mut child = command.spawn().map_err(|error| self.cannot_run(&error))?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        Ok(Shell::carried_by(folder, |Wire { mut input, speaker }| async move {
            let writing = async {
                if let Some(mut stdin) = stdin {
                    while let Some(bytes) = input.recv().await
                        && stdin.write_all(&bytes).await.is_ok()
                    {}
                }
                std::future::pending().await
            };
            let reading =
                async { tokio::join!(pass(stdout, Heard::Output, &speaker), pass(stderr, Heard::Remark, &speaker)) };
            tokio::select! {
                _ = reading => {}
                () = writing => {}
            }
            child.wait().await.map(drop).map_err(|error| Fault::Failed(error.to_string()))
        }))
    }

    pub fn cannot_run(&self, error: &std::io::Error) -> Fault {
        Fault::Failed(format!("cannot run {}: {error}", self.program.display()))
    }
}

async fn pass(stream: Option<impl AsyncRead + Unpin>, label: fn(Bytes) -> Heard, speaker: &Speaker) {
    let Some(mut stream) = stream else { return };
    let mut buffer = BytesMut::with_capacity(READ_BYTES);
    while stream.read_buf(&mut buffer).await.is_ok_and(|count| count > 0) {
        speaker.say(label(buffer.split().freeze())).await;
        buffer.reserve(READ_BYTES);
    }
}
