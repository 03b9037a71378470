//! Sending: as a reply for as long as QQ takes one, and then unasked.
//!
//! QQ alone judges a reply's window and ration. Its rules change often, and a count of ours would not survive a restart.

use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Qq;
use super::api::{Failure, UNASKED_REFUSED};
use crate::message::{Button, ChatKind, MessageId, Recipient, ReplyContext, RichText, SendKey};
use crate::platform::kit::Loose;
use crate::platform::kit::markup::{Dialect, Markdown};
use crate::platform::{Buttons, Fault, SendError, Typist};

const REPEATED: u64 = 40_054_005;
const REPLY_REFUSED: [u64; 9] =
    [22009, 304_027, 304_103, 40_034_005, 40_034_024, 40_034_025, 40_034_026, 40_034_027, 40_034_128];
const NO_MARKDOWN: [u64; 4] = [50056, 304_036, 40_034_012, 40_034_127];
const BAD_MARKDOWN: [u64; 3] = [40_034_008, 40_034_011, 40_034_124];
const BAD_KEYBOARD: [u64; 3] = [304_057, 305_007, 40_034_029];
const LINK_REFUSED: [u64; 3] = [304_003, 40_034_028, 40_054_010];

/// Of private chats; a group's is shorter.
const LONGEST_WINDOW: SignedDuration = SignedDuration::from_hours(1);
const ROW: usize = 3;
const MOST_ROWS: usize = 5;
const LONGEST_LABEL: usize = 10;

/// What a reply answers: a message or an event.
#[derive(Clone, Serialize, Deserialize)]
pub struct Window {
    field: String,
    pub id: String,
    until: Timestamp,
}

impl Window {
    pub fn open(field: &str, id: &str) -> Option<ReplyContext> {
        ReplyContext::of(Self { field: field.into(), id: id.into(), until: Timestamp::now() + LONGEST_WINDOW })
    }

    pub fn of(to: &Recipient) -> Option<Self> {
        to.context::<Self>().filter(|window| Timestamp::now() < window.until)
    }

    /// QQ refuses a second reply with one number, which makes it an idempotency key.
    pub fn reply(&self, mut message: Value, key: SendKey) -> Value {
        message[&self.field] = self.id.as_str().into();
        message["msg_seq"] = (key.number % 100_000_000 + 1).into();
        message
    }
}

pub fn markdown(text: &RichText) -> String {
    defused(&Markdown::CHAT.write(text))
}

/// QQ has no escape for its mentions and tags, so an invisible character parts them.
fn defused(text: &str) -> String {
    let parted = [("<@", "<\u{200b}@"), ("<qqbot", "<\u{200b}qqbot"), ("@everyone", "@\u{200b}everyone")];
    parted.iter().fold(text.to_owned(), |text, (tag, parted)| text.replace(tag, parted))
}

fn is_about_form(code: u64) -> bool {
    [&NO_MARKDOWN[..], &BAD_MARKDOWN, &BAD_KEYBOARD, &LINK_REFUSED].iter().any(|codes| codes.contains(&code))
}

fn name_of(buttons: &[Button]) -> String {
    buttons.iter().map(Button::says).collect()
}

fn without_links(text: &str) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, link)) = rest.split_once("://") {
        out.extend([before.trim_end_matches(|c: char| c.is_ascii_alphabetic()), "[URL]"]);
        rest = link.trim_start_matches(|c: char| c.is_ascii_graphic() && c != ')');
    }
    out + rest
}

impl Qq {
    pub(super) async fn deliver(&self, to: &Recipient, message: Value, key: SendKey) -> Result<MessageId, Failure> {
        self.end_stream(to).await;
        let replied = match Window::of(to) {
            Some(window) => Some(self.api.post(to, "messages", &window.reply(message.clone(), key)).await),
            None => None,
        };
        let sent = match replied {
            Some(Err(Failure { code: REPEATED, .. })) => return Ok(MessageId::default()),
            Some(Err(failure)) if !REPLY_REFUSED.contains(&failure.code) => return Err(failure),
            Some(Ok(sent)) => sent,
            Some(Err(_)) | None => self.send_unasked(to, &message).await?,
        };
        if let Some(index) = sent["ext_info"]["ref_idx"].filled() {
            self.said.put(index, ());
        }
        Ok(MessageId::new(sent["id"].as_str().unwrap_or_default()))
    }

    /// QQ has many codes for refusing these. Whatever is wrong with the message itself, the next reply finds out.
    async fn send_unasked(&self, to: &Recipient, message: &Value) -> Result<Value, Failure> {
        self.api.post(to, "messages", message).await.map_err(|failure| match failure.fault {
            Fault::Refused(_) if to.context.is_some() && !is_about_form(failure.code) => {
                Failure { code: UNASKED_REFUSED, ..failure }
            }
            _ => failure,
        })
    }

    /// Each form has a key of its own, since a refused send may have used its number up.
    pub(super) async fn send_text(
        &self,
        to: &Recipient,
        text: &RichText,
        key: SendKey,
    ) -> Result<MessageId, SendError> {
        if !text.spans.is_empty() && !self.lacks_markdown.load(Relaxed) {
            match self.deliver(to, json!({"msg_type": 2, "markdown": {"content": markdown(text)}}), key).await {
                Err(Failure { code, .. }) if NO_MARKDOWN.contains(&code) => self.lacks_markdown.store(true, Relaxed),
                Err(Failure { code, .. }) if BAD_MARKDOWN.contains(&code) || LINK_REFUSED.contains(&code) => {}
                sent => return Ok(sent?),
            }
        }
        let (text, plain) = (defused(&text.unstyled()), |text: &str| json!({"msg_type": 0, "content": text}));
        match self.deliver(to, plain(&text), key.part(1)).await {
            Err(Failure { code, .. }) if LINK_REFUSED.contains(&code) && text.contains("://") => {
                tracing::warn!("QQ refuses an answer's links, so they are left out; register them at https://q.qq.com");
                Ok(self.deliver(to, plain(&without_links(&text)), key.part(2)).await?)
            }
            sent => Ok(sent?),
        }
    }
}

#[async_trait]
impl Buttons for Qq {
    fn can_show(&self, _: &RichText, buttons: &[Button]) -> bool {
        let fits = |button: &Button| (1..=LONGEST_LABEL).contains(&button.label.chars().count());
        let is_allowed = !self.lacks_buttons.load(Relaxed) && !self.lacks_markdown.load(Relaxed);
        let is_refused = self.refused_questions.get(&name_of(buttons)).is_some();
        is_allowed && !is_refused && buttons.len() <= ROW * MOST_ROWS && buttons.iter().all(fits)
    }

    async fn send_with(
        &self,
        to: &Recipient,
        text: &RichText,
        buttons: &[Button],
        key: SendKey,
    ) -> Result<MessageId, SendError> {
        let button = |(index, button): (usize, &Button)| {
            let (label, says) = (&button.label, button.says());
            json!({
                "id": index.to_string(),
                "render_data": {"label": label, "visited_label": label, "style": 1},
                "action": {"type": 1, "permission": {"type": 2}, "data": says, "unsupport_tips": says},
            })
        };
        let keys = Vec::from_iter(buttons.iter().enumerate().map(button));
        let rows = Vec::from_iter(keys.chunks(ROW).map(|row| json!({ "buttons": row })));
        let message =
            json!({"msg_type": 2, "markdown": {"content": markdown(text)}, "keyboard": {"content": {"rows": rows}}});
        match self.deliver(to, message, key.part(3)).await {
            // On the next attempt `can_show` has them spelt out.
            Err(Failure { code, fault }) if is_about_form(code) => {
                if BAD_MARKDOWN.contains(&code) || LINK_REFUSED.contains(&code) {
                    self.refused_questions.put(&name_of(buttons), ());
                } else {
                    self.lacks_buttons.store(true, Relaxed);
                }
                Err(Fault::Passing(fault.into_problem()).into())
            }
            sent => Ok(sent?),
        }
    }

    /// QQ cannot change a message.
    async fn dismiss(&self, _: &Recipient, _: &MessageId) -> Result<(), SendError> {
        Ok(())
    }
}

#[async_trait]
impl Typist for Qq {
    /// It exists only in private, and counts as a reply, so it is shown once and for as long as QQ allows.
    async fn typing(&self, to: &Recipient) -> Result<(), SendError> {
        let window = Window::of(to).filter(|_| to.chat.kind == ChatKind::Private);
        if let Some(window) = window.filter(|window| self.typed_for.put(&window.id, ())) {
            let typing = json!({"msg_type": 6, "input_notify": {"input_type": 1, "input_second": 60}});
            self.api.post(to, "messages", &window.reply(typing, SendKey::random())).await?;
        }
        Ok(())
    }
}
