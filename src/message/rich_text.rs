//! Formatted text as what the reader sees plus styled ranges over it, so that nothing ever needs escaping.

use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RichText {
    pub text: String,
    pub spans: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    /// Bytes of the text, on character boundaries.
    pub range: Range<usize>,
    pub style: Style,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Style {
    Bold,
    Italic,
    Strike,
    Code,
    CodeBlock { language: Option<String> },
    Link { url: String },
    Quote,
}

/// What one message can hold.
#[derive(Clone, Copy, Debug)]
pub struct TextLimit {
    /// In UTF-16, unless the platform counts otherwise.
    pub units: usize,
    pub styles: usize,
}

impl RichText {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), spans: Vec::new() }
    }

    pub fn push_styled(&mut self, text: &str, style: Style) {
        let start = self.text.len();
        self.text.push_str(text);
        self.style_from(start, style);
    }

    /// Styles everything from `start` to the present end.
    pub fn style_from(&mut self, start: usize, style: Style) {
        if start < self.text.len() {
            self.spans.push(Span { range: start..self.text.len(), style });
        }
    }

    pub fn append(&mut self, other: &Self) {
        let shift = self.text.len();
        self.text.push_str(&other.text);
        let shifted = |span: &Span| Span { range: span.range.start + shift..span.range.end + shift, ..span.clone() };
        self.spans.extend(other.spans.iter().map(shifted));
    }

    /// The text without styles, each link's address following its label.
    pub fn unstyled(&self) -> String {
        let mut links: Vec<_> = self.links().collect();
        links.sort_by_key(|(range, _)| range.end);
        let (mut out, mut done) = (String::new(), 0);
        for (range, url) in links {
            out.push_str(self.text.get(done..range.end).unwrap_or_default());
            out.push_str(&format!(" ({url})"));
            done = range.end;
        }
        out + self.text.get(done..).unwrap_or_default()
    }

    pub fn links(&self) -> impl Iterator<Item = (&Range<usize>, &str)> {
        self.spans.iter().filter_map(|span| match &span.style {
            Style::Link { url } => Some((&span.range, url.as_str())),
            _ => None,
        })
    }
}
