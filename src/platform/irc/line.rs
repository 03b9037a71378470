//! IRC's lines: reading one, how much fits in one, and styles within one.

use crate::message::Style;
use crate::platform::kit::markup::{Dialect, link_address};

/// With the line's end, and with the sender's name that the server puts first.
const LONGEST_LINE: usize = 512;
pub const LONGEST_NICK: usize = 30;
/// How often `_` is added to a nick that is taken.
pub const SPARE_NICKS: usize = 3;
const LONGEST_USER: usize = 12;
const LONGEST_HOST: usize = 64;
const LONGEST_CHANNEL: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    /// From the `account` tag.
    pub account: Option<String>,
    /// `nick!user@host`, or a server's name.
    pub source: String,
    pub command: String,
    pub parameters: Vec<String>,
}

impl Line {
    pub fn parse(mut rest: &str) -> Self {
        let tags = if rest.starts_with('@') { word(&mut rest) } else { "" };
        let account = tags.trim_start_matches('@').split(';').rev().find_map(|tag| tag.strip_prefix("account="));
        let account = account.filter(|name| !["", "*"].contains(name)).map(unescaped);
        let source = if rest.starts_with(':') { word(&mut rest).trim_start_matches(':') } else { "" };
        let (command, mut parameters) = (word(&mut rest).to_ascii_uppercase(), Vec::new());
        while !rest.is_empty() && !rest.starts_with(':') {
            parameters.push(word(&mut rest).to_owned());
        }
        parameters.extend(rest.strip_prefix(':').map(str::to_owned));
        Self { account, source: source.into(), command, parameters }
    }

    /// Empty where there is none.
    pub fn parameter(&self, index: usize) -> &str {
        self.parameters.get(index).map_or("", String::as_str)
    }

    pub fn last(&self) -> &str {
        self.parameters.last().map_or("", String::as_str)
    }

    pub fn nick(&self) -> &str {
        self.source.split('!').next().unwrap_or_default()
    }

    /// Whether it is an error about this nick or channel.
    pub fn refuses(&self, target: &str) -> bool {
        matches!(self.command.parse::<u16>(), Ok(400..600 | 707 | 716))
            && self.parameter(1).eq_ignore_ascii_case(target)
    }

    pub fn is_pong(&self, token: &str) -> bool {
        self.command == "PONG" && self.last() == token
    }

    /// The answer to a `PING`.
    pub fn pong(&self) -> String {
        format!("PONG :{}", self.last().replace(char::is_control, ""))
    }
}

fn word<'a>(rest: &mut &'a str) -> &'a str {
    let (word, after) = rest.split_once(' ').unwrap_or((rest, ""));
    *rest = after.trim_start_matches(' ');
    word
}

fn unescaped(value: &str) -> String {
    let mut chars = value.chars();
    let next = || match chars.next()? {
        '\\' => chars.next().map(|escaped| match escaped {
            ':' => ';',
            's' => ' ',
            'r' => '\r',
            'n' => '\n',
            _ => escaped,
        }),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}

/// One person, and so no list, pattern or channel.
pub fn is_nick(name: &str) -> bool {
    name.len() <= LONGEST_NICK
        && name.starts_with(|c: char| !c.is_ascii_digit() && c != '-')
        && name.chars().all(|c| c.is_alphanumeric() || "[]\\`_^{|}-".contains(c))
}

pub fn is_channel(name: &str) -> bool {
    name.starts_with(['#', '&'])
        && name.len() <= LONGEST_CHANNEL
        && !name.contains(|c: char| c == ',' || c.is_whitespace() || c.is_control())
}

/// The bytes of text that are sure to arrive whole, after the nick of whoever is being answered.
pub fn room(nick: &str, channels: &[String]) -> usize {
    let source = ":!@".len() + nick.len() + SPARE_NICKS + LONGEST_USER + LONGEST_HOST;
    let target = channels.iter().map(String::len).max().unwrap_or(0) + LONGEST_NICK + ": ".len();
    LONGEST_LINE.saturating_sub(source + " PRIVMSG  :\r\n".len() + target)
}

/// Without colours and other styles.
pub fn unstyled(text: &str) -> String {
    let (mut out, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        let (radix, most) = match c {
            '\x03' => (10, 2),
            '\x04' => (16, 6),
            _ => {
                out.extend(Some(c).filter(|c| !c.is_control() || *c == '\t'));
                continue;
            }
        };
        let digits = |text: &str| text.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let rest = chars.as_str();
        let front = digits(rest);
        let back = rest.get(front..).and_then(|rest| rest.strip_prefix(',')).filter(|_| front > 0).map_or(0, digits);
        chars = rest.get(front + back + usize::from(back > 0)..).unwrap_or_default().chars();
    }
    out
}

/// Styles as control codes. The text's own control characters go: they would end the line, or make it a CTCP request.
pub struct Codes;

impl Dialect for Codes {
    fn text(&self, text: &str) -> String {
        text.replace('\t', "    ").replace(['\r', '\n'], " ").replace(char::is_control, "")
    }

    fn styled(&self, style: &Style, inner: String, raw: &str) -> String {
        let code = match style {
            Style::Bold => '\x02',
            Style::Italic => '\x1d',
            Style::Strike => '\x1e',
            Style::Code | Style::CodeBlock { .. } => '\x11',
            Style::Link { url } if url == raw => return inner,
            Style::Link { url } => return format!("{inner} ({})", link_address(url)),
            Style::Quote => return format!("> {inner}"),
        };
        format!("{code}{inner}{code}")
    }
}
