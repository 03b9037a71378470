//! All the files of one skill, in memory: what is hashed, compared, scanned, kept as a version and written.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::FileType;
use similar::TextDiff;

use super::beneath::{self, Content};
use super::manifest::FILE_NAMES;

const MOST_ENTRIES: usize = 1000;
const LARGEST: usize = 16 << 20;

/// By path within the skill's folder. An empty one is a skill that is not there.
#[derive(Clone, Default, PartialEq)]
pub struct Bundle(pub BTreeMap<String, Content>);

impl Bundle {
    /// Blocks.
    pub fn read(base: &Path, folder: &Path) -> Result<Self, String> {
        let (mut bundle, mut size) = (Self::default(), 0);
        for path in paths_in(base, folder)? {
            let content = beneath::read(base, &folder.join(&path)).map_err(|error| format!("{path}: {error}"))?;
            size += content.bytes.len();
            if size > LARGEST {
                return Err("it is larger than 16 MiB".into());
            }
            bundle.0.insert(path, content);
        }
        Ok(bundle)
    }

    pub fn with(mut self, path: &str, text: &str) -> Self {
        let is_executable = text.starts_with("#!") || self.0.get(path).is_some_and(|old| old.is_executable);
        self.0.insert(path.to_owned(), Content { bytes: text.into(), is_executable });
        self
    }

    pub fn text(&self, path: &str) -> Option<String> {
        beneath::text_of(&self.0.get(path)?.bytes)
    }

    pub fn main_file(&self) -> &'static str {
        FILE_NAMES.into_iter().find(|name| self.0.contains_key(*name)).unwrap_or(FILE_NAMES[0])
    }

    /// The same files always give the same archive.
    pub fn pack(&self) -> io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, content) in &self.0 {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.bytes.len() as u64);
            header.set_mode(mode_of(content));
            archive.append_data(&mut header, path, &*content.bytes)?;
        }
        archive.into_inner()
    }

    pub fn unpack(archive: &[u8]) -> io::Result<Self> {
        let mut bundle = Self::default();
        for entry in tar::Archive::new(archive).entries()? {
            let (mut entry, mut bytes) = (entry?, Vec::new());
            entry.read_to_end(&mut bytes)?;
            let is_executable = entry.header().mode()? & 0o100 != 0;
            bundle.0.insert(entry.path()?.to_string_lossy().into_owned(), Content { bytes, is_executable });
        }
        Ok(bundle)
    }

    /// SHA-256 over each file's path, mode, length and bytes.
    pub fn hash(&self) -> String {
        let mut digest = ring::digest::Context::new(&ring::digest::SHA256);
        for (path, content) in &self.0 {
            digest.update(format!("{path}\0{}\0{}\0", content.is_executable, content.bytes.len()).as_bytes());
            digest.update(&content.bytes);
        }
        digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn diff(&self, new: &Self, folder: &str) -> String {
        let paths: BTreeSet<&String> = self.0.keys().chain(new.0.keys()).collect();
        let of_file = |path: &String| {
            let side = |bundle: &Self| match bundle.0.get(path) {
                None => ("/dev/null".to_owned(), String::new()),
                Some(content) => {
                    let binary = || format!("[{} bytes that are not text]\n", content.bytes.len());
                    (format!("{folder}/{path}"), bundle.text(path).unwrap_or_else(binary))
                }
            };
            let ((old_name, old), (new_name, new)) = (side(self), side(new));
            format!("--- {old_name}\n+++ {new_name}\n{}", TextDiff::from_lines(&old, &new).unified_diff())
        };
        paths.into_iter().filter(|path| self.0.get(*path) != new.0.get(*path)).map(of_file).collect()
    }

    /// Turns a folder that holds `old` into this. `SKILL.md` comes last, so a new skill is whole when it loads. Blocks.
    pub fn write(&self, old: &Self, folder: &Path) -> io::Result<()> {
        for path in old.0.keys().filter(|path| !self.0.contains_key(*path)).map(|path| folder.join(path)) {
            fs::remove_file(&path)?;
            let mut above = path.ancestors().skip(1).take_while(|above| above.starts_with(folder));
            // It stops at the first that is not empty.
            let _ = above.try_for_each(fs::remove_dir);
        }
        let mut changed: Vec<_> = self.0.iter().filter(|(path, content)| old.0.get(*path) != Some(content)).collect();
        changed.sort_by_key(|(path, _)| *path == self.main_file());
        for (path, content) in changed {
            let path = folder.join(path);
            let parent = path.parent().unwrap_or(folder);
            fs::create_dir_all(parent)?;
            let mut draft = tempfile::NamedTempFile::new_in(parent)?;
            draft.write_all(&content.bytes)?;
            draft.as_file().set_permissions(Permissions::from_mode(mode_of(content)))?;
            draft.as_file().sync_all()?;
            draft.persist(path)?;
        }
        Ok(())
    }
}

/// Everything beneath a folder that is not itself one. A missing folder holds nothing. Blocks.
pub fn paths_in(base: &Path, folder: &Path) -> Result<Vec<String>, String> {
    let (mut paths, mut waiting, mut seen) = (Vec::new(), vec![String::new()], 0);
    while let Some(inner) = waiting.pop() {
        let entries = match beneath::entries(base, &folder.join(&inner)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            entries => entries.map_err(|error| format!("{}: {error}", folder.join(&inner).display()))?,
        };
        seen += entries.len();
        if seen > MOST_ENTRIES {
            return Err(format!("it has more than {MOST_ENTRIES} files"));
        }
        for (name, kind) in entries.into_iter().filter(|(name, _)| name != ".git") {
            match kind {
                FileType::Directory => waiting.push(format!("{inner}{name}/")),
                _ => paths.push(format!("{inner}{name}")),
            }
        }
    }
    Ok(paths)
}

fn mode_of(content: &Content) -> u32 {
    if content.is_executable { 0o755 } else { 0o644 }
}
