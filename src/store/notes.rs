//! What the agent remembers. There is no way to read a note without naming its audience.

use rusqlite::params;

use super::sql::Sql;
use super::{Result, Store, conversations, now};
use crate::message::{Audience, PersonId};

#[derive(Clone, Debug)]
pub struct Note {
    /// A person's name; none for what the agent has learnt in general.
    pub about: Option<String>,
    pub text: String,
    pub author: PersonId,
}

impl Store {
    /// With their ids, oldest first.
    pub async fn notes(&self, audience: &Audience) -> Result<Vec<(i64, Note)>> {
        let audience = audience.clone();
        self.read(move |sql| {
            sql.all(
                "SELECT id, about, text, author FROM notes WHERE audience = $1 ORDER BY id",
                params![audience],
                |row| Ok((row.get(0)?, Note { about: row.get(1)?, text: row.get(2)?, author: row.get(3)? })),
            )
        })
        .await
    }
}

pub fn add(sql: &Sql, audience: &Audience, note: &Note) -> Result<usize> {
    sql.run(
        "INSERT INTO notes (audience, about, text, author, noted_at) VALUES ($1, $2, $3, $4, $5)",
        params![audience, note.about, note.text, note.author, now()],
    )
}

/// A forgotten fact leaves the stored prompts too.
pub fn remove(sql: &Sql, audience: &Audience, id: i64) -> Result<usize> {
    sql.run("DELETE FROM notes WHERE audience = $1 AND id = $2", params![audience, id])?;
    conversations::drop_prompts(sql, audience)
}
