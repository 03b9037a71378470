//! Search among a million messages, or as many as `MESSAGES` says. They are all one audience's, which is the worst case.

use std::time::Instant;

use talaria::memory::{History, Inquiry, catch_up};
use talaria::message::{Audience, InboxId, LaneId, Remark};
use talaria::store::{Change, Corpus, Store};

use crate::support::*;
use crate::{millis, percentile, row, start, turn};

const VOCABULARY: f64 = 50_000.0;
const QUERIES: usize = 300;

pub async fn run() {
    let messages: usize = std::env::var("MESSAGES").map_or(1_000_000, |count| count.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let database = folder.path().join("state.db");
    let history = History(Store::open(&database).unwrap());
    let (small, large) = (Audience::new("group:small"), Audience::new("group:large"));

    fill(&history.0, &small, messages / 100).await;
    row("search a hundredth, alone, p95, ms", search(&history, &small, 8).await);
    let seconds = fill(&history.0, &large, messages).await;
    row("search that hundredth beside the rest, p95, ms", search(&history, &small, 8).await);
    row(&format!("search {messages}, two words, p95, ms"), search(&history, &large, 2).await);
    row(&format!("search {messages}, eight words, p95, ms"), search(&history, &large, 8).await);
    row("messages indexed, thousands a second", messages as f64 / seconds / 1000.0);
    row("stored and indexed, bytes a message", database.metadata().unwrap().len() as f64 / messages as f64);
    let began = Instant::now();
    history.0.blank_history(&small, None).await.unwrap();
    row("forget the hundredth, ms a message", millis(began.elapsed()) * 100.0 / messages as f64);
    riding(messages / 100).await;
}

/// Word frequencies follow Zipf's law, and every fifth text is Chinese.
fn text(random: &mut fastrand::Rng, words: usize) -> String {
    let is_chinese = random.usize(..5) == 0;
    let word = |_| match VOCABULARY.powf(random.f64()) as u32 {
        rank if is_chinese => {
            [rank % 3000, rank * 7 % 2999].map(|n| char::from_u32(0x4e00 + n).unwrap()).iter().collect()
        }
        rank => format!("w{rank} "),
    };
    (0..words).map(word).collect()
}

/// Returns the seconds that indexing took.
async fn fill(store: &Store, audience: &Audience, count: usize) -> f64 {
    let mut random = fastrand::Rng::with_seed(1);
    for first in (0..count).step_by(1000) {
        let observe = |n| {
            let words = random.usize(4..24);
            let remark = Remark { message: InboxId(n as i64), speaker: "Ana".into(), text: text(&mut random, words) };
            Change::Observe { audience: audience.clone(), lane: LaneId::new(audience), remark }
        };
        store.apply((first..count.min(first + 1000)).map(observe).collect()).await.unwrap();
    }
    let began = Instant::now();
    catch_up(store, Corpus::History, None).await.unwrap();
    began.elapsed().as_secs_f64()
}

/// With the neighbours of five hits, as the tool fetches them.
async fn search(history: &History, audience: &Audience, words: usize) -> f64 {
    let (mut random, mut times) = (fastrand::Rng::with_seed(2), Vec::new());
    for _ in 0..QUERIES {
        let (query, began) = (text(&mut random, words), Instant::now());
        for hit in history.find(audience, Inquiry::of_all_time(&query)).await.unwrap().iter().take(5) {
            assert!(!history.around(audience, hit.id, 1).await.unwrap().is_empty());
        }
        times.push(began.elapsed());
    }
    percentile(&mut times, 95)
}

async fn riding(notes: usize) {
    let (gw, mut random) = (start(json!({})).await, fastrand::Rng::with_seed(3));
    let lines = Vec::from_iter((0..notes).map(|_| text(&mut random, 10)));
    gw.write("notes.md", lines.join("\n"));
    assert!(gw.cli(&["memory", "edit", "--from", gw.home().join("notes.md").to_str().unwrap()]).await.ok);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..50 {
        for (person, times) in [crate::PEOPLE.start, OWNER].into_iter().zip(&mut times) {
            times.push(turn(&gw, person, &text(&mut random, 10)).await.0);
        }
    }
    row("message to request, no notes, ms", percentile(&mut times[0], 50));
    row(&format!("message to request, {notes} notes, ms"), percentile(&mut times[1], 50));
}
