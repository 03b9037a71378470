//! Notes kept by an MCP server. Invariant: a note is taken only if it comes back under the scope that was asked for,
//! so a server that ignores scopes still shows no audience another's notes.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Server;
use super::content::Content;
use crate::memory::{Edit, Notebook, Wanted};
use crate::message::text::one_line;
use crate::message::{Audience, Caller, InboxId, PersonId, Problem, ProfileName};
use crate::store::{Change, Note, NoteKind, Result, StoreError};

/// A turn goes on without notes rather than wait longer.
const TURN_TIME: Duration = Duration::from_secs(5);
const MOST_FOUND: usize = 200;

pub struct Elsewhere {
    pub server: Arc<Server>,
    pub profile: ProfileName,
}

#[derive(Serialize, Deserialize)]
struct Record {
    scope: String,
    id: i64,
    text: String,
    kind: String,
    about: Option<String>,
    author: PersonId,
    turn: Option<InboxId>,
    noted_at: Timestamp,
}

impl Elsewhere {
    pub const TOOLS: [&str; 4] = ["memory_add", "memory_remove", "memory_list", "memory_search"];

    fn scope(&self, audience: &Audience) -> String {
        format!("{}/{audience}", self.profile)
    }

    async fn call(&self, tool: &str, arguments: Value, limit: Duration) -> Result<Value> {
        let called = async { self.server.connection()?.call(tool, arguments, limit).await }.await;
        match called.map_err(|Problem { cause, .. }| self.failure(&cause))? {
            result if result["isError"] == true => Err(self.failure(&Content::of(&result).texts.join(" "))),
            result => Ok(result),
        }
    }

    async fn notes(&self, tool: &str, arguments: Value, limit: Duration) -> Result<Vec<(i64, Note)>> {
        let scope = arguments["scope"].clone();
        let result = self.call(tool, arguments, limit).await?;
        let in_text = || serde_json::from_str::<Value>(&Content::of(&result).texts.concat()).unwrap_or_default();
        let answer = result.get("structuredContent").filter(|answer| answer["notes"].is_array());
        let answer = answer.cloned().unwrap_or_else(in_text);
        let listed = answer["notes"].as_array().ok_or_else(|| self.failure(&format!("{tool} returned no `notes`")))?;
        let note = |record: &Value| {
            let Record { id, text, kind, about, author, turn, noted_at, .. } = Record::deserialize(record)
                .map_err(|_| self.failure("a note came back with fields missing or changed"))?;
            Ok((id, Note { kind: NoteKind::named(&kind).unwrap_or_default(), about, text, author, turn, noted_at }))
        };
        listed.iter().filter(|record| record["scope"] == scope).map(note).collect()
    }

    async fn listed(&self, audience: &Audience, limit: Duration) -> Result<Vec<(i64, Note)>> {
        let mut notes = self.notes("memory_list", json!({"scope": self.scope(audience)}), limit).await?;
        notes.sort_by_key(|(id, _)| *id);
        Ok(notes)
    }

    /// What the server said goes to the log alone, since members see this error.
    fn failure(&self, why: &str) -> StoreError {
        tracing::warn!("the memory server {} failed: {}", self.server.name, one_line(why, 500));
        StoreError::Elsewhere(self.server.name.clone())
    }
}

#[async_trait]
impl Notebook for Elsewhere {
    async fn all(&self, audience: &Audience) -> Result<Vec<(i64, Note)>> {
        self.listed(audience, self.server.timeout()).await
    }

    async fn foremost(&self, audience: &Audience) -> Result<Vec<(i64, Note)>> {
        let mut notes = self.listed(audience, TURN_TIME).await.unwrap_or_default();
        notes.sort_by_key(|(id, note)| (note.kind != NoteKind::Preference, std::cmp::Reverse(*id)));
        Ok(notes)
    }

    async fn find(&self, caller: &Caller, wanted: Wanted<'_>) -> Result<Vec<(i64, Note)>> {
        let Wanted { text, count, except, is_unasked } = wanted;
        if text.trim().is_empty() {
            return Ok(Vec::new());
        }
        let most = count.saturating_add(except.notes.len()).min(MOST_FOUND);
        let arguments = json!({"scope": self.scope(&caller.audience), "query": text, "limit": most});
        let mut notes = match is_unasked {
            true => self.notes("memory_search", arguments, TURN_TIME).await.unwrap_or_default(),
            false => self.notes("memory_search", arguments, self.server.timeout()).await?,
        };
        notes.retain(|(id, note)| {
            !except.notes.contains(id) && note.turn.is_none_or(|turn| !except.turns.contains(&turn))
        });
        notes.truncate(count);
        Ok(notes)
    }

    /// Additions go first, so that a correction that fails halfway loses nothing.
    async fn edit(&self, audience: &Audience, mut edits: Vec<Edit>) -> Result<Vec<Change>> {
        let (scope, limit, mut changes) = (self.scope(audience), self.server.timeout(), Vec::new());
        edits.sort_by_key(|edit| matches!(edit, Edit::Remove(_)));
        for edit in edits {
            match edit {
                Edit::Add(Note { kind, about, text, author, turn, noted_at }) => {
                    let (scope, id, kind) = (scope.clone(), new_id(), kind.name().to_owned());
                    let record = Record { scope, id, text, kind, about, author, turn, noted_at };
                    self.call("memory_add", json!({"note": record}), limit).await?;
                }
                Edit::Remove(id) => {
                    self.call("memory_remove", json!({"scope": scope, "id": id}), limit).await?;
                    changes.push(Change::RemoveTraces { audience: audience.clone(), note: id });
                }
            }
        }
        Ok(changes)
    }
}

/// The time in milliseconds, and never the same twice. It is far above the ids of the built-in notebook.
fn new_id() -> i64 {
    static LAST: AtomicI64 = AtomicI64::new(0);
    LAST.fetch_max(Timestamp::now().as_millisecond(), Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed)
}
