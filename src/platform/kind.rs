//! What talaria knows of a platform before it connects, and setting one up.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};

use super::{KINDS, Platform};
use crate::config::{Keys, Profile, SetupError};
use crate::message::{ChatId, ChatKind, Identity, PlatformName, Problem, ThreadId};

pub struct Kind {
    /// As in the config and in ids.
    pub name: &'static str,
    /// As its makers write it.
    pub title: &'static str,
    /// Having this variable turns the platform on, as having a config section does.
    pub secret: &'static str,
    /// All the variables that set-up asks for, in order.
    pub credentials: &'static [Credential],
    /// How to come by them, with the app's manifest where the platform takes one.
    pub guide: &'static str,
    /// What begins a command there. Where the platform's own apps swallow `/`, it is `!`.
    pub command_mark: char,
    /// The keys of its config section, beside those of the access policy.
    pub keys: fn() -> Keys,
    /// Says what is wrong with the id of a person or of a group in the config.
    pub check_id: fn(&str, ChatKind) -> Result<(), &'static str>,
    pub build: fn(&Profile) -> Result<Arc<dyn Platform>, SetupError>,
}

/// One variable of `.env`.
#[derive(Clone, Copy)]
pub struct Credential {
    pub key: &'static str,
    pub label: &'static str,
    pub is_secret: bool,
    pub is_optional: bool,
}

impl Credential {
    pub const fn secret(key: &'static str, label: &'static str) -> Self {
        Self { key, label, is_secret: true, is_optional: false }
    }

    pub const fn plain(key: &'static str, label: &'static str) -> Self {
        Self { is_secret: false, ..Self::secret(key, label) }
    }

    pub const fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }
}

impl Kind {
    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name))
    }

    /// Of all platforms, for a message.
    pub fn names() -> String {
        Vec::from_iter(KINDS.iter().map(|kind| kind.name)).join(", ")
    }

    pub fn command_mark_on(platform: &PlatformName) -> char {
        Self::named(platform.as_str()).map_or('/', |kind| kind.command_mark)
    }

    /// Reads `chat` or `chat:thread`. Some platforms' ids hold colons themselves.
    pub fn place(&self, written: &str) -> Result<(ChatId, Option<ThreadId>), &'static str> {
        let check = |id| (self.check_id)(id, ChatKind::Group).or_else(|_| (self.check_id)(id, ChatKind::Private));
        match (check(written), written.rsplit_once(':')) {
            (Ok(()), _) => Ok((ChatId::new(written), None)),
            (Err(_), Some((chat, thread))) => check(chat).map(|()| (ChatId::new(chat), Some(ThreadId::new(thread)))),
            (Err(fault), None) => Err(fault),
        }
    }

    /// Tries `given` beside what the profile has already. Only if they work are they saved, and `profile` changed.
    /// None if nothing was tried, since that would take the only login from a daemon that serves the profile.
    pub async fn set_up(
        &self,
        profile: &mut Profile,
        given: Vec<(&'static str, SecretString)>,
        is_served: bool,
    ) -> Result<Option<Identity>, Problem> {
        let is_unchanged = given.iter().all(|(key, value)| profile.secrets.plain(key) == Some(value.expose_secret()));
        let mut trial = profile.clone();
        given.into_iter().for_each(|(key, value)| trial.secrets.set(key, value));
        let platform = (self.build)(&trial)?;
        if is_served && is_unchanged && platform.has_one_login() {
            return Ok(None);
        }
        let identity = platform.identify().await.map_err(|error| error.into_problem())?;
        let present = self.credentials.iter().filter(|credential| trial.secrets.has(credential.key));
        present.into_iter().try_for_each(|credential| trial.secrets.save(credential.key))?;
        *profile = trial;
        Ok(Some(identity))
    }
}
