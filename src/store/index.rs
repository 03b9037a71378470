//! The full-text indexes. They hold terms that `memory` has made, each on a shelf of its audience.

use std::ops::Range;

use rusqlite::{Row, params};

use super::sql::Sql;
use super::{Result, Store};
use crate::message::Audience;

/// Ends the shelf's number in a stored term.
const SHELF_END: char = 'x';

#[derive(Clone, Copy, Debug)]
pub enum Corpus {
    Notes,
    History,
}

impl Corpus {
    fn table(self) -> &'static str {
        match self {
            Self::Notes => "notes",
            Self::History => "history",
        }
    }

    fn name_column(self) -> &'static str {
        match self {
            Self::Notes => "about",
            Self::History => "speaker",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Document {
    id: i64,
    audience: Audience,
    /// Of who said it, or whom it is about.
    pub name: Option<String>,
    pub text: String,
}

/// One audience's part of an index.
pub struct Index<'a> {
    sql: &'a Sql,
    table: &'static str,
    audience: &'a Audience,
    shelves: Vec<i64>,
    ids: Range<i64>,
}

impl Store {
    /// Of one audience, or of all.
    pub async fn unindexed(&self, corpus: Corpus, audience: Option<&Audience>, count: u32) -> Result<Vec<Document>> {
        let (table, name, audience) = (corpus.table(), corpus.name_column(), audience.cloned());
        let whose = if audience.is_some() { "audience = $1" } else { "$1 IS NULL" };
        let select = format!(
            "SELECT id, audience, {name}, text FROM {table} INDEXED BY {table}_unindexed
             WHERE is_indexed = 0 AND {whose} LIMIT $2"
        );
        let document =
            |row: &Row| Ok(Document { id: row.get(0)?, audience: row.get(1)?, name: row.get(2)?, text: row.get(3)? });
        self.read(move |sql| sql.all(&select, params![audience, count], document)).await
    }

    /// Runs `search` on a thread and a connection of its own.
    pub async fn search<T: Send + 'static>(
        &self,
        corpus: Corpus,
        audience: &Audience,
        ids: Range<i64>,
        search: impl FnOnce(&Index) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let audience = audience.clone();
        self.read_aside(move |sql| {
            search(&Index { sql, table: corpus.table(), shelves: shelves(sql, &audience)?, audience: &audience, ids })
        })
        .await
    }
}

impl Index<'_> {
    /// Counts no further than `most`.
    pub fn size(&self, most: u32) -> Result<u32> {
        let select =
            format!("SELECT COUNT(*) FROM (SELECT 1 FROM {} WHERE audience = $1 LIMIT $2) AS first", self.table);
        self.sql.one(&select, params![self.audience, most], |row| row.get(0))
    }

    /// The newest documents that hold all these terms.
    pub fn holding(&self, terms: &[&str], count: u32) -> Result<Vec<i64>> {
        if self.shelves.is_empty() {
            return Ok(Vec::new());
        }
        let all_on = |shelf: &i64| {
            let quoted = terms.iter().map(|term| format!("\"{shelf}{SHELF_END}{}\"", term.replace('"', "")));
            format!("({})", Vec::from_iter(quoted).join(" AND "))
        };
        let query = Vec::from_iter(self.shelves.iter().map(all_on)).join(" OR ");
        let select = format!(
            "SELECT rowid FROM {0}_index WHERE {0}_index MATCH $1 AND rowid >= $2 AND rowid < $3
             ORDER BY rowid DESC LIMIT $4",
            self.table
        );
        self.sql.all(&select, params![query, self.ids.start, self.ids.end, count], |row| row.get(0))
    }

    pub fn with_terms_of<T>(&self, id: i64, read: impl FnOnce(&[&str]) -> T) -> Result<T> {
        let select = format!("SELECT terms FROM {}_index WHERE rowid = $1", self.table);
        let stored: String = self.sql.one(&select, params![id], |row| row.get(0))?;
        Ok(read(&Vec::from_iter(stored.split(' ').filter_map(|term| Some(term.split_once(SHELF_END)?.1)))))
    }
}

fn shelves(sql: &Sql, audience: &Audience) -> Result<Vec<i64>> {
    sql.all("SELECT id FROM shelves WHERE audience = $1", params![audience], |row| row.get(0))
}

/// Passes over a document that has changed, gone or been indexed since it was read.
pub fn add(sql: &Sql, corpus: Corpus, documents: &[(Document, Vec<String>)]) -> Result<usize> {
    let table = corpus.table();
    let mark =
        format!("UPDATE {table} SET is_indexed = 1 WHERE id = $1 AND audience = $2 AND text = $3 AND is_indexed = 0");
    let mut rows = Vec::new();
    for (Document { id, audience, text, .. }, terms) in documents {
        if sql.run(&mark, params![id, audience, text])? == 0 {
            continue;
        }
        let new_shelf =
            || sql.one("INSERT INTO shelves (audience) VALUES ($1) RETURNING id", params![audience], |row| row.get(0));
        let shelf = shelves(sql, audience)?.pop().map_or_else(new_shelf, Ok)?;
        rows.push((id, Vec::from_iter(terms.iter().map(|term| format!("{shelf}{SHELF_END}{term}"))).join(" ")));
    }
    // FTS5 writes out a segment whenever ids go down or another table is changed.
    rows.sort();
    let insert = format!("INSERT INTO {table}_index (rowid, terms) VALUES ($1, $2)");
    rows.iter().map(|(id, terms)| sql.run(&insert, params![id, terms])).sum()
}
