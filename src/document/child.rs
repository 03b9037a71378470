//! Runs one job in a child process: a line of JSON and the file go in, and the result or the reason comes out.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{Job, Unreadable};
use crate::config::own_program;

pub const TIME_LIMIT: Duration = Duration::from_secs(30);
const LARGEST_OUTPUT: u64 = 32 << 20;

/// Shared by all profiles, since it guards the machine's memory.
static PLACES: Semaphore = Semaphore::const_new(2);

/// By the profile's folder, so that a reload does not give it a second queue.
static QUEUES: Mutex<BTreeMap<PathBuf, Queue>> = Mutex::new(BTreeMap::new());

/// One profile's files, which ask for a shared place one at a time, so that they never hold or await them all.
#[derive(Clone)]
pub struct Queue(Arc<Semaphore>);

impl Queue {
    pub fn of(profile_dir: &Path) -> Self {
        QUEUES.lock().entry(profile_dir.to_owned()).or_insert_with(|| Self(Arc::new(Semaphore::new(1)))).clone()
    }

    /// The right to run a parser, until it is dropped.
    pub async fn place(&self) -> impl Send {
        (self.0.acquire().await, PLACES.acquire().await)
    }
}

pub(super) async fn run(queue: &Queue, job: &Job, file: &[u8]) -> Result<Vec<u8>, Unreadable> {
    let _place = queue.place().await;
    let outcome = timeout(TIME_LIMIT, converse(job, file)).await.map_err(|_| Unreadable::TooDemanding)?;
    let (status, output) = outcome.map_err(|error| Unreadable::NoParser(error.to_string()))?;
    match status.code() {
        Some(0) => Ok(output),
        // A parser that panics gives no reason.
        Some(_) => Err(serde_json::from_slice(&output).unwrap_or(Unreadable::Damaged)),
        None => Err(Unreadable::TooDemanding),
    }
}

async fn converse(job: &Job, file: &[u8]) -> io::Result<(ExitStatus, Vec<u8>)> {
    let mut child = Command::new(own_program()?)
        .arg("--parse-file")
        .env_clear()
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let (mut input, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let header = serde_json::to_string(job)? + "\n";
    // The child reads all before it writes. If it dies meanwhile, its status says more than the broken pipe.
    let _ = input.write_all_buf(&mut bytes::Buf::chain(header.as_bytes(), file)).await;
    drop(input);
    let mut output = Vec::new();
    stdout.take(LARGEST_OUTPUT).read_to_end(&mut output).await?;
    Ok((child.wait().await?, output))
}
