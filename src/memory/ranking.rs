//! BM25 without term counts, in bounded time. FTS5's own would visit every match, and weigh words by how common they
//! are in all audiences together.

use std::collections::HashMap;

use super::terms::Term;
use crate::store::{Index, Result};

/// A term with this many documents is common, and only its newest are read.
const COMMON: u32 = 1000;
const LARGEST_COUNTED: u32 = 10_000;
const MOST_TOGETHER: usize = 4;
const CANDIDATES: usize = 80;
/// The terms in a document of usual length, and how much being longer than that counts against one.
const USUAL_LENGTH: f32 = 20.0;
const LENGTH_PENALTY: f32 = 0.15;

/// Best first, and the newer of equals. With `is_strict`, weak terms alone find nothing.
pub fn ranked(index: &Index, query: &[Term], except: &[i64], is_strict: bool) -> Result<Vec<i64>> {
    let size = index.size(LARGEST_COUNTED)? as f32;
    let (mut weighed, mut common, mut scores) = (Vec::new(), Vec::new(), HashMap::<i64, f32>::new());
    for term in query {
        let holders = index.holding(&[&term.text], COMMON)?;
        let Some(oldest) = holders.last() else { continue };
        let weight = term.weight * (1.0 + size / holders.len() as f32).ln();
        weighed.push((term, weight));
        holders.iter().for_each(|id| *scores.entry(*id).or_default() += weight);
        if holders.len() == COMMON as usize && !term.is_weak() {
            common.push((*oldest, term.text.as_str(), weight));
        }
    }
    // An old document may stand out only by having several common words. The rarest reach furthest back.
    common.sort_by_key(|(oldest, ..)| *oldest);
    let mut sizes = vec![2, common.len().min(MOST_TOGETHER)];
    sizes.dedup();
    for together in sizes.into_iter().filter(|size| *size > 1).filter_map(|size| common.get(..size)) {
        let (terms, weight): (Vec<_>, Vec<_>) = together.iter().map(|(_, term, weight)| (*term, *weight)).unzip();
        for id in index.holding(&terms, CANDIDATES as u32)? {
            let score = scores.entry(id).or_default();
            *score = score.max(weight.iter().sum());
        }
    }

    let mut rescored = Vec::new();
    for id in best_first(scores).into_iter().filter(|id| !except.contains(id)).take(CANDIDATES) {
        let score = index.with_terms_of(id, |held| score(&weighed, held, is_strict))?;
        rescored.extend(score.map(|score| (id, score)));
    }
    Ok(best_first(rescored))
}

fn score(query: &[(&Term, f32)], held: &[&str], is_strict: bool) -> Option<f32> {
    let matched = Vec::from_iter(query.iter().filter(|(term, _)| held.contains(&term.text.as_str())));
    let length = 1.0 + LENGTH_PENALTY * (1.0 + held.len() as f32 / USUAL_LENGTH).ln();
    let counts = !is_strict || matched.iter().any(|(term, _)| !term.is_weak());
    counts.then(|| matched.iter().map(|(_, weight)| weight).sum::<f32>() / length)
}

/// Reciprocal rank fusion, with the customary constant.
pub fn fused(rankings: [Vec<i64>; 2]) -> Vec<i64> {
    let mut scores = HashMap::<i64, f32>::new();
    for (rank, id) in rankings.iter().flat_map(|ranking| ranking.iter().enumerate()) {
        *scores.entry(*id).or_default() += 1.0 / (61.0 + rank as f32);
    }
    best_first(scores)
}

pub fn best_first(scores: impl IntoIterator<Item = (i64, f32)>) -> Vec<i64> {
    let mut scores = Vec::from_iter(scores);
    scores.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    scores.into_iter().map(|(id, _)| id).collect()
}
