//! Reads Socket Mode's envelopes, and the messages in them and in the history.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::KIND;
use crate::message::{Attachment, AttachmentKind, Problem, Quote, RemoteFile};
use crate::platform::kit::Loose;
use crate::platform::kit::web::quoted;
use crate::platform::team::*;
use crate::platform::{Fault, LinkError};

pub fn frame(frame: &[u8], me: &Me, heard: &mut Heard) {
    let frame: Value = serde_json::from_slice(frame).unwrap_or_default();
    let Some(envelope) = text_of(&frame["envelope_id"]) else {
        if frame["type"] == "disconnect" {
            heard.end = Some(goodbye(&frame));
        }
        return;
    };
    heard.acks.push(json!({ "envelope_id": envelope }).to_string());
    let (payload, event) = (&frame["payload"], &frame["payload"]["event"]);
    let read = match event["type"].as_str().or(payload["type"].as_str()) {
        Some("message") if is_no_news(event) => return,
        // A mention may come as both. They have one `ts`, and so one key.
        Some("message" | "app_mention") => event["channel"].as_str().and_then(|channel| message(channel, event)),
        Some("block_actions") => press(payload),
        Some("member_joined_channel") if event["user"] == me.id => joined(event),
        Some("app_uninstalled" | "tokens_revoked") => {
            // Signing in again shows whether it was our token.
            heard.end = Some(LinkError::Renew);
            return;
        }
        Some(_) if event.is_object() => return,
        _ => None,
    };
    heard.events.push(read.unwrap_or_else(|| Event::malformed(text_of(&payload["event_id"]).unwrap_or(envelope))));
}

pub fn goodbye(frame: &Value) -> LinkError {
    match frame["reason"].as_str() {
        Some("warning" | "refresh_requested") => LinkError::Renew,
        Some("link_disabled") => {
            Problem::new("the app's Socket Mode is off", "turn it on in the app's settings").into()
        }
        reason => {
            Fault::outage(KIND.title, format!("it ends the connection: {}", quoted(reason.unwrap_or("no reason"))))
                .into()
        }
    }
}

/// A link's preview and a thread's count of replies are reported as changes too.
fn is_no_news(event: &Value) -> bool {
    let (now, before) = (&event["message"], &event["previous_message"]);
    let is_same = now["subtype"] != "tombstone" && (now["edited"].is_null() || now["text"] == before["text"]);
    event["subtype"] == "message_replied" || (event["subtype"] == "message_changed" && is_same)
}

pub fn message(channel: &str, message: &Value) -> Option<Event> {
    let (act, subject) = match message["subtype"].as_str() {
        None | Some("file_share" | "thread_broadcast" | "me_message" | "bot_message") => (Act::Wrote, message),
        // A deleted message that has replies leaves a marker in its place.
        Some("message_changed") if message["message"]["subtype"] != "tombstone" => (Act::Edited, &message["message"]),
        Some("message_changed" | "message_deleted") => (Act::Deleted, &message["previous_message"]),
        Some(_) => (NOTICE, message),
    };
    Some(Event(act, post(channel, subject)?))
}

pub fn post(channel: &str, message: &Value) -> Option<Post> {
    let author = text_of(&message["user"]).or_else(|| text_of(&message["bot_id"]))?;
    let shared = message["attachments"].items().iter().find(|card| card["is_share"] == true).map(|card| Quote {
        speaker: text_of(&card["author_name"]).unwrap_or_default(),
        text: text_of(&card["text"]).unwrap_or_default(),
    });
    let is_from_bot = message["bot_id"].is_string() || author == "USLACKBOT";
    // Others' words, such as those that a person forwards, must not pass for their own.
    let cards = || is_from_bot.then(|| text_of_cards(&message["attachments"]));
    Some(Post {
        channel: channel.to_owned(),
        id: text_of(&message["ts"])?,
        root: root_of(message),
        root_author: text_of(&message["parent_user_id"]),
        author,
        is_from_bot,
        at: time(&message["ts"])?,
        edited_at: time(&message["edited"]["ts"]),
        text: text_of(&message["text"]).or_else(cards).unwrap_or_default(),
        files: message["files"].items().iter().map(file).collect(),
        shared,
    })
}

/// A thread's first message names itself.
fn root_of(message: &Value) -> Option<String> {
    text_of(&message["thread_ts"]).filter(|root| message["ts"] != *root)
}

pub fn time(ts: &Value) -> Option<Timestamp> {
    let (seconds, micros) = ts.as_str()?.split_once('.')?;
    let micros = seconds.parse::<i64>().ok()?.checked_mul(1_000_000)?.checked_add(micros.parse().ok()?)?;
    Timestamp::from_microsecond(micros).ok()
}

fn file(file: &Value) -> Attachment {
    let name = text_of(&file["name"]).unwrap_or_else(|| "file".into());
    let Some(id) = text_of(&file["url_private_download"]).filter(|_| file["is_external"] != true) else {
        let detail = format!("{name}, which Slack does not hand out");
        return Attachment { kind: AttachmentKind::Other, detail, file: None };
    };
    let media_type = text_of(&file["mimetype"]).unwrap_or_default();
    let found = attachment(RemoteFile { id, name, media_type, size: file["size"].as_u64() });
    if file["subtype"] == "slack_audio" { Attachment { kind: AttachmentKind::Voice, ..found } } else { found }
}

fn press(payload: &Value) -> Option<Event> {
    let action = &payload["actions"][0];
    let post = Post {
        channel: text_of(&payload["channel"]["id"])?,
        id: text_of(&payload["message"]["ts"])?,
        root: root_of(&payload["message"]),
        author: text_of(&payload["user"]["id"])?,
        at: Timestamp::now(),
        text: text_of(&action["value"])?,
        ..Post::default()
    };
    Some(Event(Act::Pressed(text_of(&action["action_ts"])?), post))
}

fn joined(event: &Value) -> Option<Event> {
    let post = Post {
        channel: text_of(&event["channel"])?,
        id: text_of(&event["event_ts"])?,
        author: text_of(&event["inviter"]).unwrap_or_default(),
        at: Timestamp::now(),
        ..Post::default()
    };
    Some(Event(Act::AddedBot, post))
}
