//! Where each adapter has got to on its platform.

use rusqlite::params;

use super::{Result, Store, now};
use crate::message::{AccountId, Cursors, PlatformName};

/// An adapter may keep one for each chat, and strangers can open chats without end.
const MOST_KEPT: u32 = 1000;

impl Store {
    pub async fn cursors(&self, platform: &PlatformName, account: &AccountId) -> Result<Cursors> {
        let (platform, account) = (platform.clone(), account.clone());
        self.write(move |sql| {
            sql.run(
                "DELETE FROM cursors WHERE platform = $1 AND account = $2 AND name NOT IN
                    (SELECT name FROM cursors WHERE platform = $1 AND account = $2 ORDER BY at DESC LIMIT $3)",
                params![platform, account, MOST_KEPT],
            )?;
            let select = "SELECT name, value FROM cursors WHERE platform = $1 AND account = $2";
            Ok(sql.all(select, params![platform, account], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
        })
        .await
    }

    pub async fn set_cursors(&self, platform: &PlatformName, account: &AccountId, cursors: Cursors) -> Result<()> {
        let (platform, account) = (platform.clone(), account.clone());
        let upsert = "INSERT INTO cursors (platform, account, name, value, at) VALUES ($1, $2, $3, $4, $5)
                      ON CONFLICT (platform, account, name) DO UPDATE SET value = $4, at = $5";
        self.write(move |sql| {
            cursors
                .iter()
                .try_for_each(|(name, value)| sql.run(upsert, params![platform, account, name, value, now()]).map(drop))
        })
        .await
    }
}
