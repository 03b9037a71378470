//! WhatsApp's own marks. It has no escapes, so a mark that is meant as text gets an invisible space on each side.

use crate::message::Style;
use crate::platform::kit::markup::{Dialect, each_line, marked};

pub struct Marks;

const GAP: char = '\u{200b}';

impl Dialect for Marks {
    fn text(&self, text: &str) -> String {
        let mut out = String::with_capacity(text.len());
        for word in text.split_inclusive(char::is_whitespace) {
            let (mut before, mut chars, is_address) = (' ', word.chars().peekable(), word.contains("://"));
            while let Some(c) = chars.next() {
                let could_open = !before.is_alphanumeric() && chars.peek().is_some_and(|after| !after.is_whitespace());
                match c {
                    '*' | '_' | '~' | '`' if could_open && !is_address => out.extend([GAP, c, GAP]),
                    _ => out.push(c),
                }
                before = c;
            }
        }
        out
    }

    fn styled(&self, style: &Style, inner: String, raw: &str) -> String {
        // No style lasts past the end of a line.
        let by_line = |mark| Vec::from_iter(inner.split('\n').map(|line| marked(mark, line))).join("\n");
        match style {
            Style::Bold => by_line("*"),
            Style::Italic => by_line("_"),
            Style::Strike => by_line("~"),
            Style::Code if !raw.contains('`') => marked("`", raw),
            Style::Code | Style::CodeBlock { .. } if raw.contains("```") || raw.ends_with('`') => {
                format!("```{}```", raw.replace('`', &format!("`{GAP}")))
            }
            Style::Code | Style::CodeBlock { .. } => format!("```{raw}```"),
            Style::Link { url } => format!("{inner} ({url})"),
            Style::Quote => each_line("> ", &inner),
        }
    }
}
