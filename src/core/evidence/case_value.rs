//! One value of a parameter, and the words that a program gets for it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A finite number, a string or a boolean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(extend("type" = ["number", "string", "boolean"]))]
pub struct Scalar(pub Value);

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match &value {
            Value::Number(_) | Value::Bool(_) => Ok(Self(value)),
            Value::String(text) if !text.contains('\0') => Ok(Self(value)),
            _ => Err("not a plain value; use a finite number, a string or a boolean"),
        }
    }
}

fn write_unquoted(value: &Value, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match value {
        Value::String(text) => f.write_str(text),
        other => fmt::Display::fmt(other, f),
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_unquoted(&self.0, f)
    }
}

/// A parameter's value: a finite number, a string, a boolean, or a list of those.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(extend("type" = ["number", "string", "boolean", "array"]))]
pub struct CaseValue(pub Value);

impl TryFrom<Value> for CaseValue {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        items.iter().try_for_each(|item| Scalar::try_from(item.clone()).map(drop))?;
        Ok(Self(value))
    }
}

impl fmt::Display for CaseValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_unquoted(&self.0, f)
    }
}

impl CaseValue {
    /// What a program is given.
    pub fn words(&self) -> Vec<String> {
        self.0.as_array().map_or(std::slice::from_ref(&self.0), Vec::as_slice).iter().map(word).collect()
    }
}

/// A number is in plain decimals, since many programs take `-1e-6` for an option. Only a positive one that
/// would need over 30 zeros keeps its exponent.
fn word(value: &Value) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match value
        .as_f64()
        .filter(|number| text.contains('e') && (*number < 0.0 || (1e-30..1e30).contains(number)))
    {
        Some(number) if number.fract() == 0.0 => format!("{number}.0"),
        Some(number) => number.to_string(),
        None => text,
    }
}

/// One value for each parameter.
pub type Case = BTreeMap<String, CaseValue>;
