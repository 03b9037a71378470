//! What the agent remembers. There is no way to read a note without naming its audience.

use jiff::Timestamp;
use rusqlite::{Row, params};
use schemars::JsonSchema;
use serde::Deserialize;

use super::sql::{Json, Sql, json, time};
use super::{Result, Store, conversations, erasure};
use crate::message::{Audience, Event, InboxId, PersonId};

#[derive(Clone, Debug)]
pub struct Note {
    pub kind: NoteKind,
    /// A person's name; none for what the agent has learnt in general.
    pub about: Option<String>,
    pub text: String,
    pub author: PersonId,
    /// None if it was not written in a chat.
    pub turn: Option<InboxId>,
    pub noted_at: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NoteKind {
    #[default]
    Fact,
    Preference,
    Project,
    Reference,
}

impl NoteKind {
    pub const ALL: [Self; 4] = [Self::Fact, Self::Preference, Self::Project, Self::Reference];

    pub fn name(self) -> &'static str {
        match self {
            Self::Fact => "fact",
            Self::Preference => "preference",
            Self::Project => "project",
            Self::Reference => "reference",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }
}

/// The notes that a model has before it already: these, and those written in these turns.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub notes: Vec<i64>,
    pub turns: Vec<InboxId>,
}

const SELECT: &str = "SELECT id, kind, about, text, author, turn, noted_at FROM notes WHERE audience = $1";

impl Store {
    /// With their ids, oldest first.
    pub async fn notes(&self, audience: &Audience) -> Result<Vec<(i64, Note)>> {
        let audience = audience.clone();
        self.read(move |sql| sql.all(&format!("{SELECT} ORDER BY id"), params![audience], note)).await
    }

    /// Preferences, then the rest, each newest first.
    pub async fn foremost_notes(&self, audience: &Audience, count: u32) -> Result<Vec<(i64, Note)>> {
        let select = format!("{SELECT} ORDER BY kind = 'preference' DESC, id DESC LIMIT $2");
        let audience = audience.clone();
        self.read(move |sql| sql.all(&select, params![audience, count], note)).await
    }

    /// In the order asked for.
    pub async fn notes_numbered(&self, audience: &Audience, ids: Vec<i64>) -> Result<Vec<(i64, Note)>> {
        let (select, audience) = (format!("{SELECT} AND id = $2"), audience.clone());
        self.read(move |sql| {
            ids.iter().filter_map(|id| sql.first(&select, params![audience, id], note).transpose()).collect()
        })
        .await
    }

    pub async fn has_notes_beyond(&self, audience: &Audience, seen: &Seen) -> Result<bool> {
        let (audience, Seen { notes, turns }) = (audience.clone(), seen.clone());
        let select = "SELECT EXISTS (SELECT 1 FROM notes WHERE audience = $1
            AND id NOT IN (SELECT value FROM json_each($2))
            AND (turn IS NULL OR turn NOT IN (SELECT value FROM json_each($3))))";
        self.read(move |sql| sql.one(select, params![audience, Json(notes), Json(turns)], |row| row.get(0))).await
    }

    pub async fn audiences_with_notes(&self) -> Result<Vec<Audience>> {
        self.read(|sql| sql.all("SELECT DISTINCT audience FROM notes ORDER BY audience", &[], |row| row.get(0))).await
    }

    /// The newest of those that have no vector from this model.
    pub async fn unembedded_notes(&self, audience: &Audience, embedder: &str, count: u32) -> Result<Vec<(i64, Note)>> {
        let select = format!("{SELECT} AND embedder IS DISTINCT FROM $2 ORDER BY id DESC LIMIT $3");
        let (audience, embedder) = (audience.clone(), embedder.to_owned());
        self.read_aside(move |sql| sql.all(&select, params![audience, embedder, count], note)).await
    }

    /// Each note's id, and what `measure` makes of its vector.
    pub async fn measure_notes(
        &self,
        audience: &Audience,
        embedder: &str,
        measure: impl Fn(&[f32]) -> f32 + Send + 'static,
    ) -> Result<Vec<(i64, f32)>> {
        let (audience, embedder) = (audience.clone(), embedder.to_owned());
        self.read_aside(move |sql| {
            sql.all(
                "SELECT id, vector FROM notes WHERE audience = $1 AND embedder = $2",
                params![audience, embedder],
                |row| {
                    let bytes: Vec<u8> = row.get(1)?;
                    let vector: Vec<f32> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
                    Ok((row.get(0)?, measure(&vector)))
                },
            )
        })
        .await
    }
}

fn note(row: &Row) -> rusqlite::Result<(i64, Note)> {
    let note = Note {
        kind: NoteKind::named(&row.get::<_, String>(1)?).unwrap_or_default(),
        about: row.get(2)?,
        text: row.get(3)?,
        author: row.get(4)?,
        turn: row.get(5)?,
        noted_at: time(row, 6)?,
    };
    Ok((row.get(0)?, note))
}

pub fn add(sql: &Sql, audience: &Audience, note: &Note) -> Result<usize> {
    let Note { kind, about, text, author, turn, noted_at } = note;
    sql.run(
        "INSERT INTO notes (audience, kind, about, text, author, turn, noted_at) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        params![audience, kind.name(), about, text, author, turn, noted_at.as_millisecond()],
    )
}

pub fn set_vector(sql: &Sql, id: i64, embedder: &str, vector: &[f32]) -> Result<usize> {
    let bytes: Vec<u8> = vector.iter().flat_map(|part| part.to_le_bytes()).collect();
    sql.run("UPDATE notes SET embedder = $2, vector = $3 WHERE id = $1", params![id, embedder, bytes])
}

pub fn remove(sql: &Sql, audience: &Audience, id: i64) -> Result<usize> {
    match sql.run("DELETE FROM notes WHERE audience = $1 AND id = $2", params![audience, id])? {
        0 => Ok(0),
        _ => remove_traces(sql, audience, id),
    }
}

/// A forgotten fact leaves the stored prompts too, the messages that it rode with, and what searches found.
pub fn remove_traces(sql: &Sql, audience: &Audience, id: i64) -> Result<usize> {
    for (conversation, _) in erasure::blank_searches(sql, audience, None)? {
        super::amendments::mark_rewritten(sql, conversation, None)?;
    }
    let carriers = sql.all(
        "SELECT id, body FROM events INDEXED BY events_with_notes WHERE body -> 'said' -> 'notes' IS NOT NULL
         AND conversation IN (SELECT id FROM conversations WHERE audience = $1)
         AND EXISTS (SELECT 1 FROM json_each(body -> 'said' -> 'notes') WHERE value ->> 'id' = $2)",
        params![audience, id],
        |row| Ok((row.get::<_, i64>(0)?, json(row, 1)?)),
    )?;
    for (carrier, mut event) in carriers {
        if let Event::Said(said) = &mut event {
            said.notes.retain(|note| note.id != id);
        }
        sql.run("UPDATE events SET body = $2 WHERE id = $1", params![carrier, Json(event)])?;
    }
    conversations::drop_prompts(sql, audience)
}
