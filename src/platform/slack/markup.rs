//! Text both ways. mrkdwn cannot escape a `*`, `_` or `~`, so a message also goes as a rich text block, as those from
//! Slack's own apps do. The block is what is shown, and the mrkdwn is for notifications and search.

use std::ops::Range;

use serde_json::{Value, json};

use crate::message::{RichText, Style};
use crate::platform::kit::markup::{Dialect, each_line, escape_html, link_address, marked};
use crate::platform::team::{Me, Piece};

const SECTION: &str = "rich_text_section";
const PREFORMATTED: &str = "rich_text_preformatted";

pub struct Mrkdwn;

impl Dialect for Mrkdwn {
    fn text(&self, text: &str) -> String {
        escape_html(text)
    }

    fn styled(&self, style: &Style, inner: String, raw: &str) -> String {
        match style {
            Style::Bold => marked("*", &inner),
            Style::Italic => marked("_", &inner),
            Style::Strike => marked("~", &inner),
            Style::Code => format!("`{}`", escape_html(raw)),
            Style::CodeBlock { .. } => format!("```\n{}\n```", escape_html(raw)),
            Style::Link { url } if is_address(url) => format!("<{}|{inner}>", escape_html(&link_address(url))),
            Style::Link { .. } => inner,
            Style::Quote => each_line("> ", &inner),
        }
    }
}

/// Anything else between angle brackets could be a mention.
fn is_address(url: &str) -> bool {
    ["https://", "http://", "mailto:"].iter().any(|scheme| url.starts_with(scheme))
}

pub fn block(rich: &RichText) -> Value {
    let styles_at = |at: usize| rich.spans.iter().filter(move |span| span.range.contains(&at)).map(|span| &span.style);
    let container_at = |at: usize| match styles_at(at).any(|style| matches!(style, Style::CodeBlock { .. })) {
        true => PREFORMATTED,
        false if styles_at(at).any(|style| *style == Style::Quote) => "rich_text_quote",
        false => SECTION,
    };
    let mut cuts = Vec::from_iter(rich.spans.iter().flat_map(|span| [span.range.start, span.range.end]));
    cuts.extend([0, rich.text.len()]);
    cuts.sort_unstable();
    cuts.dedup();
    let runs: Vec<Range<usize>> = cuts.iter().zip(cuts.iter().skip(1)).map(|(start, end)| *start..*end).collect();
    let mut containers = Vec::new();
    for runs in runs.chunk_by(|a, b| container_at(a.start) == container_at(b.start)) {
        let (mut elements, mut kind) = (Vec::new(), SECTION);
        for (number, run) in (1..).zip(runs) {
            // A container has lines of its own.
            let text = rich.text.get(run.clone()).unwrap_or_default();
            let text = if number == 1 { text.trim_start_matches('\n') } else { text };
            let text = if number == runs.len() { text.trim_end_matches('\n') } else { text };
            kind = container_at(run.start);
            elements.extend(inline(text, &Vec::from_iter(styles_at(run.start))));
        }
        containers.extend((!elements.is_empty()).then(|| json!({"type": kind, "elements": elements})));
    }
    json!({"type": "rich_text", "elements": containers})
}

fn inline(text: &str, styles: &[&Style]) -> Vec<Value> {
    let (mut marks, mut link, mut is_code) = (serde_json::Map::new(), None, false);
    for style in styles {
        is_code |= matches!(style, Style::Code | Style::CodeBlock { .. });
        let mark = match style {
            Style::Bold => "bold",
            Style::Italic => "italic",
            Style::Strike => "strike",
            Style::Code => "code",
            Style::Link { url } => {
                link = Some(url.as_str()).filter(|url| is_address(url));
                continue;
            }
            Style::CodeBlock { .. } | Style::Quote => continue,
        };
        marks.insert(mark.into(), true.into());
    }
    let element = |(text, link): (&str, Option<&str>)| {
        let mut element = match link {
            Some(url) => json!({"type": "link", "url": link_address(url), "text": text}),
            None => json!({"type": "text", "text": text}),
        };
        if !marks.is_empty() {
            element["style"] = marks.clone().into();
        }
        element
    };
    let parts = if is_code || link.is_some() { vec![(text, link)] } else { with_bare_links(text) };
    parts.into_iter().filter(|(text, _)| !text.is_empty()).map(element).collect()
}

/// In a block, Slack makes no link of an address by itself.
fn with_bare_links(mut text: &str) -> Vec<(&str, Option<&str>)> {
    let mut parts = Vec::new();
    while let Some(start) = ["https://", "http://"].iter().filter_map(|scheme| text.find(scheme)).min() {
        let (before, rest) = text.split_at(start);
        let word = rest.split(|c: char| !c.is_ascii_graphic() || "<>\"".contains(c)).next().unwrap_or(rest);
        let url = word.trim_end_matches(|c| ".,;:!?'".contains(c) || (c == ')' && !word.contains('(')));
        parts.extend([(before, None), (url, Some(url).filter(|url| url::Url::parse(url).is_ok()))]);
        text = rest.strip_prefix(url).unwrap_or_default();
    }
    parts.push((text, None));
    parts
}

/// Slack has turned each mention and link into `<target|label>`, and escaped every other angle bracket.
pub fn pieces(mut text: &str, me: &Me) -> Vec<Piece> {
    let plain = |text: &str| Piece::Text(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"));
    let mut pieces = Vec::new();
    while let Some((before, rest)) = text.split_once('<')
        && let Some((inside, after)) = rest.split_once('>')
    {
        let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
        let piece = match target.split_at_checked(1) {
            Some(("@", id)) if id == me.id => Piece::ThisBot,
            Some(("@", id)) => Piece::Person(id.to_owned()),
            Some(("#", _)) if !label.is_empty() => plain(&format!("#{label}")),
            Some(("!", name)) if label.is_empty() => plain(&format!("@{name}")),
            Some(("!", _)) => plain(label),
            _ if label.is_empty() => plain(target),
            _ if target.split_once(':').is_some_and(|(_, bare)| bare.trim_start_matches('/') == label)
                || target == label =>
            {
                plain(label)
            }
            _ => plain(&format!("{label} ({target})")),
        };
        pieces.extend([plain(before), piece]);
        text = after;
    }
    pieces.push(plain(text));
    pieces
}
