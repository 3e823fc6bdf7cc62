//! The cases that an evidence contract speaks of: each listed one, with any values from the ranges.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::cases::{Case, Cases};
use super::contract::Evidence;
use super::{groups, ranges};
use crate::base::digest::Digest;
use crate::base::memo::Memo;

/// A case that was a violation in an earlier attempt, with the seed that it had there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnownViolation {
    pub case: Case,
    pub seed: u32,
}

/// How many cases there are, unless a range is real.
pub fn size(evidence: &Evidence) -> Option<u64> {
    evidence.ranges.values().try_fold(evidence.cases.count(), |size, range| {
        let range = range.places();
        range.integer.then(|| size.saturating_mul((range.max - range.min) as u64 + 1))
    })
}

/// How many values each listed parameter has. A list of cases is like one parameter.
pub fn factors(cases: &Cases) -> Vec<u64> {
    match cases {
        Cases::Product(table) => table.values().map(|values| values.len() as u64).collect(),
        _ => vec![cases.count()],
    }
}

/// The case with the number `listed`, and one of `values` for each range.
pub fn case(evidence: &Evidence, listed: u64, values: &[f64]) -> Case {
    let mut case = evidence.cases.get(listed);
    case.extend(ranges::at(&evidence.ranges, values));
    case
}

struct NumberIndex {
    names: Vec<String>,
    by_values: HashMap<Digest, u64>,
}

/// A way from the listed cases of one contract to their numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CaseNumbers(Memo<NumberIndex>);

impl CaseNumbers {
    /// The number of the listed part of `case` and its value for each range, if those lie in the domain.
    pub fn locate(&self, evidence: &Evidence, case: &Case) -> Option<(u64, Vec<f64>)> {
        let values = evidence.ranges.iter().map(|(name, range)| range.place_of(case.get(name)?));
        let values = values.collect::<Option<Vec<f64>>>()?;
        let cases = &evidence.cases;
        let index = self.0.get(|| {
            let names: Vec<String> = cases.names().into_iter().cloned().collect();
            let entry = |number: u64| (Digest::of(groups::key(&cases.get(number), &names)), number);
            NumberIndex { by_values: (0..cases.count()).rev().map(entry).collect(), names }
        });
        Some((*index.by_values.get(&Digest::of(groups::key(case, &index.names)))?, values))
    }

    /// `other` as a case of the domain, if it lies there. Parameters that `evidence` lacks are left out.
    pub fn as_own(&self, evidence: &Evidence, other: &Case) -> Option<Case> {
        let (listed, values) = self.locate(evidence, other)?;
        Some(case(evidence, listed, &values))
    }

    pub fn holds(&self, evidence: &Evidence, case: &Case) -> bool {
        self.as_own(evidence, case).as_ref() == Some(case)
    }
}
