//! Checks a profile's config whole, and builds the parts that do not run by themselves.

use std::sync::Arc;

use crate::config::{AccessSettings, Home, Keys, Profile, Settings, SetupError};
use crate::conversation::{Approvals, Owners};
use crate::message::{ChatKind, PersonId, PlatformName, Problem};
use crate::model::{Ledger, Models};
use crate::pipeline::Policies;
use crate::platform::{KINDS, Kind, Platform};
use crate::sandbox::{self, Backend, Workspaces};
use crate::store::Store;
use crate::tool::permission::Gate;
use crate::tool::{self, Toolbox, Workshop};

pub fn config_keys() -> Keys {
    let section = |kind: &Kind| (kind.keys)().and(Keys::of::<AccessSettings>()).under(kind.name).under("platforms");
    KINDS.iter().map(section).fold(Keys::of::<Settings>(), Keys::and)
}

pub fn load(home: &Home) -> Result<Profile, Problem> {
    home.default_profile(&config_keys())
}

type Built = Result<Arc<dyn Platform>, Problem>;

pub struct Parts {
    pub store: Store,
    pub owners: Arc<Owners>,
    pub models: Arc<Models>,
    pub backend: Arc<dyn Backend>,
    pub workspaces: Arc<Workspaces>,
    pub tools: Arc<Toolbox>,
    pub policies: Policies,
    /// Those that have a config section or a secret.
    pub platforms: Vec<(&'static Kind, Built)>,
}

impl Parts {
    /// Fails on an invalid config or an unusable database. A part that only lacks a secret says so itself.
    pub fn of(profile: &Profile) -> Result<Self, Problem> {
        let (mut policies, mut platforms) = (Policies::new(), Vec::new());
        for kind in KINDS {
            let policy = policy(profile, kind)?;
            if policy.is_some() || profile.secrets.has(kind.secret) {
                platforms.push((kind, SetupError::tolerate((kind.build)(profile))?));
                policies.insert(PlatformName::new(kind.name), policy.unwrap_or_default());
            }
        }
        let people = profile
            .settings
            .owners
            .0
            .iter()
            .map(|owner| Self::owner(owner).map_err(|fault| profile.file.blame(&["owners"], &fault)));
        let people = people.collect::<Result<_, _>>()?;
        let store = Store::open(&profile.database())?;
        let owners = Arc::new(Owners::new(profile, people, store.clone()));
        let ledger =
            Ledger::new(store.clone(), profile.settings.budgets.clone(), profile.settings.zone(), owners.clone());
        let backend = sandbox::build(profile)?;
        let workspaces = Arc::new(Workspaces { profile_dir: profile.dir.clone(), owners: owners.clone() });
        let workshop = Workshop {
            profile,
            store: &store,
            backend: &backend,
            workspaces: &workspaces,
            platforms: policies.keys().cloned().collect(),
        };
        let tools = Arc::new(Toolbox::new(tool::built_in(&workshop)?));
        let parts = Self {
            models: Arc::new(Models::of(profile, ledger)?),
            store,
            owners,
            backend,
            workspaces,
            tools,
            policies,
            platforms,
        };
        super::rules::check(profile, &parts.tools)?;
        Ok(parts)
    }

    pub fn owner(written: &str) -> Result<PersonId, String> {
        let (platform, id) = written.split_once(':').unwrap_or(("", written));
        let kind = KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(platform)).ok_or_else(|| {
            format!("`{written}` does not name its platform; write it as \"{}:{id}\", with no space", KINDS[0].name)
        })?;
        (kind.check_id)(id, ChatKind::Private).map_err(|fault| format!("`{written}`: {fault}"))?;
        Ok(PersonId::new(format!("{}:{id}", kind.name)))
    }

    pub fn gate(&self, profile: &Profile) -> Arc<dyn Gate> {
        let (store, owners, permissions) =
            (self.store.clone(), self.owners.clone(), profile.settings.permissions.clone());
        Arc::new(Approvals { store, owners, permissions, reviewer: self.models.clone() })
    }
}

fn policy(profile: &Profile, kind: &Kind) -> Result<Option<AccessSettings>, Problem> {
    let Some(policy) = profile.file.section::<AccessSettings>(&["platforms", kind.name])? else { return Ok(None) };
    for (key, ids, of) in [
        ("allow_from", &policy.allow_from, ChatKind::Private),
        ("group_allow_from", &policy.group_allow_from, ChatKind::Group),
    ] {
        for id in &ids.0 {
            (kind.check_id)(id, of)
                .map_err(|fault| profile.file.blame(&["platforms", kind.name, key], &format!("`{id}`: {fault}")))?;
        }
    }
    Ok(Some(policy))
}
