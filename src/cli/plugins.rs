//! `talaria plugins`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

use super::{exit_code, print, prompts};
use crate::config::{Home, Installed, Manifest, PluginSettings, Profile, check_plugin_name};
use crate::conversation::command;
use crate::daemon::{self, Parts};
use crate::message::Problem;
use crate::message::text::{one_line, visible};
use crate::platform::Kind;
use crate::plugin::{Staged, scaffold};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show each plugin, and what it may do
    List,
    /// Copy a plugin from a folder or a git URL, or update it, and enable it
    Install {
        source: String,
        /// Accept all that it asks for
        #[arg(short, long)]
        yes: bool,
    },
    /// Accept what a plugin asks for, and turn it on
    Enable {
        name: String,
        /// Accept all that it asks for
        #[arg(short, long)]
        yes: bool,
    },
    /// Turn a plugin off, and keep its files
    Disable { name: String },
    /// Write a small working plugin to a new folder
    New { folder: PathBuf },
}

pub async fn run(home: &Home, command: Command) -> Result<ExitCode, Problem> {
    let load = || home.create().and_then(|()| daemon::load(home));
    match command {
        Command::New { folder } => {
            scaffold(&folder)?;
            let install = home.command(&format!("plugins install {}", folder.display()));
            print(format!("Wrote {}. `{install}` installs it, and again after each change.", folder.display()));
        }
        Command::List => return Ok(exit_code(list(home, &load()?))),
        Command::Install { source, yes } => {
            let (profile, staged) = (load()?, Staged::fetch(home, &source).await?);
            let manifest = staged.manifest.clone();
            agree(&profile, &manifest, yes)?;
            staged.install(home)?;
            return enable(home, &profile, &manifest).await;
        }
        Command::Enable { name, yes } => {
            let profile = load()?;
            check_known(home, &profile, &name)?;
            let manifest = Manifest { name: name.clone(), ..Manifest::read(&Installed::folder(home.dir(), &name))? };
            agree(&profile, &manifest, yes)?;
            return enable(home, &profile, &manifest).await;
        }
        Command::Disable { name } => {
            let profile = load()?;
            check_known(home, &profile, &name)?;
            profile.file.save(&[(&format!("plugins.{name}.enabled"), json!(false))])?;
            print(format!("{name} is disabled."));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn names(profile: &Profile) -> BTreeSet<String> {
    let entries = profile.dir.join("plugins").read_dir().into_iter().flatten().flatten();
    let folders = entries.filter_map(|entry| entry.file_name().into_string().ok());
    folders.filter(|name| check_plugin_name(name).is_ok()).chain(profile.settings.plugins.keys().cloned()).collect()
}

fn check_known(home: &Home, profile: &Profile, name: &str) -> Result<(), Problem> {
    let fix = || format!("`{}` shows them", home.command("plugins list"));
    names(profile).contains(name).then_some(()).ok_or_else(|| Problem::new(format!("there is no plugin {name}"), fix()))
}

fn settings_of(profile: &Profile, name: &str) -> PluginSettings {
    profile.settings.plugins.get(name).cloned().unwrap_or_default()
}

/// Says whether all that are enabled can run.
fn list(home: &Home, profile: &Profile) -> bool {
    let (names, mut is_well) = (names(profile), true);
    for name in &names {
        let Installed { settings, manifest, .. } = Installed::read(home, name, settings_of(profile, name));
        let (state, detail) = match (settings.enabled.0, manifest) {
            (is_on, Ok(manifest)) => (
                if is_on { "enabled" } else { "disabled" },
                format!("{}\n    may: {}", one_line(&manifest.description, 200), manifest.asks().join(", ")),
            ),
            (is_on, Err(problem)) => {
                is_well &= !is_on;
                (if is_on { "cannot run" } else { "disabled" }, problem.to_string())
            }
        };
        print(visible(&format!("{name} ({state})\n    {detail}")));
    }
    if names.is_empty() {
        print("No plugin is installed.");
    }
    is_well
}

/// Shows what the plugin asks for, and asks about it unless all of it has been accepted before.
fn agree(profile: &Profile, manifest: &Manifest, yes: bool) -> Result<(), Problem> {
    let (name, settings, asks) = (&manifest.name, settings_of(profile, &manifest.name), manifest.asks());
    if manifest.platform.is_some() && Kind::is_taken(name) {
        return Err(Problem::new(format!("{name} is the name of a built-in platform"), "rename the plugin"));
    }
    if let Some(taken) = manifest.commands.keys().find(|name| command::is_built_in(name)) {
        return Err(Problem::new(format!("/{taken} is a built-in command"), "rename the plugin's"));
    }
    print(visible(&format!("{name}: {}\nIt asks to:", one_line(&manifest.description, 200))));
    for ask in &asks {
        print(visible(&format!("  {ask}{}", if settings.has_accepted(ask) { " (accepted before)" } else { "" })));
    }
    let is_agreed = yes
        || asks.iter().all(|ask| settings.has_accepted(ask))
        || (prompts::is_possible() && prompts::choose("Accept that?", vec!["no", "yes"], None)? == "yes");
    is_agreed.then_some(()).ok_or_else(|| Problem::new(format!("{name} is not accepted"), "add --yes if you trust it"))
}

/// Also starts it once, so that a fault shows here and not in a chat.
async fn enable(home: &Home, profile: &Profile, manifest: &Manifest) -> Result<ExitCode, Problem> {
    let key = |key: &str| format!("plugins.{}.{key}", manifest.name);
    profile.file.save(&[(&key("enabled"), json!(true)), (&key("accepted"), json!(manifest.asks()))])?;
    print(format!("{} is enabled.", manifest.name));
    let parts = Parts::of(&daemon::load(home)?)?;
    for plugin in parts.plugins.all.iter().filter(|plugin| plugin.name() == manifest.name) {
        if let Err(problem) = plugin.examine().await {
            print(visible(&format!("✗ It does not work yet: {problem}")));
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
