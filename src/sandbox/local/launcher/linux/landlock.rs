//! Confinement by Landlock, which needs no privilege and no namespace.

use std::error::Error;
use std::os::fd::OwnedFd;
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, PathBeneath, PathFd, Ruleset,
    RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
};

use super::mounts::DEVICES;
use super::open_exactly;
use crate::sandbox::local::plan::Plan;
use crate::sandbox::local::view::{Access, View};

/// Linux 6.2, the first that guards truncation.
const OLDEST: ABI = ABI::V3;
const NEWEST: ABI = ABI::V9;
/// The rest of `/proc` would show other processes.
const OF_PROC: [&str; 5] = ["/proc/self/exe", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg"];

pub fn confine(plan: &Plan) -> Result<(), Box<dyn Error>> {
    let (all, read) = (AccessFs::from_all(NEWEST), AccessFs::from_read(NEWEST));
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let required =
        required.handle_access(AccessFs::from_all(OLDEST)).map_err(|_| "it needs Linux 6.2, with Landlock on")?;
    let wanted = required.set_compatibility(CompatLevel::BestEffort).handle_access(all)?;
    let mut rules = wanted.handle_access(AccessNet::from_all(NEWEST))?.scope(Scope::from_all(NEWEST))?.create()?;

    let granted =
        plan.view.grants.iter().map(|grant| (&*grant.path, if grant.access == Access::Write { all } else { read }));
    let devices = DEVICES.map(|device| (Path::new(device), AccessFs::ReadFile | AccessFs::WriteFile));
    rules = rules.add_rules(beneath(granted.chain([(&*plan.view.scratch, all)]).chain(devices)))?;
    for file in OF_PROC.iter().filter_map(|path| PathFd::new(path).ok()) {
        rules = rules.add_rule(PathBeneath::new(file, read))?;
    }
    if let Some(port) = plan.proxy_port {
        rules = rules.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
    }
    rules.restrict_self()?;
    Ok(())
}

/// A read-only mount does not stop a connection to a socket in it. Kernels that know this right do.
pub fn close_sockets_in_read_only_folders(view: &View) {
    let restrict = || {
        // Any set of rules forbids moving files between folders unless it says otherwise.
        let rights = AccessFs::ResolveUnix | AccessFs::Refer;
        let rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(rights)?;
        let writable = view.grants.iter().filter(|grant| grant.access == Access::Write).map(|grant| &*grant.path);
        let writable = writable.chain(["/tmp", "/dev/shm"].map(Path::new)).map(|path| (path, rights));
        rules.create()?.set_compatibility(CompatLevel::BestEffort).add_rules(beneath(writable))?.restrict_self()
    };
    let _ = restrict();
}

fn beneath<'a>(
    paths: impl Iterator<Item = (&'a Path, BitFlags<AccessFs>)>,
) -> impl Iterator<Item = Result<PathBeneath<OwnedFd>, RulesetError>> {
    paths.filter_map(|(path, rights)| Some(Ok(PathBeneath::new(open_exactly(path).ok()?, rights))))
}
