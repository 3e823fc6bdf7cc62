//! The rule `mean`: an interval for the mean of a metric, or of its paired difference from another.

use serde::{Deserialize, Serialize};

use super::finding::{Assurance, Decision, Estimate, Finding, Ground, Objection};
use super::interface::{Remark, Rule, Terms};
use super::stats;
use super::tally::{Tally, Witness};
use crate::base::document::{Flaw, flaw};
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::metrics::Metrics;
use crate::evidence::trial::{Outcome, Role};

/// A running mean and sum of squared deviations, by Welford's method.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Moments {
    count: u64,
    mean: f64,
    squares: f64,
    /// Values outside the bounds, or too large to add up.
    strays: u64,
}

impl Moments {
    fn add(&mut self, evidence: &Evidence, bounds: Option<[f64; 2]>, checked: &Metrics) {
        let number = |name: &String| checked.get(name)?.as_f64();
        let value = evidence
            .expect
            .first()
            .and_then(|check| Some(number(&check.metric)? - check.other.as_ref().map_or(Some(0.0), number)?));
        let [low, high] = bounds.unwrap_or([-1e100, 1e100]);
        let Some(value) = value.filter(|value| (low..=high).contains(value)) else {
            self.strays += 1;
            return;
        };
        self.count += 1;
        let step = value - self.mean;
        self.mean += step / self.count as f64;
        self.squares += step * (value - self.mean);
    }

    /// An interval that misses on each side with a chance of at most `tail`. It needs two values.
    fn interval(&self, bounds: Option<[f64; 2]>, tail: f64) -> [f64; 2] {
        let n = self.count as f64;
        let variance = self.squares.max(0.0) / (n - 1.0);
        let Some([low, high]) = bounds else {
            let reach = stats::t_quantile(tail, n - 1.0) * (variance / n).sqrt();
            return [self.mean - reach, self.mean + reach];
        };
        // Two bounds share the tail, and the tighter one counts. The empirical Bernstein bound of Maurer and
        // Pontil gains from a small variance, and Hoeffding's relative-entropy bound from a mean near an end.
        let (width, log) = (high - low, libm::log(4.0 / tail));
        let reach = (2.0 * variance * log / n).sqrt() + 7.0 * width * log / (3.0 * (n - 1.0));
        let term = |p: f64, q: f64| if p > 0.0 { p * libm::log(p / q) } else { 0.0 };
        let lower = |p: f64| {
            stats::boundary(0.0, p, |q| n * (term(p, q) + term(1.0 - p, 1.0 - q)) > libm::log(2.0 / tail))
        };
        let share = ((self.mean - low) / width).clamp(0.0, 1.0);
        [
            (self.mean - reach).max(low + width * lower(share)),
            (self.mean + reach).min(high - width * lower(1.0 - share)),
        ]
    }
}

fn validate(evidence: &Evidence, bounds: Option<[f64; 2]>) -> Result<(), Flaw> {
    let Some(first) = evidence.expect.first() else { return Ok(()) };
    if evidence
        .expect
        .iter()
        .any(|check| !check.op.orders() || (&check.metric, &check.other) != (&first.metric, &first.other))
    {
        flaw!(
            "expect",
            "under `mean`, every check in `expect` bounds the same quantity with <, <=, > or >=",
            "make a claim for each quantity"
        );
    }
    match bounds {
        Some([low, high]) if !(low < high && low >= -1e100 && high <= 1e100) => {
            flaw!(
                "rule.bounds",
                "`bounds` must be [low, high], with low under high",
                "give the range that no trial can leave"
            )
        }
        Some([low, high]) if first.other.is_some() && !(low < 0.0 && high > 0.0) => flaw!(
            "rule.bounds",
            "with `other`, `bounds` is the range of the difference, so it must reach both sides of 0",
            "for two metrics from 0 to 1, write [-1, 1]"
        ),
        _ => Ok(()),
    }
}

fn judge(expect: &[Check], interval: [f64; 2]) -> Decision {
    let ends_that_meet = |check: &Check| {
        let threshold = check.value.as_ref().and_then(|value| value.0.as_f64()).unwrap_or(0.0);
        interval
            .iter()
            .filter(|end| end.partial_cmp(&&threshold).is_some_and(|ordering| check.op.accepts(ordering)))
            .count()
    };
    match expect.iter().map(ends_that_meet).min() {
        Some(2) => Decision::Supported,
        Some(0) => Decision::Falsified,
        _ => Decision::Inconclusive,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mean {
    bounds: Option<[f64; 2]>,
    moments: Moments,
}

impl Mean {
    pub fn new(bounds: Option<[f64; 2]>) -> Self {
        Self { bounds, moments: Moments::default() }
    }
}

impl Rule for Mean {
    fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        validate(evidence, self.bounds)
    }

    fn spends_alpha(&self) -> bool {
        true
    }

    /// Tries the most telling results: every value the same, at either end of the bounds or midway between them.
    fn can_decide(&self, evidence: &Evidence, trials: u64, level: f64) -> bool {
        let decides = |mean: f64| {
            let moments = Moments { count: trials, mean, ..Moments::default() };
            judge(&evidence.expect, moments.interval(self.bounds, level / 2.0)) != Decision::Inconclusive
        };
        trials >= 2
            && self.bounds.is_none_or(|[low, high]| [low, high, low.midpoint(high)].into_iter().any(decides))
    }

    fn take(&mut self, terms: Terms, _: &Tally, trial: Witness, outcome: Outcome) -> Option<Remark> {
        if trial.spec.role == Role::Case && matches!(outcome, Outcome::Pass | Outcome::Violation) {
            self.moments.add(terms.evidence, self.bounds, &trial.checked);
        }
        None
    }

    fn is_hopeless(&self, _: Terms, tally: &Tally, _: u64) -> bool {
        tally.cases.invalid > 0 || self.moments.strays > 0
    }

    fn mean(&self) -> Option<f64> {
        (self.moments.count > 0 && self.moments.strays == 0).then_some(self.moments.mean)
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let counts = tally.cases;
        if counts.invalid > 0 {
            return Finding::inconclusive(Ground::InvalidTrials, counts);
        }
        if self.moments.strays > 0 {
            return Finding::inconclusive(Ground::OutOfBounds(self.moments.strays), counts);
        }
        let (Some(first), 2..) = (terms.evidence.expect.first(), self.moments.count) else {
            return Finding::inconclusive(Ground::TooFewValues, counts);
        };
        let interval = self.moments.interval(self.bounds, terms.level / 2.0);
        let quantity = match &first.other {
            Some(other) => format!("mean {} - {other}", first.metric),
            None => format!("mean {}", first.metric),
        };
        let label = if self.bounds.is_some() { Assurance::Guaranteed } else { Assurance::Approximate };
        Finding::new(judge(&terms.evidence.expect, interval), Ground::Mean, counts).with(Estimate::new(
            quantity,
            self.moments.mean,
            interval,
            terms.level,
            label,
        ))
    }

    fn objection(&self, terms: Terms) -> Option<Objection> {
        let is_degenerate = self.bounds.is_none() && self.moments.squares <= 0.0;
        (is_degenerate && !terms.pinned).then_some(Objection::ConstantValues)
    }
}
