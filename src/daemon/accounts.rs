//! Which profile holds which bot account. Two on one token would each get half its messages.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::config::{AccessSettings, Profile};
use crate::message::{Problem, ProfileName};
use crate::platform::{KINDS, Kind};

/// By a digest of the credentials.
#[derive(Default)]
pub struct Accounts(BTreeMap<u64, ProfileName>);

impl Accounts {
    /// First come, first served. Returns the platforms whose account is another profile's.
    pub fn claim(&mut self, profile: &Profile) -> Vec<(&'static str, Problem)> {
        self.retain(|holder| *holder != profile.name);
        let has_its_own = |kind: &&Kind| {
            profile
                .file
                .section::<AccessSettings>(&["platforms", kind.name])
                .ok()
                .flatten()
                .is_none_or(|policy| policy.via.is_none())
        };
        let refusal = |kind: &Kind| {
            let mut digest = DefaultHasher::new();
            profile.secrets.has(kind.secret).then_some(kind.name)?.hash(&mut digest);
            kind.credentials.iter().for_each(|credential| profile.secrets.plain(credential.key).hash(&mut digest));
            let holder = self.0.entry(digest.finish()).or_insert_with(|| profile.name.clone());
            let cause = format!(
                "profiles {holder} and {} have the same {}, and {holder} is using it",
                profile.name, kind.secret
            );
            (*holder != profile.name).then(|| {
                (
                    kind.name,
                    Problem::new(
                        cause,
                        format!("give each a bot of its own, or share one with platforms.{}.bindings", kind.name),
                    ),
                )
            })
        };
        KINDS.iter().filter(has_its_own).filter_map(refusal).collect()
    }

    pub fn of(&self, name: &ProfileName) -> Vec<u64> {
        self.0.iter().filter(|(_, holder)| *holder == name).map(|(account, _)| *account).collect()
    }

    pub fn retain(&mut self, keeps: impl Fn(&ProfileName) -> bool) {
        self.0.retain(|_, holder| keeps(holder));
    }
}
