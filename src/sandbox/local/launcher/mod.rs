//! This program run again, with one thread, to confine one job and watch over it.
//!
//! ```text
//! daemon ── launcher ── supervisor ── job
//! ```
//! The supervisor is process 1 of the new namespaces. Without those the launcher supervises.

mod job;
#[cfg(target_os = "linux")]
mod linux;
mod supervisor;
mod system;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::plan::{self, Plan, Started};

pub const ARGUMENT: &str = "--launch-sandbox";

/// The whole life of a launcher. No thread may have been started.
pub fn launch() -> ExitCode {
    let Ok(daemon) = io::stderr().as_fd().try_clone_to_owned().map(UnixStream::from) else { return ExitCode::FAILURE };
    run(&daemon).unwrap_or_else(|error| {
        let _ = plan::send(&daemon, &Started::Err(error.to_string()), &[] as &[OwnedFd]);
        ExitCode::FAILURE
    })
}

fn run(daemon: &UnixStream) -> io::Result<ExitCode> {
    rustix::stdio::dup2_stderr(io::stdout())?;
    // Away from the daemon's terminal, so that nothing can be typed into it.
    rustix::process::setsid()?;
    let (plan, mut shared): (Plan, Vec<OwnedFd>) = plan::receive(daemon)?;
    if let Some(errors) = shared.pop_if(|_| plan.has_errors_apart) {
        rustix::stdio::dup2_stderr(errors)?;
    }
    #[cfg(target_os = "linux")]
    let mut enclosure = linux::Enclosure::enter(&plan, shared)?;
    #[cfg(not(target_os = "linux"))]
    let for_daemon = shared;
    #[cfg(target_os = "linux")]
    let for_daemon = std::mem::take(&mut enclosure.for_daemon);

    if let Some(job) = system::fork()? {
        drop(for_daemon);
        return Ok(supervisor::watch(job, daemon, &plan));
    }
    rustix::process::setpgid(None, None)?;
    limit(Resource::Core, 0)?;
    #[cfg(target_os = "linux")]
    enclosure.confine(&plan)?;
    job::enter_folder(&plan)?;
    plan::send(daemon, &Started::Ok(()), &for_daemon)?;
    Ok(job::run(&plan))
}

fn limit(resource: Resource, most: u64) -> io::Result<()> {
    let most = Some(most.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
    Ok(setrlimit(resource, Rlimit { current: most, maximum: most })?)
}

/// Names the step that failed, since "Operation not permitted" alone helps nobody.
trait During<T> {
    fn during(self, step: impl std::fmt::Display) -> io::Result<T>;
}

impl<T, E: std::fmt::Display> During<T> for Result<T, E> {
    fn during(self, step: impl std::fmt::Display) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("{step}: {error}")))
    }
}
