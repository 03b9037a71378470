//! Linux's two ways to confine a job: namespaces, or Landlock where those are off. Both add a system call filter.

mod filter;
mod identity;
mod landlock;
mod mounts;
mod namespaces;

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::{fs, io};

use rustix::fs::OFlags;
use rustix::process::{Resource, geteuid, getpid, set_child_subreaper};

use super::{During, limit, system};
use crate::sandbox::local::plan::{Mode, Plan};
use identity::StandIn;

/// What is around a job before it is forked.
#[derive(Default)]
pub struct Enclosure {
    /// A new network's namespaces, and last its proxy's listener.
    pub for_daemon: Vec<OwnedFd>,
    stand_in: Option<StandIn>,
}

impl Enclosure {
    /// Returns in the process that is to supervise.
    pub fn enter(plan: &Plan, shared: Vec<OwnedFd>) -> io::Result<Self> {
        if plan.mode == Mode::Namespaces {
            return namespaces::enter(plan, shared);
        }
        set_child_subreaper(Some(getpid()))?;
        Ok(Self::default())
    }

    /// In the job's own process, for good.
    pub fn confine(self, plan: &Plan) -> io::Result<()> {
        // When memory runs out, the kernel should pick the command and not the daemon.
        let _ = fs::write("/proc/self/oom_score_adj", "1000");
        limit(Resource::Data, plan.memory_mb << 20)?;
        match plan.mode {
            Mode::Namespaces => {
                self.stand_in.map_or(Ok(()), StandIn::assume)?;
                limit(Resource::Nproc, plan.processes)?;
                identity::drop_capabilities()?;
                landlock::close_sockets_in_read_only_folders(&plan.view);
            }
            Mode::Landlock => {
                // Here the kernel counts all of the user's threads, so this only caps a burst between two checks.
                limit(Resource::Nproc, threads_on_this_machine().unwrap_or(u64::MAX).saturating_add(plan.processes))?;
                landlock::confine(plan).during("restricting files")?;
                if geteuid().is_root() { identity::become_nobody() } else { identity::drop_capabilities() }?;
            }
            Mode::Seatbelt | Mode::Unconfined => return Ok(()),
        }
        system::close_all_on_exec()?;
        filter::apply(plan).during("filtering system calls")
    }
}

/// A granted path was free of links when it was judged, so one that has appeared since is refused.
/// This avoids `openat2`, which systemd's `RestrictSUIDSGID` takes away.
fn open_exactly(path: &Path) -> io::Result<OwnedFd> {
    let file = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, rustix::fs::Mode::empty())?;
    let is_there = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))? == path;
    if is_there { Ok(file) } else { Err(io::ErrorKind::NotFound.into()) }
}

fn threads_on_this_machine() -> Option<u64> {
    fs::read_to_string("/proc/loadavg").ok()?.split(['/', ' ']).nth(4)?.parse().ok()
}
