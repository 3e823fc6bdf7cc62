//! Whole numbers past 64 bits, in JSON that comes in. JSON's reader would round one in silence, and a program would
//! then run on another number.
//!
//! A document is refused whole. A model's reply or an MCP call must still be answered, so there each such number is
//! marked before the text is read, and only the action that holds the mark is refused.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::error::Error;

/// The only key of the table that stands in for such a number, and holds its digits.
const MARK: &str = "$long_integer";
/// Every number with fewer digits fits.
const FEWEST_DIGITS: usize = 19;

static STRING_OR_NUMBER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?-u)"(?:[^"\\]|\\.)*"|[-+.eE0-9]+"#).ok());

pub fn is_long(word: &str) -> bool {
    let digits = word.strip_prefix('-').unwrap_or(word);
    digits.len() >= FEWEST_DIGITS
        && digits.bytes().all(|byte| byte.is_ascii_digit())
        && word.parse::<i64>().is_err()
        && word.parse::<u64>().is_err()
}

/// Where each of them is in the text `json`.
pub fn find(json: &[u8]) -> impl Iterator<Item = Range<usize>> {
    // Few texts have so many digits in a row, and the rest are spared the search.
    let may_have_one = json.split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() >= FEWEST_DIGITS);
    let pattern = may_have_one.then(|| STRING_OR_NUMBER.as_ref()).flatten();
    let tokens = pattern.into_iter().flat_map(|pattern| pattern.find_iter(json));
    tokens.filter(|token| str::from_utf8(token.as_bytes()).is_ok_and(is_long)).map(|token| token.range())
}

pub fn refusal() -> Error {
    Error::input("a whole number has more than 64 bits, and would be rounded", "put it in quotes, as a text")
}

/// The text `json`, with a mark in place of each.
pub fn mark(json: &[u8]) -> Cow<'_, [u8]> {
    enclose(json, &format!("{{\"{MARK}\":\""), "\"}")
}

/// The text `json`, with each as a string of its digits.
pub fn quote(json: &[u8]) -> Cow<'_, [u8]> {
    enclose(json, "\"", "\"")
}

fn enclose<'a>(json: &'a [u8], before: &str, after: &str) -> Cow<'a, [u8]> {
    let mut marked = Vec::new();
    let mut done = 0;
    for number in find(json) {
        marked.extend(&json[done..number.start]);
        done = number.end;
        marked.extend([before.as_bytes(), &json[number], after.as_bytes()].concat());
    }
    if marked.is_empty() {
        return Cow::Borrowed(json);
    }
    marked.extend(&json[done..]);
    Cow::Owned(marked)
}

/// Reads the text `json`, with a mark in place of each.
pub fn parse_marked<T: serde::de::DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_slice(&mark(json.as_bytes()))
}

/// The digits of the first that is marked in `value`.
pub fn first_marked(value: &Value) -> Option<&str> {
    match value {
        Value::Array(items) => items.iter().find_map(first_marked),
        Value::Object(table) => {
            table.get(MARK).and_then(Value::as_str).or_else(|| table.values().find_map(first_marked))
        }
        _ => None,
    }
}
