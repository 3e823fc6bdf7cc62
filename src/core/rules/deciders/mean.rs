//! The rule `mean`: an interval for the mean of a metric, or of its paired difference from another.
//!
//! This is what its methods share. Each method is a [`MeanMethod`].

use serde::{Deserialize, Serialize};

use crate::base::document::{Flaw, flaw};
use crate::base::limits::MEAN_VALUE;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::rule::RuleSpec;
use crate::evidence::trial::Role;
use crate::rules::decider::{Decider, Prospect, Remark, StatisticalTest};
use crate::rules::finding::{Decision, Finding, Ground, Outlook};
use crate::rules::judging::{self, judge};
use crate::rules::moments::Moments;
use crate::rules::questions;
use crate::rules::tally::Tally;
use crate::rules::terms::{Counted, Design, Terms};
use crate::rules::witness::Witness;

/// An estimate waits for no other value once so many are all the same.
const CONSTANT_TRIALS: u64 = 300;

fn validate_checks(evidence: &Evidence, bounds: Option<[f64; 2]>) -> Result<(), Flaw> {
    let Some(first) = evidence.subject() else { return Ok(()) };
    questions::validate_subject(evidence, "mean")?;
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

/// Whether `counted` is an eligible case.
pub fn is_a_value(counted: &Counted) -> bool {
    counted.trial.spec.role == Role::Case && counted.outcome.is_judged()
}

/// What `counted` adds to the mean, unless that is outside `bounds` or too large to add up.
pub fn value_of(evidence: &Evidence, counted: &Counted, bounds: Option<[f64; 2]>) -> Option<f64> {
    let value = evidence.subject()?.measure(|name| counted.trial.checked.get(name)?.as_f64())?;
    let [low, high] = bounds.unwrap_or([-MEAN_VALUE, MEAN_VALUE]);
    (low..=high).contains(&value).then_some(value)
}

/// A way from values to an interval for their mean.
pub trait MeanMethod: StatisticalTest {
    /// The range that no value can leave.
    fn bounds(&self) -> Option<[f64; 2]> {
        None
    }

    /// Takes a value, if it needs more of it than the moments hold.
    fn add(&mut self, _: &Evidence, _: &Witness, _value: f64) {}

    /// The interval that would decide if there were `count` values like those of `moments`.
    fn deciding_interval(&self, terms: Terms, moments: Moments, count: u64) -> Option<[f64; 2]>;

    /// Whether `trials` with these values may give a verdict, if their interval does.
    fn is_ready(&self, _: Terms, _: Moments, _trials: u64) -> bool {
        true
    }

    /// `finding` with its estimate, unless there is no interval yet.
    fn complete(&self, terms: Terms, moments: Moments, finding: Finding) -> Option<Finding>;
}

/// What an estimate of the mean is called.
pub fn quantity(evidence: &Evidence) -> String {
    format!("mean {}", evidence.subject().as_deref().map(Check::subject).unwrap_or_default())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mean<M> {
    method: M,
    moments: Moments,
    /// Values outside the bounds, or too large to add up.
    strays: u64,
}

impl<M: MeanMethod> Mean<M> {
    pub fn new(method: M) -> Self {
        Self { method, moments: Moments::default(), strays: 0 }
    }

    /// The decision if there were `count` values like those so far.
    fn decision_at(&self, terms: Terms, count: u64) -> Decision {
        let interval = self.method.deciding_interval(terms, self.moments, count);
        interval.map_or(Decision::Inconclusive, |interval| judge(&terms.evidence.expect, interval))
    }

    /// Whether its interval is as narrow as was asked for.
    fn is_precise(&self, terms: Terms, tally: &Tally) -> bool {
        let precision = terms.evidence.precision().unwrap_or(f64::INFINITY);
        let found = || {
            self.method
                .complete(terms, self.moments, Finding::inconclusive(Ground::Mean, tally.cases))?
                .estimate
        };
        // No interval is under a standard error wide, and that is much cheaper to know.
        self.moments.error() <= precision
            && found().is_some_and(|found| judging::is_precise([found.low, found.high], precision))
    }

    fn decision(&self, terms: Terms, tally: &Tally) -> Decision {
        let is_ready =
            self.moments.count >= 2 && self.method.is_ready(terms, self.moments, tally.cases.total());
        match is_ready {
            true if terms.evidence.only_measures() => judging::measured_if(self.is_precise(terms, tally)),
            true => self.decision_at(terms, self.moments.count),
            false => Decision::Inconclusive,
        }
    }
}

impl<M: MeanMethod + 'static> Decider for Mean<M> {
    fn accepts(&self, design: Design) -> bool {
        design == Design::Drawn
    }

    fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        let RuleSpec::Mean { trials, min_trials, .. } = evidence.rule else { return Ok(()) };
        if trials.is_some() == evidence.rule.is_sequential() {
            flaw!(
                "rule",
                "`mean` needs exactly one of `max_trials` and `trials`",
                "with `max_trials` it stops as soon as it is decided, and with `trials` they all run"
            );
        }
        if trials.is_none() {
            questions::require_a_precision(evidence, questions::GIVE_A_PRECISION)?;
        }
        if min_trials > evidence.rule.size() {
            flaw!(
                "rule.min_trials",
                "`min_trials` is more than the rule may run",
                "lower it, or raise `max_trials`"
            );
        }
        validate_checks(evidence, self.method.bounds())
    }

    fn test(&self) -> Option<&dyn StatisticalTest> {
        Some(&self.method)
    }

    fn take(&mut self, terms: Terms, _: &Tally, counted: Counted) -> Option<Remark> {
        if !is_a_value(&counted) {
            return None;
        }
        match value_of(terms.evidence, &counted, self.method.bounds()) {
            Some(value) => {
                self.moments.add(value);
                self.method.add(terms.evidence, &counted.trial, value);
            }
            None => self.strays += 1,
        }
        None
    }

    fn prospect(&self, terms: Terms, tally: &Tally, _: u64) -> Prospect {
        if tally.cases.invalid > 0 || self.strays > 0 || terms.has_lost_a_trial {
            return Prospect::Hopeless;
        }
        let rule = &terms.evidence.rule;
        let total = tally.cases.total();
        let has_waited =
            terms.evidence.only_measures() && total >= rule.min_trials().unwrap_or(0).max(CONSTANT_TRIALS);
        if has_waited && self.moments.count > 1 && !self.method.is_ready(terms, self.moments, total) {
            return Prospect::Hopeless;
        }
        let is_a_look = !terms.evidence.only_measures() || judging::is_a_look(total);
        let may_stop = rule.is_sequential() && total >= rule.min_trials().unwrap_or(0) && is_a_look;
        match may_stop.then(|| self.decision(terms, tally)) {
            None | Some(Decision::Inconclusive) => Prospect::Open,
            Some(decision) => Prospect::Decided(decision),
        }
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let counts = tally.cases;
        if counts.invalid > 0 {
            return Finding::inconclusive(Ground::InvalidTrials, counts);
        }
        if terms.has_lost_a_trial {
            return Finding::inconclusive(Ground::EarlierInvalid, counts);
        }
        if self.strays > 0 {
            return Finding::inconclusive(Ground::OutOfBounds(self.strays), counts);
        }
        let decision = self.decision(terms, tally);
        let decides = |times: f64| {
            self.decision_at(terms, (self.moments.count as f64 * times) as u64) != Decision::Inconclusive
        };
        let finding = Finding::new(decision, Ground::Mean, counts);
        let finding = self.method.complete(terms, self.moments, finding).filter(|_| self.moments.count >= 2);
        let Some(finding) = finding else { return Finding::inconclusive(Ground::TooFewValues, counts) };
        let is_open = finding.shown == Decision::Inconclusive && finding.ground == Ground::Mean;
        let outlook = || match (terms.evidence.precision(), &finding.estimate) {
            (precision @ Some(_), Some(found)) => judging::outlook(found, counts.total(), precision, &[]),
            _ => Outlook::of_trials(counts.total(), decides),
        };
        Finding { outlook: is_open.then(outlook), ..finding }
    }

    fn mean(&self) -> Option<f64> {
        (self.moments.count > 0 && self.strays == 0).then_some(self.moments.mean)
    }
}
