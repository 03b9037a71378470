//! A profile's secret scope: the only way to read a secret.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};

use super::vault::Vault;
use super::{Flag, Home, HttpUrl, dotenv, files, mask};
use crate::message::{Problem, ProfileName};

#[derive(Clone)]
pub struct Secrets {
    profile: ProfileName,
    init: String,
    file: PathBuf,
    vault: Vault,
    values: HashMap<String, SecretString>,
}

impl Secrets {
    /// `.env` wins over the vault, and that over the process environment, which only the default profile sees. A blank
    /// value counts as none, since that is how templates leave them.
    pub fn load(home: &Home) -> Result<Self, Problem> {
        let (file, vault) = (home.dir().join(".env"), Vault::of(home));
        let (sealed, plain) =
            (entries(&vault.file, vault.read()?.expose_secret())?, entries(&file, &read_env(&file)?)?);
        // Most of the rest are ids and addresses, which fixes need to name.
        let is_called_secret = |entry: &&dotenv::Entry| is_secret_like(&entry.key);
        sealed
            .iter()
            .chain(plain.iter().filter(is_called_secret))
            .for_each(|entry| mask::remember(home.name(), entry.value.trim()));
        let own = sealed.into_iter().chain(plain).map(|entry| (entry.key, entry.value));
        let values = home
            .environment
            .variables()
            .filter(|_| home.is_default())
            .chain(own)
            .filter(|(_, value)| !value.trim().is_empty());
        let values = values.map(|(key, value)| (key, value.trim().into())).collect();
        Ok(Self { profile: home.name().clone(), init: home.command("init"), file, vault, values })
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.plain(key).is_some_and(|value| value == "1" || value.parse() == Ok(Flag(true)))
    }

    pub fn digest(&self, digest: &mut impl Hasher) {
        self.digest_of(|_| true, digest);
    }

    pub fn digest_of(&self, counts: impl Fn(&str) -> bool, digest: &mut impl Hasher) {
        let mut values: Vec<_> = self.values.iter().map(|(key, value)| (key, value.expose_secret())).collect();
        values.retain(|(key, _)| counts(key));
        values.sort();
        values.hash(digest);
    }

    pub fn vault(&self) -> &Vault {
        &self.vault
    }

    pub fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    pub fn get(&self, key: &str) -> Option<SecretString> {
        self.values.get(key).cloned().inspect(|secret| mask::remember(&self.profile, secret.expose_secret()))
    }

    pub fn require(&self, key: &str) -> Result<SecretString, Problem> {
        self.get(key).ok_or_else(|| self.lacks(key))
    }

    pub fn require_plain(&self, key: &str) -> Result<&str, Problem> {
        self.plain(key).ok_or_else(|| self.lacks(key))
    }

    /// A variable that holds a server's address.
    pub fn address(&self, key: &str) -> Result<url::Url, Problem> {
        let address = self.require_plain(key)?.parse().map(|HttpUrl(url)| url);
        address.map_err(|cause| Problem::new(cause, format!("correct {key} in {}", self.file.display())))
    }

    fn lacks(&self, key: &str) -> Problem {
        let is_like = |name: &&String| strsim::normalized_levenshtein(&name.to_uppercase(), key) > 0.75;
        let like =
            self.values.keys().filter(is_like).min().map(|name| format!(" (but has {name})")).unwrap_or_default();
        Problem::new(
            format!("profile {} has no {key}{like}", self.profile),
            format!("run `{}`, or add {key}=... to {}", self.init, self.file.display()),
        )
    }

    /// A variable that is no secret, such as a server's address, and so is not masked unless it is named like one.
    pub fn plain(&self, key: &str) -> Option<&str> {
        let value = self.values.get(key)?.expose_secret();
        if is_secret_like(key) {
            mask::remember(&self.profile, value);
        }
        Some(value)
    }

    /// Masks a secret that has no name of its own.
    pub fn hide(&self, value: &str) {
        mask::remember(&self.profile, value);
    }

    /// Sets a secret in memory only, so that it can be tried before it is saved.
    pub fn set(&mut self, key: &str, value: SecretString) {
        self.values.insert(key.to_owned(), value);
    }

    /// Writes a secret that has been set to wherever it is kept, or else to `.env`.
    pub fn save(&self, key: &str) -> Result<(), Problem> {
        let (value, _lock) = (self.require(key)?, files::lock(&self.vault.file)?);
        if self.stored()?.contains(&(key.to_owned(), "secrets.age")) {
            return self.move_to_vault(key, &value);
        }
        files::replace(&self.file, with_entry(&self.file, &read_env(&self.file)?, key, Some(&value))?)
    }

    /// Puts a secret in the vault, and takes it out of `.env`, which would hide it.
    pub fn seal(&self, key: &str, value: &SecretString) -> Result<(), Problem> {
        let _lock = files::lock(&self.vault.file)?;
        self.move_to_vault(key, value)
    }

    /// The caller holds the vault's lock, which stands for `.env` too.
    fn move_to_vault(&self, key: &str, value: &SecretString) -> Result<(), Problem> {
        self.vault.write(&with_entry(&self.vault.file, self.vault.read()?.expose_secret(), key, Some(value))?)?;
        self.remove_from_file(key)
    }

    pub fn remove(&self, key: &str) -> Result<(), Problem> {
        let _lock = files::lock(&self.vault.file)?;
        if self.vault.file.exists() {
            self.vault.write(&with_entry(&self.vault.file, self.vault.read()?.expose_secret(), key, None)?)?;
        }
        self.remove_from_file(key)
    }

    /// Names, each with the file that holds it.
    pub fn stored(&self) -> Result<Vec<(String, &'static str)>, Problem> {
        let sealed = entries(&self.vault.file, self.vault.read()?.expose_secret())?
            .into_iter()
            .map(|entry| (entry.key, "secrets.age"));
        let mut stored: Vec<_> = entries(&self.file, &read_env(&self.file)?)?
            .into_iter()
            .map(|entry| (entry.key, ".env"))
            .chain(sealed)
            .collect();
        stored.sort();
        stored.dedup();
        Ok(stored)
    }

    fn remove_from_file(&self, key: &str) -> Result<(), Problem> {
        if !self.stored()?.contains(&(key.to_owned(), ".env")) {
            return Ok(());
        }
        files::replace(&self.file, with_entry(&self.file, &read_env(&self.file)?, key, None)?)
    }
}

pub(super) fn read_env(file: &Path) -> Result<String, Problem> {
    files::read_tolerantly(file, |text| {
        dotenv::parse(text).ok()?.iter().find(|entry| files::is_garbled(&entry.value)).map(|entry| entry.lines.start)
    })
}

pub fn is_secret_like(key: &str) -> bool {
    ["KEY", "TOKEN", "SECRET", "PASS"].iter().any(|word| key.to_uppercase().contains(word))
}

/// `text` with one entry set or removed, and its other lines kept.
fn with_entry(file: &Path, text: &str, key: &str, value: Option<&SecretString>) -> Result<String, Problem> {
    let mut old = entries(file, text)?;
    old.retain(|entry| entry.key == key);
    let kept = text
        .lines()
        .enumerate()
        .filter(|(n, _)| !old.iter().any(|entry| entry.lines.contains(n)))
        .map(|(_, line)| line.to_owned());
    Ok(kept.chain(value.map(|value| dotenv::line(key, value.expose_secret()))).map(|line| line + "\n").collect())
}

pub(super) fn entries(file: &Path, text: &str) -> Result<Vec<dotenv::Entry>, Problem> {
    dotenv::parse(text)
        .map_err(|bad| Problem::new(format!("{}, line {}: unreadable", file.display(), bad.number), bad.fix))
}
