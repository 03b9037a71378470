//! The way in. Storing an event is what tells a new one from a repeat, and what makes it safe to acknowledge.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::FutureExt;
use futures_util::future::join_all;
use tower::ServiceExt;
use tracing::Instrument;

use super::stage::Stages;
use crate::message::{AccountId, Chat, Inbound, Problem, Received, TEXT_LOG, Verdict};
use crate::store::{self, Change, Ending, Store};
use crate::task::persist;

/// Strangers can cause refused and ignored rows without end, so only this many are kept.
const TURNED_AWAY_KEPT: u32 = 10_000;
const CAP_EVERY: usize = 1000;

/// How the stages that run on arrival end.
pub enum Outcome {
    Ended(Ending),
    Queued(Vec<Change>),
}

impl From<Ending> for Outcome {
    fn from(ending: Ending) -> Self {
        Self::Ended(ending)
    }
}

pub struct Pipeline {
    store: Store,
    stages: Stages<Received, Outcome>,
    received: AtomicUsize,
}

impl Pipeline {
    pub(super) fn new(store: Store, stages: Stages<Received, Outcome>) -> Self {
        Self { store, stages, received: AtomicUsize::new(0) }
    }

    /// Only the acknowledgement has to wait for the disk, so the messages go on meanwhile.
    pub async fn accept(&self, account: &AccountId, events: Vec<Inbound>) -> store::Result<()> {
        let fresh = self.store.receive(account, events).await?;
        tokio::join!(self.store.sync(), self.pass_all(fresh)).0
    }

    /// For the runs of jobs, which are stored already and need keep no order.
    pub async fn admit(&self, runs: Vec<Received>) {
        join_all(runs.into_iter().map(|run| self.pass_all(vec![run]))).await;
    }

    /// Takes up what an earlier run left without a fate, in the chats that this process serves.
    pub async fn resume(&self, serves: impl Fn(&Chat) -> bool) -> store::Result<()> {
        let mut unrouted = self.store.unrouted().await?;
        unrouted.retain(|message| serves(&message.inbound.chat));
        self.pass_all(unrouted).await;
        Ok(())
    }

    /// A redelivery would be dropped as a repeat, so a stored message is never given up on here.
    async fn pass_all(&self, messages: Vec<Received>) {
        for message in messages {
            persist(|| self.pass(message.clone())).instrument(message.id.span()).await;
            if self.received.fetch_add(1, Ordering::Relaxed).is_multiple_of(CAP_EVERY) {
                persist(|| self.store.cap_turned_away(TURNED_AWAY_KEPT)).await;
            }
        }
    }

    async fn pass(&self, message: Received) -> store::Result<()> {
        let (id, Inbound { chat, sender, .. }) = (message.id, &message.inbound);
        tracing::debug!(platform = %chat.platform, chat = %chat.id, sender = %sender.id, "received");
        tracing::debug!(target: TEXT_LOG, text = message.content().map(|content| content.text.as_str()), "heard");
        let changes = match AssertUnwindSafe(self.stages.clone().oneshot(message)).catch_unwind().await {
            Ok(outcome) => match outcome? {
                Outcome::Ended(ending) => ending.of(id),
                Outcome::Queued(changes) => changes,
            },
            Err(_) => Ending::from(Verdict::failed(
                "decode",
                Problem::new("talaria panicked on it", "report it, with the log"),
            ))
            .of(id),
        };
        self.store.apply(changes).await
    }
}
