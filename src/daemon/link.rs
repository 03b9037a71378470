//! Keeps one platform connected, and its health on record. Written once, so that no adapter reconnects by itself.

use std::num::NonZeroU32;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use axum::body::Bytes;
use axum::http::Request;
use axum::response::Response;
use futures_util::FutureExt;
use governor::Quota;
use tokio::time::{Instant, sleep};

use super::switchboard::Switchboard;
use super::{Gateway, bindings, report};
use crate::conversation::command;
use crate::message::{AccountId, Cursors, Identity, Inbound, Inbox, PlatformName, Problem};
use crate::platform::{Kind, LinkError, Platform};
use crate::task::{Backoff, Limiter};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A link that lasted this long was sound, and its next failure starts a new run of retries.
const SOUND_AFTER: Duration = Duration::from_secs(60);
const ROUTINE_RENEWALS: Quota = Quota::per_minute(NonZeroU32::MIN.saturating_add(4));

struct Link {
    name: PlatformName,
    gateway: Arc<Gateway>,
    board: Arc<Switchboard>,
    has_greeted: AtomicBool,
}

pub async fn keep_up(name: PlatformName, platform: Arc<dyn Platform>, gateway: Arc<Gateway>, board: Arc<Switchboard>) {
    let menu = command::menu(gateway.setup().owners.language);
    let link = Link { name, gateway, board, has_greeted: AtomicBool::new(false) };
    let (mut backoff, renewals) = (Backoff::up_to(LONGEST_PAUSE), Limiter::new(ROUTINE_RENEWALS));
    loop {
        let began = Instant::now();
        let (problem, pause) = match AssertUnwindSafe(platform.listen(&link, &menu)).catch_unwind().await {
            Ok(Err(LinkError::Fatal(problem))) => return link.report(Err(problem)).await,
            Ok(Err(LinkError::Passing { problem, wait })) => (problem, wait),
            Ok(Err(LinkError::Renew)) if renewals.try_take(&()).is_ok() => continue,
            Ok(Err(renew @ LinkError::Renew)) => (renew.into_problem(), None),
            Err(_) => (Problem::new("the adapter panicked", "report it, with the log"), None),
        };
        link.report(Err(problem)).await;
        if began.elapsed() > SOUND_AFTER {
            backoff.reset();
        }
        sleep(pause.unwrap_or_default().max(backoff.pause())).await;
    }
}

impl Link {
    async fn report(&self, state: Result<String, Problem>) {
        report(&self.gateway.store, self.name.as_str(), state).await;
    }
}

#[async_trait]
impl Inbox for Link {
    async fn accept(&self, account: &AccountId, mut events: Vec<Inbound>) -> Result<(), Problem> {
        let mark = Kind::command_mark_on(&self.name);
        events.iter_mut().for_each(|event| event.spell_command_with_slash(mark));
        Ok(bindings::deliver(&self.gateway, &self.board, account, events).await?)
    }

    async fn connected(&self, identity: &Identity) {
        self.report(Ok(format!("connected as {}", identity.handle))).await;
        if self.has_greeted.swap(true, Ordering::Relaxed) {
            return;
        }
        identity.deaf_in_groups.iter().for_each(|problem| tracing::info!("{}: {problem}", self.name));
        identity.faults.iter().for_each(|problem| tracing::warn!("{}: {problem}", self.name));
        let Some(code) = self.gateway.setup().owners.claim_code() else { return };
        let (act, what) = match &identity.start_link {
            Some(link) => ("opens this link".into(), format!("{link}{code}")),
            None => (
                format!("sends it this in private on {}", self.name),
                format!("{}start {code}", Kind::command_mark_on(&self.name)),
            ),
        };
        println!("\n{} has no owner yet. Whoever {act} first becomes its owner:\n\n    {what}\n", identity.handle);
    }

    async fn cursors(&self, account: &AccountId) -> Result<Cursors, Problem> {
        Ok(self.gateway.store.cursors(&self.name, account).await?)
    }

    async fn advance(&self, account: &AccountId, cursors: Cursors) -> Result<(), Problem> {
        Ok(self.gateway.store.set_cursors(&self.name, account, cursors).await?)
    }
}

/// Hands a platform's webhook to its adapter. None if the profile has no such adapter of its own.
pub async fn receive(
    name: PlatformName,
    gateway: Arc<Gateway>,
    board: Arc<Switchboard>,
    request: Request<Bytes>,
) -> Option<Response> {
    let is_own = gateway.setup().policies.get(&name)?.via.is_none();
    let channel = gateway.outbox.channel_to(&name).filter(|_| is_own)?;
    let link = Link { name, gateway, board, has_greeted: AtomicBool::new(true) };
    Some(channel.platform.receiver()?.receive(&link, request).await)
}
