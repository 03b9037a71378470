//! What is known of a profile's skills beside their files: use, standing and every version.

use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::sql::{Json, json, time};
use super::{Result, Store, now};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkillAuthor {
    #[default]
    Owner,
    Agent,
    /// Installed from this git URL or folder.
    Source(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkillState {
    #[default]
    Active,
    Stale,
    Archived,
}

#[derive(Clone, Debug, Default)]
pub struct SkillRecord {
    pub author: SkillAuthor,
    pub state: SkillState,
    pub is_pinned: bool,
    /// When it was last used or changed.
    pub touched_at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct SkillVersion {
    pub number: u32,
    pub at: Timestamp,
    pub note: String,
    pub hash: String,
    /// Within `skills/`.
    pub folder: String,
    pub author: SkillAuthor,
}

const TOUCH: &str = "INSERT INTO skills (name, touched_at) VALUES ($1, $2)
    ON CONFLICT (name) DO UPDATE SET touched_at = $2, state = '\"active\"'";

impl Store {
    /// A skill that was never used or changed through talaria has none.
    pub async fn skill_records(&self) -> Result<std::collections::HashMap<String, SkillRecord>> {
        let select = "SELECT name, author, state, is_pinned, touched_at FROM skills";
        let record = |row: &rusqlite::Row| {
            let (author, state) = (json(row, 1)?, json(row, 2)?);
            Ok((row.get(0)?, SkillRecord { author, state, is_pinned: row.get(3)?, touched_at: time(row, 4)? }))
        };
        Ok(self.read(move |sql| sql.all(select, &[], record)).await?.into_iter().collect())
    }

    /// Also makes it active again.
    pub async fn touch_skill(&self, name: &str) -> Result<()> {
        let name = name.to_owned();
        self.write(move |sql| sql.run(TOUCH, params![name, now()]).map(drop)).await
    }

    pub async fn pin_skill(&self, name: &str, is_pinned: bool) -> Result<()> {
        let name = name.to_owned();
        self.write(move |sql| {
            sql.run(TOUCH, params![name, now()])?;
            sql.run("UPDATE skills SET is_pinned = $2 WHERE name = $1", params![name, is_pinned]).map(drop)
        })
        .await
    }

    /// Does nothing if it has been touched since it was seen.
    pub async fn age_skill(&self, name: &str, seen: &SkillRecord, state: SkillState) -> Result<()> {
        let (name, touched_at) = (name.to_owned(), seen.touched_at.as_millisecond());
        let update = "UPDATE skills SET state = $2 WHERE name = $1 AND touched_at = $3";
        self.write(move |sql| sql.run(update, params![name, Json(state), touched_at]).map(drop)).await
    }

    /// Oldest first.
    pub async fn skill_versions(&self, name: &str) -> Result<Vec<SkillVersion>> {
        let name = name.to_owned();
        let select =
            "SELECT number, at, note, hash, folder, author FROM skill_versions WHERE name = $1 ORDER BY number";
        self.read(move |sql| {
            sql.all(select, params![name], |row| {
                Ok(SkillVersion {
                    number: row.get(0)?,
                    at: time(row, 1)?,
                    note: row.get(2)?,
                    hash: row.get(3)?,
                    folder: row.get(4)?,
                    author: json(row, 5)?,
                })
            })
        })
        .await
    }

    pub async fn skill_files(&self, name: &str, number: u32) -> Result<Vec<u8>> {
        let (name, select) = (name.to_owned(), "SELECT files FROM skill_versions WHERE name = $1 AND number = $2");
        self.read(move |sql| sql.one(select, params![name, number], |row| row.get(0))).await
    }

    pub async fn add_skill_version(&self, name: &str, version: SkillVersion, files: Vec<u8>) -> Result<()> {
        let (name, SkillVersion { number, at, note, hash, folder, author }) = (name.to_owned(), version);
        self.write(move |sql| {
            sql.run(
                "INSERT INTO skill_versions (name, number, at, note, hash, folder, author, files)
                    VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
                params![name, number, at.as_millisecond(), note, hash, folder, Json(&author), files],
            )?;
            sql.run(TOUCH, params![name, now()])?;
            sql.run("UPDATE skills SET author = $2 WHERE name = $1", params![name, Json(&author)]).map(drop)
        })
        .await
    }

    /// Grants a search for duplicates among these skills, unless they have had one or any was made after `since`.
    pub async fn claim_skill_review(&self, digest: String, since: Timestamp) -> Result<bool> {
        let insert = "INSERT INTO skill_reviews (digest, at) SELECT $1, $2
            WHERE NOT EXISTS (SELECT 1 FROM skill_reviews WHERE digest = $1 OR at > $3)";
        self.write(move |sql| Ok(sql.run(insert, params![digest, now(), since.as_millisecond()])? > 0)).await
    }
}
