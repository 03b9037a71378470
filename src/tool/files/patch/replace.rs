//! Replaces a string in a text, whichever way the lines of either end. All else keeps its bytes.

use super::misses;
use crate::tool::ToolError;
use crate::tool::files::text::line_ending;

const LARGEST_RESULT: usize = 40_000_000;

pub fn apply(text: &str, old: &str, new: &str, all: bool) -> Result<String, ToolError> {
    let [plain, old, new] = [text, old, new].map(|text| text.replace("\r\n", "\n"));
    if old.is_empty() || old == new {
        return Err(ToolError("`old_string` must be neither empty nor the same as `new_string`".into()));
    }
    let starts: Vec<usize> = plain.match_indices(&old).map(|(start, _)| start).collect();
    if starts.is_empty() {
        return Err(ToolError(format!("`old_string` {}", misses::missing(&plain, &old))));
    }
    if starts.len() > 1 && !all {
        let lines = starts.iter().map(|start| plain.bytes().take(*start).filter(|byte| *byte == b'\n').count() + 1);
        let places = misses::ambiguous(lines);
        return Err(ToolError(format!("`old_string` {places} Give more text around it, or set replace_all.")));
    }
    if starts.len().saturating_mul(new.len()) > LARGEST_RESULT {
        return Err(ToolError(format!("it would grow by more than {} MB", LARGEST_RESULT / 1_000_000)));
    }
    // Where `plain` lacks a carriage return, so that its offsets can be turned into those of `text`.
    let dropped: Vec<usize> = (0..).zip(text.match_indices("\r\n")).map(|(earlier, (at, _))| at - earlier).collect();
    let in_text = |offset: usize| offset + dropped.partition_point(|at| *at < offset);
    let kept_from = [0].into_iter().chain(starts.iter().map(|start| in_text(start + old.len())));
    let kept_to = starts.iter().map(|start| in_text(*start)).chain([text.len()]);
    let kept: Vec<&str> = kept_from.zip(kept_to).filter_map(|(from, to)| text.get(from..to)).collect();
    Ok(kept.join(&new.replace('\n', line_ending(text))))
}
