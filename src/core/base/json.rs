//! Looking into JSON values of any shape.

use std::collections::BTreeMap;

use serde_json::Value;

use super::error::Error;
use super::limits::JSON_DEPTH;

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A text as it is, and any other value as JSON.
pub fn unquoted(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The refusal of `text`, if it is sound JSON but for its depth. The parser skips a value of any depth.
pub fn too_deep(text: &[u8]) -> Option<Error> {
    serde_json::from_slice::<serde::de::IgnoredAny>(text).ok()?;
    let mut depth = 0usize;
    let mut is_in_string = false;
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b'{' | b'[' if !is_in_string => depth += 1,
            b'}' | b']' if !is_in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth >= JSON_DEPTH {
            let cause = format!("the JSON has {JSON_DEPTH} or more levels of tables and lists");
            return Some(Error::input(cause, "nest them less deeply"));
        }
    }
    None
}

/// Whether the compact JSON of `value` has more than `limit` bytes. No more than that is ever made.
pub fn is_longer_than(value: &impl serde::Serialize, limit: usize) -> bool {
    struct ByteAllowance(usize);

    impl std::io::Write for ByteAllowance {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 = self.0.checked_sub(bytes.len()).ok_or(std::io::ErrorKind::FileTooLarge)?;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    serde_json::to_writer(ByteAllowance(limit), value).is_err()
}

/// How many tables and lists lie inside one another.
pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(table) => 1 + table.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Takes tables, and lists of tables, apart into dotted keys. A list of cases stays whole, as does an empty table.
pub fn flatten(value: &Value) -> BTreeMap<String, Value> {
    let mut fields = BTreeMap::new();
    let mut waiting = vec![(String::new(), value)];
    while let Some((key, value)) = waiting.pop() {
        let below = |name: &dyn std::fmt::Display| match key.is_empty() {
            true => name.to_string(),
            false => format!("{key}.{name}"),
        };
        match value {
            Value::Object(table) if !table.is_empty() => {
                waiting.extend(table.iter().map(|(name, inner)| (below(name), inner)));
            }
            Value::Array(items) if !key.ends_with("cases") && items.iter().any(Value::is_object) => {
                waiting.extend(items.iter().enumerate().map(|(index, inner)| (below(&index), inner)));
            }
            plain => _ = fields.insert(key, plain.clone()),
        }
    }
    fields
}

/// Tables are merged, and any other value is replaced.
pub fn lay_over(base: &mut Value, changes: &Value) {
    match changes.as_object().filter(|_| base.is_object()) {
        Some(table) => table.iter().for_each(|(key, value)| lay_over(&mut base[key], value)),
        None => *base = changes.clone(),
    }
}
