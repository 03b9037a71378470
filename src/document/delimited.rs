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

/// Where the reading is in doubt the text is left as it is, which misleads less than wrong cells do.
pub fn read(original: &str) -> Result<String, Unreadable> {
    let announced = announced(original);
    let (separator, text) = announced.unwrap_or_else(|| (likeliest(original), original));
    if !is_well_quoted(text, separator) || (announced.is_none() && !is_rectangular(text, separator)) {
        return Ok(original.to_owned());
    }
    let mut table = Table::default();
    for (row, record) in records(text, separator).enumerate() {
        for (column, cell) in record.iter().enumerate() {
            table.fill(row, column, cell);
        }
    }
    table.to_csv()
}

fn is_rectangular(text: &str, separator: u8) -> bool {
    let filled = records(text, separator).filter(|record| record.iter().any(|cell| !cell.trim().is_empty()));
    filled.map(|record| record.len()).collect::<BTreeSet<_>>().len() <= 1
}

/// Each quoted cell begins and ends with its quotes. The `csv` crate accepts anything, and does not say when it guessed.
fn is_well_quoted(text: &str, separator: u8) -> bool {
    enum At {
        Start,
        Padding,
        Bare,
        Quoted,
        Closed,
    }
    let end = text.bytes().try_fold(At::Start, |at, byte| match (at, byte) {
        (At::Quoted, b'"') => Some(At::Closed),
        (At::Quoted, _) | (At::Start | At::Closed, b'"') => Some(At::Quoted),
        _ if byte == separator || byte == b'\n' => Some(At::Start),
        (At::Closed, _) | (At::Padding, b'"') => None,
        (At::Start | At::Padding, b' ' | b'\t') => Some(At::Padding),
        (At::Start | At::Padding | At::Bare, _) => Some(At::Bare),
    });
    !matches!(end, None | Some(At::Quoted))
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
