//! The harness: the real daemon, as a process, between a stand-in Telegram and a scripted model on loopback.
//! The tests, the benchmarks and the tour all use it.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a harness fails by panicking")]

pub mod api;
pub mod dashboard;
pub mod gateway;
pub mod hermes;
mod mcp;
pub mod model;
mod pdf;
pub mod platforms;
pub mod samples;
pub mod telegram;

use std::time::Duration;

pub use gateway::*;
pub use mcp::MCP_SERVER;
pub use model::*;
pub use pdf::pdf;
pub use serde_json::{Value, json};
pub use telegram::*;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub async fn until(what: &str, holds: impl FnMut() -> bool) {
    assert!(eventually(holds).await, "gave up waiting until {what}");
}

async fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let deadline = std::time::Instant::now() + PATIENCE;
    while !holds() {
        if std::time::Instant::now() > deadline {
            return false;
        }
        tokio::time::sleep(Duration::from_millis(3)).await;
    }
    true
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, needles: &[&str]) {
    for needle in needles {
        assert!(text.as_ref().contains(needle), "{needle:?} is not in:\n{}", text.as_ref());
    }
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, needles: &[&str]) {
    for needle in needles {
        assert!(!text.as_ref().contains(needle), "{needle:?} is in:\n{}", text.as_ref());
    }
}

/// Serves on a free loopback port, and returns its URL.
pub async fn serve(routes: axum::Router) -> String {
    use axum::serve::ListenerExt;
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(4096).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
    tokio::spawn(axum::serve(listener, routes.layer(axum::extract::DefaultBodyLimit::disable())).into_future());
    url
}

/// `changes` laid over `base`, key by key. A null removes a key.
pub fn merge(base: &mut Value, changes: Value) {
    match (base, changes) {
        (Value::Object(base), Value::Object(changes)) => {
            for (key, change) in changes {
                match change {
                    Value::Null => drop(base.shift_remove(&key)),
                    change => merge(base.entry(key).or_insert(Value::Null), change),
                }
            }
        }
        (base, changes) => *base = changes,
    }
}
