//! All that an audience has said and been told, whichever conversation it was in.

use std::ops::Range;

use jiff::Timestamp;
use rusqlite::{Row, params};

use super::sql::{Sql, time};
use super::{Result, Store, now};
use crate::message::{Audience, InboxId, LaneId, Remark};

/// In milliseconds. What lies further off is no part of the same exchange.
const NEAR: i64 = 6 * 3600 * 1000;
const SELECT: &str = "SELECT id, message, speaker, at, text FROM history WHERE audience = $1";

#[derive(Clone, Debug)]
pub struct Utterance {
    pub id: i64,
    /// None for the agent's own words.
    pub message: Option<InboxId>,
    /// Named in groups only.
    pub speaker: Option<String>,
    pub at: Timestamp,
    pub text: String,
}

impl Store {
    /// In the order asked for.
    pub async fn utterances(&self, audience: &Audience, ids: Vec<i64>) -> Result<Vec<Utterance>> {
        let (select, audience) = (format!("{SELECT} AND id = $2"), audience.clone());
        self.read_aside(move |sql| {
            ids.iter().filter_map(|id| sql.first(&select, params![audience, id], utterance).transpose()).collect()
        })
        .await
    }

    /// Newest first.
    pub async fn latest_utterances(
        &self,
        audience: &Audience,
        span: Range<Timestamp>,
        count: u32,
    ) -> Result<Vec<Utterance>> {
        let select = format!("{SELECT} AND at >= $2 AND at < $3 ORDER BY at DESC, id DESC LIMIT $4");
        let (audience, from, to) = (audience.clone(), span.start.as_millisecond(), span.end.as_millisecond());
        self.read_aside(move |sql| sql.all(&select, params![audience, from, to, count], utterance)).await
    }

    /// One utterance with up to `reach` on each side of it from the same chat, oldest first.
    pub async fn utterances_around(&self, audience: &Audience, id: i64, reach: u32) -> Result<Vec<Utterance>> {
        let audience = audience.clone();
        self.read_aside(move |sql| {
            let place = "SELECT lane, at FROM history WHERE audience = $1 AND id = $2";
            let found: Option<(LaneId, i64)> = sql.first(place, params![audience, id], |row| row.try_into())?;
            let Some((lane, at)) = found else { return Ok(Vec::new()) };
            let side = |bounds: &str, count: u32| {
                let select = format!("{SELECT} AND lane = $2 AND {bounds} LIMIT $6");
                sql.all(&select, params![audience, lane, at, id, NEAR, count], utterance)
            };
            let before = side("at BETWEEN $3 - $5 AND $3 AND (at < $3 OR id < $4) ORDER BY at DESC, id DESC", reach)?;
            let onward = side("at BETWEEN $3 AND $3 + $5 AND (at > $3 OR id >= $4) ORDER BY at, id", reach + 1)?;
            Ok(before.into_iter().rev().chain(onward).collect())
        })
        .await
    }

    /// The ids of the first and past the last utterance within a span.
    pub async fn utterance_ids(&self, audience: &Audience, span: Range<Timestamp>) -> Result<Range<i64>> {
        let (audience, from, to) = (audience.clone(), span.start.as_millisecond(), span.end.as_millisecond());
        self.read_aside(move |sql| {
            let end = |order: &str| {
                let select = format!(
                    "SELECT id FROM history WHERE audience = $1 AND at >= $2 AND at < $3 ORDER BY {order} LIMIT 1"
                );
                sql.first(&select, params![audience, from, to], |row| row.get::<_, i64>(0))
            };
            Ok(end("at, id")?.zip(end("at DESC, id DESC")?).map_or(0..0, |(first, last)| first..last + 1))
        })
        .await
    }
}

fn utterance(row: &Row) -> rusqlite::Result<Utterance> {
    Ok(Utterance { id: row.get(0)?, message: row.get(1)?, speaker: row.get(2)?, at: time(row, 3)?, text: row.get(4)? })
}

pub fn observe(sql: &Sql, audience: &Audience, lane: &LaneId, remark: &Remark) -> Result<usize> {
    sql.run(
        "INSERT INTO history (audience, lane, message, person, speaker, at, text)
         VALUES ($1, $2, $3, (SELECT platform || ':' || sender FROM inbox WHERE id = $3), $4, $5, $6)",
        params![audience, lane, remark.message, remark.speaker, now(), remark.text],
    )
}
