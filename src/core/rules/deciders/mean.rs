//! The rule `mean`: an interval for the mean of a metric, or of its paired difference from another.

use serde::{Deserialize, Serialize};

use crate::base::document::{Flaw, flaw};
use crate::base::limits::MEAN_VALUE;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::rule::RuleSpec;
use crate::evidence::trial::{Outcome, Role};
use crate::rules::betting::{Betting, Capital};
use crate::rules::decider::{Decider, Prospect, Reach, Remark, StatisticalTest};
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Ground, Objection, Outlook};
use crate::rules::moments::Moments;
use crate::rules::stats;
use crate::rules::tally::Tally;
use crate::rules::terms::{Counted, Design, Terms};

fn validate_checks(evidence: &Evidence, bounds: Option<[f64; 2]>) -> Result<(), Flaw> {
    let Some(first) = evidence.expect.first() else { return Ok(()) };
    let is_alike = |check: &Check| {
        (&check.metric, &check.other, check.factor()) == (&first.metric, &first.other, first.factor())
    };
    if evidence.expect.iter().any(|check| !check.op.orders() || !is_alike(check)) {
        flaw!(
            "expect",
            "under `mean`, every check in `expect` bounds the same quantity with <, <=, > or >=",
            "make a claim for each quantity; with `trials_of` they share their trials"
        );
    }
    let margin = first.margin.unwrap_or(0.0);
    match bounds {
        Some([low, high]) if !(low < high && low >= -MEAN_VALUE && high <= MEAN_VALUE) => {
            flaw!(
                "rule.bounds",
                "`bounds` must be [low, high], with low under high",
                "give the range that no trial can leave"
            )
        }
        Some([low, high]) if first.other.is_some() && !(low < margin && high > margin) => flaw!(
            "rule.bounds",
            "with `other`, `bounds` is the range of the difference, so it must reach both sides of {margin}",
            "for two metrics from 0 to 1, write [-1, 1]"
        ),
        _ => Ok(()),
    }
}

fn judge(expect: &[Check], interval: [f64; 2]) -> Decision {
    let ends_that_meet = |check: &Check| interval.iter().filter(|end| check.is_met_by(**end)).count();
    match expect.iter().map(ends_that_meet).min() {
        Some(2) => Decision::Supported,
        Some(0) => Decision::Falsified,
        _ => Decision::Inconclusive,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mean {
    bounds: Option<[f64; 2]>,
    is_sequential: bool,
    moments: Moments,
    /// Values outside the bounds, or too large to add up.
    strays: u64,
    /// For a sequential test with bounds, from its first value on.
    betting: Option<Box<Betting>>,
}

impl Mean {
    pub fn new(bounds: Option<[f64; 2]>, is_sequential: bool) -> Self {
        Self { bounds, is_sequential, moments: Moments::default(), strays: 0, betting: None }
    }

    /// The interval that `moments` give, under every method but betting.
    fn interval_of(&self, moments: Moments, tail: f64) -> Option<[f64; 2]> {
        match self.bounds {
            _ if moments.count < 2 => None,
            Some(bounds) => Some(moments.bounded(bounds, tail)),
            None if self.is_sequential => moments.sequential_student(tail),
            None => Some(moments.student(tail)),
        }
    }

    /// The decision if there were `count` values like those so far.
    fn decision_at(&self, terms: Terms, count: u64) -> Decision {
        let tail = terms.level / 2.0;
        let interval = match &self.betting {
            Some(betting) => Some(betting.shown(tail, count as f64 / self.moments.count as f64)),
            None if count == self.moments.count => self.interval_of(self.moments, tail),
            None => self.interval_of(self.moments.grown_to(count), tail),
        };
        interval.map_or(Decision::Inconclusive, |interval| judge(&terms.evidence.expect, interval))
    }

    /// The interval if `count` values within the bounds were all `value`.
    fn without_noise(&self, [low, high]: [f64; 2], value: f64, count: u64, tail: f64) -> [f64; 2] {
        if !self.is_sequential {
            return Moments { count, mean: value, ..Moments::default() }.bounded([low, high], tail);
        }
        let lower = |share: f64| {
            stats::boundary(0.0, share, |bound| Capital::after(&[(share, count)], bound).has_won(tail, 1.0))
        };
        let width = high - low;
        [low + width * lower((value - low) / width), high - width * lower((high - value) / width)]
    }

    /// The mean of the valid trials.
    pub fn so_far(&self) -> Option<f64> {
        (self.moments.count > 0 && self.strays == 0).then_some(self.moments.mean)
    }

    fn is_spoiled(&self, tally: &Tally) -> bool {
        tally.cases.invalid > 0 || self.strays > 0
    }

    fn is_constant(&self) -> bool {
        self.bounds.is_none() && self.moments.squares <= 0.0
    }
}

impl Decider for Mean {
    fn accepts(&self, design: Design) -> bool {
        design == Design::Drawn
    }

    fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        if let RuleSpec::Mean { trials: Some(_), max_trials: Some(_), .. }
        | RuleSpec::Mean { trials: None, max_trials: None, .. } = evidence.rule
        {
            flaw!(
                "rule",
                "`mean` needs exactly one of `max_trials` and `trials`",
                "with `max_trials` it stops as soon as it is decided, and with `trials` they all run"
            );
        }
        validate_checks(evidence, self.bounds)
    }

    fn test(&self) -> Option<&dyn StatisticalTest> {
        Some(self)
    }

    fn take(&mut self, terms: Terms, _: &Tally, counted: Counted) -> Option<Remark> {
        let Counted { trial, outcome, .. } = counted;
        if trial.spec.role != Role::Case || !matches!(outcome, Outcome::Pass | Outcome::Violation) {
            return None;
        }
        let expect = &terms.evidence.expect;
        let value = expect.first().and_then(|check| check.measure(|name| trial.checked.get(name)?.as_f64()));
        let [low, high] = self.bounds.unwrap_or([-MEAN_VALUE, MEAN_VALUE]);
        let Some(value) = value.filter(|value| (low..=high).contains(value)) else {
            self.strays += 1;
            return None;
        };
        self.moments.add(value);
        if let Some(bounds) = self.bounds.filter(|_| self.is_sequential) {
            let start = || Box::new(Betting::new(bounds, expect.iter().filter_map(Check::threshold)));
            self.betting.get_or_insert_with(start).add(value);
        }
        None
    }

    /// Values that are all the same say nothing of rarer ones, so without bounds they stop no test.
    fn prospect(&self, terms: Terms, tally: &Tally, _: u64) -> Prospect {
        if self.is_spoiled(tally) {
            return Prospect::Hopeless;
        }
        let may_stop = self.is_sequential && !self.is_constant() && self.moments.count >= 2;
        match may_stop.then(|| self.decision_at(terms, self.moments.count)) {
            None | Some(Decision::Inconclusive) => Prospect::Open,
            Some(decision) => Prospect::Decided(decision),
        }
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let counts = tally.cases;
        if counts.invalid > 0 {
            return Finding::inconclusive(Ground::InvalidTrials, counts);
        }
        if self.strays > 0 {
            return Finding::inconclusive(Ground::OutOfBounds(self.strays), counts);
        }
        let tail = terms.level / 2.0;
        let betting = self.betting.as_ref().filter(|_| self.moments.count >= 2);
        let interval =
            betting.map(|betting| betting.interval(tail)).or_else(|| self.interval_of(self.moments, tail));
        let (Some(first), Some(interval)) = (terms.evidence.expect.first(), interval) else {
            return Finding::inconclusive(Ground::TooFewValues, counts);
        };
        let label = if self.bounds.is_some() { Assurance::Guaranteed } else { Assurance::Approximate };
        let estimate = Estimate::new(
            format!("mean {}", first.subject()),
            self.moments.mean,
            interval,
            terms.level,
            label,
        );
        let decision = self.decision_at(terms, self.moments.count);
        let decides = |times: f64| {
            self.decision_at(terms, (self.moments.count as f64 * times) as u64) != Decision::Inconclusive
        };
        let outlook =
            (decision == Decision::Inconclusive).then(|| Outlook::of_trials(counts.total(), decides));
        let is_doubted = decision != Decision::Inconclusive && self.is_constant() && !terms.pinned;
        let objection = is_doubted.then_some(Objection::ConstantValues);
        Finding { outlook, objection, ..Finding::new(decision, Ground::Mean, counts).with(estimate) }
    }
}

impl StatisticalTest for Mean {
    /// Tries the most telling results: every value the same, at either end of the bounds or midway between them.
    fn can_decide(&self, evidence: &Evidence, trials: u64, level: f64) -> bool {
        let Some([low, high]) = self.bounds else {
            return self.interval_of(Moments { count: trials, ..Moments::default() }, level / 2.0).is_some();
        };
        let decides = |value: f64| {
            judge(&evidence.expect, self.without_noise([low, high], value, trials, level / 2.0))
                != Decision::Inconclusive
        };
        trials >= 2 && [low, high, low.midpoint(high)].into_iter().any(decides)
    }

    fn reach(&self, evidence: &Evidence, trials: u64, level: f64) -> Vec<Reach> {
        let tail = level / 2.0;
        let Some([low, high]) = self.bounds else {
            let unit =
                Moments { count: trials, squares: trials.saturating_sub(1) as f64, ..Moments::default() };
            return Vec::from_iter(self.interval_of(unit, tail).map(|[_, reach]| Reach::Deviations(reach)));
        };
        let ends = |value: f64| self.without_noise([low, high], value, trials, tail);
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
