//! Changes one entry of a YAML text by its lines, so that the rest keeps its comments and its `${KEY}`.

use std::ops::Range;

use serde_json::{Value, json};

/// Null removes the entry. None if parsing does not prove that nothing else changed.
pub fn with_value(text: &str, path: &[&str], value: &Value) -> Option<String> {
    if let Ok(mut document @ Value::Object(_)) = serde_json::from_str(text) {
        set(&mut document, path, value)?;
        return Some(format!("{document:#}\n"));
    }
    let mut expected = as_written(text)?;
    set(&mut expected, path, value)?;
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let (mut within, mut depth) = (0..lines.len(), 0);
    // Goes down for as long as the next key has lines of its own, and rewrites the entry where that ends.
    let (old, indent) = loop {
        let indent = lines[within.clone()].iter().find(|line| !is_filler(line)).map_or(0, |line| indent_of(line));
        let Some(entry) = entry(&lines, within.clone(), indent, path[depth]) else {
            break (within.end..within.end, indent);
        };
        let first_child = lines[entry.start + 1..entry.end].iter().find(|line| !is_filler(line));
        let is_block = value_of(&lines[entry.start]).is_empty()
            && first_child.is_some_and(|line| !line.trim_start().starts_with(['-', '{', '[']));
        if depth + 1 == path.len() || !is_block {
            break (entry, indent);
        }
        (within, depth) = (entry.start + 1..entry.end, depth + 1);
    };
    let new = path[..=depth].iter().try_fold(&expected, |value, key| value.get(key));
    let new = new.map(|new| serde_yaml::to_string(&json!({ path[depth]: new }))).transpose().ok()?.unwrap_or_default();
    let mut new: Vec<String> = new.lines().map(|line| format!("{:indent$}{line}", "")).collect();
    if let Some((first, comment)) = new.first_mut().zip(lines[old.clone()].first().and_then(|line| comment_of(line))) {
        first.push_str(comment);
    }
    lines.splice(old, new);
    let edited = lines.join("\n") + "\n";
    (without_empties(as_written(&edited)?) == without_empties(expected)).then_some(edited)
}

/// The document with each `${KEY}` left as it is, even inside brackets, where it is not YAML until it is filled in.
pub fn as_written(text: &str) -> Option<Value> {
    const MARKS: (&str, &str) = ("$\u{e000}", "\u{e001}");
    let hidden = text.split("${").enumerate().map(|(n, piece)| {
        if n == 0 { piece.to_owned() } else { MARKS.0.to_owned() + &piece.replacen('}', MARKS.1, 1) }
    });
    let document: Value = serde_yaml::from_str(&hidden.collect::<String>()).ok()?;
    serde_json::from_str(&document.to_string().replace(MARKS.0, "${").replace(MARKS.1, "}")).ok()
}

fn set(document: &mut Value, path: &[&str], value: &Value) -> Option<()> {
    let (key, rest) = path.split_first()?;
    if document.is_null() {
        *document = json!({});
    }
    let entries = document.as_object_mut()?;
    match rest {
        [] if value.is_null() => drop(entries.shift_remove(*key)),
        [] => drop(entries.insert((*key).to_owned(), value.clone())),
        _ => set(entries.entry(*key).or_insert(Value::Null), rest, value)?,
    }
    Some(())
}

/// A section whose last key has gone reads as null, and means the same as an empty one.
fn without_empties(value: Value) -> Value {
    match value {
        Value::Object(entries) if entries.is_empty() => Value::Null,
        Value::Object(entries) => entries.into_iter().map(|(key, value)| (key, without_empties(value))).collect(),
        value => value,
    }
}

/// The lines of the entry for `key`, without the comments and blank lines after it.
fn entry(lines: &[String], within: Range<usize>, indent: usize, key: &str) -> Option<Range<usize>> {
    let opens = |line: &String| {
        indent_of(line) == indent
            && line.trim_start().split_once(':').is_some_and(|(name, _)| name.trim_matches(['"', '\'', ' ']) == key)
    };
    let first = within.clone().find(|at| opens(&lines[*at]))?;
    let belongs = |at: &usize| {
        indent_of(&lines[*at]) > indent
            || (indent_of(&lines[*at]) == indent && lines[*at].trim_start().starts_with(['-', ']', '}']))
    };
    let last = (first + 1..within.end).filter(|at| !is_filler(&lines[*at])).take_while(belongs).last();
    Some(first..last.unwrap_or(first) + 1)
}

fn is_filler(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#') || line == "---"
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn value_of(line: &str) -> &str {
    let line = comment_of(line).and_then(|comment| line.strip_suffix(comment)).unwrap_or(line);
    line.split_once(':').map_or("", |(_, value)| value.trim())
}

/// With the spaces before it.
fn comment_of(line: &str) -> Option<&str> {
    let is_outside_quotes = |before: &&str| before.matches('"').count().is_multiple_of(2);
    let before = line.match_indices(" #").filter_map(|(at, _)| line.get(..at)).find(is_outside_quotes)?;
    line.get(before.trim_end().len()..)
}
