//! Measures how often search has the wanted message among its first five. `--nocapture` shows the figures.

use talaria::memory::{History, Inquiry};
use talaria::message::{Audience, InboxId, LaneId, Remark};
use talaria::store::{Change, Store};

struct Case {
    language: &'static str,
    is_set_aside: bool,
    message: &'static str,
    /// By keyword, and paraphrased.
    queries: [&'static str; 2],
}

/// The small talk comes last, so that being newer never helps a wanted message.
fn cases_and_messages() -> (Vec<Case>, Vec<String>) {
    let (mut cases, mut small_talk) = (Vec::new(), Vec::new());
    for section in include_str!("fixtures/recall.txt").split("\n= ").skip(1) {
        let (language, lines) = section.split_once('\n').unwrap();
        let (patterns, rows): (Vec<_>, Vec<_>) = lines.lines().partition(|line| line.starts_with("~ "));
        for (number, row) in rows.into_iter().enumerate() {
            let [topic, message, keywords, paraphrase] = Vec::from_iter(row.split(" | ")).try_into().unwrap();
            small_talk.extend(patterns.iter().map(|pattern| pattern.replace("~ ", "").replace("{}", topic)));
            cases.push(Case { language, is_set_aside: number % 2 == 1, message, queries: [keywords, paraphrase] });
        }
    }
    let messages = cases.iter().map(|case| case.message.to_owned()).chain(small_talk).collect();
    (cases, messages)
}

#[tokio::test]
async fn nine_in_ten_keyword_queries_find_their_message() {
    let (folder, audience) = (tempfile::tempdir().unwrap(), Audience::new("person:local"));
    let history = History(Store::open(&folder.path().join("state.db")).unwrap());
    let (cases, messages) = cases_and_messages();
    println!("{} questions about {} messages", cases.len() * 2, messages.len());
    let observe = |text| {
        let remark = Remark { message: InboxId(0), speaker: String::new(), text };
        Change::Observe { audience: audience.clone(), lane: LaneId::default(), remark }
    };
    history.0.apply(messages.into_iter().map(observe).collect()).await.unwrap();

    let mut outcomes = Vec::new();
    for case in &cases {
        for (style, query) in case.queries.into_iter().enumerate() {
            let found = history.find(&audience, Inquiry::of_all_time(query)).await.unwrap();
            outcomes.push((case, style, found.iter().take(5).any(|said| said.text == case.message)));
        }
    }
    let recall = |is_set_aside: bool, language: &str, style: usize| {
        let counts = |case: &Case| case.is_set_aside == is_set_aside && [case.language, "all"].contains(&language);
        let asked = Vec::from_iter(outcomes.iter().filter(|(case, asked, _)| counts(case) && *asked == style));
        asked.iter().filter(|(.., is_found)| *is_found).count() as f64 / asked.len() as f64
    };
    for (half, is_set_aside) in [("tuning", false), ("set aside", true)] {
        for language in ["English", "Chinese", "Japanese", "Spanish", "all"] {
            let [keyword, paraphrase] = [0, 1].map(|style| recall(is_set_aside, language, style));
            println!("{half:<11}{language:<10}keyword {keyword:.2}  paraphrase {paraphrase:.2}");
        }
    }
    assert!(recall(true, "all", 0) >= 0.9);
}
