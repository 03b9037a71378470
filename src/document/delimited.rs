//! Tables as comma-separated text: read with whatever separates them, and always written one way.

use std::collections::{BTreeMap, BTreeSet};

use csv::{ReaderBuilder, StringRecord, Writer};

use super::{Unreadable, damaged};

/// Of those that fit equally well the last wins, since a comma may be a decimal one.
const SEPARATORS: [u8; 4] = [b',', b'|', b';', b'\t'];
const ROWS_SAMPLED: usize = 200;

/// The cells that hold something, by row and column.
#[derive(Default)]
pub struct Table(BTreeMap<usize, BTreeMap<usize, String>>);

impl Table {
    /// A cell keeps the first text that it is given.
    pub fn fill(&mut self, row: usize, column: usize, text: &str) {
        if !text.trim().is_empty() {
            self.0.entry(row).or_default().entry(column).or_insert_with(|| text.trim().to_owned());
        }
    }

    /// Empty rows and columns are left out.
    pub fn to_csv(&self) -> Result<String, Unreadable> {
        let columns: BTreeSet<_> = self.0.values().flat_map(BTreeMap::keys).collect();
        let mut writer = Writer::from_writer(Vec::new());
        for row in self.0.values() {
            let cells = columns.iter().map(|column| row.get(column).map_or("", String::as_str));
            writer.write_record(cells).map_err(damaged)?;
        }
        String::from_utf8(writer.into_inner().map_err(damaged)?).map_err(damaged)
    }
}

pub fn read(text: &str) -> Result<String, Unreadable> {
    let (separator, text) = announced(text).unwrap_or_else(|| (likeliest(text), text));
    let mut table = Table::default();
    for (row, record) in records(text, separator).enumerate() {
        for (column, cell) in record.iter().enumerate() {
            table.fill(row, column, cell);
        }
    }
    table.to_csv()
}

/// Excel's first line `sep=;`.
fn announced(text: &str) -> Option<(u8, &str)> {
    let (separator, rest) = text.strip_prefix("sep=")?.split_once('\n')?;
    Some((separator.bytes().next()?, rest))
}

/// The one that gives most rows the same number of cells. A title or a note may stand among them.
fn likeliest(text: &str) -> u8 {
    let agreement = |separator: u8| {
        let mut rows_by_width = BTreeMap::<usize, usize>::new();
        for record in records(text, separator).take(ROWS_SAMPLED) {
            *rows_by_width.entry(record.len()).or_default() += 1;
        }
        let rows: usize = rows_by_width.values().sum();
        rows_by_width.range(2..).map(|(_, alike)| *alike).max().filter(|alike| alike * 3 > rows)
    };
    let fitting = SEPARATORS.into_iter().filter_map(|separator| Some((separator, agreement(separator)?)));
    fitting.max_by_key(|(_, alike)| *alike).map_or(b',', |(separator, _)| separator)
}

/// Rows of any width, read from text in memory, cannot fail.
fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let reader =
        ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    reader.into_records().flatten()
}
