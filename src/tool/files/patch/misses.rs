//! Words a match that failed, so that the next try can succeed.

use crate::message::text::excerpt;

const PLACES_NAMED: usize = 10;
const LINES_SHOWN: usize = 30;
const LINES_SEARCHED: usize = 50_000;
const LINES_COMPARED: usize = 4;
const CHARACTERS_COMPARED: usize = 80;
const LONGEST_LINE: usize = 200;
const LEAST_LIKENESS: f64 = 0.7;

pub fn ambiguous(lines: impl ExactSizeIterator<Item = usize>) -> String {
    let count = lines.len();
    let named: Vec<String> = lines.take(PLACES_NAMED).map(|line| line.to_string()).collect();
    format!("matches {count} places, at lines {}{}.", named.join(", "), if count > PLACES_NAMED { ", …" } else { "" })
}

/// Shows the part of the text that is most like what was wanted.
pub fn missing(text: &str, wanted: &str) -> String {
    let gist = |line: &str| excerpt(line.trim(), CHARACTERS_COMPARED);
    let lines: Vec<String> = text.lines().take(LINES_SEARCHED).map(gist).collect();
    let opening: Vec<String> = wanted.lines().take(LINES_COMPARED).map(gist).collect();
    let likeness = |start: usize| {
        let scores = lines.iter().skip(start).zip(&opening).map(|(line, wanted)| strsim::jaro(line, wanted));
        (start, scores.sum::<f64>() / opening.len() as f64)
    };
    let alike = (0..lines.len()).map(likeness).filter(|(_, score)| *score >= LEAST_LIKENESS);
    let Some((best, _)) = alike.min_by(|a, b| b.1.total_cmp(&a.1)) else {
        return "was not found, nor anything like it. Read the file again.".into();
    };
    let lines = (1..).zip(text.lines()).skip(best).take(wanted.lines().count().min(LINES_SHOWN));
    let shown: String = lines.map(|(number, line)| format!("\n{number}|{}", excerpt(line, LONGEST_LINE))).collect();
    format!("was not found. White space counts. The nearest text is:{shown}")
}
