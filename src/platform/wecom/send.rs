//! The two ways out: as a reply while WeCom still takes one, which can be streamed, and else unasked.

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::call::{is_too_late, too_late};
use super::{Context, WeCom};
use crate::message::{MessageId, Problem, Recipient, RichText, SendKey};
use crate::platform::kit::markup::{Dialect, Markdown};
use crate::platform::{Editor, Fault, Revision, SendError};

/// WeCom ends a stream after six minutes.
const REPLY_WITHIN: SignedDuration = SignedDuration::from_secs(350);

/// `<@all>` is a mention even where Markdown escapes it, so an invisible character parts it.
pub fn markdown(text: &RichText) -> String {
    Markdown::CHAT.write(text).replace("<@", "<\u{200b}@")
}

fn stream(id: &MessageId, content: &str, revision: Revision) -> Value {
    json!({"msgtype": "stream", "stream": {"id": id, "content": content, "finish": revision == Revision::Final}})
}

impl WeCom {
    pub(super) async fn send_text(
        &self,
        to: &Recipient,
        text: &RichText,
        key: SendKey,
    ) -> Result<MessageId, SendError> {
        let (id, content) = (MessageId::new(key), markdown(text));
        match self.reply(to, stream(&id, &content, Revision::Final)).await {
            Err(Fault::Refused(why)) => match self.push(to, "markdown", json!({ "content": content })).await {
                // A reply to the chat's next message may yet pass.
                Err(SendError::Permanent(problem)) if is_too_late(&why) && to.context.is_some() => {
                    return Err(SendError::WindowClosed(problem));
                }
                pushed => pushed?,
            },
            replied => replied?,
        }
        Ok(id)
    }

    /// `Refused` also where the time for replies is up.
    pub(super) async fn reply(&self, to: &Recipient, body: Value) -> Result<(), Fault> {
        match to.context() {
            Some(Context::Message { request, received_at })
                if Timestamp::now().duration_since(received_at) < REPLY_WITHIN =>
            {
                self.calls.reply("aibot_respond_msg", &request, body).await.map(drop)
            }
            _ => Err(too_late()),
        }
    }

    pub(super) async fn push(&self, to: &Recipient, kind: &str, content: Value) -> Result<(), SendError> {
        match self.calls.call("aibot_send_msg", json!({"chatid": to.chat.id, "msgtype": kind, kind: content})).await {
            // One code stands both for a flood and for a chat that has never written.
            Err(Fault::Throttled(_)) if to.context.is_none() => Err(SendError::WindowClosed(Problem::new(
                "WeCom lets a bot write only where it has been written to",
                "send the bot a message there",
            ))),
            sent => Ok(sent.map(drop)?),
        }
    }
}

#[async_trait]
impl Editor for WeCom {
    async fn draft(&self, to: &Recipient, text: &RichText) -> Result<MessageId, SendError> {
        let id = MessageId::new(SendKey::random());
        self.edit(to, &id, text, Revision::Draft).await.map(|()| id)
    }

    async fn edit(
        &self,
        to: &Recipient,
        message: &MessageId,
        text: &RichText,
        revision: Revision,
    ) -> Result<(), SendError> {
        Ok(self.reply(to, stream(message, &markdown(text), revision)).await?)
    }

    /// A stream that is not finished shows as still being written.
    fn keeps_drafts(&self) -> bool {
        false
    }
}
