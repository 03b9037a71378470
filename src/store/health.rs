//! How the daemon's parts are doing, kept here so that another process can tell.

use jiff::Timestamp;
use rusqlite::params;

use super::sql::time;
use super::{Result, Store, now};
use crate::message::Problem;

pub struct Health {
    pub part: String,
    pub state: Result<String, Problem>,
    pub since: Timestamp,
}

impl Store {
    pub async fn set_health(&self, part: &str, state: Result<String, Problem>) -> Result<usize> {
        let (part, healthy) = (part.to_owned(), state.is_ok());
        let (detail, fix) = state.map_or_else(|problem| (problem.cause, problem.fix), |detail| (detail, String::new()));
        self.write(move |sql| {
            sql.run(
                "INSERT INTO health (part, healthy, detail, fix, since) VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (part) DO UPDATE SET healthy = $2, detail = $3, fix = $4,
                    since = CASE WHEN health.healthy = $2 THEN health.since ELSE $5 END",
                params![part, healthy, detail, fix, now()],
            )
        })
        .await
    }

    pub async fn clear_health(&self, except: Vec<String>) -> Result<()> {
        self.write(move |sql| {
            let mut parts: Vec<String> = sql.all("SELECT part FROM health", &[], |row| row.get(0))?;
            parts.retain(|part| !except.contains(part));
            parts.iter().try_for_each(|part| sql.run("DELETE FROM health WHERE part = $1", params![part]).map(drop))
        })
        .await
    }

    pub async fn health(&self) -> Result<Vec<Health>> {
        self.read(|sql| {
            sql.all("SELECT part, healthy, detail, fix, since FROM health ORDER BY part", &[], |row| {
                let detail = row.get(2)?;
                let state = if row.get(1)? { Ok(detail) } else { Err(Problem { cause: detail, fix: row.get(3)? }) };
                Ok(Health { part: row.get(0)?, state, since: time(row, 4)? })
            })
        })
        .await
    }
}
