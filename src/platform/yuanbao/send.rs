//! Sending messages, and showing that the bot is typing.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::json;

use super::content::MENTION;
use super::wire::{Element, GroupSend, GroupTyping, Parts, PrivateSend, PrivateTyping};
use super::{Context, Yuanbao};
use crate::message::{ChatKind, MessageId, Recipient, RichText, SendKey};
use crate::platform::kit::markup::{Dialect, Markdown};
use crate::platform::kit::web::PATIENCE;
use crate::platform::{Fault, SendError, Typist};

const TYPING_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum Typing {
    Running = 1,
    Finished = 2,
}

impl Yuanbao {
    /// A member's `@name` at the start becomes a real mention. Further in, it would cut the Markdown in two.
    pub(super) fn elements_of(&self, to: &Recipient, text: &RichText) -> Vec<Element> {
        let text = Markdown::CHAT.write(text);
        let words = |text: &str| Element::new("TIMTextElem", Parts { text: text.into(), ..Parts::default() });
        let mention = self.roster.leading_mention(to.chat.id.as_str(), &text);
        let Some((member, rest)) = mention else { return vec![words(&text)] };
        let data = json!({"elem_type": MENTION, "text": format!("@{}", member.nick_name), "user_id": member.user_id});
        let mention = Element::new("TIMCustomElem", Parts { data: data.to_string(), ..Parts::default() });
        [mention].into_iter().chain((!rest.is_empty()).then(|| words(rest))).collect()
    }

    pub(super) async fn send_elements(
        &self,
        to: &Recipient,
        msg_body: Vec<Element>,
        key: SendKey,
    ) -> Result<(), Fault> {
        let (from_account, chat) = (self.api.bot_id().await?, to.chat.id.to_string());
        // Yuanbao may know a repeat by this number.
        let random = key.number as u32;
        if to.chat.kind == ChatKind::Private {
            let group_code = to.context::<Context>().unwrap_or_default().via_group;
            let send = PrivateSend { to_account: chat, from_account, msg_random: random, msg_body, group_code };
            self.link.ask("send_c2c_message", &send, PATIENCE).await?;
        } else {
            let answered = to.reply_to.as_ref().map(MessageId::to_string).unwrap_or_default();
            let (msg_id, random) = (answered.clone(), random.to_string());
            let send = GroupSend { msg_id, group_code: chat, from_account, random, msg_body, ref_msg_id: answered };
            self.send_to_group(send).await?;
        }
        let began = self.typing.lock().remove(&to.chat.id);
        if began.is_some() {
            let _ = self.show(to, Typing::Finished, Timestamp::now()).await;
        }
        Ok(())
    }

    /// No code says that the quoted message is gone, so any refusal is tried once without the quote.
    async fn send_to_group(&self, send: GroupSend) -> Result<Vec<u8>, Fault> {
        match self.link.ask("send_group_message", &send, PATIENCE).await {
            Err(Fault::Refused(_)) if !send.ref_msg_id.is_empty() => {
                let bare = GroupSend { msg_id: String::new(), ref_msg_id: String::new(), ..send };
                self.link.ask("send_group_message", &bare, PATIENCE).await
            }
            sent => sent,
        }
    }

    async fn show(&self, to: &Recipient, state: Typing, at: Timestamp) -> Result<Vec<u8>, Fault> {
        let (from_account, chat) = (self.api.bot_id().await?, to.chat.id.to_string());
        let heartbeat = state as i32;
        if to.chat.kind == ChatKind::Private {
            let typing = PrivateTyping { from_account, to_account: chat, heartbeat };
            return self.link.ask("send_private_heartbeat", &typing, TYPING_PATIENCE).await;
        }
        let to_account = to.context::<Context>().unwrap_or_default().asker;
        let typing =
            GroupTyping { from_account, to_account, group_code: chat, send_time: at.as_millisecond(), heartbeat };
        self.link.ask("send_group_heartbeat", &typing, TYPING_PATIENCE).await
    }
}

#[async_trait]
impl Typist for Yuanbao {
    async fn typing(&self, to: &Recipient) -> Result<(), SendError> {
        let began = *self.typing.lock().entry(to.chat.id.clone()).or_insert_with(Timestamp::now);
        self.show(to, Typing::Running, began).await?;
        Ok(())
    }

    fn renew_after(&self) -> Duration {
        Duration::from_secs(2)
    }
}
