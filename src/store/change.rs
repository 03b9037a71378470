//! Writes as values, so that an effect, the reply about it and the message's fate commit together or not at all.

use std::sync::Arc;

use super::sql::Sql;
use super::{
    Admission, Decision, Lease, Note, Result, Store, StoreError, admissions, approvals, chats, conversations, inbox,
    lanes, notes, outbox,
};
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
    /// Queues a message of our own making in a lane that exists.
    Inject {
        lane: LaneId,
        inbound: Inbound,
    },
    SetPlanning {
        lane: LaneId,
        is_planning: bool,
    },
    SetTodos {
        conversation: ConversationId,
        todos: serde_json::Value,
    },
    /// Marks a call with outside effects as started, so that it is not started again.
    Begin {
        turn: InboxId,
        call: String,
    },
    RequestAdmission(Admission),
    /// With no verdict it is forgotten.
    DecideAdmission {
        code: String,
        is_approved: Option<bool>,
    },
    OfferLink {
        from: PersonId,
        to: PersonId,
    },
    Link {
        joining: PersonId,
        first: PersonId,
    },
    Unlink {
        person: PersonId,
    },
    Record(Decision),
    Decide {
        code: String,
        outcome: &'static str,
        by: Option<PersonId>,
        stands: bool,
    },
    Revoke {
        code: String,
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
        self.with(Change::Say(to.reply(text)))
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

    async fn commit(&self, lease: Option<Lease>, changes: Arc<[Change]>) -> Result<()> {
        let (watchers, committed) = (self.watchers.clone(), changes.clone());
        let operation = move |sql: &Sql| {
            if let Some(lease) = lease {
                lanes::check(sql, &lease)?;
            }
            changes.iter().try_for_each(|change| change.write(sql))
        };
        self.submit(true, operation, move || committed.iter().for_each(|change| watchers.tell_of(change))).await
    }
}

impl Change {
    fn write(&self, sql: &Sql) -> Result<()> {
        match self {
            Self::Settle { message, verdict } => inbox::settle(sql, *message, verdict),
            Self::Enqueue { message, lane, audience, at } => lanes::enqueue(sql, *message, lane, audience, at),
            Self::Choose { lane, choice } => lanes::choose(sql, lane, choice),
            Self::Inject { lane, inbound } => inbox::insert(sql, &AccountId::default(), inbound, Some(lane)).map(|_| 1),
            Self::SetPlanning { lane, is_planning } => lanes::set_planning(sql, lane, *is_planning),
            Self::SetTodos { conversation, todos } => conversations::set_todos(sql, *conversation, todos),
            Self::Begin { turn, call } => approvals::begin(sql, *turn, call),
            Self::RequestAdmission(admission) => admissions::request(sql, admission),
            Self::DecideAdmission { code, is_approved } => admissions::decide(sql, code, *is_approved),
            Self::OfferLink { from, to } => admissions::offer_link(sql, from, to),
            Self::Link { joining, first } => admissions::link(sql, joining, first)
                .and_then(|_| chats::merge_audience(sql, &Audience::person(joining), &Audience::person(first))),
            Self::Unlink { person } => admissions::unlink(sql, person),
            Self::Record(decision) => approvals::record(sql, decision),
            Self::Decide { code, outcome, by, stands } => approvals::decide(sql, code, outcome, by.as_ref(), *stands),
            Self::Revoke { code } => approvals::revoke(sql, code),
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
}
