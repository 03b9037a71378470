//! People and groups that have asked to be let in, and accounts that belong to one person.

use jiff::Timestamp;
use rusqlite::{Row, params};

use super::sql::{Json, Sql, json, time};
use super::{Result, Store, now};
use crate::message::{ChatKind, Language, PersonId, PlatformName, Recipient};

const HOUR: i64 = 3_600_000;
/// How long a person's code is good for. A group's is good until it is answered.
const CODE_LASTS: i64 = HOUR;
const LINK_OFFER_LASTS: i64 = HOUR / 4;
const COLUMNS: &str = "id, name, place, code, is_approved, asked_at, language";
const IS_LIVE: &str = "(is_approved IS NOT NULL OR is_group OR asked_at > $1)";

#[derive(Clone, Debug)]
pub struct Admission {
    /// A person's id, or a group's.
    pub id: String,
    pub name: String,
    /// Where they asked, and so where they are told.
    pub place: Recipient,
    pub language: Language,
    pub code: String,
    /// None while it waits for an owner.
    pub is_approved: Option<bool>,
    pub asked_at: Timestamp,
}

impl Admission {
    pub fn address(&self) -> String {
        format!("{}:{}", self.place.chat.platform, self.id)
    }
}

impl Store {
    /// Under either of two ids, since a group may have moved.
    pub async fn admission(
        &self,
        platform: &PlatformName,
        kind: ChatKind,
        ids: [String; 2],
    ) -> Result<Option<Admission>> {
        let (platform, is_group) = (platform.clone(), kind == ChatKind::Group);
        let select = format!(
            "SELECT {COLUMNS} FROM admissions WHERE {IS_LIVE} AND platform = $2 AND is_group = $3 AND id IN ($4, $5)"
        );
        self.read(move |sql| {
            sql.first(&select, params![now() - CODE_LASTS, platform, is_group, ids[0], ids[1]], admission)
        })
        .await
    }

    pub async fn admissions(&self) -> Result<Vec<Admission>> {
        let select = format!("SELECT {COLUMNS} FROM admissions WHERE {IS_LIVE} ORDER BY asked_at");
        self.read(move |sql| sql.all(&select, params![now() - CODE_LASTS], admission)).await
    }

    pub async fn unanswered_this_hour(&self) -> Result<u32> {
        let select = "SELECT COUNT(*) FROM admissions WHERE is_approved IS NULL AND asked_at > $1";
        self.read(|sql| sql.one(select, params![now() - HOUR], |row| row.get(0))).await
    }

    /// The account whose audience `person` shares, which is their own unless they have linked it.
    pub async fn first_account(&self, person: &PersonId) -> Result<PersonId> {
        let person = person.clone();
        self.read(move |sql| {
            Ok(sql
                .first("SELECT first FROM links WHERE person = $1", params![person], |row| row.get(0))?
                .unwrap_or(person))
        })
        .await
    }

    pub async fn linked_to(&self, first: &PersonId) -> Result<Vec<PersonId>> {
        let first = first.clone();
        self.read(move |sql| {
            sql.all("SELECT person FROM links WHERE first = $1 ORDER BY person", params![first], |row| row.get(0))
        })
        .await
    }

    pub async fn has_offered_link(&self, from: &PersonId, to: &PersonId) -> Result<bool> {
        let (from, to) = (from.clone(), to.clone());
        let select = "SELECT EXISTS (SELECT 1 FROM link_offers WHERE person = $1 AND other = $2 AND at > $3)";
        self.read(move |sql| sql.one(select, params![from, to, now() - LINK_OFFER_LASTS], |row| row.get(0))).await
    }
}

fn admission(row: &Row) -> rusqlite::Result<Admission> {
    Ok(Admission {
        id: row.get(0)?,
        name: row.get(1)?,
        place: json(row, 2)?,
        code: row.get(3)?,
        is_approved: row.get(4)?,
        asked_at: time(row, 5)?,
        language: Language::from_tag(&row.get::<_, String>(6)?).unwrap_or_default(),
    })
}

pub fn request(sql: &Sql, Admission { id, name, place, code, language, .. }: &Admission) -> Result<usize> {
    sql.run(&format!("DELETE FROM admissions WHERE NOT {IS_LIVE}"), params![now() - CODE_LASTS])?;
    sql.run(
        "INSERT INTO admissions (platform, is_group, id, name, place, code, asked_at, language)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING",
        params![
            place.chat.platform,
            place.chat.kind == ChatKind::Group,
            id,
            name,
            Json(place),
            code,
            now(),
            language.tag()
        ],
    )
}

/// With no verdict it is forgotten, and they may ask again.
pub fn decide(sql: &Sql, code: &str, is_approved: Option<bool>) -> Result<usize> {
    match is_approved {
        Some(is_approved) => {
            sql.run("UPDATE admissions SET is_approved = $2 WHERE code = $1", params![code, is_approved])
        }
        None => sql.run("DELETE FROM admissions WHERE code = $1", params![code]),
    }
}

pub fn offer_link(sql: &Sql, from: &PersonId, to: &PersonId) -> Result<usize> {
    let upsert = "INSERT INTO link_offers (person, other, at) VALUES ($1, $2, $3) ON CONFLICT (person) DO UPDATE SET other = $2, at = $3";
    sql.run(upsert, params![from, to, now()])
}

/// Both are first accounts, and `joining` brings along those that are linked to it.
pub fn link(sql: &Sql, joining: &PersonId, first: &PersonId) -> Result<usize> {
    sql.run("UPDATE links SET first = $2 WHERE first = $1", params![joining, first])?;
    sql.run("INSERT INTO links (person, first) VALUES ($1, $2)", params![joining, first])?;
    let accounts = "SELECT $1 UNION SELECT person FROM links WHERE first = $1";
    sql.run(&format!("DELETE FROM link_offers WHERE person IN ({accounts})"), params![first])
}

/// An account that leaves takes its private jobs along, which would otherwise go on reading what it has left.
pub fn unlink(sql: &Sql, person: &PersonId) -> Result<usize> {
    sql.run(
        "UPDATE jobs SET audience = 'person:' || creator, result = NULL WHERE audience LIKE 'person:%'
         AND creator IN (SELECT person FROM links WHERE person = $1 OR first = $1)",
        params![person],
    )?;
    sql.run("DELETE FROM links WHERE person = $1 OR first = $1", params![person])
}
