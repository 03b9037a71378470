//! What was typed before, in a private file of one JSON string a line, which several terminals may share.

use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::config::{self, TERMINAL_HISTORY, mask};
use crate::message::Problem;

const KEPT: usize = 1000;
const LONGEST_KEPT: usize = 16 * 1024;

pub struct History {
    path: PathBuf,
    has_file: bool,
    entries: Vec<String>,
    /// While browsing: the entry shown, and what had been typed before.
    place: Option<(usize, String)>,
}

impl History {
    pub fn load(profile_dir: &Path) -> Result<Self, Problem> {
        let path = profile_dir.join(TERMINAL_HISTORY);
        let _alone = config::lock(&path)?;
        let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).into_owned();
        let mut lines: Vec<&str> = text.lines().collect();
        if lines.drain(..lines.len().saturating_sub(KEPT)).count() > 0 {
            config::replace(&path, lines.join("\n") + "\n")?;
        }
        let entries = lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
        Ok(Self { has_file: path.exists(), path, entries, place: None })
    }

    /// `/forget everything`, here or in any other chat of the owner's, deletes the file.
    fn follow_erasure(&mut self) {
        if !self.path.exists() && std::mem::take(&mut self.has_file) {
            self.entries.clear();
        }
    }

    /// As in a shell, what begins with a space is not written down.
    pub fn add(&mut self, text: &str) {
        self.place = None;
        self.follow_erasure();
        if self.entries.last().is_some_and(|last| last == text) {
            return;
        }
        self.entries.push(text.into());
        if !text.starts_with(' ') && text.len() <= LONGEST_KEPT {
            // The message itself matters more than its place in the history.
            self.has_file |= self.append(&format!("{}\n", serde_json::Value::from(mask(text)))).is_some();
        }
    }

    fn append(&self, line: &str) -> Option<()> {
        let (_alone, mut file) = (config::lock(&self.path).ok()?, config::private_file(&self.path).ok()?);
        file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(line.as_bytes())).ok()
    }

    /// When searching, only entries that hold what had been typed count.
    pub fn older(&mut self, typed: String, is_searching: bool) -> Option<String> {
        self.follow_erasure();
        let (shown, draft) = self.place.clone().unwrap_or((self.entries.len(), typed));
        let sought = if is_searching { draft.to_lowercase() } else { String::new() };
        let found = self.entries.iter().take(shown).rposition(|entry| entry.to_lowercase().contains(&sought))?;
        self.place = Some((found, draft));
        self.entries.get(found).cloned()
    }

    pub fn newer(&mut self) -> Option<String> {
        let (shown, draft) = self.place.take()?;
        let Some(entry) = self.entries.get(shown + 1) else { return Some(draft) };
        self.place = Some((shown + 1, draft));
        Some(entry.clone())
    }

    pub fn is_browsing(&self) -> bool {
        self.place.is_some()
    }

    pub fn stop_browsing(&mut self) {
        self.place = None;
    }
}
