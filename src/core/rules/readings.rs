//! What the trials of one version of a program have given: each objective's score, and each check's margin.

use serde::{Deserialize, Serialize};

use super::moments::Moments;
use super::noise::key_of;
use super::witness::Witness;
use crate::evidence::contract::Evidence;
use crate::evidence::metrics;
use crate::evidence::race::Race;
use crate::evidence::trial::Outcome;

/// Larger values would overflow the sums of their squares.
pub const LARGEST_SCORE: f64 = 1e150;

/// The trials of one attempt, in sum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// For each objective, the mean over the cases that ran.
    pub scores: Vec<f64>,
    /// For each check in `expect`, the least mean margin of a case.
    pub margins: Vec<f64>,
    /// Whether every trial met every check.
    pub is_feasible: bool,
    pub trials: u64,
    /// If it left before it had run every case: what the others would probably have added to the first score.
    pub shift: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Readings {
    /// By the key of each case, in rising order: the scores, and after them the margins.
    cases: Vec<(u64, Vec<Moments>)>,
    objectives: usize,
    pub trials: u64,
    /// The trials that broke a check.
    pub broken: u64,
}

impl Readings {
    /// Returns whether the trial had every score.
    pub(super) fn take(
        &mut self,
        evidence: &Evidence,
        race: &Race,
        trial: &Witness,
        outcome: Outcome,
    ) -> bool {
        let score =
            |metric: &str| metrics::lookup(&trial.checked, &format!("{}.{metric}", race.entrant()))?.as_f64();
        let scores: Option<Vec<f64>> = race.objectives().iter().map(|one| score(&one.metric)).collect();
        let Some(mut values) = scores.filter(|_| outcome != Outcome::Invalid) else { return false };
        self.objectives = values.len();
        values.extend(evidence.expect.iter().map(|check| check.signed_margin(&trial.checked)));
        let key = key_of(&trial.spec.case);
        let at = self.cases.binary_search_by_key(&key, |(own, _)| *own).unwrap_or_else(|at| {
            self.cases.insert(at, (key, vec![Moments::default(); values.len()]));
            at
        });
        for (moments, value) in self.cases[at].1.iter_mut().zip(values) {
            moments.add(value.clamp(-LARGEST_SCORE, LARGEST_SCORE));
        }
        self.trials += 1;
        self.broken += u64::from(outcome == Outcome::Violation);
        true
    }

    pub fn cases(&self) -> u64 {
        self.cases.len() as u64
    }

    /// The mean of the first score in each case, by its key.
    pub fn by_case(&self) -> Vec<(u64, f64)> {
        self.cases.iter().map(|(key, all)| (*key, all[0].mean)).collect()
    }

    fn columns(&self) -> impl Iterator<Item = impl Iterator<Item = Moments>> {
        let width = self.cases.first().map_or(0, |(_, all)| all.len());
        (0..width).map(|at| self.cases.iter().map(move |(_, all)| all[at]))
    }

    pub fn sum_up(&self) -> Option<Reading> {
        let scores =
            self.columns().take(self.objectives).map(|cases| Moments::of(cases.map(|own| own.mean)).mean);
        let margins = self
            .columns()
            .skip(self.objectives)
            .map(|cases| cases.map(|own| own.mean).fold(f64::MAX, f64::min));
        (self.trials > 0).then(|| Reading {
            scores: scores.collect(),
            margins: margins.collect(),
            is_feasible: self.broken == 0,
            trials: self.trials,
            shift: None,
        })
    }

    /// The deviation between the trials of one case, for each score and then each margin. It is 0 with no repeat.
    fn deviations(&self) -> impl Iterator<Item = f64> {
        let repeats = (self.trials - self.cases()).max(1) as f64;
        self.columns().map(move |cases| (cases.map(|own| own.squares.max(0.0)).sum::<f64>() / repeats).sqrt())
    }

    pub fn has_noisy_score(&self) -> bool {
        self.deviations().take(self.objectives).any(|deviation| deviation > 0.0)
    }

    pub fn margin_deviations(&self) -> Vec<f64> {
        self.deviations().skip(self.objectives).collect()
    }
}
