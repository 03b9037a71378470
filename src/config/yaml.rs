//! Reading and editing `config.yaml`. Invariant: no other module knows the YAML libraries.

use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::{Keys, Secrets, dotenv, files, mask};
use crate::message::Problem;

/// Far above any real config, and low enough that parsing stays instant.
const LARGEST_FILE: usize = 4 << 20;

#[derive(Clone)]
pub struct ConfigFile {
    path: PathBuf,
    /// With `${KEY}` filled in. Never written back.
    text: String,
}

impl ConfigFile {
    pub(super) fn load(path: PathBuf, keys: &Keys, secrets: &Secrets) -> Result<Self, Problem> {
        let mut file = Self { text: read(&path)?, path };
        if file.text.len() > LARGEST_FILE {
            return Err(file.problem(None, "the file is larger than 4 MiB"));
        }
        file.text = file.expanded(secrets)?;
        keys.check(file.document()).map_err(|error| file.explain(&error))?;
        Ok(file)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Parses the value at `keys` straight from the text, which keeps ids as written and errors on their lines.
    pub fn section<T: DeserializeOwned>(&self, keys: &[&str]) -> Result<Option<T>, Problem> {
        At(keys, PhantomData).deserialize(self.document()).map_err(|error| self.explain(&error))
    }

    /// Blames the value at `keys`, for a fault that parsing alone could not see.
    pub fn blame(&self, keys: &[&str], fault: &str) -> Problem {
        // No config value parses as `()`, and the error knows where it stands.
        let line = At::<()>(keys, PhantomData).deserialize(self.document()).err().and_then(|error| error.location());
        self.problem(line.map(|at| at.line()), &format!("{}: {fault}", keys.join(".")))
    }

    /// A top-level value with its `${KEY}` left as they are.
    pub fn as_written(&self, key: &str) -> Option<Value> {
        serde_yaml::from_str::<Value>(&read(&self.path).ok()?).ok()?.get(key).cloned()
    }

    /// Sets top-level keys in the file on disk, keeping the rest of it, comments and `${KEY}` included.
    pub fn save(&self, changes: &[(&str, Value)]) -> Result<(), Problem> {
        let mut text = read(&self.path)?;
        for (key, value) in changes {
            text = with_key(&text, key, value).ok_or_else(|| {
                self.problem(None, &format!("cannot set `{key}: {value}` without disturbing the rest"))
            })?;
        }
        files::replace_text(&self.path, &text)
    }

    fn document(&self) -> serde_yaml::Deserializer<'_> {
        serde_yaml::Deserializer::from_str(&self.text)
    }

    fn expanded(&self, secrets: &Secrets) -> Result<String, Problem> {
        let mut text = String::with_capacity(self.text.len());
        for (index, line) in self.text.lines().enumerate() {
            let mut rest = line;
            while let Some((before, key, after)) = next_reference(rest) {
                let fault = |fault: &str| self.problem(Some(index + 1), &format!("${{{key}}} {fault}"));
                let value = secrets.for_config(key).ok_or_else(|| fault("is not set in .env"))?;
                if value.contains(['\n', '"', '\'', '\\', '#', '{', '}']) || value.contains(": ") {
                    return Err(fault("holds characters that YAML would read as syntax"));
                }
                text.extend([before, value]);
                rest = after;
            }
            text.extend([rest, "\n"]);
        }
        Ok(text)
    }

    fn explain(&self, error: &serde_yaml::Error) -> Problem {
        let (mut message, at) = (error.to_string(), error.location());
        if let Some(at) = &at {
            message = message.replacen(&format!(" at line {} column {}", at.line(), at.column()), "", 1);
            let line = self.text.lines().nth(at.line().saturating_sub(1)).unwrap_or_default();
            let start = line.trim_start_matches([' ', '-']);
            let hints = [
                (start.starts_with('\t'), "; indent with spaces, not tabs"),
                (start.starts_with("```"), "; remove the ``` lines"),
                (start.starts_with('@'), "; use a numeric id, or put quotation marks round a value that begins with @"),
                (message.contains("expected ':'"), "; put a space after each key's colon"),
                (message.contains("map, expected a single value"), "; write an id with no space after its colon"),
            ];
            message.extend(hints.iter().find(|(applies, _)| *applies).map(|(_, hint)| *hint));
        }
        self.problem(at.map(|at| at.line()), &message)
    }

    fn problem(&self, line: Option<usize>, fault: &str) -> Problem {
        let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
        let cause = format!("{}{line}: {}", self.path.display(), mask(fault));
        Problem::new(cause, "edit the file; config.example.yaml shows every key")
    }
}

/// Text copied from a web page brings no-break spaces, which YAML does not count as spaces.
fn read(path: &Path) -> Result<String, Problem> {
    Ok(files::read_text(path)?.replace('\u{a0}', " "))
}

/// Parses a data file that is compiled into the program.
pub fn parse_embedded<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_yaml::from_str(text).map_err(|error| error.to_string())
}

/// The first `${KEY}` outside a comment, with what stands before and after it.
fn next_reference(line: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = line.split_once("${")?;
    let (key, after) = rest.split_once('}')?;
    let in_comment = before.trim_start().starts_with('#') || before.contains(" #");
    (!in_comment && dotenv::is_name(key)).then_some((before, key, after))
}

/// Replaces one top-level entry by its lines, and proves by parsing that nothing else changed.
fn with_key(text: &str, key: &str, value: &Value) -> Option<String> {
    if let Ok(Value::Object(mut entries)) = serde_json::from_str(text) {
        entries.insert(key.to_owned(), value.clone());
        return Some(format!("{:#}\n", Value::Object(entries)));
    }
    let parse = |text: &str| serde_yaml::from_str::<serde_yaml::Mapping>(&without_braces(text));
    let entry = serde_yaml::to_string(&serde_json::json!({ key: value })).ok()?;
    let mut lines: Vec<&str> = text.lines().collect();
    let first = lines.iter().position(|line| line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':')));
    let old = first.map_or(lines.len()..lines.len(), |first| {
        let is_filler = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
        let body = lines.iter().enumerate().skip(first + 1).filter(|(_, line)| !is_filler(line));
        let last = body.take_while(|(_, line)| line.starts_with([' ', '-', ']', '}'])).last();
        first..last.map_or(first, |(last, _)| last) + 1
    });
    lines.splice(old, entry.lines());
    let edited = lines.join("\n") + "\n";
    let mut expected = parse(text).ok()?;
    expected.extend(parse(&entry).ok()?);
    (parse(&edited).ok()? == expected).then_some(edited)
}

/// `[${KEY}]` is not YAML until it is filled in, but `[$KEY]` is.
fn without_braces(text: &str) -> String {
    text.split("${")
        .enumerate()
        .map(|(n, piece)| if n == 0 { piece.into() } else { format!("${}", piece.replacen('}', "", 1)) })
        .collect()
}

struct At<'a, T>(&'a [&'a str], PhantomData<T>);

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for At<'_, T> {
    type Value = Option<T>;

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<Option<T>, D::Error> {
        if self.0.is_empty() { T::deserialize(value).map(Some) } else { value.deserialize_map(self) }
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for At<'_, T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("keys and values")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Option<T>, A::Error> {
        let mut found = None;
        while let Some(key) = entries.next_key::<String>()? {
            match self.0.split_first() {
                Some((wanted, rest)) if *wanted == key => found = entries.next_value_seed(At(rest, PhantomData))?,
                _ => drop(entries.next_value::<IgnoredAny>()?),
            }
        }
        Ok(found)
    }
}
