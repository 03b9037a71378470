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
    let lines: Vec<String> = text.lines().map(str::to_owned).collect();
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
    let expected = without_empties(expected);
    // What looks like a comment may be a line of a text, and then it goes with that text.
    [with_comments(&new, &lines[old.clone()]), new].into_iter().find_map(|new| {
        let edited = [&lines[..old.start], &new, &lines[old.end..]].concat().join("\n") + "\n";
        (without_empties(as_written(&edited)?) == expected).then_some(edited)
    })
}

/// A rewritten entry, with the comments that stood above and beside each item that it still has.
fn with_comments(new: &[String], old: &[String]) -> Vec<String> {
    let Some((head, rest)) = new.split_first() else { return Vec::new() };
    if old.first().is_some_and(|line| value_of(line).starts_with(['|', '>'])) {
        return new.to_vec();
    }
    let below_head = old.get(1..).unwrap_or_default();
    let mut items: Vec<_> = below_head.split_inclusive(|line| !is_filler(line)).filter_map(<[_]>::split_last).collect();
    let mut take = |item: &str| {
        let at = items.iter().position(|(line, _)| item_of(line) == item_of(item))?;
        let (line, above) = items.remove(at);
        Some((above.to_vec(), comment_of(line)))
    };
    let mut lines = Vec::new();
    // Items that now share the first line, as in `1002, 1003`, have their comments above it.
    for item in value_of(head).split(',') {
        let (above, beside) = take(item).unwrap_or_default();
        lines.extend(above);
        lines.extend(beside.map(|comment| format!("{:1$}# {2}{comment}", "", indent_of(head), item_of(item))));
    }
    lines.push(head.clone());
    for line in rest {
        let (above, beside) = take(line).unwrap_or_default();
        lines.extend(above);
        lines.push(format!("{line}{}", beside.unwrap_or_default()));
    }
    lines
}

/// What a line says, however it is listed and quoted.
fn item_of(line: &str) -> String {
    let item = without_comment(line).trim();
    item.strip_prefix("- ").unwrap_or(item).trim_matches([' ', ',', '[', ']']).replace(['"', '\''], "")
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
    without_comment(line).split_once(':').map_or("", |(_, value)| value.trim())
}

pub fn without_comment(line: &str) -> &str {
    comment_of(line).and_then(|comment| line.strip_suffix(comment)).unwrap_or(line)
}

/// With the spaces before it.
fn comment_of(line: &str) -> Option<&str> {
    let (mut quote, mut chars) = (None, line.char_indices());
    while let Some((at, c)) = chars.next() {
        let before = line.get(..at)?.trim_end();
        match (quote, c) {
            (None, '#') if at == 0 || before.len() < at => return line.get(before.len()..),
            // An apostrophe within a word opens nothing, and a doubled one opens again what it has closed.
            (None, '"' | '\'') if before.is_empty() || before.ends_with([':', '-', ',', '[', '{', c]) => {
                quote = Some(c)
            }
            (Some('"'), '\\') => drop(chars.next()),
            (Some(open), _) if open == c => quote = None,
            _ => {}
        }
    }
    None
}
