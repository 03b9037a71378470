//! Keeps what may turn out to be a tool call out of drafts. The finished reply is sent whole either way.

use parking_lot::Mutex;

use super::rescue::MARKS;
use crate::message::Progress;

const OTHER_MARKS: &[&str] = &["[ARGS]", "{\"name\"", "{\"tool\"", "```json\n{", "</think>"];
const OPENINGS: &[&str] = &["{", "[{", "`{", "```\n{"];

pub struct Screen<'a> {
    behind: &'a dyn Progress,
    is_shut: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The start of what could become a mark.
    held: String,
    has_shown: bool,
    has_seen_a_mark: bool,
}

impl<'a> Screen<'a> {
    pub fn new(behind: &'a dyn Progress, is_shut: bool) -> Self {
        Self { behind, is_shut, state: Mutex::default() }
    }
}

impl Progress for Screen<'_> {
    fn text(&self, delta: &str) {
        let state = &mut *self.state.lock();
        if self.is_shut || state.has_seen_a_mark {
            return;
        }
        state.held.push_str(delta);
        let could_be = |marks: &mut dyn Iterator<Item = &str>, text: &str| {
            marks
                .filter(|mark| mark.starts_with(text) || text.starts_with(mark))
                .map(|mark| text.len() >= mark.len())
                .max()
        };
        let opening = could_be(&mut OPENINGS.iter().copied(), state.held.trim_start())
            .filter(|_| !state.has_shown)
            .map(|is_whole| (0, is_whole));
        let suspect = opening.or_else(|| {
            state.held.match_indices(['<', '[', '{', '`']).find_map(|(at, _)| {
                let mut marks = MARKS.iter().map(|(opening, _)| *opening).chain(OTHER_MARKS.iter().copied());
                Some((at, could_be(&mut marks, state.held.get(at..)?)?))
            })
        });
        let (safe, is_whole) = suspect.unwrap_or((state.held.len(), false));
        state.has_seen_a_mark = is_whole;
        if safe > 0 {
            state.has_shown = true;
            self.behind.text(state.held.drain(..safe).as_str());
        }
    }

    fn restart(&self) {
        *self.state.lock() = State::default();
        self.behind.restart();
    }
}
