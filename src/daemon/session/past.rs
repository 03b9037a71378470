//! Which conversation a session is in, and what has been said there.

use super::{Session, Update};
use crate::config::Mask;
use crate::daemon::Lock;
use crate::message::{Audience, ChatId, Problem};
use crate::platform::terminal;
use crate::store::{self, Change};

/// A conversation is named by its number or title. With no name it is the last that a terminal began.
pub enum Start {
    Fresh,
    Continue(Option<String>),
    /// In a copy.
    Fork(Option<String>),
}

impl Session {
    /// For a session that is not busy.
    pub async fn start(&self, start: Start) -> Result<(), Problem> {
        let (lane, audience) = (self.lane.clone(), self.audience());
        let change = match start {
            Start::Fresh => Change::EndConversation { lane },
            Start::Fork(name) => Change::Branch { lane, from: self.find(name).await?.id },
            Start::Continue(name) => {
                let found = self.find(name).await?;
                if self.is_open_elsewhere(&found).await? {
                    let cause = format!("conversation {} is open elsewhere", found.id.0);
                    return Err(Problem::new(cause, "close it there, or go on in a copy with --fork"));
                }
                Change::Resume { lane, audience, conversation: found.id }
            }
        };
        // A chat has no lane before its first message.
        let at = self.terminal.typed(String::new(), Vec::new()).recipient();
        let opening = Change::OpenLane { lane: self.lane.clone(), audience: self.audience(), at };
        Ok(self.gateway.store.apply(vec![opening, change]).await?)
    }

    async fn find(&self, name: Option<String>) -> Result<store::Session, Problem> {
        let (store, audience) = (&self.gateway.store, &self.audience());
        let (found, cause) = match name {
            Some(name) => (store.session(audience, &name).await?, format!("there is no conversation `{name}`")),
            None => (store.last_at_terminal(audience).await?, "no conversation has been held here yet".into()),
        };
        let found = found.ok_or_else(|| Problem::new(cause, "`/sessions` in a chat lists those that there are"))?;
        if store.is_being_answered(found.clone()).await? {
            let cause = format!("conversation {} is being answered elsewhere", found.id.0);
            return Err(Problem::new(cause, "try again when that has finished"));
        }
        Ok(found)
    }

    async fn is_open_elsewhere(&self, conversation: &store::Session) -> Result<bool, Problem> {
        let lane = self.gateway.store.lane_in(conversation.id).await?.filter(|lane| *lane != self.lane);
        let chat = lane.as_ref().and_then(|lane| lane.as_str().strip_prefix(terminal::NAME)?.strip_prefix(':'));
        Ok(chat.is_some_and(|chat| Lock::is_chat_open(&self.gateway.setup().config.dir, &ChatId::new(chat))))
    }

    /// The whole conversation so far.
    pub async fn past(&self) -> Result<Vec<Update>, Problem> {
        let (store, audience) = (&self.gateway.store, &self.audience());
        let Some(id) = store.transcript(&self.lane, audience).await?.conversation else { return Ok(Vec::new()) };
        let Some(found) = store.session(audience, &id.0.to_string()).await? else { return Ok(Vec::new()) };
        Ok(Update::replay(store.record_of(found).await?.entries, &Mask::of(&self.gateway.name)))
    }

    pub(super) fn audience(&self) -> Audience {
        self.gateway.setup().owners.local().audience
    }
}
