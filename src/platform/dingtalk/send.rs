//! Sending: by the message's own webhook while that lasts, and after it by the API for unasked messages.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use super::DingTalk;
use super::api::{PAUSE, escaped, is_lack_of_permission, read_old};
use super::decode::Session;
use crate::message::text::{one_line, utf16_len};
use crate::message::{Button, ChatKind, MessageId, Problem, Recipient, RichText, SendKey};
use crate::platform::kit::Loose;
use crate::platform::kit::markup::{Dialect, Markdown};
use crate::platform::{Buttons, Fault, SendError};

/// DingTalk takes 5,000 characters, and from the API 15,000 bytes. The rest is for the title and the buttons.
pub const LONGEST_TEXT: usize = 4000;
const ROOM_FOR_BUTTONS: usize = 2500;
const MOST_BUTTONS: usize = 5;
const TITLE_CHARACTERS: usize = 30;
/// DingTalk's apps join lines.
pub const MARKDOWN: Markdown = Markdown { line_break: "  \n" };

pub fn size(text: &RichText) -> usize {
    let written = MARKDOWN.write(text);
    utf16_len(&written).max(Value::from(written).to_string().len().div_ceil(3))
}

/// An address that has the app send the button's words as the person who pressed it.
fn address(button: &Button) -> String {
    format!("dtmd://dingtalkclient/sendMessage?content={}", escaped(&button.says()))
}

fn for_webhook(mut words: Value, buttons: &[Button]) -> Value {
    if buttons.is_empty() {
        return json!({"msgtype": "markdown", "markdown": words});
    }
    words["btnOrientation"] = "0".into();
    words["btns"] = buttons.iter().map(|button| json!({"title": button.label, "actionURL": address(button)})).collect();
    json!({"msgtype": "actionCard", "actionCard": words})
}

/// The API has a template for each number of buttons.
fn for_api(mut words: Value, buttons: &[Button]) -> (String, Value) {
    let template = match buttons {
        [] => "sampleMarkdown".into(),
        [button] => {
            words["singleTitle"] = button.label.as_str().into();
            words["singleURL"] = address(button).into();
            "sampleActionCard".into()
        }
        _ => {
            for (number, button) in (1..).zip(buttons) {
                words[format!("actionTitle{number}")] = button.label.as_str().into();
                words[format!("actionURL{number}")] = address(button).into();
            }
            format!("sampleActionCard{}", buttons.len())
        }
    };
    (template, words)
}

/// Someone from another organisation has no user id, without which only a webhook reaches them.
pub fn check_reachable(to: &Recipient) -> Result<(), Problem> {
    match to.chat.kind == ChatKind::Private && to.chat.id.as_str().starts_with("$:") {
        true => Err(Problem::new(
            "DingTalk names no user id for this person, so the bot can only reply in text, and only for a while",
            "publish the robot, and add them to its organisation",
        )),
        false => Ok(()),
    }
}

impl DingTalk {
    pub fn robot(&self, to: &Recipient) -> String {
        to.context::<Session>().and_then(|session| session.robot).unwrap_or_else(|| self.api.client_id.clone())
    }

    /// False if there is no webhook that still works.
    async fn reply(&self, to: &Recipient, message: &Value) -> Result<bool, Fault> {
        let Some(session) = to.context().filter(Session::is_open) else { return Ok(false) };
        let Ok(request) = self.api.web.request_at(Method::POST, &session.webhook, &["oapi.dingtalk.com"]) else {
            tracing::warn!("dingtalk: a reply webhook is not on DingTalk's servers, and is not used");
            return Ok(false);
        };
        let answer = self.api.web.send(request.json(message)).await?;
        match read_old(&answer) {
            Ok(_) => Ok(true),
            Err(Fault::Refused(_) | Fault::Unauthorized(_)) => Ok(false),
            Err(_) if answer.status.is_client_error() => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    pub async fn send_unasked(&self, to: &Recipient, template: &str, fields: Value) -> Result<(), Fault> {
        let mut body = json!({"robotCode": self.robot(to), "msgKey": template, "msgParam": fields.to_string()});
        let (path, field, whom) = match to.chat.kind {
            ChatKind::Private => (["robot", "oToMessages", "batchSend"], "userIds", json!([to.chat.id])),
            ChatKind::Group => (["robot", "groupMessages", "send"], "openConversationId", json!(to.chat.id)),
        };
        body[field] = whom;
        let sent = self.api.call(Method::POST, &path, &body).await?;
        if !sent["flowControlledStaffIdList"].items().is_empty() {
            return Err(Fault::Throttled(PAUSE));
        }
        if !sent["invalidStaffIdList"].items().is_empty() {
            let cause = format!("DingTalk knows no user {}", to.chat.id);
            return Err(Fault::Refused(Problem::new(cause, "check the id, and that the app is visible to them")));
        }
        Ok(())
    }
}

#[async_trait]
impl Buttons for DingTalk {
    fn can_show(&self, _: &RichText, buttons: &[Button]) -> bool {
        let bytes: usize = buttons.iter().map(|button| button.label.len() + address(button).len()).sum();
        buttons.len() <= MOST_BUTTONS && bytes <= ROOM_FOR_BUTTONS
    }

    /// Nobody is pinged, since that takes a field of its own. A sent message has no id.
    async fn send_with(
        &self,
        to: &Recipient,
        text: &RichText,
        buttons: &[Button],
        _: SendKey,
    ) -> Result<MessageId, SendError> {
        // The title shows only in the chat list and in notifications.
        let words = json!({"title": one_line(&text.text, TITLE_CHARACTERS), "text": MARKDOWN.write(text)});
        if self.reply(to, &for_webhook(words.clone(), buttons)).await? {
            return Ok(MessageId::default());
        }
        check_reachable(to).map_err(SendError::WindowClosed)?;
        let (template, fields) = for_api(words, buttons);
        // The webhook of the chat's next message may yet take it.
        let is_late = to.context().is_some_and(|session: Session| !session.is_open());
        match self.send_unasked(to, &template, fields).await {
            Err(Fault::Refused(problem)) if is_late || is_lack_of_permission(&problem) => {
                Err(SendError::WindowClosed(problem))
            }
            sent => Ok(sent.map(|()| MessageId::default())?),
        }
    }

    /// Such a message cannot be changed, and a press arrives as an ordinary one.
    async fn dismiss(&self, _: &Recipient, _: &MessageId) -> Result<(), SendError> {
        Ok(())
    }
}
