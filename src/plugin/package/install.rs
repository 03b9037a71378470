//! Puts a plugin's files in a profile. None of them is run, and no link among them is followed.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use tempfile::TempDir;

use crate::config::{Home, Installed, Manifest, check_plugin_name, create_private_dir};
use crate::message::Problem;
use crate::skill;

const HELPER: (&str, &str) = ("talaria_plugin.py", include_str!("talaria_plugin.py"));
const STARTER: [(&str, &str); 2] =
    [(Manifest::FILE, include_str!("starter/plugin.yaml")), ("main.py", include_str!("starter/main.py"))];
const MOST_FILES: u32 = 100_000;
const MOST_BYTES: u64 = 1 << 30;

/// A copy, so that what the owner is shown is what is installed. Dropping it erases the copy.
pub struct Staged {
    pub manifest: Manifest,
    holder: TempDir,
}

impl Staged {
    /// `source` is a folder or a git URL.
    pub async fn fetch(home: &Home, source: &str) -> Result<Self, Problem> {
        let unfetched = |why: String| Problem::new(why, "name a folder that holds a plugin.yaml, or a git URL");
        let failed = |error: io::Error| unfetched(format!("cannot copy {source}: {error}"));
        create_private_dir(&home.dir().join("plugins"))?;
        let holder = TempDir::with_prefix_in(".staged-", home.dir().join("plugins")).map_err(failed)?;
        let (clone, new) = (holder.path().join("clone"), holder.path().join("new"));
        let from = match Path::new(source) {
            folder if folder.is_dir() && !source.ends_with(".git") => folder,
            _ if source.contains(':') || source.ends_with(".git") => {
                skill::clone(source, &clone).await.map(|()| &*clone).map_err(unfetched)?
            }
            _ => return Err(unfetched(format!("`{source}` is neither a folder nor a git URL"))),
        };
        // A folder that is no plugin is not worth copying.
        Manifest::read(from)?;
        copy(from, &new, &mut (0, 0)).map_err(failed)?;
        let manifest = Manifest::read(&new)?;
        if manifest.python_helper {
            let _ = fs::remove_file(new.join(HELPER.0));
            fs::write(new.join(HELPER.0), HELPER.1).map_err(failed)?;
        }
        Ok(Self { manifest, holder })
    }

    /// In the place of any earlier version. The plugin's data is elsewhere, and stays.
    pub fn install(self, home: &Home) -> Result<(), Problem> {
        let folder = Installed::folder(home.dir(), &self.manifest.name);
        let _ = fs::rename(&folder, self.holder.path().join("old"));
        fs::rename(self.holder.path().join("new"), &folder).map_err(|error| unwritable(&folder, &error))
    }
}

/// Writes a small working plugin, named as its folder is.
pub fn scaffold(folder: &Path) -> Result<(), Problem> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    check_plugin_name(&name).map_err(|fault| Problem::new(fault, "choose another name"))?;
    if folder.exists() {
        return Err(Problem::new(format!("{} exists", folder.display()), "choose another name"));
    }
    let write = |(file, text): (&str, &str)| fs::write(folder.join(file), text.replace("PLUGIN_NAME", &name));
    let written = fs::create_dir_all(folder).and_then(|()| STARTER.into_iter().chain([HELPER]).try_for_each(write));
    written.map_err(|error| unwritable(folder, &error))
}

/// `so_far` counts files and bytes.
fn copy(from: &Path, to: &Path, so_far: &mut (u32, u64)) -> io::Result<()> {
    fs::create_dir(to)?;
    fs::set_permissions(to, Permissions::from_mode(0o755))?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (found, target) = (entry.metadata()?, to.join(entry.file_name()));
        *so_far = (so_far.0 + 1, so_far.1 + found.len());
        if so_far.0 > MOST_FILES || so_far.1 > MOST_BYTES {
            return Err(io::Error::other(format!("it has more than {MOST_FILES} files or 1 GiB")));
        }
        if found.is_symlink() {
            symlink(fs::read_link(entry.path())?, target)?;
        } else if found.is_dir() && entry.file_name() != ".git" {
            copy(&entry.path(), &target, so_far)?;
        } else if found.is_file() {
            fs::copy(entry.path(), &target)?;
            let is_a_program = found.permissions().mode() & 0o100 != 0;
            fs::set_permissions(target, Permissions::from_mode(if is_a_program { 0o755 } else { 0o644 }))?;
        }
    }
    Ok(())
}

fn unwritable(folder: &Path, error: &io::Error) -> Problem {
    Problem::new(format!("cannot write {}: {error}", folder.display()), "make it writable for this user")
}
