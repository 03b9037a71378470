//! Other programs' config files, read as plain values. A missing file reads as an empty one.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::{edit, files, secrets, yaml};
use crate::message::Problem;

const FIX: &str = "correct the file, and import again";

/// Each `${KEY}` stays as it is written.
pub fn read_yaml(path: &Path) -> Result<Value, Problem> {
    let text = yaml::read(path)?;
    match edit::as_written(&text) {
        Some(document @ (Value::Object(_) | Value::Null)) => Ok(merged(document)),
        _ => {
            let line = serde_yaml::from_str::<Value>(&text).err().and_then(|error| error.location());
            Err(unreadable(path, line.map(|at| at.line()), "YAML keys and values"))
        }
    }
}

/// JSON, or JSON5.
pub fn read_json(path: &Path) -> Result<Value, Problem> {
    match files::read_text(path)?.as_str() {
        text if text.trim().is_empty() => Ok(Value::Null),
        text => json5::from_str(text).map_err(|error| unreadable(path, error.position().map(|at| at.line + 1), "JSON")),
    }
}

/// As the usual dotenv libraries do, it fills in `${KEY}` from earlier lines. Blank values are left out.
pub fn read_env(path: &Path) -> Result<BTreeMap<String, String>, Problem> {
    let mut values = BTreeMap::new();
    for entry in secrets::entries(path, &secrets::read_env(path)?)? {
        values.insert(entry.key, filled_in(entry.value.trim(), &values));
    }
    values.retain(|_, value| !value.is_empty());
    Ok(values)
}

/// A `${KEY}` that has no value stays.
pub fn filled_in(text: &str, values: &BTreeMap<String, String>) -> String {
    values.iter().fold(text.to_owned(), |text, (key, value)| text.replace(&format!("${{{key}}}"), value))
}

/// Applies YAML's `<<` keys.
fn merged(value: Value) -> Value {
    let Value::Object(entries) = value else { return value };
    let mut entries: serde_json::Map<_, _> = entries.into_iter().map(|(key, value)| (key, merged(value))).collect();
    let bases = match entries.shift_remove("<<") {
        Some(Value::Array(bases)) => bases,
        base => Vec::from_iter(base),
    };
    for (key, value) in bases.iter().filter_map(Value::as_object).flatten() {
        entries.entry(key).or_insert_with(|| value.clone());
    }
    entries.into()
}

/// The parser's own words could quote a secret.
fn unreadable(path: &Path, line: Option<usize>, format: &str) -> Problem {
    let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
    Problem::new(format!("{}{line}: it cannot be read as {format}", path.display()), FIX)
}
