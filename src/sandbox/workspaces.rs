//! Each audience's folder. `workspace/` is the first owner's, and no other lies inside it.
//! Invariant: who gets `workspace/` is decided by the record on disk, so a changed config hands over nobody's files.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Place, SandboxError, Widening};
use crate::config::create_private_dir;
use crate::message::{Audience, OwnerContact, PersonId, Problem};

const FIRST: &str = "workspace";
const OTHERS: &str = "workspaces";
/// Among the others' folders, where no command sees it and an export takes it along.
const RECORD: &str = ".first.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    /// Whose `workspace/` is. None while there is no owner.
    holder: Option<Audience>,
    /// The earliest owner. A folder on another machine cannot be moved, so they keep the name of the terminal's.
    heir: Option<Audience>,
}

impl Record {
    fn read(file: &Path) -> io::Result<Self> {
        match fs::read(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            read => Ok(serde_json::from_slice(&read?)?),
        }
    }
}

pub struct Workspaces {
    pub profile_dir: PathBuf,
    pub owners: Arc<dyn OwnerContact>,
}

impl Workspaces {
    /// Creates the folder if need be.
    pub fn place(&self, audience: &Audience, is_trusted: bool) -> Result<Place, SandboxError> {
        let record = self.record(false).map_err(|problem| SandboxError(problem.to_string()))?;
        let is_holder = record.holder.unwrap_or_else(local) == *audience;
        let workspace = if is_holder { self.profile_dir.join(FIRST) } else { self.usual_folder(audience) };
        create_private_dir(&workspace).map_err(|problem| SandboxError(problem.to_string()))?;
        Ok(Place { audience: audience.clone(), workspace, is_trusted, wider: Widening::default() })
    }

    pub fn folder_of(&self, audience: &Audience) -> PathBuf {
        let is_holder = self.record(false).is_ok_and(|record| record.holder.unwrap_or_else(local) == *audience);
        if is_holder { self.profile_dir.join(FIRST) } else { self.usual_folder(audience) }
    }

    /// Moves the folders if the first owner has changed. For a config that is taking effect, not one that is tried out.
    pub fn follow_first_owner(&self) -> Result<(), Problem> {
        self.record(true).map(drop)
    }

    /// What an audience's things elsewhere are named after. It stays the same when the first owner changes.
    pub fn lasting_name(profile_dir: &Path, audience: &Audience) -> Result<String, Problem> {
        let file = profile_dir.join(OTHERS).join(RECORD);
        let record = Record::read(&file)
            .map_err(|error| Problem::new(format!("cannot read {}: {error}", file.display()), "restore it"))?;
        Ok(if record.heir.unwrap_or_else(local) == *audience { FIRST.to_owned() } else { Self::name_for(audience) })
    }

    fn usual_folder(&self, audience: &Audience) -> PathBuf {
        self.profile_dir.join(OTHERS).join(Self::name_for(audience))
    }

    fn record(&self, may_evict: bool) -> Result<Record, Problem> {
        let others = self.profile_dir.join(OTHERS);
        create_private_dir(&others)?;
        self.settle(&others, may_evict).map_err(|error| {
            Problem::new(
                format!("cannot settle whose {FIRST}/ is: {error}"),
                format!("check {} and the folders beside it", others.join(RECORD).display()),
            )
        })
    }

    /// A `workspace/` that is nobody's yet goes to the first owner at once. Each step can be repeated after a crash.
    fn settle(&self, others: &Path, may_evict: bool) -> io::Result<Record> {
        // `talaria chat` may run beside the daemon.
        let lock = File::open(others)?;
        lock.lock()?;
        let (file, workspace) = (others.join(RECORD), self.profile_dir.join(FIRST));
        let old = Record::read(&file)?;
        if old.holder.is_some() && !may_evict {
            return Ok(old);
        }
        let first = Some(self.owners.first_audience()).filter(|first| *first != local());
        let new = Record { heir: old.heir.clone().or_else(|| first.clone()), holder: first };
        if new != old {
            if let Some(holder) = &old.holder {
                move_into(&workspace, &self.usual_folder(holder))?;
            }
            let draft = file.with_added_extension("new");
            fs::write(&draft, serde_json::to_vec(&new)?)?;
            File::open(&draft)?.sync_all()?;
            fs::rename(draft, file)?;
        }
        move_into(&self.usual_folder(&new.holder.clone().unwrap_or_else(local)), &workspace)?;
        Ok(new)
    }

    /// Safe in a path, a shell or a container's name, and different for any two audiences even where case is ignored.
    pub fn name_for(audience: &Audience) -> String {
        let spell = |byte: u8| match byte {
            b':' => ".".to_owned(),
            b'a'..=b'z' | b'0'..=b'9' | b'-' => char::from(byte).to_string(),
            _ => format!("_{byte:02x}"),
        };
        audience.as_str().bytes().map(spell).collect()
    }
}

fn local() -> Audience {
    Audience::person(&PersonId::local())
}

/// Overwrites nothing: an entry whose name is taken gets `.moved` added to it.
fn move_into(from: &Path, to: &Path) -> io::Result<()> {
    if !from.try_exists()? {
        return Ok(());
    }
    if !to.try_exists()? {
        return fs::rename(from, to);
    }
    for entry in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
        let mut target = to.join(entry.file_name());
        while target.symlink_metadata().is_ok() {
            target.add_extension("moved");
        }
        fs::rename(entry.path(), target)?;
    }
    if from.is_symlink() { fs::remove_file(from) } else { fs::remove_dir(from) }
}
