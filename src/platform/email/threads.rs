//! Which conversation a mail belongs to, and what an answer needs to stay in it.

use mail_parser::{HeaderValue, Message};
use ring::digest::{SHA256, digest as hash};
use serde::{Deserialize, Serialize};

use crate::message::text::one_line;
use crate::message::{SendKey, ThreadId};

const MOST_REFERENCES: usize = 10;
const OURS: &str = "talaria.";
const NO_THREAD: &str = "main";
const FORWARD_MARKS: &[&str] = &["fw", "fwd", "wg", "tr", "rv", "转发", "轉寄"];

#[derive(Default, Serialize, Deserialize)]
pub struct Thread {
    pub subject: String,
    pub message_id: Option<String>,
    /// The mails before this one: the first, and the latest few.
    pub earlier: Vec<String>,
}

pub fn digest(pieces: &[&[u8]]) -> String {
    hex::encode(hash(&SHA256, &pieces.concat())).chars().take(24).collect()
}

/// It names the thread, since some programs reply with `In-Reply-To` alone.
pub fn message_id(key: SendKey, thread: Option<&ThreadId>, domain: &str) -> String {
    let thread = thread.map(ThreadId::as_str).filter(|thread| is_digest(thread)).unwrap_or(NO_THREAD);
    format!("{OURS}{key}.{thread}@{domain}")
}

fn is_digest(text: &str) -> bool {
    text.len() == 24 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// They go back out in headers.
fn is_usable(id: &str) -> bool {
    (1..250).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic() && !b"<>".contains(&byte))
}

impl Thread {
    pub fn of(head: &Message) -> Self {
        let ids = |header: &HeaderValue| -> Vec<String> {
            header
                .as_text_list()
                .unwrap_or_default()
                .iter()
                .filter(|id| is_usable(id))
                .map(|id| id.to_string())
                .collect()
        };
        let mut earlier = ids(head.references());
        if earlier.is_empty() {
            earlier = ids(head.in_reply_to());
        }
        if earlier.len() > MOST_REFERENCES {
            earlier.drain(1..=earlier.len() - MOST_REFERENCES);
        }
        let message_id = head.message_id().filter(|id| is_usable(id)).map(str::to_owned);
        Self { subject: one_line(head.subject().unwrap_or_default(), 200), message_id, earlier }
    }

    /// None for a reply to what the bot wrote unasked. A mail that has no ids at all goes by its `key`.
    pub fn id(&self, key: &str) -> Option<ThreadId> {
        let named = self.earlier.iter().rev().filter_map(|id| id.strip_prefix(OURS)?.split(['.', '@']).nth(1));
        match named.into_iter().find(|thread| *thread == NO_THREAD || is_digest(thread)) {
            Some(NO_THREAD) => None,
            Some(thread) => Some(ThreadId::new(thread)),
            None => {
                let first = self.earlier.first().or(self.message_id.as_ref()).map_or(key, String::as_str);
                Some(ThreadId::new(digest(&[first.as_bytes()])))
            }
        }
    }

    /// A forward refers to earlier mail too, but what it quotes is new to the bot.
    pub fn is_reply(&self) -> bool {
        let mark = self.subject.split_once([':', '：']).map(|(mark, _)| mark.trim().to_lowercase());
        !self.earlier.is_empty() && mark.is_none_or(|mark| !FORWARD_MARKS.contains(&mark.as_str()))
    }
}
