//! One room's news: with its gaps filled, and without what was said before the bot was invited.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use reqwest::Method;
use serde_json::{Value, json};

use super::api::Api;
use super::decode::{self, Decoder};
use super::room::Room;
use crate::message::{Body, ChatKind, Inbound};
use crate::platform::Fault;
use crate::platform::kit::Loose;

const PAGE: usize = 50;
const MOST_PAGES: usize = 40;

pub fn event_filter(me: &str) -> Value {
    let said = ["m.room.message", "m.room.encrypted", "m.room.redaction", "m.sticker"];
    let state = ["m.room.member", "m.room.name", "m.room.join_rules", "m.room.history_visibility"];
    json!({"types": ([said, state].concat()), "not_senders": [me], "limit": PAGE})
}

pub struct Reader<'a> {
    pub api: &'a Api,
    pub me: &'a str,
    pub rooms: HashMap<String, Room>,
}

impl Api {
    pub async fn join(&self, room: &str) -> Result<(), Fault> {
        self.write(Method::POST, &["rooms", room, "join"], &json!({})).await.map(drop)
    }
}

impl Reader<'_> {
    /// People write as soon as they have invited, and what they wrote before the bot joined may be in no later sync.
    pub async fn invitation(&mut self, id: &str) -> Result<Vec<Inbound>, Fault> {
        self.api.join(id).await?;
        self.rooms.remove(id);
        let (events, is_whole) = self.earlier(id, None, None).await?;
        self.read(id, &events, is_whole).await
    }

    pub async fn timeline(&mut self, id: &str, timeline: &Value, since: &str) -> Result<Vec<Inbound>, Fault> {
        let recent = timeline["events"].items();
        if timeline["limited"] != true || recent.iter().any(|event| self.invites_me(event)) {
            return self.read(id, recent, true).await;
        }
        self.rooms.remove(id);
        let (mut events, is_whole) = self.earlier(id, timeline["prev_batch"].as_str(), Some(since)).await?;
        events.extend_from_slice(recent);
        self.read(id, &events, is_whole).await
    }

    /// Pages back to `until` or to the bot's invitation. Returns the events oldest first, and whether they are all.
    async fn earlier(&self, id: &str, from: Option<&str>, until: Option<&str>) -> Result<(Vec<Value>, bool), Fault> {
        let (filter, limit) = (event_filter(self.me).to_string(), PAGE.to_string());
        let (mut events, mut from, mut is_whole) = (Vec::new(), from.map(str::to_owned), false);
        for _ in 0..MOST_PAGES {
            let query = [
                ("dir", Some("b")),
                ("from", from.as_deref()),
                ("to", until),
                ("limit", Some(&limit)),
                ("filter", Some(&filter)),
            ];
            let page =
                self.api.call(|| self.api.request(Method::GET, &["rooms", id, "messages"]).query(&query)).await?;
            let (chunk, end) = (page["chunk"].items(), page["end"].as_str());
            events.extend_from_slice(chunk);
            is_whole = end.is_none() || end == from.as_deref() || chunk.iter().any(|event| self.invites_me(event));
            if is_whole {
                break;
            }
            from = end.map(str::to_owned);
        }
        events.reverse();
        Ok((events, is_whole))
    }

    fn invites_me(&self, event: &Value) -> bool {
        event["type"] == "m.room.member" && event["state_key"] == self.me && event["content"]["membership"] == "invite"
    }

    async fn read(&mut self, id: &str, events: &[Value], is_whole: bool) -> Result<Vec<Inbound>, Fault> {
        let invitation = events.iter().rposition(|event| self.invites_me(event));
        let events = events.get(invitation.unwrap_or(0)..).unwrap_or_default();
        let room = match self.rooms.entry(id.into()) {
            Entry::Occupied(known) => {
                let room = known.into_mut();
                events.iter().for_each(|event| room.apply(event));
                room
            }
            Entry::Vacant(_) if events.is_empty() => return Ok(Vec::new()),
            Entry::Vacant(unknown) => unknown.insert(Room::fetch(self.api, id).await?),
        };
        let decoder = Decoder { room, me: self.me };
        let too_many = || format!("older messages than the {} that are caught up on", PAGE * MOST_PAGES);
        let mut read = Vec::from_iter((!is_whole).then(|| decode::missed(id, too_many())));
        let joined = invitation.and(events.first()).map(|event| decoder.envelope(event, Body::Joined));
        read.extend(joined.filter(|joined| joined.chat.kind == ChatKind::Group));
        // An account can also be put in a room without an invitation.
        for event in events.iter().filter(|event| event["unsigned"]["membership"] != "leave") {
            let quoted = match decode::replied_to(event) {
                Some(quoted) => self.api.get(&["rooms", id, "event", quoted]).await.ok(),
                None => None,
            };
            read.extend(decoder.event(event, quoted.as_ref()));
        }
        Ok(read)
    }
}
