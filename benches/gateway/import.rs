//! `talaria import hermes` on a home with 500,000 messages, indexing included, and on a fifth of that for its memory.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::row;
use crate::support::hermes::{Source, vacant};

const MESSAGES_EACH: usize = 100;

pub async fn run() {
    for messages in [100_000, 500_000] {
        let (gw, source) = (vacant().await, Source::hermes());
        source.add_history(messages / MESSAGES_EACH, MESSAGES_EACH);
        let (began, mut peak) = (Instant::now(), 0.0);
        let mut command = gw.command(&["import", "hermes", source.path(), "--owner", "telegram:1001"]);
        let mut import = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while import.try_wait().unwrap().is_none() {
            peak = peak_of(import.id()).unwrap_or(peak);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        assert!(import.wait().unwrap().success());
        row(&format!("import {messages} messages, s"), began.elapsed().as_secs_f64());
        row("  memory at peak, MiB", peak);
        assert!(gw.count("SELECT COUNT(*) FROM events") >= messages as i64);
        assert_eq!(gw.count("SELECT COUNT(*) FROM history WHERE is_indexed = 0"), 0);
    }
}

/// None once it has ended.
fn peak_of(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}
