//! Envelopes in talaria's terms. A message goes by its author and its timestamp.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::Value;

use super::KIND;
use super::files::attachments;
use crate::message::*;
use crate::platform::kit::Loose;
use crate::platform::kit::web::quoted;

/// Stands in the text for each mention.
const PLACEHOLDER: char = '\u{fffc}';
/// Of names, and of revisions.
const MOST_KEPT: usize = 10_000;

pub struct Decoder<'a> {
    number: &'a str,
    uuid: Option<String>,
    names: HashMap<String, String>,
    /// The first key of each edited message, by its later ones. An edit names the revision before it.
    revisions: Cursors,
    unsaved: Cursors,
}

impl<'a> Decoder<'a> {
    pub fn new(number: &'a str, contacts: &Value, revisions: Cursors) -> Self {
        let own = contacts.items().iter().find(|contact| contact["number"] == number);
        let named = |contact: &Value| {
            let name = contact["name"].filled().or(contact["profile"]["givenName"].filled())?;
            Some((contact["uuid"].filled()?.into(), name.into()))
        };
        let uuid = own.and_then(|own| own["uuid"].filled()).map(str::to_owned);
        let names = contacts.items().iter().filter_map(named).take(MOST_KEPT).collect();
        Self { number, uuid, names, revisions, unsaved: Cursors::new() }
    }

    pub fn new_revisions(&mut self) -> Option<Cursors> {
        Some(std::mem::take(&mut self.unsaved)).filter(|unsaved| !unsaved.is_empty())
    }

    /// None for receipts, typing, reactions, changes to a group, and what the account's other devices send.
    pub fn event(&mut self, event: &Value) -> Option<Inbound> {
        let envelope = event.get("envelope")?;
        if event["account"].filled().is_some_and(|account| account != self.number) {
            tracing::warn!("signal-cli has handed over a message for another account than SIGNAL_ACCOUNT");
            return None;
        }
        let (user, name) = (envelope["sourceUuid"].text(), envelope["sourceName"].text());
        if !name.is_empty() && self.names.len() < MOST_KEPT {
            self.names.insert(user.into(), name.into());
        }
        let key = format!("{user}:{}", envelope["timestamp"]);
        let data = envelope.pointer("/editMessage/dataMessage").unwrap_or(&envelope["dataMessage"]);
        let body = if let Some(exception) = event["exception"].as_object().filter(|_| data.is_null()) {
            let said = exception.get("message").map(Loose::text).unwrap_or_default();
            Body::Unreadable(format!("a message that signal-cli could not decrypt ({})", quoted(said)))
        } else if let Some(target) = envelope.pointer("/editMessage/targetSentTimestamp") {
            let of = self.first_key(user, target);
            if self.revisions.len() >= MOST_KEPT {
                self.revisions.clear();
            }
            self.revisions.insert(key.clone(), of.clone());
            self.unsaved.insert(key.clone(), of.clone());
            Body::Edit { of, content: self.content(data)? }
        } else if let Some(target) = data.pointer("/remoteDelete/timestamp") {
            Body::Recall { of: self.first_key(user, target) }
        } else {
            Body::Message(self.content(data)?)
        };
        let (chat, kind) = match data["groupInfo"]["groupId"].filled() {
            Some(group) => (group, ChatKind::Group),
            None => (user, ChatKind::Private),
        };
        let sent_at = envelope["timestamp"].as_i64().and_then(|time| Timestamp::from_millisecond(time).ok());
        let sender = if user.is_empty() { SenderKind::Anonymous } else { SenderKind::Person };
        Some(Inbound {
            id: MessageId::new(&key),
            key,
            chat: Chat { platform: PlatformName::new(KIND.name), id: ChatId::new(chat), kind },
            title: data["groupInfo"]["groupName"].filled().map(str::to_owned),
            thread: None,
            sender: Sender { id: UserId::new(user), name: self.name_of(user).into(), kind: sender, language: None },
            sent_at: sent_at.unwrap_or_else(Timestamp::now),
            context: None,
            body,
        })
    }

    fn first_key(&self, user: &str, timestamp: &Value) -> String {
        let key = format!("{user}:{timestamp}");
        self.revisions.get(&key).cloned().unwrap_or(key)
    }

    fn content(&self, data: &Value) -> Option<Content> {
        let (quote, attachments) = (&data["quote"], attachments(data));
        let is_for_us = data["mentions"].items().iter().any(|mention| self.is_me(&mention["uuid"], &mention["number"]))
            || self.is_me(&quote["authorUuid"], &quote["authorNumber"]);
        (data["message"].filled().is_some() || !attachments.is_empty()).then(|| Content {
            text: self.with_mentions(data["message"].text(), data),
            addressee: if is_for_us { Addressee::ThisBot } else { Addressee::Anyone },
            quote: quote.is_object().then(|| Quote {
                speaker: self.name_of(quote["authorUuid"].text()).into(),
                text: self.with_mentions(quote["text"].text(), quote),
            }),
            attachments,
            ..Content::default()
        })
    }

    fn with_mentions(&self, text: &str, holder: &Value) -> String {
        let (mut out, mut offset) = (String::new(), 0);
        for c in text.chars() {
            let here = || holder["mentions"].items().iter().find(|mention| mention["start"] == offset);
            match (c == PLACEHOLDER).then(here).flatten() {
                Some(mention) if self.is_me(&mention["uuid"], &mention["number"]) => {}
                Some(mention) => out.extend(["@", self.name_of(mention["uuid"].text())]),
                None => out.push(c),
            }
            offset += c.len_utf16();
        }
        out.trim().into()
    }

    fn is_me(&self, uuid: &Value, number: &Value) -> bool {
        number == self.number || self.uuid.as_ref().is_some_and(|own| uuid == own)
    }

    fn name_of(&self, uuid: &str) -> &str {
        self.names.get(uuid).map_or("someone", String::as_str)
    }
}
