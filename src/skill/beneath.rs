//! Reads beneath a trusted folder without following any link, even one that is swapped in meanwhile. All of it blocks.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags};
use rustix::io::Errno;

const LARGEST_FILE: u64 = 4 << 20;

pub const IS_A_LINK: &str = "links are not followed; put the real thing there";

#[derive(Clone, PartialEq)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

pub fn read(base: &Path, path: &Path) -> io::Result<Content> {
    let (file, mut bytes) = (open(base, path)?, Vec::new());
    let found = file.metadata()?;
    if !found.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    if file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE {
        return Err(io::Error::other("it is larger than 4 MiB"));
    }
    Ok(Content { bytes, is_executable: found.mode() & 0o100 != 0 })
}

/// Sorted by name.
pub fn entries(base: &Path, path: &Path) -> io::Result<Vec<(String, FileType)>> {
    let (folder, mut entries) = (open(base, path)?, Vec::new());
    for entry in Dir::read_from(&folder)? {
        let entry = entry?;
        let Some(name) = entry.file_name().to_str().ok().filter(|name| !matches!(*name, "." | "..")) else { continue };
        let kind = match entry.file_type() {
            FileType::Unknown => {
                FileType::from_raw_mode(rustix::fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode)
            }
            kind => kind,
        };
        entries.push((name.to_owned(), kind));
    }
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

fn open(base: &Path, path: &Path) -> io::Result<File> {
    // Opening a pipe would otherwise wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    path.components().try_fold(File::open(base)?, |folder, step| match step {
        Component::CurDir => Ok(folder),
        Component::Normal(name) => match rustix::fs::openat(&folder, name, flags, Mode::empty()) {
            Err(Errno::LOOP) => Err(io::Error::other(IS_A_LINK)),
            opened => Ok(opened?.into()),
        },
        _ => Err(io::Error::other("it lies outside the skill's folder")),
    })
}

/// A byte-order mark decides the encoding, which is otherwise UTF-8.
pub fn text_of(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (!is_malformed && !text.contains('\0')).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
}
