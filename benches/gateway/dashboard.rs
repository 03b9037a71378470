//! Every page's requests, one after another, in a home with a million messages, or as many as `MESSAGES` says.

use std::time::Instant;

use reqwest::Method;

use crate::support::*;
use crate::{percentile, row, start};

const VISITS: usize = 40;

pub async fn run() {
    let messages: i64 = std::env::var("MESSAGES").map_or(1_000_000, |count| count.parse().unwrap());
    let mut gw = start(json!({})).await;
    assert!(gw.cli(&["cron", "create", "every day at 9", "--message", "x", "--to", "telegram:1001"]).await.ok);
    gw.stop().await;
    let numbers = format!(
        "CREATE TEMP TABLE n AS WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {messages})
         SELECT i, {messages} AS total FROM n;"
    );
    gw.database().execute_batch(&(numbers + include_str!("dashboard.sql"))).unwrap();
    gw.run().await;
    let browser = gw.dashboard().await;

    let pages: [(&str, &[&str]); 19] = [
        ("overview", &[]),
        ("chat", &["/v1/conversations?limit=30", "/v1/conversations/1"]),
        ("messages", &["/dashboard/messages"]),
        ("messages, the last page", &["/dashboard/messages?through=50"]),
        ("messages, failed", &["/dashboard/messages?fate=failed"]),
        ("messages, pending", &["/dashboard/messages?fate=pending"]),
        ("messages, ignored", &["/dashboard/messages?fate=ignored"]),
        ("approvals", &["/dashboard/approvals"]),
        ("conversations", &["/dashboard/conversations"]),
        ("the longest conversation", &["/dashboard/conversations/1"]),
        ("its first page", &["/dashboard/conversations/1?before=100"]),
        ("jobs", &["/dashboard/jobs"]),
        ("a job", &["/dashboard/jobs/100"]),
        ("memory", &["/dashboard/memory"]),
        ("memory, searched in vain", &["/dashboard/memory?words=nowhere"]),
        ("skills", &["/dashboard/skills"]),
        ("usage, 30 days", &["/dashboard/usage?days=30"]),
        ("usage, 90 days", &["/dashboard/usage?days=90"]),
        ("set-up", &["/dashboard/setup"]),
    ];
    for (page, paths) in pages {
        let mut times = Vec::new();
        for _ in 0..VISITS {
            let began = Instant::now();
            // Every page begins with the overview, for its frame.
            for path in ["/dashboard/overview"].iter().chain(paths) {
                let response = browser.request(Method::GET, path).send().await.unwrap();
                response.error_for_status().unwrap().bytes().await.unwrap();
            }
            times.push(began.elapsed());
        }
        row(&format!("{page}, p95, ms"), percentile(&mut times, 95));
    }
}
