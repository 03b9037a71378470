//! Sending and editing.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::Discord;
use super::api::{Failure, REPLY_NEEDS_HISTORY, UNKNOWN_CHANNEL};
use super::markup::Markup;
use crate::message::{Button, ChatId, ChatKind, MessageId, Problem, Recipient, RichText, SendKey, ThreadId};
use crate::platform::kit::markup::Dialect;
use crate::platform::kit::web::{PATIENCE_FOR_FILES, required};
use crate::platform::{Buttons, Editor, Fault, Revision, SendError, Typist, Upload};

/// For a preview Discord fetches the link unasked, which would let a steered model post the chat to any server.
pub const NO_PREVIEWS: u64 = 1 << 2;
const ROW: usize = 5;
const LONGEST_LABEL: usize = 80;

impl Discord {
    async fn channel(&self, to: &Recipient) -> Result<String, Fault> {
        if let Some(thread) = &to.thread {
            return self.thread_of(&to.chat.id, thread).await;
        }
        match to.context().or_else(|| self.directory.direct(to.chat.id.as_str())) {
            Some(channel) => Ok(channel),
            None if to.chat.kind == ChatKind::Group => Ok(to.chat.id.to_string()),
            None => self.open_direct(to).await,
        }
    }

    /// A thread is a channel of its own, so any channel's id would work in its place, whatever chat the text is for.
    async fn thread_of(&self, chat: &ChatId, thread: &ThreadId) -> Result<String, Fault> {
        let channel = self.directory.channel(&self.api, thread.as_str()).await?;
        let own = channel.filter(|channel| channel.thread().is_some() && channel.chat == chat.as_str());
        let stray = || Problem::new("that chat has no such thread", "name a public thread after its own channel");
        own.map(|channel| channel.id).ok_or_else(|| Fault::Refused(stray()))
    }

    async fn open_direct(&self, to: &Recipient) -> Result<String, Fault> {
        let person = json!({"recipient_id": to.chat.id});
        let channel = required(&self.api.call(Method::POST, &["users", "@me", "channels"], &person).await?["id"])?;
        self.directory.learn_direct(&channel, to.chat.id.as_str());
        Ok(channel)
    }

    pub(super) async fn create(
        &self,
        to: &Recipient,
        mut message: Value,
        key: SendKey,
        file: Option<&Upload>,
    ) -> Result<MessageId, SendError> {
        (message["nonce"], message["enforce_nonce"]) = (key.to_string().into(), true.into());
        let (channel, mut reply) = (self.channel(to).await?, message.clone());
        if let Some(question) = &to.reply_to {
            reply["message_reference"] = json!({"message_id": question, "fail_if_not_exists": false});
        }
        let sent = match self.post(&channel, &reply, file).await {
            Err(Failure { code: REPLY_NEEDS_HISTORY, .. }) => self.post(&channel, &message, file).await,
            // People's ids look like channels', so one who has never written is taken for a group.
            Err(Failure { code: UNKNOWN_CHANNEL, fault }) if channel == to.chat.id.as_str() => {
                match self.open_direct(to).await {
                    Err(Fault::Refused(_)) => Err(fault.into()),
                    opened => self.post(&opened?, &message, file).await,
                }
            }
            sent => sent,
        };
        Ok(MessageId::new(required(&sent?["id"])?))
    }

    async fn post(&self, channel: &str, message: &Value, file: Option<&Upload>) -> Result<Value, Failure> {
        let request = self.api.request(Method::POST, &["channels", channel, "messages"]);
        let Some(Upload { name, content, .. }) = file else { return self.api.send(request.json(message)).await };
        let file = Part::stream_with_length(content.clone(), content.len() as u64).file_name(name.clone());
        let form = Form::new().text("payload_json", message.to_string()).part("files[0]", file);
        self.api.send(request.multipart(form).timeout(PATIENCE_FOR_FILES)).await
    }

    async fn change(&self, to: &Recipient, message: &MessageId, change: Value) -> Result<(), SendError> {
        let channel = self.channel(to).await?;
        self.api.call(Method::PATCH, &["channels", &channel, "messages", message.as_str()], &change).await?;
        Ok(())
    }
}

fn written(text: &RichText) -> Value {
    json!({"content": Markup.write(text), "flags": NO_PREVIEWS, "allowed_mentions": {"parse": [], "replied_user": true}})
}

#[async_trait]
impl Buttons for Discord {
    fn can_show(&self, _: &RichText, buttons: &[Button]) -> bool {
        let fits = |button: &Button| (1..=LONGEST_LABEL).contains(&button.label.chars().count());
        buttons.len() <= ROW * ROW && buttons.iter().all(fits)
    }

    async fn send_with(
        &self,
        to: &Recipient,
        text: &RichText,
        buttons: &[Button],
        key: SendKey,
    ) -> Result<MessageId, SendError> {
        let button = |(index, Button { label, command }): (usize, &Button)| {
            let id = format!("{index}:{}", command.as_deref().unwrap_or_default());
            json!({"type": 2, "style": 2, "label": label, "custom_id": id})
        };
        let (buttons, mut message) = (Vec::from_iter(buttons.iter().enumerate().map(button)), written(text));
        message["components"] = buttons.chunks(ROW).map(|row| json!({"type": 1, "components": row})).collect();
        self.create(to, message, key, None).await
    }

    async fn dismiss(&self, to: &Recipient, message: &MessageId) -> Result<(), SendError> {
        self.change(to, message, json!({"components": [], "allowed_mentions": {"parse": []}})).await
    }
}

#[async_trait]
impl Editor for Discord {
    async fn draft(&self, to: &Recipient, text: &RichText) -> Result<MessageId, SendError> {
        self.create(to, written(text), SendKey::random(), None).await
    }

    async fn edit(&self, to: &Recipient, message: &MessageId, text: &RichText, _: Revision) -> Result<(), SendError> {
        self.change(to, message, written(text)).await
    }
}

#[async_trait]
impl Typist for Discord {
    async fn typing(&self, to: &Recipient) -> Result<(), SendError> {
        self.api.call(Method::POST, &["channels", &self.channel(to).await?, "typing"], &json!({})).await?;
        Ok(())
    }

    fn renew_after(&self) -> Duration {
        Duration::from_secs(8)
    }
}
