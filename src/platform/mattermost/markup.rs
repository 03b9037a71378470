//! Text both ways. A mention is only `@name` in the text, and has no escape.

use crate::message::Style;
use crate::platform::kit::markup::{Dialect, Markdown};
use crate::platform::team::{Me, Piece};

/// Markdown that notifies no one. Any name may be a group's, so each is parted from its `@`. Code holds no mentions.
pub struct Quiet;

impl Dialect for Quiet {
    fn text(&self, text: &str) -> String {
        let mut quiet = String::new();
        for word in Markdown::CHAT.text(text).split_inclusive(char::is_whitespace) {
            let (mut before, is_link) = (' ', word.starts_with("https://") || word.starts_with("http://"));
            for c in word.chars() {
                match c {
                    '@' if is_link && before == '/' => quiet += "%40",
                    '@' if !before.is_ascii_alphanumeric() => quiet += "@\u{200b}",
                    _ => quiet.push(c),
                }
                before = c;
            }
        }
        quiet
    }

    fn styled(&self, style: &Style, inner: String, raw: &str) -> String {
        match style {
            // A line break could end the code, and leave the rest of it text.
            Style::Code => Markdown::CHAT.styled(style, inner, &raw.replace('\n', " ")),
            _ => Markdown::CHAT.styled(style, inner, raw),
        }
    }
}

/// The server's own list of who is mentioned is no use, since `@all` puts the bot on it.
pub fn pieces(text: &str, me: &Me) -> Vec<Piece> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let mut parts = text.split('@');
    let mut before = parts.next().unwrap_or_default();
    let mut pieces = vec![Piece::Text(before.to_owned())];
    for part in parts {
        let word = part.split(|c| !is_in_name(c)).next().unwrap_or_default();
        let is_ours =
            [word, word.trim_end_matches(['.', '_', '-'])].iter().any(|name| name.eq_ignore_ascii_case(&me.name));
        let begins_word = !before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/');
        match part.get(me.name.len()..).filter(|_| is_ours && begins_word) {
            Some(rest) => pieces.extend([Piece::ThisBot, Piece::Text(rest.to_owned())]),
            None => pieces.push(Piece::Text(format!("@{part}"))),
        }
        before = part;
    }
    pieces
}
