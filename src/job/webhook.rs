//! Checks an event that has come in over HTTP, and makes a run of it.

use std::time::Duration;

use axum::http::HeaderMap;
use jiff::Timestamp;
use ring::{digest, hmac};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::Jobs;
use super::declared::id_for;
use crate::config::{Profile, Signature, WebhookSettings};
use crate::message::text::excerpt;
use crate::message::{JobId, Problem, Received};
use crate::store::{Arrival, StoreError};

/// An event without an id may well be sent again tomorrow, word for word, and mean it.
const SAME_BODY_IS_A_REPEAT_FOR: Duration = Duration::from_secs(300);
const ID_HEADERS: [&str; 2] = ["idempotency-key", "x-request-id"];
const LONGEST_VALUE: usize = 8000;

pub struct Webhook {
    pub id: JobId,
    pub secret: Result<SecretString, Problem>,
    settings: WebhookSettings,
}

pub enum Refusal {
    BadSignature,
    Paused,
    TooMany,
    Unavailable,
}

impl From<StoreError> for Refusal {
    fn from(_: StoreError) -> Self {
        Self::Unavailable
    }
}

impl Webhook {
    pub fn all_of(profile: &Profile) -> Vec<Self> {
        let of = |settings: &WebhookSettings| Self {
            id: id_for(&settings.name),
            secret: profile.secrets.require(&settings.secret_name),
            settings: settings.clone(),
        };
        profile.settings.webhooks.iter().map(of).collect()
    }

    fn is_genuine(&self, headers: &HeaderMap, body: &[u8]) -> Option<()> {
        let secret = self.secret.as_ref().ok()?.expose_secret().as_bytes();
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret);
        let signature = |name: &str| hex::decode(header(headers, name)?.trim_start_matches("sha256=")).ok();
        match self.settings.signature {
            Signature::GitHub => hmac::verify(&key, body, &signature("x-hub-signature-256")?).ok(),
            Signature::Hmac => hmac::verify(&key, body, &signature("x-webhook-signature")?).ok(),
            Signature::Bearer => {
                let (_, token) = header(headers, "authorization")?.split_once(' ')?;
                // Comparing their signatures takes the same time whatever the token.
                let expected = hmac::sign(&key, secret);
                hmac::verify(&key, token.trim().as_bytes(), expected.as_ref()).ok()
            }
        }
    }
}

impl Jobs {
    /// The caller syncs the store before it acknowledges. None for a repeat, and for an event that does not count.
    pub async fn receive(&self, hook: &Webhook, headers: &HeaderMap, body: &[u8]) -> Result<Option<Received>, Refusal> {
        hook.is_genuine(headers, body).ok_or(Refusal::BadSignature)?;
        let (events, event) = (&hook.settings.events, header(headers, "x-github-event").unwrap_or_default());
        if event == "ping" || !(events.0.is_empty() || events.contains(event)) {
            return Ok(None);
        }
        let job = self.store.job(&hook.id).await?.ok_or(Refusal::Unavailable)?;
        if job.is_paused {
            return Err(Refusal::Paused);
        }
        let (now, payload) = (Timestamp::now(), payload(headers, body));
        let mut run = job.run(now, false);
        let task = &mut run.plan.task;
        task.message = task.message.take().map(|template| filled(&template, &payload, |text| text));
        task.prompt =
            task.prompt.take().map(|template| filled(&template, &payload, |text| Value::from(text).to_string()));
        // GitHub's delivery id is not signed, so it is the body that tells a replay.
        let (identity, since) = match ID_HEADERS.iter().find_map(|name| header(headers, name)) {
            _ if hook.settings.signature == Signature::GitHub => (body, Timestamp::UNIX_EPOCH),
            Some(id) => (id.as_bytes(), Timestamp::UNIX_EPOCH),
            None => (body, now - SAME_BODY_IS_A_REPEAT_FOR),
        };
        let arrival =
            self.store.receive_event(run, hex::encode(digest::digest(&digest::SHA256, identity)), since).await?;
        match arrival {
            Arrival::New(message) => Ok(Some(*message)),
            Arrival::Repeat => Ok(None),
            Arrival::TooMany => Err(Refusal::TooMany),
        }
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// JSON, a form, or else text. `curl -d` calls all three a form, and GitHub's form holds JSON under `payload`.
fn payload(headers: &HeaderMap, body: &[u8]) -> Value {
    let is_form =
        header(headers, "content-type").is_some_and(|kind| kind.contains("urlencoded")) && body.contains(&b'=');
    let text = String::from_utf8_lossy(body);
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_else(|_| match is_form {
        true => {
            let form: Value = url::form_urlencoded::parse(body).collect();
            form["payload"].as_str().and_then(|json| serde_json::from_str(json).ok()).unwrap_or(form)
        }
        false => text.into(),
    })
}

/// Replaces `{a.b.0}` with that part of the payload and `{payload}` with all of it. What is put in is not read again.
fn filled(template: &str, payload: &Value, quote: impl Fn(String) -> String) -> String {
    let is_path = |path: &str| !path.is_empty() && path.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
    let mut pieces = template.split('{');
    let opening = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(opening, |text, piece| {
        let Some((path, rest)) = piece.split_once('}').filter(|(path, _)| is_path(path)) else {
            return text + "{" + piece;
        };
        let value =
            if path == "payload" { Some(payload) } else { payload.pointer(&format!("/{}", path.replace('.', "/"))) };
        let value =
            value.map_or("(missing)".into(), |value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        text + &quote(excerpt(&value, LONGEST_VALUE)) + rest
    })
}
