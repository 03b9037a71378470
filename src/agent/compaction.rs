//! Keeps a conversation inside the window. Each rewrite costs the provider's cache, so it is done rarely, in large
//! steps, and by the cheapest means that is enough: drop old results, then summarise, then shorten what is left.

use super::context::{History, history};
use super::turn::Turn;
use super::{Agent, Submission, TurnError, prompt};
use crate::message::text::tokens_in;
use crate::message::{Caller, Event, InboxId, LaneId, View, words};
use crate::model::{Failure, Message, ModelError, Purpose, Room, Route};
use crate::store::{self, Change};

/// Shares of the room for history: when to compact, what to aim for, and how much stays word for word.
const COMPACT_AT: f64 = 0.85;
const AIM_FOR: f64 = 0.5;
const KEEP_VERBATIM: f64 = 0.25;
const RESULTS_KEPT: usize = 3;
const SHORTEST_CLIP: usize = 200;

/// Tokens of history before and after.
pub struct Compacted {
    pub before: u32,
    pub after: u32,
}

/// What fills a conversation's window, in tokens.
#[derive(Default)]
pub struct Fill {
    pub room: u32,
    pub system: u32,
    pub tools: u32,
    pub summary: u32,
    pub people: u32,
    pub replies: u32,
    pub results: u32,
}

impl Agent {
    /// Summarises all but the last turn now. On failure nothing changes.
    pub async fn compress(
        &self,
        submission: Submission<'_>,
    ) -> store::Result<Result<(Compacted, Vec<Change>), ModelError>> {
        let mut turn = Turn::open(self, submission).await?;
        let (before, room) = (turn.tokens_with(&turn.view), turn.room_for_history().await.usual);
        let last_turn = turn.entries.chunk_by(|a, b| a.turn == b.turn).next_back().and_then(<[_]>::first);
        let from =
            turn.verbatim_from(&turn.view, share(room, KEEP_VERBATIM)).max(last_turn.map_or(0, |first| first.seq));
        match turn.summarised(turn.view.clone(), from, room).await {
            Ok(view) if turn.tokens_with(&view) >= before => Ok(Ok((Compacted { before, after: before }, Vec::new()))),
            Ok(view) => Ok(Ok((Compacted { before, after: turn.tokens_with(&view) }, turn.rewritten(view).await?))),
            Err(TurnError::Model(error)) => Ok(Err(error)),
            Err(TurnError::Store(error)) => Err(error),
        }
    }

    pub async fn fill(&self, lane: &LaneId, caller: &Caller) -> store::Result<Fill> {
        let store::Transcript { prompt, view, choice, entries, .. } =
            self.store.transcript(lane, &caller.audience).await?;
        let tools = self.tools.offered_to(caller);
        let prompt = match prompt {
            Some(prompt) => prompt,
            None => prompt::build(self, caller, &choice, &tools).await?,
        };
        let route = Route { choice: choice.or(&caller.overrides), ..Route::new(caller.clone(), Purpose::Turn) };
        let (room, summary) = (self.room(&route, &view).await.usual, view.summary.as_deref().map_or(0, tokens_in));
        let mut fill =
            Fill { room, system: tokens_in(&prompt.system), tools: tools.tokens(), summary, ..Fill::default() };
        for message in history(&entries, &View { summary: None, ..view }, InboxId(0)).messages {
            *match message {
                Message::User { .. } => &mut fill.people,
                Message::Assistant(_) => &mut fill.replies,
                Message::Tool(_) => &mut fill.results,
            } += message.tokens();
        }
        Ok(fill)
    }
}

impl Turn<'_> {
    /// The history for the next request, compacted first if it has to be, and whether that is the stored view.
    pub(super) async fn fitted(&mut self) -> Result<(History, bool), TurnError> {
        let Room { usual, now } = self.room_for_history().await;
        let mut fitted = history(&self.entries, &self.view, self.id);
        // Where the provider has counted more than we guess, our guesses are given that much less room.
        let guessed = fitted.tokens().max(1);
        let [usual, now] =
            [usual, now].map(|room| share(room, f64::from(guessed) / f64::from(self.counted_tokens().max(guessed))));
        if guessed > share(usual, if self.summary_has_failed { 1.0 } else { COMPACT_AT }) {
            Box::pin(self.compact(usual)).await?;
            fitted = history(&self.entries, &self.view, self.id);
        }
        if now >= usual || fitted.tokens() <= now {
            return Ok((fitted, true));
        }
        let mut view = View { rewritten_at: self.next_seq(), ..self.without_old_results() };
        view.from = self.verbatim_from(&view, share(now, AIM_FOR));
        Ok((history(&self.entries, &self.shortened(view, share(now, COMPACT_AT)), self.id), false))
    }

    fn without_old_results(&self) -> View {
        View { results_from: self.nth_last_result(RESULTS_KEPT), images_from: self.first_seq(), ..self.view.clone() }
    }

    async fn compact(&mut self, room: u32) -> Result<(), TurnError> {
        let mut view = self.without_old_results();
        let mut notices = Vec::new();
        if self.tokens_with(&view) > share(room, AIM_FOR) {
            let from = self.verbatim_from(&view, share(room, KEEP_VERBATIM));
            match self.summarised(view.clone(), from, room).await {
                Ok(summarised) => view = summarised,
                Err(TurnError::Model(error)) if !matches!(error.failure, Failure::OverBudget(_)) => {
                    tracing::warn!("the conversation could not be summarised: {}", error.problem.cause);
                    self.summary_has_failed = true;
                    if self.tokens_with(&self.view) <= room {
                        return Ok(());
                    }
                    let from = self.verbatim_from(&view, share(room, AIM_FOR));
                    view = View { from, ..view };
                    notices.push(words::SUMMARY_FAILED);
                }
                Err(error) => return Err(error),
            }
        }
        if self.tokens_with(&view) > share(room, COMPACT_AT) {
            view = self.shortened(view, share(room, COMPACT_AT));
            notices.extend(self.is_a_message_clipped(&view).then_some(words::CLIPPED));
        }
        view.withdrawn.retain(|turn| self.entries.iter().any(|entry| entry.turn == *turn && entry.seq >= view.from));
        let mut changes = self.rewritten(view).await?;
        changes.extend(notices.into_iter().map(|notice| self.notice(notice)));
        Ok(self.commit(changes).await?)
    }

    /// For a turn that is too large by itself.
    fn shortened(&self, view: View, room: u32) -> View {
        let mut view = View { results_from: self.nth_last_result(1), ..view };
        let mut length = room as usize * 4;
        while self.tokens_with(&view) > room && length > SHORTEST_CLIP {
            length = length * 3 / 4;
            view.clip = Some((self.next_seq(), length));
        }
        view
    }

    fn is_a_message_clipped(&self, view: &View) -> bool {
        let is_clipped =
            |event: &Event, length| matches!(event, Event::Said(said) if said.text.chars().count() > length);
        let unread =
            |before: i64| self.entries.iter().filter(move |entry| entry.turn == self.id && entry.seq >= before);
        let told_before = self.view.clip.map_or(0, |(before, _)| before);
        view.clip.is_some_and(|(_, length)| unread(told_before).any(|entry| is_clipped(&entry.event, length)))
    }

    /// The history by the provider's last count, plus a guess at what has come since.
    fn counted_tokens(&self) -> u32 {
        let counted =
            self.entries.iter().rev().take_while(|entry| entry.seq >= self.view.rewritten_at).find_map(|entry| {
                match &entry.event {
                    Event::Replied(reply) if reply.context_tokens > 0 => Some((entry.seq, reply.context_tokens)),
                    _ => None,
                }
            });
        let Some((seq, tokens)) = counted else { return 0 };
        let since = |from| self.tokens_with(&View { from, summary: None, ..self.view.clone() });
        tokens.saturating_sub(self.prompt_tokens()).saturating_add(since(seq))
    }

    fn tokens_with(&self, view: &View) -> u32 {
        history(&self.entries, view, self.id).tokens()
    }

    fn nth_last_result(&self, n: usize) -> i64 {
        let results = self.entries.iter().rev().filter(|entry| matches!(entry.event, Event::ToolAnswered(_)));
        results.map(|entry| entry.seq).nth(n - 1).unwrap_or(0).max(self.view.results_from)
    }

    /// The start of the most turns that fit in `tokens`, and at the latest the start of this one.
    fn verbatim_from(&self, view: &View, tokens: u32) -> i64 {
        let (view, mut total) = (View { summary: None, ..view.clone() }, 0);
        let fitting = self.entries.chunk_by(|a, b| a.turn == b.turn).rev().take_while(|turn| {
            total += history(turn, &view, self.id).tokens();
            total <= tokens
        });
        fitting.last().and_then(<[_]>::first).map_or(self.first_seq(), |first| first.seq)
    }
}

fn share(tokens: u32, share: f64) -> u32 {
    (f64::from(tokens) * share) as u32
}
