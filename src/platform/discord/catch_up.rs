//! What was written between two sessions, which only the channels' history holds.
//!
//! Discord's ids grow with time, so one id says how far the bot has heard in every channel. What is still to be read is
//! stored with the session, so that a crash while catching up loses nothing.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::message::Cursors;
use crate::platform::kit::Loose;

const EPOCH_MILLISECONDS: i64 = 1_420_070_400_000;
const TIME_SHIFT: u32 = 22;
/// Events of different channels may arrive this far out of order.
const SLACK: u64 = 5000 << TIME_SHIFT;
const FURTHEST_BACK: SignedDuration = SignedDuration::from_hours(24);
/// Discord lists no private channels for a bot, and each costs a request.
const PRIVATE_CHANNELS: usize = 200;

const HEARD: &str = "heard";
const BACKLOG: &str = "backlog";
const PRIVATE: &str = "private:";

pub struct CatchUp {
    heard: u64,
    /// Each with its latest message.
    private: BTreeMap<String, u64>,
    backlog: Backlog,
    changes: Cursors,
}

/// Each with the id after which it is unread.
#[derive(Default, Serialize, Deserialize)]
struct Backlog {
    /// Those whose channels have yet to be listed.
    servers: BTreeMap<String, u64>,
    channels: BTreeMap<String, u64>,
}

pub fn number(id: &Value) -> Option<u64> {
    id.as_str()?.parse().ok()
}

pub fn time_of(id: &Value) -> Option<Timestamp> {
    Timestamp::from_millisecond((number(id)? >> TIME_SHIFT).cast_signed() + EPOCH_MILLISECONDS).ok()
}

fn id_at(time: Timestamp) -> u64 {
    u64::try_from(time.as_millisecond() - EPOCH_MILLISECONDS).unwrap_or_default() << TIME_SHIFT
}

impl CatchUp {
    /// On a first start, all before now counts as heard.
    pub fn new(cursors: &Cursors) -> Self {
        let heard = cursors.get(HEARD).and_then(|id| id.parse().ok()).unwrap_or_else(|| id_at(Timestamp::now()));
        let private =
            cursors.iter().filter_map(|(name, id)| Some((name.strip_prefix(PRIVATE)?.to_owned(), id.parse().ok()?)));
        let backlog = cursors.get(BACKLOG).and_then(|stored| serde_json::from_str(stored).ok()).unwrap_or_default();
        Self { heard, private: private.collect(), backlog, changes: Cursors::from([(HEARD.into(), heard.to_string())]) }
    }

    /// For a message that came through the gateway.
    pub fn hear(&mut self, message: &Value) {
        let Some((id, channel)) = number(&message["id"]).zip(message["channel_id"].filled()) else { return };
        self.heard = self.heard.max(id.saturating_sub(SLACK));
        self.changes.insert(HEARD.into(), self.heard.to_string());
        if message["guild_id"].is_null() {
            self.changes.insert(format!("{PRIVATE}{channel}"), id.to_string());
        }
    }

    pub fn begin_session(&mut self, ready: &Value) {
        let mut private = Vec::from_iter(std::mem::take(&mut self.private));
        private.sort_by_key(|(_, latest)| std::cmp::Reverse(*latest));
        for (channel, latest) in private.into_iter().take(PRIVATE_CHANNELS) {
            self.backlog.channels.entry(channel).or_insert(latest.max(self.heard));
        }
        ready["guilds"].items().iter().for_each(|server| self.lose_server(server));
        self.note_backlog();
    }

    /// For one that is out of reach until its `GUILD_CREATE`.
    pub fn lose_server(&mut self, server: &Value) {
        if let Some(id) = server["id"].filled().filter(|_| server["unavailable"] == true) {
            self.backlog.servers.entry(id.into()).or_insert(self.heard);
            self.note_backlog();
        }
    }

    pub fn find_server(&mut self, server: &Value) {
        let id = server["id"].filled().filter(|_| server["unavailable"] != true);
        let Some(heard) = id.and_then(|id| self.backlog.servers.remove(id)) else { return };
        for channel in server["channels"].items().iter().chain(server["threads"].items()) {
            if let Some(id) = channel["id"].filled().filter(|_| number(&channel["last_message_id"]) > Some(heard)) {
                self.backlog.channels.entry(id.into()).or_insert(heard);
            }
        }
        self.note_backlog();
    }

    pub fn unread(&self) -> Option<(String, u64)> {
        let (channel, after) = self.backlog.channels.first_key_value()?;
        Some((channel.clone(), id_at(Timestamp::now() - FURTHEST_BACK).max(*after)))
    }

    /// None says that the channel is read to its end.
    pub fn has_read(&mut self, channel: String, up_to: Option<u64>) {
        match up_to {
            Some(id) => self.backlog.channels.insert(channel, id),
            None => self.backlog.channels.remove(&channel),
        };
        self.note_backlog();
    }

    /// To be stored once the messages are.
    pub fn changes(&mut self) -> Cursors {
        std::mem::take(&mut self.changes)
    }

    fn note_backlog(&mut self) {
        self.changes.insert(BACKLOG.into(), json!(self.backlog).to_string());
    }
}
