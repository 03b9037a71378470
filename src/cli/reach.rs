//! For `talaria doctor`: valid settings that would leave a bot silent, since they admit no one or name no profile.

use crate::config::{AccessSettings, Home, Policy, Profile};
use crate::daemon::{self, Parts};
use crate::message::{PlatformName, Problem};

pub fn faults(home: &Home, profile: &Profile, parts: &Parts) -> Vec<Problem> {
    let mut faults =
        Vec::from_iter(profile.settings.accept_tasks_from.0.iter().filter_map(|name| home.existing(name).err()));
    for (platform, policy) in &parts.policies {
        faults.extend(policy.is_half_open().then(|| daemon::half_open(platform)));
        faults.extend(admits_no_one(profile, platform, policy));
        let me = profile.name.as_str();
        for bound in policy.bindings.iter().map(|binding| binding.profile.as_str()).filter(|bound| *bound != me) {
            faults.extend(
                policy_of(home, bound, platform)
                    .and_then(|theirs| agrees(theirs.via.as_deref() == Some(me), me, bound, platform))
                    .err(),
            );
        }
        if let Some(host) = &policy.via {
            let fronts_me = |theirs: AccessSettings| {
                agrees(theirs.bindings.iter().any(|binding| binding.profile == me), host, me, platform)
            };
            faults.extend(policy_of(home, host, platform).and_then(fronts_me).err());
        }
    }
    faults
}

fn admits_no_one(profile: &Profile, platform: &PlatformName, policy: &AccessSettings) -> Option<Problem> {
    let owners = &profile.settings.owners.0;
    // While there is no owner at all, the link admits one.
    let has_an_owner = (owners.is_empty() && policy.via.is_none())
        || owners.iter().any(|owner| owner.to_lowercase().starts_with(&format!("{platform}:")));
    let admits = |rule: Policy, has_listed: bool| rule != Policy::Disabled && (has_listed || rule != Policy::Allowlist);
    let has_groups = !policy.group_allow_from.0.is_empty() || !policy.groups.is_empty();
    let is_reachable = admits(policy.dm_policy, has_an_owner || !policy.allow_from.0.is_empty())
        || admits(policy.group_policy, has_groups)
        || !policy.bindings.is_empty();
    (!is_reachable).then(|| {
        Problem::new(
            format!("the policies of {platform} admit no one"),
            format!("list an owner, or people or groups under platforms.{platform}"),
        )
    })
}

fn policy_of(home: &Home, name: &str, platform: &PlatformName) -> Result<AccessSettings, Problem> {
    Ok(daemon::load(&home.existing(name)?)?.file.section(&["platforms", platform.as_str()])?.unwrap_or_default())
}

fn agrees(do_both: bool, host: &str, fronted: &str, platform: &PlatformName) -> Result<(), Problem> {
    let fix = format!(
        "{host} needs a binding to {fronted} under platforms.{platform}.bindings, and {fronted} needs platforms.{platform}.via: {host}"
    );
    do_both.then_some(()).ok_or_else(|| {
        Problem::new(format!("profiles {host} and {fronted} do not agree that one fronts the other"), fix)
    })
}
