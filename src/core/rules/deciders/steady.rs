//! Another decider, whose finding stands only if its values do not drift with the order in which they ran.

use serde::{Deserialize, Serialize};

use super::mean;
use crate::base::document::Flaw;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::Outcome;
use crate::rules::decider::{Decider, Prospect, Remark, StatisticalTest};
use crate::rules::drift::Series;
use crate::rules::finding::{Estimate, Finding, Ground};
use crate::rules::tally::Tally;
use crate::rules::terms::{Counted, Design, Terms};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Steady<D> {
    test: D,
    /// The bounds of a pass rate. With none at all, the values are those of a metric, and its bounds those of `expect`.
    rate: Option<Vec<f64>>,
    series: Series,
}

impl<D> Steady<D> {
    pub fn mean_of(test: D) -> Self {
        Self { test, rate: None, series: Series::default() }
    }

    pub fn rate_of(test: D, bound: Option<f64>) -> Self {
        Self { rate: Some(Vec::from_iter(bound)), ..Self::mean_of(test) }
    }

    fn drifts(&self, evidence: &Evidence) -> bool {
        let of_checks = || evidence.expect.iter().filter_map(Check::threshold).collect();
        self.series.drifts_near(&self.rate.clone().unwrap_or_else(of_checks))
    }
}

impl<D: Decider> Decider for Steady<D> {
    fn accepts(&self, design: Design) -> bool {
        self.test.accepts(design)
    }

    fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        self.test.validate(evidence)
    }

    fn test(&self) -> Option<&dyn StatisticalTest> {
        self.test.test()
    }

    fn take(&mut self, terms: Terms, tally: &Tally, counted: Counted) -> Option<Remark> {
        let value = match self.rate {
            _ if terms.is_earlier || !mean::is_a_value(&counted) => None,
            Some(_) => Some(f64::from(counted.outcome == Outcome::Pass)),
            None => mean::value_of(terms.evidence, &counted, None),
        };
        if let Some(value) = value {
            self.series.add(value);
        }
        self.test.take(terms, tally, counted)
    }

    /// What looks like a drift may be chance, which further trials would show.
    fn prospect(&self, terms: Terms, tally: &Tally, left: u64) -> Prospect {
        match self.test.prospect(terms, tally, left) {
            Prospect::Decided(_) if self.drifts(terms.evidence) => Prospect::Open,
            prospect => prospect,
        }
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let finding = self.test.finding(terms, tally);
        match &finding.estimate {
            Some(found) if self.drifts(terms.evidence) => {
                Finding::inconclusive(Ground::Drift, finding.counts)
                    .with(Estimate::bare(&found.quantity, found.value))
            }
            _ => finding,
        }
    }

    fn mean(&self) -> Option<f64> {
        self.test.mean()
    }
}
