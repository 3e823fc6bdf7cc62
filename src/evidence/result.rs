//! Reading a trial's metrics out of what its program wrote.

use serde_json::Value;

use super::contract::Evidence;
use super::metrics::{Metrics, not_finite};
use crate::base::json::depth;
use crate::base::limits::METRICS_BYTES;

/// The metrics in `bytes`, which are the result file if the contract names one and else stdout.
pub fn extract(evidence: &Evidence, bytes: &[u8]) -> Option<Metrics> {
    // A stray byte in a string must leave the JSON whole, so it is replaced and not spelled out.
    let text = encoding_rs::UTF_8.decode(bytes).0.replace('\r', "\n");
    let last_line = || text.lines().rev().find_map(object);
    let metrics = match &evidence.output {
        Some(_) => object(&text).or_else(last_line).or_else(|| super::sheet::last_row(evidence, &text)),
        None => last_line(),
    }?;
    Some(bounded(evidence, metrics))
}

/// Keeps a row small: a large result is cut down to its checked metrics and the plain values that fit.
fn bounded(evidence: &Evidence, metrics: Metrics) -> Metrics {
    let size = |value: &Value| value.to_string().len();
    // A row nests the metrics one level deeper, and must stay within the JSON parser's depth.
    let shallow = metrics.values().all(|value| depth(value) < 32);
    if shallow && metrics.iter().map(|(name, value)| name.len() + size(value)).sum::<usize>() <= METRICS_BYTES
    {
        return metrics;
    }
    let mut kept = evidence.checked(&metrics);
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

fn object(text: &str) -> Option<Metrics> {
    let text = text.trim();
    if !text.starts_with('{') || !text.ends_with('}') {
        return None;
    }
    loose_json(text).ok()
}

/// JSON in which numbers that are not finite may stand bare.
pub fn loose_json<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text)
        .or_else(|error| serde_json::from_str(&quote_not_finite(text)).map_err(|_| error))
}

/// Python, C and Julia print such numbers bare, which is not JSON. They become strings.
fn quote_not_finite(text: &str) -> String {
    let (mut json, mut word) = (String::with_capacity(text.len()), String::new());
    let (mut quoted, mut escaped) = (false, false);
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(output: &str) -> Option<Value> {
        let evidence = json!({"command": ["x"], "expect": [{"metric": "a.b", "op": "<", "value": 1}]});
        extract(&serde_json::from_value(evidence).unwrap(), output.as_bytes()).map(Value::Object)
    }

    #[test]
    fn the_last_object_line_is_the_result() {
        assert_eq!(read("{\"a\": 1}\r\n{\"a\": 2}\r\n[3]\ndone\n"), Some(json!({"a": 2})));
        assert_eq!(read("hello"), None);
    }

    #[test]
    fn numbers_that_are_not_finite_become_strings() {
        let line = r#"{"a": NaN, "b": [-Infinity, 1e999, -nan], "c": "\" NaN "}"#;
        assert_eq!(
            read(line),
            Some(json!({"a": "NaN", "b": ["-Infinity", "Infinity", "NaN"], "c": "\" NaN "}))
        );
    }

    #[test]
    fn a_large_result_keeps_its_checked_metrics() {
        let line = json!({"a": {"b": 0.5, "curve": vec![1.25; 10_000]}, "n": 3}).to_string();
        assert_eq!(read(&line), Some(json!({"a.b": 0.5, "n": 3})));
    }
}
