//! Who is in a room, and whether that makes it a private chat. Matrix itself has only rooms.

use std::collections::HashMap;

use reqwest::Method;
use serde_json::{Value, json};

use super::Matrix;
use super::api::Api;
use crate::platform::Fault;
use crate::platform::kit::Loose;

/// Of the rooms on record for one person, only the newest are tried.
const MOST_TRIED: usize = 3;

#[derive(Default)]
pub struct Room {
    pub id: String,
    pub name: Option<String>,
    /// Those who have left too, so that a group which shrinks stays a group.
    members: HashMap<String, Member>,
    admits_uninvited: bool,
    is_world_readable: bool,
}

struct Member {
    name: Option<String>,
    is_in_or_invited: bool,
}

impl Room {
    pub fn unknown(id: &str) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    pub async fn fetch(api: &Api, id: &str) -> Result<Self, Fault> {
        let mut room = Self::unknown(id);
        api.get(&["rooms", id, "state"]).await?.items().iter().for_each(|event| room.apply(event));
        Ok(room)
    }

    pub fn apply(&mut self, event: &Value) {
        let (Some(key), content) = (event["state_key"].as_str(), &event["content"]) else { return };
        match (event["type"].text(), key) {
            ("m.room.member", _) => {
                let is_in_or_invited = matches!(content["membership"].text(), "join" | "invite");
                let name = content["displayname"].filled().map(str::to_owned);
                self.members.insert(key.into(), Member { name, is_in_or_invited });
            }
            ("m.room.name", "") => self.name = content["name"].filled().map(str::to_owned),
            ("m.room.join_rules", "") => self.admits_uninvited = content["join_rule"] != "invite",
            ("m.room.history_visibility", "") => {
                self.is_world_readable = content["history_visibility"] == "world_readable";
            }
            _ => {}
        }
    }

    pub fn name_of<'a>(&'a self, user: &'a str) -> &'a str {
        self.members.get(user).and_then(|member| member.name.as_deref()).unwrap_or_else(|| local_part(user))
    }

    /// Whether nobody but the bot and this person has been in it, or can get in unasked.
    pub fn is_private_to(&self, user: &str) -> bool {
        self.members.len() == 2 && self.members.contains_key(user) && !self.admits_uninvited && !self.is_world_readable
    }
}

pub fn local_part(user: &str) -> &str {
    user.split(':').next().unwrap_or(user).trim_start_matches('@')
}

impl Matrix {
    /// The homeserver is asked each time, since the sync may be behind or silently dead.
    pub(super) async fn reaches_only(&self, user: &str, room: &str) -> Result<bool, Fault> {
        match Room::fetch(&self.api, room).await {
            Ok(room) => Ok(room.is_private_to(user) && room.members.values().all(|member| member.is_in_or_invited)),
            Err(Fault::Refused(_)) => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    /// One that the account's `m.direct` lists, or else a new one.
    pub(super) async fn private_room(&self, user: &str) -> Result<String, Fault> {
        let _alone = self.opening.lock().await;
        let path = ["user", self.api.me().await?, "account_data", "m.direct"];
        let mut direct = match self.api.get(&path).await {
            Ok(Value::Object(direct)) => direct,
            Ok(_) | Err(Fault::Refused(_)) => Default::default(),
            Err(fault) => return Err(fault),
        };
        let mut rooms = direct.get(user).map(Loose::items).unwrap_or_default().to_vec();
        for room in rooms.iter().rev().take(MOST_TRIED) {
            if self.reaches_only(user, room.text()).await? {
                return Ok(room.text().into());
            }
        }
        // Whoever is invited later cannot read what was said before.
        let history = json!({"type": "m.room.history_visibility", "content": {"history_visibility": "invited"}});
        let new =
            json!({"preset": "trusted_private_chat", "is_direct": true, "invite": [user], "initial_state": [history]});
        let room = self.api.write(Method::POST, &["createRoom"], &new).await?["room_id"].text().to_owned();
        rooms.push(room.as_str().into());
        direct.insert(user.into(), rooms.into());
        self.api.write(Method::PUT, &path, &direct.into()).await?;
        Ok(room)
    }
}
