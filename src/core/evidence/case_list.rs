//! Listed cases in little memory: each name is kept once, and a copy of the list shares it all.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::case_value::{Case, CaseValue};

/// A value, and the position of its parameter among the list's names.
type NamedValue = (usize, CaseValue);

#[derive(Default)]
struct ListedValues {
    names: Vec<String>,
    /// The values of one case after another, each case's in the order of its names.
    values: Vec<NamedValue>,
    /// Where each case ends in `values`.
    ends: Vec<usize>,
}

#[derive(Clone, Default)]
pub struct CaseList(Arc<ListedValues>);

/// One case of a list.
#[derive(Clone, Copy)]
pub struct ListedCase<'a> {
    names: &'a [String],
    values: &'a [NamedValue],
}

#[derive(Default)]
pub struct CaseListBuilder {
    list: ListedValues,
    positions: HashMap<String, usize>,
}

impl CaseListBuilder {
    pub fn push(&mut self, case: Case) {
        for (name, value) in case {
            let position = self.positions.entry(name).or_insert_with_key(|name| {
                self.list.names.push(name.clone());
                self.list.names.len() - 1
            });
            self.list.values.push((*position, value));
        }
        self.list.ends.push(self.list.values.len());
    }

    pub fn finish(self) -> CaseList {
        CaseList(Arc::new(self.list))
    }
}

impl FromIterator<Case> for CaseList {
    fn from_iter<I: IntoIterator<Item = Case>>(cases: I) -> Self {
        let mut builder = CaseListBuilder::default();
        cases.into_iter().for_each(|case| builder.push(case));
        builder.finish()
    }
}

impl CaseList {
    /// So many cases, from a column of that many values for each parameter. No two columns have one name.
    pub fn from_columns(count: usize, mut columns: Vec<(String, Vec<CaseValue>)>) -> Self {
        columns.sort_by(|(one, _), (other, _)| one.cmp(other));
        let (names, mut columns): (Vec<_>, Vec<_>) =
            columns.into_iter().map(|(name, values)| (name, values.into_iter())).unzip();
        let mut values = Vec::with_capacity(count * names.len());
        let mut ends = Vec::with_capacity(count);
        for _ in 0..count {
            values.extend(columns.iter_mut().filter_map(Iterator::next).enumerate());
            ends.push(values.len());
        }
        Self(Arc::new(ListedValues { names, values, ends }))
    }

    pub fn count(&self) -> usize {
        self.0.ends.len()
    }

    /// The parameters that any case has, in no order.
    pub fn names(&self) -> &[String] {
        &self.0.names
    }

    pub fn get(&self, index: usize) -> Option<ListedCase<'_>> {
        let end = *self.0.ends.get(index)?;
        let start = index.checked_sub(1).map_or(0, |before| self.0.ends[before]);
        Some(ListedCase { names: &self.0.names, values: &self.0.values[start..end] })
    }

    pub fn first(&self) -> Option<ListedCase<'_>> {
        self.get(0)
    }

    pub fn iter(&self) -> impl Iterator<Item = ListedCase<'_>> {
        (0..self.count()).filter_map(|index| self.get(index))
    }
}

impl<'a> ListedCase<'a> {
    pub fn iter(self) -> impl Iterator<Item = (&'a String, &'a CaseValue)> {
        self.by_position().map(move |(position, value)| (&self.names[position], value))
    }

    /// Its values, each with the position of its parameter in [`CaseList::names`].
    pub fn by_position(self) -> impl Iterator<Item = (usize, &'a CaseValue)> {
        self.values.iter().map(|(position, value)| (*position, value))
    }

    pub fn contains_key(self, name: &str) -> bool {
        self.values.binary_search_by(|(position, _)| self.names[*position].as_str().cmp(name)).is_ok()
    }

    pub fn to_case(self) -> Case {
        self.iter().map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}

impl PartialEq for CaseList {
    fn eq(&self, other: &Self) -> bool {
        let are_alike = |(own, other): (ListedCase, ListedCase)| own.iter().eq(other.iter());
        Arc::ptr_eq(&self.0, &other.0)
            || self.count() == other.count() && self.iter().zip(other.iter()).all(are_alike)
    }
}

impl fmt::Debug for CaseList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(ListedCase::to_case)).finish()
    }
}

impl Serialize for ListedCase<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl Serialize for CaseList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_is_written_as_its_cases_would_be() {
        let written = json!([{"z": 1.0, "b": [1, "x"]}, {}, {"a": -0.0, "z": "1"}]);
        let cases: Vec<Case> = serde_json::from_value(written).unwrap();
        let list = CaseList::from_iter(cases.clone());
        assert_eq!(serde_json::to_string(&list).unwrap(), serde_json::to_string(&cases).unwrap());
        assert_eq!(
            serde_json::to_string_pretty(&list).unwrap(),
            serde_json::to_string_pretty(&cases).unwrap()
        );
        assert_eq!(Vec::from_iter(list.iter().map(|case| case.contains_key("z"))), [true, false, true]);
        assert_eq!(list, CaseList::from_iter(cases.clone()));
        assert_ne!(list, CaseList::from_iter(cases.into_iter().rev()));
    }
}
