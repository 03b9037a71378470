//! Chats whose id has changed, and audiences whose name has.

use rusqlite::params;

use super::sql::Sql;
use super::{Result, Store, conversations};
use crate::message::{Audience, Chat, ChatId};

impl Store {
    /// The id that a chat had before it moved, or else its present one.
    pub async fn first_id(&self, chat: &Chat) -> Result<ChatId> {
        let chat = chat.clone();
        self.read(move |sql| first_id(sql, &chat)).await
    }

    /// Hands all that one audience has to another.
    pub async fn merge_audience(&self, from: Audience, into: Audience) -> Result<()> {
        self.write(move |sql| merge_audience(sql, &from, &into).map(drop)).await
    }
}

pub fn merge_audience(sql: &Sql, from: &Audience, into: &Audience) -> Result<usize> {
    let conversations = sql.run("UPDATE conversations SET audience = $2 WHERE audience = $1", params![from, into])?;
    if conversations + sql.run("UPDATE notes SET audience = $2 WHERE audience = $1", params![from, into])? > 0 {
        conversations::drop_prompts(sql, into)?;
    }
    sql.run("UPDATE history SET audience = $2 WHERE audience = $1", params![from, into])?;
    sql.run("UPDATE shelves SET audience = $2 WHERE audience = $1", params![from, into])?;
    sql.run("UPDATE jobs SET audience = $2 WHERE audience = $1", params![from, into])?;
    sql.run("UPDATE asides SET audience = $2 WHERE audience = $1", params![from, into])?;
    sql.run("UPDATE lanes SET audience = $2 WHERE audience = $1", params![from, into])
}

fn first_id(sql: &Sql, chat: &Chat) -> Result<ChatId> {
    let select = "SELECT first_id FROM moved_chats WHERE platform = $1 AND chat = $2";
    Ok(sql.first(select, params![chat.platform, chat.id], |row| row.get(0))?.unwrap_or_else(|| chat.id.clone()))
}

pub fn present_id(sql: &Sql, chat: &Chat) -> Result<ChatId> {
    let select = "SELECT chat FROM moved_chats WHERE platform = $1 AND first_id = $2 ORDER BY rowid DESC LIMIT 1";
    Ok(sql
        .first(select, params![chat.platform, first_id(sql, chat)?], |row| row.get(0))?
        .unwrap_or_else(|| chat.id.clone()))
}

pub fn record_move(sql: &Sql, from: &Chat, to: &ChatId) -> Result<usize> {
    sql.run(
        "INSERT INTO moved_chats (platform, chat, first_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        params![from.platform, to, first_id(sql, from)?],
    )?;
    sql.run("UPDATE outbox SET chat = $3 WHERE platform = $1 AND chat = $2", params![from.platform, from.id, to])
}
