//! The chats themselves: made, listed and forked.

use jiff::Timestamp;
use rusqlite::{Row, params};

use crate::message::text::one_line;
use crate::message::{Audience, Chat, ChatId, ConversationId, LaneId, Recipient, UserId};
use crate::store::sql::{Json, Sql, time};
use crate::store::{Result, Store, now, sessions};

pub(super) const LONGEST_TITLE: usize = 60;
const SELECT: &str = "SELECT id, title, created_at, active_at,
    EXISTS (SELECT 1 FROM web_events WHERE chat = c.id AND is_open = 1),
    COALESCE((SELECT MAX(id) FROM web_events WHERE chat = c.id), 0) FROM web_chats c";

#[derive(Clone, Debug)]
pub struct WebChat {
    pub id: ChatId,
    pub title: Option<String>,
    pub created_at: Timestamp,
    pub active_at: Timestamp,
    /// A message still waits for its `done`.
    pub is_busy: bool,
    pub last_event: i64,
}

impl Store {
    pub async fn add_web_chat(&self, holder: &UserId, id: &ChatId, title: Option<String>) -> Result<()> {
        let (holder, id) = (holder.clone(), id.clone());
        self.write(move |sql| add(sql, &holder, &id, title.as_deref())).await
    }

    pub async fn web_chat(&self, holder: &UserId, id: &ChatId) -> Result<Option<WebChat>> {
        let (holder, id) = (holder.clone(), id.clone());
        self.read(move |sql| find(sql, &holder, &id)).await
    }

    /// The most recently active first.
    pub async fn web_chats(&self, holder: &UserId, after: Option<WebChat>, count: u32) -> Result<Vec<WebChat>> {
        let select = format!(
            "{SELECT} WHERE holder = $1 AND (active_at, id) < ($2, $3) ORDER BY active_at DESC, id DESC LIMIT $4"
        );
        let (at, id) =
            after.map_or((i64::MAX, ChatId::default()), |after| (after.active_at.as_millisecond(), after.id));
        let holder = holder.clone();
        self.read(move |sql| sql.all(&select, params![holder, at, id, count], chat)).await
    }

    /// False if `from` is busy, since half a turn cannot be gone on from.
    pub async fn fork_web_chat(&self, holder: &UserId, audience: &Audience, from: &ChatId, to: &Chat) -> Result<bool> {
        let (holder, audience, from, to) = (holder.clone(), audience.clone(), from.clone(), to.clone());
        self.write(move |sql| {
            let Some(original) = find(sql, &holder, &from)?.filter(|chat| !chat.is_busy) else { return Ok(false) };
            let lane = copy(sql, &holder, &audience, &original, original.last_event, &to)?;
            if let Some(conversation) = conversation_of(sql, &LaneId::at(&to.platform, &from, None))? {
                sessions::branch(sql, &lane, conversation)?;
            }
            Ok(true)
        })
        .await
    }
}

pub(super) fn find(sql: &Sql, holder: &UserId, id: &ChatId) -> Result<Option<WebChat>> {
    sql.first(&format!("{SELECT} WHERE holder = $1 AND id = $2"), params![holder, id], chat)
}

pub(super) fn add(sql: &Sql, holder: &UserId, id: &ChatId, title: Option<&str>) -> Result<()> {
    let title = title.map(|title| one_line(title, LONGEST_TITLE)).filter(|title| !title.is_empty());
    let insert = "INSERT INTO web_chats (id, holder, title, created_at, active_at) VALUES ($1, $2, $3, $4, $4)";
    sql.run(insert, params![id, holder, title, now()]).map(drop)
}

/// Makes `to` with the feed of `original` up to an event, and its lane's settings.
pub(super) fn copy(
    sql: &Sql,
    holder: &UserId,
    audience: &Audience,
    original: &WebChat,
    through: i64,
    to: &Chat,
) -> Result<LaneId> {
    add(sql, holder, &to.id, original.title.as_deref())?;
    sql.run(
        "INSERT INTO web_events (chat, at, body) SELECT $2, at, body FROM web_events WHERE chat = $1 AND id <= $3 ORDER BY id",
        params![original.id, to.id, through],
    )?;
    let lane = add_lane(sql, audience, to)?;
    sql.run(
        "UPDATE lanes SET choice = original.choice, is_planning = original.is_planning
         FROM lanes AS original WHERE lanes.id = $1 AND original.id = $2",
        params![lane, LaneId::at(&to.platform, &original.id, None)],
    )?;
    Ok(lane)
}

pub(super) fn add_lane(sql: &Sql, audience: &Audience, chat: &Chat) -> Result<LaneId> {
    let (lane, at) = (
        LaneId::at(&chat.platform, &chat.id, None),
        Recipient { chat: chat.clone(), thread: None, reply_to: None, context: None },
    );
    sql.run("INSERT INTO lanes (id, audience, recipient) VALUES ($1, $2, $3)", params![lane, audience, Json(at)])?;
    Ok(lane)
}

pub(super) fn conversation_of(sql: &Sql, lane: &LaneId) -> Result<Option<ConversationId>> {
    Ok(sql.first("SELECT conversation FROM lanes WHERE id = $1", params![lane], |row| row.get(0))?.flatten())
}

fn chat(row: &Row) -> rusqlite::Result<WebChat> {
    Ok(WebChat {
        id: row.get(0)?,
        title: row.get(1)?,
        created_at: time(row, 2)?,
        active_at: time(row, 3)?,
        is_busy: row.get(4)?,
        last_event: row.get(5)?,
    })
}
