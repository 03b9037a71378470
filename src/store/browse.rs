//! Conversations a page at a time. Each page begins at a key, so the last costs no more than the first.

use jiff::Timestamp;
use rusqlite::params;

use super::sql::{Sql, json, time};
use super::{Result, Session, Store, UsageRow, sessions};
use crate::message::{Audience, ConversationId, Event, InboxId, LaneId};

/// A conversation, and what its model calls have cost.
pub struct Tallied {
    pub session: Session,
    pub lane: LaneId,
    /// When it last called a model. Pages are in this order.
    pub used_at: Timestamp,
    pub usage: UsageRow,
}

pub struct Logged {
    pub seq: i64,
    pub at: Timestamp,
    pub event: Event,
}

impl Store {
    /// Everyone's, for whoever runs this machine, the last used first. Jobs' runs are left out.
    pub async fn conversations_through(&self, key: (i64, ConversationId), count: u32) -> Result<Vec<Tallied>> {
        let select = "SELECT conversation FROM tallies WHERE (used_at, conversation) <= ($1, $2)
                      ORDER BY used_at DESC, conversation DESC LIMIT $3";
        self.read_aside(move |sql| {
            let ids = sql.all(select, params![key.0, key.1, count], |row| row.get(0))?;
            ids.into_iter().filter_map(|id| tallied(sql, id).transpose()).collect()
        })
        .await
    }

    pub async fn tallied(&self, id: ConversationId) -> Result<Option<Tallied>> {
        self.read_aside(move |sql| tallied(sql, id)).await
    }

    /// The newest entries before `seq`, the newest first.
    pub async fn log_before(
        &self,
        audience: &Audience,
        id: ConversationId,
        seq: i64,
        count: u32,
    ) -> Result<Vec<Logged>> {
        let select = "SELECT seq, at, body FROM events WHERE seq < $3
            AND conversation = (SELECT id FROM conversations WHERE id = $2 AND audience = $1) ORDER BY seq DESC LIMIT $4";
        let audience = audience.clone();
        self.read_aside(move |sql| {
            sql.all(select, params![audience, id, seq, count], |row| {
                Ok(Logged { seq: row.get(0)?, at: time(row, 1)?, event: json(row, 2)? })
            })
        })
        .await
    }

    /// The model's last words in a turn, unless they have been undone or erased.
    pub async fn answer_to(&self, turn: InboxId) -> Result<Option<String>> {
        let select = "SELECT text FROM inbox i CROSS JOIN lanes l CROSS JOIN history h CROSS JOIN events e
            WHERE i.id = $1 AND l.id = i.lane AND h.audience = l.audience AND h.at >= i.received_at
                AND h.message IS NULL AND e.id = h.event AND e.turn = $1 AND text <> ''
            ORDER BY e.seq DESC LIMIT 1";
        self.read_aside(move |sql| sql.first(select, params![turn], |row| row.get(0))).await
    }
}

fn tallied(sql: &Sql, id: ConversationId) -> Result<Option<Tallied>> {
    let Some(session) = sql.first(&sessions::select("id = $1"), params![id], sessions::session)? else {
        return Ok(None);
    };
    let select = "SELECT used_at, lane, calls, input, cached, output, cost, unpriced
                  FROM tallies JOIN conversations ON id = conversation WHERE conversation = $1";
    sql.first(select, params![id], |row| {
        let (_, lane, calls, input_tokens, cached_tokens, output_tokens, cost, unpriced_tokens): (
            i64,
            _,
            _,
            _,
            _,
            _,
            _,
            _,
        ) = row.try_into()?;
        let usage =
            UsageRow { name: String::new(), calls, input_tokens, cached_tokens, output_tokens, cost, unpriced_tokens };
        Ok(Tallied { session, lane, used_at: time(row, 0)?, usage })
    })
}
