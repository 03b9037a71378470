//! The ZIP archive that an Office file is.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use super::{Unreadable, damaged};

const LARGEST_INFLATED: u64 = 200 << 20;
/// The container of `.doc` and `.xls`, which also wraps newer files that have a password.
const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0";

pub type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// Inflates everything once to measure it, since the sizes that an archive states may be lies.
pub fn open(file: &[u8]) -> Result<Archive<'_>, Unreadable> {
    if file.starts_with(COMPOUND_FILE) {
        return Err(Unreadable::LockedOrOld);
    }
    let mut archive = ZipArchive::new(Cursor::new(file)).map_err(damaged)?;
    let mut room = LARGEST_INFLATED;
    for index in 0..archive.len() {
        room -=
            io::copy(&mut archive.by_index(index).map_err(damaged)?.take(room), &mut io::sink()).map_err(damaged)?;
        if room == 0 {
            return Err(Unreadable::TooDemanding);
        }
    }
    Ok(archive)
}
