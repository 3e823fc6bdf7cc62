//! A trial's metrics.

use serde_json::{Map, Value};

use super::trial::Outcome;
use crate::base::json::depth;
use crate::base::limits::{METRICS_BYTES, METRICS_DEPTH};
use crate::base::text;

pub type Metrics = Map<String, Value>;

/// How numbers that JSON cannot hold are kept in the record.
pub const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// Where a checked metric was printed with a unit, that is kept under the metric's name with this ending.
pub const UNIT: &str = "@unit";

/// A boolean that counts as 1 or 0, and that a check also compares with `true` or `false`, is kept under this ending.
pub const TRUTH: &str = "@truth";

/// It is there if a trial shows a sign of failure, or crashes under `on_failure = "violation"`.
pub const FAILURE: &str = "@failure";
/// Its values: the program failed, or it could not start or its judge failed.
pub const PROGRAM: &str = "program";
pub const EQUIPMENT: &str = "equipment";

/// Whether only Inquest writes a metric of this name.
pub fn is_a_note(name: &str) -> bool {
    name == FAILURE || name.ends_with(UNIT) || name.ends_with(TRUTH)
}

/// The value at a key, or else at a dotted path through tables and lists.
pub fn lookup<'a>(metrics: &'a Metrics, name: &str) -> Option<&'a Value> {
    metrics.get(name).or_else(|| {
        let mut keys = name.split('.');
        let first = metrics.get(keys.next()?)?;
        keys.try_fold(first, |value, key| value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?)))
    })
}

/// Every plain value in `metrics`, by its dotted path. Lists are left out.
pub fn flatten(metrics: &Metrics) -> Vec<(String, &Value)> {
    let mut found = Vec::new();
    for (name, value) in metrics {
        match value {
            Value::Object(inner) => {
                found.extend(flatten(inner).into_iter().map(|(key, v)| (format!("{name}.{key}"), v)))
            }
            Value::Array(_) | Value::Null => {}
            _ => found.push((name.clone(), value)),
        }
    }
    found
}

/// The metrics that are `checked`, and then the rest of `all`.
pub fn checked_first<'a>(
    checked: &'a Metrics,
    all: &'a Metrics,
) -> impl Iterator<Item = (String, &'a Value)> {
    let others = flatten(all).into_iter().filter(|(name, _)| !checked.contains_key(name));
    checked.iter().map(|(name, value)| (name.clone(), value)).chain(others)
}

/// "error=0.0252822 steps=256".
pub fn describe(metrics: &Metrics) -> String {
    spelled(metrics, text::measurement)
}

/// With every digit, since the last may be the one that breaks a check.
pub fn describe_exactly(metrics: &Metrics) -> String {
    spelled(metrics, text::exact)
}

/// Exactly, if a check has failed on them.
pub fn describe_for(outcome: Outcome, metrics: &Metrics) -> String {
    match outcome {
        Outcome::Violation | Outcome::Ineligible => describe_exactly(metrics),
        Outcome::Pass | Outcome::Invalid => describe(metrics),
    }
}

fn spelled(metrics: &Metrics, spell: fn(f64) -> String) -> String {
    let plain = flatten(metrics).into_iter().filter(|(name, _)| name == FAILURE || !is_a_note(name));
    let pairs = plain.map(|(name, value)| {
        let unit = metrics.get(&format!("{name}{UNIT}")).and_then(Value::as_str).unwrap_or_default();
        match value.as_f64() {
            _ if name == FAILURE => "a failure of the program".to_owned(),
            Some(number) if value.is_f64() => format!("{name}={}{unit}", spell(number)),
            _ => format!("{name}={}{unit}", text::clip(&value.to_string(), 60)),
        }
    });
    pairs.collect::<Vec<_>>().join(" ")
}

/// The record's name for a word such as `nan`, `-inf` or `1e999`.
pub fn not_finite(word: &str) -> Option<&'static str> {
    let number = word.parse::<f64>().ok().filter(|number| !number.is_finite())?;
    Some(NOT_FINITE[if number.is_nan() { 0 } else { 1 + usize::from(number < 0.0) }])
}

/// JSON in which numbers that are not finite may stand bare.
pub fn loose_json<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text)
        .or_else(|error| serde_json::from_str(&quote_not_finite(text)).map_err(|_| error))
}

/// Python, C and Julia print such numbers bare, which is not JSON. They become strings.
fn quote_not_finite(text: &str) -> String {
    let mut json = String::with_capacity(text.len());
    let mut word = String::new();
    let mut quoted = false;
    let mut escaped = false;
    for c in text.chars() {
        if !quoted && (c.is_ascii_alphanumeric() || "+-.".contains(c)) {
            word.push(c);
            continue;
        }
        match not_finite(&word) {
            Some(name) => json.extend(["\"", name, "\""]),
            None => json.push_str(&word),
        }
        word.clear();
        json.push(c);
        quoted ^= c == '"' && !escaped;
        escaped = quoted && c == '\\' && !escaped;
    }
    json
}

/// The value that [`flatten`] gives under `name`.
pub fn shown<'a>(metrics: &'a Metrics, name: &str) -> Option<&'a Value> {
    metrics.get(name).or_else(|| {
        let mut keys = name.split('.');
        let first = metrics.get(keys.next()?)?;
        keys.try_fold(first, |value, key| value.get(key))
    })
}

/// The metrics `names`, each under that name.
pub fn select(metrics: &Metrics, names: &[&str]) -> Metrics {
    names.iter().filter_map(|name| Some(((*name).to_owned(), lookup(metrics, name)?.clone()))).collect()
}

/// The same, with what Inquest has noted of each.
pub fn select_with_notes(metrics: &Metrics, names: &[&str]) -> Metrics {
    let mut selected = select(metrics, names);
    let is_own = |note: &str| {
        [UNIT, TRUTH].iter().filter_map(|end| note.strip_suffix(end)).any(|name| names.contains(&name))
    };
    let notes = metrics.iter().filter(|(name, _)| *name == FAILURE || is_own(name));
    selected.extend(notes.map(|(name, value)| (name.clone(), value.clone())));
    selected
}

/// Keeps a row small: a large result is cut down to its `checked` metrics and the plain values that fit.
pub fn bounded(metrics: Metrics, checked: &[&str]) -> Metrics {
    let size = |value: &Value| value.to_string().len();
    // A row nests the metrics one level deeper, and must stay within the JSON parser's depth.
    let shallow = metrics.values().all(|value| depth(value) < METRICS_DEPTH);
    if shallow && metrics.iter().map(|(name, value)| name.len() + size(value)).sum::<usize>() <= METRICS_BYTES
    {
        return metrics;
    }
    let mut kept = select_with_notes(&metrics, checked);
    kept.retain(|_, value| depth(value) == 0 && size(value) <= METRICS_BYTES);
    let mut room = METRICS_BYTES;
    for (name, value) in metrics.into_iter().filter(|(_, value)| depth(value) == 0) {
        if let Some(left) = room.checked_sub(name.len() + size(&value)) {
            room = left;
            kept.insert(name, value);
        }
    }
    kept
}
