//! The mean of values with no known bounds. No method can guarantee it, so this one waits for rare values, allows for
//! a long tail, and says how rare a value could have gone unseen.

use serde::{Deserialize, Serialize};

use super::bounded_mean::Bounded;
use super::mean::{self, MeanMethod};
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::rule::RuleSpec;
use crate::rules::decider::{Reach, StatisticalTest};
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Ground};
use crate::rules::moments::Moments;
use crate::rules::noise::is_binary;
use crate::rules::stats;
use crate::rules::terms::Terms;
use crate::rules::witness::Witness;

/// A value that comes in one trial of 50 is missing from so many with a chance of 0.2%.
const MIN_TRIALS: u64 = 300;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unbounded {
    /// While every metric has been 0 or 1, the values have bounds after all.
    binary: Option<Bounded>,
    has_other_values: bool,
}

/// How many trials run before it decides anything.
pub fn min_trials(rule: &RuleSpec) -> u64 {
    rule.min_trials().unwrap_or(default_min_trials(rule))
}

pub fn default_min_trials(rule: &RuleSpec) -> u64 {
    rule.draws().unwrap_or(0).min(MIN_TRIALS)
}

/// How far the interval reaches to each side for values that show no skew. Stopping once it is narrow enough turns on
/// the spread alone, so that needs no interval that holds at every count.
pub fn reach(evidence: &Evidence, moments: Moments, tail: f64) -> Option<f64> {
    match evidence.rule.is_sequential() && !evidence.only_measures() {
        true => moments.sequential_reach(tail),
        false => (moments.count >= 2).then(|| moments.student_reach(tail)),
    }
}

/// Those of the subject if each metric is 0 or 1. A threshold outside them shows that other values are expected.
fn binary_bounds(evidence: &Evidence) -> Option<[f64; 2]> {
    let first = evidence.subject()?;
    let other = first.other.as_ref().map_or(0.0, |_| -first.factor());
    let [low, high] = [other.min(0.0), 1.0 + other.max(0.0)];
    let mut thresholds = evidence.expect.iter().filter_map(Check::threshold);
    thresholds.all(|threshold| low < threshold && threshold < high).then_some([low, high])
}

impl MeanMethod for Unbounded {
    fn add(&mut self, evidence: &Evidence, trial: &Witness, value: f64) {
        let subject = evidence.subject();
        let mut names = subject.as_deref().into_iter().flat_map(Check::names);
        self.has_other_values |= !names.all(|name| trial.checked.get(name).is_some_and(is_binary));
        match binary_bounds(evidence).filter(|_| !self.has_other_values) {
            Some(bounds) => {
                self.binary.get_or_insert_with(|| Bounded::new(bounds)).add(evidence, trial, value)
            }
            None => self.binary = None,
        }
    }

    fn deciding_interval(&self, terms: Terms, moments: Moments, count: u64) -> Option<[f64; 2]> {
        if let Some(binary) = &self.binary {
            return binary.deciding_interval(terms, moments, count);
        }
        let moments = moments.grown_to(count);
        let reach = reach(terms.evidence, moments, terms.level / 2.0)?;
        Some(moments.allowing_for_skew(reach * moments.neighbour_factor()))
    }

    /// Values that are all the same say nothing of rarer ones.
    fn is_ready(&self, terms: Terms, moments: Moments, trials: u64) -> bool {
        self.binary.is_some() || moments.squares > 0.0 && trials >= min_trials(&terms.evidence.rule)
    }

    fn complete(&self, terms: Terms, moments: Moments, finding: Finding) -> Option<Finding> {
        let name = mean::quantity(terms.evidence);
        let unseen = Some(stats::unseen_share(moments.count, terms.level / 2.0));
        if let Some(binary) = &self.binary {
            return binary.complete(terms, moments, Finding { is_binary: true, ..finding });
        }
        if moments.squares <= 0.0 {
            let finding =
                Finding { shown: Decision::Inconclusive, ground: Ground::ConstantValues, ..finding };
            return Some(finding.with(Estimate::bare(name, moments.mean)));
        }
        let ends = self.deciding_interval(terms, moments, moments.count)?;
        let estimate = Estimate::new(name, moments.mean, ends, terms.level, Assurance::Approximate);
        Some(Finding { unseen, ..finding }.with(estimate))
    }
}

impl StatisticalTest for Unbounded {
    fn can_decide(&self, evidence: &Evidence, trials: u64, level: f64) -> bool {
        !self.reach(evidence, trials, level).is_empty()
    }

    fn reach(&self, evidence: &Evidence, trials: u64, level: f64) -> Vec<Reach> {
        let unit = Moments { count: trials, squares: trials.saturating_sub(1) as f64, ..Moments::default() };
        Vec::from_iter(reach(evidence, unit, level / 2.0).map(Reach::Deviations))
    }
}
