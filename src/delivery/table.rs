//! Tables for chats, which have none: a monospaced grid if there is room for one, else a short record for each row.

use pulldown_cmark::Alignment;
use unicode_width::UnicodeWidthStr;

use crate::message::{RichText, Style};

const GUTTER: &str = "  ";

pub struct Table {
    alignments: Vec<Alignment>,
    /// The first is the header.
    rows: Vec<Vec<RichText>>,
    row: Vec<RichText>,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>) -> Self {
        Self { alignments, rows: Vec::new(), row: Vec::new() }
    }

    pub fn push_cell(&mut self, cell: RichText) {
        self.row.push(cell);
    }

    /// `surplus` is what stood in the row beyond its last column.
    pub fn end_row(&mut self, surplus: &str) {
        if let Some(last) = self.row.last_mut().filter(|_| !surplus.is_empty()) {
            last.text.extend([" | ", surplus]);
        }
        self.rows.push(std::mem::take(&mut self.row));
    }

    pub fn render(&self, columns: usize) -> RichText {
        let column_width =
            |column| self.rows.iter().filter_map(|row| row.get(column)).map(|cell: &RichText| cell.text.width()).max();
        let widths: Vec<usize> = (0..self.alignments.len()).map(|column| column_width(column).unwrap_or(0)).collect();
        let width = widths.iter().sum::<usize>() + GUTTER.len() * widths.len().saturating_sub(1);
        let needs_room = |cell: &RichText| cell.links().next().is_some() || cell.text.contains('\n');
        if width <= columns && !self.rows.iter().flatten().any(needs_room) {
            self.grid(&widths)
        } else {
            self.records()
        }
    }

    fn grid(&self, widths: &[usize]) -> RichText {
        let line = |row: &Vec<RichText>| {
            let cells = row.iter().zip(widths).zip(&self.alignments).map(|((cell, width), alignment)| {
                let padding = " ".repeat(width - cell.text.width());
                if *alignment == Alignment::Right { padding + &cell.text } else { cell.text.clone() + &padding }
            });
            cells.collect::<Vec<_>>().join(GUTTER).trim_end().to_owned()
        };
        let mut lines: Vec<String> = self.rows.iter().map(line).collect();
        let rule: Vec<_> = widths.iter().map(|width| "-".repeat(*width)).collect();
        lines.insert(lines.len().min(1), rule.join(GUTTER));
        let mut grid = RichText::default();
        grid.push_styled(&lines.join("\n"), Style::CodeBlock { language: None });
        grid
    }

    fn records(&self) -> RichText {
        let mut out = RichText::default();
        let Some((header, rows)) = self.rows.split_first() else { return out };
        let blank = vec![RichText::default(); header.len()];
        for row in if rows.is_empty() { std::slice::from_ref(&blank) } else { rows } {
            for (column, (title, cell)) in header.iter().zip(row).enumerate() {
                if !out.text.is_empty() {
                    out.text.push_str(if column == 0 { "\n\n" } else { "\n" });
                }
                let from = out.text.len();
                if !title.text.is_empty() {
                    out.append(title);
                    out.text.push_str(": ");
                }
                out.append(cell);
                if column == 0 {
                    out.style_from(from, Style::Bold);
                }
            }
        }
        out
    }
}
