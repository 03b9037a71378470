//! Events that Feishu posts. Invariant: nothing is stored unless its signature, its token and its age are right.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use axum::Json;
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use jiff::Timestamp;
use ring::digest::{Context, SHA256, digest};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::decode::time;
use super::{ENCRYPT_KEY, Feishu, VERIFICATION_TOKEN};
use crate::config::Secrets;
use crate::message::{Inbox, Problem};
use crate::platform::kit::{Loose, cipher};
use crate::platform::{LinkError, Receiver};

/// Feishu's last retry comes some seven hours after the event. Until then a replay is dropped as a repeat.
const OLDEST_SECONDS: u64 = 8 * 3600;
const USUAL_CHECK: Duration = Duration::from_secs(600);

pub struct Keys {
    encrypt_key: SecretString,
    token: SecretString,
    /// Anyone can post, so only the first refusal is logged.
    has_warned: AtomicBool,
}

enum Posted {
    Challenge(Value),
    Event(Value),
}

impl Keys {
    pub fn new(secrets: &Secrets) -> Result<Self, Problem> {
        let (encrypt_key, token) = (secrets.require(ENCRYPT_KEY)?, secrets.require(VERIFICATION_TOKEN)?);
        Ok(Self { encrypt_key, token, has_warned: AtomicBool::new(false) })
    }

    fn open(&self, request: &Request<Bytes>) -> Result<Posted, String> {
        let header = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let (stamp, mut signature) = (header("x-lark-request-timestamp"), Context::new(&SHA256));
        for piece in [stamp, header("x-lark-request-nonce"), self.encrypt_key.expose_secret()] {
            signature.update(piece.as_bytes());
        }
        signature.update(request.body());
        let is_signed = is_same(&hex::encode(signature.finish()), header("x-lark-signature"));
        let event = self.decrypt(request.body()).unwrap_or_default();
        let is_token = |given: &str| is_same(given, self.token.expose_secret());
        // Feishu does not sign its test of the address.
        if event["type"] == "url_verification" && is_token(event["token"].text()) {
            return Ok(Posted::Challenge(event["challenge"].clone()));
        }
        // One answer for all that is unsigned, since telling bad padding apart would let a stranger decrypt.
        if !is_signed {
            return Err(format!("it is not signed and encrypted with {ENCRYPT_KEY} and {VERIFICATION_TOKEN}"));
        }
        if !is_token(event["header"]["token"].text()) {
            return Err(format!("it is no encrypted event of version 2.0 with the token in {VERIFICATION_TOKEN}"));
        }
        let sent = stamp.parse().ok().or_else(|| time(&event["header"]["create_time"]).map(Timestamp::as_second));
        if sent.is_none_or(|sent: i64| sent.abs_diff(Timestamp::now().as_second()) > OLDEST_SECONDS) {
            return Err("its time is more than eight hours from this machine's clock".into());
        }
        Ok(Posted::Event(event))
    }

    fn decrypt(&self, body: &[u8]) -> Option<Value> {
        let sealed = BASE64_STANDARD.decode(serde_json::from_slice::<Value>(body).ok()?["encrypt"].text()).ok()?;
        let (iv, data) = sealed.split_at_checked(16)?;
        let key = digest(&SHA256, self.encrypt_key.expose_secret().as_bytes());
        serde_json::from_slice(&cipher::decrypt(key.as_ref(), iv, data.to_vec())?).ok()
    }
}

/// How long it takes tells nothing of either.
fn is_same(a: &str, b: &str) -> bool {
    digest(&SHA256, a.as_bytes()).as_ref() == digest(&SHA256, b.as_bytes()).as_ref()
}

impl Feishu {
    /// There is no connection to hold, so health is whether the credentials still work.
    pub async fn watch_credentials(&self, inbox: &dyn Inbox) -> Result<Infallible, LinkError> {
        let identity = self.identity().await?;
        self.api.fetch_token().await?;
        inbox.connected(&identity).await;
        loop {
            tokio::time::sleep(self.heartbeat.unwrap_or(USUAL_CHECK)).await;
            self.api.fetch_token().await?;
        }
    }
}

#[async_trait]
impl Receiver for Feishu {
    async fn receive(&self, inbox: &dyn Inbox, request: Request<Bytes>) -> Response {
        let Some(keys) = &self.webhook else { return StatusCode::NOT_FOUND.into_response() };
        match keys.open(&request) {
            Ok(Posted::Challenge(challenge)) => Json(json!({ "challenge": challenge })).into_response(),
            Ok(Posted::Event(event)) => match self.hand_in(inbox, &[event]).await {
                Ok(()) => Json(json!({})).into_response(),
                Err(problem) => {
                    tracing::warn!("feishu: an event is left for Feishu to send again: {problem}");
                    StatusCode::SERVICE_UNAVAILABLE.into_response()
                }
            },
            Err(why) => {
                if !keys.has_warned.swap(true, Ordering::Relaxed) {
                    tracing::warn!("feishu: a request to the webhook is refused, and later ones are not logged: {why}");
                }
                (StatusCode::UNAUTHORIZED, why).into_response()
            }
        }
    }
}
