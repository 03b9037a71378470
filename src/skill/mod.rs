//! Skills: folders of instructions that the model reads only when it needs them.
//! Invariant: nothing is read until it is asked for, no link beneath a skills folder is followed, and no change loses
//! the version before it.

mod beneath;
mod bundle;
mod curator;
mod edit;
mod history;
mod index;
mod install;
mod manifest;
mod page;
mod scan;
mod shelf;
mod standing;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub use bundle::Bundle;
pub use curator::Curator;
pub use edit::Edit;
pub use history::Revision;
pub use install::{Quarantine, clone};
pub use manifest::{Manifest, plain_name};
pub use scan::{Finding, findings};
pub use shelf::{Fault, Scope, Skill};

use crate::config::{Profile, SHARED_SKILLS, SkillSettings};
use crate::message::{Audience, Caller, Problem};
use crate::sandbox::Workspaces;
use crate::store::{Store, StoreError};
use shelf::{Root, SHIPPED, Shelf};

/// Worded for the model and the owner.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SkillError(pub String);

impl From<String> for SkillError {
    fn from(why: String) -> Self {
        Self(why)
    }
}

impl From<StoreError> for SkillError {
    fn from(error: StoreError) -> Self {
        Self(error.to_string())
    }
}

impl From<std::io::Error> for SkillError {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<SkillError> for Problem {
    fn from(SkillError(why): SkillError) -> Self {
        Self::new(why, "`talaria skills list` shows what there is, and `talaria skills --help` what can be done")
    }
}

type Result<T, E = SkillError> = std::result::Result<T, E>;

/// The profile's tools, and whether a caller is offered one.
type Tools = (HashSet<String>, fn(&str, &Caller) -> bool);

pub struct Skills {
    profile_dir: PathBuf,
    settings: SkillSettings,
    /// The folders of the plugins that add skills.
    plugins: Vec<PathBuf>,
    store: Store,
    workspaces: Arc<Workspaces>,
    /// The variables that commands are to get, and whether each has a value.
    passed: HashMap<String, bool>,
    commands_run_here: bool,
    tools: OnceLock<Tools>,
    shelves: Mutex<HashMap<Root, Arc<Shelf>>>,
    changing: tokio::sync::Mutex<()>,
}

/// What one audience has. Of two skills with one name it holds the nearer.
#[derive(Default)]
pub struct Catalogue {
    pub skills: Vec<Arc<Skill>>,
    pub faults: Vec<Fault>,
}

impl Skills {
    pub fn new(profile: &Profile, store: Store, workspaces: Arc<Workspaces>) -> Arc<Self> {
        let terminal = &profile.settings.terminal;
        Arc::new(Self {
            profile_dir: profile.dir.clone(),
            settings: profile.settings.skills.clone(),
            plugins: profile.plugins.iter().filter(|it| it.has_skills()).map(|it| it.folder.clone()).collect(),
            store,
            workspaces,
            passed: terminal.env_passthrough.0.iter().map(|name| (name.clone(), profile.secrets.has(name))).collect(),
            commands_run_here: terminal.backend == "local",
            tools: OnceLock::new(),
            shelves: Mutex::default(),
            changing: tokio::sync::Mutex::default(),
        })
    }

    /// Some of the tools are built on the skills, so the skills learn of them afterwards.
    pub fn know_tools<'a>(&self, names: impl Iterator<Item = &'a str>, is_offered: fn(&str, &Caller) -> bool) {
        self.tools.get_or_init(|| (names.map(str::to_owned).collect(), is_offered));
    }

    /// As the files are now, with those that the caller cannot use.
    pub async fn all(self: &Arc<Self>, audience: &Audience) -> Result<Catalogue> {
        let audience = audience.clone();
        self.blocking(move |skills| Ok(skills.catalogue(Some(&audience), &|_| true))).await
    }

    pub async fn find(self: &Arc<Self>, name: &str, caller: &Caller) -> Result<Arc<Skill>> {
        let (name, audience) = (plain_name(name.rsplit('/').next().unwrap_or(name)), caller.audience.clone());
        let skill = self.blocking(move |skills| skills.named(&name, Some(&audience))).await?;
        match self.obstacle(&skill, caller) {
            Some(why) => Err(format!("the skill {} is not in use: {why}", skill.name()).into()),
            None => Ok(skill),
        }
    }

    /// Why a caller cannot use a skill, if they cannot.
    pub fn obstacle(&self, skill: &Skill, caller: &Caller) -> Option<String> {
        if self.settings.disabled.0.iter().any(|name| name == "*" || plain_name(name) == skill.name()) {
            return Some("it is under skills.disabled in config.yaml".into());
        }
        skill.manifest.obstacle(|tool| self.has_tool(tool, caller))
    }

    fn has_tool(&self, tool: &str, caller: &Caller) -> bool {
        self.tools.get().is_some_and(|(names, is_offered)| names.contains(tool) && is_offered(tool, caller))
    }

    fn named(&self, name: &str, audience: Option<&Audience>) -> Result<Arc<Skill>> {
        let pick = |catalogue: &Catalogue| catalogue.skills.iter().find(|skill| skill.name() == name).cloned();
        if let Some(skill) = pick(&self.catalogue(audience, &|skill| skill.name() == name)) {
            return Ok(skill);
        }
        // An edit may have given this name to another.
        let all = self.catalogue(audience, &|_| true);
        pick(&all).ok_or_else(|| {
            let fault = all.faults.iter().find(|fault| fault.path.iter().rev().take(2).any(|part| part == name));
            fault.map_or_else(|| format!("there is no skill `{name}`"), Fault::to_string).into()
        })
    }

    /// New and removed skills are always noticed, and edits in those that `matter`. Blocks.
    fn catalogue(&self, audience: Option<&Audience>, matters: &dyn Fn(&Skill) -> bool) -> Catalogue {
        let trusted = audience.filter(|audience| self.settings.trusts_workspace_of(audience));
        let workspace = trusted.and_then(|audience| self.workspaces.place(audience, false).ok());
        let roots = [
            workspace.map(|place| Root { scope: Scope::Workspace, base: place.workspace, start: SHARED_SKILLS }),
            Some(Root { scope: Scope::Profile, base: self.folder(), start: "" }),
            self.settings.trusted_user_folder().map(|base| Root { scope: Scope::User, base, start: "" }),
        ];
        let plugged =
            self.plugins.iter().map(|base| Root { scope: Scope::Plugin, base: base.clone(), start: "skills" });
        let shelves: Vec<_> =
            roots.into_iter().flatten().chain(plugged).map(|root| self.shelf(root, matters)).collect();
        let (mut catalogue, mut names) = (Catalogue::default(), HashSet::new());
        for shelf in shelves.iter().map(|shelf| &**shelf).chain([&*SHIPPED]) {
            catalogue.skills.extend(shelf.skills.iter().filter(|skill| names.insert(skill.name())).cloned());
            catalogue.faults.extend_from_slice(&shelf.faults);
        }
        catalogue
    }

    fn shelf(&self, root: Root, matters: &dyn Fn(&Skill) -> bool) -> Arc<Shelf> {
        let known = self.shelves.lock().get(&root).cloned();
        let is_edited = |shelf: &Shelf| shelf.skills.iter().any(|skill| matters(skill) && skill.has_changed());
        match known {
            Some(shelf) if !shelf.is_rearranged() && !is_edited(&shelf) => shelf,
            known => {
                let shelf = Arc::new(Shelf::scan(&root, &known.unwrap_or_default()));
                self.shelves.lock().insert(root, shelf.clone());
                shelf
            }
        }
    }

    fn folder(&self) -> PathBuf {
        self.profile_dir.join("skills")
    }

    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let skills = self.clone();
        tokio::task::spawn_blocking(move || work(&skills)).await.map_err(|error| SkillError(error.to_string()))?
    }
}
