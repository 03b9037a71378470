//! A room's events in talaria's terms.

use jiff::Timestamp;
use serde_json::Value;

use super::KIND;
use super::files::attachment;
use super::room::{Room, local_part};
use crate::message::text::strip_mention;
use crate::message::*;
use crate::platform::kit::Loose;

pub struct Decoder<'a> {
    pub room: &'a Room,
    pub me: &'a str,
}

/// User ids and old rooms' event ids may hold a `/`, which talaria's may not.
fn escaped(id: &str) -> String {
    id.replace('%', "%25").replace('/', "%2F")
}

pub fn unescaped(id: &str) -> String {
    id.replace("%2F", "/").replace("%25", "%")
}

/// In a thread, a message that is no reply still names one, for apps that know no threads.
pub fn replied_to(event: &Value) -> Option<&str> {
    let relation = &event["content"]["m.relates_to"];
    let is_reply = event["type"] == "m.room.message" && relation["is_falling_back"] != true;
    relation["m.in_reply_to"]["event_id"].filled().filter(|_| is_reply)
}

/// Stands for whatever could not be fetched.
pub fn missed(room: &str, what: String) -> Inbound {
    let room = Room::unknown(room);
    let inbound = Decoder { room: &room, me: "" }.envelope(&Value::Null, Body::Unreadable(what));
    Inbound { key: format!("missed:{}", SendKey::random()), sender: Sender::default(), ..inbound }
}

impl Decoder<'_> {
    pub fn event(&self, event: &Value, quoted: Option<&Value>) -> Option<Inbound> {
        let (content, relation) = (&event["content"], &event["content"]["m.relates_to"]);
        if event["sender"] == self.me
            || event.get("state_key").is_some()
            || event["unsigned"].get("redacted_because").is_some()
        {
            return None;
        }
        let body = match event["type"].text() {
            "m.room.encrypted" => Body::Encrypted(Problem::new(
                "the room is encrypted, and the bot cannot read there",
                "invite the bot to a new room with encryption turned off",
            )),
            // The target has moved into the content as of room version 11.
            "m.room.redaction" => {
                Body::Recall { of: event["redacts"].filled().or(content["redacts"].filled())?.into() }
            }
            _ if !content["body"].is_string() => Body::Unreadable("a message without a body".into()),
            _ if relation["rel_type"] == "m.replace" => Body::Edit {
                of: relation["event_id"].text().into(),
                content: self.content(&content["m.new_content"], None),
            },
            _ => Body::Message(self.content(content, quoted)),
        };
        Some(self.envelope(event, body))
    }

    pub fn envelope(&self, event: &Value, body: Body) -> Inbound {
        let (user, id, relation) =
            (event["sender"].text(), event["event_id"].text(), &event["content"]["m.relates_to"]);
        let (chat, kind, title) = match self.room.is_private_to(user) {
            true => (ChatId::new(escaped(user)), ChatKind::Private, None),
            false => (ChatId::new(escaped(&self.room.id)), ChatKind::Group, self.room.name.clone()),
        };
        let thread = relation["event_id"].filled().filter(|_| relation["rel_type"] == "m.thread");
        let sent_at = event["origin_server_ts"].as_i64().and_then(|time| Timestamp::from_millisecond(time).ok());
        Inbound {
            key: id.into(),
            chat: Chat { platform: PlatformName::new(KIND.name), id: chat, kind },
            title,
            thread: thread.map(|root| ThreadId::new(escaped(root))),
            id: MessageId::new(id),
            sender: Sender {
                id: UserId::new(escaped(user)),
                name: self.room.name_of(user).into(),
                kind: if is_from_bot(event) { SenderKind::OtherBot } else { SenderKind::Person },
                language: None,
            },
            sent_at: sent_at.unwrap_or_else(Timestamp::now),
            context: ReplyContext::of(&self.room.id),
            body,
        }
    }

    fn content(&self, content: &Value, quoted: Option<&Value>) -> Content {
        let (text, is_named) = self.with_mentions(content);
        let addressee = match quoted {
            _ if is_named => Addressee::ThisBot,
            Some(quoted) if quoted["sender"] == self.me => Addressee::ThisBot,
            Some(quoted) if is_from_bot(quoted) => Addressee::OtherBot,
            _ => Addressee::Anyone,
        };
        let quote = |quoted: &Value| Quote {
            speaker: self.room.name_of(quoted["sender"].text()).into(),
            text: words(as_it_stands(quoted)).into(),
        };
        Content {
            text,
            addressee,
            quote: quoted.map(quote),
            attachments: Vec::from_iter(attachment(content)),
            quoted_attachments: Vec::from_iter(quoted.and_then(|quoted| attachment(&quoted["content"]))),
            ..Content::default()
        }
    }

    /// The text, and whether it mentions the bot. In the text, a mention is a bare display name.
    fn with_mentions(&self, content: &Value) -> (String, bool) {
        let (mut text, listed) = (words(content).to_owned(), content["m.mentions"]["user_ids"].items());
        let html = content["formatted_body"].text();
        let html = html.rsplit("</mx-reply>").next().unwrap_or(html).replace("%40", "@").replace("%3A", ":");
        let is_linked = |user: &str| html.contains(&format!("matrix.to/#/{user}\""));
        let others = listed.iter().map(Loose::text).filter(|user| *user != self.me);
        // Few messages mention more, and each mention takes a pass over the text.
        for user in others.take(20).chain([self.me]).filter(|user| is_linked(user)) {
            let name = self.room.name_of(user);
            let mention = format!("@{name}");
            if !text.contains(&mention) {
                text = text.replacen(if text.contains(user) { user } else { name }, &mention, 1);
            }
        }
        let names = [self.me.trim_start_matches('@'), self.room.name_of(self.me), local_part(self.me)];
        match names.into_iter().find_map(|name| strip_mention(&text, name)) {
            Some(rest) => (rest.into(), true),
            None => (text, is_linked(self.me) || listed.iter().any(|user| user == self.me)),
        }
    }
}

/// By convention bots send notices, and answer none.
fn is_from_bot(event: &Value) -> bool {
    event["content"]["msgtype"] == "m.notice"
}

fn as_it_stands(event: &Value) -> &Value {
    event.pointer("/unsigned/m.relations/m.replace/content/m.new_content").unwrap_or(&event["content"])
}

/// Without the quotation that older apps put before a reply. A file's body is a caption only if it is not its name.
fn words(content: &Value) -> &str {
    let body = content["body"].text();
    if content.get("url").is_some() && content["filename"].filled().is_none_or(|name| name == body) {
        return "";
    }
    let has_fallback = body.starts_with("> <@") && content["m.relates_to"].get("m.in_reply_to").is_some();
    body.split_once("\n\n").filter(|_| has_fallback).map_or(body, |(_, own)| own)
}
