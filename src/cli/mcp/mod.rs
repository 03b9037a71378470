//! `talaria mcp`.

mod login;
mod serve;

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Map, Value, json};

use super::{exit_code, print};
use crate::config::{self, Home, Profile, mask};
use crate::daemon::{self, Parts};
use crate::message::Problem;
use crate::plugin::{self, Login, Server};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a server, by its URL or by the command after --, and try it
    Add(Box<Addition>),
    /// Show the servers, without starting any
    List,
    /// Start a server and show its tools
    Test { name: String },
    /// Remove a server and its login
    Remove { name: String },
    /// Log in to a server that has `auth: oauth`
    Login { name: String },
    /// Offer messaging, search and jobs to another agent, on standard input and output
    Serve,
}

#[derive(clap::Args)]
pub struct Addition {
    name: String,
    /// Where it speaks streamable HTTP
    #[arg(long, required_unless_present = "command", conflicts_with = "command")]
    url: Option<String>,
    /// Such as 'Authorization: Bearer ${KEY}', with KEY among the secrets
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// It needs `talaria mcp login`
    #[arg(long)]
    oauth: bool,
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// One of the profile's secrets that it is given
    #[arg(long, value_name = "NAME")]
    secret: Vec<String>,
    /// A path that it may read
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// A path that it may write
    #[arg(long, value_name = "PATH")]
    write: Vec<PathBuf>,
    /// A private host that it may reach
    #[arg(long)]
    host: Vec<String>,
    /// Run one for each audience, in its workspace
    #[arg(long)]
    workspace: bool,
    #[arg(last = true)]
    command: Vec<String>,
}

pub async fn run(home: &Home, command: Command) -> Result<ExitCode, Problem> {
    home.create()?;
    let profile = daemon::load(home);
    match command {
        Command::Add(addition) => return add(home, &profile?, *addition).await,
        Command::List => list(&profile?).await?,
        Command::Test { name } => test(&Parts::of(&profile?)?, &name).await?,
        Command::Remove { name } => remove(home, &name).await?,
        Command::Login { name } => login::run(&profile?, &name).await?,
        Command::Serve => serve::run(home, &Parts::of(&profile?)?).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn add(home: &Home, profile: &Profile, addition: Addition) -> Result<ExitCode, Problem> {
    let name = addition.name.clone();
    plugin::check_name(&name).map_err(|fault| Problem::new(fault, "choose another"))?;
    if profile.settings.mcp_servers.contains_key(&name) {
        return Err(Problem::new(
            format!("there is a server `{name}` already"),
            "remove it first, or edit config.yaml",
        ));
    }
    let needs_login = addition.oauth;
    let parts = save(home, &name, addition.settings()?)?;
    print(format!("Added {name}."));
    if needs_login {
        print(format!("Now run `{}`.", home.command(&format!("mcp login {name}"))));
        return Ok(ExitCode::SUCCESS);
    }
    let tried = test(&parts, &name).await;
    Ok(exit_code(tried.inspect_err(|problem| eprintln!("But {}\n  fix: {}", problem.cause, problem.fix)).is_ok()))
}

impl Addition {
    fn settings(self) -> Result<Value, Problem> {
        let pairs = |written: &[String], mark: char| {
            let unsplit = || Problem::new(format!("a name and a value lack the `{mark}` between them"), "see --help");
            let pair =
                |pair: &String| pair.split_once(mark).map(|(key, value)| (key.trim().into(), value.trim().into()));
            written.iter().map(|written| pair(written).ok_or_else(unsplit)).collect::<Result<Map<_, _>, _>>()
        };
        let paths = |paths: &[PathBuf]| -> Vec<String> {
            paths.iter().map(|path| std::path::absolute(path).unwrap_or(path.clone()).display().to_string()).collect()
        };
        Ok(without_blanks(json!({
            "command": self.command.first(), "args": self.command.get(1..), "env": pairs(&self.env, '=')?,
            "secrets": self.secret, "workspace": self.workspace,
            "sandbox": without_blanks(json!({"read": paths(&self.read), "write": paths(&self.write), "hosts": self.host})),
            "url": self.url, "headers": pairs(&self.header, ':')?, "auth": self.oauth.then_some("oauth"),
        })))
    }
}

fn without_blanks(mut settings: Value) -> Value {
    let blanks = [Value::Null, json!(false), json!([]), json!({})];
    settings.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !blanks.contains(value)));
    settings
}

/// Changes the config only if it would then be valid.
fn save(home: &Home, name: &str, settings: Value) -> Result<Parts, Problem> {
    let file = home.dir().join("config.yaml");
    let _lock = config::lock(&file)?;
    let edited = config::edited(&file, &[(&format!("mcp_servers.{name}"), settings)])?;
    let parts = home.profile_with(&daemon::config_keys(), edited.clone()).and_then(|profile| Parts::of(&profile));
    let parts = parts.map_err(|problem| Problem::new(problem.cause, "see to that first; nothing has been changed"))?;
    config::replace(&file, edited)?;
    Ok(parts)
}

/// Works on a config that this server's entry has broken.
async fn remove(home: &Home, name: &str) -> Result<(), Problem> {
    if config::setting(&home.dir().join("config.yaml"), "mcp_servers")?.get(name).is_none() {
        return Err(unknown(name));
    }
    save(home, name, Value::Null)?.store.remove_catalogue(name).await?;
    print(format!("Removed {name}."));
    if plugin::check_name(name).is_ok() {
        let _ = std::fs::remove_file(Login::file(home.dir(), name));
        let folder = home.dir().join("mcp").join(name);
        folder.exists().then(|| print(format!("Its files are still in {}.", folder.display())));
    }
    Ok(())
}

async fn list(profile: &Profile) -> Result<(), Problem> {
    let servers = Parts::of(profile)?.servers;
    if profile.settings.mcp_servers.is_empty() {
        print("There are no MCP servers.");
    }
    for (name, settings) in &profile.settings.mcp_servers {
        let state = match servers.named(name) {
            Some(server) => match server.remembered().await?.len() {
                0 => "no tools known yet".to_owned(),
                count => format!("{count} tools"),
            },
            None => "disabled".to_owned(),
        };
        let words: Vec<_> = settings.url.iter().chain(&settings.command).chain(&settings.args).cloned().collect();
        print(mask(&format!("{name}: {} ({state})", words.join(" "))));
    }
    Ok(())
}

async fn test(parts: &Parts, name: &str) -> Result<(), Problem> {
    let examined = parts.servers.examine(named(parts, name)?).await;
    let tools = examined.map_err(|problem| Problem::new(format!("{name} failed: {}", problem.cause), problem.fix))?;
    print(format!("{name} has {} tools:", tools.len()));
    tools.iter().for_each(|tool| print(format!("  {tool}")));
    Ok(())
}

fn named<'a>(parts: &'a Parts, name: &str) -> Result<&'a Server, Problem> {
    parts.servers.named(name).map(|server| &**server).ok_or_else(|| unknown(name))
}

fn unknown(name: &str) -> Problem {
    Problem::new(format!("there is no enabled server `{name}`"), "`talaria mcp list` shows the servers")
}
