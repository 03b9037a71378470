//! What waits to be sent, in order for each chat.

use jiff::Timestamp;
use rusqlite::{Row, params};

use super::sql::{Json, Sql, json, time};
use super::{Result, Store, inbox, now};
use crate::message::{Chat, ChatId, Outgoing, Verdict};

#[derive(Clone, Debug)]
pub struct Parcel {
    pub id: i64,
    pub outgoing: Outgoing,
    pub queued_at: Timestamp,
    pub parts_sent: u32,
    pub not_before: Timestamp,
}

impl Store {
    pub async fn next_parcel(&self, chat: &Chat) -> Result<Option<Parcel>> {
        let chat = chat.clone();
        self.read(move |sql| {
            sql.first(
                "SELECT id, body, chat, queued_at, parts_sent, not_before FROM outbox
                 WHERE platform = $1 AND chat = $2 ORDER BY id LIMIT 1",
                params![chat.platform, chat.id],
                parcel,
            )
        })
        .await
    }

    pub async fn waiting_chats(&self) -> Result<Vec<Chat>> {
        let select = "SELECT id, body, chat, queued_at, parts_sent, not_before FROM outbox
                      WHERE id IN (SELECT MIN(id) FROM outbox GROUP BY platform, chat)";
        self.read(|sql| sql.all(select, &[], |row| Ok(parcel(row)?.outgoing.to.chat))).await
    }

    pub async fn record_parts_sent(&self, parcel: i64, parts: u32) -> Result<usize> {
        let update = "UPDATE outbox SET parts_sent = $2, last_error = NULL WHERE id = $1";
        self.write(move |sql| sql.run(update, params![parcel, parts])).await
    }

    pub async fn postpone(&self, parcel: i64, until: Timestamp, why: String) -> Result<usize> {
        let update = "UPDATE outbox SET not_before = $2, last_error = $3 WHERE id = $1";
        self.write(move |sql| sql.run(update, params![parcel, until.as_millisecond(), why])).await
    }

    /// Removes a parcel that is sent or, with a verdict for the message that it answers, given up on.
    pub async fn remove_parcel(&self, parcel: &Parcel, failure: Option<Verdict>) -> Result<usize> {
        let (id, answers) = (parcel.id, parcel.outgoing.answers);
        self.write(move |sql| {
            if let Some((answers, verdict)) = answers.zip(failure) {
                inbox::mark_undelivered(sql, answers, &verdict)?;
            }
            sql.run("DELETE FROM outbox WHERE id = $1", params![id])
        })
        .await
    }
}

fn parcel(row: &Row) -> rusqlite::Result<Parcel> {
    let (mut outgoing, chat): (Outgoing, ChatId) = (json(row, 1)?, row.get(2)?);
    if outgoing.to.chat.id != chat {
        // The chat has moved, and its message ids did not come along.
        (outgoing.to.chat.id, outgoing.to.reply_to, outgoing.replaces) = (chat, None, None);
    }
    Ok(Parcel {
        id: row.get(0)?,
        outgoing,
        queued_at: time(row, 3)?,
        parts_sent: row.get(4)?,
        not_before: time(row, 5)?,
    })
}

pub fn push(sql: &Sql, outgoing: &Outgoing) -> Result<usize> {
    if let Some(turn) = outgoing.answers.filter(|_| outgoing.replaces.is_some()) {
        inbox::set_draft(sql, turn, None)?;
    }
    let chat = &outgoing.to.chat;
    sql.run(
        "INSERT INTO outbox (platform, chat, answers, body, queued_at) VALUES ($1, $2, $3, $4, $5)",
        params![chat.platform, chat.id, outgoing.answers, Json(outgoing), now()],
    )
}

pub fn push_once(sql: &Sql, subject: &str, outgoing: &Outgoing) -> Result<usize> {
    match sql.run("INSERT INTO told (subject, at) VALUES ($1, $2) ON CONFLICT DO NOTHING", params![subject, now()])? {
        0 => Ok(0),
        _ => push(sql, outgoing),
    }
}
