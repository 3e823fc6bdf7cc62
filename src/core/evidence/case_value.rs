//! One value of a parameter, and the words that a program gets for it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reading::number::Numeral;
use crate::base::json::unquoted;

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

/// The number that `cell` spells, unless it looks like an identifier: `007`, or more digits than an integer has.
pub fn spelled_number(cell: &str) -> Option<Value> {
    let digits = cell.trim_start_matches(['+', '-']).as_bytes();
    let is_padded = matches!(digits, [b'0', b'0'..=b'9', ..]);
    let number = Numeral::parse(cell).filter(|_| !is_padded && cell.parse::<f64>().is_ok())?;
    let is_whole = digits.iter().all(u8::is_ascii_digit);
    (!is_whole || !number.value.is_f64()).then(|| number.value.into())
}

fn spelled_value(cell: &str) -> Option<Value> {
    spelled_number(cell).or_else(|| Some(cell.to_ascii_lowercase().parse::<bool>().ok()?.into()))
}

impl CaseValue {
    /// A cell of a file of cases. It stays a text unless the program would get the same word for its value.
    pub fn of_cell(cell: &str) -> Self {
        Self(spelled_value(cell).filter(|value| word(value) == cell).unwrap_or(cell.into()))
    }

    /// Whether it is a text only so that the program gets it as it was typed, as `0.50`, `1E3` and `TRUE` are.
    pub fn is_as_typed(&self) -> bool {
        self.0.as_str().is_some_and(|text| spelled_value(text).is_some_and(|value| word(&value) != text))
    }

    /// The number or the boolean that such a text stands for, or else the value itself.
    pub fn meaning(&self) -> Value {
        let text = self.0.as_str().filter(|_| self.is_as_typed());
        text.and_then(spelled_value).unwrap_or_else(|| self.0.clone())
    }

    /// The number that it counts as in a quantity or a formula.
    pub fn number(&self) -> Option<f64> {
        let meaning = self.meaning();
        meaning.as_f64().or(meaning.as_bool().map(f64::from))
    }

    /// What a program is given.
    pub fn words(&self) -> Vec<String> {
        self.0.as_array().map_or(std::slice::from_ref(&self.0), Vec::as_slice).iter().map(word).collect()
    }
}

/// A number is in plain decimals, since many programs take `-1e-6` for an option. Only a positive one that
/// would need over 30 zeros keeps its exponent.
fn word(value: &Value) -> String {
    let text = unquoted(value);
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
