//! How the first release read a result. Its rows are verified by this, faults and all.

use crate::evidence::contract::Evidence;
use crate::evidence::metrics::{Metrics, bounded, loose_json};

/// The metrics in `bytes`, which are the result file if the contract names one and else stdout.
pub fn extract(evidence: &Evidence, bytes: &[u8]) -> Option<Metrics> {
    // A stray byte in a string must leave the JSON whole, so it is replaced and not spelled out.
    let text = encoding_rs::UTF_8.decode(bytes).0.replace('\r', "\n");
    let last_line = || text.lines().rev().find_map(object);
    let metrics = match &evidence.output {
        Some(_) => object(&text).or_else(last_line).or_else(|| super::sheet::last_row(evidence, &text)),
        None => last_line(),
    }?;
    Some(bounded(metrics, &evidence.criteria().names()))
}

fn object(text: &str) -> Option<Metrics> {
    let text = text.trim();
    if !text.starts_with('{') || !text.ends_with('}') {
        return None;
    }
    loose_json(text).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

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
