//! Turns a push into our terms.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::content::{self, json_in};
use super::roster::Roster;
use super::wire::{Head, Push, Recalled};
use super::{Context, KIND};
use crate::message::text::one_line;
use crate::message::*;
use crate::platform::kit::Loose;

const REMEMBERED: usize = 1000;

/// The latest messages, since a recall may name one only by its number, and a quote carries no file.
#[derive(Default)]
pub struct Recent(VecDeque<Remembered>);

struct Remembered {
    chat: ChatId,
    key: String,
    number: u64,
    attachments: Vec<Attachment>,
}

pub struct Decoder<'a> {
    pub bot_id: &'a str,
    pub maker: &'a str,
    pub roster: &'a Roster,
}

impl Decoder<'_> {
    /// None for the bot's own words, and one for each message that a recall names.
    pub fn events(&self, head: &Head, push: Option<Push>, recent: &mut Recent) -> Vec<Inbound> {
        let Some(push) = push else {
            let what = format!("a push (`{}`) that talaria cannot read or has no use for", one_line(&head.cmd, 40));
            return vec![self.unreadable(head, &Push::default(), what)];
        };
        match push.callback_command.as_str() {
            "Group.CallbackAfterRecallMsg" => {
                push.recall_msg_seq_list.iter().map(|target| self.recall(&push, target, recent)).collect()
            }
            _ if push.from_account == self.bot_id => Vec::new(),
            // It bears the id of the message that it takes back.
            "C2C.CallbackAfterMsgWithDraw" => {
                let target = Recalled { msg_id: push.msg_id.clone(), msg_seq: push.msg_seq.into() };
                vec![self.recall(&push, &target, recent)]
            }
            _ if push.msg_body.is_empty() || push.from_account.is_empty() => {
                let what = format!("a notice (`{}`) with nothing to read", one_line(&push.callback_command, 60));
                vec![self.unreadable(head, &push, what)]
            }
            _ => vec![self.message(head, &push, recent)],
        }
    }

    fn message(&self, head: &Head, push: &Push, recent: &mut Recent) -> Inbound {
        let chat = chat_of(push).id;
        let id = [&push.msg_id, &push.msg_key].into_iter().find(|id| !id.is_empty());
        let key = match (id, push.msg_seq) {
            (Some(id), _) => key_of(&chat, id),
            (None, 0) => key_of_frame(head),
            (None, number) => key_of_number(&chat, number.into()),
        };
        let mut content = content::of(push, self.bot_id);
        let quote = &json_in(&push.cloud_custom_data)["quote"];
        if quote.is_object() {
            let quoted = key_of(&chat, quote["id"].text());
            let original = recent.0.iter().rfind(|it| it.key == quoted);
            content.quoted_attachments = original.map(|it| it.attachments.clone()).unwrap_or_default();
            let speaker =
                ["sender_nickname", "sender_id"].map(|key| quote[key].text()).into_iter().find(|it| !it.is_empty());
            let text = Some(quote["desc"].text().trim()).filter(|text| !text.is_empty()).unwrap_or("[attachment]");
            content.quote = Some(Quote { speaker: speaker.unwrap_or("someone").into(), text: text.into() });
        }
        // Whoever is mentioned is meant, rather than whoever is quoted.
        let addressee = self.bot_among(push, &Vec::from_iter(content::mentioned(push)));
        let addressee = addressee.or_else(|| self.bot_among(push, &[quote["sender_id"].text().into()]));
        content.addressee = addressee.unwrap_or_default();
        if recent.0.len() == REMEMBERED {
            recent.0.pop_front();
        }
        let (number, attachments) = (push.msg_seq.into(), content.attachments.clone());
        recent.0.push_back(Remembered { chat, key: key.clone(), number, attachments });
        let body = match content.text.is_empty() && content.attachments.is_empty() {
            true => Body::Unreadable("a message with nothing in it".into()),
            false => Body::Message(content),
        };
        Inbound { id: id.map(MessageId::new).unwrap_or_default(), ..self.inbound(push, key, body) }
    }

    fn bot_among(&self, push: &Push, ids: &[String]) -> Option<Addressee> {
        if ids.iter().any(|id| id == self.bot_id) {
            return Some(Addressee::ThisBot);
        }
        let group = push.group()?;
        ids.iter().any(|id| self.roster.is_bot(group, id)).then_some(Addressee::OtherBot)
    }

    fn recall(&self, push: &Push, Recalled { msg_id, msg_seq }: &Recalled, recent: &mut Recent) -> Inbound {
        let chat = chat_of(push).id;
        let by_number = || {
            let known = recent.0.iter().rfind(|it| it.chat == chat && it.number == *msg_seq && *msg_seq != 0);
            known.map_or_else(|| key_of_number(&chat, *msg_seq), |it| it.key.clone())
        };
        let of = if msg_id.is_empty() { by_number() } else { key_of(&chat, msg_id) };
        recent.0.iter_mut().filter(|it| it.key == of).for_each(|it| it.attachments.clear());
        Inbound { context: None, ..self.inbound(push, format!("recall:{of}"), Body::Recall { of }) }
    }

    fn unreadable(&self, head: &Head, push: &Push, what: String) -> Inbound {
        Inbound { context: None, ..self.inbound(push, key_of_frame(head), Body::Unreadable(what)) }
    }

    fn inbound(&self, push: &Push, key: String, body: Body) -> Inbound {
        let from = &push.from_account;
        let kind = match push.group() {
            _ if from.is_empty() => SenderKind::Anonymous,
            Some(group) if self.roster.is_bot(group, from) => SenderKind::OtherBot,
            _ if *from == push.bot_owner_id || from == self.maker => SenderKind::BotMaker,
            _ => SenderKind::Person,
        };
        let name = if push.sender_nickname.is_empty() { from } else { &push.sender_nickname }.clone();
        let sent_at = Timestamp::from_second(push.msg_time.into()).ok().filter(|_| push.msg_time > 0);
        Inbound {
            key,
            chat: chat_of(push),
            title: Some(push.group_name.clone()).filter(|name| push.group().is_some() && !name.is_empty()),
            thread: None,
            id: MessageId::default(),
            sender: Sender { id: UserId::new(from), name, kind, ..Sender::default() },
            sent_at: sent_at.unwrap_or_else(Timestamp::now),
            context: ReplyContext::of(Context { asker: from.clone(), via_group: push.private_from_group_code.clone() }),
            body,
        }
    }
}

fn chat_of(push: &Push) -> Chat {
    let (id, kind) = push.group().map_or((push.from_account.as_str(), ChatKind::Private), |id| (id, ChatKind::Group));
    Chat { platform: PlatformName::new(KIND.name), id: ChatId::new(id), kind }
}

fn key_of(chat: &ChatId, message: &str) -> String {
    format!("{chat}:{message}")
}

fn key_of_number(chat: &ChatId, number: u64) -> String {
    format!("{chat}:#{number}")
}

fn key_of_frame(head: &Head) -> String {
    if head.msg_id.is_empty() { format!("push:{:032x}", fastrand::u128(..)) } else { format!("push:{}", head.msg_id) }
}
