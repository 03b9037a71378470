//! Meta's calls: a challenge once, then signed events, which it repeats until they are answered with 200.

use async_trait::async_trait;
use axum::http::{Method, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use ring::hmac;
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{WhatsApp, decode};
use crate::message::{AccountId, Body, Inbox};
use crate::platform::Receiver;
use crate::platform::kit::Loose;

pub const APP_SECRET: &str = "WHATSAPP_CLOUD_APP_SECRET";
pub const VERIFY_TOKEN: &str = "WHATSAPP_CLOUD_VERIFY_TOKEN";

#[async_trait]
impl Receiver for WhatsApp {
    async fn receive(&self, inbox: &dyn Inbox, request: Request<Bytes>) -> Response {
        let key = &self.app_secret;
        if request.method() != Method::POST {
            return self.answer_challenge(key, request.uri().query().unwrap_or_default());
        }
        let signature = request.headers().get("x-hub-signature-256");
        let signature = signature.and_then(|header| hex::decode(header.as_bytes().strip_prefix(b"sha256=")?).ok());
        if signature.is_none_or(|signature| hmac::verify(key, request.body(), &signature).is_err()) {
            self.wrong_signature.call_once(|| {
                tracing::warn!(
                    "a call to WhatsApp's webhook has a wrong signature; if it is Meta's, correct {APP_SECRET}"
                );
            });
            return (StatusCode::UNAUTHORIZED, "the signature is wrong\n").into_response();
        }
        let Ok(notice) = serde_json::from_slice::<Value>(request.body()) else {
            return (StatusCode::BAD_REQUEST, "the body is not JSON\n").into_response();
        };
        let changes = notice["entry"].items().iter().flat_map(|entry| entry["changes"].items());
        // One app may serve several numbers.
        let ours = changes
            .map(|change| &change["value"])
            .filter(|value| value["metadata"]["phone_number_id"] == self.api.phone);
        let mut events: Vec<_> = ours.flat_map(decode::events).collect();
        events.sort_by_key(|event| event.sent_at);
        events.iter().filter(|event| matches!(event.body, Body::Message(_))).for_each(|event| self.windows.note(event));
        if !events.is_empty() && inbox.accept(&AccountId::new(&self.api.phone), events).await.is_err() {
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        StatusCode::OK.into_response()
    }
}

impl WhatsApp {
    fn answer_challenge(&self, key: &hmac::Key, query: &str) -> Response {
        let field = |name: &str| {
            let found = url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name);
            found.map(|(_, value)| value.into_owned()).unwrap_or_default()
        };
        // Comparing their signatures takes the same time wherever they differ.
        let expected = hmac::sign(key, self.verify_token.expose_secret().as_bytes());
        match hmac::verify(key, field("hub.verify_token").as_bytes(), expected.as_ref()) {
            Ok(()) if field("hub.mode") == "subscribe" => field("hub.challenge").into_response(),
            _ => (StatusCode::FORBIDDEN, "the verify token is wrong\n").into_response(),
        }
    }
}
