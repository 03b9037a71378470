//! Decisions on tool calls, which are both the queue of approvals and the audit trail, and the standing rules.

use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::Serialize;

use super::sql::{Sql, time};
use super::{Result, Store, now};
use crate::message::{Audience, InboxId, LaneId, PersonId};

pub const PENDING: &str = "pending";
pub const APPROVED: &str = "approved";

#[derive(Clone, Debug, Serialize)]
pub struct Decision {
    /// What `/approve` and `/revoke` take.
    pub code: String,
    pub time: Timestamp,
    #[serde(skip)]
    pub turn: InboxId,
    #[serde(skip)]
    pub step: u32,
    #[serde(skip)]
    pub call_id: String,
    pub person: PersonId,
    pub role: String,
    pub chat: Audience,
    pub tool: String,
    pub arguments: String,
    /// `pending`, `approved`, `denied`, `expired`, `allowed` or `refused`. The last two needed no owner.
    pub outcome: String,
    pub reason: String,
    pub decided_by: Option<PersonId>,
    /// Whether it also covers the same call from the same role in the same chat from now on.
    pub stands: bool,
    /// Where the question was put.
    #[serde(skip)]
    pub asked_in: Option<LaneId>,
    /// What the call would change, while it waits.
    #[serde(skip)]
    pub diff: Option<String>,
}

const COLUMNS: &str = "code, at, turn, step, call_id, person, role, chat, tool, arguments, outcome, reason, decided_by, stands, asked_in, diff";

impl Store {
    /// The decision on this very call, or else a standing one that covers it.
    pub async fn decision_on(&self, call: Decision) -> Result<Option<Decision>> {
        self.read(move |sql| {
            let Decision { turn, step, call_id, role, chat, tool, arguments, .. } = &call;
            let own = format!("SELECT {COLUMNS} FROM decisions WHERE turn = $1 AND step = $2 AND call_id = $3 AND tool = $4 AND arguments = $5");
            let standing = format!("SELECT {COLUMNS} FROM decisions WHERE stands = 1 AND chat = $1 AND role = $2 AND tool = $3 AND arguments = $4");
            match sql.first(&own, params![turn, step, call_id, tool, arguments], decision)? {
                None => sql.first(&standing, params![chat, role, tool, arguments], decision),
                own => Ok(own),
            }
        })
        .await
    }

    /// Questions whose turn still waits for the answer.
    pub async fn open_questions(&self) -> Result<Vec<Decision>> {
        let select = format!(
            "SELECT {COLUMNS} FROM decisions WHERE outcome = 'pending'
                AND EXISTS (SELECT 1 FROM inbox WHERE inbox.id = decisions.turn AND fate = 'pending' AND stopped = 0) ORDER BY id"
        );
        self.read(move |sql| sql.all(&select, &[], decision)).await
    }

    /// The newest, oldest first.
    pub async fn decisions(&self, only_standing: bool, last: u32) -> Result<Vec<Decision>> {
        // `+id` makes the planner take the index of standing ones, and not walk them all in order.
        let filter = if only_standing { "WHERE stands = 1 ORDER BY +id" } else { "ORDER BY id" };
        let select =
            format!("SELECT * FROM (SELECT {COLUMNS}, id FROM decisions {filter} DESC LIMIT $1) AS newest ORDER BY id");
        self.read(move |sql| sql.all(&select, params![last], decision)).await
    }

    /// Whether a call with outside effects was started.
    pub async fn has_begun(&self, turn: InboxId, call: &str) -> Result<bool> {
        let call = call.to_owned();
        self.read(move |sql| {
            sql.one("SELECT COALESCE(begun = $2, FALSE) FROM inbox WHERE id = $1", params![turn, call], |row| {
                row.get(0)
            })
        })
        .await
    }
}

fn decision(row: &Row) -> rusqlite::Result<Decision> {
    Ok(Decision {
        code: row.get(0)?,
        time: time(row, 1)?,
        turn: row.get(2)?,
        step: row.get(3)?,
        call_id: row.get(4)?,
        person: row.get(5)?,
        role: row.get(6)?,
        chat: row.get(7)?,
        tool: row.get(8)?,
        arguments: row.get(9)?,
        outcome: row.get(10)?,
        reason: row.get(11)?,
        decided_by: row.get(12)?,
        stands: row.get(13)?,
        asked_in: row.get(14)?,
        diff: row.get(15)?,
    })
}

pub fn record(sql: &Sql, decision: &Decision) -> Result<usize> {
    let Decision {
        code,
        turn,
        step,
        call_id,
        person,
        role,
        chat,
        tool,
        arguments,
        outcome,
        reason,
        decided_by,
        asked_in,
        diff,
        ..
    } = decision;
    sql.run(
        &format!(
            "INSERT INTO decisions ({COLUMNS}) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, 0, $14, $15)"
        ),
        params![
            code,
            now(),
            turn,
            step,
            call_id,
            person,
            role,
            chat,
            tool,
            arguments,
            outcome,
            reason,
            decided_by,
            asked_in,
            diff
        ],
    )
}

/// The first answer to a question is the one that counts.
pub fn decide(sql: &Sql, code: &str, outcome: &str, by: Option<&PersonId>, stands: bool) -> Result<usize> {
    let update = "UPDATE decisions SET outcome = $2, decided_by = $3, stands = $4, diff = NULL WHERE code = $1 AND outcome = 'pending'";
    sql.run(update, params![code, outcome, by, stands])
}

pub fn revoke(sql: &Sql, code: &str) -> Result<usize> {
    sql.run("UPDATE decisions SET stands = 0 WHERE code = $1 AND stands = 1", params![code])
}

pub fn begin(sql: &Sql, turn: InboxId, call: &str) -> Result<usize> {
    sql.run("UPDATE inbox SET begun = $2 WHERE id = $1", params![turn, call])
}
