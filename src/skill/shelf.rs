//! The skills beneath one folder, with enough about their files to tell cheaply whether they have changed.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rustix::fs::FileType;

use super::beneath;
use super::bundle::Bundle;
use super::manifest::{FILE_NAMES, Manifest};

const DEEPEST: usize = 8;
const MOST_FOLDERS: usize = 10_000;

pub static SHIPPED: LazyLock<Shelf> = LazyLock::new(|| {
    let texts = [
        include_str!("../../skills/analyse-data/SKILL.md"),
        include_str!("../../skills/catch-up/SKILL.md"),
        include_str!("../../skills/check-work/SKILL.md"),
        include_str!("../../skills/plan-task/SKILL.md"),
        include_str!("../../skills/research/SKILL.md"),
        include_str!("../../skills/share-work/SKILL.md"),
        include_str!("../../skills/write-skill/SKILL.md"),
    ];
    let skill = |text| Some(Arc::new(Skill { manifest: Manifest::parse(text, "").ok()?, at: Location::Shipped(text) }));
    Shelf { skills: texts.into_iter().filter_map(skill).collect(), ..Shelf::default() }
});

/// A file's identity, size and time of last change.
type Stamp = Option<(u64, u64, i64, i64)>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    Workspace,
    Profile,
    User,
    Plugin,
    Quarantine,
}

/// Links are followed up to `base`, and not beneath it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Root {
    pub scope: Scope,
    pub base: PathBuf,
    pub start: &'static str,
}

pub struct Skill {
    pub manifest: Manifest,
    pub at: Location,
}

pub enum Location {
    Shipped(&'static str),
    Folder { root: Root, folder: PathBuf, file: &'static str, stamp: Stamp },
}

/// Something that was meant as a skill and does not load.
#[derive(Clone)]
pub struct Fault {
    pub path: PathBuf,
    pub why: String,
}

#[derive(Default)]
pub struct Shelf {
    pub skills: Vec<Arc<Skill>>,
    pub faults: Vec<Fault>,
    /// The folders that hold skills, and the files that failed. A change in one may bring a new skill.
    watched: Vec<(PathBuf, Stamp)>,
}

impl Skill {
    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    /// None for a shipped one.
    pub fn scope(&self) -> Option<Scope> {
        self.place().map(|(root, _)| root.scope)
    }

    pub fn place(&self) -> Option<(&Root, &Path)> {
        match &self.at {
            Location::Shipped(_) => None,
            Location::Folder { root, folder, .. } => Some((root, folder)),
        }
    }

    pub fn category(&self) -> &str {
        let category = self.place().and_then(|(root, folder)| folder.parent()?.strip_prefix(root.start).ok()?.to_str());
        category.unwrap_or_default()
    }

    /// Whether each word is in its name, category, description or tags.
    pub fn matches(&self, query: &str) -> bool {
        let Manifest { name, description, tags, .. } = &self.manifest;
        let text = format!("{name} {} {description} {}", self.category(), tags.join(" ")).to_lowercase();
        query.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }

    /// One of its files, or else its `SKILL.md`. Blocks.
    pub fn read(&self, path: Option<&str>) -> Result<String, String> {
        match (&self.at, path.filter(|path| *path != FILE_NAMES[0])) {
            (Location::Shipped(text), None) => Ok((*text).to_owned()),
            (Location::Shipped(_), Some(_)) => Err("this skill has no other files".into()),
            (Location::Folder { root, folder, file, .. }, path) => text_at(root, &folder.join(path.unwrap_or(file))),
        }
    }

    /// Blocks.
    pub fn bundle(&self) -> Result<Bundle, String> {
        match &self.at {
            Location::Shipped(text) => Ok(Bundle::default().with(FILE_NAMES[0], text)),
            Location::Folder { root, folder, .. } => Bundle::read(&root.base, folder),
        }
    }

    /// Blocks.
    pub fn has_changed(&self) -> bool {
        match &self.at {
            Location::Shipped(_) => false,
            Location::Folder { root, folder, file, stamp } => stamp_of(&root.base.join(folder).join(file)) != *stamp,
        }
    }
}

impl Shelf {
    /// Parses only what `earlier` does not have as it is now. Blocks.
    pub fn scan(root: &Root, earlier: &Self) -> Self {
        let known: HashMap<&Path, _> =
            earlier.skills.iter().filter_map(|skill| Some((skill.place()?.1, skill))).collect();
        let (mut shelf, mut names, mut visits) = (Self::default(), HashMap::new(), 0);
        let mut waiting = vec![PathBuf::from(root.start)];
        while let Some(folder) = waiting.pop() {
            visits += 1;
            if visits > MOST_FOLDERS {
                shelf.fail(root.base.join(folder), format!("no more than {MOST_FOLDERS} folders are searched"));
                break;
            }
            let unchanged = known.get(&*folder).filter(|skill| !skill.has_changed()).map(|skill| Arc::clone(skill));
            let Some(skill) = unchanged.or_else(|| shelf.visit(root, &folder, &mut waiting)) else { continue };
            match names.get(skill.name()) {
                Some(first) => shelf.fail(root.base.join(folder), format!("`{}` is the name of {first}", skill.name())),
                None => {
                    names.insert(skill.name().to_owned(), folder.display().to_string());
                    shelf.skills.push(skill);
                }
            }
        }
        shelf
    }

    /// Whether a skill may have come or gone. It does not look at each skill. Blocks.
    pub fn is_rearranged(&self) -> bool {
        self.watched.iter().any(|(path, stamp)| stamp_of(path) != *stamp)
    }

    fn visit(&mut self, root: &Root, folder: &Path, waiting: &mut Vec<PathBuf>) -> Option<Arc<Skill>> {
        let path = root.base.join(folder);
        let stamp = stamp_of(&path);
        let entries = beneath::entries(&root.base, folder).unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                self.fail(path.clone(), error.to_string());
            }
            Vec::new()
        });
        if let Some(file) = FILE_NAMES.into_iter().find(|file| entries.iter().any(|(name, _)| name == file)) {
            // A repository may be one skill, but a folder of skills is not.
            if folder != Path::new(root.start) || root.scope == Scope::Quarantine {
                return self.load(root, folder, file);
            }
            self.fail(path.join(file), "a skill needs a folder of its own".into());
        }
        let is_searched = |name: &str| !name.starts_with('.') || (root.scope == Scope::Quarantine && name != ".git");
        for (name, kind) in entries.into_iter().rev().filter(|(name, _)| is_searched(name)) {
            match kind {
                FileType::Directory if folder.components().count() < DEEPEST => waiting.push(folder.join(name)),
                FileType::Symlink => self.faults.push(Fault { path: path.join(name), why: beneath::IS_A_LINK.into() }),
                _ => {}
            }
        }
        self.watched.push((path, stamp));
        None
    }

    fn load(&mut self, root: &Root, folder: &Path, file: &'static str) -> Option<Arc<Skill>> {
        let path = root.base.join(folder).join(file);
        let (stamp, name) = (stamp_of(&path), folder.file_name().unwrap_or_default().to_string_lossy());
        let manifest = text_at(root, &folder.join(file)).and_then(|text| Manifest::parse(&text, &name));
        let manifest = manifest.map_err(|why| self.fail(path, why)).ok()?;
        Some(Arc::new(Skill {
            manifest,
            at: Location::Folder { root: root.clone(), folder: folder.into(), file, stamp },
        }))
    }

    fn fail(&mut self, path: PathBuf, why: String) {
        self.watched.push((path.clone(), stamp_of(&path)));
        self.faults.push(Fault { path, why });
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} does not load: {}", self.path.display(), self.why)
    }
}

fn text_at(root: &Root, path: &Path) -> Result<String, String> {
    let content = beneath::read(&root.base, path).map_err(|error| error.to_string())?;
    beneath::text_of(&content.bytes).ok_or_else(|| "it is not UTF-8 text".into())
}

fn stamp_of(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}
