//! What each key means, between the editor, the history and the menu of commands.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::editor::Editor;
use super::history::History;
use super::menu::Menu;

pub struct Input {
    pub editor: Editor,
    pub history: History,
    pub menu: Menu,
}

/// What a key asks for beyond editing.
pub enum Wish {
    Send(String),
    Stop,
    /// Ctrl-C with nothing typed.
    Interrupt,
    Leave,
    Clear,
    Suspend,
}

impl Input {
    pub fn press(&mut self, key: KeyEvent) -> Option<Wish> {
        use KeyCode::*;
        let (typed, chosen) = (self.editor.text(), self.menu.chosen());
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (Enter, _) if key.modifiers.is_empty() => {
                self.set("");
                return Some(chosen.unwrap_or(typed)).filter(|text| !text.trim().is_empty()).map(Wish::Send);
            }
            (Esc, _) if chosen.is_some() => self.menu.narrow_to(""),
            (Esc, _) => return Some(Wish::Stop),
            (Char('c'), true) if typed.is_empty() => return Some(Wish::Interrupt),
            (Char('c'), true) => self.set(""),
            (Char('d'), true) if typed.is_empty() => return Some(Wish::Leave),
            (Char('l'), true) => return Some(Wish::Clear),
            (Char('z'), true) => return Some(Wish::Suspend),
            (Char('r'), true) => self.recall(|history| history.older(typed, true)),
            (Tab, _) => chosen.into_iter().for_each(|command| self.set(&format!("{command} "))),
            (Up, _) | (Char('p'), true) => self.step(true),
            (Down, _) | (Char('n'), true) => self.step(false),
            _ => {
                self.editor.press(key);
                if self.editor.text() != typed {
                    self.edited();
                }
            }
        }
        None
    }

    pub fn paste(&mut self, text: &str) {
        self.editor.insert(text);
        self.edited();
    }

    pub fn set(&mut self, text: &str) {
        self.editor.replace(text);
        self.edited();
    }

    fn edited(&mut self) {
        self.history.stop_browsing();
        self.menu.narrow_to(&self.editor.text());
    }

    fn step(&mut self, is_up: bool) {
        if self.menu.chosen().is_some() && !self.history.is_browsing() {
            self.menu.step(is_up);
        } else if !self.editor.change_line(is_up) {
            let typed = self.editor.text();
            self.recall(|history| if is_up { history.older(typed, false) } else { history.newer() });
        }
    }

    fn recall(&mut self, find: impl FnOnce(&mut History) -> Option<String>) {
        if let Some(entry) = find(&mut self.history) {
            self.editor.replace(&entry);
            self.menu.narrow_to("");
        }
    }
}
