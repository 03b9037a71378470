//! What the daemon tells a launcher, and the socket between them.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::view::View;

const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(4));
#[cfg(target_os = "linux")]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::CMSG_CLOEXEC;
/// Only Linux has namespaces to pass.
#[cfg(not(target_os = "linux"))]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::empty();

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    Namespaces,
    Landlock,
    Seatbelt,
    Unconfined,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub mode: Mode,
    pub view: View,
    /// On loopback. Without one there is no network.
    pub proxy_port: Option<u16>,
    pub env: Vec<(String, String)>,
    pub memory_mb: u64,
    pub processes: u64,
    /// The last file that comes with the plan is the job's standard error.
    pub has_errors_apart: bool,
    pub job: Job,
}

#[derive(Serialize, Deserialize)]
pub enum Job {
    Shell { script: String, workdir: Option<String> },
    Own { arguments: Vec<String> },
    Read { path: String, limit: u64 },
    Write { path: String },
}

/// A launcher's one answer. With it come the proxy's listener and the namespaces, if it has made a new network.
pub type Started = Result<(), String>;

pub fn send(mut socket: &UnixStream, message: &impl Serialize, files: &[impl AsFd]) -> io::Result<()> {
    let body = serde_json::to_vec(message)?;
    let files: Vec<_> = files.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !files.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(&files));
    }
    rustix::net::sendmsg(socket, &[IoSlice::new(&body.len().to_ne_bytes())], &mut control, SendFlags::empty())?;
    socket.write_all(&body)
}

pub fn receive<T: DeserializeOwned>(socket: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let (mut length, mut space) = (0usize.to_ne_bytes(), [MaybeUninit::uninit(); CONTROL_BYTES]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut length)], &mut control, CLOSE_ON_EXEC)
    })?;
    let mut files = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            files.extend(received);
        }
    }
    let mut body = Vec::new();
    socket.take(usize::from_ne_bytes(length) as u64).read_to_end(&mut body)?;
    let message = serde_json::from_slice(&body).map_err(|_| io::Error::other("the launcher ended without a word"))?;
    Ok((message, files))
}
