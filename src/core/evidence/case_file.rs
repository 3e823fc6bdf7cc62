//! Cases from a CSV file, as spreadsheets save it: a header of names, and a row a case.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::Value;

use super::case_layout::{self, AtLine, CaseRow, DELIMITERS, at_line};
use super::case_list::CaseList;
use super::case_value::spelled_number;
use super::cases::CaseValue;
use super::reading::Numeral;
use crate::base::error::Error;
use crate::base::limits::CASE_COLUMNS;
use crate::base::long_integer;

/// The rows that are not blank, each without the empty cells at its end.
#[derive(Default)]
struct UnquotedRows {
    /// Every cell, and after each a NUL, which no file of cases holds.
    cells: String,
    /// The line of each row, how many cells it has, and whether it begins with a bare `#`.
    shapes: Vec<(u64, usize, bool)>,
}

impl UnquotedRows {
    fn read(text: &str, delimiter: u8) -> Self {
        let mut reader = csv::ReaderBuilder::new();
        let reader =
            reader.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
        let mut rows = Self::default();
        for record in reader.into_records().map_while(Result::ok) {
            let cells: Vec<&str> = record.iter().map(unquoted).collect();
            let last = cells.iter().rposition(|cell| !cell.is_empty());
            let Some((last, position)) = last.zip(record.position()) else { continue };
            let blank_lines = text
                .as_bytes()
                .iter()
                .skip(position.byte() as usize)
                .take_while(|byte| **byte == b'\n')
                .count();
            rows.cells.extend(cells[..=last].iter().flat_map(|cell| [cell, "\0"]));
            let is_marked = text.as_bytes().get(position.byte() as usize + blank_lines) == Some(&b'#');
            rows.shapes.push((position.line() + blank_lines as u64, last + 1, is_marked));
        }
        rows
    }

    fn rows<'a>(&self, mut cells: &'a [&'a str]) -> Vec<CaseRow<'a>> {
        let row = |&(line, length, is_marked): &(u64, usize, bool)| CaseRow {
            line,
            is_marked,
            cells: cells.split_off(..length).unwrap_or_default(),
        };
        self.shapes.iter().map(row).collect()
    }
}

/// The reader takes a quote for one only at the very start of a field.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix(" \"").and_then(|inner| inner.trim_end().strip_suffix('"')).unwrap_or(cell).trim()
}

/// The one that parts the header. Excel may also name it in a line of its own.
fn delimiter(text: &str) -> AtLine<(u8, usize)> {
    if let Some(&[named]) =
        text.lines().next().and_then(|line| Some(line.trim_matches('"').strip_prefix("sep=")?.as_bytes()))
    {
        return Ok((named, 1));
    }
    let header = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default().trim_end();
    let parts = |delimiter: &u8| header.split('"').step_by(2).any(|bare| bare.as_bytes().contains(delimiter));
    match DELIMITERS.into_iter().filter(parts).collect::<Vec<_>>()[..] {
        [] => Ok((b',', 0)),
        [one] => Ok((one, 0)),
        _ => at_line!(
            1,
            "the header has more than one of commas, semicolons and tabs, so its columns are ambiguous",
            "use one of them, or put the names in quotes"
        ),
    }
}

/// "1,000" and "1.000" are each a thousand in some places, and one in others.
fn may_be_grouped(cell: &str, mark: char) -> bool {
    let mut groups = cell.trim_start_matches('-').split(mark);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let leads = groups
        .next()
        .is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0') && is_digits(first));
    leads && cell.contains(mark) && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// Whether the numbers of the file have a decimal comma.
fn has_decimal_comma(rows: &[CaseRow], delimiter: u8) -> AtLine<bool> {
    let cells = || rows.iter().flat_map(|row| row.cells.iter().map(|cell| (row.line, *cell)));
    let with_comma = |cell: &str| {
        cell.contains(',') && !cell.contains('.') && Numeral::parse(&cell.replacen(',', ".", 1)).is_some()
    };
    let is_sure =
        delimiter != b',' && cells().any(|(_, cell)| with_comma(cell) && !may_be_grouped(cell, ','));
    let mark = if is_sure { '.' } else { ',' };
    if let Some((line, cell)) =
        cells().find(|(_, cell)| may_be_grouped(cell, mark) || !is_sure && with_comma(cell))
    {
        at_line!(
            line,
            "`{cell}` is ambiguous: its `{mark}` may group digits, mark decimals or part two values",
            "write a number like 1234.5, or a list like [1, 234]"
        );
    }
    Ok(is_sure)
}

/// `cell` with a point for its decimal comma, which few programs would read.
fn pointed(cell: &str, decimal_comma: bool) -> Cow<'_, str> {
    let changed = (decimal_comma && cell.contains(',')).then(|| cell.replacen(',', ".", 1));
    changed.filter(|number| spelled_number(number).is_some()).map_or(cell.into(), Cow::Owned)
}

/// Whether `cell` is a number as a spreadsheet displays it, or its error: `−1`, `(2)`, `1 000`, `5%`, `#DIV/0!`.
fn is_displayed(cell: &str) -> bool {
    let is_dress = |c: char| c.is_whitespace() || "()%$€£¥−'’".contains(c) || c.is_numeric() && !c.is_ascii();
    let is_figure =
        cell.contains(char::is_numeric) && !cell.contains(|c: char| c.is_alphabetic() || c == '[');
    is_figure && (cell.contains(is_dress) || cell.ends_with('-'))
        || cell.starts_with('#') && (cell.ends_with(['!', '?']) || cell == "#N/A")
}

fn column(rows: &[CaseRow], at: usize, name: &str, decimal_comma: bool) -> AtLine<Vec<CaseValue>> {
    let has_numbers = rows.iter().any(|row| spelled_number(&pointed(row.cell(at), decimal_comma)).is_some());
    if let Some(row) = rows.iter().find(|row| has_numbers && is_displayed(row.cell(at))) {
        let cell = row.cell(at);
        at_line!(
            row.line,
            "`{cell}` stands among the numbers of `{name}`, and is no plain number",
            "write it like -1234.5 or, if it is text, as a list of one string"
        );
    }
    let value = |row: &CaseRow| {
        let cell = row.cell(at);
        let value = match serde_json::from_str(cell) {
            _ if cell.is_empty() => at_line!(
                row.line,
                "this case has no value for `{name}`",
                "fill the cell in, where [] leaves the word out; or delete the row, if it is a note"
            ),
            Ok(Value::Array(_)) if long_integer::find(cell.as_bytes()).next().is_some() => {
                return Err((row.line, long_integer::refusal()));
            }
            Ok(list @ Value::Array(_)) => list,
            _ => CaseValue::of_cell(&pointed(cell, decimal_comma)).0,
        };
        CaseValue::try_from(value)
            .or_else(|cause| at_line!(row.line, "the value of `{name}` is {cause}", "mend that cell"))
    };
    rows.iter().map(value).collect()
}

fn names(header: &CaseRow, rows: &[CaseRow]) -> AtLine<Vec<(usize, String)>> {
    if let Some(row) = rows.iter().find(|row| row.cells.len() > header.cells.len()) {
        let cells = row.cells.len();
        let names = header.cells.len();
        at_line!(
            row.line,
            "this row has {cells} cells, and the header has {names}",
            "put the names in the first row, and a value with a comma in quotes"
        );
    }
    let mut names: Vec<(usize, String)> = Vec::new();
    for (at, name) in header.cells.iter().enumerate() {
        // pandas and R number the rows in a first column with no name.
        let is_filler = || {
            rows.iter().all(|row| row.cell(at).is_empty() || at == 0 && row.cell(at).parse::<u64>().is_ok())
        };
        if name.is_empty() && is_filler() {
            continue;
        }
        let number = at + 1;
        if name.is_empty() || Numeral::parse(name).is_some() {
            at_line!(
                header.line,
                "column {number} has no name",
                "put each parameter's name in the first row"
            );
        }
        if names.iter().any(|(_, earlier)| earlier == name) {
            at_line!(header.line, "two columns are called `{name}`", "rename one of them");
        }
        names.push((at, (*name).to_owned()));
    }
    Ok(names)
}

/// `wanted` are names that its header is likely to have.
pub fn parse(bytes: &[u8], wanted: &BTreeSet<&str>) -> AtLine<CaseList> {
    let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    if let Some(line) = text.lines().position(|line| line.contains(['\u{fffd}', '\0'])) {
        at_line!(line as u64 + 1, "this line is not UTF-8 text", "save the file as \"CSV UTF-8\"");
    }
    let text = case_layout::without_remarks(&text, wanted)?;
    let (delimiter, skipped) = delimiter(&text)?;
    let unquoted = UnquotedRows::read(&text, delimiter);
    let cells: Vec<&str> = unquoted.cells.split_terminator('\0').collect();
    let mut all = unquoted.rows(&cells).into_iter().skip(skipped);
    let header = &all.next().unwrap_or(CaseRow { line: 1, cells: &[], is_marked: false });
    let rows: Vec<CaseRow> = all.collect();
    let has_open_quote = |row: &&CaseRow| {
        text.matches('"').count() % 2 == 1 && row.cells.iter().any(|cell| cell.contains('\n'))
    };
    if let Some(row) = rows.last().filter(has_open_quote) {
        at_line!(row.line, "a quote in this row is never closed", "close it");
    }
    if header.cells.len() > CASE_COLUMNS {
        at_line!(
            header.line,
            "the header has more than {CASE_COLUMNS} columns",
            "give each case a row, and each parameter a column"
        );
    }
    let rows = &case_layout::cases(header, rows)?;
    if rows.is_empty() {
        at_line!(1, "the file holds no case", "give it a row of names, and a row for each case");
    }
    let names = names(header, rows)?;
    let decimal_comma = has_decimal_comma(rows, delimiter)?;
    let mut columns = Vec::new();
    for (at, name) in names {
        let values = column(rows, at, &name, decimal_comma)?;
        columns.push((name, values));
    }
    Ok(CaseList::from_columns(rows.len(), columns))
}
