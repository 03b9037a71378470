//! A client of the daemon's HTTP API.

use std::pin::Pin;

use futures_util::{Stream, StreamExt};
use reqwest::{Method, RequestBuilder, Response};
use sse_stream::{Sse, SseStream};

use super::*;

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub key: String,
    client: reqwest::Client,
}

pub struct Events(Pin<Box<dyn Stream<Item = Result<Sse, sse_stream::Error>>>>);

impl Gateway {
    /// Makes a key. `words` follow `talaria key create`.
    pub async fn api(&self, words: &[&str]) -> Api {
        let made = self.cli(&[&["key", "create"], words].concat()).await;
        assert!(made.ok, "{}", made.text);
        talaria::config::net::choose_cryptography();
        let client = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build().unwrap();
        Api { url: self.http_url(), key: made.stdout.trim().into(), client }
    }

    pub async fn owners_api(&self) -> Api {
        self.api(&["boss", "--role", "owner"]).await
    }
}

impl Api {
    pub fn keyless(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.keyless(method, path).bearer_auth(&self.key)
    }

    pub async fn get(&self, path: &str) -> (u16, Value) {
        response_to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        response_to(self.request(Method::POST, path).json(&body)).await
    }

    /// Returns its path.
    pub async fn conversation(&self) -> String {
        let (status, made) = self.post("/v1/conversations", json!({})).await;
        assert_eq!(status, 200, "{made}");
        format!("/v1/conversations/{}", made["id"].as_str().unwrap())
    }

    /// Returns the message's event.
    pub async fn say(&self, conversation: &str, text: &str) -> Value {
        let (status, posted) = self.post(&format!("{conversation}/messages"), json!({"text": text})).await;
        assert_eq!(status, 200, "{posted}");
        posted
    }

    /// Says it, and returns the stored events that follow, up to the next `done`.
    pub async fn ask(&self, conversation: &str, text: &str) -> Vec<Value> {
        let posted = self.say(conversation, text).await;
        let mut events = self.events(conversation, &posted["id"]).await.through("done").await;
        events.retain(|event| event["id"].is_number());
        events
    }

    pub async fn events(&self, conversation: &str, after: &Value) -> Events {
        let request = self.request(Method::GET, &format!("{conversation}/events"));
        Events::of(request.header("last-event-id", after.to_string()).send().await.unwrap())
    }

    pub async fn complete(&self, messages: &[Value]) -> String {
        let (status, answer) =
            self.post("/v1/chat/completions", json!({"model": "default", "messages": messages})).await;
        assert_eq!(status, 200, "{answer}");
        answer["choices"][0]["message"]["content"].as_str().unwrap().into()
    }

    pub async fn stream(&self, messages: &[Value]) -> Events {
        let body = json!({"model": "default", "messages": messages, "stream": true, "stream_options": {"include_usage": true}});
        Events::of(self.request(Method::POST, "/v1/chat/completions").json(&body).send().await.unwrap())
    }
}

/// A body that is not JSON comes as a string.
pub async fn response_to(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    let (status, text) = (response.status().as_u16(), response.text().await.unwrap());
    (status, serde_json::from_str(&text).unwrap_or(text.into()))
}

pub fn by(role: &str, content: &str) -> Value {
    json!({"role": role, "content": content})
}

impl Events {
    fn of(response: Response) -> Self {
        assert_eq!(response.status(), 200);
        Self(Box::pin(SseStream::from_bytes_stream(response.bytes_stream())))
    }

    /// None once the stream has ended.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            let Sse { id, data, .. } = self.0.next().await?.unwrap();
            let Some(data) = data else { continue };
            let data: Value = serde_json::from_str(&data).unwrap_or(data.into());
            assert_eq!(id, data["id"].as_i64().map(|id| id.to_string()));
            return Some(data);
        }
    }

    /// Up to the next event of this type, and with it.
    pub async fn through(&mut self, kind: &str) -> Vec<Value> {
        let mut events: Vec<Value> = Vec::new();
        while events.last().is_none_or(|last| last["type"] != kind) {
            events.push(self.next().await.unwrap());
        }
        events
    }

    /// The next piece of a completion's text.
    pub async fn text(&mut self) -> Option<String> {
        loop {
            let chunk = self.next().await?;
            if let Some(text) = chunk["choices"][0]["delta"]["content"].as_str().filter(|text| !text.is_empty()) {
                return Some(text.into());
            }
        }
    }

    pub async fn rest_of_text(&mut self) -> String {
        let mut all = String::new();
        while let Some(text) = self.text().await {
            all += &text;
        }
        all
    }
}
