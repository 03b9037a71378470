//! Sending and editing. Invariant: what is meant for one person goes only to a room that has just been found private.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use super::Matrix;
use super::decode::unescaped;
use crate::message::text::excerpt;
use crate::message::*;
use crate::platform::kit::Loose;
use crate::platform::kit::markup::{Dialect, Html};
use crate::platform::{Editor, Fault, Revision, SendError, Typist};

const TYPING_MILLIS: u32 = 5500;

pub fn text_content(text: &RichText) -> Value {
    // With `m.mentions` there, no word of the text notifies anyone. Apps that know the other field show no previews.
    let mut content =
        json!({"msgtype": "m.text", "body": text.unstyled(), "m.mentions": {}, "com.beeper.linkpreviews": []});
    if !text.spans.is_empty() {
        content["format"] = "org.matrix.custom.html".into();
        content["formatted_body"] = Html.write(text).into();
    }
    content
}

/// Where the chat was last written in.
fn usual_room(to: &Recipient) -> Option<String> {
    match to.chat.kind {
        ChatKind::Group => Some(unescaped(to.chat.id.as_str())),
        ChatKind::Private => to.context(),
    }
}

fn relation(to: &Recipient) -> Option<Value> {
    let Some(root) = to.thread.as_ref().map(|root| unescaped(root.as_str())) else {
        return to.reply_to.as_ref().map(|id| json!({"m.in_reply_to": {"event_id": id}}));
    };
    Some(json!({
        "rel_type": "m.thread", "event_id": root, "is_falling_back": to.reply_to.is_none(),
        "m.in_reply_to": {"event_id": to.reply_to.as_ref().map_or(root.as_str(), MessageId::as_str)},
    }))
}

impl Matrix {
    /// The id that it returns holds the room too, which for a private chat may change.
    pub(super) async fn post(&self, to: &Recipient, mut content: Value, key: SendKey) -> Result<MessageId, Fault> {
        let room = match usual_room(to) {
            Some(room) if self.suits(to, &room).await? => {
                if let Some(relation) = relation(to) {
                    content["m.relates_to"] = relation;
                }
                room
            }
            _ => self.private_room(&unescaped(to.chat.id.as_str())).await?,
        };
        let sent = self.put(&room, &content, key).await?;
        Ok(MessageId::new(format!("{room} {}", sent["event_id"].text())))
    }

    async fn suits(&self, to: &Recipient, room: &str) -> Result<bool, Fault> {
        Ok(to.chat.kind == ChatKind::Group || self.reaches_only(&unescaped(to.chat.id.as_str()), room).await?)
    }

    async fn put(&self, room: &str, content: &Value, key: SendKey) -> Result<Value, Fault> {
        self.api.write(Method::PUT, &["rooms", room, "send", "m.room.message", &key.to_string()], content).await
    }
}

#[async_trait]
impl Editor for Matrix {
    async fn draft(&self, to: &Recipient, text: &RichText) -> Result<MessageId, SendError> {
        Ok(self.post(to, text_content(text), SendKey::random()).await?)
    }

    async fn edit(&self, to: &Recipient, message: &MessageId, text: &RichText, _: Revision) -> Result<(), SendError> {
        let (room, event) = message.as_str().split_once(' ').unwrap_or_default();
        if !self.suits(to, room).await? {
            return Err(SendError::Permanent(Problem::new("the draft's room is no longer private", "use a new room")));
        }
        let edit = json!({
            "msgtype": "m.text", "body": format!("* {}", excerpt(&text.text, 2000)), "m.mentions": {},
            "m.new_content": text_content(text), "m.relates_to": {"rel_type": "m.replace", "event_id": event},
        });
        Ok(self.put(room, &edit, SendKey::random()).await.map(drop)?)
    }
}

#[async_trait]
impl Typist for Matrix {
    async fn typing(&self, to: &Recipient) -> Result<(), SendError> {
        let Some(room) = usual_room(to) else { return Ok(()) };
        let (me, typing) = (self.api.me().await?, json!({"typing": true, "timeout": TYPING_MILLIS}));
        Ok(self.api.write(Method::PUT, &["rooms", &room, "typing", me], &typing).await.map(drop)?)
    }
}
