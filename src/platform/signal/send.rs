//! Sending and editing. Styles go beside the bare text, so no character of an answer can be taken for markup.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde_json::{Value, json};

use super::Signal;
use crate::message::text::utf16_len;
use crate::message::*;
use crate::platform::{Editor, Revision, SendError, Typist};

/// Signal's limits on editing one message.
const MOST_EDITS: u32 = 10;
const EDITABLE_FOR: Duration = Duration::from_secs(86_400);

#[derive(Clone, Copy)]
pub struct Draft {
    /// Apps drop an edit that names an earlier revision.
    latest: u64,
    edits: u32,
    began: Instant,
}

impl Draft {
    /// Ever more rarely, so that the few edits last. One is kept for the answer.
    fn is_due(&self) -> bool {
        self.edits + 1 < MOST_EDITS && self.began.elapsed() >= Duration::from_secs(self.edits.pow(2).into())
    }
}

pub fn addressed(to: &Recipient) -> Value {
    match to.chat.kind {
        ChatKind::Private => json!({"recipient": [to.chat.id]}),
        ChatKind::Group => json!({"groupId": to.chat.id}),
    }
}

pub fn message(to: &Recipient, text: &RichText) -> Value {
    let mut message = addressed(to);
    message["message"] = text.unstyled().into();
    if !text.spans.is_empty() {
        message["textStyle"] = text.spans.iter().filter_map(|span| style(text, span)).collect();
    }
    if let Some((author, timestamp)) = to.reply_to.as_ref().and_then(|id| id.as_str().split_once(':'))
        && let Ok(timestamp) = timestamp.parse::<u64>()
    {
        (message["quoteAuthor"], message["quoteTimestamp"]) = (author.into(), timestamp.into());
    }
    message
}

fn style(text: &RichText, span: &Span) -> Option<String> {
    let name = match span.style {
        Style::Bold => "BOLD",
        Style::Italic | Style::Quote => "ITALIC",
        Style::Strike => "STRIKETHROUGH",
        Style::Code | Style::CodeBlock { .. } => "MONOSPACE",
        Style::Link { .. } => return None,
    };
    // Each link's address has been spelt out after it.
    let offset = |at: usize| {
        let addresses = text.links().filter(|(range, _)| range.end <= at).map(|(_, url)| utf16_len(url) + " ()".len());
        text.text.get(..at).map_or(0, utf16_len) + addresses.sum::<usize>()
    };
    let start = offset(span.range.start);
    Some(format!("{start}:{}:{name}", offset(span.range.end).saturating_sub(start)))
}

#[async_trait]
impl Editor for Signal {
    async fn draft(&self, to: &Recipient, text: &RichText) -> Result<MessageId, SendError> {
        let latest = self.rpc.send(message(to, text)).await?;
        let (id, mut drafts) = (MessageId::new(latest), self.drafts.lock());
        drafts.retain(|_, draft| draft.began.elapsed() < EDITABLE_FOR);
        drafts.insert((to.chat.id.clone(), id.clone()), Draft { latest, edits: 0, began: Instant::now() });
        Ok(id)
    }

    async fn edit(&self, to: &Recipient, id: &MessageId, text: &RichText, revision: Revision) -> Result<(), SendError> {
        let key = (to.chat.id.clone(), id.clone());
        let Some(draft) = self.drafts.lock().get(&key).copied().filter(|draft| draft.began.elapsed() < EDITABLE_FOR)
        else {
            // As after a restart. A draft that stays behind does little harm.
            let mut delete = addressed(to);
            delete["targetTimestamp"] = id.as_str().parse::<u64>().ok().into();
            let _ = self.rpc.call("remoteDelete", delete).await;
            return Err(SendError::Permanent(Problem::new("the draft can no longer be edited", "send it anew")));
        };
        if revision == Revision::Draft && !draft.is_due() {
            return Ok(());
        }
        let mut edit = message(to, text);
        edit["editTimestamp"] = draft.latest.into();
        let latest = self.rpc.send(edit).await?;
        match revision {
            Revision::Draft => self.drafts.lock().insert(key, Draft { latest, edits: draft.edits + 1, ..draft }),
            Revision::Final => self.drafts.lock().remove(&key),
        };
        Ok(())
    }

    fn keeps_drafts(&self) -> bool {
        false
    }
}

#[async_trait]
impl Typist for Signal {
    async fn typing(&self, to: &Recipient) -> Result<(), SendError> {
        Ok(self.rpc.call("sendTyping", addressed(to)).await.map(drop)?)
    }

    /// It shows for 15 seconds.
    fn renew_after(&self) -> Duration {
        Duration::from_secs(10)
    }
}
