//! Ranks notes by meaning. One call embeds the query together with notes that have no vector yet.

use std::time::Duration;

use super::{ranking, worded};
use crate::message::Caller;
use crate::message::text::excerpt;
use crate::model::Studio;
use crate::store::{Change, Result, Store};

/// An answer waits for this, so a slow service is done without.
const PATIENCE: Duration = Duration::from_secs(5);
const NOTES_PER_CALL: u32 = 63;
/// In characters.
const LONGEST_TEXT: usize = 1000;
const LEAST_SIMILARITY: f32 = 0.3;
const MOST_RANKED: usize = 20;

/// Best first. Empty where there is no embeddings model, or it fails.
pub async fn ranked(store: &Store, studio: &Studio, caller: &Caller, query: &str, except: &[i64]) -> Result<Vec<i64>> {
    let Some(embedder) = studio.embedder() else { return Ok(Vec::new()) };
    let notes = store.unembedded_notes(&caller.audience, &embedder, NOTES_PER_CALL).await?;
    let texts = notes.iter().map(|(_, note)| worded(note)).chain([query.to_owned()]);
    let texts = Vec::from_iter(texts.map(|text| excerpt(&text, LONGEST_TEXT)));
    let embedded = match tokio::time::timeout(PATIENCE, studio.embed(caller, &texts)).await {
        Ok(embedded) => embedded.map_err(|error| error.problem.to_string()),
        Err(_) => Err("media.embeddings took too long".to_owned()),
    };
    let embedded = embedded.inspect_err(|why| tracing::warn!("notes are searched by keyword alone: {why}"));
    let mut vectors = Vec::from_iter(embedded.into_iter().flatten().map(of_unit_length));
    let Some(query) = vectors.pop() else { return Ok(Vec::new()) };
    if !vectors.is_empty() {
        let keep = |((id, _), vector)| Change::SetVector { note: id, embedder: embedder.clone(), vector };
        store.apply(notes.into_iter().zip(vectors).map(keep).collect()).await?;
    }
    let similar = store.measure_notes(&caller.audience, &embedder, move |vector| dot(vector, &query)).await?;
    let mut ids = ranking::best_first(similar.into_iter().filter(|(_, similarity)| *similarity >= LEAST_SIMILARITY));
    ids.retain(|id| !except.contains(id));
    ids.truncate(MOST_RANKED);
    Ok(ids)
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn of_unit_length(vector: Vec<f32>) -> Vec<f32> {
    let length = dot(&vector, &vector).sqrt().max(f32::MIN_POSITIVE);
    vector.into_iter().map(|part| part / length).collect()
}
