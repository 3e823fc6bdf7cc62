//! The parameter values that an attempt tries.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::text::clip;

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

/// Variables for a program. People write `OMP_NUM_THREADS = 1` as often as `"1"`.
pub fn variables<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    let table = BTreeMap::<String, Scalar>::deserialize(deserializer)?;
    if let Some(name) = table.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
        return Err(serde::de::Error::custom(format!(
            "`{name}` is not a variable's name; use letters, digits and `_`"
        )));
    }
    Ok(table.into_iter().map(|(name, value)| (name, value.to_string())).collect())
}

/// "e=0.3 steps=64".
pub fn describe(case: &Case) -> String {
    if case.is_empty() {
        return "(no parameters)".to_owned();
    }
    case.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

/// A table of lists, which stands for their product, a list of tables, or the name of a CSV file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, try_from = "Value")]
#[schemars(!try_from)]
pub enum Cases {
    Product(BTreeMap<String, Vec<CaseValue>>),
    List(Vec<Case>),
    /// A launch reads the file, and records its rows as a list.
    File(String),
}

impl Default for Cases {
    fn default() -> Self {
        Self::Product(BTreeMap::new())
    }
}

impl TryFrom<Value> for Cases {
    type Error = String;

    fn try_from(mut value: Value) -> Result<Self, Self::Error> {
        if let Value::String(name) = value {
            return Ok(Self::File(name));
        }
        let cases = if let Value::Object(table) = &mut value {
            for single in table.values_mut().filter(|values| !values.is_array()) {
                *single = Value::Array(vec![single.take()]);
            }
            serde_path_to_error::deserialize(value).map(Self::Product)
        } else {
            serde_path_to_error::deserialize(value).map(Self::List)
        };
        cases.map_err(|error| {
            let place = match error.path().iter().next() {
                Some(_) => format!(", because of `{}` (counted from 0)", clip(&error.path().to_string(), 200)),
                None => String::new(),
            };
            format!("not a set of cases{place}; write a table of lists or a list of tables, with finite numbers, strings or booleans")
        })
    }
}

impl Cases {
    pub fn count(&self) -> u64 {
        match self {
            Self::Product(table) => {
                table.values().fold(1, |count, values| count.saturating_mul(values.len() as u64))
            }
            Self::List(cases) => cases.len() as u64,
            Self::File(_) => 0,
        }
    }

    /// The case at `index`. A product is ordered by parameter name, with the last varying fastest.
    pub fn get(&self, mut index: u64) -> Case {
        match self {
            Self::File(_) => Case::new(),
            Self::List(cases) => cases.get(index as usize).cloned().unwrap_or_default(),
            Self::Product(table) => {
                let digits = table.iter().rev().filter_map(|(name, values)| {
                    let value = values.get(index.checked_rem(values.len() as u64)? as usize)?;
                    index /= values.len() as u64;
                    Some((name.clone(), value.clone()))
                });
                digits.collect()
            }
        }
    }

    pub fn names(&self) -> BTreeSet<&String> {
        match self {
            Self::Product(table) => table.keys().collect(),
            Self::List(cases) => cases.iter().flat_map(Case::keys).collect(),
            Self::File(_) => BTreeSet::new(),
        }
    }

    /// Each value as it is written, with its parameter.
    pub fn values(&self) -> Box<dyn Iterator<Item = (&String, &CaseValue)> + '_> {
        match self {
            Self::Product(table) => {
                Box::new(table.iter().flat_map(|(name, all)| all.iter().map(move |one| (name, one))))
            }
            Self::List(cases) => Box::new(cases.iter().flatten()),
            Self::File(_) => Box::new(std::iter::empty()),
        }
    }

    /// The cases of `earlier` that are not among these.
    pub fn missing_from<'a>(&self, earlier: &'a Self) -> impl Iterator<Item = Case> + 'a {
        let key = |case: &Case| crate::base::digest::Digest::of(describe(case));
        let present: BTreeSet<_> = (0..self.count()).map(|index| key(&self.get(index))).collect();
        (0..earlier.count()).map(|index| earlier.get(index)).filter(move |case| !present.contains(&key(case)))
    }
}
