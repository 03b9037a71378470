//! A provider's keys. A conversation keeps to one while it works, because the provider's cache is per key.

use std::time::Duration;

use parking_lot::Mutex;
use secrecy::SecretString;
use tokio::time::Instant;

use super::Endpoint;
use crate::config::Secrets;
use crate::message::{ConversationId, Problem};

/// How long a rejected or penniless key is passed over.
const REST: Duration = Duration::from_secs(600);
const LONGEST_COOL_DOWN: Duration = Duration::from_secs(3600);

pub struct Key {
    /// Its name in `.env`; empty for a server that needs none.
    pub name: String,
    pub secret: Option<SecretString>,
    state: Mutex<State>,
}

#[derive(Clone, Copy)]
enum State {
    Working,
    Cooling { until: Instant },
    Dead { until: Instant },
}

pub enum Pick<'a> {
    Ready(&'a Key),
    /// None is ready; this one will be soonest.
    Cooling(&'a Key, Duration),
    /// All are dead. This one has rested longest, and is tried in case it has been mended.
    LastResort(&'a Key),
}

/// Never empty.
pub struct KeyPool {
    first: Key,
    others: Vec<Key>,
}

impl KeyPool {
    pub fn of(endpoint: &Endpoint, secrets: &Secrets) -> Result<Self, Problem> {
        let vendor = endpoint.vendor;
        let names = match endpoint.settings.api_key_env.0.as_slice() {
            [] => vendor.key_in(secrets).or(vendor.keys.first()).map(std::slice::from_ref).unwrap_or_default(),
            named => named,
        };
        let key = |name: &str, secret| Key { name: name.to_owned(), secret, state: Mutex::new(State::Working) };
        let keys: Vec<Key> =
            names.iter().map(|name| Ok(key(name, Some(secrets.require(name)?)))).collect::<Result<_, Problem>>()?;
        let mut keys = keys.into_iter();
        Ok(Self { first: keys.next().unwrap_or_else(|| key("", None)), others: keys.collect() })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Key> + Clone {
        std::iter::once(&self.first).chain(&self.others)
    }

    pub fn count(&self) -> usize {
        self.others.len() + 1
    }

    pub fn pick(&self, conversation: ConversationId) -> Pick<'_> {
        let now = Instant::now();
        let own_first =
            self.iter().cycle().skip(conversation.0.unsigned_abs() as usize % self.count()).take(self.count());
        let ranked = own_first.map(|key| match *key.state.lock() {
            State::Cooling { until } if until > now => ((1, until), Pick::Cooling(key, until - now)),
            State::Dead { until } if until > now => ((2, until), Pick::LastResort(key)),
            State::Working | State::Cooling { .. } | State::Dead { .. } => ((0, now), Pick::Ready(key)),
        });
        ranked.min_by_key(|(rank, _)| *rank).map_or(Pick::Ready(&self.first), |(_, pick)| pick)
    }
}

impl Key {
    pub fn worked(&self) {
        let mut state = self.state.lock();
        // A call that began before a 429 says nothing about now, so a cool-down runs its course.
        if matches!(*state, State::Dead { .. }) {
            *state = State::Working;
        }
    }

    pub fn cool(&self, pause: Duration) {
        *self.state.lock() = State::Cooling { until: Instant::now() + pause.min(LONGEST_COOL_DOWN) };
    }

    pub fn died(&self) {
        *self.state.lock() = State::Dead { until: Instant::now() + REST };
    }
}
