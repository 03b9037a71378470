//! Connections for reads that may be long, so that those hold up no write. None is opened before it is needed.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags};
use tokio::sync::Semaphore;

use super::sql::Sql;
use super::{BUSY_TIMEOUT, Result, Store, StoreError};

const AT_ONCE: usize = 4;

pub struct Readers {
    database: PathBuf,
    idle: Mutex<Vec<Sql>>,
    places: Semaphore,
}

impl Readers {
    pub fn of(database: &Path) -> Self {
        Self { database: database.to_owned(), idle: Mutex::default(), places: Semaphore::new(AT_ONCE) }
    }

    fn run<T>(&self, operation: impl FnOnce(&Sql) -> Result<T>) -> Result<T> {
        let idle = self.idle.lock().pop();
        let sql = idle.map_or_else(|| self.connect(), Ok)?;
        sql.run("BEGIN", &[])?;
        let result = operation(&sql)?;
        sql.run("COMMIT", &[])?;
        self.idle.lock().push(sql);
        Ok(result)
    }

    fn connect(&self) -> Result<Sql> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.database, flags)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        super::sql::keep_statements(&connection)?;
        connection.execute_batch("PRAGMA query_only = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -512;")?;
        Ok(Sql(connection))
    }
}

impl Store {
    /// Sees one snapshot, with all that was committed before the call.
    pub(super) async fn read_aside<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&Sql) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (_place, readers) = (self.readers.places.acquire().await, self.readers.clone());
        let read = tokio::task::spawn_blocking(move || readers.run(operation)).await;
        read.map_err(|error| StoreError::Database(error.to_string()))?
    }
}
