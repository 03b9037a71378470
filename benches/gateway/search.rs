//! `search_files` against ripgrep, on a tree of 100,000 files in the page cache.

use std::process::Command;
use std::time::Instant;

use crate::support::*;
use crate::{percentile, row, start};

const FILES: usize = 100_000;
const ROUNDS: usize = 9;

pub async fn run() {
    let gw = start(json!({})).await;
    let filler = "let total = items.iter().map(|item| item.price * item.count).sum::<u64>();\n".repeat(25);
    for n in 0..FILES {
        // Fewer matches than fill a page, so that the tool cannot stop early.
        let rare = if n % 10_000 == 9_999 { "fn needle_42() {}\n" } else { "" };
        gw.write(&format!("workspace/{}/{}/{n}.rs", n / 2500, n / 50), format!("{filler}{rare}"));
    }
    for (what, arguments, words) in [
        ("content", json!({"pattern": r"needle_\d+"}), &["-n", r"needle_\d+", "."][..]),
        ("names", json!({"pattern": "*9999.rs", "target": "files"}), &["--files", "-g", "*9999.rs", "."]),
    ] {
        let (mut ours, mut ripgrep) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            gw.model.forget_calls();
            let found = gw.use_tool(dm(OWNER, "search"), "search_files", arguments.clone()).await;
            assert_eq!(found.lines().count(), 10, "{found}");
            let calls = gw.model.calls();
            ours.push(calls[1].at - calls[0].at);
            let began = Instant::now();
            if let Ok(output) = Command::new("rg").args(words).current_dir(gw.home().join("workspace")).output() {
                ripgrep.push(began.elapsed());
                assert_eq!(String::from_utf8(output.stdout).unwrap().lines().count(), 10);
            }
        }
        let ours = percentile(&mut ours, 50);
        row(&format!("search 100,000 files' {what}, ms"), ours);
        if ripgrep.is_empty() {
            println!("rg is not installed, so there is nothing to compare with");
        } else {
            row("  as a multiple of ripgrep's time", ours / percentile(&mut ripgrep, 50));
        }
    }
}
