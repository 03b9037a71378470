//! The 24 hours after a person's last message. Meta takes a later send and only then fails it, which would lose the
//! text, so the time is kept here.

use std::collections::HashMap;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::message::{ChatId, Inbound, Recipient};

pub const REOPEN: &str = "have them write to the bot, or set platforms.whatsapp.template";
/// A minute short, for the clocks' difference and the send's own time.
const OPEN_SECONDS: i64 = 86_400 - 60;

#[derive(Serialize, Deserialize)]
pub struct Context {
    pub message: String,
    pub second: i64,
}

/// When each person last wrote, which may be later than the message that is being answered.
#[derive(Default)]
pub struct Windows(Mutex<HashMap<ChatId, i64>>);

fn is_recent(second: i64) -> bool {
    Timestamp::now().as_second().saturating_sub(second) < OPEN_SECONDS
}

impl Windows {
    pub fn note(&self, message: &Inbound) {
        let (mut heard, second) = (self.0.lock(), message.sent_at.as_second());
        if heard.len() == heard.capacity() {
            heard.retain(|_, second| is_recent(*second));
        }
        heard.entry(message.chat.id.clone()).and_modify(|last| *last = second.max(*last)).or_insert(second);
    }

    pub fn is_open(&self, to: &Recipient) -> bool {
        let answered = to.context().map(|context: Context| context.second);
        self.0.lock().get(&to.chat.id).copied().max(answered).is_some_and(is_recent)
    }
}
