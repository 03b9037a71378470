//! Who a job is. Root without capabilities would still own `/etc/shadow` and escape the process limit, so none is root.

use std::collections::hash_map::{Entry, HashMap};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;

use rustix::fs::{FileType, fchown, fstat};
use rustix::process::{Gid, Uid, WaitOptions, getpid, waitpid};
use rustix::thread::{self, CapabilitiesSecureBits, CapabilitySet, CapabilitySets, UnshareFlags};

use crate::sandbox::local::launcher::{During, system};
use crate::sandbox::local::view::{Access, View};

/// Above the ranges that are handed to users and containers.
const FIRST_UNUSED_ID: u32 = 0x7000_0000;
const NOBODY: u32 = 65534;
const ROOT: Owner = (0, 0);

/// A user and a group.
type Owner = (u32, u32);

/// The user that root's job runs as. It owns nothing on the machine, and granted folders are shown to it as its own.
pub struct StandIn {
    pub id: u32,
    /// For each owner of a granted path, a user namespace that maps them to the stand-in.
    mappings: HashMap<Owner, OwnedFd>,
}

impl StandIn {
    pub fn new(view: &View) -> io::Result<Self> {
        let (id, mut mappings) = (FIRST_UNUSED_ID + getpid().as_raw_pid().unsigned_abs(), HashMap::new());
        let granted = view.grants.iter().filter(|grant| grant.access != Access::Programs).map(|grant| &grant.path);
        let owners = granted.chain([&view.scratch]).filter_map(|path| path.metadata().ok());
        for owner in owners.map(|found| (found.uid(), found.gid())).chain([ROOT]) {
            if let Entry::Vacant(entry) = mappings.entry(owner) {
                entry.insert(mapping(owner, id).during("creating a user namespace")?);
            }
        }
        hand_over_pipes(id)?;
        Ok(Self { id, mappings })
    }

    pub fn mapping_for(&self, owner: Owner) -> Option<&OwnedFd> {
        self.mappings.get(&owner)
    }

    /// To itself the job still seems to be root, so that its name and its files' owner are as expected.
    pub fn assume(self) -> io::Result<()> {
        thread::set_thread_groups(&[])?;
        let namespace = self.mapping_for(ROOT).ok_or(io::ErrorKind::NotFound)?;
        thread::move_into_link_name_space(namespace.as_fd(), None).during("entering a user namespace")?;
        become_user(0)
    }
}

/// A namespace can only be made by a process that enters it, so a short-lived child does.
fn mapping((user, group): Owner, id: u32) -> io::Result<OwnedFd> {
    let (mut ours, mut theirs) = UnixStream::pair()?;
    let Some(child) = system::fork()? else {
        drop(ours);
        let error = system::unshare(UnshareFlags::NEWUSER).err().and_then(|error| error.raw_os_error());
        let _ = theirs.write_all(&error.unwrap_or(0).to_ne_bytes()).and_then(|()| theirs.read(&mut [0]));
        std::process::exit(0);
    };
    drop(theirs);
    let (process, mut error) = (child.as_raw_pid().to_string(), [0; 4]);
    ours.read_exact(&mut error)?;
    let namespace = match i32::from_ne_bytes(error) {
        0 => map_ids(&process, (user, id), (group, id)).and_then(|()| File::open(format!("/proc/{process}/ns/user"))),
        code => Err(io::Error::from_raw_os_error(code)),
    };
    drop(ours);
    waitpid(Some(child), WaitOptions::empty())?;
    Ok(namespace?.into())
}

/// Each pair is the id inside a process's new user namespace, and the one outside.
pub fn map_ids(process: &str, user: (u32, u32), group: (u32, u32)) -> io::Result<()> {
    let line = |(inside, outside)| format!("{inside} {outside} 1");
    let files = [("setgroups", "deny".to_owned()), ("uid_map", line(user)), ("gid_map", line(group))];
    files.iter().try_for_each(|(name, text)| fs::write(format!("/proc/{process}/{name}"), text)).during("mapping users")
}

/// Nobody cannot change the mode of root's files, which Landlock would not prevent. It keeps the right to pass
/// through root's folders to the workspace, and Landlock alone decides what it may open.
pub fn become_nobody() -> io::Result<()> {
    hand_over_pipes(NOBODY)?;
    thread::set_capabilities_secure_bits(CapabilitiesSecureBits::NO_SETUID_FIXUP).during("leaving root")?;
    thread::set_thread_groups(&[])?;
    become_user(NOBODY)?;
    keep_only(CapabilitySet::DAC_OVERRIDE)?;
    Ok(thread::configure_capability_in_ambient_set(CapabilitySet::DAC_OVERRIDE, true)?)
}

pub fn drop_capabilities() -> io::Result<()> {
    keep_only(CapabilitySet::empty())
}

fn keep_only(kept: CapabilitySet) -> io::Result<()> {
    thread::set_no_new_privs(true)?;
    let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: kept };
    thread::set_capabilities(None, sets).during("dropping capabilities")
}

fn become_user(id: u32) -> io::Result<()> {
    let (user, group) = (Uid::from_raw(id), Gid::from_raw(id));
    let changed = thread::set_thread_res_gid(group, group, group);
    changed.and_then(|()| thread::set_thread_res_uid(user, user, user)).during("leaving root")
}

/// `> /dev/stderr` opens the pipe anew, which only its owner may.
fn hand_over_pipes(id: u32) -> io::Result<()> {
    for file in [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()] {
        if FileType::from_raw_mode(fstat(file)?.st_mode) == FileType::Fifo {
            fchown(file, Some(Uid::from_raw(id)), None).during("leaving root")?;
        }
    }
    Ok(())
}
