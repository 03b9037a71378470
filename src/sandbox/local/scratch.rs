//! Each audience's temporary folder. It lasts from one command to the next, until the profile is next started.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use parking_lot::Mutex;

use super::view::entries;
use crate::config::create_private_dir;
use crate::message::Audience;
use crate::sandbox::Workspaces;

/// Without a name git refuses to commit. A `.gitconfig` in the workspace overrides it.
const GIT_DEFAULTS: &str = "[user]\nname = Talaria\nemail = talaria@localhost\n[safe]\ndirectory = *\n\
    [init]\ndefaultBranch = main\n[include]\npath = /etc/gitconfig\n";

pub struct Scratch {
    root: PathBuf,
    /// Shared by every process that uses the folders, such as the daemon and `talaria chat`.
    lock: Mutex<Option<File>>,
}

pub struct Folder {
    pub tmp: PathBuf,
    pub gitconfig: PathBuf,
}

impl Scratch {
    pub fn new(root: PathBuf) -> Self {
        Self { root, lock: Mutex::default() }
    }

    pub fn folder_for(&self, audience: &Audience) -> io::Result<Folder> {
        let create = |folder| create_private_dir(folder).map_err(|problem| io::Error::other(problem.cause));
        let mut lock = self.lock.lock();
        if lock.is_none() {
            create(&self.root)?;
            *lock = Some(self.empty_if_unused()?);
        }
        let tmp = self.root.join(Workspaces::name_for(audience));
        create(&tmp)?;
        let gitconfig = self.root.canonicalize()?.join("gitconfig");
        if !gitconfig.exists() {
            fs::write(&gitconfig, GIT_DEFAULTS)?;
        }
        Ok(Folder { tmp, gitconfig })
    }

    fn empty_if_unused(&self) -> io::Result<File> {
        let lock = File::open(&self.root)?;
        if lock.try_lock().is_ok() {
            for path in entries(&self.root).map(|entry| entry.path()) {
                let _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
            }
        }
        lock.lock_shared()?;
        Ok(lock)
    }
}
