//! Which files a command sees. Invariant: no grant holds a hidden path, so there is nothing to mask or to race for.

use std::fs::{self, DirEntry};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// These show other processes and whole disks.
const KERNEL_FOLDERS: [&str; 2] = ["/proc", "/dev"];
/// The host's sockets are here, so these do not come with the folder above them.
const ONLY_BY_NAME: [&str; 3] = ["/run", "/sys", "/tmp"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    /// Reading, without any privilege that the daemon has as root.
    Programs,
    Read,
    Write,
}

#[derive(Serialize, Deserialize)]
pub struct Grant {
    /// Free of symbolic links.
    pub path: PathBuf,
    pub access: Access,
}

#[derive(Serialize, Deserialize)]
pub struct View {
    pub workspace: PathBuf,
    /// The audience's temporary folder.
    pub scratch: PathBuf,
    pub grants: Vec<Grant>,
    /// Other names for granted paths, each with its target.
    pub links: Vec<(PathBuf, PathBuf)>,
    #[serde(skip)]
    hidden: Vec<PathBuf>,
}

impl View {
    pub fn new(workspace: &Path, scratch: &Path, mut hidden: Vec<PathBuf>) -> io::Result<Self> {
        hidden.extend(KERNEL_FOLDERS.map(PathBuf::from));
        let (real, scratch) = (workspace.canonicalize()?, scratch.canonicalize()?);
        let mut view = Self { workspace: real.clone(), scratch, grants: Vec::new(), links: Vec::new(), hidden };
        view.grant_around_hidden(real, Access::Write);
        Ok(view)
    }

    pub fn hides(&self, path: &Path) -> bool {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let is_own_part_of = |hidden| path.starts_with(&self.workspace) && self.workspace.starts_with(hidden);
        self.hidden.iter().any(|hidden| path.starts_with(hidden) && !is_own_part_of(hidden))
    }

    /// Passes over what is missing or hidden, and what a command could have replaced with a link to somewhere else.
    pub fn grant(&mut self, path: &Path, access: Access) {
        let Ok(real) = path.canonicalize() else { return };
        let mut folders = path.ancestors().skip(1).filter_map(|folder| folder.canonicalize().ok());
        if self.hides(&real) || (real != path && folders.any(|folder| self.allows(&folder, Access::Write))) {
            return;
        }
        if real != path {
            self.link(path.to_owned(), real.clone());
        }
        self.grant_around_hidden(real, access);
    }

    /// Opens for reading what the home links to, which is hidden for that reason alone, unless it lies in anything else
    /// that is hidden.
    pub fn grant_linked(&mut self, target: PathBuf) {
        if !self.hidden.iter().any(|hidden| *hidden != target && target.starts_with(hidden)) {
            self.grant_around_hidden(target, Access::Read);
        }
    }

    /// For a path that is free of symbolic links.
    pub fn allows(&self, path: &Path, access: Access) -> bool {
        path.starts_with(&self.scratch)
            || self.grants.iter().any(|grant| grant.access >= access && path.starts_with(&grant.path))
    }

    /// A folder that holds something hidden is granted entry by entry.
    fn grant_around_hidden(&mut self, path: PathBuf, access: Access) {
        let is_granted = |grant: &Grant| grant.path == path && access == Access::Read;
        if path.to_str().is_none() || self.allows(&path, access) || self.grants.iter().any(is_granted) {
            return;
        }
        if !self.hidden.iter().any(|hidden| *hidden != path && hidden.starts_with(&path)) {
            return self.grants.push(Grant { path, access });
        }
        for entry in entries(&path).map(|entry| entry.path()) {
            if self.hidden.contains(&entry) || ONLY_BY_NAME.iter().any(|name| entry == Path::new(name)) {
                continue;
            }
            match entry.read_link() {
                Ok(target) => self.link(entry, target),
                Err(_) => self.grant_around_hidden(entry, access),
            }
        }
    }

    fn link(&mut self, name: PathBuf, target: PathBuf) {
        if name.to_str().and(target.to_str()).is_some() {
            self.links.push((name, target));
        }
    }
}

/// The home, the key to its secrets, and whatever its profiles link to: people keep `.env` with their dotfiles.
pub fn private_to_talaria(home: &Path, key_file: &Path) -> Vec<PathBuf> {
    let mut folders = vec![home.to_owned()];
    folders.extend(entries(&home.join("profiles")).map(|entry| entry.path()));
    let links = folders.iter().flat_map(|folder| entries(folder));
    let links: Vec<_> = links.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).collect();
    let all = folders.into_iter().chain(links.iter().map(DirEntry::path)).chain([key_file.to_owned()]);
    all.filter_map(|path| path.canonicalize().ok()).collect()
}

/// What other users may not read, anywhere beneath a folder.
pub fn unreadable_to_others(folder: &Path) -> Vec<PathBuf> {
    let within = |entry: DirEntry| match entry.metadata() {
        Ok(found) if found.permissions().mode() & 0o004 == 0 => vec![entry.path()],
        Ok(found) if found.is_dir() => unreadable_to_others(&entry.path()),
        _ => Vec::new(),
    };
    entries(folder).flat_map(within).collect()
}

pub fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
