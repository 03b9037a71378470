//! Tells mail that a machine wrote, since answering it could go on for ever.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::{SignedDuration, Timestamp};
use mail_parser::Message;
use parking_lot::Mutex;

use super::mime::topmost;
use crate::message::{Body, Inbound, UserId};

const MOST_ALIKE: usize = 4;
const FORGOTTEN_AFTER: SignedDuration = SignedDuration::from_mins(30);

/// What it is, by its own account.
pub fn automatic(head: &Message, address: &str) -> Option<&'static str> {
    let header = |name: &str| topmost(head, name).map(|value| value.trim().to_ascii_lowercase());
    let begins =
        |name, words: &[&str]| header(name).is_some_and(|value| words.iter().any(|word| value.starts_with(word)));
    let has = |names: &[&str]| names.iter().any(|name| header(name).is_some());
    let mailbox = address.split('@').next().unwrap_or_default().replace(['-', '_', '.'], "");
    if begins("Return-Path", &["<>"]) || begins("Content-Type", &["multipart/report"]) || mailbox == "mailerdaemon" {
        Some("a bounce or a receipt")
    } else if has(&["List-Id", "List-Unsubscribe"]) || begins("Precedence", &["bulk", "list", "junk"]) {
        Some("bulk mail")
    } else {
        let is_automatic = (has(&["Auto-Submitted"]) && !begins("Auto-Submitted", &["no"]))
            || has(&["X-Autoreply", "X-Autorespond"])
            || begins("Precedence", &["auto_reply"])
            || ["noreply", "donotreply"].contains(&mailbox.as_str());
        is_automatic.then_some("an automatic mail")
    }
}

/// A responder that does not say what it is still says the same every time.
#[derive(Default)]
pub struct Repeats(Mutex<HashMap<UserId, Run>>);

#[derive(Default)]
struct Run {
    words: u64,
    /// Of the first few mails, so that one that is read twice counts once.
    keys: Vec<String>,
    last: Timestamp,
}

impl Repeats {
    pub fn judge(&self, event: &mut Inbound) {
        let Body::Message(content) = &event.body else { return };
        let mut words = DefaultHasher::new();
        content.text.hash(&mut words);
        let files = content.attachments.iter().filter_map(|attachment| attachment.file.as_ref());
        files.for_each(|file| (&file.name, file.size).hash(&mut words));
        let mut runs = self.0.lock();
        runs.retain(|_, run| event.sent_at.duration_since(run.last) < FORGOTTEN_AFTER);
        let run = runs.entry(event.sender.id.clone()).or_default();
        if run.words != words.finish() {
            *run = Run { words: words.finish(), ..Run::default() };
        }
        run.last = event.sent_at;
        if run.keys.contains(&event.key) {
            return;
        }
        if run.keys.len() < MOST_ALIKE {
            run.keys.push(event.key.clone());
        } else {
            event.body = Body::Unreadable(format!("the same as the {MOST_ALIKE} mails before it, and so automatic"));
        }
    }
}
