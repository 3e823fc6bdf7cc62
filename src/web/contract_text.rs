//! Writing a contract as TOML.

use serde_json::{Value, json};

/// `value` in TOML's own types, without what is null.
fn to_toml(value: &Value) -> Option<toml::Value> {
    match value {
        Value::Object(table) => Some(
            toml::Table::from_iter(
                table.iter().filter_map(|(key, inner)| Some((key.clone(), to_toml(inner)?))),
            )
            .into(),
        ),
        Value::Array(items) => Some(Vec::from_iter(items.iter().filter_map(to_toml)).into()),
        plain => toml::Value::try_from(plain).ok(),
    }
}

/// `contract` as a person would write it: a section for each table, and a line for each key that says anything.
pub fn written(contract: &Value) -> String {
    let line = |(key, value): (&String, &Value)| {
        let is_empty = key != "expect" && [json!([]), json!({})].contains(value);
        Some(format!("{key} = {}\n", to_toml(value).filter(|_| !is_empty)?))
    };
    let mut keys: Vec<(&String, &Value)> = contract.as_object().into_iter().flatten().collect();
    keys.sort_by_key(|(key, value)| (value.is_object(), *key != "hypothesis"));
    let section = |(key, value): (&String, &Value)| match value.as_object() {
        Some(table) => {
            let mut inner: Vec<_> = table.iter().collect();
            inner.sort_by_key(|(key, _)| *key != "command");
            Some(format!("\n[{key}]\n{}", inner.into_iter().filter_map(line).collect::<String>()))
        }
        None => line((key, value)),
    };
    keys.into_iter().filter_map(section).collect()
}
