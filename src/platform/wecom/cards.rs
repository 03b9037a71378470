//! Buttons, on a template card. A card holds too little for a question that must be shown verbatim, so it follows one.

use async_trait::async_trait;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::{Context, WeCom};
use crate::message::text::one_line;
use crate::message::{Addressee, Button, Content, MessageId, Recipient, RichText, SendKey};
use crate::platform::{Buttons, SendError};

const MOST_BUTTONS: usize = 6;
/// Ten Chinese characters.
const WIDEST_LABEL: usize = 20;
const LONGEST_TITLE: usize = 26;

/// Keys must differ within a card. The label comes last, since the model may have written it.
fn key(place: usize, Button { label, command }: &Button) -> String {
    format!("{place}|{}|{label}", command.as_deref().unwrap_or_default())
}

/// What the button with this key says, and its label.
pub fn pressed(key: &str) -> Option<(Content, String)> {
    let (command, label) = key.split_once('|')?.1.split_once('|')?;
    let text = if command.is_empty() { Button::saying_label(label) } else { command.into() };
    Some((Content { text, addressee: Addressee::ThisBot, is_press: true, ..Content::default() }, label.into()))
}

#[async_trait]
impl Buttons for WeCom {
    fn can_show(&self, _: &RichText, buttons: &[Button]) -> bool {
        buttons.len() <= MOST_BUTTONS && buttons.iter().all(|button| button.label.width() <= WIDEST_LABEL)
    }

    async fn send_with(
        &self,
        to: &Recipient,
        text: &RichText,
        buttons: &[Button],
        send: SendKey,
    ) -> Result<MessageId, SendError> {
        self.send_text(to, text, send).await?;
        // WeCom refuses a task id that it has seen, also on a retry.
        let task = MessageId::new(SendKey::random());
        let button = |(place, button): (usize, &Button)| json!({"text": button.label, "key": key(place, button)});
        let card = json!({
            "card_type": "button_interaction",
            "task_id": task,
            "main_title": {"title": one_line(&text.text, LONGEST_TITLE)},
            "button_list": Vec::from_iter(buttons.iter().enumerate().map(button)),
        });
        self.push(to, "template_card", card).await.map(|()| task)
    }

    /// It works only within five seconds of the press. A notice card has to link somewhere.
    async fn dismiss(&self, to: &Recipient, message: &MessageId) -> Result<(), SendError> {
        let Some(Context::Press { request, label }) = to.context() else { return Ok(()) };
        let card = json!({
            "card_type": "text_notice",
            "task_id": message,
            "main_title": {"title": format!("→ {label}")},
            "card_action": {"type": 1, "url": "https://work.weixin.qq.com"},
        });
        let update = json!({"response_type": "update_template_card", "template_card": card});
        Ok(self.calls.reply("aibot_respond_update_msg", &request, update).await.map(drop)?)
    }
}
