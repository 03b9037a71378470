//! Workbooks: every sheet as comma-separated text, with numbers and dates as the cells show them.

use std::io::Cursor;

use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError};
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

use super::delimited::Table;
use super::{Unreadable, archive, damaged};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub fn read(file: &[u8]) -> Result<String, Unreadable> {
    let mut workbook = Xlsx::new(archive::open(file)?.into_inner()).map_err(damaged)?;
    let mut text = String::new();
    for sheet in workbook.sheets_metadata().to_vec().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let rows = table(&mut workbook, &sheet.name).map_err(damaged)?.to_csv()?;
        let remark = match sheet.visible {
            _ if rows.is_empty() => " (empty)",
            SheetVisible::Visible => "",
            SheetVisible::Hidden | SheetVisible::VeryHidden => " (hidden)",
        };
        text += &format!("[Sheet: {}{remark}]\n{rows}\n", sheet.name);
    }
    Ok(text)
}

fn table(workbook: &mut Workbook, sheet: &str) -> Result<Table, XlsxError> {
    let date_system = if workbook.has_1904_epoch() { DateSystem::Date1904 } else { DateSystem::Date1900 };
    let (mut table, options) = (Table::default(), FormatOptions { date_system, ..FormatOptions::default() });
    let mut has_value = std::collections::HashSet::new();
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    let formats: Vec<_> = cells.styles().iter().map(number_format).collect();
    while let Some((cell, style)) = cells.next_cell_with_style_id()? {
        let (row, column) = cell.get_position();
        if *cell.get_value() != DataRef::Empty {
            has_value.insert((row, column));
        }
        let format = formats.get(style).and_then(Option::as_ref);
        table.fill(row as usize, column as usize, &shown(cell.get_value(), format, &options));
    }
    drop(cells);

    // A workbook that a program wrote has formulas, but no results until a spreadsheet has saved it.
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    while let Some(cell) = cells.next_formula()? {
        let (row, column) = cell.get_position();
        if !cell.get_value().is_empty() && !has_value.contains(&(row, column)) {
            table.fill(row as usize, column as usize, &format!("={}", cell.get_value()));
        }
    }
    Ok(table)
}

fn number_format(style: &Style) -> Option<NumberFormat> {
    let format = style.number_format.as_ref()?;
    let code = match format.format_id {
        // These follow the reader's region, which the file does not name.
        Some(14 | 27..=31 | 36 | 50..=58) => "yyyy-mm-dd",
        Some(22) => "yyyy-mm-dd hh:mm",
        _ if format.format_code.eq_ignore_ascii_case("general") || format.format_code == "@" => return None,
        _ => &format.format_code,
    };
    NumberFormat::parse(code).ok()
}

fn shown(value: &DataRef, format: Option<&NumberFormat>, options: &FormatOptions) -> String {
    let number = match value {
        DataRef::Int(number) => *number as f64,
        DataRef::Float(number) => *number,
        DataRef::DateTime(date) => date.as_f64(),
        DataRef::Bool(truth) => return truth.to_string().to_uppercase(),
        other => return Data::from(other.clone()).to_string(),
    };
    match format {
        Some(format) => format.format(number, options),
        // A spreadsheet keeps 15 digits, so 0.1 + 0.2 shows as 0.3.
        None => format!("{number:.14e}").parse().unwrap_or(number).to_string(),
    }
}
