//! Other programs' SQLite databases. Even a reader writes beside a database in WAL mode, so only a copy is opened.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row, params};
use tempfile::TempDir;

use super::Result;
use super::sql::Sql;
use crate::message::Problem;

const ATTEMPTS: usize = 5;
const WAL_HEADER_BYTES: u64 = 32;
const PAGE_ROWS: usize = 1000;
const PAGE_BYTES: usize = 2 << 20;

pub struct Foreign {
    sql: Sql,
    select_messages: String,
    _copy: TempDir,
}

/// A row of Hermes's `messages`.
pub struct HermesMessage {
    pub id: i64,
    pub role: String,
    pub content: String,
    pub seconds: f64,
    pub tool_calls: Option<String>,
    pub tool_call_id: Option<String>,
    pub tool_name: Option<String>,
    pub is_active: bool,
    pub is_compacted: bool,
}

impl Foreign {
    /// None if there is no such file. The copy lies in `scratch` until this is dropped.
    pub fn open(path: &Path, scratch: &Path) -> Result<Option<Self>, Problem> {
        let Ok(path) = path.canonicalize() else { return Ok(None) };
        let failed = |error: &dyn std::fmt::Display| {
            let fix =
                "stop the program that writes it, and check that it is whole and that the disk has room for a copy";
            Problem::new(format!("cannot read {}: {error}", path.display()), fix)
        };
        let folder = TempDir::new_in(scratch).map_err(|error| failed(&error))?;
        let copy = folder.path().join("copy.db");
        copy_consistently(&path, &copy).map_err(|error| failed(&error))?;
        let sql = Sql(Connection::open(copy).map_err(|error| failed(&error))?);
        let mut foreign = Self { sql, select_messages: String::new(), _copy: folder };
        foreign.columns("sqlite_master", &[]).map_err(|error| failed(&error))?;
        foreign.select_messages = foreign.select_messages().map_err(|error| failed(&error))?;
        Ok(Some(foreign))
    }

    /// Every row as texts. A missing table has no rows, and a missing column no values.
    pub fn rows<const N: usize, T>(
        &self,
        table: &'static str,
        columns: [&'static str; N],
        mut read: impl FnMut([Option<String>; N]) -> T,
    ) -> Result<Vec<T>> {
        let Some(columns) = self.columns(table, &columns)? else { return Ok(Vec::new()) };
        let select = format!("SELECT {columns} FROM {table}");
        self.sql.all(&select, &[], |row| Ok(read(std::array::from_fn(|column| text(row, column)))))
    }

    /// Each of Hermes's sessions that has messages, with the id of its last and their number.
    pub fn hermes_extents(&self) -> Result<Vec<(String, i64, i64)>> {
        if self.select_messages.is_empty() {
            return Ok(Vec::new());
        }
        self.sql.run("CREATE INDEX IF NOT EXISTS in_order ON messages (session_id, id)", &[])?;
        let select = "SELECT session_id, MAX(id), COUNT(*) FROM messages GROUP BY session_id";
        self.sql.all(select, &[], |row| Ok((text(row, 0).unwrap_or_default(), row.get(1)?, row.get(2)?)))
    }

    /// The next page of a session.
    pub fn hermes_messages(&self, session: &str, after: i64) -> Result<Vec<HermesMessage>> {
        let mut statement = self.sql.0.prepare_cached(&self.select_messages)?;
        let (mut rows, mut page, mut bytes) = (statement.query(params![session, after])?, Vec::new(), 0);
        while page.len() < PAGE_ROWS
            && bytes < PAGE_BYTES
            && let Some(row) = rows.next()?
        {
            let message = HermesMessage {
                id: row.get(0)?,
                role: text(row, 1).unwrap_or_default(),
                content: text(row, 2).unwrap_or_default(),
                seconds: row.get(3).unwrap_or_default(),
                tool_calls: text(row, 4),
                tool_call_id: text(row, 5),
                tool_name: text(row, 6),
                is_active: row.get(7).unwrap_or(true),
                is_compacted: row.get(8).unwrap_or(false),
            };
            bytes += message.size();
            page.push(message);
        }
        Ok(page)
    }

    fn select_messages(&self) -> Result<String> {
        let wanted =
            ["id", "role", "content", "timestamp", "tool_calls", "tool_call_id", "tool_name", "active", "compacted"];
        let select = |columns| format!("SELECT {columns} FROM messages WHERE session_id = ?1 AND id > ?2 ORDER BY id");
        Ok(self.columns("messages", &wanted)?.map(select).unwrap_or_default())
    }

    /// A list for a SELECT, with NULL for what an older version lacks. None if there is no such table.
    fn columns(&self, table: &str, wanted: &[&str]) -> Result<Option<String>> {
        let present: Vec<String> =
            self.sql.all("SELECT name FROM pragma_table_info($1)", params![table], |row| row.get(0))?;
        let listed = wanted.iter().map(|name| if present.iter().any(|column| column == name) { name } else { "NULL" });
        Ok((!present.is_empty()).then(|| Vec::from_iter(listed).join(", ")))
    }
}

impl HermesMessage {
    pub fn size(&self) -> usize {
        self.content.len() + self.tool_calls.as_ref().map_or(0, String::len)
    }
}

fn text(row: &Row, column: usize) -> Option<String> {
    match row.get_ref(column).ok()? {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string()),
        ValueRef::Real(number) => Some(number.to_string()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
    }
}

/// The log is copied last, so it holds whatever a checkpoint wrote to the database meanwhile, unless it was begun anew,
/// which changes its header. With no log, the database itself must not have changed.
fn copy_consistently(from: &Path, to: &Path) -> io::Result<()> {
    let generation = || -> io::Result<_> {
        let mut header = Vec::new();
        if let Ok(log) = File::open(beside(from, "-wal")) {
            log.take(WAL_HEADER_BYTES).read_to_end(&mut header)?;
        }
        Ok((header.is_empty().then_some(from.metadata()?.modified()?), header))
    };
    for _ in 0..ATTEMPTS {
        let before = generation()?;
        for suffix in ["", "-wal", "-journal"] {
            let _ = fs::remove_file(beside(to, suffix));
            match File::open(beside(from, suffix)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                source => drop(io::copy(&mut source?, &mut File::create(beside(to, suffix))?)?),
            }
        }
        if generation()? == before {
            return Ok(());
        }
    }
    Err(io::Error::other("it changes faster than it can be copied"))
}

fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
