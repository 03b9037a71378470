//! What a chat sees while a turn runs: that the bot is typing, then the answer as it grows. All of it is best-effort.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use tokio::runtime::Handle;
use tokio::sync::{Mutex, watch};
use tokio::time::sleep;

use super::activity::Activity;
use super::channel::Channel;
use super::live::Live;
use super::{Outbox, render};
use crate::config::HookPoint;
use crate::message::{
    Caller, InboxId, Language, MessageId, Progress, Recipient, RichText, Tokens, ToolCall, ToolResult, words,
};
use crate::platform::{Revision, Sight};
use crate::store::Change;

/// An answer that takes less than this needs no sign of life.
const TYPING_AFTER: Duration = Duration::from_millis(250);
const FIRST_DRAFT_AFTER: Duration = Duration::from_secs(1);
const CURSOR: &str = " …";
const LONGEST_UNFINISHED_WORD: usize = 7;

pub struct Draft<'a> {
    outbox: &'a Outbox,
    turn: InboxId,
    to: Recipient,
    /// On a platform with a viewer, this does all the showing.
    live: Option<Box<Live>>,
    /// A hook guards delivery, so nothing of the model's is shown until it has been through the outbox.
    is_held: bool,
    text: watch::Sender<String>,
    activity: Activity,
    language: Language,
    /// The calls that are waiting for a person.
    waits: AtomicUsize,
    /// Held during a send, so that the answer can neither miss a new draft's id nor be overwritten by a late edit.
    shown: Arc<Mutex<Shown>>,
}

#[derive(Default)]
struct Shown {
    message: Option<MessageId>,
    /// Its Markdown. That of a draft from before a restart is not known.
    written: Option<String>,
}

impl Outbox {
    /// `left_over` is the draft that this turn had before a restart.
    pub fn draft(&self, turn: InboxId, to: Recipient, left_over: Option<MessageId>, caller: &Caller) -> Draft<'_> {
        Draft {
            outbox: self,
            live: Live::of(self, &to, turn, caller.role).map(Box::new),
            is_held: self.hooks.read().as_ref().is_some_and(|(hooks, _)| hooks.guard(HookPoint::BeforeDelivery)),
            turn,
            to,
            text: watch::Sender::default(),
            activity: Activity::default(),
            language: caller.language,
            waits: AtomicUsize::new(0),
            shown: Arc::new(Mutex::new(Shown { message: left_over, written: None })),
        }
    }
}

impl Draft<'_> {
    /// Keeps the chat up to date for as long as it is polled.
    pub async fn show(&self) -> Infallible {
        if let Some(channel) = &self.outbox.channel(&self.to.chat).filter(|_| self.live.is_none()) {
            sleep(TYPING_AFTER).await;
            let activity = self.activity.show(self.outbox, channel, &self.to, self.language);
            Box::pin(async { tokio::join!(self.keep_typing(channel), self.keep_editing(channel), activity) }).await;
        }
        std::future::pending().await
    }

    async fn keep_typing(&self, channel: &Channel) {
        while let Some(typist) = channel.platform.typist() {
            if self.waits.load(Ordering::Relaxed) == 0 {
                channel.show_typing(&self.to).await;
            }
            sleep(typist.renew_after()).await;
        }
    }

    async fn keep_editing(&self, channel: &Arc<Channel>) {
        let interval = channel.steady_interval(&self.to.chat).max(FIRST_DRAFT_AFTER);
        let (mut text, mut shown) = (self.text.subscribe(), String::new());
        while channel.platform.editor().is_some() && text.wait_for(|text| !text.is_empty()).await.is_ok() {
            sleep(if shown.is_empty() { FIRST_DRAFT_AFTER } else { interval }).await;
            self.update(channel, &mut shown).await;
        }
    }

    async fn update(&self, channel: &Arc<Channel>, last_text: &mut String) {
        let mut shown = self.shown.clone().lock_owned().await;
        let written = self.outbox.mask.apply(without_long_last_word(&self.text.borrow())).into_owned();
        if written.trim().is_empty() {
            return last_text.clear();
        }
        let mut rich = render(&written);
        rich.text.push_str(CURSOR);
        let Some(first_part) = channel.parts(&rich).into_iter().next() else { return };
        // A draft must not overtake an earlier answer that is still on its way.
        let must_wait = self.outbox.is_sending_to(&self.to.chat);
        if first_part.text == *last_text || must_wait || !channel.take_turn_now(&self.to.chat) {
            return;
        }
        let (channel, store, to, turn) = (channel.clone(), self.outbox.store.clone(), self.to.clone(), self.turn);
        // A task of its own, so that a turn that is stopped meanwhile still learns what the chat shows.
        let sending = tokio::spawn(async move {
            let draft =
                channel.draft(channel.platform.editor()?, &to, shown.message.as_ref(), &first_part).await.ok()?;
            shown.written = Some(written);
            if shown.message.replace(draft.clone()).as_ref() != Some(&draft) {
                let _ = store.apply(vec![Change::SetDraft { turn, draft }]).await;
            }
            Some(first_part.text)
        });
        if let Ok(Some(text)) = sending.await {
            *last_text = text;
        }
    }
}

/// It may be the start of a secret. Holding back only those that are would let a reader guess one letter by letter.
fn without_long_last_word(text: &str) -> &str {
    let before = text.trim_end_matches(|c: char| c.is_ascii_graphic());
    if text.len() - before.len() > LONGEST_UNFINISHED_WORD { before } else { text }
}

/// A stopped turn's draft keeps its words and loses its cursor. Any other turn that is dropped is taken up again, and
/// then replaces its draft.
impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if self.shown.try_lock().is_ok_and(|shown| shown.message.is_none()) {
            return;
        }
        let (Some(channel), Ok(runtime)) = (self.outbox.channel(&self.to.chat), Handle::try_current()) else { return };
        let (shown, store, to) = (self.shown.clone(), self.outbox.store.clone(), self.to.clone());
        let (turn, language) = (self.turn, self.language);
        runtime.spawn(async move {
            let Shown { message, written } = std::mem::take(&mut *shown.lock().await);
            let text =
                written.map_or_else(|| RichText::plain(words::STOPPED.say(language)), |written| render(&written));
            if let (Some(message), Some(editor)) = (message, channel.platform.editor())
                && let Some(first_part) = channel.parts(&text).first()
                && matches!(store.is_stopped(turn).await, Ok(true))
            {
                channel.wait_for_turn(&to.chat).await;
                let _ = channel.heeding(&to.chat, editor.edit(&to, &message, first_part, Revision::Final).await);
            }
        });
    }
}

#[async_trait]
impl Progress for Draft<'_> {
    fn text(&self, delta: &str) {
        match &self.live {
            _ if self.is_held => {}
            Some(live) => live.text(delta),
            None => self.text.send_modify(|text| text.push_str(delta)),
        }
    }

    fn restart(&self) {
        match &self.live {
            Some(live) => live.restart(),
            None => self.text.send_modify(String::clear),
        }
    }

    fn activity(&self, step: &str) {
        if !self.is_held {
            self.activity.add(step);
        }
    }

    async fn call(&self, call: &ToolCall) {
        if let Some(live) = self.live.as_ref().filter(|_| !self.is_held) {
            // The words that came with the call are shown before it.
            self.outbox.finished_with(&self.to.chat).await;
            live.call(call);
        }
    }

    fn result(&self, result: &ToolResult) {
        self.live.iter().filter(|_| !self.is_held).for_each(|live| live.result(result));
    }

    fn used(&self, tokens: Tokens) {
        self.live.iter().for_each(|live| live.see(Sight::Used(tokens)));
    }

    fn waiting(&self, is_waiting: bool) {
        self.live.iter().for_each(|live| live.see(Sight::Waiting(is_waiting)));
        let step = if is_waiting { AtomicUsize::fetch_add } else { AtomicUsize::fetch_sub };
        step(&self.waits, 1, Ordering::Relaxed);
    }

    async fn finish(&self) -> Option<MessageId> {
        if let Some(live) = &self.live {
            return live.finish();
        }
        self.restart();
        self.shown.lock().await.message.take()
    }
}
