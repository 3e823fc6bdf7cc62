//! The groups into which `by` splits an evidence contract's cases.

use std::collections::{BTreeMap, BTreeSet};

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::cases::{Case, CaseValue, Cases};

/// One value for each parameter of `by`, and the positions of the cases that have them.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub values: Case,
    pub members: Vec<u64>,
}

/// The same for `1` and `1.0`, as a spreadsheet writes either.
fn spelling(value: &CaseValue) -> String {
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
    part.iter().all(|(name, value)| case.get(name).is_some_and(|own| spelling(own) == spelling(value)))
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
        Cases::List(cases) => cases.iter().map(|case| key(case, by)).collect::<BTreeSet<_>>().len() as u64,
        Cases::File(_) => 0,
    }
}

/// The groups, in the order of their first cases.
pub fn split(cases: &Cases, by: &[String]) -> Vec<Group> {
    let mut positions = BTreeMap::new();
    let mut groups: Vec<Group> = Vec::new();
    for index in 0..cases.count() {
        let mut case = cases.get(index);
        let position = *positions.entry(key(&case, by)).or_insert(groups.len());
        if position == groups.len() {
            case.retain(|name, _| by.contains(name));
            groups.push(Group { values: case, members: Vec::new() });
        }
        groups[position].members.push(index);
    }
    groups
}

/// Groups that are worked out when they are first needed. They follow from the evidence, so no state holds them.
#[derive(Clone, Debug, Default)]
pub struct LazyGroups(Arc<OnceLock<Groups>>);

impl PartialEq for LazyGroups {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl LazyGroups {
    pub fn get(&self, cases: &Cases, by: &[String]) -> &Groups {
        self.0.get_or_init(|| Groups::new(cases, by))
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
