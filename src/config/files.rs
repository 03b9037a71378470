//! Reading and writing a profile's files, which nobody but their owner may read.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use crate::message::Problem;

pub fn create_private_dir(path: &Path) -> Result<(), Problem> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(|error| unwritable(path, &error))
}

/// Opens a file for writing, creating it if need be and keeping what it holds.
pub fn private_file(path: &Path) -> Result<File, Problem> {
    let file = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path);
    file.map_err(|error| unwritable(path, &error))
}

/// Waits until nobody else is changing `path`, and keeps them waiting until the result is dropped.
pub fn lock(path: &Path) -> Result<File, Problem> {
    // The file itself is replaced by each change, so a lock on it would hold nobody back.
    let name = format!(".{}.lock", path.file_name().unwrap_or_default().display());
    let file = private_file(&path.with_file_name(name))?;
    file.lock().map(|()| file).map_err(|error| unwritable(path, &error))
}

/// A missing file reads as an empty one.
pub fn read_text(path: &Path) -> Result<String, Problem> {
    read_tolerantly(path, |text| text.lines().position(is_garbled))
}

/// Reads UTF-8, or UTF-16 with its mark. If some bytes are neither, `harmed` finds the line, from zero, where it matters.
pub fn read_tolerantly(path: &Path, harmed: impl FnOnce(&str) -> Option<usize>) -> Result<String, Problem> {
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        Err(error) => {
            return Err(Problem::new(format!("cannot read {}: {error}", path.display()), "let this user read it"));
        }
    };
    let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    match has_bad_bytes.then(|| harmed(&text)).flatten() {
        Some(line) => Err(Problem::new(
            format!("{}, line {}: a character is not UTF-8", path.display(), line + 1),
            "save the file as UTF-8",
        )),
        None => Ok(text),
    }
}

pub fn is_garbled(text: &str) -> bool {
    text.contains(char::REPLACEMENT_CHARACTER)
}

/// A crash leaves the old text or the new, never a mixture.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Problem> {
    // People keep these files in a dotfiles repository and link to them.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let write = || {
        let mut draft = tempfile::Builder::new().prefix(".draft-").tempfile_in(path.parent().unwrap_or(&path))?;
        draft.write_all(content.as_ref())?;
        draft.as_file().sync_all()?;
        draft.persist(&path).map(drop).map_err(io::Error::from)
    };
    write().map_err(|error| unwritable(&path, &error))
}

fn unwritable(path: &Path, error: &io::Error) -> Problem {
    Problem::new(
        format!("cannot write {}: {error}", path.display()),
        "make it writable for this user, or set TALARIA_HOME to a folder that is",
    )
}
