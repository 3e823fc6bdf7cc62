//! A CSV result file, whose last step holds the metrics.

use csv::StringRecord;

use super::node::{Extract, Node, Query, is_final, is_step};
use super::number::Numeral;
use super::pieces::label_of;
use super::place::{Obscurity, PlacedObscurity};
use super::screen::line_at;
use super::series::{Entry, Series};
use crate::base::limits::PREAMBLE_ROWS;

/// Rows that differ in one of these are samples side by side, and the last is no summary of them.
const SAMPLES: [&str; 9] = ["fold", "split", "seed", "run", "rep", "repeat", "replicate", "trial", "sample"];

/// These say how a run is going, and not what a row is about.
const REMARKS: [&str; 6] = ["status", "state", "note", "message", "comment", "converged"];

fn title(field: &str) -> &str {
    field.trim_start_matches('#').trim().trim_matches('"')
}

fn offset(row: &StringRecord, text: &str) -> usize {
    // The reader places a row at the blank lines before it.
    let at = text.floor_char_boundary(row.position().map_or(0, |position| position.byte() as usize));
    text.len() - text[at..].trim_start_matches(['\n', '\r']).len()
}

fn width(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|field| field.is_empty()).count()
}

/// A spreadsheet's `#N/A` is a value.
fn is_comment(row: &StringRecord) -> bool {
    let first = row.get(0).and_then(|field| field.strip_prefix('#'));
    let is_error =
        |rest: &str| rest == "N/A" || rest.ends_with(['!', '?']) && !rest.contains(char::is_lowercase);
    first.is_some_and(|rest| !is_error(rest))
}

fn is_label(cell: &str) -> bool {
    cell.starts_with(char::is_alphabetic) && Node::plain(cell).is_none()
}

struct Sheet<'a> {
    text: &'a str,
    query: Query<'a>,
    series: &'a mut Series,
    /// A row after the last that begins with `#`, and has a number where a checked metric is.
    commented: Option<StringRecord>,
    delimiter: u8,
    header: StringRecord,
    /// The columns that count progress.
    steps: Vec<usize>,
    /// The rows of the last step, or the last row alone if no column counts steps.
    last: Vec<StringRecord>,
    before: Option<StringRecord>,
    /// The step of the first row, before which the last must not lie.
    first_step: Option<f64>,
}

impl Sheet<'_> {
    fn snag(&self, kind: Obscurity, name: &str, row: &StringRecord) -> PlacedObscurity {
        PlacedObscurity::new(kind, name, offset(row, self.text))
    }

    fn cell(&self, field: &str) -> Node {
        // Where the decimal mark is a comma, fields are separated by semicolons. Elsewhere it could be grouping.
        let pointed = (self.delimiter == b';' && !field.contains('.')).then(|| field.replacen(',', ".", 1));
        Node::Word(
            pointed.filter(|number| Numeral::parse(number).is_some()).unwrap_or_else(|| field.to_owned()),
        )
    }

    fn step(&self, row: &StringRecord) -> Option<f64> {
        Some(self.cell(row.get(*self.steps.first()?)?).number()?.float())
    }

    fn take(&mut self, row: StringRecord) -> Result<(), PlacedObscurity> {
        let name = self.query.names[0];
        if row.iter().any(|field| self.query.names.contains(&title(field))) {
            let is_same = row.iter().map(title).eq(self.header.iter().map(title));
            if !is_same && !is_comment(&row) {
                return Err(self.snag(Obscurity::Twice, name, &row));
            }
            // A program that was started again has written its header again.
            if is_same {
                self.last = Vec::new();
                self.before = None;
                self.first_step = None;
            }
            return Ok(());
        }
        // A spreadsheet leaves empty rows at its end. So does a table of nothing but floats that has gone to NaN.
        let is_key = |(name, cell): (&str, &str)| {
            !self.query.names.contains(&title(name))
                && (is_step(title(name)) || is_label(cell) || cell.parse::<i64>().is_ok())
        };
        let is_padding =
            width(&row) == 0 && self.last.last().is_none_or(|last| self.header.iter().zip(last).any(is_key));
        if is_comment(&row) || is_padding {
            let is_figure = |(name, cell): (&str, &str)| {
                self.query.names.contains(&title(name))
                    && Node::plain(cell.trim_start_matches(['#', ' '])).is_some()
            };
            let may_be_data = row.len() == self.header.len() && self.header.iter().zip(&row).any(is_figure);
            if may_be_data && !is_padding && !self.query.is_earlier {
                self.commented = Some(row);
            }
            return Ok(());
        }
        self.commented.take_if(|_| self.query.reduced.is_empty());
        self.series.push(self.entry(&row));
        self.first_step = self.first_step.or(self.step(&row));
        // A logger leaves some counters empty in some rows.
        let is_same = |last: &StringRecord| {
            let counters = || self.steps.iter().filter_map(|at| row.get(*at).zip(last.get(*at)));
            let mut given = counters().filter(|(a, b)| !a.is_empty() && !b.is_empty()).peekable();
            given.peek().is_some() && given.all(|(a, b)| a == b)
        };
        if !self.last.last().is_some_and(is_same) {
            self.before = self.last.pop();
            self.last.clear();
        }
        self.last.push(row);
        Ok(())
    }

    fn entry(&self, row: &StringRecord) -> Entry {
        let cells = || self.header.iter().map(title).zip(row).filter(|(_, cell)| !cell.is_empty());
        let value = |name: &&str| Some(self.cell(cells().find(|(own, _)| own == name)?.1));
        Entry {
            span: line_at(self.text, offset(row, self.text)),
            context: cells().map(|(name, cell)| format!("{name}={cell}, ")).collect(),
            values: self.query.names.iter().map(value).collect(),
        }
    }

    /// Whether two rows are about different things: two models, two folds, or a row and a summary.
    fn are_apart(&self, row: &StringRecord, other: &StringRecord) -> bool {
        let mut cells = self.header.iter().map(title).zip(row.iter().zip(other));
        let is_apart = |(name, (own, others)): (&str, (&str, &str))| {
            let is_sample = SAMPLES.iter().any(|known| known.eq_ignore_ascii_case(name));
            let is_summary = is_label(own) && Numeral::parse(others).is_some();
            let differs =
                own != others && !own.is_empty() && !others.is_empty() && !self.query.names.contains(&name);
            let is_a_remark = REMARKS.iter().any(|known| known.eq_ignore_ascii_case(name));
            // Beside a step, `ckpt_1` and `ckpt_2` are one thing.
            let is_renamed =
                is_label(own) && !is_a_remark && (self.steps.is_empty() || label_of(own) != label_of(others));
            differs && (is_summary || is_sample || is_renamed)
        };
        !row.iter().any(is_final) && cells.any(is_apart)
    }

    /// The row and the cell that hold `name`, if it has a column.
    fn value<'r>(
        &'r self,
        name: &str,
        last: &'r StringRecord,
    ) -> Result<Option<(&'r StringRecord, &'r str)>, PlacedObscurity> {
        let columns: Vec<usize> =
            (0..self.header.len()).filter(|at| title(&self.header[*at]) == name).collect();
        let Some(&column) = columns.first() else { return Ok(None) };
        let get = |row: &'r StringRecord, at: usize| row.get(at).unwrap_or_default();
        let Some(row) = self.last.iter().rev().find(|row| !get(row, column).is_empty()) else {
            return Err(self.snag(Obscurity::Blank, name, last));
        };
        let value = get(row, column);
        // A logger's later row gives other columns. One that gives none is a value that is missing.
        let adds_a_column = (0..last.len())
            .any(|at| !last[at].is_empty() && get(row, at).is_empty() && !self.steps.contains(&at));
        if get(last, column).is_empty() && !adds_a_column {
            return Err(self.snag(Obscurity::Blank, name, last));
        }
        if columns.iter().any(|at| get(row, *at) != value) {
            return Err(self.snag(Obscurity::Twice, name, &self.header));
        }
        let differs = |other: &&'r StringRecord| !["", value].contains(&get(other, column));
        let has_rival =
            self.last.iter().chain(&self.before).filter(differs).any(|other| self.are_apart(row, other));
        let goes_back = self.step(row).zip(self.first_step).is_some_and(|(now, first)| now < first);
        // pandas keeps each row's number when it sorts them.
        let number =
            |row: &StringRecord| row.get(0)?.parse::<u64>().ok().filter(|_| self.header[0].is_empty());
        let is_shuffled = self
            .before
            .iter()
            .filter(differs)
            .any(|before| number(before).zip(number(row)).is_some_and(|(a, b)| a > b));
        if (has_rival || goes_back || is_shuffled) && !self.query.reduced.contains(&name) {
            return Err(self.snag(Obscurity::Unordered, name, row));
        }
        let is_grouped = value
            .split_once(',')
            .is_some_and(|(whole, rest)| rest.len() == 3 && whole.len() <= 3 && whole != "0");
        if is_grouped && self.header.len() == 1 {
            return Err(self.snag(Obscurity::Comma, name, row));
        }
        Ok(Some((row, value)))
    }

    fn result(&self) -> Result<Extract, PlacedObscurity> {
        let name = self.query.names[0];
        if let Some(row) = &self.commented {
            return Err(self.snag(Obscurity::Commented, name, row));
        }
        let Some(last) = self.last.last() else {
            return Err(self.snag(Obscurity::Blank, name, &self.header));
        };
        // A row that is cut short, or that a decimal comma has split, would put numbers under the wrong names.
        let has_open_quote = self.text[offset(last, self.text)..].matches('"').count() % 2 == 1;
        if width(last) > width(&self.header) || last.len() < width(&self.header) || has_open_quote {
            return Err(self.snag(Obscurity::Ragged, name, last));
        }
        let unchecked = self
            .header
            .iter()
            .map(title)
            .zip(last)
            .filter(|(name, _)| !name.is_empty() && !self.query.names.contains(name));
        let mut pairs: Vec<_> = unchecked.map(|(name, field)| (name.to_owned(), self.cell(field))).collect();
        let mut offsets = Vec::new();
        for name in self.query.names {
            if let Some((row, field)) = self.value(name, last)? {
                pairs.push(((*name).to_owned(), self.cell(field)));
                offsets.push(((*name).to_owned(), offset(row, self.text)));
            }
        }
        Ok(Extract { node: Node::Table(pairs), at: offset(last, self.text), offsets })
    }
}

fn read_with(
    text: &str,
    query: Query,
    series: &mut Series,
    delimiter: u8,
) -> Option<Result<Extract, PlacedObscurity>> {
    let names = query.names;
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let rows = reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
    let is_blank = |row: &StringRecord| {
        row.len() == 1 && row[0].is_empty() && !text[offset(row, text)..].starts_with('"')
    };
    let mut rows = rows.filter(|row| !is_blank(row));
    let header = rows
        .by_ref()
        .take(PREAMBLE_ROWS)
        .find(|row| row.iter().any(|field| names.contains(&title(field))))?;
    // In `loss,0.5` the name begins a row, and heads no column.
    if header.len() > 1
        && names.contains(&title(&header[0]))
        && header.iter().skip(1).all(|field| Numeral::parse(field).is_some())
    {
        return Some(Err(PlacedObscurity::new(
            Obscurity::Elsewhere,
            title(&header[0]),
            offset(&header, text),
        )));
    }
    let steps = (0..header.len())
        .filter(|at| is_step(title(&header[*at])) && !names.contains(&title(&header[*at])))
        .collect();
    *series = Series::default();
    let mut sheet = Sheet {
        text,
        query,
        series,
        commented: None,
        delimiter,
        header,
        steps,
        last: Vec::new(),
        before: None,
        first_step: None,
    };
    // A column called `time` may be a cost, which rises and falls.
    let is_time = |at: &usize| ["time", "t"].contains(&&*title(&sheet.header[*at]).to_lowercase());
    if !sheet.steps.iter().all(is_time) {
        sheet.steps.retain(|at| !is_time(at));
    }
    Some(rows.try_for_each(|row| sheet.take(row)).and_then(|()| sheet.result()))
}

/// Nothing, unless a row near the start names a checked metric under one of the delimiters.
pub fn read(text: &str, query: Query, series: &mut Series) -> Option<Result<Extract, PlacedObscurity>> {
    let mut first = None;
    for found in
        [b',', b';', b'\t'].into_iter().filter_map(|delimiter| read_with(text, query, series, delimiter))
    {
        if !matches!(found, Err(PlacedObscurity { kind: Obscurity::Ragged, .. })) {
            return Some(found);
        }
        first.get_or_insert(found);
    }
    first
}
