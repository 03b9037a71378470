//! Markdown as lines, while it is still being written. What can no longer change is given out once, for the scrollback.

use pulldown_cmark::{Event, Options, Parser};
use unicode_width::UnicodeWidthStr;

use super::line::{Line, Look};
use super::screen::Size;
use crate::delivery::render_within;
use crate::message::{RichText, Style};

#[derive(Default)]
pub struct Stream {
    /// From the start of the block that is being written.
    open: String,
    /// How many lines of `open` have been given out.
    given: usize,
    /// The source before `open`.
    closed: String,
}

impl Stream {
    pub fn push(&mut self, delta: &str) {
        self.open.push_str(delta);
    }

    pub fn has_begun(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn has_given_any(&self) -> bool {
        self.given > 0 || !self.closed.is_empty()
    }

    /// The lines that are now final, and those that may still change. Each block opens with an empty line.
    /// Of a block with more than `room` lines, the first are taken as final.
    pub fn advance(&mut self, room: usize) -> (Vec<Line>, Vec<Line>) {
        let mut settled = Vec::new();
        let last = last_block(&self.open);
        if last > 0 {
            let finished: String = self.open.drain(..last).collect();
            settled = lines(&finished, std::mem::take(&mut self.given));
            self.closed += &finished;
        }
        let mut live = lines(&self.open, self.given);
        // Code stays as it is written, while any later row may change a table's layout.
        let kept = match self.open.trim_start() {
            code if code.starts_with("```") && code.matches("```").count() == 1 => 2,
            table if !table.starts_with("```") && table.contains('|') => usize::MAX,
            _ => room.max(2),
        };
        let surplus = live.len().saturating_sub(kept);
        settled.extend(live.drain(..surplus));
        self.given += surplus;
        (settled, live)
    }

    /// What is left to show of `whole`. None if that is not how the stream began.
    pub fn rest_of(&self, whole: &str) -> Option<Vec<Line>> {
        let rest = whole.trim_start().strip_prefix(self.closed.trim())?;
        let rest = if self.closed.is_empty() { whole } else { rest };
        let kept = self.open.trim().rsplit_once('\n').map_or("", |(whole_lines, _)| whole_lines);
        (self.given == 0 || rest.trim_start().starts_with(kept)).then(|| lines(rest, self.given))
    }

    pub fn rest(&self) -> Vec<Line> {
        lines(&self.open, self.given)
    }
}

/// Where the last top-level block starts. An unfinished line is not judged, since it may yet become anything.
fn last_block(source: &str) -> usize {
    let whole_lines = source.rsplit_once('\n').map_or("", |(lines, _)| lines);
    let (mut depth, mut starts) = (0, Vec::new());
    for (event, range) in Parser::new_ext(whole_lines, Options::ENABLE_TABLES).into_offset_iter() {
        if depth == 0 {
            starts.push(range.start);
        }
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    let before = starts.iter().skip(1).next_back().and_then(|start| source.get(..*start));
    before.and_then(|before| before.rfind('\n')).map_or(0, |end| end + 1)
}

pub fn lines(source: &str, skipped: usize) -> Vec<Line> {
    if source.trim().is_empty() {
        return Vec::new();
    }
    let (rich, mut start) = (render_within(source, Size::now().columns), 0);
    let placed = rich.text.split('\n').map(|text| {
        start += text.len() + 1;
        Some((start - text.len() - 1, text))
    });
    let all = std::iter::once(None).chain(placed).skip(skipped);
    all.map(|placed| placed.map_or_else(Line::default, |(start, text)| line(&rich, start, text))).collect()
}

fn line(rich: &RichText, start: usize, text: &str) -> Line {
    let end = start + text.len();
    let spans: Vec<_> = rich.spans.iter().filter(|span| span.range.start <= end && span.range.end > start).collect();
    let is_quoted = spans.iter().any(|span| span.style == Style::Quote);
    let mut line = if is_quoted { Line::barred() } else { Line::default() };
    line.is_verbatim = spans.iter().any(|span| matches!(span.style, Style::CodeBlock { .. }));
    line.hang += if line.is_verbatim { 0 } else { hang(text) };

    let edges = spans.iter().flat_map(|span| [span.range.start, span.range.end]).chain([start, end]);
    let mut edges: Vec<usize> = edges.map(|edge| edge.clamp(start, end)).collect();
    edges.sort_unstable();
    edges.dedup();
    for (&from, &to) in edges.iter().zip(edges.iter().skip(1)) {
        let over = || spans.iter().filter(|span| span.range.contains(&from));
        let look = over().fold(Look::PLAIN, |all, span| all.and(look(&span.style)));
        line = line.with(rich.text.get(from..to).unwrap_or_default(), look);
        for span in over().filter(|span| span.range.end == to) {
            if let Style::Link { url } = &span.style {
                line = line.with(&format!(" ({url})"), Look::DIM);
            }
        }
    }
    line
}

/// The width of a line's indent and bullet.
fn hang(text: &str) -> usize {
    let is_bullet =
        |word: &&str| *word == "•" || word.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u32>().is_ok());
    let words = text.trim_start_matches(' ');
    text.len() - words.len() + words.split(' ').next().filter(is_bullet).map_or(0, |bullet| bullet.width() + 1)
}

fn look(style: &Style) -> Look {
    match style {
        Style::Bold => Look::BOLD,
        Style::Italic | Style::Quote => Look::ITALIC,
        Style::Strike => Look::STRIKE,
        Style::Code | Style::CodeBlock { .. } => Look::CYAN,
        Style::Link { .. } => Look::UNDERLINE,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_ends_as_the_whole_text_would_however_it_is_cut() {
        let source = "# Title\n\nSome **bold 漢字** and [a link](https://example.org).\n\n1. one\n\n2. two\n   - in\n\n\
            ```rust\nfn a() {\n\n    b();\n}\n```\nAfter.\n\n| a | b |\n|---|---|\n| 1 | 2 |\n| 333 | 4 |\n\n> said\n\n\
            ```\n1\n2\n3\n4\n5\n6\n```\n";
        let written = |lines: &[Line]| lines.iter().map(|line| line.written(true)).collect::<Vec<_>>();
        let characters: Vec<char> = source.chars().collect();
        for (size, room) in (1..20).flat_map(|size| [(size, 3), (size, 50)]) {
            let (mut stream, mut shown) = (Stream::default(), Vec::new());
            for delta in characters.chunks(size) {
                stream.push(&String::from_iter(delta));
                shown.extend(stream.advance(room).0);
            }
            assert!(stream.has_given_any() && stream.rest_of("Something else").is_none());
            shown.extend(stream.rest_of(source).unwrap());
            assert_eq!(written(&shown), written(&lines(source, 0)), "{size} at a time, room for {room}");
        }
    }
}
