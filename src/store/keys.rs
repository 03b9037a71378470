//! The keys of the HTTP API. Only their digests are kept.

use ipnet::IpNet;
use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::sql::{Json, json, time};
use super::{Result, Store};

const COLUMNS: &str = "name, role, addresses, created_at";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyRole {
    Owner,
    Member,
    /// Reads metrics and nothing else.
    Monitor,
}

impl KeyRole {
    pub const ALL: [Self; 3] = [Self::Owner, Self::Member, Self::Monitor];

    pub fn name(self) -> &'static str {
        match self {
            Self::Owner => "owner",
            Self::Member => "member",
            Self::Monitor => "monitor",
        }
    }
}

#[derive(Clone, Debug)]
pub struct ApiKey {
    pub name: String,
    pub role: KeyRole,
    /// Where it may be used from. Empty for anywhere.
    pub addresses: Vec<IpNet>,
    pub created_at: Timestamp,
}

impl Store {
    /// False if the name is taken.
    pub async fn add_key(&self, key: ApiKey, token: &str) -> Result<bool> {
        let insert =
            format!("INSERT INTO api_keys ({COLUMNS}, digest) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING");
        let (ApiKey { name, role, addresses, created_at }, digest) = (key, digest_of(token));
        let addresses: Vec<_> = addresses.iter().map(IpNet::to_string).collect();
        self.write(move |sql| {
            Ok(sql.run(&insert, params![name, Json(role), Json(addresses), created_at.as_millisecond(), digest])? > 0)
        })
        .await
    }

    pub async fn key_of(&self, token: &str) -> Result<Option<ApiKey>> {
        let (select, digest) = (format!("SELECT {COLUMNS} FROM api_keys WHERE digest = $1"), digest_of(token));
        self.read(move |sql| sql.first(&select, params![digest], key)).await
    }

    pub async fn keys(&self) -> Result<Vec<ApiKey>> {
        self.read(|sql| sql.all(&format!("SELECT {COLUMNS} FROM api_keys ORDER BY name"), &[], key)).await
    }

    /// False if there was none.
    pub async fn revoke_key(&self, name: &str) -> Result<bool> {
        let name = name.to_owned();
        self.write(move |sql| Ok(sql.run("DELETE FROM api_keys WHERE name = $1", params![name])? > 0)).await
    }

    pub async fn has_member_key(&self, name: &str) -> Result<bool> {
        let (select, name) = ("SELECT 1 FROM api_keys WHERE name = $1 AND role = $2", name.to_owned());
        self.read(move |sql| Ok(sql.first(select, params![name, Json(KeyRole::Member)], |_| Ok(()))?.is_some())).await
    }
}

/// A token is 256 random bits, so a slow hash would add nothing.
fn digest_of(token: &str) -> String {
    hex::encode(digest(&SHA256, token.as_bytes()))
}

fn key(row: &Row) -> rusqlite::Result<ApiKey> {
    let addresses = json::<Vec<String>>(row, 2)?.iter().map(|written| written.parse()).collect::<Result<_, _>>();
    let addresses = addresses.map_err(|error| rusqlite::types::FromSqlError::Other(Box::new(error)))?;
    Ok(ApiKey { name: row.get(0)?, role: json(row, 1)?, addresses, created_at: time(row, 3)? })
}
