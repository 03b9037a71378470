//! Each lane's queue and lease.

use rusqlite::params;

use super::inbox::received;
use super::sql::{Json, Sql, json};
use super::{Result, Store, StoreError};
use crate::message::*;

/// The right to write to a lane's conversation. Taking a new lease voids the last, a dead process's included.
#[derive(Clone, Debug)]
pub struct Lease {
    pub lane: LaneId,
    epoch: i64,
}

#[derive(Clone, Debug)]
pub struct Queued {
    pub message: Received,
    /// Set once the message is in the conversation's log.
    pub turn: Option<InboxId>,
    pub stopped: bool,
}

/// A lane's oldest waiting message, taken up to be worked on.
#[derive(Clone, Debug)]
pub struct Claim {
    pub lease: Lease,
    pub audience: Audience,
    pub conversation: Option<ConversationId>,
    pub is_planning: bool,
    pub head: Queued,
    /// Nothing else was queued.
    pub is_alone: bool,
    /// What its sender has set with `/timezone`.
    pub zone: Option<String>,
    /// How often the process died while working on it.
    pub crashes: u32,
    pub draft: Option<MessageId>,
}

/// More than any one turn takes in at a time.
const QUEUE_PAGE: u32 = 100;

impl Store {
    pub async fn claim(&self, lane: &LaneId) -> Result<Option<Claim>> {
        let lane = lane.clone();
        self.write(move |sql| {
            let mut front = queue(sql, &lane, 2)?.into_iter();
            let (Some(head), is_alone) = (front.next(), front.next().is_none()) else { return Ok(None) };
            let (crashes, draft, zone) = sql.one(
                "UPDATE inbox SET attempts = attempts + 1, stage = 'dispatch', reason = 'being worked on'
                 WHERE id = $1 RETURNING attempts - 1, draft,
                    (SELECT zone FROM zones WHERE person = inbox.platform || ':' || inbox.sender)",
                params![head.message.id],
                |row| row.try_into(),
            )?;
            let (epoch, audience, conversation, is_planning) = sql.one(
                "UPDATE lanes SET epoch = epoch + 1 WHERE id = $1 RETURNING epoch, audience, conversation, is_planning",
                params![lane],
                |row| row.try_into(),
            )?;
            Ok(Some(Claim {
                lease: Lease { lane, epoch },
                audience,
                conversation,
                is_planning,
                head,
                is_alone,
                zone,
                crashes,
                draft,
            }))
        })
        .await
    }

    /// Puts a claimed message down unfinished, so that it does not count as a crash.
    pub async fn release(&self, message: InboxId) -> Result<usize> {
        self.write(move |sql| sql.run("UPDATE inbox SET attempts = attempts - 1 WHERE id = $1", params![message])).await
    }

    /// The front of a lane's queue, oldest first.
    pub async fn queue(&self, lane: &LaneId) -> Result<Vec<Queued>> {
        let lane = lane.clone();
        self.read(move |sql| queue(sql, &lane, QUEUE_PAGE)).await
    }

    pub async fn is_stopped(&self, message: InboxId) -> Result<bool> {
        self.read(move |sql| sql.one("SELECT stopped FROM inbox WHERE id = $1", params![message], |row| row.get(0)))
            .await
    }

    pub async fn choice(&self, lane: &LaneId) -> Result<ModelChoice> {
        let lane = lane.clone();
        self.read(move |sql| {
            Ok(sql
                .first("SELECT choice FROM lanes WHERE id = $1", params![lane], |row| json(row, 0))?
                .unwrap_or_default())
        })
        .await
    }

    pub async fn is_planning(&self, lane: &LaneId) -> Result<bool> {
        let lane = lane.clone();
        let select = "SELECT 1 FROM lanes WHERE id = $1 AND is_planning = 1";
        self.read(move |sql| Ok(sql.first(select, params![lane], |_| Ok(()))?.is_some())).await
    }

    /// The place that is written `platform:chat` or `platform:chat:topic`, by a chat's first id or its present one.
    pub async fn place(&self, written: &str) -> Result<Option<Recipient>> {
        let select = "SELECT recipient FROM lanes WHERE id = $1 OR id IN
            (SELECT platform || ':' || first_id || substr($1, length(platform || ':' || chat) + 1) FROM moved_chats
             WHERE substr($1 || ':', 1, length(platform || chat) + 2) = platform || ':' || chat || ':')";
        let written = written.to_owned();
        self.read(move |sql| sql.first(select, params![written], |row| json(row, 0).map(Recipient::place))).await
    }

    /// Each conversation over HTTP is a chat, and those would crowd out the rest.
    pub async fn recent_places(&self, count: u32) -> Result<Vec<Recipient>> {
        let select = "SELECT recipient FROM lanes WHERE id NOT LIKE 'web:%'
                      GROUP BY recipient ORDER BY MAX(COALESCE(conversation, 0)) DESC LIMIT $1";
        self.read(move |sql| sql.all(select, params![count], |row| json(row, 0))).await
    }

    /// Where this very account last began a conversation in private, whatever accounts it is linked to.
    pub async fn private_chat_of(&self, person: &PersonId) -> Result<Option<Recipient>> {
        let person = person.clone();
        let select = "SELECT recipient FROM lanes WHERE last_sender = $1 AND audience LIKE 'person:%'
                      ORDER BY COALESCE(conversation, 0) DESC LIMIT 1";
        self.read(move |sql| sql.first(select, params![person], |row| json(row, 0).map(Recipient::place))).await
    }

    pub async fn waiting_lanes(&self) -> Result<Vec<(LaneId, Chat)>> {
        let select = "SELECT lane, payload FROM inbox WHERE id IN
                        (SELECT MIN(id) FROM inbox WHERE fate = 'pending' AND lane IS NOT NULL GROUP BY lane)";
        self.read(|sql| sql.all(select, &[], |row| Ok((row.get(0)?, json::<Inbound>(row, 1)?.chat)))).await
    }
}

fn queue(sql: &Sql, lane: &LaneId, limit: u32) -> Result<Vec<Queued>> {
    sql.all(
        "SELECT id, payload, turn, stopped FROM inbox WHERE fate = 'pending' AND lane = $1 ORDER BY id LIMIT $2",
        params![lane, limit],
        |row| Ok(Queued { message: received(row)?, turn: row.get(2)?, stopped: row.get(3)? }),
    )
}

pub fn check(sql: &Sql, lease: &Lease) -> Result<()> {
    let held =
        sql.first("SELECT 1 FROM lanes WHERE id = $1 AND epoch = $2", params![lease.lane, lease.epoch], |_| Ok(()))?;
    held.ok_or(StoreError::LeaseLost)
}

pub fn enqueue(sql: &Sql, message: InboxId, lane: &LaneId, audience: &Audience, at: &Recipient) -> Result<usize> {
    // The terminal's audience changes with the first owner.
    sql.run(
        "INSERT INTO lanes (id, audience, recipient, last_sender)
         VALUES ($1, $2, $3, (SELECT platform || ':' || sender FROM inbox WHERE id = $4))
         ON CONFLICT (id) DO UPDATE SET audience = $2, recipient = $3, last_sender = excluded.last_sender",
        params![lane, audience, Json(at), message],
    )?;
    sql.run(
        "UPDATE inbox SET lane = $2, stage = 'gather', reason = 'waiting behind an earlier message in its chat' WHERE id = $1",
        params![message, lane],
    )
}

pub fn open(sql: &Sql, lane: &LaneId, audience: &Audience, at: &Recipient) -> Result<usize> {
    sql.run(
        "INSERT INTO lanes (id, audience, recipient) VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET audience = $2",
        params![lane, audience, Json(at)],
    )
}

pub fn choose(sql: &Sql, lane: &LaneId, choice: &ModelChoice) -> Result<usize> {
    sql.run("UPDATE lanes SET choice = $2 WHERE id = $1", params![lane, Json(choice)])
}

pub fn set_planning(sql: &Sql, lane: &LaneId, is_planning: bool) -> Result<usize> {
    sql.run("UPDATE lanes SET is_planning = $2 WHERE id = $1", params![lane, is_planning])
}

pub fn join(sql: &Sql, message: InboxId, turn: InboxId) -> Result<usize> {
    sql.run(
        "UPDATE inbox SET turn = $2, stage = 'agent', reason = 'being answered' WHERE id = $1",
        params![message, turn],
    )
}

pub fn stop(sql: &Sql, lane: &LaneId, sender: Option<&UserId>) -> Result<usize> {
    sql.run(
        "UPDATE inbox SET stopped = 1 WHERE fate = 'pending' AND lane = $1 AND sender = COALESCE($2, sender)",
        params![lane, sender],
    )
}
