//! The language that each person's platform last named, for what is said to them unasked.

use rusqlite::params;

use super::sql::Sql;
use super::{Result, Store};
use crate::message::{Language, PersonId};

impl Store {
    pub async fn language_of(&self, person: &PersonId) -> Result<Option<Language>> {
        let (person, select) = (person.clone(), "SELECT language FROM languages WHERE person = $1");
        let tag: Option<String> = self.read(move |sql| sql.first(select, params![person], |row| row.get(0))).await?;
        Ok(tag.as_deref().and_then(Language::from_tag))
    }
}

pub fn set(sql: &Sql, person: &PersonId, language: Language) -> Result<usize> {
    let upsert = "INSERT INTO languages (person, language) VALUES ($1, $2)
                  ON CONFLICT (person) DO UPDATE SET language = $2 WHERE languages.language <> $2";
    sql.run(upsert, params![person, language.tag()])
}
