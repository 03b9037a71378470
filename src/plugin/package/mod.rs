//! Plugins: folders with a manifest and a program that speaks MCP. Hooks, commands and platforms are tools of that
//! program with agreed names, so any MCP library can serve them.

mod install;
mod platform;
mod program;

use std::sync::Arc;

pub use install::{Staged, scaffold};
pub use program::{COMMAND, HOOK, Plugin};

use super::Hooks;
use crate::config::Manifest;
use crate::message::Problem;
use crate::platform::Platform;
use crate::tool::{Source, Workshop};

/// Those that are enabled. Building them starts nothing.
pub struct Plugins {
    pub all: Vec<Arc<Plugin>>,
    pub hooks: Arc<Hooks>,
}

impl Plugins {
    /// Those of `earlier` whose files and settings are the same go on running.
    pub fn of(workshop: &Workshop, earlier: Option<&Self>) -> Self {
        let build = |installed| {
            let fingerprint = Plugin::fingerprint_of(installed);
            let same = earlier.iter().flat_map(|earlier| &earlier.all).find(|plugin| plugin.fingerprint == fingerprint);
            same.cloned().unwrap_or_else(|| Arc::new(Plugin::new(workshop, installed, fingerprint)))
        };
        let all: Vec<_> = workshop.profile.plugins.iter().map(build).collect();
        Self { hooks: Arc::new(Hooks::new(&all, workshop.store.clone(), workshop.workspaces.owners.clone())), all }
    }

    pub fn sources(&self) -> impl Iterator<Item = Arc<dyn Source>> {
        self.working().filter(|(_, manifest)| manifest.tools).map(|(plugin, _)| plugin.server.clone() as _)
    }

    /// Each with its name and what it does.
    pub fn commands(&self) -> impl Iterator<Item = (&Arc<Plugin>, &str, &str)> {
        self.working().flat_map(|(plugin, manifest)| {
            manifest.commands.iter().map(move |(name, does)| (plugin, name.as_str(), does.as_str()))
        })
    }

    pub fn platform(&self, name: &str) -> Option<Result<Arc<dyn Platform>, Problem>> {
        let plugin = self.all.iter().find(|plugin| plugin.name() == name)?;
        let bridge = |shape| Arc::new(platform::Bridge { plugin: plugin.clone(), shape }) as _;
        plugin.manifest().map(|manifest| manifest.platform.map(bridge)).transpose()
    }

    fn working(&self) -> impl Iterator<Item = (&Arc<Plugin>, &Manifest)> {
        self.all.iter().filter_map(|plugin| Some((plugin, plugin.installed.manifest.as_ref().ok()?)))
    }
}
