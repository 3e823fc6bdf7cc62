//! A CSV result file, whose last row holds the metrics.

use serde_json::Value;

use crate::evidence::contract::Evidence;
use crate::evidence::metrics::{Metrics, not_finite};

/// How many lines of titles or comments may come before the header.
const PREAMBLE: usize = 100;

fn value(field: &str, delimiter: u8) -> Value {
    // Where the decimal mark is a comma, fields are separated by semicolons. Elsewhere it could be grouping.
    let plain = if delimiter == b';' && !field.contains('.') {
        field.replacen(',', ".", 1)
    } else {
        field.to_owned()
    };
    // Fortran writes its exponents with a D.
    let number = || {
        plain
            .parse()
            .or_else(|_| plain.replacen(['D', 'd'], "e", 1).parse::<f64>())
            .ok()
            .filter(|number| number.is_finite())
    };
    let found = plain.parse::<i64>().ok().map(Value::from).or_else(|| number().map(Value::from));
    let word =
        || field.to_lowercase().parse::<bool>().ok().map(Value::from).or(not_finite(field).map(Value::from));
    found.or_else(word).unwrap_or(if field.is_empty() { Value::Null } else { field.into() })
}

/// The header is the first row that names a checked metric, under whichever delimiter gives one.
pub fn last_row(evidence: &Evidence, text: &str) -> Option<Metrics> {
    let wanted = &evidence.expect.first()?.metric;
    let read = |delimiter: u8| {
        let mut reader = csv::ReaderBuilder::new();
        let reader = reader
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        let mut rows = reader.into_records().map_while(Result::ok);
        let name = |field: &str| field.trim_start_matches('#').trim().trim_matches('"').to_owned();
        let header =
            rows.by_ref().take(PREAMBLE).find(|row| row.iter().any(|field| name(field) == *wanted))?;
        let last = rows
            .filter(|row| row.iter().any(|field| !field.is_empty()) && !row.as_slice().starts_with('#'))
            .last()?;
        // A row that is cut short, or that a decimal comma has split, would put numbers under the wrong names.
        let width = |row: &csv::StringRecord| {
            row.len() - row.iter().rev().take_while(|field| field.is_empty()).count()
        };
        let fits = width(&last) <= header.len() && last.len() >= width(&header);
        fits.then(|| {
            header
                .iter()
                .zip(&last)
                .filter(|(title, _)| !title.is_empty())
                .map(|(title, field)| (name(title), value(field, delimiter)))
                .collect()
        })
    };
    [b',', b';', b'\t'].into_iter().find_map(read)
}
