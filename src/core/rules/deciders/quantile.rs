//! The rule `quantile`. Whatever the distribution, a trial lies at or under the true quantile with a chance of at least
//! `p`. So a test of that chance gives two ranks, and the values with those ranks are an interval that is valid at any
//! stopping time.

use serde::{Deserialize, Serialize};

use super::mean;
use crate::base::document::Flaw;
use crate::base::text::number;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::rules::decider::{Decider, Prospect, Remark, StatisticalTest};
use crate::rules::detail::Detail;
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Ground};
use crate::rules::proportions::Mixture;
use crate::rules::tally::Tally;
use crate::rules::terms::{Counted, Design, Terms};
use crate::rules::{judging, proportions, questions};

/// So many trials may still decide by the end that invalid ones leave.
const PATIENCE: u64 = 30;
const CURVE_POINTS: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantile {
    p: f64,
    values: Vec<f64>,
}

pub fn mixture(evidence: &Evidence) -> Mixture {
    if evidence.only_measures() { Mixture::NearTheBound } else { Mixture::Even }
}

/// "p95 of latency".
pub fn quantity(evidence: &Evidence, p: f64) -> String {
    format!(
        "p{} of {}",
        number(100.0 * p),
        evidence.subject().as_deref().map(Check::subject).unwrap_or_default()
    )
}

/// The value with this rank from the lowest, which has the rank 1.
fn ranked(values: &mut [f64], rank: u64) -> Option<f64> {
    let at = (rank as usize).checked_sub(1).filter(|at| *at < values.len())?;
    Some(*values.select_nth_unstable_by(at, f64::total_cmp).1)
}

impl Quantile {
    pub fn new(p: f64) -> Self {
        Self { p, values: Vec::new() }
    }

    /// An end is infinite while the trials are too few for it. An invalid trial could have had any value, so it counts
    /// as beyond each end.
    fn interval(&self, terms: Terms, invalid: u64) -> [f64; 2] {
        let valid = self.values.len() as u64;
        let needed = |chance: f64| {
            mixture(terms.evidence).fewest_successes(chance, valid + invalid, terms.level / 2.0)
        };
        let mut values = self.values.clone();
        let low = needed(1.0 - self.p).and_then(|above| ranked(&mut values, (valid + 1).checked_sub(above)?));
        let high = needed(self.p).and_then(|under| ranked(&mut values, under));
        [low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY)]
    }

    fn decision(evidence: &Evidence, interval: [f64; 2]) -> Decision {
        match evidence.precision() {
            Some(precision) => judging::measured_if(judging::is_precise(interval, precision)),
            None => judging::judge(&evidence.expect, interval),
        }
    }
}

impl Decider for Quantile {
    fn accepts(&self, design: Design) -> bool {
        design == Design::Drawn
    }

    fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        questions::validate_quantile(evidence, self.p)
    }

    fn test(&self) -> Option<&dyn StatisticalTest> {
        Some(self)
    }

    fn take(&mut self, terms: Terms, _: &Tally, counted: Counted) -> Option<Remark> {
        if mean::is_a_value(&counted) {
            self.values.extend(mean::value_of(terms.evidence, &counted, Some([f64::MIN, f64::MAX])));
        }
        None
    }

    fn prospect(&self, terms: Terms, tally: &Tally, _: u64) -> Prospect {
        let counts = tally.cases;
        // If about as many trials are invalid as lie beyond the quantile, no number of them gives that end.
        let tail = self.p.min(1.0 - self.p);
        let beyond = tail * counts.total() as f64;
        let hides_an_end = || {
            proportions::shown_above(tail, counts.invalid, counts.eligible(), terms.level / 2.0)
                || beyond >= PATIENCE as f64 && counts.invalid as f64 > 0.8 * beyond
        };
        if !judging::is_a_look(counts.total()) {
            return Prospect::Open;
        }
        match Self::decision(terms.evidence, self.interval(terms, counts.invalid)) {
            Decision::Inconclusive if counts.total() >= PATIENCE && hides_an_end() => Prospect::Hopeless,
            Decision::Inconclusive => Prospect::Open,
            decision => Prospect::Decided(decision),
        }
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let evidence = terms.evidence;
        let counts = tally.cases;
        let mut sorted = self.values.clone();
        sorted.sort_by(f64::total_cmp);
        let interval = self.interval(terms, counts.invalid);
        let decision = Self::decision(evidence, interval);
        let has_ends = interval.iter().all(|end| end.is_finite());
        let rank = ((self.p * sorted.len() as f64).ceil() as usize).max(1);
        let Some(&value) = sorted.get(rank - 1) else {
            return Finding::without_values(counts);
        };
        if decision == Decision::Inconclusive && !has_ends && counts.invalid > 0 {
            return Finding::inconclusive(Ground::InvalidTrials, counts);
        }
        let name = quantity(evidence, self.p);
        let found = match has_ends {
            true => Estimate::new(name, value, interval, terms.level, Assurance::Guaranteed),
            false => Estimate::bare(name, value),
        };
        let outlook = (has_ends && decision == Decision::Inconclusive)
            .then(|| judging::outlook(&found, counts.total(), evidence.precision(), &evidence.expect));
        let shown = (0..sorted.len()).rev().step_by(sorted.len().div_ceil(CURVE_POINTS)).rev();
        let curve = shown.map(|at| [sorted[at], (at + 1) as f64 / sorted.len() as f64]).collect();
        Finding { outlook, ..Finding::new(decision, Ground::Quantile, counts) }
            .with(found)
            .with_detail(Detail::Distribution { p: self.p, shares: curve })
    }
}

impl StatisticalTest for Quantile {
    fn can_decide(&self, evidence: &Evidence, trials: u64, level: f64) -> bool {
        let [low, high] =
            [1.0 - self.p, self.p].map(|p| mixture(evidence).shows_above(p, trials, 0, level / 2.0));
        if evidence.only_measures() { low && high } else { low || high }
    }

    fn fewest_to_support(&self, evidence: &Evidence, level: f64) -> Option<u64> {
        let chance = |check: &Check| if check.is_met_by(f64::NEG_INFINITY) { self.p } else { 1.0 - self.p };
        evidence.expect.iter().map(|check| mixture(evidence).fewest_trials(chance(check), level / 2.0)).max()
    }
}
