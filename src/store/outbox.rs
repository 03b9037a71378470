//! What waits to be sent, in order for each chat.

use jiff::Timestamp;
use rusqlite::{Row, params};

use super::sql::{Json, Sql, json, time};
use super::{Result, Store, inbox, now};
use crate::message::{Chat, ChatId, Fate, LaneId, Outgoing, Recipient, Remedy, SendKey, Verdict, Wording};

/// A chat that stays silent for months is not sent all that came up meanwhile.
const MOST_PARKED: u32 = 10;
const COLUMNS: &str = "id, body, chat, queued_at, parts_sent, not_before, send_key, context";

#[derive(Clone, Debug)]
pub struct Parcel {
    pub id: i64,
    pub outgoing: Outgoing,
    pub queued_at: Timestamp,
    pub parts_sent: u32,
    pub not_before: Timestamp,
    pub key: SendKey,
    pub was_parked: bool,
}

impl Store {
    pub async fn next_parcel(&self, chat: &Chat) -> Result<Option<Parcel>> {
        let chat = chat.clone();
        let select = format!(
            "SELECT {COLUMNS} FROM outbox WHERE platform = $1 AND chat = $2 AND is_parked = 0 ORDER BY id LIMIT 1"
        );
        self.read(move |sql| {
            let mut next = sql.first(&select, params![chat.platform, chat.id], parcel)?;
            if let Some(to) = next.as_mut().map(|parcel| &mut parcel.outgoing.to).filter(|to| to.context.is_none()) {
                let lane = LaneId::at(&chat.platform, &chat.id, to.thread.as_ref());
                let latest =
                    sql.first("SELECT recipient FROM lanes WHERE id = $1", params![lane], |row| json(row, 0))?;
                to.context = latest.and_then(|latest: Recipient| latest.context);
            }
            Ok(next)
        })
        .await
    }

    pub async fn waiting_chats(&self) -> Result<Vec<Chat>> {
        let select = format!(
            "SELECT {COLUMNS} FROM outbox WHERE id IN (SELECT MIN(id) FROM outbox WHERE is_parked = 0 GROUP BY platform, chat)"
        );
        self.read(move |sql| sql.all(&select, &[], |row| Ok(parcel(row)?.outgoing.to.chat))).await
    }

    /// Parked parcels count.
    pub async fn is_outbox_empty(&self) -> Result<bool> {
        self.read(|sql| Ok(sql.first("SELECT 1 FROM outbox LIMIT 1", &[], |_| Ok(()))?.is_none())).await
    }

    /// Sets a parcel aside until the chat's next reply. Until it is sent, its message has the fate `waiting`.
    pub async fn park(&self, parcel: &Parcel, waiting: Verdict, dropped: Verdict) -> Result<()> {
        let (id, answers, chat) = (parcel.id, parcel.outgoing.answers, parcel.outgoing.to.chat.clone());
        let verdict = waiting.clone();
        let parking = self.write(move |sql| {
            sql.run("UPDATE outbox SET is_parked = 1, last_error = NULL WHERE id = $1", params![id])?;
            let revised = answers.map_or(Ok(0), |answers| inbox::revise(sql, answers, Fate::Answered, &waiting))?;
            let oldest = "DELETE FROM outbox WHERE platform = $1 AND chat = $2 AND is_parked = 1 AND id NOT IN
                (SELECT id FROM outbox WHERE platform = $1 AND chat = $2 AND is_parked = 1 ORDER BY id DESC LIMIT $3)
                RETURNING answers";
            let given_up: Vec<Option<_>> =
                sql.all(oldest, params![chat.platform, chat.id, MOST_PARKED], |row| row.get(0))?;
            given_up
                .into_iter()
                .flatten()
                .try_for_each(|turn| inbox::revise(sql, turn, Fate::Failed, &dropped).map(drop))
                .map(|()| revised)
        });
        parking.await.map(|revised| self.count_fates(&verdict, revised))
    }

    pub async fn record_parts_sent(&self, parcel: i64, parts: u32) -> Result<usize> {
        let update = "UPDATE outbox SET parts_sent = $2, last_error = NULL WHERE id = $1";
        self.write(move |sql| sql.run(update, params![parcel, parts])).await
    }

    pub async fn postpone(&self, parcel: i64, until: Timestamp, why: String) -> Result<usize> {
        let update = "UPDATE outbox SET not_before = $2, last_error = $3 WHERE id = $1";
        self.write(move |sql| sql.run(update, params![parcel, until.as_millisecond(), why])).await
    }

    /// Removes a parcel that is sent or given up on, with any new verdict for the message that it answers.
    /// Says whether its chat has more.
    pub async fn remove_parcel(&self, parcel: &Parcel, verdict: Option<Verdict>) -> Result<bool> {
        let (id, revision) = (parcel.id, parcel.outgoing.answers.zip(verdict.clone()));
        let (chat, so_far) =
            (parcel.outgoing.to.chat.clone(), if parcel.was_parked { Fate::Failed } else { Fate::Answered });
        // Only the model's words are in a log, to be found again.
        let Outgoing { answers, to, wording, .. } = &parcel.outgoing;
        let has_failed = verdict.as_ref().is_some_and(|verdict| verdict.fate == Fate::Failed);
        let remedy = answers
            .filter(|_| has_failed && matches!(wording, Wording::Markdown(_)))
            .map(|turn| (turn, Remedy::Resend { to: Recipient { context: None, ..to.clone() } }));
        let removal = self.write(move |sql| {
            sql.run("DELETE FROM outbox WHERE id = $1", params![id])?;
            let revised = revision.map_or(Ok(0), |(answers, verdict)| inbox::revise(sql, answers, so_far, &verdict))?;
            if let Some((turn, remedy)) = remedy.filter(|_| revised > 0) {
                inbox::offer(sql, turn, &remedy)?;
            }
            let any = "SELECT 1 FROM outbox WHERE platform = $1 AND chat = $2 LIMIT 1";
            Ok((revised, sql.first(any, params![chat.platform, chat.id], |_| Ok(()))?.is_some()))
        });
        let (revised, has_more) = removal.await?;
        verdict.iter().for_each(|verdict| self.count_fates(verdict, revised));
        Ok(has_more)
    }
}

fn parcel(row: &Row) -> rusqlite::Result<Parcel> {
    let (mut outgoing, chat): (Outgoing, ChatId) = (json(row, 1)?, row.get(2)?);
    if outgoing.to.chat.id != chat {
        // The chat has moved, and its message ids did not come along.
        (outgoing.to.chat.id, outgoing.to.reply_to, outgoing.replaces) = (chat, None, None);
    }
    let later_context = row.get::<_, Option<Json<_>>>(7)?.map(|Json(context)| context);
    let was_parked = later_context.is_some();
    if was_parked {
        (outgoing.to.context, outgoing.to.reply_to, outgoing.replaces) = (later_context, None, None);
    }
    Ok(Parcel {
        id: row.get(0)?,
        key: SendKey { number: row.get::<_, i64>(6)?.cast_unsigned(), answers: outgoing.answers },
        was_parked,
        outgoing,
        queued_at: time(row, 3)?,
        parts_sent: row.get(4)?,
        not_before: time(row, 5)?,
    })
}

pub fn push(sql: &Sql, outgoing: &Outgoing) -> Result<usize> {
    if let Some(turn) = outgoing.answers.filter(|_| outgoing.replaces.is_some()) {
        inbox::set_draft(sql, turn, None)?;
    }
    let chat = &outgoing.to.chat;
    if let Some(context) = outgoing.to.context.as_ref().filter(|_| outgoing.answers.is_some()) {
        sql.run(
            "UPDATE outbox SET is_parked = 0, context = $3, queued_at = $4 WHERE platform = $1 AND chat = $2 AND is_parked = 1",
            params![chat.platform, chat.id, Json(context), now()],
        )?;
    }
    sql.run(
        "INSERT INTO outbox (platform, chat, answers, body, queued_at, send_key) VALUES ($1, $2, $3, $4, $5, $6)",
        params![chat.platform, chat.id, outgoing.answers, Json(outgoing), now(), fastrand::i64(..)],
    )
}

pub fn push_once(sql: &Sql, subject: &str, outgoing: &Outgoing) -> Result<usize> {
    match sql.run("INSERT INTO told (subject, at) VALUES ($1, $2) ON CONFLICT DO NOTHING", params![subject, now()])? {
        0 => Ok(0),
        _ => push(sql, outgoing),
    }
}

pub fn repack(sql: &Sql, parcel: i64, outgoing: &Outgoing) -> Result<usize> {
    sql.run("UPDATE outbox SET body = $2, parts_sent = 0 WHERE id = $1", params![parcel, Json(outgoing)])
}
