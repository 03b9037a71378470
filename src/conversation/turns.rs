//! Runs a turn for a lane: hands its messages to the agent, shows progress, and says how it ended.

use std::sync::atomic::Ordering;

use async_trait::async_trait;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::owners::display_name;
use super::{Conversations, command, wording};
use crate::agent::{Finished, Steering, Submission, TurnEnd};
use crate::message::text::excerpt;
use crate::message::*;
use crate::store::{self, Change, Claim, Ending, Queued};

const PLANNING: &str = "\n[Plan mode: only read. When you have a plan, call the tool submit_plan with it as `plan`.]";
const LONGEST_QUOTE: usize = 1000;
/// The most messages that a turn takes in at once. The rest wait for its next step, or for the next turn.
const MOST_FOLLOWERS: usize = 20;

/// A message, with its attachments turned into what a model can take.
pub struct Input {
    pub message: Received,
    pub text: String,
    pub images: Vec<Image>,
    /// What is to happen once it has entered the conversation's log.
    pub changes: Vec<Change>,
}

impl Input {
    pub fn of_text(message: Received) -> Self {
        let text = command::request_in(&message).to_owned();
        Self { message, text, images: Vec::new(), changes: Vec::new() }
    }
}

/// What the sender of `head` has added since, up to the next command, which must see the turn before it finished.
/// Only `/steer` gets past one.
pub fn followers(head: &Received, queue: Vec<Queued>) -> impl Iterator<Item = Received> {
    let waiting =
        queue.into_iter().filter(|queued| queued.message.id > head.id && queued.turn.is_none() && !queued.stopped);
    let mut is_past_a_command = false;
    let joining = waiting.map(|queued| queued.message).filter(move |message| {
        let is_steering = command::is_steering(message);
        is_past_a_command |= !is_steering && command::of(message).is_some();
        is_steering || (!is_past_a_command && message.content().is_some())
    });
    joining.filter(|message| message.inbound.sender.id == head.inbound.sender.id).take(MOST_FOLLOWERS)
}

impl Conversations {
    /// `inputs` is empty for a turn that is being resumed.
    pub async fn answer(&self, claim: Claim, caller: Caller, mut inputs: Vec<Input>) -> store::Result<Ending> {
        let (head, language) = (&claim.head.message, caller.language);
        if !inputs.is_empty() {
            self.reset_if_due(&claim, language).await?;
        }
        let draft = self.outbox.draft(head.id, head.recipient(), claim.draft.clone(), &caller);
        let _busy = self.curator.busy();
        for input in &mut inputs {
            self.add_skill(input, &caller, &claim.lease.lane).await;
        }
        if let Some(last) = inputs.last_mut().filter(|_| claim.is_planning) {
            last.text.push_str(PLANNING);
        }
        let changes = inputs.iter_mut().flat_map(|input| std::mem::take(&mut input.changes)).collect();
        let zone = match head.inbound.sender.kind {
            kind if kind.is_person() => self.jobs.zone_named(claim.zone.as_deref()),
            _ => self.jobs.zone_of(&caller.person).await?,
        };
        let said = inputs.into_iter().map(|input| self.said(input, &zone)).collect();
        let submission = Submission { changes, ..submission(&claim, caller, said, &draft) };
        let turn = async {
            let _slot = self.turn_slots.acquire().await;
            let began = std::time::Instant::now();
            let finished = self
                .agent
                .take_turn(submission, &MoreFromSender { conversations: self, claim: &claim, zone: &zone })
                .await?;
            self.store.tally().turns.add(began.elapsed());
            self.note_health(&finished.end).await?;
            Ok(ending(finished, head, &draft, language).await)
        };
        tokio::select! {
            biased;
            ending = turn => ending,
            never = draft.show() => match never {},
        }
    }

    fn said(&self, Input { message, text, images, .. }: Input, zone: &TimeZone) -> Said {
        let Inbound { chat, sender, sent_at, .. } = &message.inbound;
        let quote = message.content().and_then(|content| content.quote.as_ref());
        Said {
            message: message.id,
            local_time: local_time(*sent_at, zone),
            speaker: (chat.kind == ChatKind::Group).then(|| display_name(&sender.name)),
            quote: quote.map(|quote| Quote {
                speaker: display_name(&quote.speaker),
                text: excerpt(&quote.text, LONGEST_QUOTE),
            }),
            text,
            images,
            notes: Vec::new(),
        }
    }

    /// Lets `talaria status` say that the model is failing, and that it has recovered.
    pub(super) async fn note_health(&self, end: &TurnEnd) -> store::Result<()> {
        let state = match end {
            TurnEnd::Failed(error) if error.failure.calls_for_fallback() => Err(error.problem.clone()),
            TurnEnd::Answered if self.model_is_failing.load(Ordering::Relaxed) => self.models.readiness(),
            TurnEnd::Failed(_) | TurnEnd::Answered | TurnEnd::OutOfSteps => return Ok(()),
        };
        self.model_is_failing.store(state.is_err(), Ordering::Relaxed);
        self.store.set_health("model", state).await.map(drop)
    }
}

pub fn local_time(time: Timestamp, zone: &TimeZone) -> String {
    time.to_zoned_datetime(zone.clone()).strftime("%a %Y-%m-%d %H:%M %Z").to_string()
}

pub(super) fn submission<'a>(
    claim: &Claim,
    caller: Caller,
    input: Vec<Said>,
    progress: &'a dyn Progress,
) -> Submission<'a> {
    let head = &claim.head.message;
    Submission {
        turn: head.id,
        lease: claim.lease.clone(),
        caller,
        job: None,
        origin: head.inbound.clone(),
        input,
        changes: Vec::new(),
        progress,
    }
}

async fn ending(
    Finished { end, mut changes }: Finished,
    head: &Received,
    draft: &dyn Progress,
    language: Language,
) -> Ending {
    let Some((sentence, problem)) = wording::failure(&end) else {
        return Ending { verdict: Verdict::new(Fate::Answered, "agent", "the model answered"), changes };
    };
    tracing::warn!(chat = %head.inbound.chat.id, "a turn failed: {problem}");
    changes.push(Change::Say(Outgoing {
        replaces: draft.finish().await,
        ..Outgoing::plain(head.id, head.recipient(), sentence.get(language))
    }));
    Ending { verdict: Verdict::failed("agent", problem), changes }
}

struct MoreFromSender<'a> {
    conversations: &'a Conversations,
    claim: &'a Claim,
    zone: &'a TimeZone,
}

#[async_trait]
impl Steering for MoreFromSender<'_> {
    /// Only whole texts steer. Anything else needs the `gather` and `media` stages, or calls a skill, and so gets a turn
    /// of its own.
    async fn waiting(&self) -> store::Result<Vec<Said>> {
        let queue = self.conversations.store.queue(&self.claim.lease.lane).await?;
        let is_whole_text = |content: &Content| {
            let is_bare = content.attachments.is_empty() && content.quoted_attachments.is_empty();
            is_bare && !content.more_coming
        };
        let steers = |message: Received| {
            let is_plain = message.content().is_some_and(is_whole_text)
                && command::after_slash(command::request_in(&message)).is_none();
            is_plain.then(|| self.conversations.said(Input::of_text(message), self.zone))
        };
        Ok(followers(&self.claim.head.message, queue).map_while(steers).collect())
    }
}
