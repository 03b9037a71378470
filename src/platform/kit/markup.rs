//! Styled text in a platform's markup. The walk is written once; a dialect says how to escape and how to wrap.

use std::cmp::Reverse;
use std::iter::Peekable;
use std::ops::Range;

use crate::message::{RichText, Span, Style};

pub trait Dialect {
    /// Text that must be shown as it is.
    fn text(&self, text: &str) -> String;

    /// `inner` is the styled range in this dialect, and `raw` is the same range as bare text.
    fn styled(&self, style: &Style, inner: String, raw: &str) -> String;

    fn write(&self, rich: &RichText) -> String {
        // A span is recorded when it ends, so of two with one range the later is the outer.
        let mut spans: Vec<&Span> = rich.spans.iter().rev().collect();
        spans.sort_by_key(|span| (span.range.start, Reverse(span.range.end)));
        walk(self, &rich.text, 0..rich.text.len(), &mut spans.into_iter().peekable(), &mut Vec::new())
    }
}

/// A style within itself adds nothing, which also bounds the depth.
fn walk<'a, D: Dialect + ?Sized>(
    dialect: &D,
    text: &str,
    range: Range<usize>,
    spans: &mut Peekable<std::vec::IntoIter<&'a Span>>,
    open: &mut Vec<&'a Style>,
) -> String {
    let piece = |range: Range<usize>| text.get(range).unwrap_or_default();
    let (mut out, mut done) = (String::new(), range.start);
    while let Some(span) = spans.next_if(|span| span.range.start < range.end) {
        if open.iter().any(|style| std::mem::discriminant(*style) == std::mem::discriminant(&span.style)) {
            continue;
        }
        let inside = span.range.start.max(done)..span.range.end.clamp(done, range.end);
        out += &dialect.text(piece(done..inside.start));
        open.push(&span.style);
        let inner = walk(dialect, text, inside.clone(), spans, open);
        open.pop();
        out += &dialect.styled(&span.style, inner, piece(inside.clone()));
        done = inside.end;
    }
    out + &dialect.text(piece(done..range.end))
}

/// Puts marks around text, but inside any white space at its ends, where they would not count.
pub fn marked(mark: &str, inner: &str) -> String {
    let core = inner.trim();
    match inner.split_once(core).filter(|_| !core.is_empty()) {
        Some((before, after)) => format!("{before}{mark}{core}{mark}{after}"),
        None => inner.to_owned(),
    }
}

pub fn each_line(prefix: &str, inner: &str) -> String {
    inner.lines().map(|line| format!("{prefix}{line}")).collect::<Vec<_>>().join("\n")
}

/// CommonMark, with no more escapes than it needs, since some apps show them. It never holds an image or HTML, either
/// of which would have the reader's app fetch an address of the model's choosing.
pub struct Markdown {
    /// Two spaces and a newline for apps that join lines, else a newline.
    pub line_break: &'static str,
}

impl Markdown {
    pub const CHAT: Self = Self { line_break: "\n" };
}

impl Dialect for Markdown {
    fn text(&self, text: &str) -> String {
        let (mut out, mut before, mut chars) = (String::new(), '\n', text.chars().peekable());
        let mut is_line_start = !text.starts_with(' ');
        while let Some(c) = chars.next() {
            let after = chars.peek().copied();
            let is_markup = match c {
                '*' | '`' | '~' => true,
                '\\' => after.is_none_or(|after| after.is_ascii_punctuation() || after == '\n'),
                '_' => !(before.is_alphanumeric() && after.is_some_and(char::is_alphanumeric)),
                '[' => text.contains("](") || text.contains("]:"),
                '!' => after.is_none(),
                '<' => after.is_none_or(|after| !after.is_whitespace() && !after.is_ascii_digit()),
                '&' => after.is_some_and(|after| after == '#' || after.is_ascii_alphabetic()) && text.contains(';'),
                '|' => before == '|' || is_line_start,
                '#' | '>' => is_line_start,
                '-' | '+' | '=' => is_line_start && after.is_none_or(|after| after == c || after.is_whitespace()),
                _ => false,
            };
            out.extend(is_markup.then_some('\\'));
            match c {
                '\n' => out.push_str(self.line_break),
                _ => out.push(c),
            }
            (before, is_line_start) = (c, c == '\n' || (is_line_start && c == ' '));
        }
        out
    }

    fn styled(&self, style: &Style, inner: String, raw: &str) -> String {
        let fence = |least: usize| "`".repeat(least.max(raw.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1));
        match style {
            Style::Bold => marked("**", &inner),
            Style::Italic => marked("*", &inner),
            Style::Strike => marked("~~", &inner),
            Style::Code if raw.contains('`') => format!("{0} {raw} {0}", fence(1)),
            Style::Code => format!("`{raw}`"),
            Style::CodeBlock { language } => {
                format!("{0}{1}\n{raw}\n{0}", fence(3), language.as_deref().unwrap_or_default())
            }
            Style::Link { url } => format!("[{inner}]({})", link_address(url)),
            Style::Quote => each_line("> ", &inner),
        }
    }
}

/// Without the characters that would end it in any dialect.
pub fn link_address(url: &str) -> String {
    let tamed = |c: char| match c {
        '(' | ')' | '<' | '>' | '|' | '"' | '\\' | '\0'..=' ' => format!("%{:02X}", u32::from(c)),
        _ => c.to_string(),
    };
    url.chars().map(tamed).collect()
}

pub struct Html;

pub fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Dialect for Html {
    fn text(&self, text: &str) -> String {
        escape_html(text).replace("\n   ", "\n&nbsp;&nbsp;&nbsp;").replace('\n', "<br>")
    }

    fn styled(&self, style: &Style, inner: String, raw: &str) -> String {
        match style {
            Style::Bold => format!("<strong>{inner}</strong>"),
            Style::Italic => format!("<em>{inner}</em>"),
            Style::Strike => format!("<del>{inner}</del>"),
            Style::Code => format!("<code>{}</code>", escape_html(raw)),
            Style::CodeBlock { language } => {
                let class = language.as_ref().map(|name| format!(" class=\"language-{name}\"")).unwrap_or_default();
                format!("<pre><code{class}>{}</code></pre>", escape_html(raw))
            }
            Style::Link { url } => format!("<a href=\"{}\">{inner}</a>", escape_html(&link_address(url))),
            Style::Quote => format!("<blockquote>{inner}</blockquote>"),
        }
    }
}
