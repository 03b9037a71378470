//! Gives a job its own files, processes and network.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};

use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, move_into_link_name_space};

use super::identity::{StandIn, map_ids};
use super::{Enclosure, mounts};
use crate::sandbox::local::launcher::{During, supervisor, system};
use crate::sandbox::local::plan::Plan;

/// Returns as process 1 of the new namespaces. The caller's process waits for that one and ends with it.
pub fn enter(plan: &Plan, shared: Vec<OwnedFd>) -> io::Result<Enclosure> {
    let stand_in = geteuid().is_root().then(|| StandIn::new(&plan.view)).transpose()?;
    let for_daemon = if shared.is_empty() { new_network(plan.proxy_port)? } else { Vec::new() };
    for namespace in shared {
        move_into_link_name_space(namespace.as_fd(), None).during("joining the audience's network")?;
    }
    let own = UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS;
    system::unshare(own).during("creating namespaces")?;
    if let Some(supervisor) = system::fork()? {
        drop(for_daemon);
        std::process::exit(supervisor::exit_code_of(supervisor).into());
    }
    mounts::replace_root(plan, stand_in.as_ref())?;
    Ok(Enclosure { for_daemon, stand_in })
}

/// A network of loopback alone. The daemon serves its one way out on a socket that is opened in here.
fn new_network(proxy_port: Option<u16>) -> io::Result<Vec<OwnedFd>> {
    let (user, group) = (geteuid(), getegid().as_raw());
    if !user.is_root() {
        system::unshare(UnshareFlags::NEWUSER).during("creating a user namespace")?;
        map_ids("self", (user.as_raw(), user.as_raw()), (group, group))?;
    }
    system::unshare(UnshareFlags::NEWNET).during("creating a network namespace")?;
    let Some(port) = proxy_port else { return Ok(Vec::new()) };
    system::raise_loopback().during("starting loopback")?;
    let kinds: &[&str] = if user.is_root() { &["net"] } else { &["user", "net"] };
    let namespaces = kinds.iter().map(|kind| File::open(format!("/proc/self/ns/{kind}")).map(OwnedFd::from));
    namespaces.chain([TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map(OwnedFd::from)]).collect()
}
