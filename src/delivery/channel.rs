//! A platform behind its flood limits. Drafts and answers both go through here, so they share one allowance.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::split;
use crate::message::{Button, Chat, ChatId, ChatKind, MessageId, Recipient, RichText};
use crate::platform::{Pace, Platform, SendError};
use crate::task::Limiter;

/// A platform that asks for more than this is taken to mean this.
pub const LONGEST_HOLD: Duration = Duration::from_secs(86_400);

pub struct Channel {
    pub platform: Arc<dyn Platform>,
    limiters: Option<Limiters>,
    /// Chats in which the platform has asked for a pause.
    holds: Mutex<HashMap<ChatId, Instant>>,
}

struct Limiters {
    pace: Pace,
    overall: Limiter<()>,
    private_chats: Limiter<ChatId>,
    groups: Limiter<ChatId>,
}

impl Channel {
    pub fn new(platform: Arc<dyn Platform>) -> Self {
        let limiters = platform.limits().pace.map(|pace| Limiters {
            pace,
            overall: Limiter::new(pace.overall),
            private_chats: Limiter::new(pace.private_chat),
            groups: Limiter::new(pace.group),
        });
        Self { platform, limiters, holds: Mutex::default() }
    }

    pub fn parts(&self, text: &RichText) -> Vec<RichText> {
        split(text, self.platform.limits().text)
    }

    /// The time between sends that a chat can keep up for ever.
    pub fn steady_interval(&self, chat: &Chat) -> Duration {
        let quota = |Limiters { pace, .. }: &Limiters| {
            if chat.kind == ChatKind::Group { pace.group } else { pace.private_chat }
        };
        self.limiters.as_ref().map(quota).map_or(Duration::ZERO, |quota| quota.replenish_interval())
    }

    pub fn held_until(&self, chat: &Chat) -> Option<Instant> {
        self.holds.lock().get(&chat.id).copied().filter(|until| *until > Instant::now())
    }

    pub async fn wait_for_turn(&self, chat: &Chat) {
        if let Some(until) = self.held_until(chat) {
            tokio::time::sleep_until(until).await;
        }
        if let Some(limiters) = &self.limiters {
            limiters.of(chat).take(&chat.id).await;
            limiters.overall.take(&()).await;
        }
    }

    /// For sends that are better skipped than late.
    pub fn take_turn_now(&self, chat: &Chat) -> bool {
        let has_room = |limiters: &Limiters| {
            limiters.overall.try_take(&()).and_then(|()| limiters.of(chat).try_take(&chat.id)).is_ok()
        };
        self.held_until(chat).is_none() && self.limiters.as_ref().is_none_or(has_room)
    }

    /// Puts text in the chat, in the place of `replaces` if that can still be edited.
    pub async fn put(
        &self,
        to: &Recipient,
        replaces: Option<&MessageId>,
        text: &RichText,
    ) -> Result<MessageId, SendError> {
        if let Some((editor, message)) = self.platform.editor().zip(replaces) {
            match editor.edit(to, message, text).await {
                Err(SendError::Permanent(_)) => {}
                edited => return self.heeding(&to.chat, edited).map(|()| message.clone()),
            }
        }
        self.heeding(&to.chat, self.platform.send(to, text).await)
    }

    /// Without buttons this is `put`.
    pub async fn put_with(
        &self,
        to: &Recipient,
        replaces: Option<&MessageId>,
        text: &RichText,
        buttons: &[Button],
    ) -> Result<MessageId, SendError> {
        match self.platform.buttons().filter(|_| !buttons.is_empty()) {
            Some(capable) => self.heeding(&to.chat, capable.send_with(to, text, buttons).await),
            None => self.put(to, replaces, text).await,
        }
    }

    pub async fn show_typing(&self, to: &Recipient) {
        if let Some(typist) = self.platform.typist().filter(|_| self.held_until(&to.chat).is_none()) {
            // Its flood limit is its own, so a refusal must not hold up the answer.
            let _ = typist.typing(to).await;
        }
    }

    pub fn heeding<T>(&self, chat: &Chat, sent: Result<T, SendError>) -> Result<T, SendError> {
        if let Err(SendError::RetryAfter(wait)) = &sent {
            let (mut holds, now) = (self.holds.lock(), Instant::now());
            holds.retain(|_, until| *until > now);
            holds.insert(chat.id.clone(), now + LONGEST_HOLD.min(*wait));
        }
        sent
    }
}

impl Limiters {
    fn of(&self, chat: &Chat) -> &Limiter<ChatId> {
        if chat.kind == ChatKind::Group { &self.groups } else { &self.private_chats }
    }
}
