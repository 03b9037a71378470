//! A profile's connections. A reload keeps those that it does not affect, since some platforms drop what is written
//! while the bot is away.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::switchboard::Switchboard;
use super::{Gateway, Parts, link};
use crate::config::Profile;
use crate::message::PlatformName;
use crate::platform::{KINDS, Platform};

#[derive(Default)]
pub struct Links(HashMap<PlatformName, Held>);

struct Held {
    platform: Arc<dyn Platform>,
    basis: Option<u64>,
    task: AbortOnDropHandle<()>,
}

impl Links {
    /// Puts each adapter that is connected and would be built the same in the place of the new one. Ends the rest.
    pub async fn carry_over(&mut self, profile: &Profile, parts: &mut Parts) {
        let (health, mut kept) = (parts.store.health().await.unwrap_or_default(), HashMap::new());
        for (kind, built) in parts.platforms.iter_mut().filter(|(_, built)| built.is_ok()) {
            let name = PlatformName::new(kind.name);
            let is_connected = health.iter().any(|health| health.part == name.as_str() && health.state.is_ok());
            let is_same = |held: &Held| held.basis.is_some() && held.basis == basis(profile, &name);
            if is_connected
                && self.0.get(&name).is_some_and(is_same)
                && let Some(held) = self.0.remove(&name)
            {
                *built = Ok(held.platform.clone());
                kept.insert(name, held);
            }
        }
        self.end().await;
        self.0 = kept;
    }

    pub fn names(&self) -> Vec<String> {
        self.0.keys().map(ToString::to_string).collect()
    }

    /// Unless it is connected already.
    pub fn connect(
        &mut self,
        profile: &Profile,
        (name, platform): (PlatformName, Arc<dyn Platform>),
        gateway: &Arc<Gateway>,
        board: &Arc<Switchboard>,
    ) {
        self.0.entry(name).or_insert_with_key(|name| {
            let link = link::keep_up(name.clone(), platform.clone(), gateway.clone(), board.clone());
            let task = AbortOnDropHandle::new(tokio::spawn(link.in_current_span()));
            Held { platform, basis: basis(profile, name), task }
        });
    }

    pub async fn end(&mut self) {
        self.0.values().for_each(|held| held.task.abort());
        for (_, held) in self.0.drain() {
            let _ = held.task.await;
        }
    }
}

/// A digest of all that a built-in adapter and its command menu are made from.
fn basis(profile: &Profile, name: &PlatformName) -> Option<u64> {
    let (kind, mut digest) = (KINDS.iter().find(|kind| kind.name == name.as_str())?, DefaultHasher::new());
    for key in (kind.keys)().paths().iter().filter(|key| !key.contains('.')) {
        profile.file.digest_of(&["platforms", kind.name, key], &mut digest);
    }
    let prefix = kind.name.to_uppercase();
    let is_its_own = |key: &str| key.starts_with(&prefix) && !key.ends_with("_USERS");
    profile.secrets.digest_of(is_its_own, &mut digest);
    profile.settings.language.0.tag().hash(&mut digest);
    Some(digest.finish())
}
