//! Forgetting all of an audience, or all of one person within it. Notes are the notebook's to remove.
//! Conversations keep their rows and their numbering, since a turn in another lane may be about to append to one.

use std::collections::HashSet;

use rusqlite::params;

use super::sql::{Json, Sql, json};
use super::{Result, Store, conversations};
use crate::message::{Audience, ConversationId, Event, InboxId, LaneId, PersonId, View};

const ERASED: &str = "Erased on request.";
const OUTDATED: &str = "This result was cleared, since something has been changed or erased. Ask again if you need it.";
const BLANKED_AT_ONCE: usize = 50;
const CONVERSATIONS: &str = "SELECT id FROM conversations WHERE audience = $1";
/// A person's messages that were undone or recalled. Their answers and files may remain.
const WITHDRAWN: &str = "SELECT id FROM inbox WHERE platform || ':' || sender = $2
    AND lane IN (SELECT id FROM lanes WHERE audience = $1) AND turn IS NOT NULL
    AND id NOT IN (SELECT message FROM history WHERE audience = $1 AND person = $2)";

impl Store {
    pub async fn lanes_of(&self, audience: &Audience) -> Result<Vec<LaneId>> {
        let audience = audience.clone();
        self.read(move |sql| sql.all("SELECT id FROM lanes WHERE audience = $1", params![audience], |row| row.get(0)))
            .await
    }

    /// Empties the texts that an erasure is about to delete. Taking them out of the index is the slow part, and done
    /// in batches it holds up no other chat.
    pub async fn blank_history(&self, audience: &Audience, only: Option<&PersonId>) -> Result<()> {
        let (audience, only) = (audience.clone(), only.cloned());
        let select = "SELECT id FROM history WHERE audience = $1 AND ($2 IS NULL OR person = $2) AND is_indexed = 1";
        let ids: Vec<i64> =
            self.read_aside(move |sql| sql.all(select, params![audience, only], |row| row.get(0))).await?;
        for batch in ids.chunks(BLANKED_AT_ONCE).map(<[i64]>::to_vec) {
            let blank = "UPDATE history SET text = '' WHERE id IN (SELECT value FROM json_each($1))";
            self.write(move |sql| sql.run(blank, params![Json(batch)])).await?;
        }
        Ok(())
    }

    pub async fn has_heard(&self, audience: &Audience, person: &PersonId) -> Result<bool> {
        let (audience, person) = (audience.clone(), person.clone());
        let select = "SELECT 1 FROM history WHERE audience = $1 AND person = $2 LIMIT 1";
        self.read_aside(move |sql| Ok(sql.first(select, params![audience, person], |_| Ok(()))?.is_some())).await
    }

    /// A person's messages that may have saved attachments.
    pub async fn messages_with_files(&self, audience: &Audience, person: &PersonId) -> Result<Vec<InboxId>> {
        let (audience, person) = (audience.clone(), person.clone());
        let select = format!(
            "SELECT message FROM history WHERE audience = $1 AND person = $2 AND text LIKE '%attachments/%'
             UNION {WITHDRAWN}"
        );
        self.read_aside(move |sql| sql.all(&select, params![audience, person], |row| row.get(0))).await
    }
}

pub fn erase_audience(sql: &Sql, audience: &Audience) -> Result<usize> {
    super::web::erase(sql, audience)?;
    [
        &format!("DELETE FROM events WHERE conversation IN ({CONVERSATIONS})"),
        "DELETE FROM history WHERE audience = $1",
        "DELETE FROM asides WHERE audience = $1",
        "UPDATE jobs SET result = NULL, script_output = NULL WHERE audience = $1",
        "DELETE FROM overheard WHERE lane IN (SELECT id FROM lanes WHERE audience = $1)",
        "UPDATE decisions SET arguments = '{}', reason = '', diff = NULL, stands = 0 WHERE chat = $1",
        "UPDATE conversations SET title = NULL, prompt = NULL, todos = '[]', view = '{}' WHERE audience = $1",
        "UPDATE lanes SET conversation = NULL WHERE audience = $1",
    ]
    .iter()
    .map(|statement| sql.run(statement, params![audience]))
    .sum()
}

/// Clears what searches have found, or only those made since a message arrived. Returns the entries that it changed.
/// Results are clipped and reflowed, so looking in them for the withdrawn text would miss some.
pub fn blank_searches(sql: &Sql, audience: &Audience, since: Option<InboxId>) -> Result<Vec<(ConversationId, i64)>> {
    let select = "SELECT c.id, e.seq, e.body FROM conversations c CROSS JOIN events e
        WHERE c.audience = $1 AND e.conversation = c.id
            AND e.seq > CASE WHEN $2 IS NULL THEN 0 ELSE COALESCE((SELECT seq FROM events WHERE conversation = c.id
                AND at < (SELECT received_at FROM inbox WHERE id = $2) ORDER BY seq DESC LIMIT 1), 0) END
            AND e.body LIKE '{\"tool_answered\"%' AND e.body -> 'tool_answered' ->> 'name' = $3";
    let mut changed = Vec::new();
    for tool in ["session_search", "read_result"] {
        let results: Vec<(ConversationId, i64, Event)> =
            sql.all(select, params![audience, since, tool], |row| Ok((row.get(0)?, row.get(1)?, json(row, 2)?)))?;
        let mut were_set_aside = false;
        for (conversation, seq, mut event) in results {
            let Event::ToolAnswered(result) = &mut event else { continue };
            if [OUTDATED, ERASED].contains(&result.text.as_str()) {
                were_set_aside |= result.text == ERASED;
                continue;
            }
            result.text = OUTDATED.into();
            let update = "UPDATE events SET body = $3 WHERE conversation = $1 AND seq = $2";
            sql.run(update, params![conversation, seq, Json(event)])?;
            let aside = format!("r{}-{seq}", conversation.0);
            were_set_aside |=
                sql.run("DELETE FROM asides WHERE audience = $1 AND name = $2", params![audience, aside])? > 0;
            changed.push((conversation, seq));
        }
        // Only then can pages of them have been read back.
        if !were_set_aside {
            break;
        }
    }
    Ok(changed)
}

/// What one person has said in an audience, and under which names.
struct Traces {
    messages: HashSet<InboxId>,
    names: HashSet<String>,
}

pub fn erase_person(sql: &Sql, audience: &Audience, person: &PersonId) -> Result<usize> {
    let whose = params![audience, person];
    let select = format!(
        "SELECT message, speaker FROM history WHERE audience = $1 AND person = $2
         UNION ALL SELECT id, NULL FROM ({WITHDRAWN}) AS withdrawn"
    );
    let said: Vec<(InboxId, Option<String>)> = sql.all(&select, whose, |row| row.try_into())?;
    let (messages, names): (_, Vec<_>) = said.into_iter().unzip();
    let traces = Traces { messages, names: names.into_iter().flatten().collect() };
    for conversation in sql.all(CONVERSATIONS, params![audience], |row| row.get(0))? {
        erase_from(sql, audience, conversation, &traces)?;
    }
    for (conversation, _) in blank_searches(sql, audience, None)? {
        super::amendments::mark_rewritten(sql, conversation, None)?;
    }
    sql.run(
        "DELETE FROM overheard WHERE message IN (SELECT value FROM json_each($1))",
        params![Json(&traces.messages)],
    )?;
    // An attachment's text is set aside as `a12` or `a12.1`, after its message.
    sql.run(
        "DELETE FROM asides WHERE audience = $1 AND name LIKE 'a%'
         AND CAST(substr(name, 2) AS INTEGER) IN (SELECT value FROM json_each($2))",
        params![audience, Json(&traces.messages)],
    )?;
    sql.run("DELETE FROM history WHERE audience = $1 AND person = $2", whose)?;
    sql.run(
        "UPDATE decisions SET arguments = '{}', reason = '', diff = NULL, stands = 0 WHERE chat = $1 AND person = $2",
        whose,
    )?;
    conversations::drop_prompts(sql, audience)
}

fn erase_from(sql: &Sql, audience: &Audience, conversation: ConversationId, traces: &Traces) -> Result<()> {
    let select = "SELECT seq, turn, body FROM events WHERE conversation = $1 ORDER BY seq DESC";
    let events: Vec<(i64, InboxId, Event)> =
        sql.all(select, params![conversation], |row| Ok((row.get(0)?, row.get(1)?, json(row, 2)?)))?;
    let (last, mut earliest_change) = (events.first().map(|(seq, ..)| *seq), None);
    for (seq, turn, event) in events {
        let left = traces.taken_from(turn, event.clone());
        match left.or_else(|| (Some(seq) == last).then(|| Event::Note(ERASED.into()))) {
            Some(left) if left == event => continue,
            Some(left) => sql.run(
                "UPDATE events SET body = $3 WHERE conversation = $1 AND seq = $2",
                params![conversation, seq, Json(left)],
            ),
            None => sql.run("DELETE FROM events WHERE conversation = $1 AND seq = $2", params![conversation, seq]),
        }?;
        let aside = format!("r{}-{seq}", conversation.0);
        sql.run("DELETE FROM asides WHERE audience = $1 AND name = $2", params![audience, aside])?;
        earliest_change = Some(seq);
    }
    if let Some(earliest) = earliest_change {
        let view: View =
            sql.one("SELECT view FROM conversations WHERE id = $1", params![conversation], |row| json(row, 0))?;
        let summary = view.summary.clone().filter(|_| earliest >= view.from);
        conversations::set_view(sql, conversation, &View { summary, ..view })?;
        conversations::set_todos(sql, conversation, &serde_json::json!([]))?;
    }
    Ok(())
}

impl Traces {
    /// What is left of an event without them.
    fn taken_from(&self, turn: InboxId, mut event: Event) -> Option<Event> {
        match &mut event {
            Event::Overheard(remarks) => {
                remarks.retain(|remark| !self.messages.contains(&remark.message));
                if remarks.is_empty() {
                    return None;
                }
            }
            _ if self.messages.contains(&turn) => return None,
            Event::Said(said) => drop(said.quote.take_if(|quote| self.names.contains(&quote.speaker))),
            // Someone else's search may have found their words.
            Event::ToolAnswered(result)
                if result.name == "session_search" && self.names.iter().any(|name| result.text.contains(name)) =>
            {
                result.text = ERASED.into();
            }
            _ => {}
        }
        Some(event)
    }
}
