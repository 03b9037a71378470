//! `talaria config`.

use std::process::ExitCode;

use serde_json::Value;

use super::print;
use crate::config::{self, Home};
use crate::daemon::{self, Parts};
use crate::message::Problem;
use crate::message::text::nearest;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show a setting as it is written, such as limits.concurrent_turns
    Get { key: String },
    /// Change a setting, keeping the file's comments. `null` removes it
    Set {
        key: String,
        /// As YAML: 5, pairing, [1002, 1003]
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Check the config, without calling anything
    Check,
}

pub fn run(home: &Home, command: Command) -> Result<ExitCode, Problem> {
    home.create()?;
    let file = home.dir().join("config.yaml");
    match command {
        Command::Get { key } => match config::setting(&file, known(&key)?)? {
            Value::Null => {
                return Err(Problem::new(
                    format!("{key} is not set, so it has its default"),
                    "config.example.yaml shows the defaults",
                ));
            }
            Value::String(text) => print(text),
            value => print(value),
        },
        Command::Set { key, value } => {
            let (key, _lock) = (known(&key)?, config::lock(&file)?);
            let with = |value: Value| {
                let edited = config::edited(&file, &[(key, value)])?;
                let unsaved =
                    |problem: Problem| Problem::new(problem.cause, "give another value; nothing has been changed");
                Parts::of(&home.profile_with(&daemon::config_keys(), edited.clone()).map_err(unsaved)?)
                    .map_err(unsaved)?;
                Ok::<_, Problem>(edited)
            };
            // `2.50` is a number only where a text will not do.
            let number =
                value.parse().ok().and_then(serde_json::Number::from_f64).and(config::parse_embedded(&value).ok());
            let edited = with(meant(&value)).or_else(|problem| number.map_or(Err(problem), with))?;
            config::replace(&file, edited)?;
        }
        Command::Check => {
            Parts::of(&daemon::load(home)?)?;
            print(format!("{} is valid.", file.display()));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// YAML only where that drops nothing: `hey #bot`, `+4912` and a persona with a colon in it are meant as typed.
fn meant(typed: &str) -> Value {
    let text = typed.trim();
    let is_enclosed = [('[', ']'), ('{', '}'), ('"', '"'), ('\'', '\'')]
        .iter()
        .any(|(open, close)| text.starts_with(*open) && text.ends_with(*close));
    let is_whole = |parsed: &Value| match parsed {
        _ if is_enclosed => true,
        Value::Array(_) => text.starts_with("- ") && !text.contains(" #"),
        Value::Null => text == "null",
        Value::Bool(_) => !text.contains(' '),
        Value::Number(number) => number.to_string() == text,
        Value::String(_) | Value::Object(_) => false,
    };
    config::parse_embedded(typed).ok().filter(is_whole).unwrap_or_else(|| typed.into())
}

fn known(key: &str) -> Result<&str, Problem> {
    let keys = daemon::config_keys().paths();
    if keys.iter().any(|known| known == key) {
        return Ok(key);
    }
    let placed = daemon::config_keys().place_of(key);
    let meant = placed.as_deref().or_else(|| nearest(key, keys.iter().map(String::as_str)));
    Err(Problem::new(
        format!("unknown key `{key}`"),
        meant.map_or("config.example.yaml shows every key".into(), |meant| format!("did you mean `{meant}`?")),
    ))
}
