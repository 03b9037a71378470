//! Daemons on hosts of several kinds. A kind is made by restricting the thread that starts the daemon.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, lchown};
use std::path::Path;

use rustix::process::{Gid, Uid, geteuid};
use rustix::thread::{self, CapabilitySet};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use tempfile::TempDir;

use crate::support::*;

const ORDINARY_USER: u32 = 4242;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    Whole,
    WithoutNamespaces,
    WithoutAnySandbox,
}

#[derive(Clone, Copy, Debug)]
pub struct Host {
    pub kernel: Kernel,
    leaves_root: bool,
}

impl Host {
    /// As the user who runs the tests, and if that is root, as an ordinary one too.
    pub fn with(kernel: Kernel) -> impl Iterator<Item = Self> {
        let users = [false, true].into_iter().filter(|leaves_root| !leaves_root || geteuid().is_root());
        users.map(move |leaves_root| Self { kernel, leaves_root }).inspect(|host| println!("on {host:?}"))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::with(Kernel::Whole).chain(Self::with(Kernel::WithoutNamespaces))
    }

    pub fn is_root(self) -> bool {
        geteuid().is_root() && !self.leaves_root
    }

    /// Where every command would need a tap, a rule stands in for it.
    pub async fn prepare(self, config: Value) -> Gateway {
        let mut gw = Gateway::prepare().await;
        if self.kernel != Kernel::Whole {
            gw.configure(json!({"permissions": {"allow": [{"tool": "terminal", "role": "owner"}]}}));
        }
        gw.configure(config);
        gw
    }

    pub async fn start(self, config: Value) -> Gateway {
        let mut gw = self.prepare(config).await;
        self.run(&mut gw).await;
        gw
    }

    pub async fn run(self, gw: &mut Gateway) {
        self.give(gw.home().parent().unwrap());
        self.within(|| gw.spawn());
        gw.until("the daemon polls", || !gw.telegram.calls("getUpdates").is_empty()).await;
    }

    pub async fn doctor(self, gw: &Gateway) -> String {
        let child = self.within(|| gw.command(&["doctor"]).stdout(std::process::Stdio::piped()).spawn().unwrap());
        let output = tokio::task::spawn_blocking(|| child.wait_with_output()).await.unwrap().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    /// A folder of the daemon's user, with these files in it.
    pub fn folder(self, files: &[(&str, &str)]) -> TempDir {
        let folder = TempDir::new().unwrap();
        for (name, content) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, content).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        self.give(folder.path());
        folder
    }

    fn give(self, path: &Path) {
        if self.leaves_root {
            lchown(path, Some(ORDINARY_USER), Some(ORDINARY_USER)).unwrap();
            if !path.is_symlink() {
                fs::read_dir(path).into_iter().flatten().for_each(|entry| self.give(&entry.unwrap().path()));
            }
        }
    }

    fn within<T: Send>(self, start: impl FnOnce() -> T + Send) -> T {
        let restricted = || {
            if self.leaves_root {
                become_ordinary();
            }
            match self.kernel {
                Kernel::Whole => {}
                Kernel::WithoutNamespaces => refuse(&[libc::SYS_unshare]),
                Kernel::WithoutAnySandbox => refuse(&[libc::SYS_unshare, libc::SYS_landlock_create_ruleset]),
            }
            start()
        };
        std::thread::scope(|scope| scope.spawn(restricted).join().unwrap())
    }
}

/// The thread can still reach a binary that was built in root's home. What it starts has no capability.
fn become_ordinary() {
    let (user, group) = (Uid::from_raw(ORDINARY_USER), Gid::from_raw(ORDINARY_USER));
    thread::set_keep_capabilities(true).unwrap();
    thread::set_thread_groups(&[]).unwrap();
    thread::set_thread_res_gid(group, group, group).unwrap();
    thread::set_thread_res_uid(user, user, user).unwrap();
    let kept = CapabilitySet::DAC_OVERRIDE;
    let sets = thread::CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    thread::set_capabilities(None, sets).unwrap();
}

/// As a container's or a systemd unit's filter does.
fn refuse(calls: &[i64]) {
    let rules: BTreeMap<_, _> = calls.iter().map(|call| (*call, Vec::new())).collect();
    let (refusal, architecture) =
        (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, architecture).unwrap();
    seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
}
