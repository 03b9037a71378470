//! Takes an event to the profile whose webhook it is.

use async_trait::async_trait;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};

use super::switchboard::Switchboard;
use crate::http::{Answer, Webhooks};
use crate::job::Refusal;
use crate::message::ProfileName;

const UNKNOWN: Answer = (StatusCode::NOT_FOUND, "no running profile has such a webhook\n");
const UNAVAILABLE: Answer = (StatusCode::SERVICE_UNAVAILABLE, "the event could not be stored; send it again\n");

#[async_trait]
impl Webhooks for Switchboard {
    async fn receive(&self, profile: ProfileName, name: String, headers: HeaderMap, body: Bytes) -> Answer {
        let Ok(gateway) = self.find(&profile).await else { return UNKNOWN };
        // A sender that hangs up must not leave an event stored and unrouted.
        let received = tokio::spawn(async move {
            let setup = gateway.setup();
            let Some(hook) = setup.webhooks.iter().find(|hook| hook.id.as_str().eq_ignore_ascii_case(&name)) else {
                return UNKNOWN;
            };
            match setup.jobs.receive(hook, &headers, &body).await {
                Ok(Some(run)) => {
                    setup.pipeline.admit(vec![run]).await;
                    gateway.store.announce_jobs();
                    (StatusCode::ACCEPTED, "stored\n")
                }
                Ok(None) => (StatusCode::OK, "a repeat, or not among the events that count\n"),
                Err(Refusal::BadSignature) => (StatusCode::UNAUTHORIZED, "the signature is missing or wrong\n"),
                Err(Refusal::Paused) => (StatusCode::SERVICE_UNAVAILABLE, "the webhook is paused\n"),
                Err(Refusal::TooMany) => (StatusCode::TOO_MANY_REQUESTS, "too many events are waiting\n"),
                Err(Refusal::Unavailable) => UNAVAILABLE,
            }
        });
        received.await.unwrap_or(UNAVAILABLE)
    }
}
