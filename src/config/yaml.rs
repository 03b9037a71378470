//! Reading and editing `config.yaml`. Invariant: no module outside `config` knows the YAML library.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::{Keys, Secrets, dotenv, edit, files, mask, plugins};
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
    pub(super) fn parse(path: PathBuf, text: String, keys: &Keys, secrets: &Secrets) -> Result<Self, Problem> {
        let mut file = Self { text, path };
        if file.text.len() > LARGEST_FILE {
            return Err(file.problem(None, "the file is larger than 4 MiB"));
        }
        file.text = file.expanded(secrets)?;
        // A fault in this section is reported when the settings are parsed.
        let listed = file.text.contains("plugins").then(|| file.section(&["plugins"]).ok().flatten()).flatten();
        let widened = listed.map(|listed| plugins::with_platform_keys(keys, &listed));
        widened.as_ref().unwrap_or(keys).check(file.document()).map_err(|error| file.explain(&error))?;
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

    /// A value with its `${KEY}` left as they are.
    pub fn as_written(&self, key: &str) -> Option<Value> {
        setting(&self.path, key).ok().filter(|value| !value.is_null())
    }

    pub fn save(&self, changes: &[(&str, Value)]) -> Result<(), Problem> {
        save_settings(&self.path, changes)
    }

    /// Changes whenever a top-level entry other than `ignored` does.
    pub fn digest_without(&self, ignored: &[&str], digest: &mut impl Hasher) {
        let mut entries: serde_yaml::Mapping = serde_yaml::from_str(&self.text).unwrap_or_default();
        entries.retain(|key, _| key.as_str().is_none_or(|key| !ignored.contains(&key)));
        entries.hash(digest);
    }

    /// Changes whenever the value at `path` does.
    pub fn digest_of(&self, path: &[&str], digest: &mut impl Hasher) {
        let whole: serde_yaml::Value = serde_yaml::from_str(&self.text).unwrap_or_default();
        path.iter().try_fold(&whole, |value, key| value.get(key)).hash(digest);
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
                let value = secrets.plain(key).ok_or_else(|| fault("is not set in .env"))?;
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
pub(super) fn read(path: &Path) -> Result<String, Problem> {
    let harmed = |text: &str| {
        let is_harmless = edit::as_written(text).is_some_and(|document| !files::is_garbled(&document.to_string()));
        let in_value = text.lines().position(|line| files::is_garbled(edit::without_comment(line)));
        in_value.or_else(|| text.lines().position(files::is_garbled)).filter(|_| !is_harmless)
    };
    Ok(files::read_tolerantly(path, harmed)?.replace('\u{a0}', " "))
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

/// The value of a dotted key as it is written, or null.
pub fn setting(path: &Path, key: &str) -> Result<Value, Problem> {
    let unreadable =
        || Problem::new(format!("{} is not valid YAML", path.display()), "`talaria config check` says where");
    let document = edit::as_written(&read(path)?).ok_or_else(unreadable)?;
    Ok(key.split('.').try_fold(&document, |value, key| value.get(key)).cloned().unwrap_or_default())
}

/// The file's text with dotted keys set, and the rest as it was.
pub fn edited(path: &Path, changes: &[(&str, Value)]) -> Result<String, Problem> {
    changes.iter().try_fold(read(path)?, |text, (key, value)| {
        let cause = format!("cannot set `{key}` in {} without disturbing the rest", path.display());
        edit::with_value(&text, &Vec::from_iter(key.split('.')), value)
            .ok_or_else(|| Problem::new(cause, "edit the file by hand; `talaria config check` checks it"))
    })
}

pub fn save_settings(path: &Path, changes: &[(&str, Value)]) -> Result<(), Problem> {
    let _lock = files::lock(path)?;
    files::replace(path, edited(path, changes)?)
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
