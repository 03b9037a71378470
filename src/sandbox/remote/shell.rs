//! The two ends of a shell that runs elsewhere.

use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio_util::sync::DropGuard;

use super::Fault;
use crate::config::mask;
use crate::message::text::one_line;

/// How long a shell has to clean up after its input has ended.
const GRACE: Duration = Duration::from_secs(15);
/// Long enough to fetch an image.
pub const START_PATIENCE: Duration = Duration::from_secs(300);
const KEPT_BYTES: usize = 8192;
const SHOWN_CHARS: usize = 500;

/// Dropping it ends the shell's input, at which the shell kills whatever it has started.
/// Both channels make their sender wait when full, as a pipe does.
pub struct Shell {
    pub input: mpsc::Sender<Bytes>,
    pub heard: mpsc::Receiver<Heard>,
    /// The audience's workspace there, which may not exist yet.
    pub folder: String,
    /// Keeps its container or sandbox from counting as idle.
    pub in_use: Option<DropGuard>,
}

pub enum Heard {
    Output(Bytes),
    /// The standard error of the shell or of what carries it, never that of a command.
    Remark(Bytes),
}

/// The end that a host serves.
pub struct Wire {
    pub input: mpsc::Receiver<Bytes>,
    pub speaker: Speaker,
}

pub struct Speaker(mpsc::Sender<Heard>);

impl Speaker {
    pub async fn say(&self, heard: Heard) {
        // With nobody listening it is still read, so that the far end is free to finish.
        let _ = self.0.send(heard).await;
    }
}

impl Shell {
    /// Runs `carry` until it ends, or until a while after the shell was dropped. Its error becomes the last remark.
    pub fn carried_by<F>(folder: &str, carry: impl FnOnce(Wire) -> F) -> Self
    where
        F: Future<Output = Result<(), Fault>> + Send + 'static,
    {
        let ((input, from_us), (to_us, heard)) = (mpsc::channel(1), mpsc::channel(4));
        let carrying = carry(Wire { input: from_us, speaker: Speaker(to_us.clone()) });
        tokio::spawn(async move {
            let abandoned = async {
                to_us.closed().await;
                tokio::time::sleep(GRACE).await;
            };
            tokio::select! {
                carried = carrying => if let Err(fault) = carried {
                    let _ = to_us.send(Heard::Remark(format!("\n{fault}").into())).await;
                },
                () = abandoned => {}
            }
        });
        Self { input, heard, folder: folder.to_owned(), in_use: None }
    }
}

/// The end of what was remarked, which is where a program says why it gave up.
#[derive(Default)]
pub struct Remarks(Vec<u8>);

impl Remarks {
    pub fn add(&mut self, remark: &[u8]) {
        self.0.extend(remark);
        self.0.drain(..self.0.len().saturating_sub(KEPT_BYTES));
    }

    pub fn fault(&self) -> Fault {
        // Masked before it is shortened, since half a secret would not be recognised.
        let text = one_line(&mask(&String::from_utf8_lossy(&self.0)), usize::MAX);
        let tail: String = text.chars().skip(text.chars().count().saturating_sub(SHOWN_CHARS)).collect();
        Fault::Failed(if tail.is_empty() { "the connection ended without a reason".into() } else { tail })
    }
}
