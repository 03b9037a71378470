//! The thread that owns the connection. It commits together whatever is waiting, each operation in a savepoint.

use std::io;
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::sql::Sql;
use super::{Result, Store, StoreError};

/// Keeps one transaction from holding the lock, and its first caller, for long.
const LARGEST_BATCH: usize = 128;

type Operation = Box<dyn FnOnce(&Sql) -> Result<()> + Send>;

struct Job {
    writes: bool,
    operation: Operation,
    committed: Box<dyn FnOnce() + Send>,
    answer: oneshot::Sender<Result<()>>,
}

/// The channel is unbounded because each caller waits for its answer, so it holds one job per task.
#[derive(Clone)]
pub struct Writer(mpsc::Sender<Job>);

impl Writer {
    pub fn start(connection: Connection) -> io::Result<Self> {
        let (jobs, waiting) = mpsc::channel();
        std::thread::Builder::new().name("store".into()).spawn(move || {
            let sql = Sql(connection);
            while let Ok(first) = waiting.recv() {
                run_batch(&sql, std::iter::once(first).chain(waiting.try_iter()).take(LARGEST_BATCH).collect());
            }
        })?;
        Ok(Self(jobs))
    }
}

fn run_batch(sql: &Sql, jobs: Vec<Job>) {
    let begun = sql.run(if jobs.iter().any(|job| job.writes) { "BEGIN IMMEDIATE" } else { "BEGIN" }, &[]);
    // Some failures, a full disk among them, roll the whole transaction back. Later jobs must not run outside it.
    let open = || match begun.clone() {
        Ok(_) if sql.0.is_autocommit() => Err(StoreError::Database("the transaction was rolled back".into())),
        begun => begun.map(|_| sql),
    };
    let is_alone = jobs.len() == 1;
    let run = |Job { writes, operation, committed, answer }| {
        let result = open().and_then(|sql| match writes {
            false => operation(sql),
            true if is_alone => operation(sql).inspect_err(|_| drop(sql.run("ROLLBACK", &[]))),
            true => in_savepoint(sql, operation),
        });
        (result, committed, answer)
    };
    let done: Vec<_> = jobs.into_iter().map(run).collect();
    let commit = open().and_then(|sql| sql.run("COMMIT", &[])).map(drop);
    if !sql.0.is_autocommit() {
        let _ = sql.run("ROLLBACK", &[]);
    }
    for (result, committed, answer) in done {
        let _ = answer.send(result.and(commit.clone()).inspect(|()| committed()));
    }
}

fn in_savepoint(sql: &Sql, operation: Operation) -> Result<()> {
    sql.run("SAVEPOINT operation", &[])?;
    let result = operation(sql);
    let undone = if result.is_err() { sql.run("ROLLBACK TO operation", &[]) } else { Ok(0) };
    let released = undone.and_then(|_| sql.run("RELEASE operation", &[]));
    result.and(released.map(drop))
}

impl Store {
    pub(super) async fn read<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&Sql) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit(false, operation, || {}).await
    }

    pub(super) async fn write<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&Sql) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit(true, operation, || {}).await
    }

    /// `committed` runs even if the caller has stopped waiting.
    pub(super) async fn submit<T: Send + 'static>(
        &self,
        writes: bool,
        operation: impl FnOnce(&Sql) -> Result<T> + Send + 'static,
        committed: impl FnOnce() + Send + 'static,
    ) -> Result<T> {
        let value = Arc::new(Mutex::new(None));
        let slot = value.clone();
        let operation = Box::new(move |sql: &Sql| operation(sql).map(|result| *slot.lock() = Some(result)));
        let (answer, answered) = oneshot::channel();
        let _ = self.writer.0.send(Job { writes, operation, committed: Box::new(committed), answer });
        let stopped = || StoreError::Database("its thread has stopped".into());
        answered.await.map_err(|_| stopped())??;
        value.lock().take().ok_or_else(stopped)
    }
}
