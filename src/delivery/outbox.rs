//! Drains each chat's outbox in order. One chat's trouble delays no other.
//! Going on without the record of a send would repeat the send, so a failing store is waited for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use jiff::Timestamp;
use parking_lot::RwLock;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use super::channel::{Channel, LONGEST_HOLD};
use super::{file, live, render};
use crate::config::{HookPoint, Mask};
use crate::message::*;
use crate::platform::{Kind, SendError};
use crate::plugin::Hooks;
use crate::store::{self, Change, Parcel, Spool, Store};
use crate::task::{Backoff, Drains, persist};

const KEEP_TRYING: Duration = Duration::from_secs(86_400);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Outbox {
    pub(super) store: Store,
    pub(super) spool: Spool,
    pub(super) mask: Mask,
    channels: RwLock<HashMap<PlatformName, Arc<Channel>>>,
    /// With the profile's language. None unless a hook watches delivery.
    pub(super) hooks: RwLock<Option<(Arc<Hooks>, Language)>>,
    drains: Arc<Drains<Chat>>,
    closed: CancellationToken,
    /// Tells the daemon of something to send in a chat that this process does not serve.
    ring: Box<dyn Fn() + Send + Sync>,
}

impl Outbox {
    pub fn new(store: Store, spool: Spool, mask: Mask, ring: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        let outbox = Arc::new(Self {
            store,
            spool,
            mask,
            channels: RwLock::default(),
            hooks: RwLock::default(),
            drains: Drains::new(),
            ring: Box::new(ring),
            closed: CancellationToken::new(),
        });
        let watcher = Arc::downgrade(&outbox);
        outbox.store.watch_outbox(move |chat| match watcher.upgrade() {
            Some(outbox) if outbox.serves(chat) => outbox.wake(chat),
            Some(outbox) => (outbox.ring)(),
            None => {}
        });
        outbox
    }

    pub fn set_hooks(&self, hooks: &Arc<Hooks>, language: Language) {
        *self.hooks.write() = hooks.watch(HookPoint::BeforeDelivery).then(|| (hooks.clone(), language));
    }

    pub fn channel_to(&self, platform: &PlatformName) -> Option<Arc<Channel>> {
        self.channels.read().get(platform).cloned()
    }

    /// Takes effect from each chat's next message on. Says whether that changed anything.
    pub fn set_channel(&self, platform: &PlatformName, channel: Option<Arc<Channel>>) -> bool {
        let (new, mut channels) = (channel.as_ref().map(Arc::as_ptr), self.channels.write());
        let old = channels.remove(platform);
        channels.extend(channel.map(|channel| (platform.clone(), channel)));
        old.as_ref().map(Arc::as_ptr) != new
    }

    pub async fn finished_with(&self, chat: &Chat) {
        self.drains.finished_with(chat).await;
    }

    /// Gives sends `grace` to finish. The rest stay in the store.
    pub async fn close(&self, grace: Duration) {
        let _ = tokio::time::timeout(grace, self.idle()).await;
        self.closed.cancel();
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    /// Takes up what an earlier run left unsent.
    pub async fn resume(self: &Arc<Self>) -> store::Result<()> {
        let waiting = self.store.waiting_chats().await?;
        if waiting.is_empty() && self.store.is_outbox_empty().await? {
            // Until a file has been sent there is no spool.
            let _ = self.spool.sweep().await;
        }
        waiting.iter().for_each(|chat| self.wake(chat));
        Ok(())
    }

    /// Whether this process answers in `chat`. The daemon and each open terminal share one database.
    pub fn serves(&self, chat: &Chat) -> bool {
        self.channel(chat).is_some()
    }

    pub async fn idle(&self) {
        self.drains.idle().await;
    }

    pub(super) fn is_sending_to(&self, chat: &Chat) -> bool {
        self.drains.is_busy(chat)
    }

    pub(super) fn channel(&self, chat: &Chat) -> Option<Arc<Channel>> {
        self.channel_to(&chat.platform).filter(|channel| channel.platform.serves(&chat.id))
    }

    fn wake(self: &Arc<Self>, chat: &Chat) {
        let outbox = self.clone();
        self.drains.wake(chat, move |chat, _| {
            outbox.closed.clone().run_until_cancelled_owned(outbox.clone().drain(chat)).map(drop)
        });
    }

    async fn drain(self: Arc<Self>, chat: Chat) {
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        while let Some(mut parcel) = persist(|| self.store.next_parcel(&chat)).await {
            if let Ok(wait) = Duration::try_from(parcel.not_before.duration_since(Timestamp::now())) {
                tokio::time::sleep(wait).await;
            }
            let Some(channel) = self.channel(&chat) else { return };
            let span = parcel.outgoing.answers.map_or_else(Span::none, InboxId::span);
            let hooks = self.hooks.read().clone().filter(|_| !parcel.outgoing.is_screened);
            if let Some((hooks, language)) = hooks {
                Box::pin(self.screen(&hooks, language, &mut parcel)).instrument(span.clone()).await;
            }
            let (problem, pause) = match self.send(&channel, &parcel).instrument(span.clone()).await {
                Ok(()) => {
                    span.in_scope(|| log_sent(&parcel.outgoing.wording));
                    let late =
                        || Verdict::new(Fate::Answered, "delivery", "the answer went with the chat's next reply");
                    if !self.remove(&parcel, parcel.was_parked.then(late)).await {
                        return;
                    }
                    backoff.reset();
                    continue;
                }
                Err(SendError::Moved(to)) if to != chat.id => {
                    persist(|| self.store.apply(vec![Change::MoveChat { from: chat.clone(), to: to.clone() }])).await;
                    continue;
                }
                Err(SendError::Moved(_)) => {
                    (Problem::new("the chat has moved to itself", "report this to the platform"), None)
                }
                Err(SendError::RetryAfter(wait)) => {
                    let cause = format!("the platform asked for a pause of {} seconds", wait.as_secs());
                    (
                        Problem::new(cause, "lower sends_per_second"),
                        Some(wait.clamp(Duration::from_secs(1), LONGEST_HOLD)),
                    )
                }
                Err(SendError::WindowClosed(problem)) => {
                    self.park(&parcel, problem).await;
                    continue;
                }
                Err(SendError::Passing(problem)) => (problem, Some(backoff.pause())),
                Err(SendError::Permanent(problem) | SendError::Markup(problem)) => (problem, None),
            };
            self.set_back(&parcel, problem, pause).instrument(span).await;
        }
    }

    async fn set_back(&self, parcel: &Parcel, problem: Problem, pause: Option<Duration>) {
        let (now, chat) = (Timestamp::now(), &parcel.outgoing.to.chat.id);
        if let Some(pause) = pause.filter(|_| now < parcel.queued_at + KEEP_TRYING) {
            tracing::warn!(%chat, "a reply waits: {}", problem.cause);
            persist(|| self.store.postpone(parcel.id, now + pause, problem.cause.clone())).await;
        } else {
            tracing::warn!(%chat, "a reply cannot be delivered: {problem}");
            self.remove(parcel, Some(Verdict::failed("delivery", problem))).await;
        }
    }

    async fn park(&self, parcel: &Parcel, Problem { cause, fix }: Problem) {
        tracing::warn!(chat = %parcel.outgoing.to.chat.id, "a reply waits for the chat's next message: {cause}");
        let verdict = |then: &str| Verdict::failed("delivery", Problem::new(format!("{cause}; {then}"), &fix));
        let (waiting, dropped) = ("the answer goes with the chat's next reply", "too many later answers wait there");
        persist(|| self.store.park(parcel, verdict(waiting), verdict(dropped))).await;
    }

    /// Says whether its chat has more.
    async fn remove(&self, parcel: &Parcel, verdict: Option<Verdict>) -> bool {
        let has_more = persist(|| self.store.remove_parcel(parcel, verdict.clone())).await;
        if let Wording::File(file) = &parcel.outgoing.wording {
            self.spool.remove(&file.spooled_as).await;
        }
        has_more
    }

    async fn send(&self, channel: &Channel, parcel: &Parcel) -> Result<(), SendError> {
        if let Some(viewer) = channel.platform.viewer() {
            return Box::pin(live::send(self, viewer, parcel)).await;
        }
        let Parcel { outgoing, .. } = parcel;
        let mut text = match &outgoing.wording {
            Wording::Markdown(text) => render(&self.mask.apply(text)),
            Wording::Plain(text) => RichText::plain(self.mask.apply(text)),
            Wording::File(file) => {
                return Box::pin(file::send(channel, &self.spool, &outgoing.to, file, parcel.key)).await;
            }
        };
        let (capable, mut buttons) = (channel.platform.buttons(), outgoing.buttons.as_slice());
        if let Some((capable, message)) = capable.zip(outgoing.dismisses.as_ref()) {
            // Buttons that stay behind do no harm.
            let _ = capable.dismiss(&outgoing.to, message).await;
        }
        let capable = capable.filter(|_| buttons.iter().all(Button::is_short));
        if !buttons.is_empty() && capable.is_none_or(|capable| !capable.can_show(&text, buttons)) {
            let mark = Kind::command_mark_on(&outgoing.to.chat.platform);
            text.text.extend(std::mem::take(&mut buttons).iter().map(|button| in_words(button, mark)));
        }
        let parts = channel.parts(&text);
        let following = Recipient { reply_to: None, ..outgoing.to.clone() };
        for (sent, part) in (1..).zip(&parts).skip(parcel.parts_sent as usize) {
            let (to, replaces) =
                if sent == 1 { (&outgoing.to, outgoing.replaces.as_ref()) } else { (&following, None) };
            let is_last = sent as usize == parts.len();
            send_part(channel, to, replaces, part, if is_last { buttons } else { &[] }, parcel.key.part(sent as usize))
                .await?;
            if !is_last {
                persist(|| self.store.record_parts_sent(parcel.id, sent)).await;
            }
        }
        Ok(())
    }
}

async fn send_part(
    channel: &Channel,
    to: &Recipient,
    mut replaces: Option<&MessageId>,
    part: &RichText,
    buttons: &[Button],
    key: SendKey,
) -> Result<(), SendError> {
    match channel.put(to, replaces, part, buttons, key).await {
        Err(SendError::Markup(_)) if !part.spans.is_empty() => {
            // Spelling out the links may take it past the limit.
            let pieces = channel.parts(&RichText::plain(part.unstyled()));
            for (number, piece) in (1..).zip(&pieces) {
                let buttons = if number == pieces.len() { buttons } else { &[] };
                channel.put(to, replaces.take(), piece, buttons, key.part(number)).await?;
            }
            Ok(())
        }
        sent => sent,
    }
}

fn in_words(Button { label, command }: &Button, mark: char) -> String {
    match command {
        Some(command) => format!("\n{label}: {mark}{}", command.trim_start_matches('/')),
        None => format!("\n• {label}"),
    }
}

fn log_sent(wording: &Wording) {
    tracing::debug!("sent");
    if let Wording::Markdown(text) | Wording::Plain(text) = wording {
        tracing::debug!(target: TEXT_LOG, text, "said");
    }
}
