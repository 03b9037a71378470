//! The text that is being typed: several lines, with the usual Emacs keys.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::line::{Line, Look, harmless};
use super::screen::Size;

pub const PROMPT: &str = "❯ ";

/// The text on either side of the cursor.
#[derive(Default)]
pub struct Editor {
    before: String,
    after: String,
    /// What Ctrl-Y puts back.
    killed: String,
}

#[derive(Clone, Copy)]
enum Reach {
    Character,
    Word,
    Line,
}

impl Editor {
    pub fn text(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    pub fn replace(&mut self, text: &str) {
        (self.before, self.after) = (harmless(text), String::new());
    }

    pub fn insert(&mut self, text: &str) {
        self.before += &harmless(&text.replace("\r\n", "\n").replace('\r', "\n"));
    }

    pub fn press(&mut self, key: KeyEvent) {
        use KeyCode::*;
        let (control, alt) = (key.modifiers.contains(KeyModifiers::CONTROL), key.modifiers.contains(KeyModifiers::ALT));
        match (key.code, control, alt) {
            (Enter, ..) | (Char('j'), true, _) => self.insert("\n"),
            (Left, false, false) | (Char('b'), true, _) => self.go_back(Reach::Character),
            (Right, false, false) | (Char('f'), true, _) => self.go_on(Reach::Character),
            (Left, ..) | (Char('b'), _, true) => self.go_back(Reach::Word),
            (Right, ..) | (Char('f'), _, true) => self.go_on(Reach::Word),
            (Home, ..) | (Char('a'), true, _) => self.go_back(Reach::Line),
            (End, ..) | (Char('e'), true, _) => self.go_on(Reach::Line),
            (Backspace, false, false) | (Char('h'), true, _) => drop(self.take_back(Reach::Character)),
            (Delete, ..) | (Char('d'), true, _) => drop(self.take_on(Reach::Character)),
            (Backspace, ..) | (Char('w'), true, _) => self.killed = self.take_back(Reach::Word),
            (Char('d'), _, true) => self.killed = self.take_on(Reach::Word),
            (Char('u'), true, _) => self.killed = self.take_back(Reach::Line),
            (Char('k'), true, _) => self.killed = self.take_on(Reach::Line),
            (Char('y'), true, _) => self.before += &self.killed,
            (Char(typed), false, false) => self.insert(&typed.to_string()),
            _ => {}
        }
    }

    /// Says whether there was a line in that direction.
    pub fn change_line(&mut self, is_up: bool) -> bool {
        if !(if is_up { &self.before } else { &self.after }).contains('\n') {
            return false;
        }
        let column = self.column();
        if is_up {
            [Reach::Line, Reach::Character, Reach::Line].into_iter().for_each(|reach| self.go_back(reach));
        } else {
            [Reach::Line, Reach::Character].into_iter().for_each(|reach| self.go_on(reach));
        }
        while self.column() < column && self.after.starts_with(|c| c != '\n') {
            self.go_on(Reach::Character);
        }
        true
    }

    fn column(&self) -> usize {
        self.before.rsplit('\n').next().unwrap_or_default().width()
    }

    fn go_back(&mut self, reach: Reach) {
        let passed = self.take_back(reach);
        self.after.insert_str(0, &passed);
    }

    fn go_on(&mut self, reach: Reach) {
        let passed = self.take_on(reach);
        self.before += &passed;
    }

    fn take_back(&mut self, reach: Reach) -> String {
        let length = length(self.before.graphemes(true).rev(), reach);
        self.before.split_off(self.before.len() - length)
    }

    fn take_on(&mut self, reach: Reach) -> String {
        let length = length(self.after.graphemes(true), reach);
        self.after.drain(..length).collect()
    }

    /// At most `size.rows`, around the cursor.
    pub fn rows(&self, size: Size) -> Vec<Line> {
        let (mut earlier, mut later) = (self.before.rsplit('\n'), self.after.split('\n'));
        let (left, right) = (earlier.next().unwrap_or_default(), later.next().unwrap_or_default());
        let opening = |is_first| Line::marked(if is_first { PROMPT } else { "  " }, Look::CYAN.and(Look::BOLD));
        let earlier: Vec<&str> = earlier.take(size.rows).collect();
        let mut lines: Vec<Line> =
            earlier.iter().rev().enumerate().map(|(at, text)| opening(at == 0).with(text, Look::PLAIN)).collect();
        // No more of a very long line is laid out than could be seen.
        let (most, mut right) = (size.rows * size.columns * 8, right.graphemes(true));
        let left = left.get(left.ceil_char_boundary(left.len().saturating_sub(most))..).unwrap_or_default();
        let own = opening(earlier.is_empty()).with(left, Look::PLAIN).with(right.next().unwrap_or(" "), Look::CURSOR);
        lines.push(own.with(&right.take(most).collect::<String>(), Look::PLAIN));
        lines.extend(later.take(size.rows).map(|text| opening(false).with(text, Look::PLAIN)));

        let rows: Vec<Line> = lines.iter().flat_map(|line| line.rows(size.columns)).collect();
        let cursor = rows.iter().position(|row| row.cursor().is_some()).unwrap_or_default();
        let first = cursor.saturating_sub(size.rows / 2).min(rows.len().saturating_sub(size.rows));
        rows.into_iter().skip(first).take(size.rows).collect()
    }
}

/// In bytes.
fn length<'a>(graphemes: impl Iterator<Item = &'a str>, reach: Reach) -> usize {
    let mut is_in_word = false;
    let is_within = |(at, grapheme): &(usize, &str)| match reach {
        Reach::Character => *at == 0,
        Reach::Line => *grapheme != "\n",
        Reach::Word => {
            let is_letter = grapheme.starts_with(char::is_alphanumeric);
            !std::mem::replace(&mut is_in_word, is_letter) || is_letter
        }
    };
    graphemes.enumerate().take_while(is_within).map(|(_, grapheme)| grapheme.len()).sum()
}
