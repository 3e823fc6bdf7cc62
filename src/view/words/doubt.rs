//! Why a metric could not be read, and the `patterns` entry that would read it.

use crate::base::limits::OUTPUT_DEPTH;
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

/// The quoted line up to the metric's value as a regex, from at most two words before its name.
fn pattern(Doubt { metric, quote, .. }: &Doubt) -> String {
    let leaf = metric.rsplit('.').next().unwrap_or(metric);
    let Some(at) = quote.to_ascii_lowercase().rfind(&leaf.to_ascii_lowercase()) else {
        return format!(r"{}[ \t]*[:=][ \t]*(\S+)", regex::escape(leaf));
    };
    let (before, rest) = quote.split_at(at);
    let words = before
        .split(' ')
        .rev()
        .skip(1)
        .take_while(|word| !word.is_empty() && word.chars().all(char::is_alphabetic));
    let lead: usize = words.take(if before.ends_with(' ') { 2 } else { 0 }).map(|word| word.len() + 1).sum();
    let after_name = rest[leaf.len()..].trim_start();
    let is_a_bound = after_name.starts_with(['<', '>']);
    let separators = ['"', '\'', ' ', '\t', ':', '=', ',', '>'];
    let value = if is_a_bound { after_name } else { after_name.trim_start_matches(separators) };
    let name = regex::escape(quote[at - lead..quote.len() - value.len()].trim_end()).replace('\'', ".");
    let is_in_a_list = value.split(' ').next().is_some_and(|word| word.contains([',', '}', ')', ';', ']']));
    let spaced = name.split_whitespace().collect::<Vec<_>>().join(r"\s+");
    // R prints an extreme p-value as a bound, and the others with an equals sign.
    let sign = if value.starts_with(['<', '>']) { r"[=<>]+[ \t]*" } else { "" };
    format!(r"\b{spaced}[ \t]*{sign}{}", if is_in_a_list { r"([^\s,;)}\]]+)" } else { r"(\S+)" })
}

fn has_several_values(doubt: &Doubt) -> bool {
    let values = doubt.quote.rsplit([':', '=']).next().unwrap_or_default();
    values.split([' ', ',', '[', ']']).filter(|word| word.parse::<f64>().is_ok()).count() > 1
        && values.trim().contains(' ')
}

fn is_in_other_capitals(Doubt { metric, quote, .. }: &Doubt) -> bool {
    !quote.contains(metric.as_str()) && quote.to_ascii_lowercase().contains(&metric.to_ascii_lowercase())
}

fn entry(doubt: &Doubt) -> String {
    let is_bare = doubt.metric.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let key = if is_bare { doubt.metric.clone() } else { serde_json::json!(doubt.metric).to_string() };
    format!("patterns = {{ {key} = '{}' }}", pattern(doubt))
}

pub fn describe(doubt: &Doubt, suggests_a_pattern: bool) -> String {
    let name = &doubt.metric;
    let what = match doubt.kind {
        Obscurity::Broken => {
            format!("begins an object that is malformed or cut short, or has over {OUTPUT_DEPTH} levels")
        }
        Obscurity::Cut => "has no line break, and may be a later result cut short".to_owned(),
        Obscurity::Unfinished => format!("begins a later step that gives no `{name}`"),
        Obscurity::Disagrees => format!("gives `{name}` another value than the result before it"),
        Obscurity::Afterword => "follows the result, and is an object without it".to_owned(),
        Obscurity::Rivals => {
            format!("gives `{name}` another value than an earlier record with another label")
        }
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
    let remedy = match doubt.kind {
        Obscurity::Inexact => {
            "; compare it with == to another metric, or to its digits as a string".to_owned()
        }
        Obscurity::Partial | Obscurity::Unmatched => r"; capture the whole value, as (\S+) does".to_owned(),
        _ if !suggests_a_pattern => String::new(),
        Obscurity::Ragged | Obscurity::Blank | Obscurity::Unordered | Obscurity::Comma => {
            r"; to pick a cell yourself, add a line like patterns = { NAME = '^FIRST_CELL,([^,\s]+)' }"
                .to_owned()
        }
        Obscurity::Unreadable if has_several_values(doubt) => format!("; `{name}` has several values there"),
        _ => format!("; to say what counts, add a line like {}", entry(doubt)),
    };
    format!("{} {what}: `{}`{remedy}", place(doubt.place), doubt.quote)
}
