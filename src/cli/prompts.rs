//! Questions on a terminal.

use std::io::IsTerminal;

use inquire::validator::Validation;
use inquire::{InquireError, Password, PasswordDisplayMode, Select, Text};
use secrecy::SecretString;

use crate::message::Problem;

pub fn is_possible() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

pub fn choose(question: &str, choices: Vec<&str>, usual: Option<&str>) -> Result<String, Problem> {
    let start = choices.iter().position(|choice| Some(*choice) == usual).unwrap_or(0);
    Select::new(question, choices)
        .with_starting_cursor(start)
        .with_page_size(10)
        .prompt()
        .map(str::to_owned)
        .map_err(stopped)
}

/// Asks until `check` finds no fault.
pub fn text(question: &str, usual: Option<&str>, check: fn(&str) -> Result<(), String>) -> Result<String, Problem> {
    let validator = move |answer: &str| {
        Ok(check(answer.trim()).map_or_else(|fault| Validation::Invalid(fault.into()), |()| Validation::Valid))
    };
    let prompt = Text { default: usual, ..Text::new(question) }.with_validator(validator);
    prompt.prompt().map(|answer| answer.trim().to_owned()).map_err(stopped)
}

/// None for an empty answer.
pub fn secret(question: &str, help: &str) -> Result<Option<SecretString>, Problem> {
    let prompt = Password::new(question)
        .without_confirmation()
        .with_display_mode(PasswordDisplayMode::Masked)
        .with_help_message(help);
    Ok(Some(prompt.prompt().map_err(stopped)?.trim()).filter(|answer| !answer.is_empty()).map(SecretString::from))
}

fn stopped(error: InquireError) -> Problem {
    let cause = match error {
        InquireError::OperationCanceled | InquireError::OperationInterrupted => "set-up was cancelled".into(),
        error => format!("set-up stopped: {error}"),
    };
    Problem::new(cause, "run `talaria init` to go on; what was tested is saved")
}
