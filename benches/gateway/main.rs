//! Measures the release binary between the stand-ins. `cargo bench -- NAME` runs one section. It needs Linux's `/proc`.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod api;
mod dashboard;
mod hooks;
mod import;
mod jobs;
mod mcp;
mod memory;
mod platforms;
mod profiles;
mod sandbox;
mod search;
mod skills;
#[path = "../../tests/support/mod.rs"]
pub mod support;

use std::ops::Range;
use std::time::{Duration, Instant};

use support::*;
use tokio::time::sleep;

const PEOPLE: Range<i64> = 2000..12_000;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |section: &str| wanted.is_empty() || wanted.iter().any(|word| word == section);
    if is_wanted("headline") {
        headline().await;
    }
    if is_wanted("history") {
        history().await;
    }
    if is_wanted("load") {
        load().await;
    }
    if is_wanted("api") {
        api::run().await;
    }
    if is_wanted("mcp") {
        mcp::run().await;
    }
    if is_wanted("memory") {
        memory::run().await;
    }
    if is_wanted("dashboard") {
        dashboard::run().await;
    }
    if is_wanted("hooks") {
        hooks::run().await;
    }
    if is_wanted("import") {
        import::run().await;
    }
    if is_wanted("jobs") {
        jobs::run().await;
    }
    if is_wanted("platforms") {
        platforms::run().await;
    }
    if is_wanted("profiles") {
        profiles::run().await;
    }
    if is_wanted("sandbox") {
        sandbox::run().await;
    }
    if is_wanted("search") {
        search::run().await;
    }
    if is_wanted("skills") {
        skills::run().await;
    }
}

async fn start(config: Value) -> Gateway {
    let mut gw = Gateway::prepare().await;
    gw.configure(
        json!({"limits": {"concurrent_turns": 500}, "platforms": {"telegram": {"allow_from": Vec::from_iter(PEOPLE)}}}),
    );
    gw.configure(config);
    gw.run().await;
    gw
}

async fn headline() {
    let mut gw = start(json!({"platforms": {"telegram": {"allow_from": Vec::from_iter(PEOPLE.take(500))}}})).await;
    turn(&gw, OWNER, "hello").await;
    row("request for \"hello\", KB", gw.model.last().size as f64 / 1000.0);
    gw.stop().await;
    gw.telegram.post(dm(OWNER, "hello"));
    let began = Instant::now();
    gw.run().await;
    gw.settle().await;
    row("start to first answer, ms", millis(gw.telegram.last(OWNER).at - began));
    sleep(Duration::from_secs(2)).await;
    row("memory at rest, MiB", memory(&gw, "VmRSS"));

    let mut times = Vec::new();
    for person in PEOPLE.take(6).cycle().take(120) {
        sleep(Duration::from_millis(50)).await;
        times.push(turn(&gw, person, "and again").await.1);
    }
    row("added latency p50, ms", percentile(&mut times, 50));
    row("added latency p95, ms", percentile(&mut times, 95));

    gw.model.rule(|_| Some(says("done").after(&Gate::Timed(Duration::from_secs(1)))));
    let (cpu, mut times) = (cpu_seconds(&gw), Vec::new());
    for round in 0..4 {
        times.push(all_at_once(&gw, PEOPLE.skip(10 + round * 100).take(100).collect()).await);
    }
    row("100 chats at once, 1 s model, s", percentile(&mut times, 50) / 1000.0);
    row("CPU per turn, ms", (cpu_seconds(&gw) - cpu) * 1000.0 / 400.0);
    row("memory at peak, MiB", memory(&gw, "VmHWM"));
}

/// Two conversations that both fill the window, one with 10,000 events behind it, measured in alternation.
async fn history() {
    let gw = start(
        json!({"model": {"context_length": 8192}, "budgets": {"person_per_day": "none", "person_per_month": "none"}}),
    )
    .await;
    let (long, short, text) =
        (PEOPLE.start, PEOPLE.start + 1, "a message of about the length that people write in a chat");
    for person in std::iter::repeat_n(long, 5000).chain(std::iter::repeat_n(short, 100)) {
        turn(&gw, person, text).await;
        gw.model.forget_calls();
    }
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..300 {
        for (person, times) in [short, long].into_iter().zip(&mut times) {
            times.push(turn(&gw, person, text).await.0);
        }
    }
    row("message to request, one window of events, ms", percentile(&mut times[0], 50));
    row("message to request, 10,000 events, ms", percentile(&mut times[1], 50));
}

async fn load() {
    let gw = start(json!({})).await;
    let began = Instant::now();
    gw.telegram.post_all((0..20_000).map(|n| in_group(ANA, &format!("remark number {n}"))));
    gw.received().await;
    row("group talk observed, thousands a second", 20.0 / began.elapsed().as_secs_f64());
    row("10,000 chats at once, instant model, s", all_at_once(&gw, PEOPLE.collect()).await.as_secs_f64());
    row("memory at peak under that, MiB", memory(&gw, "VmHWM"));

    let answer = "Some **bold** words, `code` and a [link](https://example.org).\n\n- one\n- two\n\n".repeat(2500);
    gw.model.script([says(&answer)]);
    let began = Instant::now();
    gw.ask(dm(OWNER, "write a lot")).await;
    row("a 200 KB answer rendered and sent, ms", millis(gw.telegram.last(OWNER).at - began));
    for command in ["why", "status", "usage"] {
        let began = Instant::now();
        assert!(gw.cli(&[command]).await.ok);
        row(&format!("talaria {command} after all that, ms"), millis(began.elapsed()));
    }
}

/// How long until the model was asked, and until the answer was in the chat.
async fn turn(gw: &Gateway, person: i64, text: &str) -> (Duration, Duration) {
    let (before, began) = (gw.telegram.count(person), Instant::now());
    gw.telegram.post(dm(person, text));
    until("it is answered", || gw.telegram.count(person) > before).await;
    (gw.model.last().at - began, gw.telegram.last(person).at - began)
}

/// For people who have not written before.
async fn all_at_once(gw: &Gateway, people: Vec<i64>) -> Duration {
    let began = Instant::now();
    gw.telegram.post_all(people.iter().map(|person| dm(*person, "hello")));
    for person in &people {
        until("all are answered", || gw.telegram.count(*person) > 0).await;
    }
    people.iter().map(|person| gw.telegram.last(*person).at - began).max().unwrap()
}

fn row(figure: &str, value: f64) {
    println!("{figure:<48}{value:>10.2}");
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

fn percentile(times: &mut [Duration], percent: usize) -> f64 {
    times.sort();
    millis(times[times.len() * percent / 100])
}

fn memory(gw: &Gateway, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", gw.pid())).unwrap();
    status.split_once(field).unwrap().1.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

fn cpu_seconds(gw: &Gateway) -> f64 {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", gw.pid())).unwrap();
    let user_and_system = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(11).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
}
