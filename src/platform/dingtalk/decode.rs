//! A robot's callbacks as inbound messages.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::KIND;
use crate::message::*;
use crate::platform::kit::Loose;

/// How a message can be answered.
#[derive(Serialize, Deserialize)]
pub struct Session {
    /// Whoever has it can write in the chat.
    pub webhook: String,
    until_millisecond: i64,
    pub robot: Option<String>,
}

impl Session {
    pub fn is_open(&self) -> bool {
        Timestamp::now().as_millisecond() < self.until_millisecond
    }
}

/// `frame` is the id of the frame that `data` came in.
pub fn inbound(frame: &str, data: &str) -> Inbound {
    let message: Value = serde_json::from_str(data).unwrap_or_default();
    let (id, from, is_private) = (message["msgId"].text(), sender_id(&message), message["conversationType"] == "1");
    let (chat, kind) =
        if is_private { (from, ChatKind::Private) } else { (message["conversationId"].text(), ChatKind::Group) };
    let key = [id, frame].into_iter().find(|key| !key.is_empty());
    let session = Session {
        webhook: message["sessionWebhook"].text().into(),
        until_millisecond: message["sessionWebhookExpiredTime"].as_i64().unwrap_or_default(),
        robot: message["robotCode"].as_str().map(str::to_owned),
    };
    let sent_at = message["createAt"].as_i64().and_then(|at| Timestamp::from_millisecond(at).ok());
    let name = message["senderNick"].text().into();
    Inbound {
        key: key.map_or_else(|| SendKey::random().to_string(), str::to_owned),
        chat: Chat { platform: PlatformName::new(KIND.name), id: ChatId::new(chat), kind },
        title: message["conversationTitle"].as_str().filter(|_| !is_private).map(str::to_owned),
        thread: None,
        id: MessageId::new(id),
        sender: Sender { id: UserId::new(from), name, kind: SenderKind::Person, language: None },
        sent_at: sent_at.unwrap_or_else(Timestamp::now),
        context: ReplyContext::of(session),
        body: match [id, from, chat].contains(&"") {
            true => Body::Unreadable("a callback that is no message".into()),
            false => Body::Message(content(&message)),
        },
    }
}

/// A user id is one organisation's own, so an outsider's could be the same as an owner's.
fn sender_id(message: &Value) -> &str {
    let is_outsider = message["senderCorpId"].as_str().is_some_and(|corp| message["chatbotCorpId"] != corp);
    message["senderStaffId"].filled().filter(|_| !is_outsider).unwrap_or(message["senderId"].text())
}

fn content(message: &Value) -> Content {
    let kind = message["msgtype"].text();
    let body = if kind == "text" { &message["text"] } else { &message["content"] };
    let mut content = read(message, kind, body);
    if message["isInAtList"] == true {
        content.addressee = Addressee::ThisBot;
        // DingTalk takes the robot's mention out of plain text, but not out of rich text.
        if kind == "richText" && message["atUsers"].items().len() == 1 && content.text.starts_with('@') {
            content.text = content.text.split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim()).into();
        }
    }
    if let Some(replied) = body.get("repliedMsg") {
        let quoted = read(message, replied["msgType"].as_str().unwrap_or("text"), &replied["content"]);
        let speaker = match replied["senderNick"].as_str() {
            Some(name) => name,
            None if replied["senderId"] == message["chatbotUserId"] => "the bot",
            None if replied["senderId"] == message["senderId"] => message["senderNick"].text(),
            None => "someone",
        };
        content.quote = Some(Quote { speaker: speaker.into(), text: quoted.text });
        content.quoted_attachments = quoted.attachments;
    }
    content
}

/// A quoted message names its fields a little differently.
fn read(message: &Value, kind: &str, body: &Value) -> Content {
    let words = |piece: &Value| format!("{}{}", piece["text"].text(), piece["content"].text());
    let file = |kind, piece: &Value, unnamed: &str| {
        let id = format!("{} {}", message["robotCode"].text(), piece["downloadCode"].text());
        let name = piece["fileName"].filled().unwrap_or(unnamed).into();
        let file = Some(RemoteFile { id, name, media_type: String::new(), size: None });
        Attachment { kind, detail: String::new(), file }
    };
    let (mut text, mut attachments) = (words(body), Vec::new());
    match kind {
        "richText" => {
            for piece in body["richText"].items() {
                text += &words(piece);
                attachments.extend(piece.get("downloadCode").map(|_| file(AttachmentKind::Photo, piece, "photo.jpg")));
            }
        }
        "picture" => attachments.push(file(AttachmentKind::Photo, body, "photo.jpg")),
        // DingTalk has already transcribed it.
        "audio" if !body["recognition"].text().is_empty() => text = body["recognition"].text().into(),
        "audio" => attachments.push(file(AttachmentKind::Voice, body, "voice.amr")),
        "video" => attachments.push(file(AttachmentKind::Video, body, "video.mp4")),
        "file" => attachments.push(file(AttachmentKind::File, body, "file")),
        _ if body["cardContent"].is_array() => {
            let line =
                |row: &Value| row["children"].items().iter().map(|piece| piece["value"].text()).collect::<String>();
            text = body["cardContent"].items().iter().map(line).collect::<Vec<_>>().join("\n");
        }
        _ if kind == "text" || !text.is_empty() => {}
        _ => attachments.push(Attachment { kind: AttachmentKind::Other, detail: kind.into(), file: None }),
    }
    Content { text: text.trim().into(), attachments, ..Content::default() }
}
