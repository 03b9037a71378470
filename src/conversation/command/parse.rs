//! Finds the command in a message, however a keyboard has written it.

use super::Command;
use super::table::COMMANDS;
use crate::message::text::folded;
use crate::message::words::{APPROVE, DENY, LABELS};
use crate::message::{Received, Words};

/// These commands also go by their buttons' labels.
static LABELLED: [(&str, Words); 2] = [("approve", APPROVE), ("deny", DENY)];

/// What follows the slash that opens a text. The wide space that some apps put after a mention may come first.
pub fn after_slash(text: &str) -> Option<&str> {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() && !c.is_ascii());
    let unlabelled = LABELS
        .iter()
        .flat_map(Words::in_every_language)
        .find_map(|label| text.strip_prefix(label)?.strip_prefix([':', '：']));
    unlabelled.map_or(text, str::trim_start).strip_prefix(['/', '／'])
}

/// Whatever word follows the slash, folded and less any `@bot`, and the rest as it was typed.
pub fn slashed(message: &Received) -> Option<(String, &str)> {
    let text = after_slash(&message.content()?.text)?;
    let (name, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    Some((folded(name.split(['@', '＠']).next()?), argument.trim()))
}

/// The name and the argument of what looks like a command, known or not. A path such as `/etc/hosts` does not.
pub fn words(message: &Received) -> Option<(String, &str)> {
    let (name, argument) = slashed(message)?;
    let labelled = LABELLED.iter().find(|(_, label)| label.in_every_language().contains(&name.as_str()));
    let name = labelled.map_or(name, |(name, _)| (*name).to_owned());
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some((name, argument))
}

pub fn of(message: &Received) -> Option<&'static Command> {
    let (name, _) = words(message)?;
    COMMANDS.iter().find(|command| command.names.contains(&name.as_str()))
}

/// Spells the commands that a reply names as they are typed where a slash would be swallowed.
pub fn with_mark(reply: &str, mark: char) -> String {
    let mut pieces = reply.split('/');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |mut reply, piece| {
        let name = piece.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
        let is_command = !reply.ends_with(|c: char| c.is_ascii_alphanumeric() || "/.:~".contains(c))
            && COMMANDS.iter().any(|command| command.names.contains(&name));
        reply.push(if is_command { mark } else { '/' });
        reply + piece
    })
}
