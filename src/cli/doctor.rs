//! `talaria doctor`.

use std::os::unix::fs::PermissionsExt;
use std::process::ExitCode;

use super::{exit_code, print, reach};
use crate::config::{AccessSettings, Home, Policy, Profile};
use crate::daemon::{self, Accounts, Lock, Parts};
use crate::message::{PlatformName, Problem};
use crate::model::Models;
use crate::platform::Platform;
use crate::sandbox::{Backend, Confinement};

#[derive(Default)]
struct Findings {
    faults: usize,
}

impl Findings {
    fn check(&mut self, part: &str, finding: Result<String, Problem>) {
        self.faults += usize::from(finding.is_err());
        print(finding.map_or_else(
            |Problem { cause, fix }| format!("✗ {part}: {cause}\n  fix: {fix}"),
            |detail| format!("✓ {part}: {detail}"),
        ));
    }

    /// For what the owner may have meant.
    fn remark(&self, part: &str, Problem { cause, fix }: &Problem) {
        print(format!("! {part}: {cause}\n  fix: {fix}"));
    }
}

pub async fn run(home: &Home, is_for_one: bool) -> Result<ExitCode, Problem> {
    home.create()?;
    let (mut findings, mut accounts, all) = (Findings::default(), Accounts::default(), home.profiles());
    for other in &all {
        let other = match other {
            Ok(other) => other,
            Err(problem) => {
                findings.check("profiles", Err(problem.clone()));
                continue;
            }
        };
        let loaded = daemon::load(other);
        let taken =
            loaded.as_ref().ok().filter(|_| !other.pause_mark().exists()).map(|profile| accounts.claim(profile));
        if is_for_one && other.name() != home.name() {
            continue;
        }
        if all.len() > 1 {
            print(format!("\n[{}]{}", other.name(), if other.pause_mark().exists() { " paused" } else { "" }));
        }
        match loaded.and_then(|profile| Ok((Parts::of(&profile)?, profile))) {
            Ok((parts, profile)) => {
                examine(&profile, &parts, &mut findings).await;
                reach::faults(other, &profile, &parts)
                    .into_iter()
                    .for_each(|problem| findings.check("access", Err(problem)));
            }
            Err(problem) => findings.check("config", Err(problem)),
        }
        taken.into_iter().flatten().for_each(|(platform, problem)| findings.check(platform, Err(problem)));
    }
    Ok(exit_code(findings.faults == 0))
}

async fn examine(profile: &Profile, parts: &Parts, findings: &mut Findings) {
    findings.check("config", Ok(profile.file.path().display().to_string()));
    findings.check("files", privacy(profile));
    try_sandbox(&*parts.backend, findings).await;
    if parts.models.configured().next().is_none() {
        findings.check("model", Err(Models::none_configured()));
    }
    for provider in parts.models.configured() {
        findings.check("model", daemon::try_model(parts, provider).await);
    }
    for plugin in &parts.plugins.all {
        findings.check(&format!("plugin {}", plugin.name()), plugin.examine().await);
    }
    let servers = &parts.servers;
    let examined = futures_util::future::join_all(servers.all.iter().map(|server| servers.examine(server))).await;
    for (server, tools) in servers.all.iter().zip(examined) {
        findings.check(&format!("MCP server {}", server.name), tools.map(|tools| format!("{} tools", tools.len())));
    }
    if parts.policies.is_empty() {
        findings.check("platforms", Ok(daemon::NO_PLATFORM.into()));
    }
    for (kind, built) in &parts.platforms {
        match built {
            Ok(platform) if platform.has_one_login() && Lock::is_served(&profile.dir) => {
                print(format!("- {}: not tried, since the daemon has its only login", kind.name));
            }
            Ok(platform) => {
                try_platform(kind.name, &**platform, parts.policies.get(&PlatformName::new(kind.name)), findings).await
            }
            Err(problem) => findings.check(kind.name, Err(problem.clone())),
        }
    }
    if Lock::is_served(&profile.dir) {
        // Looking for a competitor now would compete with the daemon, which knows already.
        let health = parts.store.health().await.unwrap_or_default();
        let links = health
            .into_iter()
            .filter(|health| parts.platforms.iter().any(|(kind, built)| kind.name == health.part && built.is_ok()));
        links
            .filter(|link| link.state.is_err())
            .for_each(|link| findings.check(&format!("{} in the daemon", link.part), link.state));
    } else if !Lock::is_daemon_running(&profile.root) {
        for (kind, platform) in parts.platforms.iter().filter_map(|(kind, built)| Some((kind, built.as_ref().ok()?))) {
            platform.competitor().await.into_iter().for_each(|problem| findings.check(kind.name, Err(problem)));
        }
    }
    match parts.owners.first() {
        Some(owner) => findings.check("owner", Ok(owner.to_string())),
        None => findings.remark("owner", &Problem::new("there is none yet", "open the link that `talaria run` prints")),
    }
}

async fn try_platform(name: &str, platform: &dyn Platform, policy: Option<&AccessSettings>, findings: &mut Findings) {
    let identity = platform.identify().await.map_err(|error| error.into_problem());
    findings.check(name, identity.clone().map(|identity| identity.handle));
    let Ok(identity) = identity else { return };
    identity.invite.iter().for_each(|link| print(format!("  To add it: {link}")));
    identity.faults.into_iter().for_each(|problem| findings.check(name, Err(problem)));
    let has_groups = policy.is_some_and(|policy| policy.group_policy != Policy::Disabled);
    identity.deaf_in_groups.iter().filter(|_| has_groups).for_each(|problem| findings.remark(name, problem));
}

async fn try_sandbox(backend: &dyn Backend, findings: &mut Findings) {
    let cause = match backend.confinement().await {
        Confinement::Full => return findings.check("sandbox", Ok("confines files, processes and network".into())),
        Confinement::FilesOnly(why) => format!("partial, so every command needs a tap: {why}"),
        Confinement::None(why) => format!("none, so every command needs a tap: {why}"),
    };
    findings.remark("sandbox", &Problem::new(cause, "see \"When the sandbox is not full\" in docs/sandbox.md"));
}

fn privacy(profile: &Profile) -> Result<String, Problem> {
    let is_open =
        |name: &str| profile.dir.join(name).metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0);
    match [".env", "secret.key", "state.db"].into_iter().find(|name| {
        is_open("") && is_open(name) && profile.root.metadata().is_ok_and(|root| root.permissions().mode() & 0o077 != 0)
    }) {
        Some(name) => Err(Problem::new(
            format!("other users can read {name}"),
            format!("run chmod 700 {}", profile.dir.display()),
        )),
        None => Ok("private to this user".into()),
    }
}
