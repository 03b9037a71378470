//! The conversation on a terminal: keys and updates in, frames out.

use std::io;
use std::time::Duration;

use crossterm::event::{self, Event, KeyEventKind};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::editor::Editor;
use super::feed::Feed;
use super::history::History;
use super::input::{Input, Wish};
use super::line::{Line, Look};
use super::menu::Menu;
use super::screen::{Screen, Size};
use super::{Signals, is_farewell};
use crate::config::Home;
use crate::daemon::{Question, Session, Update};
use crate::message::Problem;

const FRAME: Duration = Duration::from_millis(16);
const SPIN: Duration = Duration::from_millis(100);
const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const TURNS_RECALLED: usize = 3;

struct Interface<'a> {
    session: &'a mut Session,
    screen: Screen,
    feed: Feed,
    input: Input,
    model: String,
    busy_since: Option<Instant>,
    /// The code of the question that was shown last.
    asked: String,
    /// Ctrl-C has just been pressed with nothing to stop.
    is_about_to_leave: bool,
}

/// Returns the exit code.
pub async fn run(home: &Home, session: &mut Session, signals: &mut Signals, has_colour: bool) -> Result<u8, Problem> {
    let (history, menu) = (History::load(home.dir())?, Menu::new(session.commands().await));
    let mut interface = Interface {
        input: Input { editor: Editor::default(), history, menu },
        feed: opening(home, session).await?,
        model: model(session).await,
        screen: Screen::take(has_colour).map_err(unusable)?,
        session,
        busy_since: None,
        asked: String::new(),
        is_about_to_leave: false,
    };
    let code = interface.converse(signals).await;
    interface.feed.cut_short();
    interface.feed.block([]);
    let _ = interface.screen.draw(Size::now(), &interface.feed.frame(Size::now()).0, &[]);
    code
}

async fn model(session: &Session) -> String {
    session.model().await.unwrap_or_else(|_| "no model".into())
}

async fn opening(home: &Home, session: &Session) -> Result<Feed, Problem> {
    let (mut feed, mut past) = (Feed::default(), session.past().await?);
    let profile = if home.is_default() { String::new() } else { format!(" · {}", home.name()) };
    feed.block([Line::of("talaria", Look::BOLD).with(&format!(" {}{profile}", env!("CARGO_PKG_VERSION")), Look::DIM)]);
    if let Err(problem) = session.model().await {
        feed.block([Line::of(&problem.to_string(), Look::YELLOW)]);
    }
    let turns = past.iter().enumerate().filter(|(_, update)| matches!(update, Update::Said { .. }));
    let first = turns.rev().take(TURNS_RECALLED).last().map_or(0, |(at, _)| at);
    if first > 0 {
        feed.remark(&format!("… `{}` shows what came before.", home.command("sessions")));
    }
    past.drain(first..).for_each(|update| feed.show(update));
    feed.cut_short();
    Ok(feed)
}

impl Interface<'_> {
    async fn converse(&mut self, signals: &mut Signals) -> Result<u8, Problem> {
        let (mut events, mut drawn, mut due) = (events(), Instant::now(), Some(Instant::now()));
        loop {
            tokio::select! {
                biased;
                code = signals.next() => return Ok(code),
                () = sleep_until(due.unwrap_or(drawn)), if due.is_some() => {
                    self.draw().map_err(unusable)?;
                    drawn = Instant::now();
                    due = self.session.is_busy().then_some(drawn + SPIN);
                    continue;
                }
                event = events.recv() => {
                    if !self.take(event.ok_or_else(|| unusable(io::ErrorKind::UnexpectedEof.into()))?).await? {
                        return Ok(0);
                    }
                }
                update = self.session.next() => {
                    if matches!(update, Update::Done(_)) {
                        self.model = model(self.session).await;
                    }
                    self.feed.show(update);
                }
            }
            due = Some(drawn + FRAME);
        }
    }

    /// Says whether to go on.
    async fn take(&mut self, event: Event) -> Result<bool, Problem> {
        let key = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => key,
            Event::Paste(text) => {
                self.input.paste(&text);
                return Ok(true);
            }
            _ => return Ok(true),
        };
        let was_about_to_leave = std::mem::take(&mut self.is_about_to_leave);
        match self.input.press(key) {
            Some(Wish::Send(text)) if is_farewell(&text) => return Ok(false),
            Some(Wish::Send(text)) => self.send(text).await,
            Some(Wish::Stop | Wish::Interrupt) if self.session.is_busy() => {
                self.feed.stop();
                self.session.stop().await?;
            }
            Some(Wish::Interrupt) if !was_about_to_leave => self.is_about_to_leave = true,
            Some(Wish::Interrupt | Wish::Leave) => return Ok(false),
            Some(Wish::Clear) => self.screen.clear().map_err(unusable)?,
            Some(Wish::Suspend) => self.screen.suspend().map_err(unusable)?,
            Some(Wish::Stop) | None => {}
        }
        Ok(true)
    }

    async fn send(&mut self, typed: String) {
        let word = typed.trim().to_lowercase();
        let sent = match self.question().and_then(|question| answer(question, &word)) {
            Some(command) => self.session.send(&command).await,
            None => {
                let choices = std::mem::take(&mut self.feed.choices);
                let choice = word.parse().ok().and_then(|number: usize| choices.get(number.checked_sub(1)?));
                // The model wrote the choice, so it must not pass for a command.
                let text = choice.map_or(typed.trim(), |choice| choice.trim_start_matches('/'));
                let sent = self.session.send(text).await;
                if sent.is_ok() {
                    self.input.history.add(choice.unwrap_or(&typed));
                    self.feed.show(Update::Said { text: text.into() });
                }
                sent
            }
        };
        if let Err(problem) = sent {
            self.feed.block([Line::of(&format!("Not sent: {problem}"), Look::RED)]);
            self.input.set(&typed);
        }
    }

    /// The open question that is on the screen.
    fn question(&self) -> Option<&Question> {
        self.session.questions().first().filter(|question| question.code == self.asked)
    }

    fn draw(&mut self) -> io::Result<()> {
        if let Some(question) = self.session.questions().first().filter(|question| question.code != self.asked) {
            self.asked.clone_from(&question.code);
            self.feed.question(question);
        }
        self.busy_since = self.session.is_busy().then(|| self.busy_since.unwrap_or_else(Instant::now));
        let size = Size::now();
        let mut foot = vec![Line::default()];
        foot.extend(self.status().map(|status| status.cut(size.columns)));
        foot.extend(self.input.editor.rows(Size { rows: (size.rows / 2).max(1), ..size }));
        let mut below = self.input.menu.rows(size.rows / 3);
        below.extend(below.is_empty().then(|| Line::of(&self.hint(), Look::DIM)));
        foot.extend(below.into_iter().map(|line| line.cut(size.columns)));
        let (settled, live) = self.feed.frame(Size { rows: size.rows.saturating_sub(foot.len() + 1), ..size });
        self.screen.draw(size, &settled, &[live, foot].concat())
    }

    fn status(&self) -> Option<Line> {
        if let Some(question) = self.question() {
            let keys = if question.may_stand { "y approves, n denies, a always" } else { "y approves, n denies" };
            return Some(
                Line::of(&format!("Run {}? ", question.tool), Look::YELLOW.and(Look::BOLD)).with(keys, Look::PLAIN),
            );
        }
        let elapsed = self.busy_since?.elapsed();
        let spinner = SPINNER.get((elapsed.as_millis() / SPIN.as_millis()) as usize % SPINNER.len())?;
        Some(Line::of(spinner, Look::CYAN).with(&format!(" Working, {}s", elapsed.as_secs()), Look::DIM))
    }

    fn hint(&self) -> String {
        match () {
            () if self.is_about_to_leave => "  Ctrl-C again leaves".into(),
            () if self.question().is_some() => "  Type the letter, then Enter · Esc stops".into(),
            () if self.session.is_busy() => "  Type to steer · Esc stops".into(),
            () if !self.feed.choices.is_empty() => "  Type a number, or your own answer".into(),
            () => format!("  {} · / commands · Ctrl-J new line · Ctrl-D leaves", self.model),
        }
    }
}

/// A letter needs its Enter, or a question that came in the middle of a sentence would be answered by the next key.
fn answer(question: &Question, word: &str) -> Option<String> {
    match word {
        "y" | "yes" => Some(question.approval()),
        "n" | "no" => Some(question.denial()),
        "a" | "always" if question.may_stand => Some(question.standing_approval()),
        _ => None,
    }
}

/// Reading blocks, so it has a thread, which waits while the channel is full.
fn events() -> mpsc::Receiver<Event> {
    let (sender, events) = mpsc::channel(64);
    std::thread::spawn(move || while event::read().is_ok_and(|event| sender.blocking_send(event).is_ok()) {});
    events
}

fn unusable(error: io::Error) -> Problem {
    Problem::new(format!("cannot use this terminal: {error}"), "set TERM=dumb for a chat in plain lines")
}
