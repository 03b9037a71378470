//! The slash commands that begin with what has been typed.

use super::line::{Line, Look};

const SHOWN: usize = 6;

pub struct Menu {
    /// Names, and what each does.
    commands: Vec<(String, String)>,
    matching: Vec<(String, String)>,
    chosen: usize,
}

impl Menu {
    pub fn new(mut commands: Vec<(String, String)>) -> Self {
        commands.push(("exit".into(), "Leave".into()));
        Self { commands, matching: Vec::new(), chosen: 0 }
    }

    pub fn narrow_to(&mut self, typed: &str) {
        let start = typed.strip_prefix('/').map(str::to_lowercase);
        let matches = |(name, _): &&(String, String)| start.as_ref().is_some_and(|start| name.starts_with(start));
        self.matching = self.commands.iter().filter(matches).cloned().collect();
        self.chosen = self.matching.iter().position(|(name, _)| Some(name) == start.as_ref()).unwrap_or(0);
    }

    pub fn chosen(&self) -> Option<String> {
        self.matching.get(self.chosen).map(|(name, _)| format!("/{name}"))
    }

    pub fn step(&mut self, is_up: bool) {
        let count = self.matching.len().max(1);
        self.chosen = (self.chosen + if is_up { count - 1 } else { 1 }) % count;
    }

    pub fn rows(&self, room: usize) -> Vec<Line> {
        let shown = SHOWN.min(room);
        let width = self.matching.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
        let row = |(at, (name, does)): (usize, &(String, String))| {
            let (mark, look) = if at == self.chosen { ("›", Look::CYAN.and(Look::BOLD)) } else { (" ", Look::PLAIN) };
            Line::of(&format!("{mark} /{name:width$}  "), look).with(does, Look::DIM)
        };
        self.matching.iter().enumerate().skip((self.chosen + 1).saturating_sub(shown)).take(shown).map(row).collect()
    }
}
