//! The mean of values that cannot leave their bounds. Its interval holds for any distribution within those.

use serde::{Deserialize, Serialize};

use super::mean::{self, MeanMethod};
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::rules::betting::{Betting, Capital};
use crate::rules::decider::{Reach, StatisticalTest};
use crate::rules::finding::{Assurance, Decision, Estimate, Finding};
use crate::rules::judging::judge;
use crate::rules::moments::Moments;
use crate::rules::stats;
use crate::rules::terms::Terms;
use crate::rules::witness::Witness;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounded {
    bounds: [f64; 2],
    /// For a sequential test, from its first value on.
    betting: Option<Box<Betting>>,
}

impl Bounded {
    pub fn new(bounds: [f64; 2]) -> Self {
        Self { bounds, betting: None }
    }

    /// The interval if `count` values were all `value`.
    fn without_noise(&self, evidence: &Evidence, value: f64, count: u64, tail: f64) -> [f64; 2] {
        let [low, high] = self.bounds;
        if !evidence.rule.is_sequential() {
            return Moments { count, mean: value, ..Moments::default() }.bounded(self.bounds, tail);
        }
        let lower = |share: f64| {
            stats::boundary(0.0, share, |bound| Capital::after(&[(share, count)], bound).has_won(tail, 1.0))
        };
        let width = high - low;
        [low + width * lower((value - low) / width), high - width * lower((high - value) / width)]
    }
}

impl MeanMethod for Bounded {
    fn bounds(&self) -> Option<[f64; 2]> {
        Some(self.bounds)
    }

    fn add(&mut self, evidence: &Evidence, _: &Witness, value: f64) {
        if evidence.rule.is_sequential() {
            let start =
                || Box::new(Betting::new(self.bounds, evidence.expect.iter().filter_map(Check::threshold)));
            self.betting.get_or_insert_with(start).add(value);
        }
    }

    fn deciding_interval(&self, terms: Terms, moments: Moments, count: u64) -> Option<[f64; 2]> {
        let tail = terms.level / 2.0;
        match &self.betting {
            Some(betting) => Some(betting.shown(tail, count as f64 / moments.count as f64)),
            None => (count >= 2).then(|| moments.grown_to(count).bounded(self.bounds, tail)),
        }
    }

    fn complete(&self, terms: Terms, moments: Moments, finding: Finding) -> Option<Finding> {
        let ends = match &self.betting {
            Some(betting) => betting.interval(terms.level / 2.0),
            None => self.deciding_interval(terms, moments, moments.count)?,
        };
        let name = mean::quantity(terms.evidence);
        Some(finding.with(Estimate::new(name, moments.mean, ends, terms.level, Assurance::Guaranteed)))
    }
}

impl StatisticalTest for Bounded {
    /// Tries the most telling results: every value the same, at either end of the bounds or midway between them.
    fn can_decide(&self, evidence: &Evidence, trials: u64, level: f64) -> bool {
        let [low, high] = self.bounds;
        let decides = |value: f64| {
            judge(&evidence.expect, self.without_noise(evidence, value, trials, level / 2.0))
                != Decision::Inconclusive
        };
        trials >= 2 && (evidence.only_measures() || [low, high, low.midpoint(high)].into_iter().any(decides))
    }

    fn reach(&self, evidence: &Evidence, trials: u64, level: f64) -> Vec<Reach> {
        let [low, high] = self.bounds;
        let ends = |value: f64| self.without_noise(evidence, value, trials, level / 2.0);
        let around = |threshold: f64| Reach::Beyond {
            threshold,
            below: (ends(low)[1] < threshold)
                .then(|| stats::boundary(low, high, |value| ends(value)[1] < threshold)),
            above: (ends(high)[0] > threshold)
                .then(|| stats::boundary(low, high, |value| ends(value)[0] <= threshold)),
        };
        evidence.expect.iter().filter_map(Check::threshold).map(around).collect()
    }
}
