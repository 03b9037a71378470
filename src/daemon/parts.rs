//! Checks a profile's config whole, and builds the parts that do not run by themselves.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::hand_off::HandOff;
use super::switchboard::Switchboard;
use crate::config::{AccessSettings, Home, Keys, Mask, Profile, Settings, SetupError};
use crate::conversation::{Approvals, Owners};
use crate::job::{Declared, Jobs};
use crate::memory::Memory;
use crate::message::{ChatKind, PersonId, PlatformName, Problem};
use crate::model::{Ledger, Models, Studio};
use crate::pipeline::Policies;
use crate::platform::{KINDS, Kind, Platform};
use crate::plugin::{Plugins, Servers};
use crate::sandbox::{self, Backend, Workspaces};
use crate::skill::Skills;
use crate::store::Store;
use crate::tool::permission::Gate;
use crate::tool::{self, CronJob, DelegateTask, Errands, Scripts, Tool, Toolbox, Workshop};

pub fn config_keys() -> Keys {
    let section = |kind: &Kind| (kind.keys)().and(Keys::of::<AccessSettings>()).under(kind.name).under("platforms");
    KINDS.iter().map(section).fold(Keys::of::<Settings>(), Keys::and)
}

pub fn load(home: &Home) -> Result<Profile, Problem> {
    home.profile(&config_keys())
}

/// As `load`, off the async threads.
pub(super) async fn load_aside(home: &Home) -> Result<Profile, Problem> {
    let home = home.clone();
    let loaded = tokio::task::spawn_blocking(move || load(&home)).await;
    loaded.unwrap_or_else(|panic| Err(Problem::new(format!("reading it panicked: {panic}"), "report it")))
}

type Built = Result<Arc<dyn Platform>, Problem>;

pub struct Parts {
    pub store: Store,
    pub memory: Memory,
    pub owners: Arc<Owners>,
    pub models: Arc<Models>,
    pub studio: Arc<Studio>,
    pub backend: Arc<dyn Backend>,
    pub workspaces: Arc<Workspaces>,
    pub skills: Arc<Skills>,
    pub jobs: Arc<Jobs>,
    pub declared_jobs: Vec<Declared>,
    pub scripts: Arc<Scripts>,
    pub tools: Arc<Toolbox>,
    pub servers: Servers,
    pub plugins: Arc<Plugins>,
    pub policies: Policies,
    /// Those that have a config section or a secret, and a bot account of their own.
    pub platforms: Vec<(&'static Kind, Built)>,
    /// Those of `tools` that a reload may keep.
    lasting_tools: Vec<Arc<dyn Tool>>,
    /// A digest of what they were built from.
    toolkit: u64,
}

impl Parts {
    /// Fails on an invalid config or an unusable database. A part that only lacks a secret says so itself.
    pub fn of(profile: &Profile) -> Result<Self, Problem> {
        Self::build(None, profile, &Arc::default())
    }

    /// For a config that is about to be served.
    pub(super) fn succeeding(
        earlier: Option<&Self>,
        profile: &Profile,
        board: &Arc<Switchboard>,
    ) -> Result<Self, Problem> {
        let parts = Self::build(earlier, profile, board)?;
        parts.workspaces.follow_first_owner()?;
        Ok(parts)
    }

    /// Keeps the store of `earlier`, and its tools too if they would be built the same, since they own running commands.
    fn build(earlier: Option<&Self>, profile: &Profile, board: &Arc<Switchboard>) -> Result<Self, Problem> {
        let (mut policies, mut platforms) = (Policies::new(), Vec::new());
        for kind in Kind::all_in(&profile.settings) {
            let policy = policy(profile, kind)?;
            let is_plugged_in = !Kind::is_taken(kind.name) && profile.plugins.iter().any(|it| it.name == kind.name);
            if policy.is_some() || profile.secrets.has(kind.secret) || is_plugged_in {
                let may_be_open = profile.secrets.is_on(&AccessSettings::open_switch(kind.name));
                let mut policy = AccessSettings { may_be_open, ..policy.unwrap_or_default() };
                policy.allow_from.0.extend(allowed_in_env(profile, kind));
                if policy.via.is_none() {
                    platforms.push((kind, SetupError::tolerate((kind.build)(profile))?));
                }
                policies.insert(PlatformName::new(kind.name), policy);
            }
        }
        let people = profile.settings.owners.0.iter().map(|owner| {
            Self::owner(owner, &profile.settings).map_err(|fault| profile.file.blame(&["owners"], &fault))
        });
        let people = people.collect::<Result<_, _>>()?;
        let store = earlier.map_or_else(|| Store::open(&profile.database()), |earlier| Ok(earlier.store.clone()))?;
        let owners = Arc::new(Owners::new(profile, people, store.clone()));
        let ledger =
            Ledger::new(store.clone(), profile.settings.budgets.clone(), profile.settings.zone(), owners.clone());
        let toolkit = toolkit_digest(profile, &policies);
        let same = earlier.filter(|earlier| earlier.toolkit == toolkit);
        let backend = same.map_or_else(|| sandbox::build(profile), |same| Ok(same.backend.clone()))?;
        let workspaces = Arc::new(Workspaces { profile_dir: profile.dir.clone(), owners: owners.clone() });
        let studio = Arc::new(Studio::of(profile, &ledger)?);
        let skills =
            same.map_or_else(|| Skills::new(profile, store.clone(), workspaces.clone()), |same| same.skills.clone());
        let workshop = Workshop {
            profile,
            store: &store,
            backend: &backend,
            workspaces: &workspaces,
            studio: &studio,
            skills: &skills,
            platforms: policies.keys().cloned().collect(),
            notebook: None,
        };
        let servers = Servers::of(&workshop, same.map(|same| &same.servers))?;
        let workshop = Workshop { notebook: servers.notebook.clone(), ..workshop };
        let plugins = Arc::new(Plugins::of(&workshop, same.map(|same| &*same.plugins)));
        for (kind, built) in platforms.iter_mut().filter(|(kind, _)| !Kind::is_taken(kind.name)) {
            plugins.platform(kind.name).into_iter().for_each(|plugged| *built = plugged);
        }
        let hand_off: Box<dyn Tool> = Box::new(HandOff { from: profile.name.clone(), board: board.clone() });
        let lasting_tools = match same {
            Some(same) => same.lasting_tools.clone(),
            None => tool::built_in(&workshop)?.into_iter().chain([hand_off]).map(Arc::from).collect(),
        };
        let (models, scripts) = (Arc::new(Models::of(profile, ledger)?), Arc::new(Scripts::new(&workshop)));
        let jobs =
            Arc::new(Jobs::new(profile, store.clone(), models.clone(), owners.clone(), workshop.platforms.clone()));
        let cronjob =
            CronJob { jobs: jobs.clone(), scripts: scripts.clone(), permissions: profile.settings.permissions.clone() };
        let delegate = DelegateTask(Errands { store: store.clone(), settings: profile.settings.delegation.clone() });
        let renewed: [Arc<dyn Tool>; 2] = [Arc::new(cronjob), Arc::new(delegate)];
        let sources = servers.sources().into_iter().chain(plugins.sources()).collect();
        let tools = Toolbox::with_sources(lasting_tools.iter().cloned().chain(renewed), sources);
        let tools = Arc::new(tools.masked_by(Mask::of(&profile.name)));
        skills.know_tools(tools.names(), tool::permission::is_offered);
        let parts = Self {
            memory: workshop.memory(),
            declared_jobs: jobs.declared_in(profile)?,
            jobs,
            scripts,
            lasting_tools,
            models,
            store,
            owners,
            studio,
            backend,
            workspaces,
            skills,
            tools,
            servers,
            plugins,
            policies,
            platforms,
            toolkit,
        };
        super::rules::check(profile, &parts)?;
        Ok(parts)
    }

    pub fn owner(written: &str, settings: &Settings) -> Result<PersonId, String> {
        let (platform, id) = written.split_once(':').unwrap_or(("", written));
        let kind = Kind::named_in(settings, platform).ok_or_else(|| {
            let fitting = KINDS.iter().find(|kind| (kind.check_id)(id, ChatKind::Private).is_ok());
            let example = fitting.map_or("PLATFORM", |kind| kind.name);
            let fix = format!("write it like \"{example}:{id}\", with no space; the platforms are {}", Kind::names());
            format!("`{written}` does not name its platform; {fix}")
        })?;
        (kind.check_id)(id, ChatKind::Private).map_err(|fault| format!("`{written}`: {fault}"))?;
        Ok(PersonId::new(format!("{}:{id}", kind.name)))
    }

    pub fn gate(&self, profile: &Profile) -> Arc<dyn Gate> {
        let (store, owners, permissions) =
            (self.store.clone(), self.owners.clone(), profile.settings.permissions.clone());
        let reviewer = self.plugins.hooks.around(self.models.clone());
        Arc::new(Approvals { store, owners, permissions, reviewer, mask: Mask::of(&profile.name) })
    }
}

/// Hermes's way to list people.
fn allowed_in_env(profile: &Profile, kind: &Kind) -> Vec<String> {
    let list = profile.secrets.plain(&format!("{}_ALLOWED_USERS", kind.name.to_uppercase())).unwrap_or_default();
    let ids = list.split(',').map(str::trim).filter(|id| !id.is_empty());
    let is_id = |id: &&str| {
        let checked = (kind.check_id)(id, ChatKind::Private);
        checked.inspect_err(|fault| tracing::warn!("`{id}` is not admitted on {}: {fault}", kind.name)).is_ok()
    };
    ids.filter(is_id).map(str::to_owned).collect()
}

fn policy(profile: &Profile, kind: &Kind) -> Result<Option<AccessSettings>, Problem> {
    let Some(policy) = profile.file.section::<AccessSettings>(&["platforms", kind.name])? else { return Ok(None) };
    let mut lists = vec![
        ("allow_from", Some(&policy.allow_from), ChatKind::Private),
        ("allow_bots", Some(&policy.allow_bots), ChatKind::Private),
        ("group_allow_from", Some(&policy.group_allow_from), ChatKind::Group),
    ];
    lists.extend(policy.groups.iter().flat_map(|group| {
        [("groups", Some(&group.id), ChatKind::Group), ("groups", group.allow_from.as_ref(), ChatKind::Private)]
    }));
    lists.extend(policy.bindings.iter().map(|binding| ("bindings", binding.sender.as_ref(), ChatKind::Private)));
    for (key, ids, of) in lists {
        for id in ids.iter().flat_map(|ids| &ids.0) {
            (kind.check_id)(id, of)
                .map_err(|fault| profile.file.blame(&["platforms", kind.name, key], &format!("`{id}`: {fault}")))?;
        }
    }
    Ok(Some(policy))
}

fn toolkit_digest(profile: &Profile, policies: &Policies) -> u64 {
    const NOT_FOR_TOOLS: &[&str] = &[
        "model",
        "fallback_models",
        "side_model",
        "guardrails",
        "permissions",
        "limits",
        "personalities",
        "session_reset",
        "retention",
        "platforms",
        "accept_tasks_from",
        "delegation",
        "jobs",
        "webhooks",
        "mcp_servers",
        "http",
    ];
    let mut digest = DefaultHasher::new();
    profile.file.digest_without(NOT_FOR_TOOLS, &mut digest);
    profile.secrets.digest(&mut digest);
    profile.plugins.iter().for_each(|plugin| plugin.has_skills().hash(&mut digest));
    let keeper_of_notes =
        profile.settings.memory_server.as_ref().and_then(|name| profile.settings.mcp_servers.get(name));
    keeper_of_notes.map(crate::plugin::Server::fingerprint_of).hash(&mut digest);
    policies.keys().collect::<std::collections::BTreeSet<_>>().hash(&mut digest);
    digest.finish()
}
