//! Search over all that an audience has said and been told.

use std::collections::HashSet;
use std::ops::Range;

use jiff::Timestamp;

use super::{catch_up, ranking, terms};
use crate::message::Audience;
use crate::store::{Corpus, Result, Store, Utterance};

const MOST_RECENT: u32 = 80;

#[derive(Clone)]
pub struct History(pub Store);

pub struct Inquiry<'a> {
    pub text: &'a str,
    pub span: Range<Timestamp>,
}

impl<'a> Inquiry<'a> {
    pub fn of_all_time(text: &'a str) -> Self {
        Self { text, span: Timestamp::UNIX_EPOCH..Timestamp::MAX }
    }
}

impl History {
    /// Best first. A blank text finds the latest.
    pub async fn find(&self, audience: &Audience, Inquiry { text, span }: Inquiry<'_>) -> Result<Vec<Utterance>> {
        let store = &self.0;
        if text.trim().is_empty() {
            return store.latest_utterances(audience, span, MOST_RECENT).await;
        }
        catch_up(store, Corpus::History, Some(audience)).await?;
        let query = terms::of_query(text, false);
        let is_all_time = span == Inquiry::of_all_time(text).span;
        let ids = if is_all_time { 0..i64::MAX } else { store.utterance_ids(audience, span.clone()).await? };
        let ids = store
            .search(Corpus::History, audience, ids, move |index| ranking::ranked(index, &query, &[], false))
            .await?;
        let mut found = store.utterances(audience, ids).await?;
        // One hit stands for its repeats.
        let mut known = HashSet::new();
        found.retain(|found| span.contains(&found.at) && known.insert((found.speaker.clone(), found.text.clone())));
        Ok(found)
    }

    /// Oldest first.
    pub async fn around(&self, audience: &Audience, id: i64, reach: u32) -> Result<Vec<Utterance>> {
        self.0.utterances_around(audience, id, reach).await
    }
}
