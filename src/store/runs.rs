//! The runs of jobs. A run is a message in the inbox, and its row here is closed once that has a fate and is delivered.

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use super::sql::{Sql, time};
use super::{Result, Store, inbox, jobs, now};
use crate::message::*;

const RUNS_KEPT: u32 = 100;
const MILLISECONDS_KEPT_WHEN_OVER: i64 = 30 * 86_400_000;
const MOST_WAITING_EVENTS: u32 = 1000;

/// A job that has fallen due, or been asked for.
pub struct Firing {
    pub run: Run,
    pub cause: Cause,
    /// It is too late, and is only recorded.
    pub is_missed: bool,
}

pub enum Cause {
    Due { next: Option<Timestamp> },
    Wanted,
}

pub enum Arrival {
    New(Box<Received>),
    Repeat,
    TooMany,
}

/// A run that has its fate, with nothing of it left to deliver.
pub struct EndedRun {
    pub id: i64,
    pub job: Job,
    /// Among the job's runs before this one, in a row.
    pub failures: u32,
    pub fate: Fate,
    pub stage: String,
    pub problem: Problem,
    pub excuse: Option<String>,
}

#[derive(Serialize)]
pub struct RunRow {
    pub due: Timestamp,
    pub is_late: bool,
    pub outcome: String,
    /// For owners.
    pub detail: String,
    /// For the job's audience.
    pub excuse: Option<String>,
    pub cost: Money,
}

/// What a job's last good run left for the next.
#[derive(Default)]
pub struct Previous {
    pub script_output: Option<String>,
    pub result: Option<String>,
}

impl Store {
    /// Moves each job on and stores its run in one step, so that no crash loses a run or doubles it.
    pub async fn fire(&self, firings: Vec<Firing>) -> Result<Vec<Received>> {
        self.write(|sql| firings.into_iter().filter_map(|firing| fire(sql, firing).transpose()).collect()).await
    }

    /// An event is a repeat if one with the same `identity` has come in since `since`.
    pub async fn receive_event(&self, run: Run, identity: String, since: Timestamp) -> Result<Arrival> {
        self.write(move |sql| {
            let (lane, platform) = (run.job.lane(), &run.plan.origin.chat.platform);
            let seen = "SELECT 1 FROM inbox WHERE platform = $1 AND account = ''
                        AND event_key > $2 || ':' AND event_key < $2 || ';' AND received_at >= $3";
            let key = format!("{lane}:{identity}");
            if sql.first(seen, params![platform, key, since.as_millisecond()], |_| Ok(()))?.is_some() {
                return Ok(Arrival::Repeat);
            }
            if unfinished(sql, &run.job)? >= MOST_WAITING_EVENTS {
                return Ok(Arrival::TooMany);
            }
            let occasion = format!("{identity}:{}", run.due.as_millisecond());
            Ok(begin(sql, run, &occasion)?.map_or(Arrival::Repeat, |message| Arrival::New(message.into())))
        })
        .await
    }

    pub async fn has_open_runs(&self) -> Result<bool> {
        let select = "SELECT 1 FROM runs WHERE outcome IS NULL LIMIT 1";
        self.read(|sql| Ok(sql.first(select, &[], |_| Ok(()))?.is_some())).await
    }

    /// The oldest of each job, since its count of failures depends on those before.
    pub async fn ended_runs(&self) -> Result<Vec<EndedRun>> {
        let select =
            "SELECT runs.id, job, failures, COALESCE(fate, 'ignored'), COALESCE(stage, ''), COALESCE(reason, ''),
            COALESCE(fix, ''), excuse FROM runs LEFT JOIN inbox ON inbox.id = message JOIN jobs ON jobs.id = job
            WHERE runs.id IN (SELECT MIN(id) FROM runs WHERE outcome IS NULL GROUP BY job)
            AND fate IS DISTINCT FROM 'pending'
            AND message NOT IN (SELECT answers FROM outbox WHERE answers IS NOT NULL AND is_parked = 0) LIMIT 100";
        self.read(|sql| {
            let mut ended = Vec::new();
            for (id, job, failures, fate, stage, cause, fix, excuse) in sql.all(select, &[], |row| row.try_into())? {
                let problem = Problem { cause, fix };
                let with = |job| EndedRun { id, job, failures, fate, stage, problem, excuse };
                ended.extend(jobs::find(sql, &job)?.map(with));
            }
            Ok(ended)
        })
        .await
    }

    /// The newest, oldest first.
    pub async fn runs(&self, job: &JobId, count: u32) -> Result<Vec<RunRow>> {
        let select = "SELECT due, is_late, COALESCE(outcome, 'running'), detail, excuse, cost FROM
                      (SELECT * FROM runs WHERE job = $1 ORDER BY id DESC LIMIT $2) AS newest ORDER BY id";
        let job = job.clone();
        self.read(move |sql| {
            sql.all(select, params![job, count], |row| {
                let (is_late, outcome, detail, excuse) = (row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?);
                Ok(RunRow { due: time(row, 0)?, is_late, outcome, detail, excuse, cost: row.get(5)? })
            })
        })
        .await
    }

    pub async fn previous(&self, job: &JobId) -> Result<Previous> {
        let (select, job) = ("SELECT script_output, result FROM jobs WHERE id = $1", job.clone());
        let read = |row: &rusqlite::Row| Ok(Previous { script_output: row.get(0)?, result: row.get(1)? });
        self.read(move |sql| Ok(sql.first(select, params![job], read)?.unwrap_or_default())).await
    }

    /// The tools that a turn asked about in vain.
    pub async fn expired_questions(&self, turn: InboxId) -> Result<Vec<String>> {
        let select = "SELECT DISTINCT tool FROM decisions WHERE turn = $1 AND outcome = 'expired'";
        self.read(move |sql| sql.all(select, params![turn], |row| row.get(0))).await
    }
}

fn fire(sql: &Sql, Firing { run, cause, is_missed }: Firing) -> Result<Option<Received>> {
    let due = run.due.as_millisecond();
    let (claimed, is_last) = match cause {
        Cause::Wanted => (sql.run("UPDATE jobs SET is_wanted = 0 WHERE id = $1", params![run.job])?, false),
        Cause::Due { next } => {
            let update = "UPDATE jobs SET next_run = $3, ended_at = $4 WHERE id = $1 AND next_run = $2";
            let (ended_at, next) = (next.is_none().then(now), next.map(Timestamp::as_millisecond));
            (sql.run(update, params![run.job, due, next, ended_at])?, next.is_none())
        }
    };
    let why = match () {
        () if claimed == 0 => return Ok(None),
        () if is_missed => words::WAS_NOT_RUNNING,
        // A last run has no later one to stand in for it, so it waits its turn.
        () if !is_last && unfinished(sql, &run.job)? > 0 => words::LAST_RUN_UNFINISHED,
        () => return begin(sql, run, &due.to_string()),
    };
    let insert = "INSERT INTO runs (job, due, outcome, detail, excuse) VALUES ($1, $2, 'skipped', $3, $3)";
    sql.run(insert, params![run.job, due, why.to_string()])?;
    forget_old(sql, &run.job).map(|_| None)
}

fn begin(sql: &Sql, run: Run, occasion: &str) -> Result<Option<Received>> {
    let (job, due, is_late) = (run.job.clone(), run.due.as_millisecond(), run.is_late);
    let inbound = run.into_inbound(occasion);
    let Some(id) = inbox::insert(sql, &AccountId::default(), &inbound, None)? else { return Ok(None) };
    sql.run("INSERT INTO runs (job, message, due, is_late) VALUES ($1, $2, $3, $4)", params![job, id, due, is_late])?;
    Ok(Some(Received { id, inbound }))
}

fn unfinished(sql: &Sql, job: &JobId) -> Result<u32> {
    let select = "SELECT COUNT(*) FROM runs JOIN inbox ON inbox.id = message
                  WHERE job = $1 AND outcome IS NULL AND fate = 'pending'";
    sql.one(select, params![job], |row| row.get(0))
}

fn forget_old(sql: &Sql, job: &JobId) -> Result<usize> {
    sql.run(
        "DELETE FROM runs WHERE job = $1 AND outcome IS NOT NULL
         AND id <= (SELECT id FROM runs WHERE job = $1 ORDER BY id DESC LIMIT 1 OFFSET $2)",
        params![job, RUNS_KEPT],
    )
}

pub fn start(sql: &Sql, run: InboxId, script_output: Option<&str>) -> Result<usize> {
    sql.run(
        "UPDATE runs SET script_output = $2, after_call = (SELECT COALESCE(MAX(id), 0) FROM calls) WHERE message = $1",
        params![run, script_output],
    )
}

/// Only a good run is remembered, so that what a failed one saw is still new to the next.
pub fn finish(sql: &Sql, run: InboxId, result: &Result<Option<String>, String>) -> Result<usize> {
    if let Ok(result) = result {
        sql.run(
            "UPDATE jobs SET script_output = runs.script_output, result = COALESCE($2, result)
             FROM runs WHERE runs.message = $1 AND jobs.id = runs.job",
            params![run, result],
        )?;
    }
    sql.run(
        "UPDATE runs SET excuse = $2, script_output = NULL,
            cost = (SELECT COALESCE(SUM(calls.cost), 0) FROM calls WHERE calls.id > after_call AND calls.job = runs.job)
         WHERE message = $1",
        params![run, result.as_ref().err()],
    )
}

pub fn close(sql: &Sql, run: i64, job: &JobId, outcome: &str, detail: &str, failures: u32) -> Result<usize> {
    sql.run("UPDATE runs SET outcome = $2, detail = $3 WHERE id = $1", params![run, outcome, detail])?;
    sql.run("UPDATE jobs SET failures = $2 WHERE id = $1", params![job, failures])?;
    let long_over = "SELECT id FROM jobs WHERE ended_at < $1 AND is_declared = 0 LIMIT 10";
    for old in sql.all(long_over, params![now() - MILLISECONDS_KEPT_WHEN_OVER], |row| row.get(0))? {
        jobs::remove(sql, &old)?;
    }
    forget_old(sql, job)
}
