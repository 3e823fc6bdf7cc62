//! The parameter values that an attempt tries.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::case_list::{CaseList, CaseListBuilder, ListedCase};
pub use super::case_value::{Case, CaseValue, Scalar};
use crate::base::document::{Flaw, flaw};
use crate::base::limits::COMMITS;
use crate::base::text::clip;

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

/// " for method=heun", or nothing where the cases are not split.
pub fn for_group(group: &Case) -> String {
    if group.is_empty() { String::new() } else { format!(" for {}", describe(group)) }
}

/// A table of lists, which stands for their product, a list of tables, or the name of a CSV file.
#[derive(Clone, Debug, PartialEq, schemars::JsonSchema)]
#[schemars(untagged)]
pub enum Cases {
    Product(Arc<BTreeMap<String, Vec<CaseValue>>>),
    List(#[schemars(with = "Vec<Case>")] CaseList),
    /// A launch reads the file, and records its rows as a list.
    File(String),
}

impl Default for Cases {
    fn default() -> Self {
        Self::Product(Arc::default())
    }
}

impl Serialize for Cases {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Product(table) => table.as_ref().serialize(serializer),
            Self::List(cases) => cases.serialize(serializer),
            Self::File(name) => name.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Cases {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CasesVisitor)
    }
}

/// Reads a list one case at a time, so that it is never held as JSON.
struct CasesVisitor;

/// `path` leads to the value that is at fault, unless that is the whole.
fn not_cases<E: de::Error>(path: Option<String>) -> E {
    let place =
        path.map(|path| format!(", because of `{}` (counted from 0)", clip(&path, 200))).unwrap_or_default();
    E::custom(format!(
        "not a set of cases{place}; write a table of lists or a list of tables, with finite numbers, strings or booleans"
    ))
}

impl<'de> Visitor<'de> for CasesVisitor {
    type Value = Cases;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a set of cases")
    }

    fn visit_str<E>(self, name: &str) -> Result<Cases, E> {
        Ok(Cases::File(name.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, access: A) -> Result<Cases, A::Error> {
        let mut table = serde_json::Map::deserialize(MapAccessDeserializer::new(access))?;
        for single in table.values_mut().filter(|values| !values.is_array()) {
            *single = Value::Array(vec![single.take()]);
        }
        let read = serde_path_to_error::deserialize(Value::Object(table));
        read.map(|table| Cases::Product(Arc::new(table)))
            .map_err(|error| not_cases(Some(error.path().to_string())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Cases, A::Error> {
        let mut list = CaseListBuilder::default();
        let mut index = 0;
        while let Some(value) = access.next_element::<Value>()? {
            list.push(serde_path_to_error::deserialize(value).map_err(|error| {
                let inner: String = error.path().iter().map(|key| format!(".{key}")).collect();
                not_cases::<A::Error>(Some(format!("[{index}]{inner}")))
            })?);
            index += 1;
        }
        Ok(Cases::List(list.finish()))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Cases, E> {
        Err(not_cases(None))
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<Cases, E> {
        Err(not_cases(None))
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Cases, E> {
        Err(not_cases(None))
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Cases, E> {
        Err(not_cases(None))
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Cases, E> {
        Err(not_cases(None))
    }
}

impl Cases {
    pub fn count(&self) -> u64 {
        match self {
            Self::Product(table) => {
                table.values().fold(1, |count, values| count.saturating_mul(values.len() as u64))
            }
            Self::List(cases) => cases.count() as u64,
            Self::File(_) => 0,
        }
    }

    /// The case at `index`. A product is ordered by parameter name, with the last varying fastest.
    pub fn get(&self, mut index: u64) -> Case {
        match self {
            Self::File(_) => Case::new(),
            Self::List(cases) => cases.get(index as usize).map(ListedCase::to_case).unwrap_or_default(),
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
            Self::List(cases) => cases.names().iter().collect(),
            Self::File(_) => BTreeSet::new(),
        }
    }

    /// Each value as it is written, with its parameter.
    pub fn values(&self) -> Box<dyn Iterator<Item = (&String, &CaseValue)> + '_> {
        match self {
            Self::Product(table) => {
                Box::new(table.iter().flat_map(|(name, all)| all.iter().map(move |one| (name, one))))
            }
            Self::List(cases) => Box::new(cases.iter().flat_map(ListedCase::iter)),
            Self::File(_) => Box::new(std::iter::empty()),
        }
    }

    /// These cases, each with `values` too.
    pub fn with_values(&self, values: &Case) -> Self {
        match self {
            Self::Product(table) => {
                let mut table = BTreeMap::clone(table);
                table.extend(values.iter().map(|(name, value)| (name.clone(), vec![value.clone()])));
                Self::Product(Arc::new(table))
            }
            _ => Self::List(
                (0..self.count())
                    .map(|index| self.get(index).into_iter().chain(values.clone()).collect())
                    .collect(),
            ),
        }
    }

    /// Each of these cases with each of `values` for the new parameter `name`.
    pub fn crossed_with(&self, name: &str, values: Vec<CaseValue>) -> Result<Self, Flaw> {
        let count = self.count().saturating_mul(values.len() as u64);
        match self {
            Self::Product(table) => {
                let mut table = BTreeMap::clone(table);
                table.insert(name.to_owned(), values);
                Ok(Self::Product(Arc::new(table)))
            }
            _ if count > COMMITS as u64 => flaw!(
                "cases",
                "with each `{name}`, the list has {count} cases, and the limit is {COMMITS}",
                "write the cases as a table of lists"
            ),
            _ => {
                let with = |index: u64, value: &CaseValue| {
                    self.get(index).into_iter().chain([(name.to_owned(), value.clone())]).collect()
                };
                let all = values.iter().flat_map(|value| (0..self.count()).map(|index| with(index, value)));
                Ok(Self::List(all.collect()))
            }
        }
    }

    /// The cases of `earlier` that are not among these.
    pub fn missing_from<'a>(&self, earlier: &'a Self) -> impl Iterator<Item = Case> + 'a {
        let key = |case: &Case| crate::base::digest::Digest::of(describe(case));
        let present: BTreeSet<_> = (0..self.count()).map(|index| key(&self.get(index))).collect();
        (0..earlier.count()).map(|index| earlier.get(index)).filter(move |case| !present.contains(&key(case)))
    }
}
