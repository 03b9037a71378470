//! `talaria import`.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::ExitCode;

use super::init::LATER;
use super::signals::Signals;
use super::{print, prompts};
use crate::config::{Environment, Home, Settings, mask};
use crate::daemon::{self, Parts};
use crate::import::{Import, Plan, Report, Source};
use crate::message::text::visible;
use crate::message::{PersonId, Problem};

const SOMEONE_ELSE: &str = "(someone else)";

#[derive(clap::Args)]
pub struct Options {
    source: Source,
    /// Its home [default: ~/.hermes or ~/.openclaw]
    dir: Option<PathBuf>,
    /// Who owns the bot, and alone gets its memories, such as telegram:1001. On a terminal it is asked
    #[arg(long, value_parser = person)]
    owner: Option<PersonId>,
    /// Say what would be carried and what not, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// With `only`, one profile of the source is imported, under the same name.
pub async fn run(
    home: &Home,
    only: Option<&str>,
    options: Options,
    environment: &Environment,
) -> Result<ExitCode, Problem> {
    let mut signals = Signals::new()?;
    tokio::select! {
        done = import(home, only, options, environment) => done.map(|()| ExitCode::SUCCESS),
        // Dropping the import deletes its copies of the source.
        _ = signals.next() => Err(Problem::new("the import was interrupted", "run it again, and it goes on from there")),
    }
}

async fn import(home: &Home, only: Option<&str>, options: Options, environment: &Environment) -> Result<(), Problem> {
    let Options { source, dir, owner, dry_run } = options;
    let dir = dir.unwrap_or_else(|| source.usual_dir(environment));
    eprintln!("Reading {}", dir.display());
    let mut import = Import::read(source, &dir, home, environment, dry_run)?;
    let mut plans = std::mem::take(&mut import.plans);
    plans.retain(|plan| only.is_none_or(|name| name == plan.name));
    if plans.is_empty() {
        return Err(Problem::new(format!("{} has no such profile", dir.display()), "leave out -p to import them all"));
    }
    let mut owners: Vec<Option<PersonId>> = Vec::new();
    for plan in &plans {
        let first = owners.first().cloned();
        owners.push(owner_of(plan, &home.named(&plan.name)?, owner.clone(), first, dry_run)?);
    }
    let mut reports = Vec::new();
    for (plan, owner) in plans.into_iter().zip(owners) {
        let (name, tenth) = (plan.name.clone(), Cell::new(0));
        eprintln!("Importing the profile {name}");
        let progress = |what: &str, done: u64, total: u64| {
            let now = done * 10 / total.max(1);
            if tenth.replace(now) != now {
                eprintln!("  {what}: {done} of {total}");
            }
        };
        let mut report = import.carry(plan, owner.clone(), &progress).await?;
        if owner.is_none() {
            let again = format!("talaria -p {name} import {} --owner PLATFORM:ID", source.title().to_lowercase());
            report.left.add("an owner", format!("the memories wait for the first one; `{again}` names one"));
        }
        reports.push((name, owner, report));
    }
    show(&reports, source, dry_run);
    Ok(())
}

/// `first` is the owner of the first profile, once that is settled. They own only those others that admitted them.
fn owner_of(
    plan: &Plan,
    home: &Home,
    given: Option<PersonId>,
    first: Option<Option<PersonId>>,
    is_dry: bool,
) -> Result<Option<PersonId>, Problem> {
    let candidates = plan.candidates();
    let settings = daemon::load(home)?.settings;
    let present = settings.owners.0.first().and_then(|owner| Parts::owner(owner, &settings).ok());
    let is_first = first.is_none();
    let inherited = first.flatten().filter(|owner| candidates.contains(owner) || !plan.has_platforms());
    if let Some(owner) = given.filter(|_| is_first).or(present).or(inherited) {
        return Ok(Some(owner));
    }
    let names = Vec::from_iter(candidates.iter().map(PersonId::as_str));
    if !plan.has_platforms() || !prompts::is_possible() {
        if is_dry || !is_first || names.is_empty() {
            return Ok(None);
        }
        let cause = "the bot needs an owner, who alone gets its memories and may run commands";
        return Err(Problem::new(cause, format!("add --owner with one of {}", names.join(", "))));
    }
    let question = format!("Who owns the profile {}? They alone get its memories.", plan.name);
    let cancelled = |_| Problem::new("the import was cancelled", "run it again; nothing has been carried");
    let mut chosen =
        prompts::choose(&question, [names, vec![SOMEONE_ELSE, LATER]].concat(), None).map_err(cancelled)?;
    if chosen == SOMEONE_ELSE {
        chosen =
            prompts::text("Their id, such as telegram:1001?", None, |id| person(id).map(drop)).map_err(cancelled)?;
    }
    Ok(person(&chosen).ok())
}

/// On a built-in platform, since no other is imported.
fn person(written: &str) -> Result<PersonId, String> {
    Parts::owner(written, &Settings::default())
}

fn show(reports: &[(String, Option<PersonId>, Report)], source: Source, is_dry: bool) {
    for (name, owner, Report { carried, .. }) in reports {
        let counts = Vec::from_iter(carried.iter().map(|(what, count)| format!("{what}: {count}"))).join(", ");
        let owner = owner.as_ref().map(|owner| format!(", owned by {owner}")).unwrap_or_default();
        let verb = if is_dry { "Would carry" } else { "Carried" };
        print(format!("{verb} to {name}{owner}: {}", if counts.is_empty() { "nothing new" } else { &counts }));
    }
    print(if is_dry {
        "This was a dry run, and nothing has changed.".into()
    } else {
        format!(
            "Stop {}, since two programs cannot share a bot. Then run `talaria doctor` and `talaria run`.",
            source.title()
        )
    });
    for (name, _, Report { left, .. }) in reports.iter().filter(|(.., report)| !report.left.0.is_empty()) {
        print(format!("\nNot carried to {name}, or not as it was:"));
        for (why, what) in &left.0 {
            print(visible(&mask(&format!("  {}\n      {why}", what.join(", ")))));
        }
    }
}
