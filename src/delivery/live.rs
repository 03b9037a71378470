//! Feeds a platform's `Viewer`: a turn as it happens, and each message whole.

use std::sync::Arc;

use parking_lot::Mutex;

use super::channel::Channel;
use super::{Outbox, file};
use crate::config::Mask;
use crate::message::{InboxId, MessageId, Recipient, Role, ToolCall, ToolResult, Wording};
use crate::platform::{SendError, Sight, Upload, Viewer, Whole};
use crate::store::Parcel;

pub struct Live {
    channel: Arc<Channel>,
    mask: Mask,
    to: Recipient,
    turn: InboxId,
    reader: Role,
    reply: Mutex<Reply>,
}

#[derive(Default)]
struct Reply {
    /// None until some of it has been seen.
    draft: Option<MessageId>,
    /// What could be the start of a secret.
    held: String,
}

impl Live {
    /// None where the platform has no viewer.
    pub fn of(outbox: &Outbox, to: &Recipient, turn: InboxId, reader: Role) -> Option<Self> {
        let channel = outbox.channel(&to.chat).filter(|channel| channel.platform.viewer().is_some())?;
        Some(Self { channel, mask: outbox.mask.clone(), to: to.clone(), turn, reader, reply: Mutex::default() })
    }

    pub fn see(&self, sight: Sight) {
        if let Some(viewer) = self.channel.platform.viewer() {
            viewer.see(&self.to, self.turn, sight);
        }
    }

    pub fn text(&self, delta: &str) {
        let reply = &mut *self.reply.lock();
        reply.held.push_str(delta);
        // A member gets whole words. By what is held back of an echo, they could guess a secret letter by letter.
        let is_unfinished = |c: char| self.reader != Role::Owner && c.is_ascii_graphic();
        let last_word = reply.held.split_off(reply.held.trim_end_matches(is_unfinished).len());
        let delta = self.mask.release(&mut reply.held);
        reply.held.push_str(&last_word);
        if !delta.is_empty() {
            let draft = reply.draft.get_or_insert_with(|| MessageId::new(format!("{:016x}", fastrand::u64(..))));
            self.see(Sight::Text { draft: draft.clone(), delta });
        }
    }

    pub fn restart(&self) {
        if let Some(draft) = self.finish() {
            self.see(Sight::Restart { draft });
        }
    }

    pub fn finish(&self) -> Option<MessageId> {
        std::mem::take(&mut *self.reply.lock()).draft
    }

    pub fn call(&self, call: &ToolCall) {
        self.see(Sight::Call(ToolCall { arguments: self.mask.apply(&call.arguments).into(), ..call.clone() }));
    }

    pub fn result(&self, result: &ToolResult) {
        self.see(Sight::Result(ToolResult { text: self.mask.apply(&result.text).into(), ..result.clone() }));
    }
}

pub async fn send(outbox: &Outbox, viewer: &dyn Viewer, parcel: &Parcel) -> Result<(), SendError> {
    let mut outgoing = parcel.outgoing.clone();
    let file = match &mut outgoing.wording {
        Wording::Markdown(text) | Wording::Plain(text) => {
            *text = outbox.mask.apply(text).into_owned();
            None
        }
        Wording::File(sent) => {
            let content = file::spooled(&outbox.spool, sent).await?;
            Some(Upload { key: parcel.key, name: sent.name(), content, shown_as: sent.shown_as })
        }
    };
    viewer.show(Whole { key: parcel.key.to_string(), outgoing, file }).await
}
