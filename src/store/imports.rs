//! What has been imported. Each thing commits with its mark, so a second run neither doubles it nor brings it back.

use jiff::Timestamp;
use rusqlite::params;

use super::sql::{Json, Sql};
use super::{Change, Result, Store, conversations, lanes, sessions};
use crate::message::*;

/// The next part of a conversation that took place elsewhere. Its turns have negative ids, which no inbox row has.
#[derive(Clone)]
pub struct Stretch {
    pub key: String,
    /// How far into the source it reaches.
    pub through: i64,
    pub lane: LaneId,
    pub audience: Audience,
    /// None for a job's run, which has no chat.
    pub place: Option<Recipient>,
    /// Who spoke, if it was one person throughout.
    pub person: Option<PersonId>,
    pub title: Option<String>,
    pub is_current: bool,
    pub entries: Vec<PastEntry>,
}

#[derive(Clone)]
pub struct PastEntry {
    pub turn: InboxId,
    pub at: Timestamp,
    pub event: Event,
    /// It is searched, and not replayed.
    pub is_summarised: bool,
}

impl Store {
    /// None if it has not been imported.
    pub async fn imported_through(&self, key: &str) -> Result<Option<i64>> {
        let (select, key) = ("SELECT through FROM imported WHERE key = $1", key.to_owned());
        self.read(move |sql| sql.first(select, params![key], |row| row.get(0))).await
    }

    /// Says whether it was new.
    pub async fn import_once(&self, key: String, changes: Vec<Change>) -> Result<bool> {
        self.write(move |sql| {
            let is_new = sql.run("INSERT INTO imported (key) VALUES ($1) ON CONFLICT DO NOTHING", params![key])? > 0;
            changes.iter().filter(|_| is_new).try_for_each(|change| change.write(sql).map(drop)).map(|()| is_new)
        })
        .await
    }

    pub async fn import_stretches(&self, stretches: Vec<Stretch>) -> Result<()> {
        self.write(move |sql| stretches.iter().try_for_each(|stretch| add(sql, stretch))).await
    }
}

fn add(sql: &Sql, stretch: &Stretch) -> Result<()> {
    let Stretch { key, through, lane, audience, place, person, title, entries, .. } = stretch;
    let mark = "INSERT INTO imported (key, through) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET through = $2";
    sql.run(mark, params![key, through])?;
    let Some(first) = entries.first() else { return Ok(()) };
    // Once it has gone on here, or been erased, what has been said there since is a conversation of its own.
    let untouched = "SELECT conversation FROM imported WHERE key = $1 AND 0 >
        (SELECT turn FROM events WHERE conversation = imported.conversation ORDER BY seq DESC LIMIT 1)";
    let begin = || {
        let insert = "INSERT INTO conversations (lane, audience, started_at, opened_at, title)
                      VALUES ($1, $2, $3, $3, $4) RETURNING id";
        sql.one(insert, params![lane, audience, first.at.as_millisecond(), title], |row| row.get(0))
    };
    let conversation: ConversationId = sql.first(untouched, params![key], |row| row.get(0))?.map_or_else(begin, Ok)?;
    sql.run("UPDATE imported SET conversation = $2 WHERE key = $1", params![key, conversation])?;
    append(sql, conversation, stretch)?;
    let Some(place) = place else { return Ok(()) };
    lanes::open(sql, lane, audience, place)?;
    // A lane whose lease has ever been taken has moved on by itself.
    sql.run(
        "UPDATE lanes SET conversation = COALESCE($2, conversation), last_sender = COALESCE($3, last_sender)
         WHERE id = $1 AND epoch = 0",
        params![lane, stretch.is_current.then_some(conversation), person],
    )
    .map(drop)
}

fn append(sql: &Sql, conversation: ConversationId, Stretch { entries, person, .. }: &Stretch) -> Result<()> {
    let (mut view, next) = sessions::view_and_next_seq(sql, conversation)?;
    for (seq, PastEntry { turn, at, event, is_summarised }) in (next..).zip(entries) {
        let insert = "INSERT INTO events (conversation, seq, turn, at, body) VALUES ($1, $2, $3, $4, $5)";
        sql.run(insert, params![conversation, seq, turn, at.as_millisecond(), Json(event)])?;
        view.from = if *is_summarised { seq + 1 } else { view.from };
    }
    sql.run(
        "UPDATE history SET person = $3
         WHERE message IS NOT NULL AND event IN (SELECT id FROM events WHERE conversation = $1 AND seq >= $2)",
        params![conversation, next, person],
    )?;
    let last = entries.last().map(|entry| entry.at.as_millisecond());
    sql.run("UPDATE tallies SET used_at = $2 WHERE conversation = $1", params![conversation, last])?;
    conversations::set_view(sql, conversation, &view).map(drop)
}
