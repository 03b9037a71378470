//! Turns a callback into our terms.

use jiff::Timestamp;
use serde_json::Value;

use super::call::id_of;
use super::{Context, KIND, cards, files};
use crate::message::text::{one_line, strip_mention};
use crate::message::*;
use crate::platform::kit::Loose;

/// None for what nobody has said: that a chat was opened, or an answer rated.
pub fn event(frame: &Value, bot_name: Option<&str>) -> Option<Inbound> {
    let (wire, request) = (&frame["body"], id_of(frame).to_owned());
    let (from, group, mut id) = (wire["from"]["userid"].text(), wire["chatid"].text(), wire["msgid"].text());
    let is_group = wire["chattype"] == "group" || (wire["chattype"].is_null() && !group.is_empty() && group != from);
    let key = if id.is_empty() { format!("frame:{:032x}", fastrand::u128(..)) } else { id.to_owned() };
    let unreadable = |what: &Value| {
        let what = format!("a frame (`{}`) that talaria cannot read or has no use for", one_line(what.text(), 40));
        (Body::Unreadable(what), None)
    };
    let (body, context) = match (frame["cmd"].text(), wire["event"]["eventtype"].text()) {
        ("aibot_event_callback", "enter_chat" | "feedback_event") => return None,
        _ if from.is_empty() => unreadable(&frame["cmd"]),
        ("aibot_msg_callback", _) => match message(wire, is_group, bot_name) {
            Some(content) => {
                (Body::Message(content), Some(Context::Message { request, received_at: Timestamp::now() }))
            }
            None => unreadable(&wire["msgtype"]),
        },
        ("aibot_event_callback", "template_card_event") => {
            // The SDK's types have its fields in the event itself, and the service one level further in.
            let press = wire["event"].get("template_card_event").unwrap_or(&wire["event"]);
            id = press["task_id"].text();
            match cards::pressed(press["event_key"].text()) {
                Some((content, label)) => (Body::Message(content), Some(Context::Press { request, label })),
                None => unreadable(&wire["event"]["eventtype"]),
            }
        }
        _ => unreadable(&frame["cmd"]),
    };
    let (chat, kind) = if is_group { (group, ChatKind::Group) } else { (from, ChatKind::Private) };
    let sent_at = wire["create_time"].as_i64().and_then(|seconds| Timestamp::from_second(seconds).ok());
    Some(Inbound {
        key,
        chat: Chat { platform: PlatformName::new(KIND.name), id: ChatId::new(chat), kind },
        title: None,
        thread: None,
        id: MessageId::new(id),
        // WeCom tells a bot nobody's name.
        sender: Sender { id: UserId::new(from), name: from.into(), kind: SenderKind::Person, ..Sender::default() },
        sent_at: sent_at.unwrap_or_else(Timestamp::now),
        context: context.and_then(ReplyContext::of),
        body,
    })
}

fn message(wire: &Value, is_group: bool, bot_name: Option<&str>) -> Option<Content> {
    let ((words, attachments), (quoted, quoted_attachments)) = (parts(wire), parts(&wire["quote"]));
    if words.is_empty() && attachments.is_empty() {
        return None;
    }
    let rest =
        without_mention(&words, bot_name).filter(|rest| is_group && !(rest.is_empty() && attachments.is_empty()));
    Some(Content {
        text: rest.unwrap_or(&words).into(),
        // A group delivers nothing but mentions.
        addressee: Addressee::ThisBot,
        quote: (!quoted.is_empty()).then(|| Quote { speaker: "someone".into(), text: quoted }),
        attachments,
        quoted_attachments,
        ..Content::default()
    })
}

/// The mention is left in the text, unmarked. If it is the only one, it is the bot's, whatever the bot is called.
fn without_mention<'a>(text: &'a str, bot_name: Option<&str>) -> Option<&'a str> {
    let by_place = || {
        let named = text.strip_prefix('@')?;
        let rest = named.split_once(char::is_whitespace).map_or(named, |(_, rest)| rest.trim_start());
        (rest != named && !rest.split_whitespace().any(|word| word.starts_with('@'))).then_some(rest)
    };
    bot_name.and_then(|name| strip_mention(text, name)).or_else(by_place)
}

/// Of a message, or of the one that it quotes.
fn parts(wire: &Value) -> (String, Vec<Attachment>) {
    let items = wire["mixed"]["msg_item"].as_array().map_or(std::slice::from_ref(wire), Vec::as_slice);
    let (mut words, mut attachments) = (Vec::new(), Vec::new());
    for item in items {
        let kind = item["msgtype"].text();
        let mut attach = |as_kind, name| {
            attachments.push(Attachment {
                kind: as_kind,
                detail: String::new(),
                file: files::remote(&item[kind], name),
            });
        };
        match kind {
            // WeCom has transcribed it.
            "text" | "voice" => words.push(item[kind]["content"].text()),
            "image" => attach(AttachmentKind::Photo, "photo.jpg"),
            "video" => attach(AttachmentKind::Video, "video.mp4"),
            "file" => attach(AttachmentKind::File, "file"),
            _ => {}
        }
    }
    (words.join("\n").trim().into(), attachments)
}
