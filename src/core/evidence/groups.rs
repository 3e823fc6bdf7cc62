//! The groups into which `by` splits an evidence contract's cases.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::cases::{Case, CaseValue, Cases};
use super::selection::ParameterSelection;
use crate::base::memo::Memo;

/// One value for each parameter of `by`, and the positions of the cases that have them.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub values: Case,
    pub members: Vec<u64>,
}

/// The same for `1` and `1.0`, as a spreadsheet writes either.
pub fn spelling(value: &CaseValue) -> String {
    match value.0.as_f64().filter(|number| value.0.is_f64() && number.fract() == 0.0 && number.abs() < 9e15) {
        Some(whole) => (whole as i64).to_string(),
        None => value.0.to_string(),
    }
}

/// What the cases of one group have in common.
pub fn key(case: &Case, by: &[String]) -> String {
    by.iter().map(|name| case.get(name).map(spelling)).collect::<Value>().to_string()
}

/// Whether `case` has every value of `part`.
pub fn has_values(case: &Case, part: &Case) -> bool {
    let is_alike =
        |own: &CaseValue, value| [own, &CaseValue(own.meaning())].map(spelling).contains(&spelling(value));
    part.iter().all(|(name, value)| case.get(name).is_some_and(|own| is_alike(own, value)))
}

/// How many groups there are, without listing the cases of a product.
pub fn count(cases: &Cases, by: &[String]) -> u64 {
    match cases {
        _ if by.is_empty() => 1,
        Cases::Product(table) => {
            let distinct =
                |values: &Vec<CaseValue>| values.iter().map(spelling).collect::<BTreeSet<_>>().len();
            let named = table.iter().filter(|(name, _)| by.contains(name));
            named.fold(1, |count, (_, values)| count.saturating_mul(distinct(values) as u64))
        }
        Cases::List(_) => selection(cases, by).classes(spelling).max().map_or(0, |last| last as u64 + 1),
        Cases::File(_) => 0,
    }
}

fn selection<'a>(cases: &'a Cases, by: &[String]) -> ParameterSelection<'a> {
    let names: BTreeSet<&str> = by.iter().map(String::as_str).collect();
    ParameterSelection::new(cases, |name| names.contains(name))
}

/// The position of each case's group. Groups are in the order of their first cases.
pub fn positions(cases: &Cases, by: &[String]) -> Vec<usize> {
    selection(cases, by).classes(spelling).collect()
}

/// The positions of each group's cases.
pub fn members(cases: &Cases, by: &[String]) -> Vec<Vec<u64>> {
    let mut groups: Vec<Vec<u64>> = Vec::new();
    for (position, index) in positions(cases, by).into_iter().zip(0..) {
        groups.resize(groups.len().max(position + 1), Vec::new());
        groups[position].push(index);
    }
    groups
}

/// What the group with these members has in common.
pub fn values(cases: &Cases, by: &[String], members: &[u64]) -> Case {
    members.first().map(|first| selection(cases, by).get(*first)).unwrap_or_default()
}

/// The groups, in the order of their first cases.
pub fn split(cases: &Cases, by: &[String]) -> Vec<Group> {
    let group = |members: Vec<u64>| Group { values: values(cases, by, &members), members };
    members(cases, by).into_iter().map(group).collect()
}

/// Groups that are worked out when they are first needed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LazyGroups(Memo<Groups>);

impl LazyGroups {
    pub fn get(&self, cases: &Cases, by: &[String]) -> &Groups {
        self.0.get(|| Groups::new(cases, by))
    }
}

/// The groups of one evidence contract, with a way from a case to its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Groups {
    pub all: Vec<Group>,
    by: Vec<String>,
    positions: BTreeMap<String, usize>,
}

impl Groups {
    pub fn new(cases: &Cases, by: &[String]) -> Self {
        let all = split(cases, by);
        let positions = all.iter().zip(0..).map(|(group, at)| (key(&group.values, by), at)).collect();
        Self { all, by: by.to_vec(), positions }
    }

    pub fn position(&self, case: &Case) -> Option<usize> {
        self.positions.get(&key(case, &self.by)).copied()
    }
}
