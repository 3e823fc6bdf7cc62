//! Which rows of a file of cases are cases: not a title, a comment, a second header, a row of units or a total.

use std::collections::BTreeSet;

use super::case_value::spelled_number;
use super::units;
use crate::base::error::Error;
use crate::base::limits::PREAMBLE_ROWS;
use crate::base::text::clip;

pub const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];

/// An error, and its line.
pub type AtLine<T> = Result<T, (u64, Error)>;

macro_rules! at_line {
    ($line:expr, $message:expr, $hint:expr) => {
        return Err(($line, Error::input(format!($message), format!($hint))))
    };
}
pub(super) use at_line;

pub struct CaseRow<'a> {
    pub line: u64,
    pub cells: &'a [&'a str],
    /// Whether its line begins with a `#` that is not in quotes.
    pub is_marked: bool,
}

impl CaseRow<'_> {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).copied().unwrap_or_default()
    }

    fn quote(&self) -> String {
        clip(&self.cells.join(","), 60).into_owned()
    }
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    let parts = line.trim_start_matches('#').split(DELIMITERS.map(char::from));
    parts.map(|cell| cell.trim().trim_matches('"')).filter(|cell| !cell.is_empty())
}

fn is_comment(line: &str) -> bool {
    let line = line.trim_end_matches([',', ';', '\t', ' ']);
    line == "#" || line.starts_with("# ") || line.starts_with("##")
}

/// `text` with its title and its comments blank. The header is the first line that names one of `wanted`.
pub fn without_remarks(text: &str, wanted: &BTreeSet<&str>) -> AtLine<String> {
    let lines: Vec<&str> = text.lines().collect();
    let wanted: BTreeSet<String> = wanted.iter().map(|name| name.to_lowercase()).collect();
    let find = |is_marked: bool| {
        let names_one = |line: &str| cells(line).any(|cell| wanted.contains(&cell.to_lowercase()));
        lines
            .iter()
            .take(PREAMBLE_ROWS)
            .position(|line| line.starts_with('#') == is_marked && names_one(line))
    };
    let header = find(false).or_else(|| find(true));
    let mut kept = String::with_capacity(text.len());
    let mut is_in_quotes = false;
    for (at, line) in lines.iter().enumerate() {
        let is_above =
            header.is_some_and(|header| at < header) && !line.trim_matches('"').starts_with("sep=");
        let width = header.filter(|_| is_above).map_or(0, |header| cells(lines[header]).count());
        if is_above && !line.starts_with('#') && cells(line).count() >= width {
            let number = header.unwrap_or(0) + 1;
            at_line!(
                at as u64 + 1,
                "this line stands above the header in line {number}, and may be a title or a case",
                "delete it, or move it below the header"
            );
        }
        if Some(at) == header {
            // NumPy writes its header as a comment. A column may also be called `#`.
            kept += line
                .strip_prefix('#')
                .filter(|rest| !rest.starts_with(DELIMITERS.map(char::from)))
                .unwrap_or(line);
        } else if !is_above && (is_in_quotes || !is_comment(line)) {
            is_in_quotes ^= line.matches('"').count() % 2 == 1;
            kept += line;
        }
        kept.push('\n');
    }
    Ok(kept)
}

fn figure(cell: &str) -> Option<f64> {
    spelled_number(&cell.replacen(',', ".", 1))?.as_f64()
}

/// The columns in which each of `rows` has a number.
fn numeric_columns(header: &CaseRow, rows: &[CaseRow]) -> Vec<usize> {
    let is_numeric = |at: &usize| !rows.is_empty() && rows.iter().all(|row| figure(row.cell(*at)).is_some());
    (0..header.cells.len()).filter(|at| !header.cell(*at).is_empty()).filter(is_numeric).collect()
}

fn refuse_units(header: &CaseRow, rows: &[CaseRow]) -> AtLine<()> {
    let Some((first, rest)) = rows.split_first() else { return Ok(()) };
    let above: BTreeSet<&str> = numeric_columns(header, rest).into_iter().map(|at| first.cell(at)).collect();
    let is_a_unit = |cell: &&str| {
        let is_bracketed =
            cell.starts_with(['(', '[']) && serde_json::from_str::<serde_json::Value>(cell).is_err();
        is_bracketed || *cell == "-" || units::kind(cell).is_some()
    };
    if above.iter().all(|cell| figure(cell).is_none()) && (above.len() > 1 || above.iter().any(is_a_unit)) {
        let quote = first.quote();
        at_line!(
            first.line,
            "`{quote}` looks like a row of units, and is no case",
            "delete it; if it is a case, move it below another"
        );
    }
    Ok(())
}

fn refuse_a_total(header: &CaseRow, rows: &[CaseRow]) -> AtLine<()> {
    const WORDS: [&str; 8] = ["total", "totals", "grand total", "subtotal", "sum", "mean", "average", "avg"];
    let Some((last, rest @ [_, ..])) = rows.split_last() else { return Ok(()) };
    let is_a_word = |cell: &&str| WORDS.contains(&cell.to_lowercase().trim_end_matches(':'));
    let Some(label) = last.cells.iter().position(is_a_word) else { return Ok(()) };
    let sums_up = |at: usize| {
        let sum: f64 = rest.iter().filter_map(|row| figure(row.cell(at))).sum();
        let is_near =
            |own: f64| [sum, sum / rest.len() as f64].iter().any(|all| (own - all).abs() <= 1e-3 * all.abs());
        let varies = rest.iter().any(|row| row.cell(at) != last.cell(at));
        figure(last.cell(at)).is_none_or(|own| varies && is_near(own))
    };
    let is_new = rest.iter().all(|row| !is_a_word(&row.cell(label)));
    let is_plain = last.cell(label).contains(['T', ':']) || last.cells.contains(&"");
    if is_new && (is_plain || numeric_columns(header, rest).into_iter().any(sums_up)) {
        let quote = last.quote();
        at_line!(
            last.line,
            "`{quote}` looks like a total of the rows above it, and is no case",
            "delete it; if it is a case, move it above another"
        );
    }
    Ok(())
}

/// Those of `rows` that are cases. A row that may or may not be one is refused.
pub fn cases<'a>(header: &CaseRow, rows: Vec<CaseRow<'a>>) -> AtLine<Vec<CaseRow<'a>>> {
    let name =
        |cell: &&str| cell.trim_start_matches(['\u{feff}', '#']).trim().trim_matches('"').to_lowercase();
    let names: Vec<String> = header.cells.iter().map(name).collect();
    let known: BTreeSet<&String> = names.iter().collect();
    let are_all_marked = rows.iter().all(|row| row.is_marked);
    let mut cases = Vec::new();
    for row in rows {
        let named = row.cells.iter().filter(|cell| !cell.is_empty() && known.contains(&name(cell))).count();
        // Joining two files leaves the second one's header among the rows.
        let is_the_header = named > 0 && row.cells.iter().map(name).eq(names.iter().cloned());
        if is_the_header || row.is_marked && row.cells.len() < header.cells.len() {
            continue;
        }
        if named > 1
            && 2 * named > row.cells.len()
            && row.cells.iter().map(name).collect::<BTreeSet<_>>().len() > 1
        {
            at_line!(
                row.line,
                "this row is a second header, with other columns than the first",
                "put the rows below it in the order of the first header, and delete it"
            );
        }
        if row.is_marked && !are_all_marked {
            let quote = row.quote();
            at_line!(
                row.line,
                "`{quote}` begins with `#`, so it may be a comment or a case",
                "put a space after the `#` of a comment, or a case's first cell in double quotes"
            );
        }
        cases.push(row);
    }
    refuse_units(header, &cases)?;
    refuse_a_total(header, &cases)?;
    Ok(cases)
}
