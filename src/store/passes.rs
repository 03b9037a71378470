//! The dashboard's sign-in links and sessions. They are here because the link is made by another process.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::params;

use super::sql::Sql;
use super::{Result, Store, now};

/// All that is stored of a link or a session, and not enough to use it.
pub struct Pass {
    pub digest: String,
    pub lasts: Duration,
}

impl Store {
    pub async fn add_link(&self, link: Pass) -> Result<()> {
        self.write(move |sql| {
            sql.run("DELETE FROM passes WHERE expires_at <= $1", params![now()])?;
            add(sql, &link, true)
        })
        .await
    }

    /// Uses a link up and begins the session, or says that there is no such link.
    pub async fn exchange_link(&self, digest: String, session: Pass) -> Result<bool> {
        self.write(move |sql| {
            let used = "DELETE FROM passes WHERE digest = $1 AND is_link AND expires_at > $2";
            let is_good = sql.run(used, params![digest, now()])? > 0;
            if is_good {
                add(sql, &session, false)?;
            }
            Ok(is_good)
        })
        .await
    }

    pub async fn is_signed_in(&self, digest: String) -> Result<bool> {
        let select = "SELECT 1 FROM passes WHERE digest = $1 AND NOT is_link AND expires_at > $2";
        self.read(move |sql| Ok(sql.first(select, params![digest, now()], |_| Ok(()))?.is_some())).await
    }

    /// Ends one session, or else every session and link.
    pub async fn sign_out(&self, digest: Option<String>) -> Result<()> {
        self.write(move |sql| sql.run("DELETE FROM passes WHERE digest = COALESCE($1, digest)", params![digest]))
            .await?;
        self.sync().await
    }
}

fn add(sql: &Sql, Pass { digest, lasts }: &Pass, is_link: bool) -> Result<()> {
    let insert = "INSERT INTO passes (digest, is_link, expires_at) VALUES ($1, $2, $3)";
    sql.run(insert, params![digest, is_link, (Timestamp::now() + *lasts).as_millisecond()]).map(drop)
}
