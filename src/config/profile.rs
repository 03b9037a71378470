//! A profile as its files describe it. It inherits nothing from any other.

use std::path::PathBuf;

use super::home::FIRST_PERSONA;
use super::{ConfigFile, Home, Installed, Keys, Secrets, Settings, files, yaml};
use crate::message::{Problem, ProfileName};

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
    /// `TALARIA_HOME`, which holds every profile.
    pub root: PathBuf,
    pub file: ConfigFile,
    pub settings: Settings,
    pub secrets: Secrets,
    pub persona: String,
    /// Those that are enabled.
    pub plugins: Vec<Installed>,
}

impl Home {
    pub fn profile(&self, keys: &Keys) -> Result<Profile, Problem> {
        self.profile_with(keys, yaml::read(&self.dir().join("config.yaml"))?)
    }

    /// As it would be if its config were `config`.
    pub fn profile_with(&self, keys: &Keys, config: String) -> Result<Profile, Problem> {
        let secrets = Secrets::load(self)?;
        let file = ConfigFile::parse(self.dir().join("config.yaml"), config, keys, &secrets)?;
        if !self.is_default() && file.section::<serde::de::IgnoredAny>(&["http"])?.is_some() {
            return Err(file.blame(&["http"], "only the default profile has this; remove it"));
        }
        let settings: Settings = file.section(&[])?.unwrap_or_default();
        let persona = files::read_text(&self.dir().join("SOUL.md"))?;
        let persona = if persona.trim().is_empty() { FIRST_PERSONA } else { &persona }.trim().to_owned();
        Ok(Profile {
            name: self.name().clone(),
            dir: self.dir().into(),
            root: self.root().into(),
            plugins: Installed::enabled(self, &settings.plugins, &file)?,
            file,
            settings,
            secrets,
            persona,
        })
    }
}

impl Profile {
    pub fn database(&self) -> PathBuf {
        self.dir.join("state.db")
    }
}
