//! What the API adds to a model's first token, in an empty home and in one with a million messages, or `MESSAGES`.
//! The model is instant, so the whole wait counts as added.

use std::time::{Duration, Instant};

use crate::support::api::*;
use crate::support::*;
use crate::{percentile, row, start};

const CHATS: usize = 30;
const TURNS: usize = 10;

pub async fn run() {
    let messages: usize = std::env::var("MESSAGES").map_or(1_000_000, |count| count.parse().unwrap());
    let mut gw = start(json!({})).await;
    let mut api = gw.owners_api().await;
    measure(&gw, &api, "empty").await;
    gw.stop().await;
    fill(&gw, messages);
    gw.run().await;
    while gw.count("SELECT EXISTS (SELECT 1 FROM history WHERE is_indexed = 0)") > 0 {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    api.url = gw.http_url();
    measure(&gw, &api, &messages.to_string()).await;
}

async fn measure(gw: &Gateway, api: &Api, home: &str) {
    let (mut completions, mut posts, mut pages) = (Vec::new(), Vec::new(), Vec::new());
    for chat in 0..CHATS {
        let (mut history, conversation) = (Vec::new(), api.conversation().await);
        let mut events = api.events(&conversation, &json!(0)).await;
        for turn in 0..TURNS {
            let text = format!("question {turn} of chat {chat} in {home}");
            history.push(by("user", &text));
            let began = Instant::now();
            let mut stream = api.stream(&history).await;
            let first = stream.text().await.unwrap();
            completions.push(began.elapsed());
            history.push(by("assistant", &(first + &stream.rest_of_text().await)));

            let began = Instant::now();
            let first_words = async {
                while events.next().await.unwrap()["type"] == "message" {}
                began.elapsed()
            };
            posts.push(tokio::join!(first_words, api.say(&conversation, &text)).0);
            events.through("done").await;
            gw.model.forget_calls();
        }
        for path in ["/v1/conversations", &conversation, "/metrics"] {
            let began = Instant::now();
            assert_eq!(api.get(path).await.0, 200);
            pages.push(began.elapsed());
        }
    }
    for (what, mut times) in
        [("completion's first token", completions), ("post's first token", posts), ("reads", pages)]
    {
        for percent in [50, 95] {
            row(&format!("{home}: {what} p{percent}, ms"), percentile(&mut times, percent));
        }
    }
}

/// All are the asking owner's, a hundred to a conversation, each with its fate, log entry and feed event.
fn fill(gw: &Gateway, messages: usize) {
    let up_to =
        |count: usize| format!("WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {count})");
    let (chats, all, audience) = (up_to(messages.div_ceil(100)), up_to(messages), format!("'person:telegram:{OWNER}'"));
    let text = "'an old message about topic' || (i % 5000)";
    let statements = format!(
        "BEGIN;
         {chats} INSERT INTO web_chats (id, holder, created_at, active_at) SELECT 'c' || i, 'local', i, i FROM n;
         {chats} INSERT INTO conversations (id, lane, audience, started_at) SELECT 1000000 + i, 'web:c' || i, {audience}, i FROM n;
         {chats} INSERT INTO lanes (id, audience, recipient, conversation)
             SELECT 'web:c' || i, {audience}, (SELECT recipient FROM lanes LIMIT 1), 1000000 + i FROM n;
         {all} INSERT INTO inbox (id, platform, account, event_key, chat, sender, received_at, fate)
             SELECT 1000000 + i, 'web', 'web', 'k' || i, 'c' || (i / 100), 'local', i, 'answered' FROM n;
         {all} INSERT INTO events (conversation, seq, turn, at, body) SELECT 1000000 + i / 100, i % 100 + 1, 1000000 + i, i,
             json_object('said', json_object('message', 1000000 + i, 'local_time', '', 'text', {text})) FROM n;
         {all} INSERT INTO web_events (chat, at, key, body) SELECT 'c' || (i / 100), i, 'k' || i,
             json_object('type', 'message', 'message', 'k' || i, 'text', {text}, 'files', json_array()) FROM n;
         {all} INSERT INTO web_marks (digest, chat, seen) SELECT hex(randomblob(32)), 'c' || (i / 100), 0 FROM n;
         COMMIT;"
    );
    gw.database().execute_batch(&statements).unwrap();
}
