//! Notes, and search over them and over all that has been said.
//! Invariant: every read and write names one audience, and a query is only ever text.

mod attachments;
mod built_in;
mod history;
mod indexing;
pub mod markdown;
mod ranking;
mod terms;
mod vectors;

use std::sync::Arc;

use async_trait::async_trait;
use jiff::tz::TimeZone;

pub use attachments::Attachments;
pub use history::{History, Inquiry};
pub use indexing::{catch_up, index_some, keep_up};
pub use terms::excerpt_about;

use crate::config::Profile;
use crate::message::text::{one_line, tokens_in};
use crate::message::{Audience, Caller, RecalledNote};
use crate::model::Studio;
use crate::store::{Change, Note, Result, Seen, Store};

const CORE_TOKENS: u32 = 1200;
const RIDING_TOKENS: u32 = 400;
const RIDING_NOTES: usize = 5;
/// In characters.
const LONGEST_CORE_NOTE: usize = 800;
const LONGEST_RIDING_NOTE: usize = 300;

/// Where notes are kept. A note's id is never given to another.
#[async_trait]
pub trait Notebook: Send + Sync {
    /// Oldest first.
    async fn all(&self, audience: &Audience) -> Result<Vec<(i64, Note)>>;

    /// Candidates for the system prompt, the most deserving first.
    async fn foremost(&self, audience: &Audience) -> Result<Vec<(i64, Note)>>;

    /// Best first.
    async fn find(&self, caller: &Caller, wanted: Wanted<'_>) -> Result<Vec<(i64, Note)>>;

    /// Returns what must commit with the reply about the edits. A store elsewhere makes them now instead, and must
    /// take the same edits twice, since a crash repeats the call.
    async fn edit(&self, audience: &Audience, edits: Vec<Edit>) -> Result<Vec<Change>>;
}

pub struct Wanted<'a> {
    pub text: &'a str,
    pub count: usize,
    pub except: &'a Seen,
    /// Nobody has asked, so a weak match is worse than none.
    pub is_unasked: bool,
}

pub enum Edit {
    Add(Note),
    Remove(i64),
}

#[derive(Clone)]
pub struct Memory {
    pub notebook: Arc<dyn Notebook>,
    pub history: History,
    pub attachments: Attachments,
    pub zone: TimeZone,
}

impl Memory {
    pub fn of(profile: &Profile, store: &Store, studio: &Arc<Studio>, attachments: Attachments) -> Self {
        let notebook = Arc::new(built_in::BuiltIn { store: store.clone(), studio: studio.clone() });
        Self { notebook, history: History(store.clone()), attachments, zone: profile.settings.zone() }
    }

    /// What the system prompt has room for, oldest first.
    pub async fn core(&self, audience: &Audience) -> Result<Vec<RecalledNote>> {
        let notes = self.notebook.foremost(audience).await?;
        let line = |(id, note): &(i64, Note)| RecalledNote {
            id: *id,
            text: source(audience, note) + &one_line(&worded(note), LONGEST_CORE_NOTE),
        };
        let mut core = within(CORE_TOKENS, notes.iter().map(line));
        core.sort_by_key(|note| note.id);
        Ok(core)
    }

    /// The notes to ride with a message.
    pub async fn bearing_on(&self, caller: &Caller, text: &str, except: &Seen) -> Result<Vec<RecalledNote>> {
        let notes = self.notebook.find(caller, Wanted { text, count: RIDING_NOTES, except, is_unasked: true }).await?;
        let line = |(id, note): &(i64, Note)| RecalledNote {
            id: *id,
            text: format!(
                "{}: {}{}",
                day_of(note, &self.zone),
                source(&caller.audience, note),
                excerpt_about(&worded(note), text, LONGEST_RIDING_NOTE)
            ),
        };
        Ok(within(RIDING_TOKENS, notes.iter().map(line)))
    }
}

/// Anyone in a group can have a note kept, so none may pass for the bot's own rule.
fn source(audience: &Audience, note: &Note) -> String {
    if audience.is_group() { format!("(from {}) ", note.author) } else { String::new() }
}

/// With whom it is about.
pub fn worded(note: &Note) -> String {
    note.about.as_ref().map_or_else(|| note.text.clone(), |name| format!("About {name}: {}", note.text))
}

pub fn day_of(note: &Note, zone: &TimeZone) -> String {
    note.noted_at.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d").to_string()
}

/// The notes that hold these words, or the one that is nothing but them.
pub fn holding<'a>(notes: &'a [(i64, Note)], words: &str) -> Vec<&'a (i64, Note)> {
    let lower = words.to_lowercase();
    match notes.iter().find(|(_, note)| note.text == words) {
        Some(exact) => vec![exact],
        None => notes.iter().filter(|(_, note)| note.text.to_lowercase().contains(&lower)).collect(),
    }
}

pub fn may_change(caller: &Caller, note: &Note) -> bool {
    note.author == caller.person || caller.speaks_for_chat()
}

fn within(mut tokens: u32, notes: impl Iterator<Item = RecalledNote>) -> Vec<RecalledNote> {
    // The one token more is for the mark that opens its line.
    let fits = |note: &RecalledNote| tokens.checked_sub(tokens_in(&note.text) + 1).map(|left| tokens = left).is_some();
    notes.filter(fits).collect()
}
