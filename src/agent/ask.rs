//! Asks the model for the next step, so that nothing in the history can make every later turn fail.

use super::context::{History, history};
use super::turn::Turn;
use super::{TurnError, prompt};
use crate::message::{Event, View, Words, words};
use crate::model::{Completion, Failure, ModelError, Request, Route};

/// Each leaves about a third of the request, so this reaches any real window.
const OVERFLOW_RETRIES: usize = 5;

impl Turn<'_> {
    pub(super) async fn ask(&mut self) -> Result<Completion, TurnError> {
        Box::pin(self.attach_context_files()).await?;
        Box::pin(self.attach_references()).await?;
        let mut overflows = 0;
        let completion = loop {
            let (fitted, is_stored) = self.fitted().await?;
            let error = match self.send(&fitted, &self.view).await {
                Ok(mut completion) => {
                    // Its signatures and its count are for a history that will not be sent again.
                    if !is_stored {
                        (completion.reply.native, completion.reply.context_tokens) = (None, 0);
                    }
                    break completion;
                }
                Err(error) => error,
            };
            match error.failure {
                Failure::Overflow(_) if overflows < OVERFLOW_RETRIES => self.learn_of_overflow(&fitted, &error).await?,
                Failure::Rejected | Failure::Filtered => break Box::pin(self.without_the_cause(error)).await?,
                // The person has their answer, and the model has nothing to add after its tools.
                Failure::Blank if self.own_replies().any(|reply| !reply.text.is_empty()) => {
                    return Ok(Completion::default());
                }
                _ => return Err(error.into()),
            }
            overflows += 1;
        };
        if completion.fallback != self.view.fallback {
            let told = completion.fallback.as_ref().map(|model| self.notice(words::falling_back(model)));
            let view = self.set_view(View { fallback: completion.fallback.clone(), ..self.view.clone() });
            self.commit(told.into_iter().chain([view]).collect()).await?;
        }
        Ok(completion)
    }

    async fn send(
        &self,
        History { messages, turn_start, .. }: &History,
        view: &View,
    ) -> Result<Completion, ModelError> {
        let route = &Route { max_output: self.output_cap(), ..self.route.clone() };
        let system = if view.hides_notes { prompt::without_notes(&self.prompt.system) } else { &self.prompt.system };
        let request = Request { system, tools: &self.tools, messages, turn_start: *turn_start, route };
        let completion = self.agent.model.complete(request, self.progress).await?;
        self.progress.used(completion.usage.tokens());
        Ok(completion)
    }

    /// Providers rarely say what they object to, so the likely causes are left out one after another. A view is kept
    /// only if it works: when the settings are at fault, nothing should be lost.
    async fn without_the_cause(&mut self, mut error: ModelError) -> Result<Completion, TurnError> {
        for (view, notice) in self.lesser_views() {
            match self.send(&history(&self.entries, &view, self.id), &view).await {
                Ok(completion) => {
                    let notice = notice.map(|notice| self.notice(notice));
                    self.commit(notice.into_iter().chain([self.set_view(view)]).collect()).await?;
                    return Ok(completion);
                }
                Err(again) if matches!(again.failure, Failure::Rejected | Failure::Filtered) => error = again,
                Err(other) => return Err(other.into()),
            }
        }
        Err(error.into())
    }

    fn lesser_views(&self) -> Vec<(View, Option<Words>)> {
        let since = |seq: i64| self.entries.iter().filter(move |entry| entry.seq >= seq).map(|entry| &entry.event);
        let unsigned = View { rewritten_at: self.next_seq(), ..self.view.clone() };
        let textual = View { images_from: self.next_seq(), ..unsigned.clone() };
        let afresh = View { from: self.first_seq(), summary: None, withdrawn: Vec::new(), ..textual.clone() };
        let noteless = View { hides_notes: true, ..afresh.clone() };
        let has_notes = !self.view.hides_notes && prompt::without_notes(&self.prompt.system) != self.prompt.system;
        let has_signatures =
            since(self.view.rewritten_at).any(|event| matches!(event, Event::Replied(reply) if reply.native.is_some()));
        let has_images =
            since(self.view.images_from).any(|event| matches!(event, Event::Said(said) if !said.images.is_empty()));
        // One rejected turn is most likely that message's fault. A second in a row points at what came before both.
        let previous_turn = self.previous_turn();
        let is_second = previous_turn.is_some_and(|turn| self.view.withdrawn.contains(&turn));
        let has_past = history(&self.entries, &self.view, self.id).turn_start > 0 || self.view.summary.is_some();
        let candidates = [
            has_signatures.then_some((unsigned, None)),
            has_images.then_some((textual, Some(words::IMAGES_LEFT_OUT))),
            (is_second && has_past).then_some((afresh, Some(words::PAST_LEFT_OUT))),
            (is_second && has_notes).then_some((noteless, Some(words::NOTES_LEFT_OUT))),
        ];
        candidates.into_iter().flatten().collect()
    }
}
