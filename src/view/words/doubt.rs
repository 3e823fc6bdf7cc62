//! Why a metric could not be read, and what would mend that.

use super::remedy;
use crate::base::limits::{OUTPUT_DEPTH, RECORDS};
use crate::evidence::criteria::Criteria;
use crate::evidence::reading::place::{Doubt, Obscurity, Place, Places, Stream};

/// "line 3 of stdout".
pub fn place(place: Place) -> String {
    let stream = if place.stream == Stream::File { "the result file" } else { place.stream.name() };
    format!("line {} of {stream}", place.line)
}

/// "line 3 of stdout", or "loss from line 3 of stdout, n from line 1 of stderr".
pub fn places(places: &Places) -> Option<String> {
    let first = *places.values().next()?;
    if places.values().all(|other| *other == first) {
        return Some(place(first));
    }
    Some(
        places
            .iter()
            .map(|(name, found)| format!("{} ({name})", place(*found)))
            .collect::<Vec<_>>()
            .join(", "),
    )
}

/// The number with a comma in it that is the metric's value, or the last one in a row of a table.
fn number_with_a_comma(Doubt { metric, quote, .. }: &Doubt) -> Option<&str> {
    let leaf = metric.rsplit('.').next().unwrap_or(metric);
    let rest = quote.rsplit_once(leaf).map_or(quote.as_str(), |(_, rest)| rest);
    let rest = &rest[rest.find(|c: char| c.is_ascii_digit() || c == '[')?..];
    let word = rest[..rest.find(|c: char| !c.is_ascii_digit() && !",.".contains(c)).unwrap_or(rest.len())]
        .trim_end_matches([',', '.']);
    word.contains(',').then_some(word)
}

fn has_several_values(doubt: &Doubt) -> bool {
    let values = doubt.quote.rsplit([':', '=']).next().unwrap_or_default();
    values.split([' ', ',', '[', ']']).filter(|word| word.parse::<f64>().is_ok()).count() > 1
        && values.trim().contains(' ')
}

fn is_in_other_capitals(Doubt { metric, quote, .. }: &Doubt) -> bool {
    !quote.contains(metric.as_str()) && quote.to_ascii_lowercase().contains(&metric.to_ascii_lowercase())
}

pub fn describe(criteria: &Criteria, doubt: &Doubt, suggests_a_pattern: bool) -> String {
    let name = &doubt.metric;
    let what = match doubt.kind {
        Obscurity::Broken => {
            format!("begins an object that is malformed or cut short, or has over {OUTPUT_DEPTH} levels")
        }
        Obscurity::Cut => "has no line break, and may be a result cut short".to_owned(),
        Obscurity::Unfinished => format!("begins a later step that gives no `{name}`"),
        Obscurity::Disagrees => format!("gives `{name}` another value than the result before it"),
        Obscurity::Afterword => "follows the result, and is an object without it".to_owned(),
        Obscurity::Rivals => {
            format!("gives `{name}` another value than an earlier record with another label")
        }
        Obscurity::Apart => {
            format!(
                "is the last of records that a rank, a fold, a seed or the like tells apart, and they differ in `{name}`"
            )
        }
        Obscurity::Stray => format!("gives `{name}` outside every record, so `reduce` would leave it out"),
        Obscurity::Countless => {
            format!("is the last of over {RECORDS} records, which are too many to reduce")
        }
        Obscurity::Units => format!("is the last of records that give `{name}` in different units"),
        Obscurity::Commented => "begins with `#`, and may be a comment or a row of data".to_owned(),
        Obscurity::Several => "begins a list of several results".to_owned(),
        Obscurity::Twice => format!("names `{name}` a second time, so which one is meant is ambiguous"),
        Obscurity::Elsewhere if is_in_other_capitals(doubt) => {
            format!("has `{name}` only in other capitals, and so as another name")
        }
        Obscurity::Elsewhere => format!("has `{name}`, but not as part of the last record"),
        Obscurity::Unreadable => "reads".to_owned(),
        Obscurity::Inexact => {
            format!("gives `{name}` with more digits than a float holds, and they decide its check")
        }
        Obscurity::Ragged => "is the last row, and does not fit the header".to_owned(),
        Obscurity::Blank => format!("is the last row, and has no `{name}`"),
        Obscurity::Unordered => {
            "is the last of rows that are not steps to one result, so which row is meant is ambiguous"
                .to_owned()
        }
        Obscurity::Comma => "has a comma that may mark decimals or group digits".to_owned(),
        Obscurity::Partial => format!("has a number of which the pattern for `{name}` takes only a part"),
        Obscurity::Unmatched => {
            format!("comes after the last match for `{name}`, with a value that the pattern does not take")
        }
    };
    let with_a_comma = number_with_a_comma(doubt);
    let remedy = match doubt.kind {
        Obscurity::Inexact => {
            "; compare it with == to another metric, or to its digits as a string".to_owned()
        }
        Obscurity::Apart | Obscurity::Unordered | Obscurity::Several => {
            let line = remedy::reduce(criteria, name);
            format!("; to join them by max, min, mean, sum or last, write {line}")
        }
        Obscurity::Unreadable | Obscurity::Partial | Obscurity::Comma | Obscurity::Elsewhere
            if let Some(number) = with_a_comma =>
        {
            format!(
                "; `{number}` has a decimal comma, or one that groups digits; let the program print a plain number with a decimal point, as most do in the C locale"
            )
        }
        Obscurity::Partial | Obscurity::Unmatched => r"; capture the whole value, as (\S+) does".to_owned(),
        Obscurity::Cut => "; end the output with a line break".to_owned(),
        Obscurity::Commented => "; take the `#` off a row of data, or leave the row out".to_owned(),
        Obscurity::Ragged | Obscurity::Blank | Obscurity::Comma | Obscurity::Countless | Obscurity::Units => {
            String::new()
        }
        _ if !suggests_a_pattern => String::new(),
        Obscurity::Unreadable if has_several_values(doubt) => format!("; `{name}` has several values there"),
        _ => remedy::patterns(criteria, doubt).map_or(String::new(), |line| {
            let caution = if doubt.quote.contains('%') { ", where 95% is 95" } else { "" };
            format!("; to say what counts{caution}, write {line}")
        }),
    };
    format!("{} {what}: `{}`{remedy}", place(doubt.place), doubt.quote)
}
