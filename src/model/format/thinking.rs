//! Separates the answer from reasoning that a model writes at the start of its text.

const TAGS: [(&str, &str); 3] = [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<thought>", "</thought>")];

/// Takes text in pieces that may end anywhere, even inside a tag.
#[derive(Default)]
pub struct Thinking {
    /// What cannot be judged yet.
    held: String,
    state: State,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Start,
    Inside {
        closing: &'static str,
    },
    Answer,
}

impl Thinking {
    /// Returns what is now known to be answer.
    pub fn push(&mut self, piece: &str) -> String {
        self.held.push_str(piece);
        loop {
            let held = self.held.trim_start();
            let (rest, state) = match self.state {
                State::Answer => return std::mem::take(&mut self.held),
                State::Start => {
                    match TAGS.iter().find_map(|(opening, closing)| Some((held.strip_prefix(opening)?, *closing))) {
                        Some((rest, closing)) => (rest, State::Inside { closing }),
                        None if TAGS.iter().any(|(opening, _)| opening.starts_with(held)) => return String::new(),
                        None => (self.held.trim_start_matches(['\n', '\r']), State::Answer),
                    }
                }
                State::Inside { closing } => match self.held.split_once(closing) {
                    Some((_, rest)) => (rest.trim_start(), State::Start),
                    None => {
                        self.held.drain(..self.held.floor_char_boundary(self.held.len().saturating_sub(closing.len())));
                        return String::new();
                    }
                },
            };
            (self.held, self.state) = (rest.to_owned(), state);
        }
    }

    /// What was held back as a possible tag and was none. A block that never closed is not part of it.
    pub fn rest(self) -> String {
        if matches!(self.state, State::Start) { self.held } else { String::new() }
    }
}

/// Some chat templates open the block in the prompt, so that the reply only closes it.
pub fn after_unopened_block(text: &str) -> &str {
    match text.split_once("</think>\n") {
        Some((before, after)) if !before.contains("<think>") && !before.contains("```") => {
            after.trim_start_matches('\n')
        }
        _ => text,
    }
}
