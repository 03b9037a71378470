//! Inbound events and their fates.

use rusqlite::{Row, params};

use super::sql::{Json, Sql, json};
use super::{Result, Store, now};
use crate::message::{AccountId, Fate, Inbound, InboxId, LaneId, MessageId, PlatformName, Received, Remedy, Verdict};

impl Store {
    /// Stores events, and returns those that it had not seen before.
    pub async fn receive(&self, account: &AccountId, events: Vec<Inbound>) -> Result<Vec<Received>> {
        let account = account.clone();
        self.write(move |sql| {
            let mut fresh = Vec::new();
            for inbound in events {
                fresh.extend(insert(sql, &account, &inbound, None)?.map(|id| Received { id, inbound }));
            }
            Ok(fresh)
        })
        .await
    }

    pub async fn has_received(&self, platform: &PlatformName, account: &AccountId, key: &str) -> Result<bool> {
        let (platform, account, key) = (platform.clone(), account.clone(), key.to_owned());
        let select = "SELECT 1 FROM inbox WHERE platform = $1 AND account = $2 AND event_key = $3";
        self.read(move |sql| Ok(sql.first(select, params![platform, account, key], |_| Ok(()))?.is_some())).await
    }

    /// Events that have neither a fate nor a lane, oldest first.
    pub async fn unrouted(&self) -> Result<Vec<Received>> {
        let select = "SELECT id, payload FROM inbox WHERE fate = 'pending' AND lane IS NULL ORDER BY id";
        self.read(|sql| sql.all(select, &[], received)).await
    }

    /// Keeps only the newest rows of those that strangers can cause.
    pub async fn cap_turned_away(&self, keep: u32) -> Result<usize> {
        self.write(move |sql| {
            sql.run(
                "DELETE FROM inbox WHERE fate IN ('refused', 'ignored') AND id <=
                    (SELECT id FROM inbox WHERE fate IN ('refused', 'ignored') ORDER BY id DESC LIMIT 1 OFFSET $1)",
                params![keep],
            )
        })
        .await
    }
}

/// None for a repeat.
pub fn insert(sql: &Sql, account: &AccountId, inbound: &Inbound, lane: Option<&LaneId>) -> Result<Option<InboxId>> {
    let Inbound { key, chat, sender, .. } = inbound;
    sql.first(
        "INSERT INTO inbox (platform, account, event_key, chat, sender, received_at, payload, lane)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING RETURNING id",
        params![chat.platform, account, key, chat.id, sender.id, now(), Json(inbound), lane],
        |row| row.get(0),
    )
}

/// Reads `id, payload`.
pub fn received(row: &Row) -> rusqlite::Result<Received> {
    Ok(Received { id: row.get(0)?, inbound: json(row, 1)? })
}

pub fn settle(sql: &Sql, message: InboxId, verdict: &Verdict) -> Result<usize> {
    let Verdict { fate, stage, reason, fix } = verdict;
    let joined =
        "SELECT id FROM inbox WHERE fate = 'pending' AND lane = (SELECT lane FROM inbox WHERE id = $1) AND turn = $1";
    sql.run(
        &format!(
            "UPDATE inbox SET fate = $2, stage = $3, reason = $4, fix = $5, payload = NULL
             WHERE id IN (SELECT $1 UNION {joined})"
        ),
        params![message, fate, stage, reason, fix],
    )
}

/// Only what becomes of an answer changes a fate. A refusal stays one, and a failure of the turn itself stays one,
/// whether or not its notice got through.
pub fn revise(sql: &Sql, turn: InboxId, so_far: Fate, verdict: &Verdict) -> Result<usize> {
    sql.run(
        "UPDATE inbox SET fate = $2, stage = $3, reason = $4, fix = $5, remedy = NULL
         WHERE id >= $1 AND (id = $1 OR turn = $1) AND fate = $6 AND (fate = 'answered' OR stage = 'delivery')",
        params![turn, verdict.fate, verdict.stage, verdict.reason, verdict.fix, so_far],
    )
}

pub fn offer(sql: &Sql, message: InboxId, remedy: &Remedy) -> Result<usize> {
    sql.run("UPDATE inbox SET remedy = $2 WHERE id = $1", params![message, Json(remedy)])
}

pub fn set_draft(sql: &Sql, turn: InboxId, draft: Option<&MessageId>) -> Result<usize> {
    sql.run("UPDATE inbox SET draft = $2 WHERE id = $1", params![turn, draft])
}

/// A note that is there already is left out, and so is one that would take them past 2000 characters.
pub fn annotate(sql: &Sql, message: InboxId, note: &str) -> Result<usize> {
    sql.run(
        "UPDATE inbox SET notes = notes || $2 WHERE id = $1 AND REPLACE(notes, $2, '') = notes AND LENGTH(notes || $2) <= 2000",
        params![message, format!("; {note}")],
    )
}

pub fn reword(sql: &Sql, message: InboxId, inbound: &Inbound) -> Result<usize> {
    sql.run("UPDATE inbox SET payload = $2 WHERE id = $1 AND fate = 'pending'", params![message, Json(inbound)])
}
