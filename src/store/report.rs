//! What `talaria why` and `talaria status` read. Nothing here returns the text of a message.

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use super::sql::{Json, time};
use super::{Result, Store};
use crate::message::{ChatId, Fate, InboxId, PlatformName, Remedy, UserId};

#[derive(Clone, Debug, Serialize)]
pub struct FateRow {
    #[serde(skip)]
    pub id: InboxId,
    pub time: Timestamp,
    pub platform: PlatformName,
    pub chat: ChatId,
    pub sender: UserId,
    pub fate: Fate,
    pub stage: String,
    pub reason: String,
    pub fix: String,
    #[serde(skip)]
    pub remedy: Option<Remedy>,
}

#[derive(Clone, Debug, Default)]
pub struct FateFilter {
    pub chat: Option<ChatId>,
    pub sender: Option<UserId>,
    pub fate: Option<Fate>,
    pub last: u32,
}

pub struct Totals {
    pub pending: u32,
    pub unsent: u32,
    pub fates: Vec<(Fate, u32)>,
}

impl Store {
    /// The newest matching messages, oldest first. One whose answer is held up says so.
    pub async fn fates(&self, filter: FateFilter) -> Result<Vec<FateRow>> {
        self.fates_through(filter, InboxId(i64::MAX)).await
    }

    /// As `fates`, among the messages up to `newest`.
    pub async fn fates_through(&self, filter: FateFilter, newest: InboxId) -> Result<Vec<FateRow>> {
        // Each is worded so that its partial index is used; `+id` keeps the planner off the primary key.
        let (of_fate, id) = match filter.fate {
            None | Some(Fate::Answered) => ("fate = COALESCE($3, fate)", "id"),
            Some(Fate::Pending) => ("fate = 'pending'", "+id"),
            Some(_) => ("fate NOT IN ('pending', 'answered') AND fate = $3", "id"),
        };
        let select = format!(
            "SELECT received_at, inbox.platform, inbox.chat, sender, fate, stage, reason || notes, fix,
                    (SELECT MAX(last_error) FROM outbox WHERE outbox.platform = inbox.platform
                        AND outbox.chat = inbox.chat AND answers = COALESCE(turn, inbox.id)), id, remedy
                 FROM inbox
                 WHERE chat = COALESCE($1, chat) AND sender = COALESCE($2, sender) AND {of_fate} AND {id} <= $5
                 ORDER BY {id} DESC LIMIT $4"
        );
        self.read(move |sql| {
            let mut rows =
                sql.all(&select, params![filter.chat, filter.sender, filter.fate, filter.last, newest], |row| {
                    let (mut stage, mut reason): (String, String) = (row.get(5)?, row.get(6)?);
                    if let Some(error) = row.get::<_, Option<String>>(8)? {
                        (stage, reason) =
                            ("delivery".into(), format!("{reason}; the reply is waiting to be sent: {error}"));
                    }
                    let (platform, chat, sender) = (row.get(1)?, row.get(2)?, row.get(3)?);
                    Ok(FateRow {
                        id: row.get(9)?,
                        time: time(row, 0)?,
                        platform,
                        chat,
                        sender,
                        fate: row.get(4)?,
                        stage,
                        reason,
                        fix: row.get(7)?,
                        remedy: row.get::<_, Option<Json<Remedy>>>(10)?.map(|remedy| remedy.0),
                    })
                })?;
            rows.reverse();
            Ok(rows)
        })
        .await
    }

    pub async fn totals(&self, since: Timestamp) -> Result<Totals> {
        self.read_aside(move |sql| {
            Ok(Totals {
                pending: sql.one("SELECT COUNT(*) FROM inbox WHERE fate = 'pending'", &[], |row| row.get(0))?,
                unsent: sql.one("SELECT COUNT(*) FROM outbox", &[], |row| row.get(0))?,
                // Ids rise with time, so this walks back from the newest row instead of reading them all.
                fates: sql.all(
                    "SELECT fate, COUNT(*) FROM inbox
                     WHERE id > COALESCE((SELECT id FROM inbox WHERE received_at < $1 ORDER BY id DESC LIMIT 1), 0)
                     GROUP BY fate ORDER BY fate",
                    params![since.as_millisecond()],
                    |row| row.try_into(),
                )?,
            })
        })
        .await
    }
}
