//! Conversations over HTTP. Each is a chat of the `web` platform, and this is what a chat service would keep of it.
//! Invariant: a chat is found only together with its holder.

mod chats;
mod feed;
mod marks;

use rusqlite::params;

pub use chats::WebChat;
pub use feed::{Awaited, FeedEntry, Posted, WebFile};
pub use marks::Continuation;

use super::sql::{Json, Sql};
use super::{Result, Store};
use crate::message::{Audience, FeedEvent};

const BATCH: u32 = 200;

impl Store {
    pub(super) async fn delete_web_chats(&self, before: i64) -> Result<()> {
        let events = "DELETE FROM web_events WHERE at < $1
            AND id IN (SELECT id FROM web_events WHERE is_open = 0 ORDER BY id LIMIT $2)";
        let files = "DELETE FROM web_files WHERE id IN (SELECT id FROM web_files WHERE at < $1 LIMIT $2)";
        let chats = "DELETE FROM web_chats WHERE id IN (SELECT id FROM web_chats c WHERE active_at < $1
            AND NOT EXISTS (SELECT 1 FROM web_events WHERE chat = c.id)
            AND NOT EXISTS (SELECT 1 FROM jobs WHERE plan LIKE '%' || c.id || '%') LIMIT $2)";
        for (delete, batch) in [(events, BATCH), (files, 1), (chats, BATCH)] {
            while self.write(move |sql| sql.run(delete, params![before, batch])).await? > 0 {}
        }
        Ok(())
    }
}

/// A message that has no fate yet keeps its place, so that it still gets its `done`.
pub fn erase(sql: &Sql, audience: &Audience) -> Result<usize> {
    let chats = "(SELECT substr(id, 5) FROM lanes WHERE audience = $1 AND id LIKE 'web:%')";
    let open = format!("SELECT id, key FROM web_events WHERE chat IN {chats} AND is_open = 1");
    for (id, message) in sql.all(&open, params![audience], |row| <(i64, String)>::try_from(row))? {
        let blank = FeedEvent::Message { message, text: String::new(), files: Vec::new() };
        sql.run("UPDATE web_events SET body = $2 WHERE id = $1", params![id, Json(blank)])?;
    }
    [
        format!("DELETE FROM web_events WHERE chat IN {chats} AND is_open = 0"),
        format!("DELETE FROM web_files WHERE chat IN {chats}"),
        format!("DELETE FROM web_marks WHERE chat IN {chats}"),
        format!("UPDATE web_chats SET title = NULL, tip = NULL WHERE id IN {chats}"),
    ]
    .iter()
    .map(|statement| sql.run(statement, params![audience]))
    .sum()
}
