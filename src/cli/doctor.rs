//! `talaria doctor`.

use std::os::unix::fs::PermissionsExt;
use std::process::ExitCode;

use super::{exit_code, print};
use crate::config::{AccessSettings, Home, Policy, Profile};
use crate::daemon::{self, Parts};
use crate::message::text::short_count;
use crate::message::{PlatformName, Problem};
use crate::model::{Models, Provider};
use crate::platform::Platform;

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

pub async fn run(home: &Home) -> Result<ExitCode, Problem> {
    home.create()?;
    let mut findings = Findings::default();
    match daemon::load(home).and_then(|profile| Ok((Parts::of(&profile)?, profile))) {
        Ok((parts, profile)) => examine(&profile, &parts, &mut findings).await,
        Err(problem) => findings.check("config", Err(problem)),
    }
    Ok(exit_code(findings.faults == 0))
}

async fn examine(profile: &Profile, parts: &Parts, findings: &mut Findings) {
    findings.check("config", Ok(profile.file.path().display().to_string()));
    findings.check("files", privacy(profile));
    if parts.models.configured().next().is_none() {
        findings.check("model", Err(Models::none_configured()));
    }
    for provider in parts.models.configured() {
        findings.check("model", try_model(parts, provider).await);
    }
    if parts.platforms.is_empty() {
        findings.remark("platforms", &daemon::no_platform());
    }
    for (kind, built) in &parts.platforms {
        match built {
            Ok(platform) => {
                try_platform(kind.name, &**platform, parts.policies.get(&PlatformName::new(kind.name)), findings).await
            }
            Err(problem) => findings.check(kind.name, Err(problem.clone())),
        }
    }
    match parts.owners.first() {
        Some(owner) => findings.check("owner", Ok(owner.to_string())),
        None => findings.remark("owner", &Problem::new("there is none yet", "open the link that `talaria run` prints")),
    }
}

pub async fn try_model(parts: &Parts, provider: &Provider) -> Result<String, Problem> {
    parts.models.check(provider, parts.owners.local()).await.map_err(|error| error.problem)?;
    let price = provider.endpoint.price().map_or("price unknown, so budgets count its tokens".into(), |price| {
        format!("${} in and ${} out per million tokens", price.input.0, price.output.0)
    });
    Ok(format!(
        "{} answers; window {}, {price}",
        provider.endpoint.label(),
        short_count(provider.window().await.tokens.into())
    ))
}

async fn try_platform(name: &str, platform: &dyn Platform, policy: Option<&AccessSettings>, findings: &mut Findings) {
    let identity = platform.identify().await.map_err(|error| error.into_problem());
    findings.check(name, identity.clone().map(|identity| identity.handle));
    let has_groups =
        policy.is_some_and(|policy| policy.group_policy != Policy::Disabled && !policy.group_allow_from.0.is_empty());
    if let Some(problem) = identity.ok().and_then(|identity| identity.deaf_in_groups).filter(|_| has_groups) {
        findings.remark(name, &problem);
    }
}

fn privacy(profile: &Profile) -> Result<String, Problem> {
    let is_open =
        |name: &str| profile.dir.join(name).metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0);
    match [".env", "state.db"].into_iter().find(|name| is_open("") && is_open(name)) {
        Some(name) => Err(Problem::new(
            format!("other users can read {name}"),
            format!("run chmod 700 {}", profile.dir.display()),
        )),
        None => Ok("private to this user".into()),
    }
}
