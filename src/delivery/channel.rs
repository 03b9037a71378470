//! A platform behind its flood limits. Drafts and answers both go through here, so they share one allowance.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::split;
use crate::message::{Button, Chat, ChatId, ChatKind, MessageId, Recipient, RichText, SendKey, TextLimit};
use crate::platform::{Editor, Pace, Platform, Revision, SendError};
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
        if self.platform.takes_one_line() && text.text.contains('\n') {
            return split::lines(text).iter().flat_map(|line| self.parts(line)).collect();
        }
        let limit = self.platform.limits().text;
        let mut room = limit.units;
        // Markup and a platform's own way of counting take room too, and how much shows only once the text is cut.
        loop {
            let parts = split(text, TextLimit { units: room, ..limit });
            let largest = parts.iter().map(|part| self.platform.size(part)).max().unwrap_or(0);
            if largest <= limit.units || room == 1 {
                return parts;
            }
            room = (room.saturating_mul(limit.units) / largest).min(room - room / 50 - 1).max(1);
            if room < limit.units / 8 && !text.spans.is_empty() {
                // A link's address may be longer than a whole message.
                return self.parts(&RichText::plain(text.unstyled()));
            }
        }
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

    /// Begins a draft, or brings it up to date.
    pub async fn draft(
        &self,
        editor: &dyn Editor,
        to: &Recipient,
        shown: Option<&MessageId>,
        text: &RichText,
    ) -> Result<MessageId, SendError> {
        let edited = self.edit(to, shown, text, Revision::Draft).await;
        self.heeding(&to.chat, if let Some(edited) = edited { edited } else { editor.draft(to, text).await })
    }

    /// Puts text in the chat: with its buttons, or else in the place of `replaces` if that can still be edited.
    pub async fn put(
        &self,
        to: &Recipient,
        replaces: Option<&MessageId>,
        text: &RichText,
        buttons: &[Button],
        key: SendKey,
    ) -> Result<(), SendError> {
        self.wait_for_turn(&to.chat).await;
        let sent = match self.platform.buttons().filter(|_| !buttons.is_empty()) {
            Some(capable) => capable.send_with(to, text, buttons, key).await,
            None => match self.edit(to, replaces, text, Revision::Final).await {
                Some(edited) => edited,
                None => self.platform.send(to, text, key).await,
            },
        };
        self.heeding(&to.chat, sent).map(drop)
    }

    /// None where a new message has to be sent.
    async fn edit(
        &self,
        to: &Recipient,
        message: Option<&MessageId>,
        text: &RichText,
        revision: Revision,
    ) -> Option<Result<MessageId, SendError>> {
        let (editor, message) = self.platform.editor().zip(message)?;
        match editor.edit(to, message, text, revision).await {
            Err(SendError::Permanent(_)) => None,
            edited => Some(edited.map(|()| message.clone())),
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
