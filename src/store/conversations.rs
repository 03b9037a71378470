//! Conversations and their event logs. A turn only ever adds to one.

use rusqlite::params;

use super::sql::{Json, Sql, json};
use super::{Lease, Result, Store, lanes, now};
use crate::message::*;

#[derive(Clone, Debug)]
pub struct Entry {
    pub seq: i64,
    pub turn: InboxId,
    pub event: Event,
}

/// The part of a lane's conversation that the model sees, and what a turn needs beside it.
#[derive(Default)]
pub struct Transcript {
    /// None until the lane's first turn.
    pub conversation: Option<ConversationId>,
    pub prompt: Option<Prompt>,
    pub view: View,
    pub choice: ModelChoice,
    /// From `view.from` on, so its length does not grow with the log's.
    pub entries: Vec<Entry>,
    pub overheard: Vec<Remark>,
}

impl Store {
    pub async fn transcript(&self, lane: &LaneId, audience: &Audience) -> Result<Transcript> {
        let (lane, audience) = (lane.clone(), audience.clone());
        self.read(move |sql| transcript(sql, &lane, &audience)).await
    }

    /// Like `transcript`, but begins a conversation if the lane has none.
    pub async fn open_conversation(&self, lease: &Lease, audience: &Audience) -> Result<(ConversationId, Transcript)> {
        let (lease, audience) = (lease.clone(), audience.clone());
        self.write(move |sql| {
            lanes::check(sql, &lease)?;
            let transcript = transcript(sql, &lease.lane, &audience)?;
            Ok((transcript.conversation.map_or_else(|| begin(sql, &lease.lane, &audience), Ok)?, transcript))
        })
        .await
    }

    pub async fn todos(&self, conversation: ConversationId, audience: &Audience) -> Result<serde_json::Value> {
        let (select, audience) = ("SELECT todos FROM conversations WHERE id = $1 AND audience = $2", audience.clone());
        self.read(move |sql| sql.one(select, params![conversation, audience], |row| json(row, 0))).await
    }

    /// `length` characters of a tool result that was set aside, counted from zero, and how many it has in all.
    pub async fn aside(
        &self,
        audience: &Audience,
        name: String,
        offset: u32,
        length: u32,
    ) -> Result<Option<(String, u32)>> {
        let audience = audience.clone();
        let select = "SELECT substr(text, $3 + 1, $4), length(text) FROM asides WHERE audience = $1 AND name = $2";
        self.read(move |sql| sql.first(select, params![audience, name, offset, length], |row| row.try_into())).await
    }
}

fn transcript(sql: &Sql, lane: &LaneId, audience: &Audience) -> Result<Transcript> {
    let found = sql.first(
        "SELECT c.id, c.prompt, COALESCE(c.view, '{}'), choice
         FROM lanes LEFT JOIN conversations c ON c.id = lanes.conversation AND c.audience = $2 WHERE lanes.id = $1",
        params![lane, audience],
        |row| {
            let prompt = row.get::<_, Option<Json<Prompt>>>(1)?.map(|prompt| prompt.0);
            Ok(Transcript {
                conversation: row.get(0)?,
                prompt,
                view: json(row, 2)?,
                choice: json(row, 3)?,
                ..Transcript::default()
            })
        },
    )?;
    let found = found.unwrap_or_default();
    let entries = sql.all(
        "SELECT seq, turn, body FROM events WHERE conversation = $1 AND seq >= $2 ORDER BY seq",
        params![found.conversation, found.view.from],
        super::sessions::entry,
    )?;
    let overheard = sql.all(
        "SELECT message, speaker, text FROM overheard WHERE lane = $1 ORDER BY message",
        params![lane],
        |row| Ok(Remark { message: row.get(0)?, speaker: row.get(1)?, text: row.get(2)? }),
    )?;
    Ok(Transcript { entries, overheard, ..found })
}

pub fn begin(sql: &Sql, lane: &LaneId, audience: &Audience) -> Result<ConversationId> {
    let id = sql.one(
        "INSERT INTO conversations (lane, audience, started_at, opened_at) VALUES ($1, $2, $3, $3) RETURNING id",
        params![lane, audience, now()],
        |row| row.get(0),
    )?;
    sql.run("UPDATE lanes SET conversation = $2 WHERE id = $1", params![lane, id])?;
    Ok(id)
}

pub fn end(sql: &Sql, lane: &LaneId) -> Result<usize> {
    sql.run("UPDATE lanes SET conversation = NULL WHERE id = $1", params![lane])
}

pub fn append(sql: &Sql, conversation: ConversationId, turn: InboxId, event: &Event) -> Result<usize> {
    sql.run(
        "INSERT INTO events (conversation, seq, turn, at, body)
         VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM events WHERE conversation = $1), $2, $3, $4)",
        params![conversation, turn, now(), Json(event)],
    )
}

pub fn set_prompt(sql: &Sql, conversation: ConversationId, prompt: &Prompt, tools: &ToolList) -> Result<usize> {
    let once = "INSERT INTO tool_lists (digest, specs) VALUES ($1, $2) ON CONFLICT DO NOTHING";
    sql.run(once, params![tools.digest(), tools.json()])?;
    sql.run("UPDATE conversations SET prompt = $2 WHERE id = $1", params![conversation, Json(prompt)])
}

pub fn set_view(sql: &Sql, conversation: ConversationId, view: &View) -> Result<usize> {
    sql.run("UPDATE conversations SET view = $2 WHERE id = $1", params![conversation, Json(view)])
}

pub fn set_todos(sql: &Sql, conversation: ConversationId, todos: &serde_json::Value) -> Result<usize> {
    sql.run("UPDATE conversations SET todos = $2 WHERE id = $1", params![conversation, Json(todos)])
}

pub fn set_aside(sql: &Sql, audience: &Audience, name: &str, text: &str) -> Result<usize> {
    // SQLite's text functions stop at a NUL.
    sql.run(
        "INSERT INTO asides (audience, name, text) VALUES ($1, $2, $3)",
        params![audience, name, text.replace('\0', "\u{fffd}")],
    )
}

pub fn drop_prompts(sql: &Sql, audience: &Audience) -> Result<usize> {
    sql.run("UPDATE conversations SET prompt = NULL WHERE audience = $1 AND prompt IS NOT NULL", params![audience])
}

pub fn overhear(sql: &Sql, lane: &LaneId, remark: &Remark, keep: u32) -> Result<usize> {
    sql.run(
        "INSERT INTO overheard (lane, message, speaker, text) VALUES ($1, $2, $3, $4)",
        params![lane, remark.message, remark.speaker, remark.text],
    )?;
    sql.run(
        "DELETE FROM overheard WHERE lane = $1 AND message <=
            (SELECT message FROM overheard WHERE lane = $1 ORDER BY message DESC LIMIT 1 OFFSET $2)",
        params![lane, keep],
    )
}

pub fn drop_overheard(sql: &Sql, lane: &LaneId, through: InboxId) -> Result<usize> {
    sql.run("DELETE FROM overheard WHERE lane = $1 AND message <= $2", params![lane, through])
}
