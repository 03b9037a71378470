//! A profile's plugins: what `config.yaml` says of each, beside its manifest.
//! Invariant: a plugin has a usable manifest only if the owner has accepted all that it asks for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{AccessSettings, ConfigFile, Flag, Home, Keys, Manifest, SandboxSettings, check_plugin_name};
use crate::message::Problem;

pub type PluginList = BTreeMap<String, PluginSettings>;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PluginSettings {
    pub enabled: Flag,
    pub accepted: Vec<String>,
    /// Over the manifest's.
    pub env: BTreeMap<String, String>,
    /// Beside the manifest's.
    pub sandbox: SandboxSettings,
}

/// A plugin that the config names.
#[derive(Clone, Debug)]
pub struct Installed {
    pub name: String,
    pub folder: PathBuf,
    pub settings: PluginSettings,
    pub manifest: Result<Manifest, Problem>,
}

impl PluginSettings {
    pub fn has_accepted(&self, ask: &str) -> bool {
        self.accepted.iter().any(|accepted| accepted == ask)
    }

    /// Also while it is disabled or broken, so that the config's lines about that platform stay valid.
    pub fn is_a_platform(&self) -> bool {
        self.has_accepted(Manifest::AS_A_PLATFORM)
    }
}

impl Installed {
    pub fn folder(profile_dir: &Path, name: &str) -> PathBuf {
        profile_dir.join("plugins").join(name)
    }

    pub fn read(home: &Home, name: &str, settings: PluginSettings) -> Self {
        let folder = Self::folder(home.dir(), name);
        let manifest = Manifest::read(&folder).and_then(|manifest| {
            let mut more = manifest.asks();
            more.retain(|ask| !settings.has_accepted(ask));
            if manifest.name != name {
                let cause = format!("its manifest calls it {}", manifest.name);
                Err(Problem::new(cause, "give the folder and the manifest one name"))
            } else if more.is_empty() {
                Ok(manifest)
            } else {
                let fix = format!("run `{}`, if you trust it", home.command(&format!("plugins enable {name}")));
                Err(Problem::new(format!("it asks for more than was accepted: {}", more.join(", ")), fix))
            }
        });
        Self { name: name.to_owned(), folder, settings, manifest }
    }

    pub(super) fn enabled(home: &Home, list: &PluginList, file: &ConfigFile) -> Result<Vec<Self>, Problem> {
        for name in list.keys() {
            check_plugin_name(name).map_err(|fault| file.blame(&["plugins", name], &fault))?;
        }
        let enabled = list.iter().filter(|(_, settings)| settings.enabled.0);
        Ok(enabled.map(|(name, settings)| Self::read(home, name, settings.clone())).collect())
    }

    pub fn has_skills(&self) -> bool {
        self.manifest.as_ref().is_ok_and(|manifest| manifest.skills)
    }
}

/// Each plugin that is a platform has a section under `platforms`.
pub(super) fn with_platform_keys(keys: &Keys, list: &PluginList) -> Keys {
    let names = list.iter().filter(|(_, settings)| settings.is_a_platform()).map(|(name, _)| name);
    names.map(|name| Keys::of::<AccessSettings>().under(name).under("platforms")).fold(keys.clone(), Keys::and)
}
