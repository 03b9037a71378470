//! The HTTP API, through the real daemon.

mod clients;
mod completions;
mod conversations;
mod keys;
mod monitoring;

use reqwest::Method;

use crate::support::api::*;
use crate::support::*;

fn asks_first() -> Value {
    json!({"permissions": {"ask": [{"tool": "memory"}]}})
}

fn note(fact: &str) -> Answer {
    calls("memory", json!({"content": fact}))
}

fn types(events: &[Value]) -> Vec<&str> {
    events.iter().map(|event| event["type"].as_str().unwrap()).collect()
}

fn base64(content: impl AsRef<[u8]>) -> String {
    base64::Engine::encode(&base64::prelude::BASE64_STANDARD, content)
}
