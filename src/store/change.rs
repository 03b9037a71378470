//! Writes as values, so that an effect, the reply about it and the message's fate commit together or not at all.

use std::sync::Arc;

use super::sql::Sql;
use super::{
    Admission, Decision, Lease, Note, Result, Store, StoreError, admissions, approvals, chats, conversations, inbox,
    jobs, lanes, languages, notes, outbox, runs,
};
use super::{Amendment, amendments, sessions};
use super::{Corpus, Document, erasure, history, index};
use crate::message::*;
use crate::task::persist;

#[derive(Clone, Debug)]
pub enum Change {
    /// Gives a message its fate, and with it those that joined its turn.
    Settle {
        message: InboxId,
        verdict: Verdict,
    },
    /// An answer that was taken for sent did not arrive.
    Undeliver {
        turn: InboxId,
        verdict: Verdict,
    },
    /// An answer that did not arrive is being sent again.
    Redeliver {
        turn: InboxId,
        verdict: Verdict,
    },
    Offer {
        message: InboxId,
        remedy: Remedy,
    },
    /// Adds to what `talaria why` says of a message.
    Annotate {
        message: InboxId,
        note: String,
    },
    /// Replaces what a message says, while it has no fate.
    Reword {
        message: InboxId,
        inbound: Inbound,
    },
    /// Replaces what waits in the outbox, which is then sent from its start.
    Repack {
        parcel: i64,
        outgoing: Outgoing,
    },
    Enqueue {
        message: InboxId,
        lane: LaneId,
        audience: Audience,
        at: Recipient,
    },
    /// Makes a lane ahead of its first message, so that it can be put in a conversation.
    OpenLane {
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
        tools: ToolList,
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
    Resume {
        lane: LaneId,
        audience: Audience,
        conversation: ConversationId,
    },
    /// The lane goes on in a copy.
    Branch {
        lane: LaneId,
        from: ConversationId,
    },
    /// Names the lane's conversation.
    SetTitle {
        lane: LaneId,
        title: String,
    },
    /// Deletes the entries from `seq` on.
    Rewind {
        conversation: ConversationId,
        seq: i64,
    },
    /// Edits or erases a message where it is queued or was overheard.
    AmendWaiting {
        lane: LaneId,
        amendment: Amendment,
    },
    AmendLogs {
        audience: Audience,
        amendment: Amendment,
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
    SaveJob(Box<Job>),
    RemoveJob(JobId),
    /// Asks for a run now, beside the schedule.
    WantRun(JobId),
    StartRun {
        run: InboxId,
        script_output: Option<String>,
    },
    /// With what was sent, if anything was, or else why the run failed.
    FinishRun {
        run: InboxId,
        result: Result<Option<String>, String>,
    },
    CloseRun {
        run: i64,
        job: JobId,
        outcome: &'static str,
        detail: String,
        failures: u32,
    },
    SetLanguage {
        person: PersonId,
        language: Language,
    },
    SetZone {
        person: PersonId,
        zone: Option<String>,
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
    SetVector {
        note: i64,
        embedder: String,
        vector: Vec<f32>,
    },
    /// Adds group talk to the searchable history.
    Observe {
        audience: Audience,
        lane: LaneId,
        remark: Remark,
    },
    /// Each document comes with its terms.
    Index {
        corpus: Corpus,
        documents: Vec<(Document, Vec<String>)>,
    },
    /// All that was said in an audience, or one person's part in it.
    Erase {
        audience: Audience,
        only: Option<PersonId>,
    },
    /// Of a note that was kept elsewhere.
    RemoveTraces {
        audience: Audience,
        note: i64,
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
        let (watchers, written, committed) = (self.watchers.clone(), changes.clone(), changes.clone());
        let operation = move |sql: &Sql| {
            if let Some(lease) = lease {
                lanes::check(sql, &lease)?;
            }
            written.iter().map(|change| change.write(sql)).collect()
        };
        let rows: Vec<usize> =
            self.submit(true, operation, move || committed.iter().for_each(|change| watchers.tell_of(change))).await?;
        for (change, rows) in changes.iter().zip(rows) {
            if let Change::Settle { verdict, .. } = change {
                self.count_fates(verdict, rows);
            }
        }
        Ok(())
    }
}

impl Change {
    pub fn pause(job: Job) -> Self {
        Self::SaveJob(Job { is_paused: true, next_run: None, ..job }.into())
    }

    /// A run that is under way stops too.
    pub fn removal(job: JobId) -> [Self; 2] {
        [Self::Stop { lane: job.lane(), sender: None }, Self::RemoveJob(job)]
    }

    /// Returns the number of rows changed.
    pub(super) fn write(&self, sql: &Sql) -> Result<usize> {
        match self {
            Self::Settle { message, verdict } => inbox::settle(sql, *message, verdict),
            Self::Undeliver { turn, verdict } => inbox::revise(sql, *turn, Fate::Answered, verdict),
            Self::Redeliver { turn, verdict } => inbox::revise(sql, *turn, Fate::Failed, verdict),
            Self::Offer { message, remedy } => inbox::offer(sql, *message, remedy),
            Self::Annotate { message, note } => inbox::annotate(sql, *message, note),
            Self::Reword { message, inbound } => inbox::reword(sql, *message, inbound),
            Self::Repack { parcel, outgoing } => outbox::repack(sql, *parcel, outgoing),
            Self::Enqueue { message, lane, audience, at } => lanes::enqueue(sql, *message, lane, audience, at),
            Self::OpenLane { lane, audience, at } => lanes::open(sql, lane, audience, at),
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
            Self::SetPrompt { conversation, prompt, tools } => {
                conversations::set_prompt(sql, *conversation, prompt, tools)
            }
            Self::SetView { conversation, view } => conversations::set_view(sql, *conversation, view),
            Self::SetAside { audience, name, text } => conversations::set_aside(sql, audience, name, text),
            Self::EndConversation { lane } => conversations::end(sql, lane),
            Self::Resume { lane, audience, conversation } => sessions::resume(sql, lane, audience, *conversation),
            Self::Branch { lane, from } => sessions::branch(sql, lane, *from),
            Self::SetTitle { lane, title } => sessions::set_title(sql, lane, title),
            Self::Rewind { conversation, seq } => sessions::rewind(sql, *conversation, *seq),
            Self::AmendWaiting { lane, amendment } => amendments::amend_waiting(sql, lane, amendment),
            Self::AmendLogs { audience, amendment } => amendments::amend_logs(sql, audience, amendment),
            Self::Stop { lane, sender } => lanes::stop(sql, lane, sender.as_ref()),
            Self::Overhear { lane, remark, keep } => conversations::overhear(sql, lane, remark, *keep),
            Self::DropOverheard { lane, through } => conversations::drop_overheard(sql, lane, *through),
            Self::SaveJob(job) => jobs::save(sql, job),
            Self::RemoveJob(job) => jobs::remove(sql, job),
            Self::WantRun(job) => jobs::want(sql, job),
            Self::StartRun { run, script_output } => runs::start(sql, *run, script_output.as_deref()),
            Self::FinishRun { run, result } => runs::finish(sql, *run, result),
            Self::CloseRun { run, job, outcome, detail, failures } => {
                runs::close(sql, *run, job, outcome, detail, *failures)
            }
            Self::SetLanguage { person, language } => languages::set(sql, person, *language),
            Self::SetZone { person, zone } => jobs::set_zone(sql, person, zone.as_deref()),
            Self::Say(outgoing) => outbox::push(sql, outgoing),
            Self::SayOnce { subject, outgoing } => outbox::push_once(sql, subject, outgoing),
            Self::MoveChat { from, to } => chats::record_move(sql, from, to),
            Self::AddNote { audience, note } => notes::add(sql, audience, note),
            Self::SetVector { note, embedder, vector } => notes::set_vector(sql, *note, embedder, vector),
            Self::Observe { audience, lane, remark } => history::observe(sql, audience, lane, remark),
            Self::Index { corpus, documents } => index::add(sql, *corpus, documents),
            Self::Erase { audience, only: None } => erasure::erase_audience(sql, audience),
            Self::Erase { audience, only: Some(person) } => erasure::erase_person(sql, audience, person),
            Self::RemoveTraces { audience, note } => notes::remove_traces(sql, audience, *note),
            Self::RemoveNote { audience, id } => notes::remove(sql, audience, *id),
        }
    }
}
