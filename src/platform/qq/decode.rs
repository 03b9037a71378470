//! Turns events into our terms. None is for what lacks the fields that make it one.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde_json::Value;

use super::KIND;
use super::api::Me;
use super::files::attachment;
use super::recent::Recent;
use super::send::Window;
use crate::message::*;
use crate::platform::kit::Loose;
use crate::platform::kit::gateway::{Dispatch, spell_tags};

const QUOTING: u64 = 103;

pub struct Decoder<'a> {
    pub me: &'a Me,
    pub said: &'a Recent<()>,
}

impl Decoder<'_> {
    pub fn message(&self, Dispatch { name, data, .. }: &Dispatch) -> Option<Inbound> {
        let (id, author, is_private) = (data["id"].filled()?, &data["author"], name == "C2C_MESSAGE_CREATE");
        let group = if is_private { None } else { Some(data["group_openid"].filled()?) };
        let person = author[if is_private { "user_openid" } else { "member_openid" }].filled()?;
        let content = self.content(data, name == "GROUP_AT_MESSAGE_CREATE");
        let body = match content.text.is_empty() && content.attachments.is_empty() {
            true => Body::Unreadable("a kind of message that has no text".into()),
            false => Body::Message(content),
        };
        let key = format!("{id}:{}", scene(data, "msg_idx=").unwrap_or_default());
        let mut inbound = Inbound { id: MessageId::new(id), ..inbound(key, group, person, data, body) };
        inbound.context = Window::open("msg_id", id);
        inbound.sender.name = name_of(author).unwrap_or(&inbound.sender.name).to_owned();
        if author["bot"] == true {
            inbound.sender.kind = if self.is_me(author) { SenderKind::ThisBot } else { SenderKind::OtherBot };
        }
        Some(inbound)
    }

    pub fn press(&self, Dispatch { id: event, data, .. }: &Dispatch) -> Option<Inbound> {
        let (id, group) = (data["id"].filled()?, data["group_openid"].filled());
        let person = data[if group.is_some() { "group_member_openid" } else { "user_openid" }].filled()?;
        let text = data["data"]["resolved"]["button_data"].filled().filter(|_| data["type"] == 11)?.to_owned();
        let body = Body::Message(Content { text, addressee: Addressee::ThisBot, is_press: true, ..Content::default() });
        let context = Window::open("event_id", event.as_deref().unwrap_or(id));
        Some(Inbound { context, ..inbound(format!("press:{id}"), group, person, data, body) })
    }

    pub fn joined(&self, Dispatch { id, data, .. }: &Dispatch) -> Option<Inbound> {
        let (group, person) = (data["group_openid"].filled()?, data["op_member_openid"].filled()?);
        let joined = inbound(format!("joined:{group}:{}", data["timestamp"]), Some(group), person, data, Body::Joined);
        Some(Inbound { context: id.as_deref().and_then(|id| Window::open("event_id", id)), ..joined })
    }

    /// In a group the bot has an openid that it is never told.
    fn is_me(&self, user: &Value) -> bool {
        let is_namesake = user["bot"] == true && user["username"] == self.me.identity.handle;
        user["is_you"].as_bool().unwrap_or(is_namesake || user["id"] == self.me.id)
    }

    fn content(&self, data: &Value, is_mention: bool) -> Content {
        let quoted = if data["message_type"] == QUOTING { &data["msg_elements"][0] } else { &Value::Null };
        let quotes_us = self.is_me(&quoted["author"])
            || scene(data, "ref_msg_idx=").is_some_and(|index| self.said.get(index).is_some());
        let addressee = match quoted["author"]["bot"] == true {
            _ if is_mention || quotes_us || data["mentions"].items().iter().any(|user| self.is_me(user)) => {
                Addressee::ThisBot
            }
            true => Addressee::OtherBot,
            false => Addressee::Anyone,
        };
        let speaker = if quotes_us { Some(self.me.identity.handle.as_str()) } else { name_of(&quoted["author"]) };
        let quote = Quote { speaker: speaker.unwrap_or("someone").into(), text: self.text(quoted) };
        let mut text = self.text(data);
        if text.is_empty() && is_mention && data["attachments"][0].is_null() {
            // QQ takes the mention out, which was all that there was.
            text = format!("@{}", self.me.identity.handle);
        }
        Content {
            text,
            addressee,
            quote: Some(quote).filter(|quote| !quote.text.is_empty()),
            attachments: attachments(data),
            quoted_attachments: attachments(quoted),
            ..Content::default()
        }
    }

    fn text(&self, data: &Value) -> String {
        let user = |tag: &str| {
            let id = tag.strip_prefix('@')?.trim_start_matches('!');
            data["mentions"].items().iter().find(|user| user["id"] == id || user["member_openid"] == id)
        };
        let spell = |tag: &str| face(tag).or_else(|| Some(format!("@{}", name_of(user(tag)?)?)));
        let is_own = |tag: &str| user(tag).is_some_and(|user| self.is_me(user));
        let written = spell_tags(data["content"].as_str().unwrap_or_default(), is_own, spell);
        // QQ transcribes voice messages itself.
        let spoken = data["attachments"].items().iter().filter_map(|item| item["asr_refer_text"].filled());
        let card = &data["ark_data"]["fields"];
        let card = ["title", "desc", "address", "jump_url"].into_iter().filter_map(|name| card[name].filled());
        let lines = Some(written.as_str()).filter(|text| !text.is_empty()).into_iter().chain(spoken).chain(card);
        Vec::from_iter(lines).join("\n")
    }
}

fn attachments(data: &Value) -> Vec<Attachment> {
    data["attachments"]
        .items()
        .iter()
        .filter(|item| item["asr_refer_text"].filled().is_none())
        .filter_map(attachment)
        .collect()
}

fn inbound(key: String, group: Option<&str>, person: &str, data: &Value, body: Body) -> Inbound {
    let kind = if group.is_some() { ChatKind::Group } else { ChatKind::Private };
    // Where QQ gives no name, the start of the id tells the speakers apart.
    let name = format!("QQ {}", String::from_iter(person.chars().take(6)));
    Inbound {
        key,
        chat: Chat { platform: PlatformName::new(KIND.name), id: ChatId::new(group.unwrap_or(person)), kind },
        title: None,
        thread: None,
        id: MessageId::default(),
        sender: Sender { id: UserId::new(person), name, kind: SenderKind::Person, language: None },
        sent_at: data["timestamp"].filled().and_then(|time| time.parse().ok()).unwrap_or_else(Timestamp::now),
        context: None,
        body,
    }
}

fn name_of(user: &Value) -> Option<&str> {
    user["username"].filled().or_else(|| user["nickname"].filled())
}

fn scene<'a>(data: &'a Value, prefix: &str) -> Option<&'a str> {
    data["message_scene"]["ext"].items().iter().find_map(|entry| entry.as_str()?.strip_prefix(prefix))
}

/// One of QQ's own emoji, whose name is in the JSON that `ext` encodes.
fn face(tag: &str) -> Option<String> {
    let encoded = tag.strip_prefix("faceType=")?.split_once("ext=\"")?.1.trim_end_matches('"');
    let face: Value = serde_json::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    Some(format!("[{}]", face["text"].filled().unwrap_or("emoji")))
}
