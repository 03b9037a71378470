//! How a conversation looks: what is said, the tools at work and the questions, as lines.

use super::editor::PROMPT;
use super::line::{Line, Look};
use super::markdown::{self, Stream};
use super::screen::Size;
use crate::daemon::{Outcome, Question, Update};
use crate::message::text::excerpt;

const RESULT_LINES: usize = 3;
const ECHOED_LINES: usize = 20;
const LONGEST_ECHOED_LINE: usize = 2000;

#[derive(Default)]
pub struct Feed {
    /// Not yet written to the scrollback.
    settled: Vec<Line>,
    stream: Stream,
    /// What came in the middle of a reply, and stays below it until it ends.
    held: Vec<Line>,
    /// The id and title of each call without a result.
    running: Vec<(String, String)>,
    /// What still comes of a turn that is being stopped is not shown.
    is_stopping: bool,
    /// Those of the last message, which a number picks.
    pub choices: Vec<String>,
}

impl Feed {
    pub fn block(&mut self, lines: impl IntoIterator<Item = Line>) {
        let place = if self.stream.has_begun() { &mut self.held } else { &mut self.settled };
        place.push(Line::default());
        place.extend(lines);
    }

    pub fn remark(&mut self, text: &str) {
        self.block(text.lines().map(|line| Line::of(line, Look::DIM)));
    }

    pub fn show(&mut self, update: Update) {
        match update {
            Update::Text { .. } | Update::ToolCall { .. } | Update::ToolResult { .. } if self.is_stopping => {}
            Update::Said { text } => {
                self.is_stopping = false;
                let line = |(at, text): (usize, &str)| {
                    let opening = Line::marked(if at == 0 { PROMPT } else { "  " }, Look::CYAN);
                    opening.with(&excerpt(text, LONGEST_ECHOED_LINE), Look::BOLD)
                };
                self.block(text.lines().take(ECHOED_LINES).enumerate().map(line).chain(more(&text, ECHOED_LINES)));
            }
            Update::Text { text } => self.stream.push(&text),
            Update::Restart => self.end_reply(None),
            Update::Message { text, is_markdown, is_streamed, choices } => {
                self.message(&text, is_markdown, is_streamed, choices)
            }
            Update::ToolCall { id, title, .. } => self.running.push((id, title)),
            Update::ToolResult { id, name, text, is_error } => {
                let at = self.running.iter().position(|(running, _)| *running == id);
                let title = at.map_or(name, |at| self.running.remove(at).1);
                self.result(&title, text.trim(), is_error);
            }
            // The interface puts them one at a time.
            Update::Approval(_) => {}
            Update::Done(outcome) => self.done(outcome),
        }
    }

    /// `rest` is what the reply has beyond the lines that were given out, or None if it is void.
    fn end_reply(&mut self, rest: Option<Vec<Line>>) {
        let has_given_any = std::mem::take(&mut self.stream).has_given_any();
        match rest {
            Some(rest) => self.settled.extend(rest),
            None if has_given_any => self.remark("(That text was withdrawn.)"),
            None => {}
        }
        self.settled.append(&mut self.held);
    }

    fn message(&mut self, text: &str, is_markdown: bool, is_streamed: bool, choices: Vec<String>) {
        if is_streamed {
            let rest = self.stream.rest_of(text);
            let is_shown = rest.is_some();
            self.end_reply(rest);
            if is_shown {
                return self.choices.clear();
            }
        }
        let plain = || text.lines().map(|line| Line::of(line, Look::PLAIN)).collect();
        let lines: Vec<Line> = if is_markdown { markdown::lines(text, 1) } else { plain() };
        let choice = |(number, label): (usize, &String)| {
            Line::marked(&format!("  {number}. "), Look::CYAN).with(label, Look::PLAIN)
        };
        self.block(lines.into_iter().chain((1..).zip(&choices).map(choice)));
        self.choices = choices;
    }

    fn result(&mut self, title: &str, text: &str, is_error: bool) {
        let (mark, look) = if is_error { ("✗ ", Look::RED) } else { ("✓ ", Look::GREEN) };
        let columns = Size::now().columns;
        let line = |text| Line::of("  ", Look::PLAIN).with(&excerpt(text, columns), Look::DIM).cut(columns);
        let start = text.lines().take(RESULT_LINES).map(line).chain(more(text, RESULT_LINES));
        self.block(std::iter::once(Line::marked(mark, look).with(title, Look::PLAIN)).chain(start));
    }

    pub fn question(&mut self, question: &Question) {
        let line = |(at, text): (usize, &str)| {
            let look = match text.chars().next() {
                _ if at == 0 => Look::BOLD,
                Some('+') => Look::GREEN,
                Some('-') => Look::RED,
                _ => Look::PLAIN,
            };
            Line::marked(if at == 0 { "? " } else { "  " }, Look::YELLOW.and(Look::BOLD)).with(text, look)
        };
        // It is not held back, since it must be seen whole before it is answered.
        self.settled.push(Line::default());
        self.settled.extend(question.text.lines().enumerate().map(line));
    }

    pub fn stop(&mut self) {
        self.cut_short();
        self.is_stopping = true;
    }

    /// Keeps on the screen what an unfinished turn has shown.
    pub fn cut_short(&mut self) {
        self.end_reply(Some(self.stream.rest()));
        for (_, title) in std::mem::take(&mut self.running) {
            self.result(&title, "", true);
        }
    }

    fn done(&mut self, outcome: Outcome) {
        self.is_stopping = false;
        self.cut_short();
        if let Outcome::Failed(problem) = outcome {
            let line = |label, text| Line::marked(label, Look::RED).with(text, Look::DIM);
            self.settled.extend([line("cause: ", &problem.cause), line("  fix: ", &problem.fix)]);
        }
    }

    /// The lines for the scrollback, and at most `size.rows` rows that may still change.
    pub fn frame(&mut self, size: Size) -> (Vec<Line>, Vec<Line>) {
        let (settled, live) = self.stream.advance(size.rows / 2);
        self.settled.extend(settled);
        let mut rows: Vec<Line> = live.iter().flat_map(|line| line.rows(size.columns)).collect();
        rows.extend(self.held.iter().flat_map(|line| line.rows(size.columns)));
        rows.extend((!self.running.is_empty()).then(Line::default));
        let running = self.running.iter().map(|(_, title)| Line::of("• ", Look::YELLOW).with(title, Look::PLAIN));
        rows.extend(running.map(|line| line.cut(size.columns)));
        (std::mem::take(&mut self.settled), rows.split_off(rows.len().saturating_sub(size.rows)))
    }
}

fn more(text: &str, shown: usize) -> Option<Line> {
    match text.lines().skip(shown).count() {
        0 => None,
        1 => Some(Line::of("  … 1 more line", Look::DIM)),
        count => Some(Line::of(&format!("  … {count} more lines"), Look::DIM)),
    }
}
