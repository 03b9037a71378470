//! Moves in from another program: a reader turns each of its profiles into a plan, and `carry` makes that so.
//! Invariant: the source is only read, nobody is admitted who was not, and a reader takes what it understands out of
//! the source's config, so that whatever remains is reported.

mod carry;
mod door;
mod hermes;
mod jobs;
mod mcp;
mod models;
mod openclaw;
mod plan;
mod rehearsal;
mod skills;
mod tools;
mod tree;

use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub use carry::Report;
pub use plan::Plan;

use crate::config::{Environment, Home, create_private_dir};
use crate::message::{PersonId, Problem};

/// Told what is being done, how far that has got, and of how many.
pub type Progress<'a> = &'a dyn Fn(&str, u64, u64);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Source {
    Hermes,
    Openclaw,
}

impl Source {
    pub fn title(self) -> &'static str {
        match self {
            Self::Hermes => "Hermes",
            Self::Openclaw => "OpenClaw",
        }
    }

    pub fn usual_dir(self, environment: &Environment) -> PathBuf {
        let (variable, usual) = match self {
            Self::Hermes => ("HERMES_HOME", "~/.hermes"),
            Self::Openclaw => ("OPENCLAW_STATE_DIR", "~/.openclaw"),
        };
        environment.path(environment.get(variable).unwrap_or(usual))
    }
}

pub struct Import {
    /// The default profile's first.
    pub plans: Vec<Plan>,
    home: Home,
    is_rehearsal: bool,
    /// Holds the copies of the source's databases.
    scratch: TempDir,
}

impl Import {
    pub fn read(
        source: Source,
        dir: &Path,
        home: &Home,
        environment: &Environment,
        is_rehearsal: bool,
    ) -> Result<Self, Problem> {
        let marks: &[&str] = match source {
            Source::Hermes => &["config.yaml", ".env", "state.db", "SOUL.md", "memories", "profiles"],
            Source::Openclaw => &["openclaw.json", "workspace"],
        };
        let dir = dir.canonicalize().ok().filter(|dir| marks.iter().any(|mark| dir.join(mark).exists())).ok_or_else(
            || {
                let cause = format!("{} is not a home of {}", dir.display(), source.title());
                Problem::new(cause, format!("name the folder that holds its {}", marks[0]))
            },
        )?;
        keep_apart(home, &dir)?;
        let scratch = scratch_folder(home, is_rehearsal)?;
        let plans = match source {
            Source::Hermes => hermes::read(&dir, scratch.path(), environment)?,
            Source::Openclaw => openclaw::read(&dir, scratch.path(), environment)?,
        };
        plans.iter().try_for_each(|plan| keep_apart(&home.named(&plan.name)?, &dir))?;
        Ok(Self { plans, home: home.clone(), is_rehearsal, scratch })
    }

    /// With no owner, what is the owner's waits for the profile's first.
    pub async fn carry(&self, plan: Plan, owner: Option<PersonId>, progress: Progress<'_>) -> Result<Report, Problem> {
        let real = self.home.named(&plan.name)?;
        let home = if self.is_rehearsal { rehearsal::stage(&real, self.scratch.path())? } else { real.clone() };
        carry::carry(plan, &home, &real, owner, progress).await
    }
}

/// People link their files, and a write through such a link would change the source.
fn keep_apart(home: &Home, source: &Path) -> Result<(), Problem> {
    let is_within = |path: &PathBuf| {
        path.ancestors().find_map(|path| path.canonicalize().ok()).is_some_and(|real| real.starts_with(source))
    };
    match ["", "config.yaml", ".env", "SOUL.md", "state.db", "skills"]
        .map(|name| home.dir().join(name))
        .into_iter()
        .find(is_within)
    {
        Some(path) => Err(Problem::new(
            format!("{} lies in {}, which an import must not change", path.display(), source.display()),
            "set TALARIA_HOME to a folder of its own, with no links into that one",
        )),
        None => Ok(()),
    }
}

/// In the home where it may be, since the system's temporary folder is often held in memory.
fn scratch_folder(home: &Home, is_rehearsal: bool) -> Result<TempDir, Problem> {
    use std::os::unix::fs::PermissionsExt;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".import-").permissions(std::fs::Permissions::from_mode(0o700));
    let made = if is_rehearsal {
        builder.tempdir()
    } else {
        create_private_dir(home.root())?;
        builder.tempdir_in(home.root())
    };
    made.map_err(|error| Problem::new(format!("cannot make a scratch folder: {error}"), "make room on the disk"))
}
