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

/// A missing file reads as an empty one.
pub fn read_text(path: &Path) -> Result<String, Problem> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(Problem::new(
            format!("cannot read {}: {error}", path.display()),
            "save it as UTF-8 text that this user may read",
        )),
    }
}

/// A crash leaves the old text or the new, never a mixture.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Problem> {
    // People keep these files in a dotfiles repository and link to them.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let draft = path.with_added_extension("new");
    let mut file = private_file(&draft)?;
    let written = file.set_len(0).and_then(|()| file.write_all(content.as_ref())).and_then(|()| file.sync_all());
    written.and_then(|()| fs::rename(&draft, &path)).map_err(|error| unwritable(&path, &error))
}

fn unwritable(path: &Path, error: &io::Error) -> Problem {
    Problem::new(
        format!("cannot write {}: {error}", path.display()),
        "make it writable for this user, or set TALARIA_HOME to a folder that is",
    )
}
