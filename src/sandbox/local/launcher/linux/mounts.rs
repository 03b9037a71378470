//! Builds the file system that a job sees: an empty root, and in it only what is granted.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::symlink;
use std::path::Path;

use libc::{MOUNT_ATTR_NODEV, MOUNT_ATTR_NOSUID, MOUNT_ATTR_RDONLY};
use rustix::fs::{CWD, FileType, fstat};
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags};
use rustix::process::{chdir, pivot_root};

use super::identity::StandIn;
use super::open_exactly;
use crate::sandbox::local::launcher::{During, system};
use crate::sandbox::local::plan::Plan;
use crate::sandbox::local::view::Access;

pub const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
const LINKS: [(&str, &str); 6] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/var/tmp", "/tmp"),
];
const INERT: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

pub fn replace_root(plan: &Plan, stand_in: Option<&StandIn>) -> io::Result<()> {
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC).during("mounting")?;
    let trees = granted_trees(plan, stand_in)?;
    if let Some(stand_in) = stand_in {
        system::create_files_as(stand_in.id);
    }
    enter_empty_root().during("changing the root folder")?;
    // The host's files are gone by now, so a link that a command has left in its /tmp can lead nowhere else.
    let frames = frames_in_tmp(plan);
    for (path, tree) in trees {
        attach(&tree, path).during(format_args!("mounting {}", path.display()))?;
        if path == Path::new("/tmp") {
            frames.iter().try_for_each(|frame| mount_new("tmpfs", frame, INERT, "mode=755"))?;
        }
    }
    mount_new("tmpfs", "/dev/shm", INERT, &format!("size={}m", plan.memory_mb.div_ceil(4)))?;
    mount_new("devpts", "/dev/pts", MountFlags::NOSUID, "ptmxmode=0666")?;
    let links = plan.view.links.iter().map(|(name, target)| (&**name, &**target));
    for (name, target) in links.chain(LINKS.map(|(name, target)| (Path::new(name), Path::new(target)))) {
        // Many are there already, inside a granted folder.
        let _ = name.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| symlink(target, name));
    }
    let close = |frame| mount::mount_remount(frame, MountFlags::BIND | MountFlags::RDONLY | INERT, "");
    frames.into_iter().chain([Path::new("/")]).try_for_each(close).during("closing the root folder")
}

/// The folders of /tmp that only lead to something granted. Left writable, they would pass for the host's.
fn frames_in_tmp(plan: &Plan) -> BTreeSet<&Path> {
    let above = plan.view.grants.iter().flat_map(|grant| grant.path.ancestors());
    above.filter(|path| path.parent() == Some(Path::new("/tmp")) && !plan.view.allows(path, Access::Programs)).collect()
}

/// Each with where it belongs, outer ones first.
fn granted_trees<'a>(plan: &'a Plan, stand_in: Option<&StandIn>) -> io::Result<Vec<(&'a Path, OwnedFd)>> {
    let mut trees = vec![(Path::new("/tmp"), restricted_copy(&plan.view.scratch, Access::Write, stand_in)?)];
    for device in DEVICES.map(Path::new) {
        trees.push((device, copy(device)?));
    }
    for grant in &plan.view.grants {
        match restricted_copy(&grant.path, grant.access, stand_in) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            tree => trees.push((&grant.path, tree.during(format_args!("mounting {}", grant.path.display()))?)),
        }
    }
    trees.sort_by_key(|(path, _)| path.components().count());
    Ok(trees)
}

fn copy(path: &Path) -> io::Result<OwnedFd> {
    let file = open_exactly(path)?;
    let whole = OpenTreeFlags::AT_EMPTY_PATH | OpenTreeFlags::AT_RECURSIVE;
    Ok(mount::open_tree(file, "", whole | OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC)?)
}

fn restricted_copy(path: &Path, access: Access, stand_in: Option<&StandIn>) -> io::Result<OwnedFd> {
    let tree = copy(path)?;
    let read_only = if access == Access::Write { 0 } else { MOUNT_ATTR_RDONLY };
    system::set_mount_attributes(&tree, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | read_only, None)?;
    if let Some(stand_in) = stand_in.filter(|_| access != Access::Programs) {
        let found = fstat(&tree)?;
        let mapped = system::set_mount_attributes(&tree, 0, stand_in.mapping_for((found.st_uid, found.st_gid)));
        // Not every file system can map owners. Reading as any other user is still of use.
        if access == Access::Write {
            mapped.during("its file system cannot map owners, which a daemon that runs as root needs")?;
        }
    }
    Ok(tree)
}

fn enter_empty_root() -> io::Result<()> {
    // Any folder would do to build on, and every machine has this one.
    mount_new("tmpfs", "/dev", INERT, "mode=755")?;
    // The kernel allows a new /proc only while the old one is in sight.
    mount_new("proc", "/dev/proc", INERT | MountFlags::NOEXEC, "hidepid=invisible")?;
    chdir("/dev")?;
    pivot_root(".", ".")?;
    mount::unmount(".", UnmountFlags::DETACH)?;
    Ok(chdir("/")?)
}

fn mount_new(kind: &str, at: impl AsRef<Path>, flags: MountFlags, options: &str) -> io::Result<()> {
    fs::create_dir_all(&at)?;
    mount::mount(kind, at.as_ref(), kind, flags, &*std::ffi::CString::new(options)?)
        .during(format_args!("mounting {kind}"))
}

fn attach(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    if FileType::from_raw_mode(fstat(tree)?.st_mode) == FileType::Directory {
        fs::create_dir_all(path)?;
    } else if path.symlink_metadata().is_err() {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::create_new(path).map(drop).or_else(|error| if path.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(mount::move_mount(tree, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}
