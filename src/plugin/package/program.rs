//! One plugin's program: how it is started, and how it is asked.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;

use crate::config::{Installed, Manifest, McpServerSettings, Profile, ToolFilter, mask};
use crate::message::Problem;
use crate::message::text::one_line;
use crate::plugin::catalogue::{digest, plain};
use crate::plugin::{Content, Endpoint, Program, Server};
use crate::sandbox::{self, Backend, Confinement, Hosts, Widening};
use crate::tool::Workshop;

/// What the names of the tools that are not the model's begin with.
pub const HOOK: &str = "hook_";
pub const COMMAND: &str = "command_";
pub const PLATFORM: &str = "platform_";
const LONGEST_COMPLAINT: usize = 400;

pub struct Plugin {
    pub installed: Installed,
    pub server: Arc<Server>,
    pub(super) fingerprint: String,
    /// When a fault was last reported: of its observers, and of its guards.
    pub reported_at: [Mutex<Option<Instant>>; 2],
}

impl Plugin {
    pub(super) fn new(workshop: &Workshop, installed: &Installed, fingerprint: String) -> Self {
        let exclude = [HOOK, COMMAND, PLATFORM].map(|prefix| format!("{prefix}*")).into();
        let settings = McpServerSettings {
            // The stored list of its tools lasts as long as these settings do.
            command: Some(fingerprint.clone()),
            timeout: installed.manifest.as_ref().ok().and_then(|manifest| manifest.tool_timeout),
            tools: ToolFilter { exclude, ..ToolFilter::default() },
            ..McpServerSettings::default()
        };
        let endpoint = program(workshop.profile, installed).map(Endpoint::Program);
        let server = Arc::new(Server::new(workshop, &installed.name, &settings, endpoint));
        Self { installed: installed.clone(), server, fingerprint, reported_at: Default::default() }
    }

    /// It changes with the settings, the manifest, and the files at the top of the folder. Blocks.
    pub(super) fn fingerprint_of(installed: &Installed) -> String {
        let entries = installed.folder.read_dir().into_iter().flatten().flatten();
        let newest = entries.filter_map(|entry| entry.metadata().ok()?.modified().ok()).max();
        digest(&format!("{installed:?}{newest:?}"))
    }

    pub fn name(&self) -> &str {
        &self.installed.name
    }

    /// Or what keeps the plugin from being started.
    pub fn manifest(&self) -> Result<&Manifest, Problem> {
        let manifest = self.installed.manifest.as_ref().map_err(Problem::clone)?;
        manifest.command.as_ref().map_or(Ok(manifest), |_| self.server.endpoint().map(|_| manifest))
    }

    /// Calls one of its tools, and returns the text of the result.
    pub async fn say(&self, tool: &str, arguments: Value, limit: Duration) -> Result<String, Problem> {
        Ok(Content::of(&self.call(tool, arguments, limit).await?).texts.join("\n"))
    }

    /// As `say`, for a result that is a JSON object, either structured or as text. No result is an empty object.
    pub async fn ask(&self, tool: &str, arguments: Value, limit: Duration) -> Result<Value, Problem> {
        let mut result = self.call(tool, arguments, limit).await?;
        let text = match (result["content"][0]["text"].as_str(), result.get("structuredContent")) {
            (Some(text), _) if text.trim_start().starts_with('{') => text,
            (_, Some(Value::Object(_))) => return Ok(result["structuredContent"].take()),
            (text, _) => text.unwrap_or("{}"),
        };
        serde_json::from_str(text).map(Value::Object).map_err(|_| Self::misfit(tool, "it is not a JSON object"))
    }

    pub fn misfit(tool: &str, why: impl std::fmt::Display) -> Problem {
        let why = one_line(&mask(&why.to_string()), LONGEST_COMPLAINT);
        Problem::new(format!("its answer to {tool} is unusable: {why}"), "docs/plugins.md says what is expected")
    }

    /// Starts it, and looks for the tools that its manifest promises.
    pub async fn examine(&self) -> Result<String, Problem> {
        let manifest = self.manifest()?;
        if manifest.command.is_none() {
            return Ok("has no program to start".into());
        }
        self.check_sandbox().await?;
        let listed = self.server.connection()?.list("tools/list", "tools", self.server.timeout()).await?;
        let hooks = manifest.hooks.keys().map(|point| format!("{HOOK}{}", point.name()));
        let commands = manifest.commands.keys().map(|name| format!("{COMMAND}{name}"));
        let of_platform = manifest.platform.iter().flat_map(|_| ["identify", "receive", "send"]);
        let mut promised = hooks.chain(commands).chain(of_platform.map(|name| format!("{PLATFORM}{name}")));
        match promised.find(|name| !listed.iter().any(|tool| tool["name"] == name.as_str())) {
            Some(name) => Err(Problem::new(format!("its program has no tool {name}"), "add it, or edit the manifest")),
            None => Ok("starts, and has what its manifest names".into()),
        }
    }

    async fn call(&self, tool: &str, arguments: Value, limit: Duration) -> Result<Value, Problem> {
        self.check_sandbox().await?;
        let result = self.server.connection()?.call(tool, arguments, limit).await?;
        if result["isError"] != true {
            return Ok(result);
        }
        let said = one_line(&mask(&Content::of(&result).texts.join(" ")), LONGEST_COMPLAINT);
        Err(Problem::new(format!("its {tool} failed: {said}"), "mend the plugin or its settings, or disable it"))
    }

    /// Nobody is there to approve each run of a hook, as they can a tool's.
    async fn check_sandbox(&self) -> Result<(), Problem> {
        let Endpoint::Program(program) = self.server.endpoint()? else { return Ok(()) };
        match program.sandbox.confinement().await {
            Confinement::Full | Confinement::FilesOnly(_) => Ok(()),
            Confinement::None(why) => Err(Problem::new(
                format!("there is no sandbox to run it in: {why}"),
                "see \"When the sandbox is not full\" in docs/sandbox.md",
            )),
        }
    }
}

fn program(profile: &Profile, Installed { name, folder, settings, manifest }: &Installed) -> Result<Program, Problem> {
    let manifest = manifest.as_ref().map_err(Problem::clone)?;
    let command = manifest.command.as_ref().ok_or_else(|| Problem::new("it has no program", "give it a `command`"))?;
    if profile.settings.mcp_servers.keys().any(|server| plain(server).eq_ignore_ascii_case(&plain(name))) {
        return Err(Problem::new("one of mcp_servers has its name", "rename that server"));
    }
    let folder = folder.canonicalize().map_err(|error| Problem::new(error.to_string(), "install it again"))?;
    let plain_values = manifest.env.iter().chain(&settings.env);
    let mut env: Vec<_> = plain_values.map(|(key, value)| (key.clone(), value.as_str().into())).collect();
    env.push(("PLUGIN_DIR".into(), folder.display().to_string().into()));
    for key in &manifest.secrets {
        env.push((key.clone(), profile.secrets.require(key)?));
    }
    env.extend(manifest.optional_secrets.iter().filter_map(|key| Some((key.clone(), profile.secrets.get(key)?))));
    let (own, added) = (&manifest.sandbox, &settings.sandbox);
    let mut hosts = [&own.hosts[..], &added.hosts].concat();
    hosts.extend((!manifest.internet).then(|| Hosts::NO_OTHERS.to_owned()));
    Ok(Program {
        sandbox: sandbox::local(profile)?,
        name: format!("{}{name}", sandbox::PLUGIN),
        command: "sh".into(),
        args: vec!["-c".into(), format!("cd \"$PLUGIN_DIR\" || exit\n{command}")],
        folder: profile.dir.join("plugin-data").join(name),
        grants: Widening {
            read: [&own.read[..], &added.read].concat(),
            write: [&own.write[..], &added.write].concat(),
            hosts,
        },
        env,
    })
}
