//! Streamed answers, which QQ has in private chats only. What a stream has shown can never be changed, only added to.

use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use serde_json::json;

use super::send::{Window, markdown};
use super::{LONGEST_TEXT, Qq};
use crate::message::{ChatKind, MessageId, Problem, Recipient, RichText, SendKey, Style};
use crate::platform::kit::web::required;
use crate::platform::{Editor, Revision, SendError};

const GROWING: u8 = 1;
const FINISHED: u8 = 10;
/// Well before where a long answer is cut.
const LONGEST_DRAFT: usize = LONGEST_TEXT / 4;

#[derive(Clone)]
pub struct Stream {
    window: Window,
    key: SendKey,
    /// QQ gives it for the first piece.
    id: Option<String>,
    index: u32,
    shown: String,
}

/// The start of a draft that more text will not rewrite: all before its last paragraph or block, and of that what
/// precedes the first sign that may yet turn out to be markup.
fn settled(draft: &RichText) -> String {
    let written = markdown(draft);
    let written = written.trim_end_matches('…').trim_end();
    let last_block = draft.spans.iter().any(|span| matches!(span.style, Style::CodeBlock { .. }));
    let block = last_block.then(|| written.strip_suffix("```")?.rfind("```")).flatten();
    let open = block.or_else(|| written.rfind("\n\n")).unwrap_or_default();
    let (closed, open) = written.split_at_checked(open).unwrap_or_default();
    let plain = open.split(['\\', '*', '_', '`', '~', '[', '<', '|', '!', '&', '@']).next().unwrap_or_default();
    String::from_iter(closed.chars().chain(plain.chars()).take(LONGEST_DRAFT)).trim_end().to_owned()
}

fn no_stream() -> SendError {
    SendError::Permanent(Problem::new("QQ cannot stream this text there", "nothing; it is sent whole"))
}

impl Qq {
    /// A stream whose answer or apology does not continue it would show as being written for ever.
    pub(super) async fn end_stream(&self, to: &Recipient) {
        if let Some(stream) = self.streams.take(to.chat.id.as_str()) {
            let shown = stream.shown.clone();
            let _ = self.extend(to, stream, shown, FINISHED).await;
        }
    }

    async fn extend(&self, to: &Recipient, stream: Stream, text: String, state: u8) -> Result<MessageId, SendError> {
        let mut piece = json!({
            "input_mode": "replace", "input_state": state, "content_type": "markdown",
            "content_raw": text, "index": stream.index,
        });
        if let Some(id) = &stream.id {
            piece["stream_msg_id"] = id.as_str().into();
        }
        let sent = self.api.post(to, "stream_messages", &stream.window.reply(piece, stream.key)).await;
        let sent = sent.map_err(|failure| failure.fault)?;
        let id = if let Some(id) = stream.id { id } else { required(&sent["id"])? };
        if state == FINISHED {
            self.streams.take(to.chat.id.as_str());
        } else {
            self.streams.put(
                to.chat.id.as_str(),
                Stream { id: Some(id.clone()), index: stream.index + 1, shown: text, ..stream },
            );
        }
        Ok(MessageId::new(id))
    }
}

#[async_trait]
impl Editor for Qq {
    async fn draft(&self, to: &Recipient, text: &RichText) -> Result<MessageId, SendError> {
        let text = settled(text);
        let can_stream = to.chat.kind == ChatKind::Private && !text.is_empty() && !self.lacks_markdown.load(Relaxed);
        // A stream counts as a reply, so a message gets one at most.
        let window = Window::of(to).filter(|window| can_stream && self.streamed_for.put(&window.id, ()));
        let window = window.ok_or_else(no_stream)?;
        self.end_stream(to).await;
        self.extend(
            to,
            Stream { window, key: SendKey::random(), id: None, index: 0, shown: String::new() },
            text,
            GROWING,
        )
        .await
    }

    async fn edit(
        &self,
        to: &Recipient,
        message: &MessageId,
        text: &RichText,
        revision: Revision,
    ) -> Result<(), SendError> {
        let stream = self.streams.get(to.chat.id.as_str());
        let stream = stream.filter(|stream| stream.id.as_deref() == Some(message.as_str())).ok_or_else(no_stream)?;
        let text = if revision == Revision::Final { markdown(text) } else { settled(text) };
        match (revision, text.strip_prefix(&stream.shown).map(str::len)) {
            (Revision::Draft, None | Some(0)) => Ok(()),
            (Revision::Draft, Some(_)) => self.extend(to, stream, text, GROWING).await.map(drop),
            (Revision::Final, Some(_)) => self.extend(to, stream, text, FINISHED).await.map(drop),
            (Revision::Final, None) => Err(no_stream()),
        }
    }

    fn keeps_drafts(&self) -> bool {
        false
    }
}
