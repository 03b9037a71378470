//! Sending: freely within the window, and by template after it.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use super::markup::Marks;
use super::window::{Context, REOPEN};
use super::{WhatsApp, is_number};
use crate::message::text::{one_line, utf16_len};
use crate::message::*;
use crate::platform::kit::Loose;
use crate::platform::kit::markup::Dialect;
use crate::platform::{Buttons, Fault, SendError, Typist};

/// Begins the id of a button that says its label.
pub const SAYS_LABEL: char = '=';
/// Begins the note that comes back with a send's statuses.
pub const ANSWERS: &str = "talaria:";
/// A template's whole body may have 1,024.
const MOST_IN_TEMPLATE: usize = 700;

pub struct Template {
    pub name: String,
    pub language: String,
}

pub fn window_closed() -> SendError {
    SendError::WindowClosed(Problem::new("WhatsApp lets a bot write only within 24 hours of being written to", REOPEN))
}

impl WhatsApp {
    pub(super) async fn post(&self, to: &Recipient, kind: &str, item: Value, key: SendKey) -> Result<MessageId, Fault> {
        let address = if is_number(to.chat.id.as_str()) { "to" } else { "recipient" };
        let mut message = json!({"recipient_type": "individual", address: to.chat.id, "type": kind, kind: item});
        if let Some(InboxId(id)) = key.answers {
            message["biz_opaque_callback_data"] = format!("{ANSWERS}{id}").into();
        }
        Ok(MessageId::new(self.to_messages(message).await?["messages"][0]["id"].text()))
    }

    async fn to_messages(&self, mut body: Value) -> Result<Value, Fault> {
        body["messaging_product"] = "whatsapp".into();
        self.api.call(self.api.request(Method::POST, &[&self.api.phone, "messages"]).json(&body)).await
    }

    /// A variable holds one short line. What does not fit is announced by its beginning, and then waits whole.
    async fn by_template(
        &self,
        to: &Recipient,
        text: &RichText,
        has_buttons: bool,
        key: SendKey,
    ) -> Result<MessageId, SendError> {
        let template = self.template.as_ref().filter(|_| !self.windows.is_announced(key));
        let Template { name, language } = template.ok_or_else(window_closed)?;
        let text = text.unstyled();
        let body = json!({"type": "body", "parameters": [{"type": "text", "text": one_line(&text, MOST_IN_TEMPLATE)}]});
        let template = json!({"name": name, "language": {"code": language}, "components": [body]});
        match self.post(to, "template", template, key).await {
            Ok(_) if has_buttons || text.chars().count() > MOST_IN_TEMPLATE => {
                self.windows.note_announced(key);
                Err(window_closed())
            }
            Err(Fault::Refused(problem)) => Err(SendError::WindowClosed(problem)),
            sent => Ok(sent?),
        }
    }
}

#[async_trait]
impl Buttons for WhatsApp {
    fn can_show(&self, text: &RichText, buttons: &[Button]) -> bool {
        let fits = |(index, button): (usize, &Button)| {
            (1..=20).contains(&utf16_len(&button.label))
                && buttons.iter().take(index).all(|earlier| earlier.label != button.label)
        };
        buttons.len() <= 3 && buttons.iter().enumerate().all(fits) && utf16_len(&Marks.write(text)) <= 1024
    }

    async fn send_with(
        &self,
        to: &Recipient,
        text: &RichText,
        buttons: &[Button],
        key: SendKey,
    ) -> Result<MessageId, SendError> {
        if !self.windows.is_open(to) {
            return self.by_template(to, text, !buttons.is_empty(), key).await;
        }
        let body = Marks.write(text);
        if buttons.is_empty() {
            return Ok(self.post(to, "text", json!({"body": body, "preview_url": false}), key).await?);
        }
        let button = |(index, Button { label, command }): (usize, &Button)| {
            let id = command.clone().unwrap_or_else(|| format!("{SAYS_LABEL}{index}"));
            json!({"type": "reply", "reply": {"id": id, "title": label}})
        };
        let buttons = Vec::from_iter(buttons.iter().enumerate().map(button));
        let question = json!({"type": "button", "body": {"text": body}, "action": {"buttons": buttons}});
        Ok(self.post(to, "interactive", question, key).await?)
    }

    /// Nothing that has been sent can be changed.
    async fn dismiss(&self, _: &Recipient, _: &MessageId) -> Result<(), SendError> {
        Ok(())
    }
}

#[async_trait]
impl Typist for WhatsApp {
    /// It comes only with marking a message as read.
    async fn typing(&self, to: &Recipient) -> Result<(), SendError> {
        let Some(Context { message, .. }) = to.context() else { return Ok(()) };
        let read = json!({"status": "read", "message_id": message, "typing_indicator": {"type": "text"}});
        Ok(self.to_messages(read).await.map(drop)?)
    }

    /// It shows for 25 seconds.
    fn renew_after(&self) -> Duration {
        Duration::from_secs(20)
    }
}
