//! Noticing that trials which should be independent are copies of one another, as when a program ignores its seed.
//!
//! A result of many digits does not come twice by chance, unless the program has only a few possible results. Then
//! several of them recur, and not one alone.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::noise::{WATCHED_CASES, has_many_digits, key_of};
use super::terms::Terms;
use super::witness::Witness;
use crate::base::digest::Digest;
use crate::evidence::check::{Check, Op};
use crate::evidence::race::RaceStage;

/// One result is a copy if it makes up one in so many of a case's trials.
const ONE_IN: u64 = 5;
/// After so many trials that are all copies, no other result is waited for.
const PATIENCE: u64 = 30;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SameResults {
    /// For each case: how often each result came, and whether it has many digits.
    cases: BTreeMap<u64, BTreeMap<u64, (u64, bool)>>,
    trials: u64,
}

/// Whether two trials of one case count as two observations under these terms.
fn counts_each_trial(terms: Terms) -> bool {
    let evidence = terms.evidence;
    let has_one_case = evidence.cases.count() == 1 && evidence.ranges.is_empty();
    match evidence.rule.race() {
        _ if terms.is_earlier => false,
        // Values that are compared or varied may well have no noise.
        _ if evidence.rule.chooses() && evidence.rule.metric().is_some() => false,
        Some(race) => race.stage == RaceStage::Final && terms.takes_seed && has_one_case,
        // With no seed, the draw of a case is all the chance that there need be.
        None => evidence.rule.draws().is_some() && (terms.takes_seed || has_one_case),
    }
}

impl SameResults {
    pub(super) fn observe(&mut self, terms: Terms, trial: &Witness) {
        if !counts_each_trial(terms) || self.trials >= WATCHED_CASES as u64 {
            return;
        }
        let evidence = terms.evidence;
        let names: Vec<String> = match evidence.rule.race() {
            Some(race) => {
                let each = race.for_each_objective();
                each.iter().flat_map(|one| evidence.arms.keys().map(|arm| one.metric_of(arm))).collect()
            }
            // A check for one exact value expects that value in every trial.
            None => {
                let checks = evidence.criteria().expect.iter().filter(|check| check.op != Op::Equal);
                checks.flat_map(Check::names).chain(evidence.rule.metric()).cloned().collect()
            }
        };
        let values: Vec<_> = names.iter().filter_map(|name| trial.checked.get(name)).collect();
        let is_long = values.iter().copied().any(has_many_digits);
        let results = self.cases.entry(key_of(&trial.spec.case)).or_default();
        results.entry(Digest::of_json(&values).draw("result", 0)).or_insert((0, is_long)).0 += 1;
        self.trials += 1;
    }

    /// How many trials gave a result that another gave too, if those are copies. A case whose results differ shows that
    /// the seed has its effect.
    pub fn copies(&self) -> Option<u64> {
        let mut copies = 0;
        for results in self.cases.values() {
            let trials: u64 = results.values().map(|(times, _)| times).sum();
            let mut recurring = results.values().filter(|(times, _)| *times > 1);
            match (recurring.next(), recurring.next()) {
                (Some((times, true)), None) if times * ONE_IN >= trials && *times >= trials.min(3) => {
                    copies += times
                }
                // One short result, such as 0.5, says nothing either way.
                _ if results.len() == 1 => {}
                _ => return None,
            }
        }
        Some(copies).filter(|copies| *copies > 0)
    }

    /// Whether further trials would only be further copies.
    pub(super) fn is_hopeless(&self) -> bool {
        let has_waited = self.trials >= PATIENCE.max(2 * self.cases.len() as u64);
        has_waited && self.cases.values().all(|results| results.len() == 1) && self.copies().is_some()
    }
}
