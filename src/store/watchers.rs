//! Tells those who wait on the store that a commit has brought them work. It runs on the store's thread.

use std::sync::OnceLock;

use tokio::sync::{broadcast, watch};

use super::{Change, Store};
use crate::message::{Chat, ChatId, InboxId, LaneId};

/// A receiver that falls further behind is told so, and looks in the store.
const FATES_KEPT: usize = 1024;

type Watcher<T> = OnceLock<Box<dyn Fn(&T) + Send + Sync>>;

#[derive(Default)]
pub struct Watchers {
    outbox: Watcher<Chat>,
    lanes: Watcher<LaneId>,
    decisions: watch::Sender<()>,
    jobs: watch::Sender<()>,
    feeds: Watcher<ChatId>,
    fates: OnceLock<broadcast::Sender<InboxId>>,
}

impl Store {
    pub fn watch_outbox(&self, watcher: impl Fn(&Chat) + Send + Sync + 'static) {
        let _ = self.watchers.outbox.set(Box::new(watcher));
    }

    pub fn watch_lanes(&self, watcher: impl Fn(&LaneId) + Send + Sync + 'static) {
        let _ = self.watchers.lanes.set(Box::new(watcher));
    }

    pub fn watch_feeds(&self, watcher: impl Fn(&ChatId) + Send + Sync + 'static) {
        let _ = self.watchers.feeds.set(Box::new(watcher));
    }

    /// Names each message that gets a fate of its own, or joins another's turn.
    pub fn watch_fates(&self) -> broadcast::Receiver<InboxId> {
        self.watchers.fates.get_or_init(|| broadcast::Sender::new(FATES_KEPT)).subscribe()
    }

    /// Changes when a job may be due sooner than it was.
    pub fn watch_jobs(&self) -> watch::Receiver<()> {
        self.watchers.jobs.subscribe()
    }

    /// For what no `Change` of this process has brought.
    pub fn announce_jobs(&self) {
        self.watchers.jobs.send_replace(());
    }

    /// Changes when a question is put or answered.
    pub fn watch_decisions(&self) -> watch::Receiver<()> {
        self.watchers.decisions.subscribe()
    }
}

impl Watchers {
    pub fn tell_of(&self, change: &Change) {
        match change {
            Change::Say(outgoing) | Change::SayOnce { outgoing, .. } => tell(&self.outbox, &outgoing.to.chat),
            Change::MoveChat { from, to } => tell(&self.outbox, &Chat { id: to.clone(), ..from.clone() }),
            Change::Enqueue { lane, .. } | Change::Inject { lane, .. } | Change::Stop { lane, .. } => {
                tell(&self.lanes, lane)
            }
            Change::Record(_) | Change::Decide { .. } => self.decisions.send_replace(()),
            Change::SaveJob(_) | Change::WantRun(_) => self.jobs.send_replace(()),
            Change::Join { message, turn } if message == turn => {}
            Change::Settle { message, .. } | Change::Join { message, .. } => {
                self.fates.get().map(|fates| fates.send(*message));
            }
            _ => {}
        }
    }

    pub fn tell_of_lane(&self, lane: &LaneId) {
        tell(&self.lanes, lane);
    }

    pub fn tell_of_feed(&self, chat: &ChatId) {
        tell(&self.feeds, chat);
    }
}

fn tell<T>(watcher: &Watcher<T>, news: &T) {
    if let Some(watcher) = watcher.get() {
        watcher(news);
    }
}
