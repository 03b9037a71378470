//! Words a match that failed, so that the next try can succeed.

use crate::message::text::excerpt;

const PLACES_NAMED: usize = 10;
const LINES_SHOWN: usize = 12;
const LINES_COMPARED: usize = 50_000;
const LONGEST_LINE: usize = 200;
const LEAST_LIKENESS: f64 = 0.5;

pub fn ambiguous(lines: impl ExactSizeIterator<Item = usize>) -> String {
    let count = lines.len();
    let named: Vec<String> = lines.take(PLACES_NAMED).map(|line| line.to_string()).collect();
    format!("matches {count} places, at lines {}{}.", named.join(", "), if count > PLACES_NAMED { ", …" } else { "" })
}

/// Shows the part of the text that is most like what was wanted.
pub fn missing(text: &str, wanted: &str) -> String {
    let short = |line: &str| excerpt(line.trim(), LONGEST_LINE);
    let telling = wanted.lines().map(short).enumerate().max_by_key(|(_, line)| line.len());
    let (above, telling) = telling.unwrap_or_default();
    let scored =
        text.lines().take(LINES_COMPARED).map(|line| strsim::sorensen_dice(&short(line), &telling)).enumerate();
    let best = scored.filter(|(_, score)| *score >= LEAST_LIKENESS).min_by(|a, b| b.1.total_cmp(&a.1));
    let Some((best, _)) = best else { return "was not found, nor anything like it. Read the file again.".into() };
    let lines = (1..).zip(text.lines()).skip(best.saturating_sub(above.min(LINES_SHOWN / 2)));
    let lines = lines.take(wanted.lines().count().min(LINES_SHOWN));
    let shown: String = lines.map(|(number, line)| format!("\n{number}|{}", excerpt(line, LONGEST_LINE))).collect();
    format!("was not found. White space counts. The nearest text is:{shown}")
}
