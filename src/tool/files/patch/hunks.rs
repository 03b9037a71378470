//! Applies a patch's hunks to a text. Lines that a hunk does not change keep their bytes.

use std::borrow::Cow;

use super::format::{Hunk, Line};
use super::misses;
use crate::tool::ToolError;
use crate::tool::files::text::line_ending;

pub fn apply(text: &str, hunks: &[Hunk]) -> Result<String, ToolError> {
    let (ending, lacks_last_ending) = (line_ending(text), !text.is_empty() && !text.ends_with('\n'));
    let ended = if lacks_last_ending { Cow::Owned(format!("{text}{ending}")) } else { text.into() };
    let mut lines: Vec<Cow<str>> = ended.split_inclusive('\n').map(Cow::from).collect();
    let mut cursor = 0;
    for (number, hunk) in (1..).zip(hunks) {
        let start = locate(&lines, hunk, cursor).map_err(|why| ToolError(format!("hunk {number} {why}")))?;
        let mut rest = lines.split_off(start).into_iter();
        for line in &hunk.lines {
            match line {
                Line::Kept(_) => lines.extend(rest.next()),
                Line::Removed(_) => drop(rest.next()),
                Line::Added(text) => lines.push(format!("{text}{ending}").into()),
            }
        }
        cursor = lines.len();
        lines.extend(rest);
    }
    if let Some(last) = lines.last_mut().filter(|_| lacks_last_ending) {
        *last = bare(last).to_owned().into();
    }
    Ok(lines.concat())
}

fn bare(line: &str) -> &str {
    line.lines().next().unwrap_or_default()
}

/// The index of the hunk's first line. `cursor` is where the hunk before it ended.
fn locate(lines: &[Cow<str>], hunk: &Hunk, cursor: usize) -> Result<usize, String> {
    let old = hunk.lines.iter().filter_map(|line| match line {
        Line::Kept(text) | Line::Removed(text) => Some(text.as_str()),
        Line::Added(_) => None,
    });
    let old: Vec<&str> = old.collect();
    let has_hint = |line: &Cow<str>| hunk.hint.as_deref().is_some_and(|hint| line.contains(hint));
    let hinted: Vec<usize> = (0..).zip(lines).filter(|(_, line)| has_hint(line)).map(|(index, _)| index).collect();
    let mut starts = match (old.is_empty(), &hunk.hint) {
        (false, _) => places(lines, &old),
        (true, Some(_)) if !hunk.ends_the_file => hinted.iter().map(|index| index + 1).collect(),
        (true, _) => vec![lines.len()],
    };
    let below_hints = hinted.iter().filter_map(|hint| starts.get(starts.partition_point(|start| start < hint)));
    let below_hints: Vec<usize> = below_hints.copied().collect();
    narrow(&mut starts, |start| hunk.ends_the_file && start + old.len() == lines.len());
    narrow(&mut starts, |start| below_hints.binary_search(&start).is_ok());
    narrow(&mut starts, |start| start >= cursor);
    match starts[..] {
        [only] => Ok(only),
        [] => {
            let wanted = if old.is_empty() { hunk.hint.clone().unwrap_or_default() } else { old.join("\n") };
            Err(misses::missing(&lines.concat(), &wanted))
        }
        _ => Err(format!("{} Give more lines around it.", misses::ambiguous(starts.iter().map(|start| start + 1)))),
    }
}

/// Models drop white space at the ends of lines, so it counts only where there is an exact match.
fn places(lines: &[Cow<str>], old: &[&str]) -> Vec<usize> {
    let by = |form: fn(&str) -> &str| {
        let fits = |window: &[Cow<str>]| window.iter().zip(old).all(|(line, old)| form(line) == form(old));
        (0..).zip(lines.windows(old.len())).filter(|(_, window)| fits(window)).map(|(start, _)| start).collect()
    };
    let exact: Vec<usize> = by(bare);
    if exact.is_empty() { by(str::trim_end) } else { exact }
}

/// Keeps the places that a clue points to, if it points to any.
fn narrow(starts: &mut Vec<usize>, is_meant: impl Fn(usize) -> bool) {
    if starts.iter().any(|start| is_meant(*start)) {
        starts.retain(|start| is_meant(*start));
    }
}
