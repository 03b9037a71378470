//! Events as inbound messages, whichever way they came.

use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::Value;

use super::{Feishu, KIND, content};
use crate::message::*;
use crate::platform::kit::Loose;
use crate::platform::kit::web::quoted;

impl Feishu {
    /// Returns once the events are stored.
    pub async fn hand_in(&self, inbox: &dyn Inbox, events: &[Value]) -> Result<(), Problem> {
        if events.is_empty() {
            return Ok(());
        }
        let bot = &self.bot().await.map_err(|fault| fault.into_problem())?.open_id;
        self.learn_private_chats(inbox, events).await?;
        let decoding: Vec<_> = events.iter().map(|event| self.decode(event, bot)).collect();
        let decoded: Vec<Inbound> = join_all(decoding).await.into_iter().flatten().collect();
        if decoded.is_empty() { Ok(()) } else { inbox.accept(&self.account(), decoded).await }
    }

    /// None for an event that needs no record, such as a read receipt.
    async fn decode(&self, envelope: &Value, bot: &str) -> Option<Inbound> {
        let (header, event) = (&envelope["header"], &envelope["event"]);
        let key = header["event_id"].as_str().map_or_else(|| SendKey::random().to_string(), str::to_owned);
        let blank = Inbound {
            key,
            chat: chat(ChatKind::Group, event["chat_id"].text()),
            title: None,
            thread: None,
            id: MessageId::default(),
            sender: Sender::default(),
            sent_at: time(&header["create_time"]).unwrap_or_else(Timestamp::now),
            context: None,
            body: Body::Unreadable(format!("an event that cannot be read ({})", quoted(header["event_type"].text()))),
        };
        Some(match header["event_type"].text() {
            "im.message.receive_v1" => self.message(event, bot, blank).await,
            "im.message.recalled_v1" => self.recall(event, blank),
            "card.action.trigger" => self.press(event, blank),
            "im.chat.member.bot.added_v1" => Inbound {
                title: event["name"].as_str().map(str::to_owned),
                sender: self.person(event["operator_id"]["open_id"].text()),
                body: Body::Joined,
                ..blank
            },
            "" => blank,
            _ => return None,
        })
    }

    async fn message(&self, event: &Value, bot: &str, blank: Inbound) -> Inbound {
        let (message, from) = (&event["message"], event["sender"]["sender_id"]["open_id"].text());
        let (id, group) = (message["message_id"].text(), message["chat_id"].text());
        if id.is_empty() || from.is_empty() || group.is_empty() {
            return blank;
        }
        let is_private = message["chat_type"] == "p2p";
        let kind = match event["sender"]["sender_type"].text() {
            _ if from == bot => SenderKind::ThisBot,
            "user" => SenderKind::Person,
            _ => SenderKind::OtherBot,
        };
        // A thread goes by its first message, since replying to that is the only way to write in it.
        let root = message["root_id"].filled().unwrap_or(id);
        let thread = message["thread_id"].filled().map(|_| root);
        let title = async { if is_private { None } else { self.title(group).await } };
        let (name, title, body) = tokio::join!(self.name(from, id), title, self.body(message, thread, bot));
        Inbound {
            // Unlike the event's id, it is the same for every delivery.
            key: id.into(),
            chat: if is_private { chat(ChatKind::Private, from) } else { chat(ChatKind::Group, group) },
            title,
            thread: thread.map(ThreadId::new),
            id: MessageId::new(id),
            sender: Sender { id: UserId::new(from), name: name.unwrap_or_else(|| from.into()), kind, language: None },
            sent_at: time(&message["create_time"]).unwrap_or(blank.sent_at),
            context: ReplyContext::of(id),
            body,
        }
    }

    async fn body(&self, message: &Value, thread: Option<&str>, bot: &str) -> Body {
        let (id, kind, mentions) =
            (message["message_id"].text(), message["message_type"].text(), message["mentions"].items());
        let Some(mut content) = content::read(id, kind, message["content"].text(), mentions, bot) else {
            return Body::Unreadable(format!("a message that cannot be read ({})", quoted(kind)));
        };
        // The event holds only a placeholder for these.
        if matches!(kind, "merge_forward" | "interactive")
            && let Some(whole) = self.whole_text(id).await
        {
            content.text = whole;
        }
        let replied = self.replied_to(message["parent_id"].text(), thread).await;
        let addressee = if mentions.iter().any(|mention| mention["id"]["open_id"] == bot) {
            Addressee::ThisBot
        } else if mentions.iter().any(|mention| mention["mentioned_type"] == "bot") {
            Addressee::OtherBot
        } else {
            replied.addressee
        };
        Body::Message(Content {
            addressee,
            quote: replied.quote,
            quoted_attachments: replied.quoted_attachments,
            ..content
        })
    }

    fn recall(&self, event: &Value, blank: Inbound) -> Inbound {
        let of = event["message_id"].text();
        let recall = Inbound {
            key: format!("recall:{of}"),
            id: MessageId::new(of),
            body: Body::Recall { of: of.into() },
            ..blank
        };
        match self.known.person_in(event["chat_id"].text()) {
            Some(person) => Inbound { chat: chat(ChatKind::Private, &person), sender: self.person(&person), ..recall },
            None => recall,
        }
    }

    /// The callback does not say what kind of chat it was, or which thread, so the button does.
    fn press(&self, event: &Value, blank: Inbound) -> Inbound {
        let (value, card, from) = (&event["action"]["value"], &event["context"], event["operator"]["open_id"].text());
        let Some(text) = value["say"].as_str().filter(|_| !from.is_empty()) else { return blank };
        let content =
            Content { text: text.into(), addressee: Addressee::ThisBot, is_press: true, ..Content::default() };
        Inbound {
            chat: match value["private"].as_bool() {
                Some(true) => chat(ChatKind::Private, from),
                _ => chat(ChatKind::Group, card["open_chat_id"].text()),
            },
            thread: value["thread"].as_str().map(ThreadId::new),
            id: MessageId::new(card["open_message_id"].text()),
            sender: self.person(from),
            context: ReplyContext::of(card["open_message_id"].text()),
            body: Body::Message(content),
            ..blank
        }
    }

    fn person(&self, id: &str) -> Sender {
        let name = self.known.name(id).unwrap_or_else(|| id.into());
        Sender { id: UserId::new(id), name, kind: SenderKind::Person, language: None }
    }
}

fn chat(kind: ChatKind, id: &str) -> Chat {
    Chat { platform: PlatformName::new(KIND.name), id: ChatId::new(id), kind }
}

/// In a string: milliseconds, or for a callback microseconds.
pub fn time(stamp: &Value) -> Option<Timestamp> {
    let digits = stamp.as_str()?;
    let from = if digits.len() > 14 { Timestamp::from_microsecond } else { Timestamp::from_millisecond };
    from(digits.parse().ok()?).ok()
}
