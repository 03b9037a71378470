//! An audience's conversations as wholes: listed, named, resumed, branched and wound back.

use jiff::Timestamp;
use rusqlite::{Row, params};

use super::sql::{Json, Sql, json, time};
use super::{Entry, Result, Store, conversations, now};
use crate::message::text::one_line;
use crate::message::*;

const LONGEST_TITLE: usize = 60;

/// Of the conversation `c`.
pub const LAST_ACTIVE: &str = "COALESCE(
    (SELECT CASE WHEN at > c.opened_at THEN at END FROM events WHERE conversation = c.id ORDER BY seq DESC LIMIT 1),
    c.opened_at)";
/// Whether the lane `lanes` has work.
pub const IS_BUSY: &str = "EXISTS (SELECT 1 FROM inbox WHERE fate = 'pending' AND inbox.lane = lanes.id)";

#[derive(Clone, Debug)]
pub struct Session {
    pub id: ConversationId,
    pub audience: Audience,
    /// The given one, or else its opening words.
    pub title: String,
    pub last_active: Timestamp,
}

/// All that is stored of one conversation.
pub struct Record {
    pub prompt: Option<Prompt>,
    /// The prompt's.
    pub tools: Option<serde_json::Value>,
    pub view: View,
    pub entries: Vec<Entry>,
}

impl Store {
    /// The most recently active first.
    pub async fn sessions(&self, audience: &Audience, count: u32) -> Result<Vec<Session>> {
        let (audience, select) = (
            audience.clone(),
            select(
                "audience = $1 AND lane NOT LIKE 'job:%' AND lane NOT LIKE '%/errand/%' ORDER BY active DESC, id DESC LIMIT $2",
            ),
        );
        self.read(move |sql| sql.all(&select, params![audience, count], session)).await
    }

    /// By its number, or else the newest with that title.
    pub async fn session(&self, audience: &Audience, named: &str) -> Result<Option<Session>> {
        let (audience, named) = (audience.clone(), named.to_owned());
        let number = named.trim_start_matches('#').parse().unwrap_or(0_i64);
        let select = select("audience = $1 AND (id = $2 OR lower(title) = lower($3)) ORDER BY id = $2 DESC, id DESC");
        self.read(move |sql| sql.first(&select, params![audience, number, named], session)).await
    }

    /// Of those that `talaria chat` began, whose chats are bare numbers.
    pub async fn last_at_terminal(&self, audience: &Audience) -> Result<Option<Session>> {
        let (audience, select) = (
            audience.clone(),
            select(
                "audience = $1 AND lane LIKE 'terminal:%' AND lane NOT LIKE '%-%' AND lane NOT LIKE '%/%'
                 ORDER BY active DESC, id DESC LIMIT 1",
            ),
        );
        self.read(move |sql| sql.first(&select, params![audience], session)).await
    }

    /// The lane that is in it now.
    pub async fn lane_in(&self, conversation: ConversationId) -> Result<Option<LaneId>> {
        let select = "SELECT id FROM lanes WHERE conversation = $1";
        self.read(move |sql| sql.first(select, params![conversation], |row| row.get(0))).await
    }

    /// For whoever runs this machine. It gives no text, only whom to name in order to read some.
    pub async fn audiences_with_sessions(&self) -> Result<Vec<Audience>> {
        self.read(|sql| sql.all("SELECT DISTINCT audience FROM conversations", &[], |row| row.get(0))).await
    }

    pub async fn record_of(&self, Session { id, audience, .. }: Session) -> Result<Record> {
        self.read(move |sql| {
            let select = "SELECT prompt, view FROM conversations WHERE id = $1 AND audience = $2";
            let (prompt, Json(view)): (Option<Json<Prompt>>, _) =
                sql.one(select, params![id, audience], |row| row.try_into())?;
            let select = "SELECT seq, turn, body FROM events WHERE conversation = $1 ORDER BY seq";
            let digest = prompt.as_ref().map(|prompt| prompt.0.tools);
            let tools =
                sql.first("SELECT specs FROM tool_lists WHERE digest = $1", params![digest], |row| json(row, 0))?;
            Ok(Record {
                prompt: prompt.map(|prompt| prompt.0),
                tools,
                view,
                entries: sql.all(select, params![id], entry)?,
            })
        })
        .await
    }

    pub async fn last_active(&self, conversation: ConversationId) -> Result<Timestamp> {
        let select = format!("SELECT {LAST_ACTIVE} FROM conversations c WHERE id = $1");
        self.read(move |sql| sql.one(&select, params![conversation], |row| time(row, 0))).await
    }

    pub async fn is_being_answered(&self, Session { id, audience, .. }: Session) -> Result<bool> {
        let select = format!("SELECT 1 FROM lanes WHERE audience = $1 AND conversation = $2 AND {IS_BUSY}");
        self.read(move |sql| Ok(sql.first(&select, params![audience, id], |_| Ok(()))?.is_some())).await
    }

    /// The lanes whose names begin so and that have work, oldest first.
    pub async fn busy_lanes(&self, prefix: String) -> Result<Vec<LaneId>> {
        let select = "SELECT lane FROM inbox WHERE fate = 'pending' AND lane > $1 AND lane < $1 || 'z'
                      GROUP BY lane ORDER BY MIN(id)";
        self.read(move |sql| sql.all(select, params![prefix], |row| row.get(0))).await
    }

    pub async fn sender_of(&self, message: InboxId) -> Result<Option<UserId>> {
        let select = "SELECT sender FROM inbox WHERE id = $1";
        self.read(move |sql| sql.first(select, params![message], |row| row.get(0))).await
    }
}

pub fn select(filter: &str) -> String {
    format!(
        "SELECT id, audience, title, {LAST_ACTIVE} AS active,
            (SELECT body FROM events WHERE conversation = c.id AND body LIKE '{{\"said\"%' ORDER BY seq LIMIT 1)
         FROM conversations c WHERE {filter}"
    )
}

pub fn session(row: &Row) -> rusqlite::Result<Session> {
    let title = match (row.get(2)?, row.get(4)?) {
        (Some(title), _) => title,
        (None, Some(Json(Event::Said(said)))) => one_line(&said.text, LONGEST_TITLE),
        (None, _) => "(empty)".into(),
    };
    Ok(Session { id: row.get(0)?, audience: row.get(1)?, title, last_active: time(row, 3)? })
}

/// Reads `seq, turn, body`.
pub fn entry(row: &Row) -> rusqlite::Result<Entry> {
    Ok(Entry { seq: row.get(0)?, turn: row.get(1)?, event: json(row, 2)? })
}

pub fn set_title(sql: &Sql, lane: &LaneId, title: &str) -> Result<usize> {
    sql.run(
        "UPDATE conversations SET title = $2 WHERE id = (SELECT conversation FROM lanes WHERE id = $1)",
        params![lane, one_line(title, LONGEST_TITLE)],
    )
}

/// A conversation is in one lane at a time, since a lease is what keeps its log in order.
pub fn resume(sql: &Sql, lane: &LaneId, audience: &Audience, conversation: ConversationId) -> Result<usize> {
    sql.run(
        &format!("UPDATE lanes SET conversation = NULL WHERE audience = $1 AND conversation = $2 AND NOT {IS_BUSY}"),
        params![audience, conversation],
    )?;
    sql.run("UPDATE conversations SET opened_at = $2 WHERE id = $1", params![conversation, now()])?;
    sql.run(
        "UPDATE lanes SET conversation = $3 WHERE id = $1
            AND EXISTS (SELECT 1 FROM conversations WHERE id = $3 AND audience = $2)
            AND NOT EXISTS (SELECT 1 FROM lanes WHERE audience = $2 AND conversation = $3)",
        params![lane, audience, conversation],
    )
}

/// The copy has the same prompt and view, so its first request extends the original's last.
pub fn branch(sql: &Sql, lane: &LaneId, from: ConversationId) -> Result<usize> {
    let copy: ConversationId = sql.one(
        "INSERT INTO conversations (lane, audience, started_at, opened_at, prompt, todos, view)
         SELECT $1, audience, $3, $3, prompt, todos, view FROM conversations WHERE id = $2 RETURNING id",
        params![lane, from, now()],
        |row| row.get(0),
    )?;
    sql.run(
        "INSERT INTO events (conversation, seq, turn, at, body, is_copy)
         SELECT $1, seq, turn, at, body, TRUE FROM events WHERE conversation = $2 ORDER BY seq",
        params![copy, from],
    )?;
    sql.run("UPDATE lanes SET conversation = $2 WHERE id = $1", params![lane, copy])
}

/// Deletes the entries from `seq` on. Their numbers will be used again, so no mark of the view may lie beyond them.
pub fn rewind(sql: &Sql, conversation: ConversationId, seq: i64) -> Result<usize> {
    delete_entries(sql, conversation, seq, i64::MAX)?;
    let (view, next) = view_and_next_seq(sql, conversation)?;
    let view = View {
        from: view.from.min(next),
        results_from: view.results_from.min(next),
        images_from: view.images_from.min(next),
        rewritten_at: view.rewritten_at.min(next),
        clip: view.clip.map(|(before, length)| (before.min(next), length)),
        ..view
    };
    conversations::set_view(sql, conversation, &view)
}

pub fn view_and_next_seq(sql: &Sql, conversation: ConversationId) -> Result<(View, i64)> {
    sql.one(
        "SELECT view, (SELECT COALESCE(MAX(seq), 0) + 1 FROM events WHERE conversation = $1)
         FROM conversations WHERE id = $1",
        params![conversation],
        |row| Ok((json(row, 0)?, row.get(1)?)),
    )
}

/// Joins an event `e` to the same entry `twin` in each other branch.
const TWINS: &str = "events e CROSS JOIN conversations c CROSS JOIN events twin
    WHERE c.audience = (SELECT audience FROM conversations WHERE id = $1) AND c.id <> $1 AND e.conversation = $1
        AND twin.conversation = c.id AND twin.seq = e.seq AND twin.turn = e.turn AND twin.at = e.at";

/// Whether another branch has this entry too.
pub fn is_shared(sql: &Sql, conversation: ConversationId, seq: i64) -> Result<bool> {
    sql.one(&format!("SELECT EXISTS (SELECT 1 FROM {TWINS} AND e.seq = $2)"), params![conversation, seq], |row| {
        row.get(0)
    })
}

/// Makes a copy of each of these entries the original, with its place in search and its set-aside result.
/// The result is renamed, since its old name will be given out again.
fn bequeath(sql: &Sql, conversation: ConversationId, first: i64, last: i64) -> Result<()> {
    let select = format!(
        "SELECT e.id, e.seq, twin.id, c.id, c.audience FROM {TWINS}
         AND e.seq BETWEEN $2 AND $3 AND NOT e.is_copy ORDER BY e.seq, c.id"
    );
    let copies: Vec<(i64, i64, i64, ConversationId, Audience)> =
        sql.all(&select, params![conversation, first, last], |row| row.try_into())?;
    for copies in copies.chunk_by(|a, b| a.0 == b.0) {
        let Some((original, seq, heir, home, audience)) = copies.first() else { continue };
        sql.run("UPDATE history SET event = $2 WHERE event = $1", params![original, heir])?;
        sql.run("UPDATE events SET is_copy = FALSE WHERE id = $1", params![heir])?;
        let [old, new] = [conversation, *home].map(|owner| format!("r{}-{seq}", owner.0));
        let rename = "UPDATE OR REPLACE asides SET name = $3 WHERE audience = $1 AND name = $2";
        if sql.run(rename, params![audience, old, new])? == 0 {
            continue;
        }
        let [old, new] = [old, new].map(|name| format!("id \\\"{name}\\\""));
        for (_, _, copy, branch, _) in copies {
            sql.run("UPDATE events SET body = replace(body, $2, $3) WHERE id = $1", params![copy, old, new])?;
            super::amendments::mark_rewritten(sql, *branch, None)?;
        }
    }
    Ok(())
}

/// With the results that were set aside for them, unless a branch still has the entry.
pub fn delete_entries(sql: &Sql, conversation: ConversationId, first: i64, last: i64) -> Result<usize> {
    bequeath(sql, conversation, first, last)?;
    sql.run(
        "DELETE FROM asides WHERE audience = (SELECT audience FROM conversations WHERE id = $1) AND name IN
            (SELECT 'r' || conversation || '-' || seq FROM events WHERE conversation = $1 AND seq BETWEEN $2 AND $3)",
        params![conversation, first, last],
    )?;
    sql.run("DELETE FROM events WHERE conversation = $1 AND seq BETWEEN $2 AND $3", params![conversation, first, last])
}

/// Deletes the text of a message's attachments, where that was too long for the log.
pub fn delete_attached_texts(sql: &Sql, audience: &Audience, message: InboxId) -> Result<usize> {
    sql.run(
        "DELETE FROM asides WHERE audience = $1 AND (name = $2 OR name LIKE $2 || '.%')",
        params![audience, format!("a{}", message.0)],
    )
}
