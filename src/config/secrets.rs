//! A profile's secret scope: the only way to read a secret.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};

use super::{Environment, dotenv, files, mask};
use crate::message::{Problem, ProfileName};

#[derive(Clone)]
pub struct Secrets {
    profile: ProfileName,
    file: PathBuf,
    values: HashMap<String, SecretString>,
}

impl Secrets {
    /// The file wins over `beneath`. A blank value counts as none, since that is how templates leave them.
    pub(super) fn load(profile: &ProfileName, file: PathBuf, beneath: &Environment) -> Result<Self, Problem> {
        let own = entries(&file, &files::read_text(&file)?)?.into_iter().map(|entry| (entry.key, entry.value));
        let values = beneath.variables().chain(own).filter(|(_, value)| !value.trim().is_empty());
        let values = values.map(|(key, value)| (key, value.trim().into())).collect();
        Ok(Self { profile: profile.clone(), file, values })
    }

    pub fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    pub fn get(&self, key: &str) -> Option<SecretString> {
        self.values.get(key).cloned().inspect(|secret| mask::remember(secret.expose_secret()))
    }

    pub fn require(&self, key: &str) -> Result<SecretString, Problem> {
        self.get(key).ok_or_else(|| {
            let is_like = |name: &&String| strsim::normalized_levenshtein(&name.to_uppercase(), key) > 0.75;
            let like =
                self.values.keys().filter(is_like).min().map(|name| format!(" (but has {name})")).unwrap_or_default();
            Problem::new(
                format!("profile {} has no {key}{like}", self.profile),
                format!("run `talaria init`, or add {key}=... to {}", self.file.display()),
            )
        })
    }

    /// For `${KEY}` in the config. Most such values are ids and addresses, which fixes need to name, so only those
    /// that are called secrets are masked.
    pub(super) fn for_config(&self, key: &str) -> Option<&str> {
        let value = self.values.get(key)?.expose_secret();
        if ["KEY", "TOKEN", "SECRET", "PASS"].iter().any(|word| key.to_uppercase().contains(word)) {
            mask::remember(value);
        }
        Some(value)
    }

    /// Sets a secret in memory only, so that it can be tried before it is saved.
    pub fn set(&mut self, key: &str, value: SecretString) {
        self.values.insert(key.to_owned(), value);
    }

    /// Writes one secret to the file, keeping its other lines.
    pub fn save(&self, key: &str) -> Result<(), Problem> {
        let text = files::read_text(&self.file)?;
        let mut old = entries(&self.file, &text)?;
        old.retain(|entry| entry.key == key);
        let kept = text.lines().enumerate().filter(|(n, _)| !old.iter().any(|entry| entry.lines.contains(n)));
        let kept: String = kept.flat_map(|(_, line)| [line, "\n"]).collect();
        files::replace_text(&self.file, &format!("{kept}{}\n", dotenv::line(key, self.require(key)?.expose_secret())))
    }
}

fn entries(file: &Path, text: &str) -> Result<Vec<dotenv::Entry>, Problem> {
    dotenv::parse(text)
        .map_err(|bad| Problem::new(format!("{}, line {}: unreadable", file.display(), bad.number), bad.fix))
}
