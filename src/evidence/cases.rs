//! The parameter values that an attempt tries.

use std::collections::{BTreeMap, BTreeSet};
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

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Value::String(text) => f.write_str(text),
            other => other.fmt(f),
        }
    }
}

/// One value for each parameter.
pub type Case = BTreeMap<String, Scalar>;

/// "e=0.3 steps=64".
pub fn describe(case: &Case) -> String {
    if case.is_empty() {
        return "(no parameters)".to_owned();
    }
    case.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

/// A table of lists, which stands for their product, or a list of tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, try_from = "Value")]
#[schemars(!try_from)]
pub enum Cases {
    Product(BTreeMap<String, Vec<Scalar>>),
    List(Vec<Case>),
}

impl Default for Cases {
    fn default() -> Self {
        Self::Product(BTreeMap::new())
    }
}

impl TryFrom<Value> for Cases {
    type Error = &'static str;

    fn try_from(mut value: Value) -> Result<Self, Self::Error> {
        let cases = if let Value::Object(table) = &mut value {
            for single in table.values_mut().filter(|values| !values.is_array()) {
                *single = Value::Array(vec![single.take()]);
            }
            serde_json::from_value(value).map(Self::Product)
        } else {
            serde_json::from_value(value).map(Self::List)
        };
        cases.map_err(|_| "not a set of cases; write a table of lists or a list of tables, with finite numbers, strings or booleans")
    }
}

impl Cases {
    pub fn count(&self) -> u64 {
        match self {
            Self::Product(table) => {
                table.values().fold(1, |count, values| count.saturating_mul(values.len() as u64))
            }
            Self::List(cases) => cases.len() as u64,
        }
    }

    /// The case at `index`. A product is ordered by parameter name, with the last varying fastest.
    pub fn get(&self, mut index: u64) -> Case {
        match self {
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
        }
    }

    /// The cases of `earlier` that are not among these.
    pub fn missing_from<'a>(&self, earlier: &'a Self) -> impl Iterator<Item = Case> + 'a {
        let key = |case: &Case| crate::base::digest::Digest::of(describe(case));
        let present: BTreeSet<_> = (0..self.count()).map(|index| key(&self.get(index))).collect();
        (0..earlier.count()).map(|index| earlier.get(index)).filter(move |case| !present.contains(&key(case)))
    }
}
