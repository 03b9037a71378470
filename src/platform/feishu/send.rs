//! Sending and editing. A send's key goes as its `uuid`, by which Feishu shows a repeat once.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use super::api::{Api, Failure};
use super::{Feishu, card};
use crate::message::{Button, ChatKind, MessageId, Recipient, RichText, SendKey, ThreadId};
use crate::platform::kit::Loose;
use crate::platform::{Buttons, Editor, Revision, SendError};

/// The message has been recalled or deleted, or cannot be seen, or its thread is gone.
const TARGET_GONE: [i64; 5] = [230_011, 230_110, 231_003, 230_050, 230_019];

impl Api {
    /// As a reply if it can be, else in the thread, else in the chat.
    pub async fn put(&self, to: &Recipient, kind: &str, content: Value, key: SendKey) -> Result<MessageId, Failure> {
        let mut body = json!({"msg_type": kind, "content": content.to_string(), "uuid": key.to_string()});
        let id_of = |sent: Value| MessageId::new(sent["data"]["message_id"].text());
        for target in [to.reply_to.as_ref().map(MessageId::as_str), to.thread.as_ref().map(ThreadId::as_str)] {
            let Some(target) = target else { continue };
            let mut reply = body.clone();
            reply["reply_in_thread"] = to.thread.is_some().into();
            match self.call(Method::POST, &["im", "v1", "messages", target, "reply"], |call| call.json(&reply)).await {
                Err(failure) if TARGET_GONE.contains(&failure.code) => {}
                sent => return sent.map(id_of),
            }
        }
        body["receive_id"] = to.chat.id.as_str().into();
        let query = [("receive_id_type", if to.chat.kind == ChatKind::Private { "open_id" } else { "chat_id" })];
        self.call(Method::POST, &["im", "v1", "messages"], |call| call.query(&query).json(&body)).await.map(id_of)
    }

    async fn replace(&self, message: &MessageId, card: Value) -> Result<(), SendError> {
        let body = json!({"content": card.to_string()});
        self.call(Method::PATCH, &["im", "v1", "messages", message.as_str()], |call| call.json(&body)).await?;
        Ok(())
    }
}

#[async_trait]
impl Buttons for Feishu {
    fn can_show(&self, _: &RichText, buttons: &[Button]) -> bool {
        card::size_of_buttons(buttons) <= card::ROOM_FOR_BUTTONS
    }

    async fn send_with(
        &self,
        to: &Recipient,
        text: &RichText,
        buttons: &[Button],
        key: SendKey,
    ) -> Result<MessageId, SendError> {
        self.stop_typing(to);
        Ok(self.api.put(to, "interactive", card::card(to, text, buttons), key).await?)
    }

    async fn dismiss(&self, _: &Recipient, message: &MessageId) -> Result<(), SendError> {
        let found = self.api.messages(message.as_str()).await?;
        match found.first().and_then(|sent| card::without_buttons(sent["body"]["content"].text())) {
            Some(card) => self.api.replace(message, card).await,
            None => Ok(()),
        }
    }
}

#[async_trait]
impl Editor for Feishu {
    async fn draft(&self, to: &Recipient, text: &RichText) -> Result<MessageId, SendError> {
        Ok(self.api.put(to, "interactive", card::card(to, text, &[]), SendKey::random()).await?)
    }

    async fn edit(
        &self,
        to: &Recipient,
        message: &MessageId,
        text: &RichText,
        revision: Revision,
    ) -> Result<(), SendError> {
        if revision == Revision::Final {
            self.stop_typing(to);
        }
        self.api.replace(message, card::card(to, text, &[])).await
    }
}
