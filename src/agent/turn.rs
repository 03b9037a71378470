//! A turn's state, and how it is kept in step with the store.

use super::{Agent, Finished, Submission, TurnEnd, prompt};
use crate::message::*;
use crate::model::{Completion, End, Failure, ModelError, Purpose, Room, Route};
use crate::store::{self, Change, Entry, Lease};

pub struct Turn<'a> {
    pub agent: &'a Agent,
    pub id: InboxId,
    pub route: Route,
    pub prompt: Prompt,
    pub tools: ToolList,
    pub view: View,
    pub entries: Vec<Entry>,
    pub progress: &'a dyn Progress,
    pub summary_has_failed: bool,
    /// What overflows in this turn have shown.
    pub room_seen: Room,
    pub lease: Lease,
    pub origin: Inbound,
}

impl<'a> Turn<'a> {
    pub async fn open(agent: &'a Agent, submission: Submission<'a>) -> store::Result<Self> {
        let Submission { turn: id, lease, caller, job, origin, mut input, mut changes, progress } = submission;
        let (conversation, transcript) = agent.store.open_conversation(&lease, &caller.audience).await?;
        let store::Transcript { prompt, view, choice, entries, mut overheard, .. } = transcript;
        let route = Route {
            choice: choice.or(&caller.overrides),
            purpose: Purpose::Turn,
            conversation,
            caller,
            job,
            turn: Some(id),
            max_output: u32::MAX,
        };
        let prompt = prompt.unwrap_or_default();
        let mut turn = Self {
            tools: agent.tools.offered_to(&route.caller),
            agent,
            id,
            route,
            prompt,
            view,
            entries,
            progress,
            summary_has_failed: false,
            room_seen: Room::ENDLESS,
            lease,
            origin,
        };

        let basis = prompt::basis(agent, &turn.route.caller, &turn.route.choice);
        if (turn.prompt.basis, turn.prompt.tools) != (basis, turn.tools.digest()) {
            changes.extend(turn.rewritten(View { room: None, ..turn.view.clone() }).await?);
        }
        overheard.retain(|remark| input.last().is_some_and(|said| remark.message < said.message));
        if let Some(through) = overheard.last().map(|remark| remark.message) {
            changes.extend([
                Change::DropOverheard { lane: turn.lease.lane.clone(), through },
                turn.append(Event::Overheard(overheard)),
            ]);
        }
        turn.add_notes(&mut input, &changes).await?;
        changes.extend(turn.hearing(input));
        turn.commit(changes).await?;
        Ok(turn)
    }

    /// The model calls that this turn has recorded, before a restart too.
    pub fn steps(&self) -> usize {
        self.own_replies().count()
    }

    /// A job's run or a sub-agent's turn: no person wrote its request, and its result is passed on when it has ended.
    pub fn is_unattended(&self) -> bool {
        self.route.job.is_some() || self.origin.errand().is_some()
    }

    pub fn prompt_tokens(&self) -> u32 {
        text::tokens_in(&self.prompt.system) + self.tools.tokens()
    }

    pub fn next_seq(&self) -> i64 {
        self.entries.last().map_or(self.view.from.max(1), |last| last.seq + 1)
    }

    /// Where this turn's entries begin.
    pub fn first_seq(&self) -> i64 {
        self.own_entries().last().map_or(self.next_seq(), |first| first.seq)
    }

    pub fn own_replies(&self) -> impl Iterator<Item = &Reply> {
        self.own_entries().filter_map(|entry| if let Event::Replied(reply) = &entry.event { Some(reply) } else { None })
    }

    /// Newest first.
    pub fn own_entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().rev().take_while(|entry| entry.turn == self.id)
    }

    pub async fn commit(&mut self, changes: Vec<Change>) -> store::Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        for change in &changes {
            match change {
                Change::Append { event, .. } => {
                    self.entries.push(Entry { seq: self.next_seq(), turn: self.id, event: event.clone() })
                }
                Change::SetPrompt { prompt, .. } => self.prompt = prompt.clone(),
                Change::SetView { view, .. } => {
                    self.entries.retain(|entry| entry.seq >= view.from);
                    self.view = view.clone();
                }
                _ => {}
            }
        }
        // On failure the turn ends, so what was mirrored above is never used.
        self.agent.store.apply_under(&self.lease, changes).await
    }

    pub async fn hear(&mut self, mut said: Vec<Said>) -> store::Result<()> {
        self.add_notes(&mut said, &[]).await?;
        self.commit(self.hearing(said)).await
    }

    fn hearing(&self, said: Vec<Said>) -> Vec<Change> {
        let join = |said: Said| [Change::Join { message: said.message, turn: self.id }, self.append(Event::Said(said))];
        said.into_iter().flat_map(join).collect()
    }

    /// Logs a reply and sends its words, which are said whether or not tool calls come with them.
    pub async fn changes_for(&self, Completion { reply, end, .. }: Completion) -> Vec<Change> {
        let mut changes = Vec::new();
        if !reply.text.is_empty() && !self.is_unattended() {
            let (wording, replaces) = (Wording::Markdown(reply.text.clone()), self.progress.finish().await);
            changes.push(Change::Say(Outgoing {
                answers: Some(self.id),
                replaces,
                ..Outgoing::new(self.origin.recipient(), wording)
            }));
        }
        if end == End::Length && reply.calls.is_empty() {
            changes.push(self.notice(words::CUT_OFF));
        }
        if !reply.text.is_empty() || !reply.calls.is_empty() {
            changes.push(self.append(Event::Replied(reply)));
        }
        changes
    }

    /// A failed turn leaves the model's view wherever it could harm the next one. Otherwise it stays, so that "try
    /// again" means something.
    pub fn failed(self, error: ModelError) -> Finished {
        let is_unanswered = |turn: &InboxId| {
            !self.entries.iter().any(|entry| entry.turn == *turn && matches!(entry.event, Event::Replied(_)))
        };
        let leftover = self.previous_turn().filter(|turn| is_unanswered(turn) && !self.view.withdrawn.contains(turn));
        let withdrawn = match error.failure {
            Failure::Rejected | Failure::Filtered | Failure::Overflow(_) | Failure::Blocked(_) => vec![self.id],
            _ if !is_unanswered(&self.id) => Vec::new(),
            // It would be answered on the next speaker's budget, and with their rights.
            _ if self.route.caller.setting == ChatKind::Group => vec![self.id],
            Failure::OverBudget(_) => vec![self.id],
            // After two failures in a row the fault may lie in the text, whatever the provider calls it.
            _ => leftover.into_iter().flat_map(|previous| [previous, self.id]).collect(),
        };
        let view = View { withdrawn: [self.view.withdrawn.clone(), withdrawn].concat(), ..self.view.clone() };
        let changes = Vec::from_iter((view != self.view).then(|| self.set_view(view)));
        Finished { end: TurnEnd::Failed(error), changes }
    }

    pub fn previous_turn(&self) -> Option<InboxId> {
        self.entries.iter().rev().map(|entry| entry.turn).find(|turn| *turn != self.id)
    }

    /// Changes what precedes the next message. The cache is lost then anyway, so the prompt is brought up to date.
    pub async fn rewritten(&self, view: View) -> store::Result<Vec<Change>> {
        let prompt = prompt::build(self.agent, &self.route.caller, &self.route.choice, &self.tools).await?;
        let view = self.set_view(View { rewritten_at: self.next_seq(), ..view });
        Ok(vec![Change::SetPrompt { conversation: self.route.conversation, prompt, tools: self.tools.clone() }, view])
    }

    pub fn set_view(&self, view: View) -> Change {
        Change::SetView { conversation: self.route.conversation, view }
    }

    pub fn notice(&self, words: Words) -> Change {
        let text = words.say(self.route.caller.language);
        Change::Say(Outgoing::new(Recipient { reply_to: None, ..self.origin.recipient() }, Wording::Plain(text)))
    }

    pub fn append(&self, event: Event) -> Change {
        Change::Append { conversation: self.route.conversation, turn: self.id, event }
    }
}
