//! The 24 hours after a person's last message. Meta takes a later send and only then fails it, which would lose the
//! text, so the time is kept here.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::message::{ChatId, Inbound, Recipient, SendKey};

pub const REOPEN: &str = "have them write to the bot, or set platforms.whatsapp.template";
/// A minute short, for the clocks' difference and the send's own time.
const OPEN_SECONDS: i64 = 86_400 - 60;
const MOST_ANNOUNCED: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct Context {
    pub message: String,
    pub second: i64,
}

#[derive(Default)]
pub struct Windows {
    /// When each person last wrote, which may be later than the message that is being answered.
    heard: Mutex<HashMap<ChatId, i64>>,
    /// The sends that a template has told of. Each later answer has them tried again, and a template costs money.
    announced: Mutex<VecDeque<u64>>,
}

fn is_recent(second: i64) -> bool {
    Timestamp::now().as_second().saturating_sub(second) < OPEN_SECONDS
}

impl Windows {
    pub fn note(&self, message: &Inbound) {
        let (mut heard, second) = (self.heard.lock(), message.sent_at.as_second());
        if heard.len() == heard.capacity() {
            heard.retain(|_, second| is_recent(*second));
        }
        heard.entry(message.chat.id.clone()).and_modify(|last| *last = second.max(*last)).or_insert(second);
    }

    pub fn is_open(&self, to: &Recipient) -> bool {
        let answered = to.context().map(|context: Context| context.second);
        self.heard.lock().get(&to.chat.id).copied().max(answered).is_some_and(is_recent)
    }

    pub fn note_announced(&self, key: SendKey) {
        let mut announced = self.announced.lock();
        announced.truncate(MOST_ANNOUNCED - 1);
        announced.push_front(key.number);
    }

    pub fn is_announced(&self, key: SendKey) -> bool {
        self.announced.lock().contains(&key.number)
    }
}
