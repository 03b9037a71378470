//! Discord's Markdown, which is not CommonMark: a backslash escapes any sign, and nothing within an address.

use crate::message::Style;
use crate::platform::kit::markup::{Dialect, Markdown};

pub struct Markup;

impl Dialect for Markup {
    fn text(&self, text: &str) -> String {
        let (mut out, mut is_address, mut is_line_start) = (String::new(), false, true);
        for (at, c) in text.char_indices() {
            let rest = text.get(at..).unwrap_or_default();
            is_address = (is_address && !c.is_whitespace() && !matches!(c, '<' | '`'))
                || rest.starts_with("https://")
                || rest.starts_with("http://");
            let is_markup = match c {
                '\\' | '*' | '_' | '~' | '`' | '|' | '<' | '[' => true,
                '#' | '>' | '-' => is_line_start,
                _ => false,
            };
            out.extend((is_markup && !is_address).then_some('\\'));
            out.push(c);
            is_line_start = c == '\n' || (is_line_start && c == ' ');
        }
        out
    }

    fn styled(&self, style: &Style, inner: String, raw: &str) -> String {
        // There are no longer fences, so an invisible character parts the backticks that would close one.
        let fenced = || raw.replace("``", "`\u{200b}`").replace("``", "`\u{200b}`");
        match style {
            Style::Code if raw.contains('`') => format!("`` {} ``", fenced()),
            Style::CodeBlock { language } => format!("```{}\n{}\n```", language.as_deref().unwrap_or(""), fenced()),
            // A link whose label is an address is shown as its source.
            Style::Link { url } if url == raw => inner,
            _ => Markdown::CHAT.styled(style, inner, raw),
        }
    }
}
