//! A plugin's `plugin.yaml`: what it adds, and what it needs for that.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::Path;

use serde::Deserialize;

use super::{SandboxSettings, files, is_secret_name, parse_embedded};
use crate::message::Problem;
use crate::message::text::{one_line, visible};

const LARGEST_FILE: u64 = 64 << 10;
const SMALLEST_MESSAGE: usize = 64;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    pub name: String,
    pub description: String,
    /// For a POSIX shell, in the plugin's folder. A plugin of skills alone has none.
    pub command: Option<String>,
    pub python_helper: bool,
    pub env: BTreeMap<String, String>,
    pub secrets: Vec<String>,
    pub optional_secrets: Vec<String>,
    pub sandbox: SandboxSettings,
    pub internet: bool,
    pub tools: bool,
    pub skills: bool,
    /// What each does, by its name.
    pub commands: BTreeMap<String, String>,
    pub hooks: BTreeMap<HookPoint, HookRole>,
    pub platform: Option<PlatformManifest>,
    /// In seconds, for a hook.
    pub timeout: Option<NonZeroU32>,
    /// In seconds, for a tool or a command.
    pub tool_timeout: Option<NonZeroU32>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlatformManifest {
    /// Of one message, in UTF-8.
    pub max_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookPoint {
    Message,
    BeforeModel,
    AfterModel,
    BeforeTool,
    AfterTool,
    TurnEnd,
    BeforeDelivery,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookRole {
    /// It is waited for, and nothing passes without its word.
    Guard,
    Observe,
}

impl HookPoint {
    pub const ALL: [Self; 7] = [
        Self::Message,
        Self::BeforeModel,
        Self::AfterModel,
        Self::BeforeTool,
        Self::AfterTool,
        Self::TurnEnd,
        Self::BeforeDelivery,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Message => "message",
            Self::BeforeModel => "before_model",
            Self::AfterModel => "after_model",
            Self::BeforeTool => "before_tool",
            Self::AfterTool => "after_tool",
            Self::TurnEnd => "turn_end",
            Self::BeforeDelivery => "before_delivery",
        }
    }

    pub fn ask(self, role: HookRole) -> String {
        match role {
            HookRole::Guard => format!("guard {}", self.name()),
            HookRole::Observe => format!("observe {}", self.name()),
        }
    }
}

impl Manifest {
    pub const FILE: &str = "plugin.yaml";
    pub const AS_A_PLATFORM: &str = "be a platform";

    pub fn read(folder: &Path) -> Result<Self, Problem> {
        let path = folder.join(Self::FILE);
        let unfit = |fault: String| {
            let cause = format!("{}: {}", path.display(), visible(&one_line(&fault, 400)));
            Problem::new(cause, "docs/plugins.md shows every key of a manifest")
        };
        if !path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE) {
            return Err(unfit("there is no such plain file of at most 64 KiB".into()));
        }
        let manifest: Self = parse_embedded(&files::read_text(&path)?).map_err(unfit)?;
        manifest.fault().map_or(Ok(manifest), |fault| Err(unfit(fault)))
    }

    /// All that the owner must accept, as it is shown and as `config.yaml` records it.
    pub fn asks(&self) -> Vec<String> {
        let switches = [
            (self.tools, "offer tools"),
            (self.skills, "add skills"),
            (self.platform.is_some(), Self::AS_A_PLATFORM),
            (self.internet, "reach the internet"),
        ];
        let mut asks: Vec<String> = switches.iter().filter(|(is_on, _)| *is_on).map(|(_, ask)| (*ask).into()).collect();
        asks.extend(self.commands.keys().map(|name| format!("answer /{name}")));
        asks.extend(self.hooks.iter().map(|(point, role)| point.ask(*role)));
        asks.extend(self.sandbox.read.iter().map(|path| format!("read {}", path.display())));
        asks.extend(self.sandbox.write.iter().map(|path| format!("write {}", path.display())));
        asks.extend(self.sandbox.hosts.iter().map(|host| format!("reach the host {host}")));
        asks.extend(self.secrets.iter().chain(&self.optional_secrets).map(|key| format!("use the secret {key}")));
        asks
    }

    fn fault(&self) -> Option<String> {
        let mut variables = self.env.keys().chain(&self.secrets).chain(&self.optional_secrets);
        let mut paths = self.sandbox.read.iter().chain(&self.sandbox.write);
        let needs_program = self.tools || self.platform.is_some() || self.commands.len() + self.hooks.len() > 0;
        if let Err(fault) = check_plugin_name(&self.name) {
            Some(fault)
        } else if let Some(name) = self.commands.keys().find(|name| !is_plain(name, '_', 32)) {
            Some(format!("`{name}` cannot name a command; use up to 32 small letters, digits and _"))
        } else if let Some(key) = variables.find(|key| !is_secret_name(key)) {
            Some(format!("`{key}` is not the name of a variable"))
        } else if let Some(path) = paths.find(|path| path.is_relative() && !path.starts_with("~")) {
            Some(format!("`{}` must begin with / or ~/", path.display()))
        } else if self.asks().iter().any(|ask| ask.contains("${") || ask.contains(char::is_control)) {
            // It would be expanded in the config, or hide a line from the owner.
            Some("a path or a host holds `${` or a control character".into())
        } else if self.platform.is_some_and(|platform| platform.max_bytes < SMALLEST_MESSAGE) {
            Some(format!("platform.max_bytes must be at least {SMALLEST_MESSAGE}"))
        } else {
            (needs_program && self.command.is_none()).then(|| "it has no `command`".into())
        }
    }
}

pub fn check_plugin_name(name: &str) -> Result<(), String> {
    let fault =
        || format!("`{name}` cannot name a plugin; use up to 24 small letters and digits, with - between words");
    is_plain(name, '-', 24).then_some(()).ok_or_else(fault)
}

fn is_plain(name: &str, joiner: char, longest: usize) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    name.starts_with(|c: char| c.is_ascii_lowercase()) && name.len() <= longest && name.split(joiner).all(is_word)
}
