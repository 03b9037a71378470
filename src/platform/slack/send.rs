//! Posting, editing and buttons.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::Slack;
use super::api::{Arguments, Failure};
use super::markup::{Mrkdwn, block};
use crate::message::{Button, MessageId, Recipient, RichText, SendKey, ThreadId};
use crate::platform::kit::Loose;
use crate::platform::kit::markup::Dialect;
use crate::platform::kit::web::required;
use crate::platform::{Buttons, Editor, Revision, SendError};

const MOST_BUTTONS: usize = 25;
const LONGEST_LABEL: usize = 75;
/// Slack is to find no mention in the text, and to fetch no link for a preview.
const INERT: &Arguments<'static> =
    &[("parse", "none"), ("link_names", "false"), ("unfurl_links", "false"), ("unfurl_media", "false")];

impl Slack {
    /// If the thread is gone, the call is made for its channel.
    pub(super) async fn call_in_thread(
        &self,
        to: &Recipient,
        method: &str,
        arguments: &Arguments<'_>,
    ) -> Result<Value, Failure> {
        let thread = [("thread_ts", to.thread.as_ref().map_or("", ThreadId::as_str))];
        match self.api.call(method, &[arguments, thread.as_slice()].concat()).await {
            Err(Failure(code, _)) if matches!(&*code, "thread_not_found" | "cannot_reply_to_message") => {
                self.api.call(method, arguments).await
            }
            said => said,
        }
    }

    async fn update(&self, channel: &str, message: &MessageId, text: &str, blocks: Value) -> Result<(), SendError> {
        let blocks = blocks.to_string();
        let edit = [("channel", channel), ("ts", message.as_str()), ("text", text), ("blocks", &blocks)];
        Ok(self.api.call("chat.update", &[edit.as_slice(), INERT].concat()).await.map(drop)?)
    }
}

#[async_trait]
impl Buttons for Slack {
    fn can_show(&self, _: &RichText, buttons: &[Button]) -> bool {
        let fits = |button: &Button| (1..=LONGEST_LABEL).contains(&button.label.chars().count());
        buttons.len() <= MOST_BUTTONS && buttons.iter().all(fits)
    }

    async fn send_with(
        &self,
        to: &Recipient,
        text: &RichText,
        buttons: &[Button],
        _: SendKey,
    ) -> Result<MessageId, SendError> {
        let element = |(number, button): (usize, &Button)| {
            let label = json!({"type": "plain_text", "text": button.label});
            json!({"type": "button", "action_id": format!("b{number}"), "text": label, "value": button.says()})
        };
        let mut blocks = vec![block(text)];
        if !buttons.is_empty() {
            blocks.push(
                json!({"type": "actions", "elements": Value::from_iter(buttons.iter().enumerate().map(element))}),
            );
        }
        let (channel, text, blocks) = (self.team.channel_of(to).await?, Mrkdwn.write(text), json!(blocks).to_string());
        let post = [("channel", channel.as_str()), ("text", &text), ("blocks", &blocks)];
        let said = self.call_in_thread(to, "chat.postMessage", &[post.as_slice(), INERT].concat()).await?;
        Ok(MessageId::new(required(&said["ts"])?))
    }

    async fn dismiss(&self, to: &Recipient, message: &MessageId) -> Result<(), SendError> {
        let channel = self.team.channel_of(to).await?;
        let root = to.thread.as_ref().map_or(message.as_str(), ThreadId::as_str);
        let Some(shown) = self.api.message(&channel, root, message.as_str()).await? else { return Ok(()) };
        let blocks = shown["blocks"].items().iter().filter(|block| block["type"] != "actions").cloned().collect();
        self.update(&channel, message, shown["text"].as_str().unwrap_or_default(), blocks).await
    }
}

#[async_trait]
impl Editor for Slack {
    async fn draft(&self, to: &Recipient, text: &RichText) -> Result<MessageId, SendError> {
        self.send_with(to, text, &[], SendKey::random()).await
    }

    async fn edit(&self, to: &Recipient, message: &MessageId, text: &RichText, _: Revision) -> Result<(), SendError> {
        let channel = self.team.channel_of(to).await?;
        self.update(&channel, message, &Mrkdwn.write(text), json!([block(text)])).await
    }
}

impl From<Failure> for SendError {
    fn from(Failure(code, fault): Failure) -> Self {
        match code.as_str() {
            "invalid_blocks" | "msg_blocks_too_long" => Self::Markup(fault.into_problem()),
            _ => fault.into(),
        }
    }
}
