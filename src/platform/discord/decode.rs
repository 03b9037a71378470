//! Turns messages and interactions into our terms. None is for what lacks the fields that make it one.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::KIND;
use super::api::Me;
use super::catch_up::time_of;
use super::directory::{Channel, Directory};
use super::files::attachments;
use crate::message::text::excerpt;
use crate::message::*;
use crate::platform::kit::Loose;
use crate::platform::kit::gateway::spell_tags;

/// A message, a reply, and other bots' answers to commands. The rest are notices.
const SPOKEN: [u64; 4] = [0, 19, 20, 23];
const COMMAND: u64 = 2;
const PRESS: u64 = 3;
const ONLY_THE_SENDER_SEES_IT: u64 = 1 << 6;

pub struct Decoder<'a> {
    pub me: &'a Me,
    pub directory: &'a Directory,
    pub channel: &'a Channel,
}

impl Decoder<'_> {
    pub fn message(&self, wire: &Value) -> Option<Inbound> {
        let (id, content) = (wire["id"].filled()?, self.content(wire));
        let body = if !wire["type"].as_u64().is_some_and(|kind| SPOKEN.contains(&kind)) {
            Body::Unreadable("a service notice".into())
        } else if !content.text.is_empty() || !content.attachments.is_empty() {
            Body::Message(content)
        } else if self.me.has_content_intent {
            Body::Unreadable("a kind of message that has no text".into())
        } else {
            Body::Unreadable("a message whose text is withheld, since the Message Content intent is off".into())
        };
        let inbound = self.inbound(id.into(), id, self.sender(&wire["author"], &wire["member"])?, body);
        Some(Inbound { sent_at: time_of(&wire["id"])?, ..inbound })
    }

    pub fn edit(&self, wire: &Value) -> Option<Inbound> {
        let (id, at) = (wire["id"].filled()?, wire["edited_timestamp"].filled()?);
        let body = Body::Edit { of: id.into(), content: self.content(wire) };
        Some(self.inbound(format!("edit:{id}:{at}"), id, self.sender(&wire["author"], &wire["member"])?, body))
    }

    /// Discord does not say who deleted it. In private it can only have been the person.
    pub fn recall(&self, id: &Value) -> Option<Inbound> {
        let (id, mut sender) = (id.filled()?, Sender::default());
        if self.channel.kind == ChatKind::Private {
            (sender.id, sender.kind) = (UserId::new(&self.channel.chat), SenderKind::Person);
        }
        Some(self.inbound(format!("recall:{id}"), id, sender, Body::Recall { of: id.into() }))
    }

    pub fn interaction(&self, wire: &Value) -> Option<Inbound> {
        let (member, is_press) = (&wire["member"], wire["type"] == PRESS);
        let sender = self.sender(member.get("user").unwrap_or(&wire["user"]), member)?;
        let sender = Sender { language: wire["locale"].filled().and_then(Language::from_tag), ..sender };
        let (text, id) =
            if is_press { (pressed(wire)?, wire["message"]["id"].filled()?) } else { (command(wire)?, "") };
        let content = Content { text, addressee: Addressee::ThisBot, is_press, ..Content::default() };
        Some(self.inbound(format!("interaction:{}", wire["id"].filled()?), id, sender, Body::Message(content)))
    }

    fn inbound(&self, key: String, id: &str, sender: Sender, body: Body) -> Inbound {
        let Channel { kind, chat, .. } = self.channel;
        Inbound {
            key,
            chat: Chat { platform: PlatformName::new(KIND.name), id: ChatId::new(chat), kind: *kind },
            title: self.directory.name(chat),
            thread: self.channel.thread().map(ThreadId::new),
            id: MessageId::new(id),
            sender,
            sent_at: Timestamp::now(),
            context: ReplyContext::of(&self.channel.id).filter(|_| *kind == ChatKind::Private),
            body,
        }
    }

    fn sender(&self, user: &Value, member: &Value) -> Option<Sender> {
        let id = user["id"].filled()?;
        let kind = match user["bot"] == true {
            _ if id == self.me.id => SenderKind::ThisBot,
            true => SenderKind::OtherBot,
            false => SenderKind::Person,
        };
        Some(Sender { id: UserId::new(id), name: name(user, member).into(), kind, language: None })
    }

    fn content(&self, wire: &Value) -> Content {
        let (quoted, forwarded) = (&wire["referenced_message"], &wire["message_snapshots"][0]["message"]);
        let quoted_sender = self.sender(&quoted["author"], &quoted["member"]);
        let is_named = wire["mentions"].items().iter().any(|user| user["id"] == self.me.id)
            || wire["mention_roles"].items().iter().filter_map(Loose::filled).any(|role| self.is_own_role(role));
        let addressee = match quoted_sender.as_ref().map(|sender| sender.kind) {
            _ if is_named => Addressee::ThisBot,
            Some(SenderKind::ThisBot) => Addressee::ThisBot,
            Some(SenderKind::OtherBot) => Addressee::OtherBot,
            _ => Addressee::Anyone,
        };
        let quote = quoted_sender.map(|sender| Quote { speaker: sender.name, text: self.text(quoted) });
        Content {
            // Someone else's words command nothing.
            text: if forwarded.is_object() {
                format!("[Forwarded]\n{}", self.text(forwarded))
            } else {
                self.text(wire)
            },
            addressee,
            quote: quote.filter(|quote| !quote.text.is_empty()),
            attachments: attachments(wire).chain(attachments(forwarded)).collect(),
            quoted_attachments: attachments(quoted).collect(),
            ..Content::default()
        }
    }

    fn is_own_role(&self, id: &str) -> bool {
        self.directory.role(id).is_some_and(|role| role.bot.as_ref() == Some(&self.me.id))
    }

    fn text(&self, wire: &Value) -> String {
        fn user(tag: &str) -> Option<&str> {
            Some(tag.strip_prefix('@')?.trim_start_matches('!'))
        }
        let is_own = |tag: &str| match tag.strip_prefix("@&") {
            Some(role) => self.is_own_role(role),
            None => user(tag) == Some(&self.me.id),
        };
        let spell = |tag: &str| {
            if let Some(role) = tag.strip_prefix("@&") {
                Some(format!("@{}", self.directory.role(role)?.name))
            } else if let Some(id) = user(tag) {
                let user = wire["mentions"].items().iter().find(|user| user["id"] == id)?;
                Some(format!("@{}", name(user, &user["member"])))
            } else if let Some(channel) = tag.strip_prefix('#') {
                self.directory.name(channel)
            } else {
                let (emoji, id) = tag.strip_prefix('a').unwrap_or(tag).strip_prefix(':')?.split_once(':')?;
                id.parse::<u64>().is_ok().then(|| format!(":{emoji}:"))
            }
        };
        spell_tags(wire["content"].as_str().unwrap_or_default(), is_own, spell)
    }
}

fn name<'a>(user: &'a Value, member: &'a Value) -> &'a str {
    [&member["nick"], &user["global_name"], &user["username"]].into_iter().find_map(Loose::filled).unwrap_or("someone")
}

fn command(wire: &Value) -> Option<String> {
    let name = wire["data"]["name"].filled().filter(|_| wire["type"] == COMMAND)?;
    let argument = wire["data"]["options"][0]["value"].as_str().unwrap_or_default();
    Some(format!("/{name} {argument}").trim_end().to_owned())
}

fn pressed(wire: &Value) -> Option<String> {
    let id = wire["data"]["custom_id"].filled()?;
    let (_, command) = id.split_once(':')?;
    if !command.is_empty() {
        return Some(command.into());
    }
    let mut buttons = wire["message"]["components"].items().iter().flat_map(|row| row["components"].items().iter());
    // A label is the model's own text, so in quotation marks it can never be a command.
    Some(Button::saying_label(buttons.find(|button| button["custom_id"] == id)?["label"].filled()?))
}

/// An interaction's id and token, and what must be said to it within three seconds. The real answer is an ordinary
/// message, which needs no token and so outlives a restart.
pub fn receipt(wire: &Value) -> Option<(String, String, Value)> {
    let receipt = match command(wire) {
        Some(command) => json!({"type": 4, "data": {
            "content": excerpt(&command, 200),
            "flags": ONLY_THE_SENDER_SEES_IT | super::send::NO_PREVIEWS,
            "allowed_mentions": {"parse": []},
        }}),
        None => json!({"type": 6}),
    };
    Some((wire["id"].filled()?.into(), wire["token"].filled()?.into(), receipt))
}
