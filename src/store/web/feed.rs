//! Each chat's events in order, and the files that they name.

use bytes::Bytes;
use jiff::Timestamp;
use rusqlite::{Row, params};

use super::chats::LONGEST_TITLE;
use crate::message::text::one_line;
use crate::message::{Chat, ChatId, Fate, FeedEvent, FeedFile, InboxId, UserId};
use crate::store::sql::{Json, Sql, json, time};
use crate::store::{Result, Store, now};

const MOST_OPEN: u32 = 100;

#[derive(Clone, Debug)]
pub struct FeedEntry {
    pub id: i64,
    pub at: Timestamp,
    pub event: FeedEvent,
}

#[derive(Clone)]
pub struct WebFile {
    pub about: FeedFile,
    pub content: Bytes,
}

pub enum Posted {
    New(FeedEntry),
    /// What was posted under the same key, and whether it still waits for its `done`.
    Repeat(FeedEntry, bool),
    TooMany,
}

/// How far a posted message has come.
pub enum Awaited {
    /// It never reached the inbox.
    Missing,
    /// Until this one has its fate: itself, the turn that it joined, or the turn that it set off.
    Behind(InboxId),
    Settled {
        id: InboxId,
        was_queued: bool,
        sender: UserId,
        fate: Fate,
        stage: String,
        reason: String,
        fix: String,
    },
}

impl Store {
    /// Commands and attachments alone give a chat no title.
    pub async fn post_web_message(&self, chat: &ChatId, key: &str, text: &str, files: Vec<WebFile>) -> Result<Posted> {
        let title = Some(one_line(text, LONGEST_TITLE)).filter(|title| !title.is_empty() && !title.starts_with('/'));
        let about = files.iter().map(|file| file.about.clone()).collect();
        let event = FeedEvent::Message { message: key.into(), text: text.into(), files: about };
        let (key, is_command) = (key.to_owned(), text.starts_with('/'));
        self.change_feed(chat, move |sql, chat| {
            let select = "SELECT id, at, body, is_open FROM web_events WHERE chat = $1 AND key = $2";
            if let Some(repeat) =
                sql.first(select, params![chat, key], |row| Ok(Posted::Repeat(entry(row)?, row.get(3)?)))?
            {
                return Ok(repeat);
            }
            let open = "SELECT COUNT(*) FROM web_events WHERE chat = $1 AND is_open = 1";
            // There is always room for /stop.
            if sql.one(open, params![chat], |row| row.get::<_, u32>(0))? >= MOST_OPEN * if is_command { 2 } else { 1 } {
                return Ok(Posted::TooMany);
            }
            sql.run(
                "UPDATE web_chats SET tip = NULL, title = COALESCE(title, $2) WHERE id = $1",
                params![chat, title],
            )?;
            Ok(append(sql, chat, Some(&key), event, &files)?.map_or(Posted::TooMany, Posted::New))
        })
        .await
    }

    /// False if the chat has gone. A repeated `key` adds nothing. The event has its place in the order once this has
    /// been polled, whether or not it is waited for.
    pub async fn add_web_event(
        &self,
        chat: &ChatId,
        key: Option<String>,
        event: FeedEvent,
        files: Vec<WebFile>,
    ) -> Result<bool> {
        self.change_feed(chat, move |sql, chat| {
            let exists = sql.first("SELECT 1 FROM web_chats WHERE id = $1", params![chat], |_| Ok(()))?.is_some();
            if exists {
                append(sql, chat, key.as_deref(), event, &files)?;
            }
            Ok(exists)
        })
        .await
    }

    /// With no `done`, the message is taken back.
    pub async fn close_web_message(&self, chat: &ChatId, key: &str, done: Option<FeedEvent>) -> Result<()> {
        let key = key.to_owned();
        self.change_feed(chat, move |sql, chat| {
            let open = "chat = $1 AND key = $2 AND is_open = 1";
            let Some(done) = done else {
                return sql.run(&format!("DELETE FROM web_events WHERE {open}"), params![chat, key]).map(drop);
            };
            if sql.run(&format!("UPDATE web_events SET is_open = 0 WHERE {open}"), params![chat, key])? > 0 {
                append(sql, chat, None, done, &[])?;
            }
            Ok(())
        })
        .await
    }

    pub async fn open_web_messages(&self) -> Result<Vec<(ChatId, String)>> {
        self.read(|sql| sql.all("SELECT chat, key FROM web_events WHERE is_open = 1", &[], |row| row.try_into())).await
    }

    /// The platform's name is also its account.
    pub async fn awaited(&self, chat: &Chat, event_key: String) -> Result<Awaited> {
        let select = "SELECT id, lane IS NOT NULL, sender, fate, stage, reason, fix,
                CASE WHEN fate = 'pending' THEN COALESCE(turn, id) ELSE (SELECT MIN(id) FROM inbox
                    WHERE fate = 'pending' AND lane = posted.lane AND id > posted.id AND account = '') END
            FROM inbox posted WHERE platform = $1 AND account = $1 AND event_key = $2";
        let platform = chat.platform.clone();
        let awaited = |row: &Row| {
            let (id, was_queued, sender, fate, stage, reason, fix, behind): (_, _, _, _, _, _, _, Option<_>) =
                row.try_into()?;
            Ok(behind.map_or(Awaited::Settled { id, was_queued, sender, fate, stage, reason, fix }, Awaited::Behind))
        };
        self.read(move |sql| Ok(sql.first(select, params![platform, event_key], awaited)?.unwrap_or(Awaited::Missing)))
            .await
    }

    pub async fn web_events_after(&self, chat: &ChatId, after: i64, count: u32) -> Result<Vec<FeedEntry>> {
        let select = "SELECT id, at, body FROM web_events WHERE chat = $1 AND id > $2 ORDER BY id LIMIT $3";
        let chat = chat.clone();
        self.read(move |sql| sql.all(select, params![chat, after, count], entry)).await
    }

    /// Newest first.
    pub async fn web_events_before(&self, chat: &ChatId, before: i64, count: u32) -> Result<Vec<FeedEntry>> {
        let select = "SELECT id, at, body FROM web_events WHERE chat = $1 AND id < $2 ORDER BY id DESC LIMIT $3";
        let chat = chat.clone();
        self.read_aside(move |sql| sql.all(select, params![chat, before, count], entry)).await
    }

    /// From any of the holder's chats, since a fork names its original's files. None is anyone's.
    pub async fn web_file(&self, holder: Option<UserId>, id: String) -> Result<Option<WebFile>> {
        let select = "SELECT about, content FROM web_files f JOIN web_chats c ON c.id = f.chat
                      WHERE f.id = $1 AND holder = COALESCE($2, holder)";
        let file = |row: &Row| Ok(WebFile { about: json(row, 0)?, content: row.get::<_, Vec<u8>>(1)?.into() });
        self.read_aside(move |sql| sql.first(select, params![id, holder], file)).await
    }

    async fn change_feed<T: Send + 'static>(
        &self,
        chat: &ChatId,
        operation: impl FnOnce(&Sql, &ChatId) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (watchers, chat, changed) = (self.watchers.clone(), chat.clone(), chat.clone());
        self.submit(true, move |sql| operation(sql, &chat), move || watchers.tell_of_feed(&changed)).await
    }
}

/// None for a repeat. A message with a key waits for its `done`.
pub(super) fn append(
    sql: &Sql,
    chat: &ChatId,
    key: Option<&str>,
    event: FeedEvent,
    files: &[WebFile],
) -> Result<Option<FeedEntry>> {
    let (at, is_open) = (now(), key.is_some() && matches!(event, FeedEvent::Message { .. }));
    let added = sql.first(
        "INSERT INTO web_events (chat, at, key, is_open, body) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT DO NOTHING RETURNING id, at",
        params![chat, at, key, is_open, Json(&event)],
        |row| Ok((row.get(0)?, time(row, 1)?)),
    )?;
    for WebFile { about, content } in files.iter().filter(|_| added.is_some()) {
        sql.run(
            "INSERT INTO web_files (id, chat, at, about, content) VALUES ($1, $2, $3, $4, $5)",
            params![about.id, chat, at, Json(about), content.as_ref()],
        )?;
    }
    sql.run("UPDATE web_chats SET active_at = $2 WHERE id = $1", params![chat, at])?;
    Ok(added.map(|(id, at)| FeedEntry { id, at, event }))
}

fn entry(row: &Row) -> rusqlite::Result<FeedEntry> {
    Ok(FeedEntry { id: row.get(0)?, at: time(row, 1)?, event: json(row, 2)? })
}
