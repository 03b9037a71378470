//! One command from its start to its end, whether or not a tool call is waiting for it.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use crate::config::Mask;
use crate::sandbox::{Control, SandboxError};

/// After the shell has ended, something that it started may hold the output open.
const QUIET_TIME: Duration = Duration::from_millis(250);
const DRAIN_TIME: Duration = Duration::from_secs(2);
const CHUNK: usize = 64 * 1024;

#[derive(Clone, PartialEq)]
pub enum End {
    Exited(i32),
    TimedOut(Duration),
    Killed,
    /// Killed because the tools that kept it are gone.
    Abandoned,
    Lost(String),
}

pub struct Session {
    pub id: String,
    pub command: String,
    /// It may hold secrets and reach listed paths and hosts.
    pub is_trusted: bool,
    pub is_widened: bool,
    pub mask: Mask,
    pub input: tokio::sync::Mutex<Option<Pin<Box<dyn AsyncWrite + Send>>>>,
    pub kill: CancellationToken,
    /// Set before `kill` when nobody asked for the kill.
    pub is_abandoned: AtomicBool,
    pub capture: Mutex<Capture>,
    pub denials: Mutex<Vec<String>>,
    pub end: watch::Sender<Option<End>>,
}

impl Session {
    /// Says whether it ended with nobody waiting for it and nobody having killed it.
    pub async fn run(
        &self,
        mut output: Pin<Box<dyn AsyncRead + Send>>,
        mut control: Box<dyn Control>,
        lifetime: Duration,
    ) -> bool {
        let (mut chunk, mut is_open, mut expiry) = (vec![0; CHUNK], true, std::pin::pin!(sleep(lifetime)));
        let end = loop {
            tokio::select! {
                read = output.read(&mut chunk), if is_open => is_open = self.keep(read, &chunk),
                code = control.wait() => break code.map_or_else(|SandboxError(why)| End::Lost(why), End::Exited),
                () = &mut expiry => break End::TimedOut(lifetime),
                () = self.kill.cancelled() => {
                    break if self.is_abandoned.load(Ordering::SeqCst) { End::Abandoned } else { End::Killed };
                }
            }
        };
        *self.denials.lock() = control.denials();
        // Only a command that has ended by itself can have more to say.
        let control = matches!(end, End::Exited(_)).then_some(control);
        let drain = async {
            while is_open && let Ok(read) = timeout(QUIET_TIME, output.read(&mut chunk)).await {
                is_open = self.keep(read, &chunk);
            }
        };
        let _ = timeout(DRAIN_TIME, drain).await;
        drop(control);
        let was_killed = end == End::Killed;
        self.end.send_replace(Some(end));
        let is_unheard = !was_killed && self.end.receiver_count() == 0;
        self.input.lock().await.take();
        is_unheard
    }

    /// Says whether more may come.
    fn keep(&self, read: std::io::Result<usize>, chunk: &[u8]) -> bool {
        let length = read.unwrap_or(0);
        self.capture.lock().push(&chunk[..length]);
        length > 0
    }

    pub fn is_running(&self) -> bool {
        self.end.borrow().is_none()
    }

    pub fn output(&self) -> String {
        self.capture.lock().text()
    }

    pub fn status(&self) -> String {
        match &*self.end.borrow() {
            None => "running".into(),
            Some(End::Exited(code)) => format!("exit code {code}"),
            Some(End::TimedOut(after)) => {
                format!("killed after {} s, by its `timeout` or terminal.max_seconds", after.as_secs_f64())
            }
            Some(End::Killed) => "killed".into(),
            Some(End::Abandoned) => {
                "killed unfinished, because talaria was stopped or its settings or secrets changed".into()
            }
            Some(End::Lost(why)) => format!("lost: {why}"),
        }
    }
}

/// Whoever holds a receiver hears of the end, so the chat is not told as well.
pub async fn wait_for_end(mut end: watch::Receiver<Option<End>>, patience: Duration) {
    let _ = timeout(patience, end.wait_for(Option::is_some)).await;
}
