//! What `talaria why` and `talaria status` read. Nothing here returns the text of a message.

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use super::sql::time;
use super::{Result, Store};
use crate::message::{ChatId, Fate, PlatformName, UserId};

#[derive(Clone, Debug, Serialize)]
pub struct FateRow {
    pub time: Timestamp,
    pub platform: PlatformName,
    pub chat: ChatId,
    pub sender: UserId,
    pub fate: Fate,
    pub stage: String,
    pub reason: String,
    pub fix: String,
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
        self.read(move |sql| {
            let mut rows = sql.all(
                "SELECT received_at, inbox.platform, inbox.chat, sender, fate, stage, reason, fix,
                    (SELECT MAX(last_error) FROM outbox WHERE outbox.platform = inbox.platform
                        AND outbox.chat = inbox.chat AND answers = COALESCE(turn, inbox.id))
                 FROM inbox
                 WHERE chat = COALESCE($1, chat) AND sender = COALESCE($2, sender) AND fate = COALESCE($3, fate)
                 ORDER BY id DESC LIMIT $4",
                params![filter.chat, filter.sender, filter.fate, filter.last],
                |row| {
                    let (mut stage, mut reason): (String, String) = (row.get(5)?, row.get(6)?);
                    if let Some(error) = row.get::<_, Option<String>>(8)? {
                        (stage, reason) =
                            ("delivery".into(), format!("{reason}; the reply is waiting to be sent: {error}"));
                    }
                    let (platform, chat, sender) = (row.get(1)?, row.get(2)?, row.get(3)?);
                    Ok(FateRow {
                        time: time(row, 0)?,
                        platform,
                        chat,
                        sender,
                        fate: row.get(4)?,
                        stage,
                        reason,
                        fix: row.get(7)?,
                    })
                },
            )?;
            rows.reverse();
            Ok(rows)
        })
        .await
    }

    pub async fn totals(&self, since: Timestamp) -> Result<Totals> {
        self.read(move |sql| {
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
