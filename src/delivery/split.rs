//! Cuts styled text into messages that each fit a limit and each stand alone.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::message::{RichText, Span, Style, TextLimit};

/// Where a cut disturbs least, best first. The cut falls after the mark.
const BREAKS: &[&[&str]] = &[&["\n\n"], &["\n"], &[". ", "! ", "? ", "。", "！", "？"], &[" "]];

/// Only white space at a cut is dropped, and a style that spans one goes on after it.
pub fn split(rich: &RichText, limit: TextLimit) -> Vec<RichText> {
    let mut spans: Vec<&Span> = rich.spans.iter().collect();
    spans.sort_by_key(|span| span.range.start);
    let (mut parts, mut start) = (Vec::new(), 0);
    let (mut upcoming, mut open) = (spans.as_slice(), Vec::<&Span>::new());
    while let Some(rest) = rich.text.get(start..).filter(|rest| !rest.is_empty()) {
        open.retain(|span| span.range.end > start);
        let one_too_many =
            open.iter().chain(upcoming).nth(limit.styles).and_then(|span| span.range.start.checked_sub(start));
        let fitting =
            fitting(one_too_many.filter(|at| *at > 0).and_then(|at| rest.get(..at)).unwrap_or(rest), limit.units);
        let (reached, later) =
            upcoming.split_at(upcoming.partition_point(|span| span.range.start < start + fitting.len()));
        upcoming = later;
        open.extend(reached);
        let length = if fitting.len() == rest.len() { rest.len() } else { best_cut(fitting, rest, start, &open) };
        parts.extend(part(rich, start..start + length, &open));
        start += length;
    }
    parts
}

/// Each line that is not blank, with its share of the styles.
pub fn lines(rich: &RichText) -> Vec<RichText> {
    let (spans, mut end) = (Vec::from_iter(&rich.spans), 0);
    let line = |line: &str| {
        end += line.len();
        part(rich, end - line.len()..end, &spans)
    };
    rich.text.split_inclusive('\n').filter_map(line).collect()
}

/// The longest start of `text` within the limit, and never less than one character.
fn fitting(text: &str, limit: usize) -> &str {
    let mut units = 0;
    let beyond = text.char_indices().find(|(at, c)| {
        units += c.len_utf16();
        units > limit && *at > 0
    });
    beyond.and_then(|(at, _)| text.get(..at)).unwrap_or(text)
}

fn best_cut(fitting: &str, rest: &str, start: usize, spans: &[&Span]) -> usize {
    let is_late = |cut: &usize| *cut > fitting.len() / 2;
    let end = start + fitting.len();
    let cut_block = spans.iter().find(|span| matches!(span.style, Style::CodeBlock { .. }) && span.range.end > end);
    let before_block = cut_block.map(|block| block.range.start.saturating_sub(start)).filter(is_late);
    let after = |mark: &&str| fitting.rfind(mark).map(|at| at + mark.len());
    let at_break = || BREAKS.iter().find_map(|marks| marks.iter().filter_map(after).max().filter(is_late));
    // The character after the limit decides whether the last grapheme is whole.
    let between_graphemes = || {
        let one_more = rest.get(..rest.ceil_char_boundary(fitting.len() + 1))?;
        one_more.grapheme_indices(true).next_back().map(|(at, _)| at).filter(is_late)
    };
    before_block.or_else(at_break).or_else(between_graphemes).unwrap_or(fitting.len())
}

/// None where the range is blank, which platforms refuse to send.
fn part(rich: &RichText, range: Range<usize>, spans: &[&Span]) -> Option<RichText> {
    let whole = rich.text.get(range.clone())?;
    // Leading spaces stay, because they may be a line's indentation.
    let from_first_line = whole.trim_start_matches('\n');
    let text = Some(from_first_line.trim_end()).filter(|text| !text.is_empty())?;
    let start = range.end - from_first_line.len();
    let clip = |at: usize| at.saturating_sub(start).min(text.len());
    let clipped = spans
        .iter()
        .map(|span| Span { range: clip(span.range.start)..clip(span.range.end), style: span.style.clone() });
    Some(RichText { text: text.to_owned(), spans: clipped.filter(|span| !span.range.is_empty()).collect() })
}
