//! Hermes's messages as our events, a batch at a time.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::sessions::{Past, Place};
use crate::config::mask;
use crate::conversation::{display_name, local_time};
use crate::daemon::Parts;
use crate::import::Progress;
use crate::import::carry::Move;
use crate::memory;
use crate::message::*;
use crate::platform::terminal;
use crate::store::{Change, Corpus, HermesMessage, PastEntry, Stretch};

/// Added to a message's id there, it gives one that keeps the order and that no inbox row has.
const FIRST_ID: i64 = -(1 << 40);
const BATCH_ROWS: usize = 4000;
const BATCH_BYTES: usize = 4 << 20;
const INDEX_BATCH: u32 = 1000;
/// Of each other member's history of a group.
const REMARKS_KEPT: usize = 10;

pub async fn carry(
    moving: &mut Move<'_>,
    sessions: Vec<Past>,
    owner: &Audience,
    parts: &Parts,
    progress: Progress<'_>,
) -> Result<(), Problem> {
    let total = sessions.iter().map(|past| past.rows.count as u64).sum();
    // The one that was last active goes on. The sessions come in that order.
    let current =
        sessions.iter().filter(|past| past.is_current).filter_map(|past| Some((lane_of(past.chat()?), &past.rows.id)));
    let current: HashMap<_, _> = current.collect();
    let mut reader = Reader { zone: &parts.memory.zone, turn: None, skipped: BTreeMap::new(), spoken: 0 };
    let (mut batch, mut rows, mut bytes, mut done) = (Vec::new(), 0, 0, 0);
    for past in &sessions {
        let key = moving.key("session", &past.rows.id);
        let earlier = moving.store.imported_through(&key).await?;
        let (mut through, mut blank) = (earlier.unwrap_or(0), stretch(past, key, owner, parts).await?);
        blank.is_current = current.get(&blank.lane) == Some(&&past.rows.id);
        reader.turn = None;
        let (mut remarks, mut is_empty) = (Vec::new(), true);
        while through < past.rows.last {
            let page = past.rows.database.hermes_messages(&past.rows.id, through)?;
            through = page.last().map_or(past.rows.last, |last| last.id);
            (rows, bytes) = (rows + page.len(), bytes + page.iter().map(HermesMessage::size).sum::<usize>());
            let entries = Vec::from_iter(page.into_iter().flat_map(|message| reader.entries(message, past)));
            moving.count(
                "messages",
                entries.iter().filter(|entry| !matches!(entry.event, Event::Note(_))).count() as u64,
            );
            is_empty &= entries.is_empty();
            if past.is_current && !blank.is_current && past.speaker.is_some() {
                remarks.extend(entries.iter().filter_map(remark));
                remarks.drain(..remarks.len().saturating_sub(REMARKS_KEPT));
            }
            batch.push(Stretch { through, entries, ..blank.clone() });
            if rows >= BATCH_ROWS || bytes >= BATCH_BYTES {
                moving.store.import_stretches(std::mem::take(&mut batch)).await?;
                (done, rows, bytes) = (done + rows as u64, 0, 0);
                progress("messages", done, total);
            }
        }
        moving.count("conversations", (earlier.is_none() && !is_empty).into());
        if !remarks.is_empty() {
            let overhear = |remark| Change::Overhear { lane: blank.lane.clone(), remark, keep: 50 };
            let key = format!("{}:remarks:{through}", blank.key);
            moving.store.import_once(key, remarks.into_iter().map(overhear).collect()).await?;
        }
    }
    moving.store.import_stretches(batch).await?;
    for ((what, why), count) in reader.skipped {
        moving.report.left.add(format!("{what} ({count})"), why);
    }
    let mut indexed = 0;
    while let count @ 1.. = memory::index_some(&moving.store, Corpus::History, None, INDEX_BATCH).await? {
        indexed += count as u64;
        progress("indexed", indexed, reader.spoken.max(indexed));
    }
    Ok(())
}

fn lane_of(Recipient { chat, thread, .. }: &Recipient) -> LaneId {
    LaneId::at(&chat.platform, &chat.id, thread.as_ref())
}

async fn stretch(past: &Past, key: String, owner: &Audience, parts: &Parts) -> Result<Stretch, Problem> {
    let (lane, place, among) = match &past.place {
        Place::Chat(place) => (lane_of(place), Some(place.clone()), Some(place)),
        Place::Terminal => (LaneId::new(format!("{}:hermes", terminal::NAME)), None, None),
        Place::Job(id, origin) => (JobId::new(format!("hermes-{id}")).lane(), None, origin.as_ref()),
    };
    let audience = match among {
        Some(place) => parts.jobs.audience_at(place).await?,
        None => owner.clone(),
    };
    let (person, title) = (past.person.clone(), past.rows.title.clone());
    Ok(Stretch { key, through: 0, lane, audience, place, person, title, is_current: false, entries: Vec::new() })
}

/// A group has one conversation here, which is told what its other members were saying.
fn remark(PastEntry { event, is_summarised, .. }: &PastEntry) -> Option<Remark> {
    let Event::Said(Said { message, speaker, text, .. }) = event else { return None };
    (!is_summarised).then(|| Remark {
        message: *message,
        speaker: speaker.clone().unwrap_or_default(),
        text: text.clone(),
    })
}

struct Reader<'a> {
    zone: &'a TimeZone,
    /// None until something that is replayed has been said.
    turn: Option<InboxId>,
    skipped: BTreeMap<(&'static str, &'static str), u64>,
    spoken: u64,
}

impl Reader<'_> {
    fn entries(&mut self, message: HermesMessage, past: &Past) -> Vec<PastEntry> {
        let (id, is_summarised) = (InboxId(FIRST_ID + message.id), !message.is_active);
        let at = Timestamp::from_millisecond((message.seconds * 1000.0) as i64).unwrap_or_default();
        if is_summarised && !message.is_compacted {
            self.skip("messages", "they were taken back with /undo");
            return Vec::new();
        }
        let Some(event) = self.event(message, id, at, past) else { return Vec::new() };
        let is_said = matches!(event, Event::Said(_));
        // Some providers refuse a history that opens with their own words.
        let opening = (!is_said && !is_summarised && self.turn.is_none())
            .then(|| Event::Note("The conversation goes on.".into()));
        let turn = self.turn.filter(|_| !is_said).unwrap_or(id);
        self.turn = (!is_summarised).then_some(turn);
        opening.into_iter().chain([event]).map(|event| PastEntry { turn, at, event, is_summarised }).collect()
    }

    fn event(&mut self, message: HermesMessage, id: InboxId, at: Timestamp, past: &Past) -> Option<Event> {
        let text = self.text_of(&message.content);
        self.spoken += u64::from(!text.is_empty() && message.role != "tool");
        match message.role.as_str() {
            "user" => {
                let is_in_group = past.chat().is_some_and(|place| place.chat.kind == ChatKind::Group);
                let named = text.strip_prefix('[').and_then(|rest| rest.split_once("] "));
                let (speaker, text) = match (&past.speaker, named) {
                    (None, Some((name, text))) if is_in_group => (Some(name), text),
                    (speaker, _) => (speaker.as_deref().or(is_in_group.then_some("someone")), text.as_str()),
                };
                let (speaker, text, local_time) = (speaker.map(display_name), text.into(), local_time(at, self.zone));
                let (quote, images, notes) = Default::default();
                Some(Event::Said(Said { message: id, local_time, speaker, quote, text, images, notes }))
            }
            "assistant" => {
                let calls = message.tool_calls.and_then(|calls| serde_json::from_str::<Vec<Value>>(&mask(&calls)).ok());
                let calls = Vec::from_iter(calls.iter().flatten().filter_map(call));
                (!text.is_empty() || !calls.is_empty())
                    .then(|| Event::Replied(Reply { text, calls, ..Reply::default() }))
            }
            "tool" => {
                let (call_id, name) = (message.tool_call_id.unwrap_or_default(), message.tool_name.unwrap_or_default());
                Some(Event::ToolAnswered(ToolResult { call_id, name, text, is_error: false, inner: Vec::new() }))
            }
            "session_meta" => None,
            _ => {
                self.skip("system messages", "they instructed Hermes, and talaria has a prompt of its own");
                None
            }
        }
    }

    fn text_of(&mut self, content: &str) -> String {
        let Some(json) = content.strip_prefix("\0json:") else { return mask(content).into_owned() };
        let parts: Vec<Value> = serde_json::from_str(json).unwrap_or_else(|_| vec![json.into()]);
        let texts = parts.iter().map(|part| {
            part.as_str().or(part["text"].as_str()).unwrap_or_else(|| {
                self.skip("images and other media", "only the text of history is carried");
                "[An attachment, which was not kept.]"
            })
        });
        mask(&Vec::from_iter(texts).join("\n")).into_owned()
    }

    fn skip(&mut self, what: &'static str, why: &'static str) {
        *self.skipped.entry((what, why)).or_default() += 1;
    }
}

fn call(call: &Value) -> Option<ToolCall> {
    let written = &call["function"]["arguments"];
    let arguments = written.as_str().map_or_else(|| serde_json::from_value(written.clone()), serde_json::from_str);
    Some(ToolCall {
        id: call["id"].as_str()?.to_owned(),
        name: call["function"]["name"].as_str()?.to_owned(),
        arguments: Value::Object(arguments.unwrap_or_default()).to_string(),
        flaw: None,
    })
}
