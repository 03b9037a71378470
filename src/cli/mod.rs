//! The commands. Each parses, calls and prints, and works whether or not the daemon runs.

mod acp;
mod approvals;
mod archive;
mod chat;
mod child;
mod completions;
mod cron;
mod dashboard;
mod doctor;
mod import;
mod init;
mod key;
mod log;
mod log_file;
mod mcp;
mod memory;
mod pairing;
mod platforms;
mod plugins;
mod profile;
mod prompts;
mod reach;
mod run;
mod search_files;
mod secret;
mod send;
mod sessions;
mod settings;
mod signals;
mod skills;
mod status;
mod usage;
mod why;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

pub use child::run_if_child;

use crate::config::{Environment, Home, mask};
use crate::daemon;
use crate::message::Problem;
use crate::store::Store;

/// More would only add memory: a turn's own work takes well under a millisecond.
const MOST_WORKERS: usize = 4;

/// Connects chat platforms to a language model. Its files live in TALARIA_HOME, which is ~/.talaria unless set.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The profile that the command is about
    #[arg(short, long, global = true, value_name = "NAME")]
    profile: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Start the daemon, which serves every profile (the default)
    Run,
    /// Set up a model, a chat platform and the time zone, testing each
    #[command(alias = "setup")]
    Init(init::Options),
    /// Move in from Hermes or OpenClaw
    Import(import::Options),
    /// As Hermes spells `run` and `status`
    #[command(subcommand, hide = true)]
    Gateway(GatewayCommand),
    /// Show the daemon's log
    Logs(log_file::Options),
    /// Print a link that signs a browser in to the dashboard, once
    Dashboard(dashboard::Options),
    /// Talk to the bot in this terminal
    Chat(chat::Options),
    /// Serve an editor over the Agent Client Protocol
    Acp,
    /// Show what became of recent messages, and why
    Why(why::Options),
    /// Show whether the daemon and its parts are healthy
    Status(Scope),
    /// Show what model calls have cost
    Usage(usage::Options),
    /// Show what was decided about tool calls, and revoke standing approvals
    Approvals(approvals::Options),
    /// Read and change notes, as Markdown
    Memory(memory::Options),
    /// List, create and change reminders and scheduled jobs
    #[command(subcommand)]
    Cron(cron::Command),
    /// Post a message in a chat, as the bot
    Send(send::Options),
    /// Check every profile's config, keys and tokens
    Doctor,
    /// List, create and move profiles, each a bot of its own
    #[command(subcommand)]
    Profile(profile::Command),
    /// List, install and restore skills
    #[command(subcommand)]
    Skills(skills::Command),
    /// Add, try and remove MCP servers, or be one
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// List, install, enable and write plugins
    #[command(subcommand)]
    Plugins(plugins::Command),
    /// Keep secrets encrypted
    #[command(subcommand)]
    Secret(secret::Command),
    /// Read, change and check settings
    #[command(subcommand)]
    Config(settings::Command),
    /// List, show and export conversations
    #[command(subcommand)]
    Sessions(sessions::Command),
    /// Create, list and revoke keys for the HTTP API
    #[command(subcommand)]
    Key(key::Command),
    /// Let people and groups in, and out again
    #[command(subcommand)]
    Pairing(pairing::Command),
    /// Print the completion script for a shell
    Completions(completions::Options),
}

#[derive(Subcommand)]
enum GatewayCommand {
    Run,
    Status(Scope),
}

#[derive(clap::Args)]
struct Scope {
    /// Every profile that has run
    #[arg(long, conflicts_with = "profile")]
    all: bool,
}

impl Scope {
    fn profiles(&self, home: &Home) -> Vec<Home> {
        if self.all {
            home.profiles().into_iter().flatten().filter(|home| home.database().exists()).collect()
        } else {
            vec![home.clone()]
        }
    }

    fn announce(&self, home: &Home) {
        if self.all {
            print(format!("\n[{}]", home.name()));
        }
    }

    fn labelled(&self, mut row: serde_json::Value, home: &Home) -> serde_json::Value {
        if self.all {
            row["profile"] = home.name().as_str().into();
        }
        row
    }
}

pub fn main() -> ExitCode {
    if let Some(code) = run_if_child() {
        return code;
    }
    let arguments = Arguments::parse();
    let command = match arguments.command {
        None | Some(Command::Gateway(GatewayCommand::Run)) => Command::Run,
        Some(command) => command,
    };
    // The store's threads do half of a turn's work, and idle workers would only wake each other.
    let workers = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, MOST_WORKERS));
    let outcome = match tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build() {
        Ok(runtime) => {
            let outcome = runtime.block_on(execute(command, arguments.profile, Environment::of_process()));
            // A name lookup that hangs would otherwise keep the process alive.
            runtime.shutdown_background();
            outcome
        }
        Err(error) => {
            Err(Problem::new(format!("cannot start: {error}"), "raise this user's limits on threads and open files"))
        }
    };
    outcome.unwrap_or_else(|Problem { cause, fix }| {
        eprintln!("error: {}\n  fix: {fix}", mask(&cause));
        ExitCode::FAILURE
    })
}

async fn execute(command: Command, profile: Option<String>, environment: Environment) -> Result<ExitCode, Problem> {
    log::start(&environment, if matches!(command, Command::Run) { "info" } else { "error" })?;
    let editor = environment.get("VISUAL").or(environment.get("EDITOR")).unwrap_or("vi").to_owned();
    let home = Home::locate(environment.clone())?;
    let home = match &profile {
        Some(name) if matches!(command, Command::Import(_)) => home.named(name)?,
        Some(name) => home.existing(name)?,
        None => home,
    };
    match command {
        Command::Import(options) => import::run(&home, profile.as_deref(), options, &environment).await,
        Command::Run if !home.is_default() => Err(Problem::new(
            "the daemon serves every profile",
            "run it without -p, and pause those that it should not serve",
        )),
        Command::Run | Command::Gateway(GatewayCommand::Run) => run::run(&home).await,
        Command::Profile(command) => profile::run(&home, command).await,
        Command::Skills(command) => skills::run(&home, command).await,
        Command::Mcp(command) => mcp::run(&home, command).await,
        Command::Plugins(command) => plugins::run(&home, command).await,
        Command::Secret(command) => secret::run(&home, command),
        Command::Config(command) => settings::run(&home, command),
        Command::Key(command) => key::run(&home, command).await,
        Command::Pairing(command) => pairing::run(&home, command).await,
        Command::Sessions(command) => sessions::run(&home, command).await,
        Command::Init(options) => init::run(&home, options).await,
        Command::Chat(options) => chat::run(&home, options, &environment).await,
        Command::Acp => acp::run(&home).await,
        Command::Completions(options) => Ok(completions::run(Arguments::command(), options)),
        Command::Dashboard(options) => dashboard::run(&home, options).await,
        Command::Why(options) => why::run(&home, options).await,
        Command::Logs(options) => log_file::show(&home, options).await,
        Command::Status(scope) | Command::Gateway(GatewayCommand::Status(scope)) => status::run(&home, &scope).await,
        Command::Usage(options) => usage::run(&home, options).await,
        Command::Approvals(options) => approvals::run(&home, options).await,
        Command::Memory(options) => memory::run(&home, options, &editor).await,
        Command::Cron(command) => cron::run(&home, command).await,
        Command::Send(options) => send::run(&home, options).await,
        Command::Doctor => doctor::run(&home, profile.is_some()).await,
    }
}

/// Prints a line. A reader that has gone, as `head` does, is no error.
fn print(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

fn exit_code(is_well: bool) -> ExitCode {
    if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Reports need only the database, so they work while the config is broken, which is when they are most wanted.
fn existing_store(home: &Home) -> Result<(Store, jiff::tz::TimeZone), Problem> {
    if !home.database().exists() {
        let cause = format!("talaria has not run in {} yet", home.dir().display());
        return Err(Problem::new(cause, "start it with `talaria run`, or set TALARIA_HOME to where it did"));
    }
    let settings = daemon::load(home).map(|profile| profile.settings).unwrap_or_default();
    Ok((Store::open(&home.database())?, settings.zone()))
}
