//! The values of the parameter that a rule seeks, in their order, and the listed cases that have each.

use std::collections::BTreeMap;

use super::cases::{Case, CaseValue};
use super::contract::Evidence;
use super::distribution::Distribution;
use super::groups;
use super::interval::Range;
use super::selection::ParameterSelection;

pub struct OrderedValues {
    pub name: String,
    /// Numbers are in rising order, and other values as they are written. An interval has none.
    pub values: Vec<CaseValue>,
    /// The numbers that stand for its values, which are their places.
    pub places: Range,
    positions: BTreeMap<String, usize>,
    /// The numbers of the listed cases, by their group and then by their value. A range's values share one list.
    members: Vec<Vec<Vec<u64>>>,
}

impl OrderedValues {
    /// Those of the parameter that the rule of `evidence` seeks. Where it seeks none, they only hold the groups.
    pub fn of(evidence: &Evidence) -> Self {
        let name = evidence.rule.sought().cloned().unwrap_or_default();
        let range = evidence.ranges.get(&name);
        let listed = evidence.cases.values().filter(|(own, _)| **own == name).map(|(_, value)| value);
        let written = range.and_then(Distribution::choices).into_iter().flatten().chain(listed);
        let mut seen = std::collections::BTreeSet::new();
        let mut values =
            Vec::from_iter(written.filter(|value| seen.insert(groups::spelling(value))).cloned());
        if values.iter().all(|value| value.meaning().is_number()) {
            values.sort_by(|a, b| a.number().unwrap_or(0.0).total_cmp(&b.number().unwrap_or(0.0)));
        }
        let positions: BTreeMap<String, usize> = values.iter().map(groups::spelling).zip(0..).collect();
        let selection = ParameterSelection::new(&evidence.cases, |own| *own == name);
        let by_value = |members: Vec<u64>| {
            if range.is_some() || values.is_empty() {
                return vec![members];
            }
            let mut lists = vec![Vec::new(); values.len()];
            for member in members {
                let case = selection.get(member);
                if let Some(at) = case.get(&name).and_then(|value| positions.get(&groups::spelling(value))) {
                    lists[*at].push(member);
                }
            }
            lists
        };
        let members =
            groups::members(&evidence.cases, evidence.rule.by()).into_iter().map(by_value).collect();
        let places = range.and_then(Distribution::interval).unwrap_or(Range::of_positions(values.len()));
        Self { name, values, places, positions, members }
    }

    pub fn value_at(&self, place: f64) -> CaseValue {
        self.values.get(place as usize).cloned().unwrap_or_else(|| self.places.scalar(place))
    }

    /// The value at `place` as a number, if it is one.
    pub fn number_at(&self, place: f64) -> Option<f64> {
        self.value_at(place).meaning().as_f64()
    }

    pub fn place_of(&self, value: &CaseValue) -> Option<f64> {
        match self.values.is_empty() {
            true => value.0.as_f64(),
            false => self.positions.get(&groups::spelling(value)).map(|at| *at as f64),
        }
    }

    /// The lists of cases of each group.
    pub fn groups(&self) -> &[Vec<Vec<u64>>] {
        &self.members
    }

    /// The numbers of the listed cases in `group` that go with the value at `place`.
    pub fn members(&self, group: u32, place: f64) -> &[u64] {
        let lists = self.members.get(group as usize).map_or(&[][..], Vec::as_slice);
        lists.get(place as usize).or(lists.first()).map_or(&[], Vec::as_slice)
    }

    /// The value at `place`, under its parameter's name.
    pub fn case_at(&self, place: f64) -> Case {
        Case::from([(self.name.clone(), self.value_at(place))])
    }
}
