//! Takes an event to the profile whose webhook it is.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};

use super::Gateway;
use crate::http::Answer;
use crate::job::Refusal;

const UNKNOWN: Answer = (StatusCode::NOT_FOUND, "no running profile has such a webhook\n");
const UNAVAILABLE: Answer = (StatusCode::SERVICE_UNAVAILABLE, "the event could not be stored; send it again\n");

pub async fn receive(gateway: Option<Arc<Gateway>>, name: String, headers: HeaderMap, body: Bytes) -> Answer {
    let Some(gateway) = gateway else { return UNKNOWN };
    // A sender that hangs up must not leave an event stored and unrouted.
    let received = tokio::spawn(async move {
        let setup = gateway.setup();
        let Some(hook) = setup.webhooks.iter().find(|hook| hook.id.as_str().eq_ignore_ascii_case(&name)) else {
            return UNKNOWN;
        };
        let answer = match setup.jobs.receive(hook, &headers, &body).await {
            Ok(Some(run)) => {
                setup.pipeline.admit(vec![run]).await;
                gateway.store.announce_jobs();
                (StatusCode::ACCEPTED, "stored\n")
            }
            Ok(None) => (StatusCode::OK, "a repeat, or not among the events that count\n"),
            Err(Refusal::BadSignature) => return (StatusCode::UNAUTHORIZED, "the signature is missing or wrong\n"),
            Err(Refusal::Paused) => return (StatusCode::SERVICE_UNAVAILABLE, "the webhook is paused\n"),
            Err(Refusal::TooMany) => return (StatusCode::TOO_MANY_REQUESTS, "too many events are waiting\n"),
            Err(Refusal::Unavailable) => return UNAVAILABLE,
        };
        // A repeat waits for the disk too, since it may follow an event whose sync failed.
        let synced = gateway.store.sync().await;
        synced
            .inspect_err(|error| tracing::warn!("an event is not acknowledged: {error}"))
            .map_or(UNAVAILABLE, |()| answer)
    });
    received.await.unwrap_or(UNAVAILABLE)
}
