//! `talaria skills`.

use std::process::ExitCode;
use std::sync::Arc;

use super::{exit_code, print, prompts};
use crate::config::{Home, SHARED_SKILLS, SkillSettings};
use crate::daemon::{self, Parts};
use crate::message::Problem;
use crate::message::text::{one_line, visible};
use crate::skill::{Catalogue, Finding, Revision, Scope, Skill, findings, plain_name};
use crate::store::{SkillAuthor, SkillRecord, SkillState};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show every skill, and those that do not load
    List,
    /// Find skills by words in their name, description or tags
    Search {
        words: Vec<String>,
        /// Look in this git URL or folder, and not among the profile's
        #[arg(long, value_name = "SOURCE")]
        from: Option<String>,
    },
    /// Fetch a skill from a git URL or a folder, scan it, and ask
    Install {
        source: String,
        /// Which skill, if the source has several
        name: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Fetch installed skills again, show what changed, and ask
    Update {
        /// All that are not pinned, unless given
        name: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Keep a skill first in the index, and away from the curator and from updates
    Pin {
        name: String,
        #[arg(long)]
        off: bool,
    },
    /// Show the versions that are kept of a skill
    History { name: String },
    /// Bring back an archived or removed skill, or an earlier version
    Restore { name: String, version: Option<u32> },
    /// Remove a skill, keeping its versions
    Remove { name: String },
}

#[derive(Clone, Copy, clap::Args)]
pub struct Consent {
    /// Do not ask, if the scan finds nothing
    #[arg(long)]
    yes: bool,
    /// With --yes, go on whatever the scan finds
    #[arg(long, requires = "yes")]
    despite_findings: bool,
}

pub async fn run(home: &Home, command: Command) -> Result<ExitCode, Problem> {
    home.create()?;
    let profile = daemon::load(home)?;
    let parts = &Parts::of(&profile)?;
    let Parts { skills, store, .. } = parts;
    match command {
        Command::List => {
            let is_well = show(parts, skills.all(&parts.owners.local().audience).await?, "").await?;
            mention_untrusted(parts, &profile.settings.skills);
            return Ok(exit_code(is_well));
        }
        Command::Search { words, from: None } => {
            show(parts, skills.all(&parts.owners.local().audience).await?, &words.join(" ")).await?;
        }
        Command::Search { words, from: Some(source) } => {
            show(parts, skills.fetch(&source).await?.found, &words.join(" ")).await?;
        }
        Command::Install { source, name, consent } => install(parts, &source, name.as_deref(), consent).await?,
        Command::Update { name, consent } => return update(parts, name.as_deref().map(plain_name), consent).await,
        Command::Pin { name, off } => {
            let all = skills.all(&parts.owners.local().audience).await?;
            store.pin_skill(chosen(&all, Some(&name))?.name(), !off).await?;
            print(if off { "Unpinned." } else { "Pinned." });
        }
        Command::History { name } => {
            let versions = store.skill_versions(&plain_name(&name)).await?;
            if versions.is_empty() {
                print(format!("No version of {name} is kept. One is, whenever talaria changes a skill."));
            }
            for version in versions {
                let time = version.at.to_zoned_datetime(profile.settings.zone()).strftime("%Y-%m-%d %H:%M").to_string();
                print(format!("{:>3}  {time}  {:.12}  {}", version.number, version.hash, version.note));
            }
        }
        Command::Restore { name, version } => {
            let name = plain_name(&name);
            let is_aged = store.skill_records().await?.get(&name).is_some_and(|it| it.state != SkillState::Active);
            if is_aged && version.is_none() {
                store.touch_skill(&name).await?;
                print(format!("{name} is active again."));
            } else {
                let revision = skills.restoration(&name, version).await?;
                let done = format!("{}{name}: {}.", visible(&revision.diff()), revision.note);
                skills.apply(revision).await?;
                print(done);
            }
        }
        Command::Remove { name } => {
            skills.apply(skills.removal(&plain_name(&name)).await?).await?;
            print(format!("Removed. `{}` brings it back.", home.command(&format!("skills restore {name}"))));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Says whether everything loads.
async fn show(parts: &Parts, Catalogue { skills, faults }: Catalogue, query: &str) -> Result<bool, Problem> {
    let (records, owner) = (parts.store.skill_records().await?, parts.owners.local());
    let matching: Vec<_> = skills.iter().filter(|skill| skill.matches(query)).collect();
    for skill in &matching {
        let standing = skill.standing(&records.get(skill.name()).cloned().unwrap_or_default());
        print(visible(&format!("{} ({standing})\n    {}", skill.name(), one_line(&skill.manifest.description, 200))));
        parts.skills.remarks(skill, &owner).iter().for_each(|remark| print(visible(&format!("    {remark}"))));
    }
    if matching.is_empty() {
        print("No skill matches.");
    }
    faults.iter().for_each(|fault| print(visible(&fault.to_string())));
    Ok(faults.is_empty())
}

fn mention_untrusted(parts: &Parts, settings: &SkillSettings) {
    let owner = parts.owners.local();
    let workspace = parts.workspaces.place(&owner.audience, false).ok().map(|it| it.workspace.join(SHARED_SKILLS));
    for (folder, is_trusted, setting) in [
        (SkillSettings::user_folder(), settings.trust_user.0, "trust_user: true".to_owned()),
        (workspace, settings.trusts_workspace_of(&owner.audience), format!("trust_workspaces: [\"{}\"]", owner.person)),
    ] {
        if let Some(folder) = folder.filter(|folder| !is_trusted && folder.exists()) {
            print(format!("{} is not trusted. `{setting}` under `skills:` in config.yaml loads it.", folder.display()));
        }
    }
}

fn chosen(Catalogue { skills, faults }: &Catalogue, name: Option<&str>) -> Result<Arc<Skill>, Problem> {
    let mut fitting = skills.iter().filter(|skill| name.is_none_or(|name| skill.name() == plain_name(name)));
    if let (Some(only), None) = (fitting.next(), fitting.next()) {
        return Ok(only.clone());
    }
    faults.iter().for_each(|fault| print(visible(&fault.to_string())));
    let names = one_line(&skills.iter().map(|skill| skill.name()).collect::<Vec<_>>().join(", "), 1000);
    Err(match name {
        _ if skills.is_empty() => Problem::new("no skill loads from there", "a skill is a folder with a SKILL.md"),
        Some(name) => Problem::new(format!("there is no skill {name}"), format!("name one of {names}")),
        None => Problem::new("there are several skills", format!("add one of these names: {names}")),
    })
}

async fn install(parts: &Parts, source: &str, name: Option<&str>, consent: Consent) -> Result<(), Problem> {
    let quarantine = parts.skills.fetch(source).await?;
    let skill = chosen(&quarantine.found, name)?;
    let revision = parts.skills.installation(skill.clone(), &quarantine.source).await?;
    let name = skill.name();
    if revision.new == revision.old {
        print(format!("{name} is up to date."));
        return Ok(());
    }
    let found = findings(&revision);
    print(visible(&report(&skill, &quarantine.source, &revision, &found)));
    let is_agreed = if consent.yes {
        found.is_empty() || consent.despite_findings
    } else {
        prompts::is_possible() && prompts::choose(&format!("Install {name}?"), vec!["no", "yes"], None)? == "yes"
    };
    if !is_agreed {
        let flags = if found.is_empty() { "--yes" } else { "--yes --despite-findings" };
        return Err(Problem::new(format!("{name} is not installed"), format!("add {flags} if you trust it")));
    }
    print(format!("Installed {name}, as version {}.", parts.skills.apply(revision).await?));
    Ok(())
}

fn report(skill: &Skill, source: &str, revision: &Revision, found: &[Finding]) -> String {
    let files: Vec<_> = revision.new.0.keys().map(|path| one_line(path, 200)).collect();
    let mut lines = vec![
        format!("{}: {}", skill.name(), skill.manifest.description),
        format!("source    {source}"),
        format!("sha256    {}", revision.new.hash()),
        format!("files     {}", files.join(", ")),
    ];
    lines.extend(skill.manifest.variables.iter().map(|name| format!("asks for  {name}")));
    lines.extend((!revision.old.0.is_empty()).then(|| revision.diff()));
    lines.push(format!("findings  {}", found.len()));
    lines.extend(found.iter().map(|Finding { place, what, excerpt }| format!("  {place} {what}\n    {excerpt}")));
    lines.join("\n")
}

async fn update(parts: &Parts, wanted: Option<String>, consent: Consent) -> Result<ExitCode, Problem> {
    let (all, records) = (parts.skills.all(&parts.owners.local().audience).await?, parts.store.skill_records().await?);
    let own = all.skills.iter().filter(|skill| skill.scope() == Some(Scope::Profile)).map(|skill| skill.name());
    let (mut seen, mut is_well) = (0, true);
    for name in own.filter(|name| wanted.as_ref().is_none_or(|wanted| wanted == name)) {
        let Some(SkillRecord { author: SkillAuthor::Source(source), is_pinned, .. }) = records.get(name) else {
            continue;
        };
        seen += 1;
        if *is_pinned {
            print(format!("{name} is pinned, and stays as it is."));
        } else if let Err(problem) = install(parts, source, Some(name), consent).await {
            print(visible(&format!("{name}: {problem}")));
            is_well = false;
        }
    }
    if seen == 0 {
        print("No such skill was installed from a source.");
    }
    Ok(exit_code(is_well && (seen > 0 || wanted.is_none())))
}
