//! Moves a profile's files. What may be moved is listed, so that no secret comes along, whatever its file is called.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::print;
use super::profile::failed;
use crate::config::{Home, create_private_dir, private_file};
use crate::message::Problem;
use crate::store::Store;

const CHARACTER: [&str; 4] = ["config.yaml", "SOUL.md", "skills", "plugins"];
const WORKSPACES: [&str; 2] = ["workspace", "workspaces"];
const DATABASE: &str = "state.db";

pub fn copy_character(from: &Path, to: &Path) -> Result<(), Problem> {
    CHARACTER.iter().filter(|name| from.join(name).exists()).try_for_each(|name| copy(&from.join(name), &to.join(name)))
}

/// Links inside a folder are left out, since one could lead to a secret.
fn copy(from: &Path, to: &Path) -> Result<(), Problem> {
    if !from.is_dir() {
        let is_program = from.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0);
        return write(to, File::open(from).map_err(|error| failed(from, &error))?, is_program);
    }
    create_private_dir(to)?;
    let entries = fs::read_dir(from).map_err(|error| failed(from, &error))?.flatten();
    entries.filter(is_taken).try_for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())))
}

/// Takes plain files and folders, and names whatever else it meets.
fn is_taken(entry: &fs::DirEntry) -> bool {
    let is_plain = entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_file());
    if !is_plain {
        // A command may have chosen these names, so they are printed with their control characters escaped.
        let what = fs::read_link(entry.path()).map_or("not a plain file".into(), |to| format!("a link to {to:?}"));
        print(format!("Left out {:?}, which is {what}.", entry.path()));
    }
    is_plain
}

fn write(path: &Path, mut content: impl io::Read, is_program: bool) -> Result<(), Problem> {
    let file = File::options().write(true).create_new(true).mode(if is_program { 0o700 } else { 0o600 }).open(path);
    file.and_then(|mut file| io::copy(&mut content, &mut file)).map(drop).map_err(|error| failed(path, &error))
}

pub async fn pack(home: &Home, output: &Path) -> Result<(), Problem> {
    let snapshot = home.dir().join(format!(".export-{}.db", std::process::id()));
    let file = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(output)
        .map_err(|error| failed(output, &error))?;
    private_file(&snapshot)?;
    let copied = Store::snapshot(&home.database(), &snapshot);
    let packed = copied.and_then(|()| pack_into(file, home.dir(), &snapshot).map_err(|error| failed(output, &error)));
    let _ = fs::remove_file(&snapshot);
    packed.inspect_err(|_| drop(fs::remove_file(output)))
}

fn pack_into(file: File, dir: &Path, database: &Path) -> io::Result<()> {
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::fast()));
    archive.append_path_with_name(database, DATABASE)?;
    for name in CHARACTER.iter().chain(&WORKSPACES).filter(|name| dir.join(name).exists()) {
        append(&mut archive, &dir.join(name), Path::new(name))?;
    }
    archive.into_inner()?.finish()?.sync_all()
}

fn append(archive: &mut tar::Builder<impl io::Write>, path: &Path, name: &Path) -> io::Result<()> {
    archive.append_path_with_name(path, name)?;
    for entry in if path.is_dir() { fs::read_dir(path)?.collect::<io::Result<_>>()? } else { Vec::new() } {
        if is_taken(&entry) {
            archive.follow_symlinks(false);
            append(archive, &entry.path(), &name.join(entry.file_name()))?;
        }
    }
    archive.follow_symlinks(true);
    Ok(())
}

/// Takes only plain files and folders, and only under the names that an export has.
pub fn unpack(archive: &Path, dir: &Path) -> Result<(), Problem> {
    let unreadable = |error: &dyn std::fmt::Display| {
        Problem::new(format!("{}: {error}", archive.display()), "give a file that `talaria profile export` wrote")
    };
    let mut entries = tar::Archive::new(GzDecoder::new(File::open(archive).map_err(|error| unreadable(&error))?));
    for entry in entries.entries().map_err(|error| unreadable(&error))? {
        let entry = entry.map_err(|error| unreadable(&error))?;
        let (path, kind) =
            (entry.path().map_err(|error| unreadable(&error))?.into_owned(), entry.header().entry_type());
        let is_listed = CHARACTER.iter().chain(&WORKSPACES).chain([&DATABASE]).any(|name| path.starts_with(name));
        if !is_listed
            || !path.components().all(|part| matches!(part, Component::Normal(_)))
            || !(kind.is_dir() || kind.is_file() || kind.is_gnu_sparse())
        {
            return Err(unreadable(&format!("it holds {}, which no profile's archive does", path.display())));
        }
        let is_program = entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0);
        if kind.is_dir() { create_private_dir(&dir.join(path)) } else { write(&dir.join(path), entry, is_program) }?;
    }
    if !dir.join(DATABASE).exists() {
        return Err(unreadable(&"it holds no database"));
    }
    Ok(())
}
