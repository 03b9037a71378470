//! Drains each lane's queue, and sees to it that whatever is taken up ends with a fate or is taken up again.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::RwLock;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;
use tower::util::BoxCloneSyncService;
use tracing::Instrument;

use crate::message::{Body, Chat, Event, Fate, InboxId, LaneId, Language, Outgoing, Problem, Verdict, words};
use crate::store::{self, Change, Claim, Ending, Store, StoreError};
use crate::task::{Drains, Wakeups, persist};

/// A message that was being worked on at this many deaths is taken up only once the daemon has been up a while, so
/// that others are served first and deaths from other causes stop counting against it.
const SUSPECT_AFTER: u32 = 2;
const SUSPECT_WAITS: Duration = Duration::from_secs(2);
const GIVE_UP_AFTER: u32 = SUSPECT_AFTER + 3;

/// The message at the head of a lane.
pub struct Work {
    pub claim: Claim,
    /// Changes when more arrives in the lane.
    pub wakeups: Wakeups,
}

type Stages = BoxCloneSyncService<Work, Ending, StoreError>;

pub struct Lanes {
    store: Store,
    /// Replaced by a reload. A turn that is running keeps those that it began with.
    stages: RwLock<Option<Stages>>,
    /// The profile's, which a reload replaces too.
    language: RwLock<Language>,
    drains: Arc<Drains<LaneId>>,
    up_since: Instant,
    /// Take up nothing more.
    closing: CancellationToken,
    /// Put down what is in hand.
    closed: CancellationToken,
}

impl Lanes {
    pub fn new(store: Store) -> Arc<Self> {
        let (closing, closed) = Default::default();
        let lanes = Arc::new(Self {
            store,
            stages: RwLock::default(),
            language: RwLock::default(),
            drains: Drains::new(),
            up_since: Instant::now(),
            closing,
            closed,
        });
        let watcher = Arc::downgrade(&lanes);
        lanes.store.watch_lanes(move |lane| watcher.upgrade().iter().for_each(|lanes| lanes.wake(lane)));
        lanes
    }

    pub fn set_language(&self, language: Language) {
        *self.language.write() = language;
    }

    /// Takes up what an earlier run left in the chats that this process serves.
    pub async fn resume(self: &Arc<Self>, serves: impl Fn(&Chat) -> bool) -> store::Result<()> {
        self.store.waiting_lanes().await?.iter().filter(|(_, chat)| serves(chat)).for_each(|(lane, _)| self.wake(lane));
        Ok(())
    }

    fn wake(self: &Arc<Self>, lane: &LaneId) {
        let lanes = self.clone();
        self.drains.wake(lane, move |lane, wakeups| {
            let lanes = lanes.clone();
            async move {
                while !lanes.closing.is_cancelled() && persist(|| lanes.take_next(&lane, wakeups.clone())).await {}
            }
        });
    }

    pub fn run_through(&self, stages: Stages) {
        *self.stages.write() = Some(stages);
    }

    pub async fn finished_with(&self, lane: &LaneId) {
        self.drains.finished_with(lane).await;
    }

    pub async fn idle(&self) {
        self.drains.idle().await;
    }

    /// Gives running turns `grace` to finish, then parks them for the next start.
    pub async fn close(&self, grace: Duration) {
        self.closing.cancel();
        if timeout(grace, self.idle()).await.is_err() {
            self.closed.cancel();
            let _ = timeout(grace, self.idle()).await;
        }
    }

    /// Says whether there may be more. What is queued meanwhile wakes the lane again in any case.
    async fn take_next(&self, lane: &LaneId, wakeups: Wakeups) -> store::Result<bool> {
        let Some(claim) = self.store.claim(lane).await? else { return Ok(false) };
        let (id, lease, is_alone) = (claim.head.message.id, claim.lease.clone(), claim.is_alone);
        if !claim.head.stopped
            && (SUSPECT_AFTER..GIVE_UP_AFTER).contains(&claim.crashes)
            && self.up_since.elapsed() < SUSPECT_WAITS
        {
            self.store.release(id).await?;
            sleep_until(self.up_since + SUSPECT_WAITS).await;
            return Ok(true);
        }
        let finished = async {
            let Some(ending) = self.ending_of(claim, wakeups).await? else { return Ok(false) };
            self.store.apply_under(&lease, ending.of(id)).await.map(|()| true)
        };
        match finished.instrument(id.span()).await {
            Ok(true) => Ok(!is_alone),
            Err(StoreError::LeaseLost) => Ok(false),
            unfinished => self.store.release(id).await.and(unfinished).map(|_| true),
        }
    }

    /// None if the work was interrupted. Dropping it anywhere is as safe as a crash there.
    async fn ending_of(&self, claim: Claim, wakeups: Wakeups) -> store::Result<Option<Ending>> {
        // An edit or a recall has happened in the chat, whatever is stopped.
        if claim.head.stopped && claim.head.message.amends().is_none() {
            let verdict = match claim.head.message.inbound.body {
                Body::Erased => Verdict::new(Fate::Ignored, "recall", "it was recalled before it was answered"),
                _ => Verdict::new(Fate::Ignored, "command", "stopped with /stop"),
            };
            return Ok(Some(noted(&claim, verdict, "The user stopped that request.")));
        }
        if claim.crashes >= GIVE_UP_AFTER {
            return Ok(Some(broken(
                &claim,
                *self.language.read(),
                format!("talaria died {} times while answering it", claim.crashes),
            )));
        }
        let stopped = self.until_stopped(claim.head.message.id, wakeups.clone());
        let stages = self.stages.read().clone().ok_or(StoreError::LeaseLost)?;
        let work = stages.oneshot(Work { claim: claim.clone(), wakeups });
        tokio::select! {
            biased;
            done = AssertUnwindSafe(work).catch_unwind() => done.unwrap_or_else(|_| Ok(broken(&claim, *self.language.read(), "talaria panicked while answering it".into()))).map(Some),
            stopped = stopped => stopped.map(|()| None),
            () = self.closed.cancelled() => Ok(None),
        }
    }

    async fn until_stopped(&self, message: InboxId, mut wakeups: Wakeups) -> store::Result<()> {
        while wakeups.changed().await.is_ok() && !self.store.is_stopped(message).await? {}
        Ok(())
    }
}

/// Tells the model not to take up a request that is in the log and will get no answer.
fn noted(claim: &Claim, verdict: Verdict, note: &str) -> Ending {
    let note = |(conversation, turn)| Change::Append { conversation, turn, event: Event::Note(note.into()) };
    Ending { verdict, changes: claim.conversation.zip(claim.head.turn).map(note).into_iter().collect() }
}

fn broken(claim: &Claim, usual: Language, cause: String) -> Ending {
    tracing::error!("a message failed: {cause}");
    let message = &claim.head.message;
    let verdict =
        Verdict::failed("agent", Problem::new(cause, "look in the log for the cause, and report it if it is ours"));
    let sentence = words::BROKEN.say(message.inbound.sender.language.unwrap_or(usual));
    let apology =
        Outgoing { replaces: claim.draft.clone(), ..Outgoing::plain(message.id, message.recipient(), sentence) };
    noted(claim, verdict, "That request broke something. Do not take it up again unasked.").with(Change::Say(apology))
}
