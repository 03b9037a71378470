//! Other profiles as a platform, so that a task handed over takes the same way as every other message.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Limits, LinkError, Platform, SendError};
use crate::message::*;

pub const NAME: &str = "profile";

/// A topic of its own makes each task a fresh conversation. `audience` keeps the asker's audiences apart.
pub fn task(from: &ProfileName, audience: u64, text: String) -> Inbound {
    let key = format!("{:032x}", fastrand::u128(..));
    Inbound {
        chat: Chat {
            platform: PlatformName::new(NAME),
            id: ChatId::new(format!("{from}-{audience:016x}")),
            kind: ChatKind::Group,
        },
        title: None,
        thread: Some(ThreadId::new(&key)),
        id: MessageId::new(&key),
        key,
        sender: Sender { id: UserId::new(from), name: from.to_string(), kind: SenderKind::Profile, language: None },
        sent_at: jiff::Timestamp::now(),
        context: None,
        body: Body::Message(Content { text, addressee: Addressee::ThisBot, ..Content::default() }),
    }
}

#[derive(Default)]
pub struct Siblings(Mutex<HashMap<Option<ThreadId>, Weak<Answers>>>);

#[derive(Default)]
pub struct Answers(Mutex<Vec<String>>);

impl Answers {
    pub fn take(&self) -> String {
        std::mem::take(&mut *self.0.lock()).join("\n\n")
    }
}

impl Siblings {
    pub fn listen_to(&self, task: &Inbound) -> Arc<Answers> {
        let (answers, mut waiting) = (Arc::<Answers>::default(), self.0.lock());
        waiting.retain(|_, answers| answers.strong_count() > 0);
        waiting.insert(task.thread.clone(), Arc::downgrade(&answers));
        answers
    }
}

#[async_trait]
impl Platform for Siblings {
    fn limits(&self) -> Limits {
        Limits::NONE
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        Ok(Identity::internal(NAME))
    }

    async fn listen(&self, _: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        std::future::pending().await
    }

    async fn send(&self, to: &Recipient, text: &RichText, _: SendKey) -> Result<MessageId, SendError> {
        let answers = self.0.lock().get(&to.thread).and_then(Weak::upgrade);
        let gone = || {
            SendError::Permanent(Problem::new(
                "the profile that asked is no longer waiting",
                "hand the task over again",
            ))
        };
        answers.ok_or_else(gone)?.0.lock().push(text.unstyled());
        Ok(MessageId::default())
    }
}
