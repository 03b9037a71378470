//! Deletes what is old. Each operation takes one small batch, so that no turn waits long behind it.

use jiff::Timestamp;
use rusqlite::params;

use super::sessions::{self, IS_BUSY, LAST_ACTIVE};
use super::sql::Sql;
use super::{Entry, Result, Store};
use crate::message::{Audience, ConversationId, Event};

const BATCH: u32 = 200;

impl Store {
    /// Conversations idle since `before`, and of the others what is as old and no longer in the model's view.
    pub async fn delete_conversations(&self, before: Timestamp) -> Result<()> {
        let before = before.as_millisecond();
        let mut last = ConversationId(0);
        let next = "SELECT id FROM conversations WHERE id > $1 ORDER BY id LIMIT 1";
        while let Some(id) = self.read(move |sql| sql.first(next, params![last], |row| row.get(0))).await? {
            while self.write(move |sql| trim(sql, id, before)).await? > 0 {}
            last = id;
        }
        let overheard = "DELETE FROM overheard WHERE (lane, message) IN (SELECT lane, message FROM overheard
            WHERE NOT EXISTS (SELECT 1 FROM inbox WHERE id = message AND received_at >= $1) LIMIT $2)";
        let observed = "DELETE FROM history WHERE at < $1
            AND id IN (SELECT id FROM history WHERE event IS NULL ORDER BY message LIMIT $2)";
        for delete in [overheard, observed] {
            while self.write(move |sql| sql.run(delete, params![before, BATCH])).await? > 0 {}
        }
        self.delete_web_chats(before).await
    }

    pub async fn delete_fates(&self, before: Timestamp) -> Result<()> {
        // The newest row stays, or its id would be given out again while logs still name it.
        let delete = "DELETE FROM inbox WHERE received_at < $1 AND id < (SELECT MAX(id) FROM inbox)
            AND id IN (SELECT id FROM inbox WHERE fate <> 'pending' ORDER BY id LIMIT $2)";
        while self.write(move |sql| sql.run(delete, params![before.as_millisecond(), BATCH])).await? > 0 {}
        Ok(())
    }
}

/// Returns how many entries went.
fn trim(sql: &Sql, id: ConversationId, before: i64) -> Result<usize> {
    let select = format!(
        "SELECT audience, {LAST_ACTIVE} < $2
            AND NOT EXISTS (SELECT 1 FROM lanes WHERE lanes.audience = c.audience AND conversation = c.id AND {IS_BUSY})
         FROM conversations c WHERE id = $1"
    );
    let found: Option<(Audience, bool)> = sql.first(&select, params![id, before], |row| row.try_into())?;
    let Some((audience, is_over)) = found else { return Ok(0) };
    let batch = if is_over { last_entries(sql, id)? } else { hidden_entries(sql, id, before)? };
    for entry in &batch {
        if let Event::Said(said) = &entry.event
            && !sessions::is_shared(sql, id, entry.seq)?
        {
            sessions::delete_attached_texts(sql, &audience, said.message)?;
        }
    }
    if is_over {
        sql.run(
            "UPDATE lanes SET conversation = NULL WHERE audience = $1 AND conversation = $2",
            params![audience, id],
        )?;
    }
    match (batch.last(), is_over) {
        // From the end, so that what is left between two batches is still a valid conversation.
        (Some(earliest), true) => sessions::rewind(sql, id, earliest.seq),
        (Some(latest), false) => sessions::delete_entries(sql, id, 0, latest.seq),
        (None, true) => sql.run("DELETE FROM conversations WHERE id = $1", params![id]),
        (None, false) => Ok(0),
    }?;
    Ok(batch.len())
}

fn last_entries(sql: &Sql, id: ConversationId) -> Result<Vec<Entry>> {
    let select = "SELECT seq, turn, body FROM events WHERE conversation = $1 ORDER BY seq DESC LIMIT $2";
    sql.all(select, params![id, BATCH], sessions::entry)
}

/// The log's last entry stays, since the next one is numbered from it.
fn hidden_entries(sql: &Sql, id: ConversationId, before: i64) -> Result<Vec<Entry>> {
    let (view, next) = sessions::view_and_next_seq(sql, id)?;
    sql.all(
        "SELECT seq, turn, body FROM
            (SELECT seq, turn, body, at FROM events WHERE conversation = $1 AND seq < $2 ORDER BY seq LIMIT $4) AS oldest
         WHERE at < $3 ORDER BY seq",
        params![id, view.from.min(next - 1), before, BATCH],
        sessions::entry,
    )
}
