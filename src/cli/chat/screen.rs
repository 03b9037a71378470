//! The terminal in raw mode. Finished lines go into its own scrollback, and only the few rows below them are redrawn.

use std::io::{self, Write};

use crossterm::terminal;

use super::line::Line;

const PASTE_ON: &str = "\x1b[?2004h";
const PASTE_OFF: &str = "\x1b[?2004l";
/// With the cursor hidden, and as one frame where the terminal knows how.
const BEGIN: &str = "\x1b[?2026h\x1b[?25l";
const WRAP_OFF: &str = "\x1b[?7l";
const END: &str = "\x1b[?7h\x1b[?25h\x1b[?2026l";
const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";
/// Erases from the second column, since tmux takes an erasure from the top corner as a page to keep.
const ERASE_BELOW: &str = "\r \x1b[J\r\x1b[K";

/// Dropping it gives the terminal back as it was found.
pub struct Screen {
    has_colour: bool,
    frame: Frame,
}

/// The rows that may still change.
#[derive(Default)]
struct Frame {
    /// As written, and how wide.
    rows: Vec<(String, usize)>,
    /// Its row and column.
    cursor: (usize, usize),
    size: Option<Size>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    /// One fewer than there are, since terminals differ in what follows a full row.
    pub columns: usize,
    pub rows: usize,
}

impl Size {
    pub fn now() -> Self {
        let (columns, rows) = terminal::size().ok().filter(|size| size.0 > 0 && size.1 > 0).unwrap_or((80, 24));
        Self { columns: usize::from(columns).max(2) - 1, rows: rows.into() }
    }
}

impl Screen {
    pub fn take(has_colour: bool) -> io::Result<Self> {
        let screen = Self { has_colour, frame: Frame::default() };
        enter().map(|()| screen)
    }

    /// `live` are rows that fit. The cursor goes where one of them marks it.
    pub fn draw(&mut self, size: Size, settled: &[Line], live: &[Line]) -> io::Result<()> {
        let live = live.get(live.len().saturating_sub(size.rows)..).unwrap_or_default();
        let frame = Frame {
            rows: live.iter().map(|row| (row.written(self.has_colour), row.width())).collect(),
            cursor: live.iter().enumerate().find_map(|(at, row)| Some((at, row.cursor()?))).unwrap_or_default(),
            size: Some(size),
        };
        let shape = |frame: &Frame| (frame.size, frame.rows.len(), frame.cursor.0);
        let rows = if settled.is_empty() && shape(&frame) == shape(&self.frame) {
            self.changes_to(&frame)
        } else {
            let rows: Vec<&str> = frame.rows.iter().map(|(row, _)| row.as_str()).collect();
            let back = moved(rows.len().saturating_sub(1), frame.cursor.0);
            self.erasure(size)
                + &self.scrollback(size, settled)
                + WRAP_OFF
                + &rows.join("\r\n")
                + &back
                + &to(frame.cursor.1)
        };
        self.frame = frame;
        write(&format!("{BEGIN}{rows}{END}"))
    }

    /// A terminal is resized a moment before it says so, and a whole frame drawn in that moment would be misplaced.
    fn changes_to(&self, frame: &Frame) -> String {
        let changed = frame.rows.iter().zip(&self.frame.rows).enumerate().filter(|(_, (new, old))| new != old);
        let rewritten = changed.map(|(at, ((row, _), _))| {
            format!("{SAVE_CURSOR}{}\r{WRAP_OFF}{row}\x1b[K{RESTORE_CURSOR}", moved(frame.cursor.0, at))
        });
        rewritten.chain((frame.cursor != self.frame.cursor).then(|| to(frame.cursor.1))).collect()
    }

    fn scrollback(&self, size: Size, lines: &[Line]) -> String {
        let rows =
            lines.iter().flat_map(|line| if line.is_verbatim { vec![line.clone()] } else { line.rows(size.columns) });
        rows.map(|row| format!("{}\r\n", row.written(self.has_colour).trim_end_matches(' '))).collect()
    }

    /// A terminal that has become narrower has wrapped the rows anew.
    fn erasure(&mut self, size: Size) -> String {
        let (Frame { rows, cursor: (row, column), .. }, columns) = (std::mem::take(&mut self.frame), size.columns + 1);
        let above: usize = rows.iter().take(row).map(|(_, width)| width.div_ceil(columns).max(1)).sum();
        moved(above + column / columns, 0) + ERASE_BELOW
    }

    pub fn clear(&mut self) -> io::Result<()> {
        write(&(self.erasure(Size::now()) + "\x1b[H\x1b[2J"))
    }

    /// Returns when the shell has brought the process back.
    pub fn suspend(&mut self) -> io::Result<()> {
        self.leave();
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
        enter()
    }

    fn leave(&mut self) {
        // A terminal that has gone needs no restoring.
        let _ = write(&(self.erasure(Size::now()) + PASTE_OFF + END));
        let _ = terminal::disable_raw_mode();
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.leave();
    }
}

fn enter() -> io::Result<()> {
    terminal::enable_raw_mode().and_then(|()| write(PASTE_ON))
}

fn moved(from: usize, to: usize) -> String {
    match from.abs_diff(to) {
        0 => String::new(),
        rows => format!("\x1b[{rows}{}", if to < from { 'A' } else { 'B' }),
    }
}

fn to(column: usize) -> String {
    format!("\x1b[{}G", column + 1)
}

fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}
