//! One profile of the source, in talaria's terms.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::Source;
use super::door::Door;
use super::hermes::Past;
use super::jobs::PlannedJob;
use super::tree::{self, Tree};
use crate::config::is_secret_name;
use crate::message::PersonId;
use crate::store::NoteKind;

pub struct Plan {
    pub name: String,
    /// Those whom the source hints at as its owner.
    pub(super) likely_owners: Vec<PersonId>,
    pub(super) source: Source,
    /// By dotted key. Each stands alone: the default of one that is refused admits nobody.
    pub(super) settings: Vec<(String, Value)>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) doors: Vec<Door>,
    pub(super) persona: Option<Vec<u8>>,
    /// The most important last.
    pub(super) notes: Vec<PlannedNote>,
    /// Where names collide, the first wins.
    pub(super) skill_folders: Vec<PathBuf>,
    pub(super) jobs: Vec<PlannedJob>,
    pub(super) sessions: Vec<Past>,
    pub(super) left: Left,
}

pub struct PlannedNote {
    pub kind: NoteKind,
    pub is_about_owner: bool,
    pub text: String,
    pub at: Timestamp,
}

/// What is not carried as it was, by the reason.
#[derive(Default)]
pub struct Left(pub BTreeMap<String, Vec<String>>);

impl Left {
    pub fn add(&mut self, what: impl Into<String>, why: impl Into<String>) {
        let (listed, what) = (self.0.entry(why.into()).or_default(), what.into());
        if !listed.contains(&what) {
            listed.push(what);
        }
    }

    pub fn remains_of(&mut self, tree: Tree, prefix: &str) {
        self.all(tree, prefix, "talaria has no setting that means the same");
    }

    pub fn all(&mut self, tree: Tree, prefix: &str, why: &str) {
        tree.remains(prefix).into_iter().for_each(|key| self.add(key, why));
    }

    /// The entries of a folder, but for the hidden and the empty, and those that begin as one of `known` does.
    pub fn files_in(&mut self, dir: &Path, known: &[&str], why: &str) {
        for path in children(dir).into_iter().filter(|path| !path.is_dir() || !children(path).is_empty()) {
            let name = name_of(&path);
            if !name.starts_with('.') && !name.ends_with(".lock") && !known.iter().any(|known| name.starts_with(known))
            {
                self.add(name, format!("{why}; they stay in {}", dir.display()));
            }
        }
    }
}

impl Plan {
    pub(super) fn new(source: Source, name: &str, env: BTreeMap<String, String>) -> Self {
        let (likely_owners, settings, doors, persona, notes, skill_folders, jobs, sessions, left) = Default::default();
        let name = name.to_owned();
        Self { name, likely_owners, source, settings, env, doors, persona, notes, skill_folders, jobs, sessions, left }
    }

    /// Everyone who is admitted by name, the likely owners first.
    pub fn candidates(&self) -> Vec<PersonId> {
        let mut people = self.likely_owners.clone();
        people.extend(self.doors.iter().flat_map(Door::people).filter(|person| !self.likely_owners.contains(person)));
        people
    }

    pub fn has_platforms(&self) -> bool {
        !self.doors.is_empty()
    }

    pub(super) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.settings.extend(Some((key.to_owned(), value.into())).filter(|(_, value)| !tree::is_empty(value)));
    }

    /// The name in `.env` of a secret that is written as `${NAME}`, or that stands inline and so is moved there.
    pub(super) fn keep_secret(&mut self, purpose: &str, written: &str) -> String {
        if let Some(name) = reference(written) {
            return name.to_owned();
        }
        let spell = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' };
        let stem = String::from_iter(format!("{}_{purpose}", self.source.title()).chars().map(spell));
        let value = crate::config::foreign::filled_in(written, &self.env);
        let mut names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
        let name = names.find(|name| self.env.get(name).is_none_or(|held| *held == value)).unwrap_or_default();
        self.env.insert(name.clone(), value);
        name
    }
}

/// The name in `${NAME}`.
pub fn reference(written: &str) -> Option<&str> {
    written.strip_prefix("${")?.strip_suffix('}').filter(|name| is_secret_name(name))
}

/// Sorted. A missing folder has none.
pub fn children(dir: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()));
    paths.sort();
    paths
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn modified(path: &Path) -> Timestamp {
    let time = path.metadata().and_then(|file| file.modified());
    time.ok().and_then(|time| time.try_into().ok()).unwrap_or_else(Timestamp::now)
}
