//! Reads the socket's events, and the posts in them and in the history.

use jiff::Timestamp;
use serde_json::Value;

use crate::message::{Attachment, RemoteFile};
use crate::platform::LinkError;
use crate::platform::kit::Loose;
use crate::platform::team::*;

/// The sender of what any webhook posts. It has the form of an id, so that the config can list it.
const WEBHOOKS: &str = "webhooks000000000000000000";

pub fn frame(frame: &[u8], me: &Me, heard: &mut Heard) {
    let frame: Value = serde_json::from_slice(frame).unwrap_or_default();
    // It is JSON within a string.
    let wire: Value =
        frame["data"]["post"].as_str().and_then(|post| serde_json::from_str(post).ok()).unwrap_or_default();
    let act = match frame["event"].as_str() {
        Some("posted") => act_of(&wire, me),
        // Pinning a post is reported as an edit too.
        Some("post_edited") if wire["edit_at"] != 0 => Act::Edited,
        Some("post_deleted") => Act::Deleted,
        None if frame["status"] == "FAIL" => {
            // Signing in again shows what is wrong.
            heard.end = Some(LinkError::Renew);
            return;
        }
        _ => return,
    };
    let malformed = || Event::malformed(format!("{:016x}", fastrand::u64(..)));
    heard.events.push(post(&wire).map_or_else(malformed, |post| Event(act, post)));
}

/// What has happened to a post of the history after `since`.
pub fn changes(wire: &Value, since: Timestamp, me: &Me) -> Vec<Event> {
    // An edit leaves a deleted copy with the earlier text.
    let Some(post) = post(wire).filter(|_| text_of(&wire["original_id"]).is_none()) else { return Vec::new() };
    match time(&wire["delete_at"]) {
        Some(_) => vec![Event(Act::Deleted, post)],
        None => Event(act_of(wire, me), post).with_edit_since(since).collect(),
    }
}

fn act_of(wire: &Value, me: &Me) -> Act {
    match wire["type"].as_str().unwrap_or_default() {
        "" | "me" | "slack_attachment" => Act::Wrote,
        "system_add_to_channel" if wire["props"]["addedUserId"] == me.id => Act::AddedBot,
        _ => NOTICE,
    }
}

pub fn post(wire: &Value) -> Option<Post> {
    let (user, props) = (text_of(&wire["user_id"])?, &wire["props"]);
    // A webhook posts under the id of whoever made it, and must not have their rights.
    let is_from_webhook = props["from_webhook"] == "true";
    Some(Post {
        channel: text_of(&wire["channel_id"])?,
        id: text_of(&wire["id"])?,
        root: text_of(&wire["root_id"]),
        author: if is_from_webhook { WEBHOOKS.to_owned() } else { user },
        is_from_bot: is_from_webhook || props["from_bot"] == "true",
        at: time(&wire["create_at"])?,
        edited_at: time(&wire["edit_at"]),
        text: text_of(&wire["message"]).unwrap_or_else(|| text_of_cards(&props["attachments"])),
        files: wire["file_ids"].items().iter().filter_map(|id| file(id, &wire["metadata"]["files"])).collect(),
        ..Post::default()
    })
}

fn time(millis: &Value) -> Option<Timestamp> {
    Timestamp::from_millisecond(millis.as_i64().filter(|millis| *millis > 0)?).ok()
}

fn file(id: &Value, described: &Value) -> Option<Attachment> {
    let info = described.items().iter().find(|info| info["id"] == *id).unwrap_or(&Value::Null);
    Some(attachment(RemoteFile {
        id: text_of(id)?,
        name: text_of(&info["name"]).unwrap_or_else(|| "file".into()),
        media_type: text_of(&info["mime_type"]).unwrap_or_default(),
        size: info["size"].as_u64(),
    }))
}
