//! What a chat sees while a turn runs: that the bot is typing, then the answer as it grows. All of it is best-effort.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{Mutex, watch};
use tokio::time::sleep;

use super::activity::Activity;
use super::channel::Channel;
use super::live::Live;
use super::{Outbox, render};
use crate::message::{Caller, InboxId, Language, MessageId, Progress, Recipient, Tokens, ToolCall, ToolResult};
use crate::platform::{Editor, Sight};
use crate::store::Change;

/// An answer that takes less than this needs no sign of life.
const TYPING_AFTER: Duration = Duration::from_millis(250);
const FIRST_DRAFT_AFTER: Duration = Duration::from_secs(1);
const CURSOR: &str = " …";

pub struct Draft<'a> {
    outbox: &'a Outbox,
    turn: InboxId,
    to: Recipient,
    /// On a platform with a viewer, this does all the showing.
    live: Option<Box<Live>>,
    text: watch::Sender<String>,
    activity: Activity,
    language: Language,
    /// The calls that are waiting for a person.
    waits: AtomicUsize,
    /// Held during a send, so that the answer can neither miss a new draft's id nor be overwritten by a late edit.
    message: Mutex<Option<MessageId>>,
}

impl Outbox {
    /// `left_over` is the draft that this turn had before a restart.
    pub fn draft(&self, turn: InboxId, to: Recipient, left_over: Option<MessageId>, caller: &Caller) -> Draft<'_> {
        Draft {
            outbox: self,
            live: Live::of(self, &to, turn, caller.role).map(Box::new),
            turn,
            to,
            text: watch::Sender::default(),
            activity: Activity::default(),
            language: caller.language,
            waits: AtomicUsize::new(0),
            message: Mutex::new(left_over),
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

    async fn keep_editing(&self, channel: &Channel) {
        let interval = channel.steady_interval(&self.to.chat).max(FIRST_DRAFT_AFTER);
        let (mut text, mut shown) = (self.text.subscribe(), String::new());
        while let Some(editor) = channel.platform.editor()
            && text.wait_for(|text| !text.is_empty()).await.is_ok()
        {
            sleep(if shown.is_empty() { FIRST_DRAFT_AFTER } else { interval }).await;
            self.update(channel, editor, &mut shown).await;
        }
    }

    async fn update(&self, channel: &Channel, editor: &dyn Editor, shown: &mut String) {
        let mut message = self.message.lock().await;
        let written = self.outbox.mask.apply(&self.text.borrow()).into_owned();
        if written.trim().is_empty() {
            return shown.clear();
        }
        let mut rich = render(&written);
        rich.text.push_str(CURSOR);
        let Some(first_part) = channel.parts(&rich).into_iter().next() else { return };
        // A draft must not overtake an earlier answer that is still on its way.
        let must_wait = self.outbox.is_sending_to(&self.to.chat);
        if first_part.text == *shown || must_wait || !channel.take_turn_now(&self.to.chat) {
            return;
        }
        if let Ok(draft) = channel.draft(editor, &self.to, message.as_ref(), &first_part).await {
            *shown = first_part.text;
            if message.replace(draft.clone()).as_ref() != Some(&draft) {
                let _ = self.outbox.store.apply(vec![Change::SetDraft { turn: self.turn, draft }]).await;
            }
        }
    }
}

#[async_trait]
impl Progress for Draft<'_> {
    fn text(&self, delta: &str) {
        match &self.live {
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
        self.activity.add(step);
    }

    async fn call(&self, call: &ToolCall) {
        if let Some(live) = &self.live {
            // The words that came with the call are shown before it.
            self.outbox.finished_with(&self.to.chat).await;
            live.call(call);
        }
    }

    fn result(&self, result: &ToolResult) {
        self.live.iter().for_each(|live| live.result(result));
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
        self.message.lock().await.take()
    }
}
