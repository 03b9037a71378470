//! Finds the chat for a client that sends its whole history each time. A mark is the digest of a history as such a
//! client has it, and the place in a conversation that it stands for.

use rusqlite::params;

use super::chats;
use crate::message::{Audience, Chat, ChatId, ConversationId, Event, InboxId, LaneId, UserId, View};
use crate::store::sql::{Json, Sql};
use crate::store::{Result, Store, conversations, now, sessions};

#[derive(Clone)]
pub struct Continuation {
    pub chat: ChatId,
    /// The client has seen the feed up to here.
    pub seen: i64,
    /// A digest of the client's instructions as the model last had them.
    pub instructions: Option<String>,
}

struct Mark {
    chat: ChatId,
    seen: i64,
    instructions: Option<String>,
    /// The log's last entry, if it had one.
    place: Option<(ConversationId, i64)>,
}

impl Store {
    /// `past` is each message with the digest of all up to it. The chat that ends in it goes on. Otherwise `fresh` is
    /// made, as a fork at the last mark, with what follows that added to its log.
    pub async fn continue_web_chat(
        &self,
        holder: &UserId,
        audience: &Audience,
        past: Vec<(String, Event)>,
        fresh: Chat,
    ) -> Result<Continuation> {
        let (holder, audience) = (holder.clone(), audience.clone());
        self.write(move |sql| {
            let mut marks = past
                .iter()
                .enumerate()
                .rev()
                .map(|(at, (digest, _))| Ok(find(sql, &holder, digest)?.map(|mark| (at + 1, digest, mark))));
            let found = marks.find_map(Result::<_>::transpose).transpose()?;
            let (known, instructions) = match found {
                Some((known, digest, mark)) if known == past.len() && take_tip(sql, &mark.chat, digest)? => {
                    return Ok(Continuation { chat: mark.chat, seen: mark.seen, instructions: mark.instructions });
                }
                Some((known, _, mark)) => {
                    fork(sql, &holder, &audience, &mark, &fresh)?;
                    (known, mark.instructions)
                }
                None => {
                    chats::add(sql, &holder, &fresh.id, None)?;
                    chats::add_lane(sql, &audience, &fresh)?;
                    (0, None)
                }
            };
            import(sql, &audience, &fresh, past.get(known..).unwrap_or_default())?;
            let seen = chats::find(sql, &holder, &fresh.id)?.map_or(0, |chat| chat.last_event);
            Ok(Continuation { chat: fresh.id, seen, instructions })
        })
        .await
    }

    pub async fn mark_web_chat(&self, lane: LaneId, digest: String, at: Continuation) -> Result<()> {
        self.write(move |sql| {
            sql.run(
                "INSERT INTO web_marks (digest, chat, seen, instructions, entry) VALUES ($1, $2, $3, $4,
                    (SELECT id FROM events WHERE conversation = (SELECT conversation FROM lanes WHERE id = $5)
                     ORDER BY seq DESC LIMIT 1))
                 ON CONFLICT (digest) DO UPDATE SET chat = $2, seen = $3, instructions = $4, entry = excluded.entry",
                params![digest, at.chat, at.seen, at.instructions, lane],
            )?;
            sql.run("UPDATE web_chats SET tip = $2 WHERE id = $1", params![at.chat, digest]).map(drop)
        })
        .await
    }
}

fn find(sql: &Sql, holder: &UserId, digest: &str) -> Result<Option<Mark>> {
    sql.first(
        "SELECT chat, seen, instructions, conversation, seq FROM web_marks m JOIN web_chats c ON c.id = m.chat
         LEFT JOIN events e ON e.id = m.entry WHERE digest = $1 AND holder = $2",
        params![digest, holder],
        |row| {
            let place = row.get::<_, Option<_>>(3)?.zip(row.get(4)?);
            Ok(Mark { chat: row.get(0)?, seen: row.get(1)?, instructions: row.get(2)?, place })
        },
    )
}

/// Of two requests that go on from one history, only the first gets the chat.
fn take_tip(sql: &Sql, chat: &ChatId, digest: &str) -> Result<bool> {
    Ok(sql.run("UPDATE web_chats SET tip = NULL WHERE id = $1 AND tip = $2", params![chat, digest])? > 0)
}

fn fork(sql: &Sql, holder: &UserId, audience: &Audience, mark: &Mark, to: &Chat) -> Result<()> {
    let original = chats::find(sql, holder, &mark.chat)?.ok_or(rusqlite::Error::QueryReturnedNoRows)?;
    let lane = chats::copy(sql, holder, audience, &original, mark.seen, to)?;
    let Some((from, seq)) = mark.place else { return Ok(()) };
    sessions::branch(sql, &lane, from)?;
    let copy = chats::conversation_of(sql, &lane)?.ok_or(rusqlite::Error::QueryReturnedNoRows)?;
    let (view, _) = sessions::view_and_next_seq(sql, copy)?;
    if view.from > seq + 1 {
        // The summary tells of what came after the mark.
        conversations::set_view(sql, copy, &View { from: 0, summary: None, ..view })?;
    }
    sessions::rewind(sql, copy, seq + 1).map(drop)
}

/// As copies, so that a client's account of the past never turns up in a search. No message is their turn.
fn import(sql: &Sql, audience: &Audience, chat: &Chat, past: &[(String, Event)]) -> Result<()> {
    if past.is_empty() {
        return Ok(());
    }
    let lane = LaneId::at(&chat.platform, &chat.id, None);
    let conversation =
        chats::conversation_of(sql, &lane)?.map_or_else(|| conversations::begin(sql, &lane, audience), Ok)?;
    let (_, next) = sessions::view_and_next_seq(sql, conversation)?;
    let mut turn = InboxId(-next);
    for (seq, (_, event)) in (next..).zip(past) {
        if let Event::Said(_) = event {
            turn = InboxId(-seq);
        }
        sql.run(
            "INSERT INTO events (conversation, seq, turn, at, body, is_copy) VALUES ($1, $2, $3, $4, $5, TRUE)",
            params![conversation, seq, turn, now(), Json(event)],
        )?;
    }
    Ok(())
}
