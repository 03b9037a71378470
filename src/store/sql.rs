//! The SQLite driver. Statements are written with `$n` parameters, in SQL that PostgreSQL would accept too.

use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{CachedStatement, Connection, OptionalExtension, Row, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Result;
use crate::message::*;

pub struct Sql(pub Connection);

type Params<'a> = &'a [&'a dyn ToSql];

pub fn keep_statements(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_prepared_statement_cache_capacity(96);
    // Otherwise SQLite compiles a statement anew whenever a parameter, such as a LIMIT, might change its plan.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map(drop)
}

impl Sql {
    /// Returns the number of rows changed.
    pub fn run(&self, sql: &str, params: Params) -> Result<usize> {
        Ok(self.prepare(sql)?.execute(params)?)
    }

    pub fn one<T>(&self, sql: &str, params: Params, read: impl FnOnce(&Row) -> rusqlite::Result<T>) -> Result<T> {
        Ok(self.prepare(sql)?.query_row(params, read)?)
    }

    pub fn first<T>(
        &self,
        sql: &str,
        params: Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.prepare(sql)?.query_row(params, read).optional()?)
    }

    pub fn all<T>(&self, sql: &str, params: Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        Ok(self.prepare(sql)?.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }

    fn prepare(&self, sql: &str) -> rusqlite::Result<CachedStatement<'_>> {
        // SQLite would number `$2, $1` by first appearance.
        self.0.prepare_cached(&sql.replace('$', "?"))
    }
}

pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        let text = serde_json::to_string(&self.0);
        text.map(ToSqlOutput::from).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

pub fn json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    row.get(column).map(|Json(value)| value)
}

pub fn time(row: &Row, column: usize) -> rusqlite::Result<Timestamp> {
    Ok(Timestamp::from_millisecond(row.get(column)?).unwrap_or_default())
}

macro_rules! columns {
    (text $($name:ty),*) => {
        columns!($($name: Self::as_str, |value: ValueRef| value.as_str().map(Self::new);)*);
    };
    ($($name:ty: $write:expr, $read:expr;)*) => {$(
        impl ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                Ok($write(self).into())
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                $read(value)
            }
        }
    )*};
}

columns! {
    InboxId: |id: &Self| id.0, |value: ValueRef| value.as_i64().map(Self);
    ConversationId: |id: &Self| id.0, |value: ValueRef| value.as_i64().map(Self);
    Money: |money: &Self| money.0, |value: ValueRef| value.as_i64().map(Self);
    Fate: |fate: &Self| fate.name(), |value: ValueRef| Self::named(value.as_str()?).ok_or(FromSqlError::InvalidType);
}
columns!(text PlatformName, AccountId, ChatId, MessageId, UserId, PersonId, Audience, LaneId, JobId);
