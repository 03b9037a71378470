//! Indexes in batches, away from turns: now and then, and whatever an audience still lacks just before it searches.

use std::time::Duration;

use super::terms;
use crate::message::Audience;
use crate::store::{Change, Corpus, Document, Result, Store, StoreError};

/// Small enough that other writes wait only a few milliseconds.
const BATCH: u32 = 200;
const PAUSE: Duration = Duration::from_secs(15);

/// For one audience, or all.
pub async fn catch_up(store: &Store, corpus: Corpus, audience: Option<&Audience>) -> Result<()> {
    while index_some(store, corpus, audience, BATCH).await? == BATCH as usize {}
    Ok(())
}

/// Says how many, of at most `most`, were waiting.
pub async fn index_some(store: &Store, corpus: Corpus, audience: Option<&Audience>, most: u32) -> Result<usize> {
    let documents = store.unindexed(corpus, audience, most).await?;
    let count = documents.len();
    if count > 0 {
        let documents = tokio::task::spawn_blocking(|| documents.into_iter().map(with_terms).collect()).await;
        let documents = documents.map_err(|error| StoreError::Database(error.to_string()))?;
        store.apply(vec![Change::Index { corpus, documents }]).await?;
    }
    Ok(count)
}

/// Runs until it is dropped.
pub async fn keep_up(store: Store) {
    loop {
        tokio::time::sleep(PAUSE).await;
        for corpus in [Corpus::Notes, Corpus::History] {
            if let Err(error) = catch_up(&store, corpus, None).await {
                tracing::warn!("indexing is put off: {error}");
            }
        }
    }
}

fn with_terms(document: Document) -> (Document, Vec<String>) {
    let terms = terms::of_document(&format!("{} {}", document.name.as_deref().unwrap_or_default(), document.text));
    (document, terms)
}
