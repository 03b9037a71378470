//! The home folder, and which of its profiles a command is about.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::files;
use crate::message::{Problem, ProfileName};

pub const DEFAULT: &str = "default";
/// In a profile's folder: what its first owner has typed in `talaria chat`.
pub const TERMINAL_HISTORY: &str = "terminal-history";
const LONGEST_NAME: usize = 64;
pub(super) const FIRST_CONFIG: &str = "# talaria's settings. config.example.yaml in its repository shows every key.\n";
pub(super) const FIRST_PERSONA: &str =
    "You are Talaria, a helpful assistant. Be direct, warm and brief. Say so when you are unsure.\n";

/// The process environment, read once at start-up and handed to whoever may see it.
#[derive(Clone, Default)]
pub struct Environment(HashMap<String, String>);

impl Environment {
    pub fn of_process() -> Self {
        let variables =
            std::env::vars_os().filter_map(|(key, value)| key.into_string().ok().zip(value.into_string().ok()));
        Self(variables.collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// A path as people write one, which may begin with `~`.
    pub fn path(&self, written: &str) -> PathBuf {
        let home = || self.get("HOME").map(PathBuf::from).or_else(std::env::home_dir);
        let within = Path::new(written).strip_prefix("~").ok().and_then(|rest| Some(home()?.join(rest)));
        within.unwrap_or_else(|| written.into())
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.0.clone().into_iter()
    }
}

#[derive(Clone)]
pub struct Home {
    root: PathBuf,
    name: ProfileName,
    dir: PathBuf,
    pub(super) environment: std::sync::Arc<Environment>,
}

impl Home {
    pub fn locate(environment: Environment) -> Result<Self, Problem> {
        let root =
            environment.get("TALARIA_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".talaria")));
        let root = root.and_then(|root| std::path::absolute(root).ok());
        let root = root.ok_or_else(|| Problem::new("this user has no home folder", "set TALARIA_HOME"))?;
        Ok(Self { environment: environment.into(), ..Self::at(root) })
    }

    /// A home that sees nothing of the process environment.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self { dir: root.clone(), root, name: ProfileName::new(DEFAULT), environment: Default::default() }
    }

    /// The same home, pointed at a profile that may not exist yet.
    pub fn named(&self, name: &str) -> Result<Self, Problem> {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
        if !name.starts_with(|c: char| c.is_ascii_alphanumeric())
            || !name.chars().all(is_allowed)
            || name.len() > LONGEST_NAME
        {
            return Err(Problem::new(
                format!("`{name}` cannot name a profile"),
                "use up to 64 small letters, digits, - and _",
            ));
        }
        let dir = if name == DEFAULT { self.root.clone() } else { self.root.join("profiles").join(name) };
        Ok(Self { name: ProfileName::new(name), dir, ..self.clone() })
    }

    /// The same profile in another home.
    pub fn moved_to(&self, root: PathBuf) -> Result<Self, Problem> {
        Self { root, ..self.clone() }.named(self.name.as_str())
    }

    pub fn existing(&self, name: &str) -> Result<Self, Problem> {
        let home = self.named(name)?;
        if home.is_default() || home.dir.is_dir() {
            return Ok(home);
        }
        Err(Problem::new(
            format!("there is no profile {name}"),
            format!("`talaria profile list` shows them, and `talaria profile create {name}` makes it"),
        ))
    }

    /// Every profile, the default first and then by name, with an error for each folder that is not named like one.
    pub fn profiles(&self) -> Vec<Result<Self, Problem>> {
        let folders = std::fs::read_dir(self.root.join("profiles"))
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.path().is_dir());
        let mut names: Vec<String> = folders.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.retain(|name| name != DEFAULT && !name.starts_with('.'));
        names.sort();
        std::iter::once(DEFAULT).chain(names.iter().map(String::as_str)).map(|name| self.named(name)).collect()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn name(&self) -> &ProfileName {
        &self.name
    }

    pub fn is_default(&self) -> bool {
        self.name.as_str() == DEFAULT
    }

    /// The profile's own folder.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn database(&self) -> PathBuf {
        self.dir.join("state.db")
    }

    /// While this file exists the profile is not served.
    pub fn pause_mark(&self) -> PathBuf {
        self.dir.join("paused")
    }

    /// How to type a command for this profile.
    pub fn command(&self, words: &str) -> String {
        if self.is_default() { format!("talaria {words}") } else { format!("talaria -p {} {words}", self.name) }
    }

    /// Creates whatever is missing.
    pub fn create(&self) -> Result<(), Problem> {
        files::create_private_dir(&self.dir)?;
        for (name, text) in [("config.yaml", FIRST_CONFIG), ("SOUL.md", FIRST_PERSONA)] {
            let path = self.dir.join(name);
            // Another command may have made it, and changed it, while this one waited for the lock.
            let lock = (!path.exists()).then(|| files::lock(&path)).transpose()?;
            if lock.is_some() && !path.exists() {
                files::replace(&path, text)?;
            }
        }
        Ok(())
    }

    /// Whether the config and persona are still as the first run wrote them.
    pub fn is_untouched(&self) -> bool {
        self.is_as_first("config.yaml", FIRST_CONFIG) && self.has_first_persona()
    }

    pub fn has_first_persona(&self) -> bool {
        self.is_as_first("SOUL.md", FIRST_PERSONA)
    }

    fn is_as_first(&self, name: &str, first: &str) -> bool {
        files::read_text(&self.dir.join(name)).is_ok_and(|text| text.is_empty() || text == first)
    }
}
