//! The notebook in the profile's own database.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Edit, Notebook, Wanted, catch_up, ranking, terms, vectors};
use crate::message::{Audience, Caller};
use crate::model::Studio;
use crate::store::{Change, Corpus, Note, Result, Store};

/// More than the shortest notes would take to fill the prompt's share.
const MOST_FOREMOST: u32 = 400;

pub struct BuiltIn {
    pub store: Store,
    pub studio: Arc<Studio>,
}

#[async_trait]
impl Notebook for BuiltIn {
    async fn all(&self, audience: &Audience) -> Result<Vec<(i64, Note)>> {
        self.store.notes(audience).await
    }

    async fn foremost(&self, audience: &Audience) -> Result<Vec<(i64, Note)>> {
        self.store.foremost_notes(audience, MOST_FOREMOST).await
    }

    async fn find(&self, caller: &Caller, wanted: Wanted<'_>) -> Result<Vec<(i64, Note)>> {
        let (Wanted { text, count, except, is_unasked }, store, audience) = (wanted, &self.store, &caller.audience);
        // Most turns end here, with all their audience's notes in the prompt.
        if text.trim().is_empty() || !store.has_notes_beyond(audience, except).await? {
            return Ok(Vec::new());
        }
        catch_up(store, Corpus::Notes, Some(audience)).await?;
        let (query, seen) = (terms::of_query(text, is_unasked), except.notes.clone());
        let by_words = store.search(Corpus::Notes, audience, 0..i64::MAX, move |index| {
            ranking::ranked(index, &query, &seen, is_unasked)
        });
        let by_meaning = vectors::ranked(store, &self.studio, caller, text, &except.notes);
        let rankings = tokio::try_join!(by_words, by_meaning)?;
        let mut notes = store.notes_numbered(audience, ranking::fused(rankings.into())).await?;
        notes.retain(|(_, note)| note.turn.is_none_or(|turn| !except.turns.contains(&turn)));
        notes.truncate(count);
        Ok(notes)
    }

    async fn edit(&self, audience: &Audience, edits: Vec<Edit>) -> Result<Vec<Change>> {
        let change = |edit| match edit {
            Edit::Add(note) => Change::AddNote { audience: audience.clone(), note },
            Edit::Remove(id) => Change::RemoveNote { audience: audience.clone(), id },
        };
        Ok(edits.into_iter().map(change).collect())
    }
}
