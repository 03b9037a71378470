//! Jobs, and people's time zones.

use jiff::Timestamp;
use rusqlite::{Row, params};

use super::sql::{Json, Sql, json};
use super::{Result, Store, chats, now};
use crate::message::*;

const SELECT: &str = "SELECT id, audience, creator, is_paused, next_run, plan FROM jobs";

impl Store {
    pub async fn job(&self, id: &JobId) -> Result<Option<Job>> {
        let id = id.clone();
        self.read(move |sql| find(sql, &id)).await
    }

    /// One audience's or everyone's, the soonest first and those that are over last.
    pub async fn jobs(&self, audience: Option<Audience>) -> Result<Vec<Job>> {
        let order = "ORDER BY next_run IS NULL, next_run, ended_at IS NOT NULL, id";
        self.read(move |sql| match audience {
            Some(audience) => all(sql, &format!("WHERE audience = $1 {order}"), params![audience]),
            None => all(sql, order, &[]),
        })
        .await
    }

    /// Everyone's, the soonest first. `first` is the next run and the id of the job to begin with.
    pub async fn jobs_from(&self, first: Option<(Option<Timestamp>, JobId)>, count: u32) -> Result<Vec<Job>> {
        let (due, id) = first.unwrap_or((Some(Timestamp::MIN), JobId::default()));
        self.read_aside(move |sql| {
            let scheduled = "WHERE next_run >= $1 AND (next_run > $1 OR id >= $2) ORDER BY next_run, id LIMIT $3";
            let mut jobs = all(sql, scheduled, params![due.map(Timestamp::as_millisecond), id, count])?;
            let (from, left) = (if due.is_some() { JobId::default() } else { id }, count - jobs.len() as u32);
            jobs.extend(all(sql, "WHERE next_run IS NULL AND id >= $1 ORDER BY id LIMIT $2", params![from, left])?);
            Ok(jobs)
        })
        .await
    }

    pub async fn declared_jobs(&self) -> Result<Vec<Job>> {
        self.read(|sql| all(sql, "WHERE is_declared = 1", &[])).await
    }

    pub async fn due_jobs(&self, now: Timestamp, most: u32) -> Result<Vec<Job>> {
        let due = "WHERE next_run <= $1 ORDER BY next_run LIMIT $2";
        self.read(move |sql| all(sql, due, params![now.as_millisecond(), most])).await
    }

    /// Those that someone has asked to run now.
    pub async fn wanted_jobs(&self) -> Result<Vec<Job>> {
        self.read(|sql| all(sql, "WHERE is_wanted = 1", &[])).await
    }

    pub async fn next_due(&self) -> Result<Option<Timestamp>> {
        let select = "SELECT MIN(next_run) FROM jobs WHERE next_run IS NOT NULL";
        self.read(|sql| sql.one(select, &[], |row| moment(row, 0))).await
    }

    /// How many of a person's jobs are not over, apart from one.
    pub async fn other_jobs_by(&self, creator: &PersonId, except: &JobId) -> Result<u32> {
        let select = "SELECT COUNT(*) FROM jobs WHERE creator = $1 AND id != $2 AND ended_at IS NULL";
        let (creator, except) = (creator.clone(), except.clone());
        self.read(move |sql| sql.one(select, params![creator, except], |row| row.get(0))).await
    }

    pub async fn zone_of(&self, person: &PersonId) -> Result<Option<String>> {
        let person = person.clone();
        self.read(move |sql| sql.first("SELECT zone FROM zones WHERE person = $1", params![person], |row| row.get(0)))
            .await
    }
}

pub fn find(sql: &Sql, id: &JobId) -> Result<Option<Job>> {
    Ok(all(sql, "WHERE id = $1", params![id])?.pop())
}

/// Chats that have moved since a job was saved are given by their present ids.
fn all(sql: &Sql, clauses: &str, params: &[&dyn rusqlite::ToSql]) -> Result<Vec<Job>> {
    let mut jobs = sql.all(&format!("{SELECT} {clauses}"), params, |row| {
        let (id, audience, creator, is_paused) = (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
        Ok(Job { id, audience, creator, is_paused, next_run: moment(row, 4)?, plan: json(row, 5)? })
    })?;
    let places = jobs.iter_mut().flat_map(|job| job.plan.targets.iter_mut().chain([&mut job.plan.origin]));
    for place in places.filter(|place| place.chat.kind == ChatKind::Group) {
        place.chat.id = chats::present_id(sql, &place.chat)?;
    }
    Ok(jobs)
}

fn moment(row: &Row, column: usize) -> rusqlite::Result<Option<Timestamp>> {
    Ok(row.get::<_, Option<i64>>(column)?.and_then(|time| Timestamp::from_millisecond(time).ok()))
}

pub fn save(sql: &Sql, job: &Job) -> Result<usize> {
    let Job { id, audience, creator, is_paused, next_run, plan } = job;
    if find(sql, id)?.is_some_and(|old| old.audience != *audience || old.plan.task != plan.task) {
        sql.run("UPDATE jobs SET result = NULL, script_output = NULL WHERE id = $1", params![id])?;
    }
    let (next_run, ended_at) = (next_run.map(Timestamp::as_millisecond), job.is_over().then(now));
    sql.run(
        "INSERT INTO jobs (id, audience, creator, is_paused, next_run, ended_at, plan, is_declared)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
         ON CONFLICT (id) DO UPDATE SET audience = $2, creator = $3, is_paused = $4, next_run = $5, ended_at = $6,
            plan = $7, is_declared = $8, failures = 0",
        params![id, audience, creator, is_paused, next_run, ended_at, Json(plan), plan.declared.is_some()],
    )
}

pub fn want(sql: &Sql, id: &JobId) -> Result<usize> {
    sql.run("UPDATE jobs SET is_wanted = 1 WHERE id = $1", params![id])
}

pub fn remove(sql: &Sql, id: &JobId) -> Result<usize> {
    sql.run("DELETE FROM runs WHERE job = $1", params![id])?;
    sql.run("DELETE FROM jobs WHERE id = $1", params![id])
}

pub fn set_zone(sql: &Sql, person: &PersonId, zone: Option<&str>) -> Result<usize> {
    sql.run("DELETE FROM zones WHERE person = $1", params![person])?;
    zone.map_or(Ok(0), |zone| sql.run("INSERT INTO zones (person, zone) VALUES ($1, $2)", params![person, zone]))
}
