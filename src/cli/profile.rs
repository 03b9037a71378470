//! `talaria profile`. A running daemon notices each change within two seconds.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use serde_json::Value;

use super::{archive, print, prompts};
use crate::config::{self, Home, Template};
use crate::daemon::{self, Lock};
use crate::message::Problem;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show every profile and its state
    List,
    /// Make a profile: empty, from a template, or as a copy
    Create {
        name: String,
        /// assistant, group-bot, scheduler, or team, which makes three
        #[arg(long)]
        template: Option<String>,
        /// Copy this profile's config, persona and skills, and none of its secrets or data
        #[arg(long, conflicts_with = "template")]
        from: Option<String>,
    },
    /// Give a profile another name
    Rename { name: String, new_name: String },
    /// Stop serving a profile, and keep all that it has
    Pause { name: String },
    /// Serve a paused profile again
    Resume { name: String },
    /// Erase a profile, with its history, memory, files and secrets
    Delete {
        name: String,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
    /// Write a profile, without its secrets, to one archive
    Export {
        name: String,
        /// [default: NAME.tar.gz]
        #[arg(short, long)]
        output: Option<PathBuf>,
    },
    /// Make a profile from an exported archive
    Import { archive: PathBuf, name: String },
}

pub async fn run(home: &Home, command: Command) -> Result<ExitCode, Problem> {
    match command {
        Command::List => home.profiles().into_iter().for_each(|profile| {
            print(
                profile
                    .map_or_else(|problem| problem.to_string(), |home| format!("{:<20} {}", home.name(), state(&home))),
            )
        }),
        Command::Create { name, template: Some(template), .. } => {
            let members = Template::named(&template)?.iter().map(|member| {
                Ok((vacant(home, &member.member.map_or(name.clone(), |member| format!("{name}-{member}")))?, member))
            });
            for (new, member) in members.collect::<Result<Vec<_>, Problem>>()? {
                create(&new, |dir| member.write_to(dir, &name))?;
            }
        }
        Command::Create { name, from: Some(from), .. } => {
            let from = home.existing(&from)?;
            create(&vacant(home, &name)?, |dir| archive::copy_character(from.dir(), dir))?;
        }
        Command::Create { name, .. } => create(&vacant(home, &name)?, |_| Ok(()))?,
        Command::Import { archive, name } => create(&vacant(home, &name)?, |dir| archive::unpack(&archive, dir))?,
        Command::Export { name, output } => {
            let output = output.unwrap_or_else(|| format!("{name}.tar.gz").into());
            archive::pack(&home.existing(&name)?, &output).await?;
            print(format!(
                "Wrote {}. It holds the profile's conversations, and none of its secrets.",
                output.display()
            ));
        }
        Command::Pause { name } => {
            pause(&other_than_default(home, &name)?).await?;
            print(format!(
                "{name} is paused. Telegram keeps messages to its own bot for a day; those that another profile's bot takes for it fail."
            ));
        }
        Command::Resume { name } => {
            resume(&home.existing(&name)?)?;
            print(format!("{name} is no longer paused."));
        }
        Command::Rename { name, new_name } => {
            rename(&other_than_default(home, &name)?, &vacant(home, &new_name)?).await?
        }
        Command::Delete { name, yes } => delete(&other_than_default(home, &name)?, yes).await?,
    }
    Ok(ExitCode::SUCCESS)
}

pub fn state(home: &Home) -> String {
    match daemon::load(home) {
        _ if home.pause_mark().exists() => "paused".into(),
        _ if Lock::is_served(home.dir()) => "served".into(),
        Err(problem) => format!("broken: {}", problem.cause),
        Ok(_) if Lock::is_daemon_running(home.root()) => format!("not served; `{}` says why", home.command("doctor")),
        Ok(_) => "ready".into(),
    }
}

fn vacant(home: &Home, name: &str) -> Result<Home, Problem> {
    let new = home.named(name)?;
    if new.is_default() || new.dir().exists() {
        return Err(Problem::new(format!("there already is a profile {name}"), "choose another name"));
    }
    Ok(new)
}

fn other_than_default(home: &Home, name: &str) -> Result<Home, Problem> {
    Some(home.existing(name)?)
        .filter(|home| !home.is_default())
        .ok_or_else(|| Problem::new("the default profile is the home itself", "stop the daemon instead"))
}

/// Fills a hidden folder and then names it, so that the daemon never sees half a profile.
fn create(new: &Home, fill: impl FnOnce(&Path) -> Result<(), Problem>) -> Result<(), Problem> {
    let draft = new.dir().with_file_name(format!(".{}-{}", new.name(), std::process::id()));
    config::create_private_dir(&draft)?;
    let filled = fill(&draft)
        .and_then(|()| Home::at(&draft).create())
        .and_then(|()| config::save_settings(&draft.join("config.yaml"), &[("http", Value::Null)]));
    if let Err(problem) =
        filled.and_then(|()| std::fs::rename(&draft, new.dir()).map_err(|error| failed(new.dir(), &error)))
    {
        let _ = std::fs::remove_dir_all(&draft);
        return Err(problem);
    }
    print(format!("Made {}. Give it a model key and a bot with `{}`.", new.dir().display(), new.command("init")));
    Ok(())
}

/// Returns once the daemon has let go of it.
async fn pause(home: &Home) -> Result<(), Problem> {
    config::private_file(&home.pause_mark())?;
    for _ in 0..600 {
        if !Lock::is_served(home.dir()) {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Err(Problem::new(format!("the daemon is still serving {}", home.name()), "stop the daemon, and try again"))
}

fn resume(home: &Home) -> Result<(), Problem> {
    std::fs::remove_file(home.pause_mark())
        .or_else(|error| if home.pause_mark().exists() { Err(failed(&home.pause_mark(), &error)) } else { Ok(()) })
}

async fn rename(old: &Home, new: &Home) -> Result<(), Problem> {
    let was_paused = old.pause_mark().exists();
    pause(old).await?;
    std::fs::rename(old.dir(), new.dir()).map_err(|error| failed(old.dir(), &error))?;
    if !was_paused {
        resume(new)?;
    }
    print(format!(
        "{} is now {}. `talaria doctor` finds any config that still has the old name.",
        old.name(),
        new.name()
    ));
    Ok(())
}

async fn delete(home: &Home, is_sure: bool) -> Result<(), Problem> {
    let name = home.name().as_str();
    let question = format!("This erases {} for good. Type its name to go on:", home.dir().display());
    let is_confirmed = is_sure || (prompts::is_possible() && prompts::text(&question, None, |_| Ok(()))? == name);
    if !is_confirmed {
        return Err(Problem::new(format!("{name} is not deleted"), "add --yes if you mean it"));
    }
    pause(home).await?;
    let hidden = home.dir().with_file_name(format!(".{name}-deleted"));
    std::fs::rename(home.dir(), &hidden)
        .and_then(|()| std::fs::remove_dir_all(&hidden))
        .map_err(|error| failed(home.dir(), &error))?;
    print(format!("{name} is deleted."));
    Ok(())
}

pub fn failed(path: &Path, error: &dyn std::fmt::Display) -> Problem {
    Problem::new(format!("{}: {error}", path.display()), "check the path, its permissions and the room on the disk")
}
