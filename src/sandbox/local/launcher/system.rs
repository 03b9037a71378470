//! The few system calls that have no safe wrapper.

#![allow(unsafe_code, reason = "the launcher has one thread, which is what makes these sound")]

use std::io;

use rustix::process::Pid;

/// None in the child.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: a launcher starts its only other thread after its last fork, so the child inherits no held lock.
    checked(unsafe { libc::fork() }).map(Pid::from_raw)
}

fn checked<T: PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

#[cfg(target_os = "linux")]
pub use linux::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::io;
    use std::os::fd::{AsRawFd, OwnedFd};

    use rustix::net::{AddressFamily, SocketType};
    use rustix::thread::UnshareFlags;

    use super::checked;

    pub fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
        // SAFETY: only unsharing the file table is unsound, and that flag is taken out.
        Ok(unsafe { rustix::thread::unshare_unsafe(namespaces - UnshareFlags::FILES) }?)
    }

    /// Whoever started the daemon may have left files open in it.
    pub fn close_all_on_exec() -> io::Result<()> {
        // SAFETY: it takes no pointer, and with this flag closes nothing.
        checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) }).map(drop)
    }

    /// Sets `MOUNT_ATTR_` flags on a whole tree, and shows its owners as a user namespace maps them.
    pub fn set_mount_attributes(tree: &OwnedFd, flags: u64, owners: Option<&OwnedFd>) -> io::Result<()> {
        let attributes = libc::mount_attr {
            attr_set: flags | owners.map_or(0, |_| libc::MOUNT_ATTR_IDMAP),
            attr_clr: 0,
            propagation: 0,
            userns_fd: owners.map_or(0, |owners| owners.as_raw_fd().unsigned_abs().into()),
        };
        let (whole, size) = (libc::AT_EMPTY_PATH | libc::AT_RECURSIVE, size_of_val(&attributes));
        // SAFETY: the kernel only reads the path and the structure, which outlive the call and have the stated size.
        let result = unsafe {
            libc::syscall(libc::SYS_mount_setattr, tree.as_raw_fd(), c"".as_ptr(), whole, &raw const attributes, size)
        };
        checked(result).map(drop)
    }

    /// Who owns the files that this process makes. Its right to mount stays.
    pub fn create_files_as(id: u32) {
        // SAFETY: neither takes a pointer.
        unsafe {
            libc::setfsgid(id);
            libc::setfsuid(id);
        }
    }

    pub fn raise_loopback() -> io::Result<()> {
        let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
        // SAFETY: the structure is plain data, for which zeroes are valid.
        let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        // SAFETY: this request reads one `ifreq`, which outlives the call.
        checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) }).map(drop)
    }
}
