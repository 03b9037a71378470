//! Sending. Styles go as entities beside the bare text, so no character of an answer can be taken for markup.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::api::{Api, EditMessageReplyMarkup, EditMessageText, PATIENCE, SendChatAction, SendMessage};
use crate::message::text::utf16_len;
use crate::message::{Button, MessageId, Recipient, RichText, SendKey, Span, Style};
use crate::platform::{Buttons, Editor, Revision, SendError, Typist};

/// A button's data holds only 64 bytes, so one that says its label carries this and its row instead.
pub const SAYS_LABEL: char = '=';

#[async_trait]
impl Buttons for Api {
    async fn dismiss(&self, to: &Recipient, message: &MessageId) -> Result<(), SendError> {
        let edit = json!({"chat_id": id(to.chat.id.as_str()), "message_id": id(message.as_str())});
        Ok(self.call(EditMessageReplyMarkup(edit), PATIENCE).await.map(drop)?)
    }

    async fn send_with(
        &self,
        to: &Recipient,
        text: &RichText,
        buttons: &[Button],
        _: SendKey,
    ) -> Result<MessageId, SendError> {
        let mut message = with_text(addressed(to), text);
        if let Some(parameters) = reply_parameters(to) {
            message["reply_parameters"] = parameters;
        }
        if !buttons.is_empty() {
            let key = |(row, button): (usize, &Button)| json!({"text": button.label, "callback_data": button.command.clone().unwrap_or_else(|| format!("{SAYS_LABEL}{row}"))});
            let keys: Vec<Value> = buttons.iter().enumerate().map(key).collect();
            let in_one_row = buttons.iter().all(|button| button.command.is_some());
            message["reply_markup"] =
                json!({"inline_keyboard": Vec::from_iter(keys.chunks(if in_one_row { keys.len() } else { 1 }))});
        }
        Ok(MessageId::new(&self.call(SendMessage(message), PATIENCE).await?["message_id"]))
    }
}

#[async_trait]
impl Editor for Api {
    async fn draft(&self, to: &Recipient, text: &RichText) -> Result<MessageId, SendError> {
        self.send_with(to, text, &[], SendKey::random()).await
    }

    async fn edit(&self, to: &Recipient, message: &MessageId, text: &RichText, _: Revision) -> Result<(), SendError> {
        let edit = json!({"chat_id": id(to.chat.id.as_str()), "message_id": id(message.as_str())});
        match self.call(EditMessageText(with_text(edit, text)), PATIENCE).await {
            Err(failure) if !failure.says("message is not modified") => Err(failure.into()),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Typist for Api {
    async fn typing(&self, to: &Recipient) -> Result<(), SendError> {
        let mut action = addressed(to);
        action["action"] = "typing".into();
        Ok(self.call(SendChatAction(action), PATIENCE).await.map(drop)?)
    }
}

fn id(text: &str) -> Value {
    text.parse::<i64>().map_or_else(|_| text.into(), Value::from)
}

pub fn reply_parameters(to: &Recipient) -> Option<Value> {
    Some(json!({"message_id": id(to.reply_to.as_ref()?.as_str()), "allow_sending_without_reply": true}))
}

fn addressed(to: &Recipient) -> Value {
    let mut call = json!({"chat_id": id(to.chat.id.as_str())});
    if let Some(topic) = &to.thread {
        call["message_thread_id"] = id(topic.as_str());
    }
    call
}

fn with_text(mut call: Value, rich: &RichText) -> Value {
    call["text"] = rich.text.as_str().into();
    // For a preview Telegram fetches the link unasked, which would let a steered model post the chat to any server.
    call["link_preview_options"] = json!({"is_disabled": true});
    if !rich.spans.is_empty() {
        call["entities"] = rich.spans.iter().map(|span| entity(&rich.text, span)).collect();
    }
    call
}

fn entity(text: &str, span: &Span) -> Value {
    let mut entity = match &span.style {
        Style::Bold => json!({"type": "bold"}),
        Style::Italic => json!({"type": "italic"}),
        Style::Strike => json!({"type": "strikethrough"}),
        Style::Code => json!({"type": "code"}),
        Style::CodeBlock { language: Some(language) } => json!({"type": "pre", "language": language}),
        Style::CodeBlock { language: None } => json!({"type": "pre"}),
        Style::Link { url } => json!({"type": "text_link", "url": url}),
        Style::Quote => json!({"type": "blockquote"}),
    };
    entity["offset"] = text.get(..span.range.start).map_or(0, utf16_len).into();
    entity["length"] = text.get(span.range.clone()).map_or(0, utf16_len).into();
    entity
}
