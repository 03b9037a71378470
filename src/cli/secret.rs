//! `talaria secret`. No command shows a value.

use std::io::Read;
use std::process::ExitCode;

use super::{print, prompts};
use crate::config::{Home, Secrets, is_secret_name};
use crate::message::Problem;

const LONGEST_SECRET: u64 = 64 << 10;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a secret, encrypted. Its value is asked for, or read from standard input
    Set { name: String },
    /// Show the names of the secrets, and where each is kept
    List,
    /// Remove a secret, from .env too
    Remove { name: String },
}

pub fn run(home: &Home, command: Command) -> Result<ExitCode, Problem> {
    home.create()?;
    let secrets = Secrets::load(home)?;
    match command {
        Command::Set { name } if !is_secret_name(&name) => {
            return Err(Problem::new(
                "a secret's name has only letters, digits and _",
                "give the name alone; the value is asked for, or read from standard input",
            ));
        }
        Command::Set { name } => {
            let value = if prompts::is_possible() {
                prompts::secret(&format!("{name}:"), "It is stored encrypted")?
            } else {
                piped()?
            };
            secrets
                .seal(&name, &value.ok_or_else(|| Problem::new("the value is empty", "type one, or pipe one in"))?)?;
            print(format!("{name} is stored. The key that opens it is {}.", secrets.vault().key_file().display()));
        }
        Command::List => secrets.stored()?.into_iter().for_each(|(name, file)| print(format!("{name:<32} {file}"))),
        Command::Remove { name } if !secrets.stored()?.iter().any(|(stored, _)| *stored == name) => {
            return Err(Problem::new(
                format!("profile {} has no stored secret {name}", home.name()),
                format!("`{}` shows them", home.command("secret list")),
            ));
        }
        Command::Remove { name } => {
            secrets.remove(&name)?;
            print(format!("{name} is removed."));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn piped() -> Result<Option<secrecy::SecretString>, Problem> {
    let mut value = String::new();
    let read = std::io::stdin()
        .take(LONGEST_SECRET + 1)
        .read_to_string(&mut value)
        .ok()
        .filter(|length| *length as u64 <= LONGEST_SECRET);
    read.ok_or_else(|| Problem::new("the value cannot be read", "pipe in at most 64 KiB of UTF-8 text"))?;
    Ok(Some(value.trim_start_matches('\u{feff}').trim()).filter(|value| !value.is_empty()).map(Into::into))
}
