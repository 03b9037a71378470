//! Turns an update into our terms, deciding from its structured fields. Whatever it holds, it yields one event.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::api::Me;
use super::send::SAYS_LABEL;
use super::{KIND, TEXT_LIMIT, attachment};
use crate::message::text::{folded, one_line, strip_mention, utf16_len};
use crate::message::*;

/// Telegram's apps cut a long paste at a break in the text, which may come well before the limit.
const LIKELY_CUT: usize = TEXT_LIMIT.units - 300;

#[derive(Deserialize)]
struct Message {
    message_id: i64,
    #[serde(default)]
    date: i64,
    chat: WireChat,
    from: Option<User>,
    sender_chat: Option<WireChat>,
    message_thread_id: Option<i64>,
    #[serde(default)]
    is_topic_message: bool,
    #[serde(alias = "caption", default)]
    text: String,
    #[serde(alias = "caption_entities", default)]
    entities: Vec<Entity>,
    media_group_id: Option<String>,
    migrate_to_chat_id: Option<i64>,
    migrate_from_chat_id: Option<i64>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct WireChat {
    id: i64,
    #[serde(rename = "type", default)]
    kind: String,
    title: Option<String>,
}

#[derive(Deserialize)]
struct User {
    id: i64,
    #[serde(default)]
    is_bot: bool,
    #[serde(default)]
    first_name: String,
    #[serde(default)]
    last_name: String,
    username: Option<String>,
    language_code: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entity {
    #[serde(rename = "type")]
    kind: String,
    offset: usize,
    length: usize,
    user: Option<User>,
    url: Option<String>,
}

pub fn decode(update: &Value, me: &Me) -> Inbound {
    let by_update = format!("update:{}", update["update_id"]);
    let (kind, wire) = update.as_object().into_iter().flatten().find(|(key, _)| *key != "update_id").unzip();
    let (kind, wire) = (kind.map_or("", String::as_str), wire.unwrap_or(&Value::Null));
    if let Some(press) = Some(wire).filter(|_| kind == "callback_query").and_then(|query| press(query, me)) {
        return press;
    }
    if let Some(joined) =
        Some(wire).filter(|_| kind == "my_chat_member").and_then(|change| joined(change, &by_update, me))
    {
        return joined;
    }
    match (kind, Message::deserialize(wire)) {
        ("message", Ok(message)) => message.inbound(message.key(), message.body(me), me),
        ("edited_message", Ok(message)) => {
            let content = if let Body::Message(content) = message.body(me) { content } else { Content::default() };
            message.inbound(by_update, Body::Edit { of: message.key(), content }, me)
        }
        _ => Inbound {
            context: None,
            key: by_update,
            chat: chat(wire["chat"]["id"].as_i64().unwrap_or_default(), ChatKind::Private),
            title: None,
            thread: None,
            id: MessageId::default(),
            sender: Sender { id: UserId::new(wire["from"]["id"].as_i64().unwrap_or_default()), ..Sender::default() },
            sent_at: Timestamp::now(),
            body: Body::Unreadable(format!(
                "an update (`{}`) that talaria cannot read or has no use for",
                one_line(kind, 40)
            )),
        },
    }
}

fn joined(change: &Value, key: &str, me: &Me) -> Option<Inbound> {
    let is_in = |member: &Value| !matches!(member["status"].as_str(), Some("left" | "kicked"));
    let is_group = matches!(change["chat"]["type"].as_str(), Some("group" | "supergroup"));
    let notice = serde_json::json!({"message_id": 0, "chat": change["chat"], "from": change["from"]});
    let notice = Message::deserialize(&notice)
        .ok()
        .filter(|_| is_group && is_in(&change["new_chat_member"]) && !is_in(&change["old_chat_member"]))?;
    Some(notice.inbound(key.to_owned(), Body::Joined, me))
}

/// The presser says what the button says, in the chat of the message that bears it.
fn press(query: &Value, me: &Me) -> Option<Inbound> {
    let mut message = Message::deserialize(&query["message"]).ok()?;
    (message.from, message.sender_chat, message.date) = (Some(User::deserialize(&query["from"]).ok()?), None, 0);
    let data = query["data"].as_str()?;
    let text = match data.strip_prefix(SAYS_LABEL).and_then(|row| row.parse::<usize>().ok()) {
        // A label is the model's own text, so in quotation marks it can never be a command.
        Some(row) => {
            Button::saying_label(query["message"]["reply_markup"]["inline_keyboard"][row][0]["text"].as_str()?)
        }
        None => data.to_owned(),
    };
    let content = Content { text, addressee: Addressee::ThisBot, is_press: true, ..Content::default() };
    Some(message.inbound(format!("press:{}", query["id"]), Body::Message(content), me))
}

/// Telegram marks no mention or command that has a full-width sign in it.
fn unmarked_addressee(text: &str, me: &Me) -> Option<Addressee> {
    let first = text.split_whitespace().next().filter(|word| word.contains(['／', '＠']))?;
    let first = folded(first);
    let bot = first.strip_prefix('/').map_or(Some(first.as_str()), |command| command.get(command.find('@')?..))?;
    match strip_mention(bot, &me.username) {
        Some(_) => Some(Addressee::ThisBot),
        None => first.starts_with('/').then_some(Addressee::OtherBot),
    }
}

fn author_of(origin: &Value) -> String {
    let names = [
        &origin["sender_user"]["first_name"],
        &origin["sender_user_name"],
        &origin["sender_chat"]["title"],
        &origin["chat"]["title"],
    ];
    one_line(names.into_iter().find_map(Value::as_str).unwrap_or("someone"), 80)
}

fn chat(id: i64, kind: ChatKind) -> Chat {
    Chat { platform: PlatformName::new(KIND.name), id: ChatId::new(id), kind }
}

impl Message {
    fn key(&self) -> String {
        format!("{}:{}", self.chat.id, self.message_id)
    }

    fn inbound(&self, key: String, body: Body, me: &Me) -> Inbound {
        Inbound {
            context: None,
            key,
            chat: chat(self.chat.id, if self.chat.kind == "private" { ChatKind::Private } else { ChatKind::Group }),
            title: self.chat.title.clone(),
            thread: self.topic().map(ThreadId::new),
            id: MessageId::new(self.message_id),
            sender: self.sender(me),
            sent_at: Timestamp::from_second(self.date).ok().filter(|_| self.date > 0).unwrap_or_else(Timestamp::now),
            body,
        }
    }

    /// Outside topics the thread id only names a chain of replies, and sending with it is refused.
    fn topic(&self) -> Option<i64> {
        self.message_thread_id.filter(|_| self.is_topic_message)
    }

    fn sender(&self, me: &Me) -> Sender {
        match (&self.sender_chat, &self.from) {
            // With `sender_chat`, `from` is a stand-in that all anonymous senders share.
            (None, Some(user)) => {
                let kind = match user {
                    _ if user.id == me.id => SenderKind::ThisBot,
                    _ if user.is_bot => SenderKind::OtherBot,
                    _ => SenderKind::Person,
                };
                let handle = user.username.as_ref().map(|name| format!("(@{name})")).unwrap_or_default();
                Sender {
                    id: UserId::new(user.id),
                    name: format!("{} {} {handle}", user.first_name, user.last_name),
                    kind,
                    language: user.language_code.as_deref().and_then(Language::from_tag),
                }
            }
            (chat, _) => {
                let chat = chat.as_ref().unwrap_or(&self.chat);
                let name = format!("{} (anonymous)", chat.title.as_deref().unwrap_or("Someone"));
                Sender { id: UserId::new(chat.id), name, kind: SenderKind::Anonymous, language: None }
            }
        }
    }

    fn body(&self, me: &Me) -> Body {
        let here = self.chat.id;
        let moved = self.migrate_to_chat_id.map(|to| (here, to)).or(self.migrate_from_chat_id.map(|from| (from, here)));
        if let Some((from, to)) = moved {
            return Body::ChatMoved { from: ChatId::new(from), to: ChatId::new(to) };
        }
        let attachment = attachment::of(&self.rest);
        if self.text.is_empty() && attachment.is_none() {
            return Body::Unreadable("a service notice, or a kind of message that has no text".into());
        }
        let replied_to = self.replied_to();
        let (text, named) = match (self.text_and_addressee(me), self.rest.get("forward_origin")) {
            // Someone else's words command nothing and mention no one.
            ((text, _), Some(origin)) => (format!("[Forwarded from {}]\n{text}", author_of(origin)), None),
            (own, None) => own,
        };
        let answered = match replied_to.as_ref().map(|message| message.sender(me).kind) {
            Some(SenderKind::ThisBot) => Some(Addressee::ThisBot),
            Some(SenderKind::OtherBot) => Some(Addressee::OtherBot),
            _ => None,
        };
        let selected = self.rest.get("quote").and_then(|quote| quote["text"].as_str());
        let quoted_attachment = replied_to.as_ref().and_then(|message| attachment::of(&message.rest));
        let quote = replied_to.map(|message| Quote {
            speaker: message.sender(me).name,
            text: match &quoted_attachment {
                Some(attachment) if message.text.is_empty() => format!("[{}]", attachment.kind.name()),
                _ => selected.map_or(message.text, str::to_owned),
            },
        });
        Body::Message(Content {
            text,
            addressee: named.or(answered).unwrap_or_default(),
            quote: quote.filter(|quote| !quote.text.is_empty()),
            attachments: Vec::from_iter(attachment),
            quoted_attachments: Vec::from_iter(quoted_attachment),
            album: self.media_group_id.clone(),
            more_coming: self.media_group_id.is_some() || utf16_len(&self.text) >= LIKELY_CUT,
            is_press: false,
        })
    }

    /// Every post in a topic is marked as a reply to the notice that opened it, which is no reply at all.
    fn replied_to(&self) -> Option<Message> {
        let message = Message::deserialize(self.rest.get("reply_to_message")?).ok()?;
        (!message.rest.contains_key("forum_topic_created") && Some(message.message_id) != self.topic())
            .then_some(message)
    }

    /// The text with hidden links spelt out, and without our own name where it only says who is meant.
    fn text_and_addressee(&self, me: &Me) -> (String, Option<Addressee>) {
        let units: Vec<u16> = self.text.encode_utf16().collect();
        let between = |start: usize, end: usize| String::from_utf16_lossy(units.get(start..end).unwrap_or_default());
        let is_ours = |name: &str| name.eq_ignore_ascii_case(&me.username);
        let (mut text, mut copied, mut addressee) = (String::new(), 0, None);
        for entity in &self.entities {
            let end = entity.offset.saturating_add(entity.length).min(units.len());
            let marked = between(entity.offset, end);
            match (entity.kind.as_str(), marked.split_once('@'), &entity.url) {
                ("bot_command", Some((command, bot)), _) if is_ours(bot) => {
                    addressee = addressee.or(Some(Addressee::ThisBot));
                    if entity.offset == 0 {
                        (text, copied) = (command.to_owned(), end);
                    }
                }
                ("bot_command", Some(_), _) if entity.offset == 0 => addressee = Some(Addressee::OtherBot),
                ("mention", Some((_, name)), _) if is_ours(name) => {
                    addressee = addressee.or(Some(Addressee::ThisBot));
                    if entity.offset == 0 && !between(end, units.len()).trim().is_empty() {
                        copied = end;
                    }
                }
                ("text_mention", ..) if entity.user.as_ref().is_some_and(|user| user.id == me.id) => {
                    addressee = addressee.or(Some(Addressee::ThisBot));
                }
                ("text_link", _, Some(url)) if end >= copied => {
                    text.push_str(&format!("{} ({url})", between(copied, end)));
                    copied = end;
                }
                _ => {}
            }
        }
        text.push_str(&between(copied, units.len()));
        let text = text.trim_start_matches(' ');
        (text.to_owned(), addressee.or_else(|| unmarked_addressee(text, me)))
    }
}
