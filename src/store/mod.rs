//! Everything that must outlive the process.
//! Invariant: every SQL statement is here, and each operation is one async method and one transaction.

mod admissions;
mod amendments;
mod approvals;
mod browse;
mod calls;
mod catalogues;
mod change;
mod chats;
mod conversations;
mod cursors;
mod erasure;
mod errands;
mod foreign;
mod health;
mod history;
mod imports;
mod inbox;
mod index;
mod jobs;
mod keys;
mod lanes;
mod languages;
mod notes;
mod outbox;
mod passes;
mod readers;
mod report;
mod retention;
mod runs;
mod sessions;
mod skills;
mod spool;
mod sql;
mod tally;
mod usage;
mod watchers;
mod web;
mod writer;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::Connection;
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};

pub use admissions::Admission;
pub use amendments::{Amendment, Edit};
pub use approvals::{APPROVED, Decision, PENDING};
pub use browse::{Logged, Tallied};
pub use calls::{Allowance, Billed, CallId, NewCall, Outcome, Reserved, Standing};
pub use change::{Change, Ending};
pub use conversations::{Entry, Transcript};
pub use errands::{Batch, Started};
pub use foreign::{Foreign, HermesMessage};
pub use health::Health;
pub use history::Utterance;
pub use imports::{PastEntry, Stretch};
pub use index::{Corpus, Document, Index};
pub use keys::{ApiKey, KeyRole};
pub use lanes::{Claim, Lease, Queued};
pub use notes::{Note, NoteKind, Seen};
pub use outbox::Parcel;
pub use passes::Pass;
pub use report::{FateFilter, FateRow, Totals};
pub use runs::{Arrival, Cause, EndedRun, Firing, RunRow};
pub use sessions::{Record, Session};
pub use skills::{SkillAuthor, SkillRecord, SkillState, SkillVersion};
pub use spool::Spool;
pub use tally::{Histogram, Tally};
pub use usage::{Grouping, UsageFilter, UsageRow};
pub use web::{Awaited, Continuation, FeedEntry, Posted, WebChat, WebFile};

use crate::config::private_file;
use crate::message::Problem;

const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("../../migrations/001_initial.sql"))];

/// How long another process may hold the write lock before an operation fails and is tried again.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another process has taken over this conversation")]
    LeaseLost,
    #[error("the database failed: {0}")]
    Database(String),
    /// Waiting may not help, so whoever asked is told.
    #[error("the memory server {0} has failed; the log says why")]
    Elsewhere(String),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error.to_string())
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        let fix = match error {
            StoreError::Elsewhere(_) => "`talaria doctor` tries it",
            _ => "check that the disk has room and that no other program holds state.db locked",
        };
        Self::new(error.to_string(), fix)
    }
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Clone)]
pub struct Store {
    writer: writer::Writer,
    readers: Arc<readers::Readers>,
    wal: Arc<File>,
    watchers: Arc<watchers::Watchers>,
    tally: Arc<parking_lot::Mutex<Tally>>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        if !path.exists() {
            // SQLite gives the files beside a database the database's own mode.
            private_file(path)?;
        }
        let unusable = |error: &dyn std::fmt::Display| {
            let fix = "check that it is talaria's database, that this user may write it, and that the disk has room";
            Problem::new(format!("cannot open {}: {error}", path.display()), fix)
        };
        let mut connection = connect(path).map_err(|error| unusable(&error))?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut connection).map_err(|error| match error {
            rusqlite_migration::Error::MigrationDefinition(MigrationDefinitionError::DatabaseTooFarAhead) => {
                Problem::new(format!("{} was written by a newer talaria", path.display()), "upgrade talaria")
            }
            error => unusable(&error),
        })?;
        let wal = open_wal(path).map_err(|error| unusable(&error))?;
        let writer = writer::Writer::start(connection).map_err(|error| unusable(&error))?;
        let readers = Arc::new(readers::Readers::of(path));
        Ok(Self { writer, readers, wal: Arc::new(wal), watchers: Arc::default(), tally: Arc::default() })
    }

    /// Writes a consistent copy to an empty file, while the daemon may be writing.
    pub fn snapshot(database: &Path, copy: &Path) -> Result<(), Problem> {
        let _open = Self::open(database)?;
        let copied =
            connect(database).and_then(|connection| connection.execute("VACUUM INTO ?1", [copy.to_string_lossy()]));
        Ok(copied.map(drop).map_err(StoreError::from)?)
    }

    /// Waits until everything committed so far would survive a power cut.
    ///
    /// Commits do not sync, and this syncs their log from another thread, so that only those who need the disk wait
    /// for it. SQLite locks the database and its index but never the log, so our handle disturbs no lock.
    pub async fn sync(&self) -> Result<()> {
        let wal = self.wal.clone();
        let synced = tokio::task::spawn_blocking(move || wal.sync_data()).await;
        synced.map_err(std::io::Error::from).flatten().map_err(|error| StoreError::Database(error.to_string()))
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    sql::keep_statements(&connection)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = NORMAL;
         PRAGMA journal_size_limit = 8388608;
         PRAGMA secure_delete = ON;
         PRAGMA foreign_keys = ON;
         PRAGMA temp_store = MEMORY;",
    )?;
    Ok(connection)
}

fn open_wal(database: &Path) -> std::io::Result<File> {
    let mut wal = database.canonicalize()?.into_os_string();
    wal.push("-wal");
    if let Some(folder) = Path::new(&wal).parent() {
        // Syncing a new file keeps its content but not its name.
        File::open(folder)?.sync_all()?;
    }
    File::options().write(true).open(wal)
}

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
