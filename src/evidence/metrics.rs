//! A trial's metrics.

use serde_json::{Map, Value};

use crate::base::text;

pub type Metrics = Map<String, Value>;

/// How numbers that JSON cannot hold are kept in the record.
pub const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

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

/// "error=0.0252822 steps=256".
pub fn describe(metrics: &Metrics) -> String {
    let pairs = flatten(metrics).into_iter().map(|(name, value)| match value.as_f64() {
        Some(number) if value.is_f64() => format!("{name}={}", text::number(number)),
        _ => format!("{name}={}", text::clip(&value.to_string(), 60)),
    });
    pairs.collect::<Vec<_>>().join(" ")
}

/// The record's name for a word such as `nan`, `-inf` or `1e999`.
pub(super) fn not_finite(word: &str) -> Option<&'static str> {
    let number = word.parse::<f64>().ok().filter(|number| !number.is_finite())?;
    Some(NOT_FINITE[if number.is_nan() { 0 } else { 1 + usize::from(number < 0.0) }])
}
