//! Chooses the notes that ride with a message. They are stored with it, so later requests repeat them unchanged.

use super::turn::Turn;
use crate::message::{Event, Said};
use crate::store::{self, Change, Seen};

impl Turn<'_> {
    /// `pending` is about to commit with the input, and may hold a new prompt.
    pub async fn add_notes(&self, input: &mut [Said], pending: &[Change]) -> store::Result<()> {
        let text = Vec::from_iter(input.iter().map(|said| said.text.as_str())).join("\n");
        if let Some(last) = input.last_mut().filter(|_| !self.view.hides_notes) {
            last.notes = self.agent.memory.bearing_on(&self.route.caller, &text, &self.seen(pending)).await?;
        }
        Ok(())
    }

    fn seen(&self, pending: &[Change]) -> Seen {
        let new_prompt = pending
            .iter()
            .find_map(|change| if let Change::SetPrompt { prompt, .. } = change { Some(prompt) } else { None });
        let mut seen = Seen { notes: new_prompt.unwrap_or(&self.prompt).notes.clone(), turns: Vec::new() };
        for entry in self.entries.iter().filter(|entry| !self.view.withdrawn.contains(&entry.turn)) {
            match &entry.event {
                Event::Said(said) => seen.notes.extend(said.notes.iter().map(|note| note.id)),
                Event::Replied(reply) if !reply.calls.is_empty() => seen.turns.push(entry.turn),
                _ => {}
            }
        }
        seen
    }
}
