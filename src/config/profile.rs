//! The home folder, and a profile as its files describe it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{ConfigFile, Keys, Secrets, Settings, files};
use crate::message::{Problem, ProfileName};

const FIRST_CONFIG: &str = "# talaria's settings. config.example.yaml in its repository shows every key.\n";
const FIRST_PERSONA: &str =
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

    pub(super) fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.0.clone().into_iter()
    }
}

#[derive(Clone)]
pub struct Home {
    dir: PathBuf,
    environment: Environment,
}

impl Home {
    pub fn locate(environment: Environment) -> Result<Self, Problem> {
        let dir = environment.get("TALARIA_HOME").map(PathBuf::from);
        let dir = dir.or_else(|| Some(std::env::home_dir()?.join(".talaria")));
        let dir = dir.ok_or_else(|| Problem::new("this user has no home folder", "set TALARIA_HOME"))?;
        Ok(Self { dir, environment })
    }

    /// A home that sees nothing of the process environment.
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), environment: Environment::default() }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn database(&self) -> PathBuf {
        self.dir.join("state.db")
    }

    /// Creates whatever is missing.
    pub fn create(&self) -> Result<(), Problem> {
        files::create_private_dir(&self.dir)?;
        for (name, text) in [("config.yaml", FIRST_CONFIG), ("SOUL.md", FIRST_PERSONA)] {
            if !self.dir.join(name).exists() {
                files::replace_text(&self.dir.join(name), text)?;
            }
        }
        Ok(())
    }

    /// The profile that is the home itself, and the only one to see the process environment.
    pub fn default_profile(&self, keys: &Keys) -> Result<Profile, Problem> {
        Profile::load(ProfileName::new("default"), &self.dir, &self.environment, keys)
    }
}

/// Why a part of a profile cannot be built.
#[derive(Debug)]
pub enum SetupError {
    /// The config is wrong, which stops the profile.
    Invalid(Problem),
    /// Something is not there yet, which is reported while the rest runs.
    Missing(Problem),
}

impl SetupError {
    /// Keeps going without the part if it is only missing.
    pub fn tolerate<T>(built: Result<T, Self>) -> Result<Result<T, Problem>, Problem> {
        match built {
            Ok(part) => Ok(Ok(part)),
            Err(Self::Missing(problem)) => Ok(Err(problem)),
            Err(Self::Invalid(problem)) => Err(problem),
        }
    }
}

impl From<SetupError> for Problem {
    fn from((SetupError::Invalid(problem) | SetupError::Missing(problem)): SetupError) -> Self {
        problem
    }
}

#[derive(Clone)]
pub struct Profile {
    pub name: ProfileName,
    pub dir: PathBuf,
    pub file: ConfigFile,
    pub settings: Settings,
    pub secrets: Secrets,
    pub persona: String,
}

impl Profile {
    fn load(name: ProfileName, dir: &Path, environment: &Environment, keys: &Keys) -> Result<Self, Problem> {
        let secrets = Secrets::load(&name, dir.join(".env"), environment)?;
        let file = ConfigFile::load(dir.join("config.yaml"), keys, &secrets)?;
        let settings = file.section(&[])?.unwrap_or_default();
        let persona = files::read_text(&dir.join("SOUL.md"))?;
        let persona = if persona.trim().is_empty() { FIRST_PERSONA } else { &persona }.trim().to_owned();
        Ok(Self { name, dir: dir.to_owned(), file, settings, secrets, persona })
    }

    pub fn database(&self) -> PathBuf {
        self.dir.join("state.db")
    }
}
