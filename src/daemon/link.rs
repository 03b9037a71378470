//! Keeps one platform connected, and its health on record. Written once, so that no adapter reconnects by itself.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

use super::switchboard::Switchboard;
use super::{Gateway, bindings, report};
use crate::conversation::command;
use crate::message::{AccountId, Identity, Inbound, Inbox, PlatformName, Problem};
use crate::platform::{LinkError, Platform};
use crate::task::Backoff;

const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A link that lasted this long was sound, and its next failure starts a new run of retries.
const SOUND_AFTER: Duration = Duration::from_secs(60);

struct Link {
    name: PlatformName,
    gateway: Arc<Gateway>,
    board: Arc<Switchboard>,
    has_greeted: AtomicBool,
}

pub async fn keep_up(name: PlatformName, platform: Arc<dyn Platform>, gateway: Arc<Gateway>, board: Arc<Switchboard>) {
    let menu = command::menu(gateway.setup().owners.language);
    let link = Link { name, gateway, board, has_greeted: AtomicBool::new(false) };
    let mut backoff = Backoff::up_to(LONGEST_PAUSE);
    loop {
        let began = Instant::now();
        let (problem, pause) = match AssertUnwindSafe(platform.listen(&link, &menu)).catch_unwind().await {
            Ok(Err(LinkError::Fatal(problem))) => return link.report(Err(problem)).await,
            Ok(Err(LinkError::Passing { problem, wait })) => (problem, wait),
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
    async fn accept(&self, account: &AccountId, events: Vec<Inbound>) -> Result<(), Problem> {
        Ok(bindings::deliver(&self.gateway, &self.board, account, events).await?)
    }

    async fn connected(&self, identity: &Identity) {
        self.report(Ok(format!("connected as {}", identity.handle))).await;
        if self.has_greeted.swap(true, Ordering::Relaxed) {
            return;
        }
        if let Some(problem) = &identity.deaf_in_groups {
            tracing::info!("{}: {problem}", self.name);
        }
        if let Some((link, code)) = identity.start_link.as_ref().zip(self.gateway.setup().owners.claim_code()) {
            println!(
                "\n{} has no owner yet. Whoever opens this link first becomes its owner:\n\n    {link}{code}\n",
                identity.handle
            );
        }
    }
}
