//! The thread that owns the connection. It commits together whatever is waiting, each operation in a savepoint.

use std::io;
use std::sync::mpsc;

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::sql::Sql;
use super::{Result, Store, StoreError};

/// Keeps one transaction from holding the lock, and its first caller, for long.
const LARGEST_BATCH: usize = 128;

/// Tells a job's caller how it went, given how the commit went.
type Finish = Box<dyn FnOnce(Result<()>)>;
type Work = Box<dyn FnOnce(Result<&Sql>) -> Finish + Send>;

struct Job {
    writes: bool,
    work: Work,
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
    let finishes: Vec<Finish> = jobs.into_iter().map(|job| (job.work)(open())).collect();
    let committed = open().and_then(|sql| sql.run("COMMIT", &[])).map(drop);
    if !sql.0.is_autocommit() {
        let _ = sql.run("ROLLBACK", &[]);
    }
    for finish in finishes {
        finish(committed.clone());
    }
}

fn in_savepoint<T>(sql: &Sql, operation: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
    sql.run("SAVEPOINT operation", &[])?;
    let result = operation(sql);
    let undone = if result.is_err() { sql.run("ROLLBACK TO operation", &[]) } else { Ok(0) };
    let released = undone.and_then(|_| sql.run("RELEASE operation", &[]));
    result.and_then(|value| released.map(|_| value))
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
        let (answer, answered) = oneshot::channel();
        let work: Work = Box::new(move |sql| {
            let result = sql.and_then(|sql| in_savepoint(sql, operation));
            Box::new(move |commit| {
                let result = result.and_then(|value| commit.map(|()| value));
                let _ = answer.send(result.inspect(|_| committed()));
            })
        });
        let _ = self.writer.0.send(Job { writes, work });
        answered.await.unwrap_or_else(|_| Err(StoreError::Database("its thread has stopped".into())))
    }
}
