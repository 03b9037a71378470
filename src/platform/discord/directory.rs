//! What is known of channels and roles. A resumed session is told of none, so what is missing is asked for, once.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::Value;

use super::api::Api;
use crate::message::ChatKind;
use crate::platform::Fault;
use crate::platform::kit::Loose;

const DIRECT: u64 = 1;
/// A private thread has members of its own, so it is a group of its own.
const OPEN_THREADS: [u64; 2] = [10, 11];
/// Strangers can open channels without end. Past this many entries, a map starts afresh.
const MOST_KNOWN: usize = 20_000;

#[derive(Clone)]
pub struct Channel {
    pub id: String,
    pub kind: ChatKind,
    /// The person, the channel itself, or a thread's parent.
    pub chat: String,
    pub name: Option<String>,
}

#[derive(Clone)]
pub struct Role {
    pub name: String,
    /// Each bot has a role of its own name, which people pick in its place by mistake.
    pub bot: Option<String>,
}

#[derive(Default)]
pub struct Directory {
    channels: Mutex<HashMap<String, Channel>>,
    /// Each person's channel.
    direct: Mutex<HashMap<String, String>>,
    roles: Mutex<HashMap<String, Role>>,
}

impl Channel {
    pub fn thread(&self) -> Option<&str> {
        (self.kind == ChatKind::Group && self.chat != self.id).then_some(self.id.as_str())
    }
}

impl Directory {
    pub fn learn(&self, wire: &Value) -> Option<Channel> {
        let (id, kind) = (wire["id"].filled()?, wire["type"].as_u64()?);
        if kind == DIRECT {
            return Some(self.learn_direct(id, wire["recipients"][0]["id"].filled()?));
        }
        let chat = if OPEN_THREADS.contains(&kind) { wire["parent_id"].filled()? } else { id };
        let name = wire["name"].filled().map(|name| format!("#{name}"));
        let channel = Channel { id: id.into(), kind: ChatKind::Group, chat: chat.into(), name };
        keep(&self.channels, id, channel.clone());
        Some(channel)
    }

    pub fn learn_direct(&self, id: &str, person: &str) -> Channel {
        let channel = Channel { id: id.into(), kind: ChatKind::Private, chat: person.into(), name: None };
        keep(&self.channels, id, channel.clone());
        keep(&self.direct, person, id.into());
        channel
    }

    /// None for one that Discord does not show the bot.
    pub async fn channel(&self, api: &Api, id: &str) -> Result<Option<Channel>, Fault> {
        let known = self.channels.lock().get(id).cloned();
        match known {
            Some(channel) => Ok(Some(channel)),
            None => Ok(self.learn(&unless_refused(api.get(&["channels", id]).await)?)),
        }
    }

    pub fn name(&self, channel: &str) -> Option<String> {
        self.channels.lock().get(channel)?.name.clone()
    }

    pub fn direct(&self, person: &str) -> Option<String> {
        self.direct.lock().get(person).cloned()
    }

    pub fn role(&self, id: &str) -> Option<Role> {
        self.roles.lock().get(id).cloned()
    }

    pub fn learn_roles(&self, roles: &Value) {
        for wire in roles.items() {
            let (id, name) = (wire["id"].as_str().unwrap_or_default(), wire["name"].as_str().unwrap_or_default());
            keep(&self.roles, id, Role { name: name.into(), bot: wire["tags"]["bot_id"].filled().map(str::to_owned) });
        }
    }

    /// Makes known the roles that a message mentions.
    pub async fn look_up_roles(&self, api: &Api, message: &Value) -> Result<(), Fault> {
        let is_new =
            message["mention_roles"].items().iter().filter_map(Loose::filled).any(|id| self.role(id).is_none());
        if let Some(guild) = message["guild_id"].filled().filter(|_| is_new) {
            self.learn_roles(&unless_refused(api.get(&["guilds", guild, "roles"]).await)?);
        }
        Ok(())
    }
}

/// Asking again would not help, so it reads as null.
pub fn unless_refused(answer: Result<Value, Fault>) -> Result<Value, Fault> {
    if matches!(answer, Err(Fault::Refused(_))) { Ok(Value::Null) } else { answer }
}

fn keep<T>(map: &Mutex<HashMap<String, T>>, id: &str, value: T) {
    let mut map = map.lock();
    if map.len() >= MOST_KNOWN {
        map.clear();
    }
    map.insert(id.to_owned(), value);
}
