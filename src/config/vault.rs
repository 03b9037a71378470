//! Secrets encrypted at rest: a profile's `secrets.age`, which holds what a `.env` would.

use std::path::PathBuf;

use age::pq::Identity;
use secrecy::{ExposeSecret, SecretString};

use super::{Home, files};
use crate::message::Problem;

#[derive(Clone)]
pub struct Vault {
    pub file: PathBuf,
    key_file: PathBuf,
    home: Home,
}

impl Vault {
    pub fn of(home: &Home) -> Self {
        let credential =
            home.environment.get("CREDENTIALS_DIRECTORY").map(|folder| PathBuf::from(folder).join("talaria.key"));
        let key_file =
            home.environment.get("TALARIA_KEY_FILE").map(PathBuf::from).or(credential.filter(|file| file.exists()));
        Self {
            file: home.dir().join("secrets.age"),
            key_file: key_file.unwrap_or_else(|| home.root().join("secret.key")),
            home: home.clone(),
        }
    }

    /// Another file under the same key.
    pub fn at(&self, file: PathBuf) -> Self {
        Self { file, ..self.clone() }
    }

    pub fn key_file(&self) -> &std::path::Path {
        &self.key_file
    }

    /// Empty while there is no file.
    pub fn read(&self) -> Result<SecretString, Problem> {
        if !self.file.exists() {
            return Ok(SecretString::default());
        }
        let locked = |why: &dyn std::fmt::Display| {
            let cause =
                format!("cannot open {} with the key in {}: {why}", self.file.display(), self.key_file.display());
            Problem::new(cause, "put the right key there, or name its file in TALARIA_KEY_FILE")
        };
        let sealed = std::fs::read(&self.file).map_err(|error| locked(&error))?;
        let text = age::decrypt(&self.key()?.ok_or_else(|| locked(&"there is none"))?, &sealed)
            .map_err(|error| locked(&error))?;
        String::from_utf8(text).map(SecretString::from).map_err(|_| locked(&"it does not hold text"))
    }

    /// Makes a key if there is none, unless one has been lost.
    pub fn write(&self, text: &str) -> Result<(), Problem> {
        let key = self.key()?.map_or_else(|| self.new_key(), Ok)?;
        let sealed = age::encrypt(&key.to_public(), text.as_bytes());
        files::replace(
            &self.file,
            sealed.map_err(|error| Problem::new(format!("cannot encrypt: {error}"), "report it"))?,
        )
    }

    /// In the form that `age-keygen -pq` writes.
    fn key(&self) -> Result<Option<Identity>, Problem> {
        let text = SecretString::from(files::read_text(&self.key_file)?);
        let line = text.expose_secret().lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        let not_a_key = |_| {
            Problem::new(
                format!("{} does not hold an age key", self.key_file.display()),
                "make one with age-keygen -pq, or remove the file",
            )
        };
        line.map(|line| line.parse().map_err(not_a_key)).transpose()
    }

    fn new_key(&self) -> Result<Identity, Problem> {
        // Profiles share the key, so another may be making it now.
        let _lock = files::lock(&self.key_file)?;
        if let Some(key) = self.key()? {
            return Ok(key);
        }
        let mut vaults = self.home.profiles().into_iter().flatten().map(|home| Self::of(&home).file);
        if let Some(sealed) = vaults.find(|file| file.exists()) {
            return Err(Problem::new(
                format!(
                    "there is no key in {}, and a new one would not open {}",
                    self.key_file.display(),
                    sealed.display()
                ),
                "put the key back, or name its file in TALARIA_KEY_FILE; if it is lost, remove each profile's secrets.age and set its secrets again",
            ));
        }
        let key = Identity::generate();
        files::replace(&self.key_file, format!("{}\n", key.to_string().expose_secret())).map(|()| key)
    }
}
