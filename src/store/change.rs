//! Writes as values, so that an effect, the reply about it and the message's fate commit together or not at all.

use std::sync::Arc;

use super::sql::Sql;
use super::{Lease, Note, Result, Store, StoreError, chats, conversations, inbox, lanes, notes, outbox};
use crate::message::*;
use crate::task::persist;

#[derive(Clone, Debug)]
pub enum Change {
    /// Gives a message its fate, and with it those that joined its turn.
    Settle {
        message: InboxId,
        verdict: Verdict,
    },
    Enqueue {
        message: InboxId,
        lane: LaneId,
        audience: Audience,
        at: Recipient,
    },
    Choose {
        lane: LaneId,
        choice: ModelChoice,
    },
    /// Makes a queued message part of a turn.
    Join {
        message: InboxId,
        turn: InboxId,
    },
    SetDraft {
        turn: InboxId,
        draft: MessageId,
    },
    Append {
        conversation: ConversationId,
        turn: InboxId,
        event: Event,
    },
    SetPrompt {
        conversation: ConversationId,
        prompt: Prompt,
    },
    SetView {
        conversation: ConversationId,
        view: View,
    },
    SetAside {
        audience: Audience,
        name: String,
        text: String,
    },
    /// The lane's next turn starts a new conversation.
    EndConversation {
        lane: LaneId,
    },
    /// Asks the lane to give up what it has queued: everything, or one sender's messages.
    Stop {
        lane: LaneId,
        sender: Option<UserId>,
    },
    Overhear {
        lane: LaneId,
        remark: Remark,
        keep: u32,
    },
    DropOverheard {
        lane: LaneId,
        through: InboxId,
    },
    Say(Outgoing),
    /// Says nothing if something on this subject has been said before.
    SayOnce {
        subject: String,
        outgoing: Outgoing,
    },
    MoveChat {
        from: Chat,
        to: ChatId,
    },
    AddNote {
        audience: Audience,
        note: Note,
    },
    RemoveNote {
        audience: Audience,
        id: i64,
    },
}

/// How a message ends, and what happens with that.
#[derive(Clone, Debug)]
pub struct Ending {
    pub verdict: Verdict,
    pub changes: Vec<Change>,
}

impl From<Verdict> for Ending {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, changes: Vec::new() }
    }
}

impl Ending {
    pub fn with(mut self, change: Change) -> Self {
        self.changes.push(change);
        self
    }

    pub fn replying(self, to: &Received, text: impl Into<String>) -> Self {
        self.with(Change::Say(Outgoing::plain(to.id, to.recipient(), text)))
    }

    pub fn of(self, message: InboxId) -> Vec<Change> {
        let Self { verdict, mut changes } = self;
        changes.push(Change::Settle { message, verdict });
        changes
    }
}

impl Store {
    pub async fn apply(&self, changes: Vec<Change>) -> Result<()> {
        self.commit(None, changes.into()).await
    }

    /// Fails, changing nothing, if the lease has passed to someone else. A failing database is waited for, since
    /// these changes hold replies that are paid for and results that cannot be had again.
    pub async fn apply_under(&self, lease: &Lease, changes: Vec<Change>) -> Result<()> {
        let changes: Arc<[Change]> = changes.into();
        persist(|| async {
            match self.commit(Some(lease.clone()), changes.clone()).await {
                Err(error @ StoreError::Database(_)) => Err(error),
                settled => Ok(settled),
            }
        })
        .await
    }

    /// `watcher` is told, on the store's thread, of each chat that has gained something to send.
    pub fn watch_outbox(&self, watcher: impl Fn(&Chat) + Send + Sync + 'static) {
        let _ = self.outbox_watcher.set(Box::new(watcher));
    }

    async fn commit(&self, lease: Option<Lease>, changes: Arc<[Change]>) -> Result<()> {
        let chats: Vec<Chat> = changes.iter().filter_map(Change::fills_outbox_of).collect();
        let watcher = self.outbox_watcher.clone();
        let operation = move |sql: &Sql| {
            if let Some(lease) = lease {
                lanes::check(sql, &lease)?;
            }
            changes.iter().try_for_each(|change| change.write(sql))
        };
        self.submit(true, operation, move || watcher.get().into_iter().for_each(|tell| chats.iter().for_each(tell)))
            .await
    }
}

impl Change {
    fn write(&self, sql: &Sql) -> Result<()> {
        match self {
            Self::Settle { message, verdict } => inbox::settle(sql, *message, verdict),
            Self::Enqueue { message, lane, audience, at } => lanes::enqueue(sql, *message, lane, audience, at),
            Self::Choose { lane, choice } => lanes::choose(sql, lane, choice),
            Self::Join { message, turn } => lanes::join(sql, *message, *turn),
            Self::SetDraft { turn, draft } => inbox::set_draft(sql, *turn, Some(draft)),
            Self::Append { conversation, turn, event } => conversations::append(sql, *conversation, *turn, event),
            Self::SetPrompt { conversation, prompt } => conversations::set_prompt(sql, *conversation, prompt),
            Self::SetView { conversation, view } => conversations::set_view(sql, *conversation, view),
            Self::SetAside { audience, name, text } => conversations::set_aside(sql, audience, name, text),
            Self::EndConversation { lane } => conversations::end(sql, lane),
            Self::Stop { lane, sender } => lanes::stop(sql, lane, sender.as_ref()),
            Self::Overhear { lane, remark, keep } => conversations::overhear(sql, lane, remark, *keep),
            Self::DropOverheard { lane, through } => conversations::drop_overheard(sql, lane, *through),
            Self::Say(outgoing) => outbox::push(sql, outgoing),
            Self::SayOnce { subject, outgoing } => outbox::push_once(sql, subject, outgoing),
            Self::MoveChat { from, to } => chats::record_move(sql, from, to),
            Self::AddNote { audience, note } => notes::add(sql, audience, note),
            Self::RemoveNote { audience, id } => notes::remove(sql, audience, *id),
        }
        .map(drop)
    }

    fn fills_outbox_of(&self) -> Option<Chat> {
        match self {
            Self::Say(outgoing) | Self::SayOnce { outgoing, .. } => Some(outgoing.to.chat.clone()),
            Self::MoveChat { from, to } => Some(Chat { id: to.clone(), ..from.clone() }),
            _ => None,
        }
    }
}
