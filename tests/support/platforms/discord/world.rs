//! Who and what there is on the stand-in.

use super::*;

#[derive(Default)]
pub struct World {
    pub lacks_content_intent: bool,
    pub lacks_history: bool,
    pub commands: Value,
    /// The bot's answers to interactions.
    pub receipts: Vec<Value>,
    /// How many pages of history it serves before an outage.
    pub pages_left: Option<usize>,
    pub(super) is_revoked: bool,
    pub(super) throttles: bool,
    pub(super) loses_receipt: bool,
    pub(super) last_id: u64,
    pub(super) channels: HashMap<String, Value>,
    pub(super) messages: BTreeMap<u64, Value>,
    pub(super) seen: Vec<(Place, Seen)>,
    pub(super) nonces: HashMap<String, Value>,
    pub(super) files: HashMap<String, Vec<u8>>,
    pub(super) typing: Vec<Place>,
}

pub fn user(who: Who) -> Value {
    let (id, name) = (format!("30000000000000000{}", who as u8), who.name());
    json!({"id": id, "username": format!("user{}", who as u8), "global_name": name, "discriminator": "0", "avatar": null})
}

pub(super) fn bot() -> Value {
    json!({"id": BOT, "username": "Talaria", "discriminator": "0", "avatar": null, "bot": true})
}

pub(super) fn roles() -> Value {
    json!([{"id": BOT_ROLE, "name": "Talaria", "managed": true, "tags": {"bot_id": BOT}}])
}

pub fn channel_of(place: Place) -> String {
    match place {
        Place::Private(who) => format!("40000000000000000{}", who as u8),
        Place::Group => CHANNEL.into(),
    }
}

pub(super) const PEOPLE: [Who; 3] = [Who::Olga, Who::Ana, Who::Stranger];

pub(super) fn place_of(channel: &str) -> Place {
    PEOPLE.map(Place::Private).into_iter().find(|place| channel_of(*place) == channel).unwrap_or(Place::Group)
}

impl World {
    pub(super) fn next_id(&mut self) -> u64 {
        let now = (jiff::Timestamp::now().as_millisecond() - 1_420_070_400_000).cast_unsigned() << 22;
        self.last_id = now.max(self.last_id) + 1;
        self.last_id
    }

    /// As the REST API shows it.
    pub(super) fn add(&mut self, channel: &str, author: Value, fields: Value) -> Value {
        let id = self.next_id();
        let mut message = json!({
            "id": id.to_string(), "channel_id": channel, "author": author, "type": 0, "content": "", "mentions": [],
            "mention_roles": [], "attachments": [], "embeds": [], "timestamp": jiff::Timestamp::now().strftime("%FT%T%.6f+00:00").to_string(),
            "edited_timestamp": null, "tts": false, "pinned": false, "mention_everyone": false,
        });
        crate::support::merge(&mut message, fields);
        self.channels.get_mut(channel).unwrap()["last_message_id"] = message["id"].clone();
        self.messages.insert(id, message.clone());
        message
    }
}
