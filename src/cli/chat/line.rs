//! Styled lines, measured in the terminal's columns.
//! Invariant: a line holds no control character, so the only escape sequences written are our own.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// A set of attributes.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Look(u16);

impl Look {
    pub const PLAIN: Self = Self(0);
    pub const BOLD: Self = Self(1);
    pub const DIM: Self = Self(1 << 1);
    pub const ITALIC: Self = Self(1 << 2);
    pub const UNDERLINE: Self = Self(1 << 3);
    pub const STRIKE: Self = Self(1 << 4);
    pub const RED: Self = Self(1 << 5);
    pub const GREEN: Self = Self(1 << 6);
    pub const YELLOW: Self = Self(1 << 7);
    pub const CYAN: Self = Self(1 << 8);
    /// Marks the cell that the cursor is on.
    pub const CURSOR: Self = Self(1 << 9);
    /// The SGR code of each bit. Those from 30 on are colours.
    const CODES: [u8; 9] = [1, 2, 3, 4, 9, 31, 32, 33, 36];

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn sequence(self, has_colour: bool) -> String {
        let codes = Self::CODES.iter().enumerate();
        let set = codes.filter(|(bit, code)| self.0 & 1 << bit != 0 && (has_colour || **code < 30));
        format!("\x1b[0{}m", set.map(|(_, code)| format!(";{code}")).collect::<String>())
    }
}

/// Without the characters that would drive a terminal or reorder what it shows.
pub fn harmless(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| (c.is_control() && c != '\n' && c != '\t') || reorders(c), "")
}

#[derive(Clone)]
struct Cell {
    grapheme: String,
    width: usize,
    look: Look,
}

#[derive(Clone, Default)]
pub struct Line {
    cells: Vec<Cell>,
    /// By how many columns its further rows are indented.
    pub hang: usize,
    is_barred: bool,
    /// Code, which the terminal is left to wrap so that it can be copied as one line.
    pub is_verbatim: bool,
}

impl Line {
    pub fn of(text: &str, look: Look) -> Self {
        Self::default().with(text, look)
    }

    /// A line whose further rows begin under the end of `mark`.
    pub fn marked(mark: &str, look: Look) -> Self {
        Self { hang: mark.width(), ..Self::of(mark, look) }
    }

    /// A quotation, which has a bar beside each row.
    pub fn barred() -> Self {
        Self { is_barred: true, ..Self::marked("│ ", Look::DIM) }
    }

    pub fn with(mut self, text: &str, look: Look) -> Self {
        let text = harmless(text).replace('\t', "    ").replace('\n', " ");
        let cell = |grapheme: &str| Cell { grapheme: grapheme.into(), width: grapheme.width(), look };
        self.cells.extend(text.graphemes(true).map(cell));
        self
    }

    pub fn width(&self) -> usize {
        width(&self.cells)
    }

    pub fn cursor(&self) -> Option<usize> {
        let at = self.cells.iter().position(|cell| cell.look.and(Look::CURSOR) == cell.look)?;
        self.cells.get(..at).map(width)
    }

    /// One row, ending in an ellipsis if there was more.
    pub fn cut(mut self, columns: usize) -> Self {
        if self.width() <= columns {
            return self;
        }
        self.cells.truncate(fitting(&self.cells, columns.saturating_sub(1)));
        self.with("…", Look::DIM)
    }

    /// Breaks after a space or a wide character where it can.
    pub fn rows(&self, columns: usize) -> Vec<Self> {
        let (mut rows, mut rest, mut row) = (Vec::new(), self.cells.as_slice(), Self::default());
        loop {
            let most = fitting(rest, columns.saturating_sub(row.width())).max(1);
            let mut end = most.min(rest.len());
            if most < rest.len() && !self.is_verbatim {
                let earliest = if rows.is_empty() { self.hang + 1 } else { 1 };
                end = (earliest..=most).rev().find(|at| may_break(rest, *at)).unwrap_or(most);
            }
            let (taken, left) = rest.split_at(end);
            row.cells.extend_from_slice(taken);
            rows.push(row);
            if left.is_empty() {
                return rows;
            }
            (rest, row) = (left, if self.is_barred { Self::barred() } else { Self::default() });
            let indent = self.hang.min(columns / 2).saturating_sub(row.width());
            row = row.with(&" ".repeat(indent), Look::PLAIN);
        }
    }

    pub fn written(&self, has_colour: bool) -> String {
        let (mut out, mut look) = (String::new(), Look::PLAIN);
        for cell in &self.cells {
            if cell.look != look {
                look = cell.look;
                out += &look.sequence(has_colour);
            }
            out += &cell.grapheme;
        }
        if look == Look::PLAIN { out } else { out + "\x1b[0m" }
    }
}

fn width(cells: &[Cell]) -> usize {
    cells.iter().map(|cell| cell.width).sum()
}

fn fitting(cells: &[Cell], columns: usize) -> usize {
    let ends = cells.iter().scan(0, |end, cell| {
        *end += cell.width;
        Some(*end)
    });
    ends.take_while(|end| *end <= columns).count()
}

fn may_break(cells: &[Cell], at: usize) -> bool {
    let Some([before, after]) = cells.get(at - 1..=at) else { return false };
    let may_open_a_row = !after.grapheme.starts_with([' ', '，', '。', '、', '！', '？', '：', '；', '）', '」']);
    may_open_a_row && (before.grapheme == " " || before.width > 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_fit_and_lose_nothing_at_any_width() {
        let text = "one two 漢字漢字。é👩‍👩‍👧 averyveryverylongword end";
        for columns in 2..40 {
            let rows = Line::of(text, Look::PLAIN).rows(columns);
            assert!(rows.iter().all(|row| row.width() <= columns));
            assert_eq!(rows.iter().map(|row| row.written(true)).collect::<String>(), text);
        }
    }
}
