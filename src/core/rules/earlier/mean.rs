//! A mean with no bounds before rules 3: Student's interval, or Lai's from 10 values on, with little room for skew.

use serde::{Deserialize, Serialize};

use crate::evidence::contract::Evidence;
use crate::rules::decider::{Reach, StatisticalTest};
use crate::rules::deciders::mean::{self, MeanMethod};
use crate::rules::deciders::unbounded_mean::{self, Unbounded};
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Objection};
use crate::rules::moments::Moments;
use crate::rules::terms::Terms;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlainStudent;

/// The first term of Cornish and Fisher's expansion.
fn shift(moments: Moments, reach: f64) -> f64 {
    let error = moments.error();
    let shift =
        moments.skewness() * (2.0 * reach * reach / error + error) / (6.0 * (moments.count as f64).sqrt());
    if shift.is_finite() { shift } else { 0.0 }
}

impl MeanMethod for PlainStudent {
    fn deciding_interval(&self, terms: Terms, moments: Moments, count: u64) -> Option<[f64; 2]> {
        let moments = moments.grown_to(count);
        let reach = unbounded_mean::reach(terms.evidence, moments, terms.level / 2.0)?;
        let shift = if terms.evidence.rule.is_sequential() { shift(moments, reach) } else { 0.0 };
        Some([moments.mean - reach + shift.min(0.0), moments.mean + reach + shift.max(0.0)])
    }

    /// Values that were all the same stopped no test early, and decided at its end.
    fn is_ready(&self, _: Terms, moments: Moments, _: u64) -> bool {
        moments.squares > 0.0
    }

    fn complete(&self, terms: Terms, moments: Moments, finding: Finding) -> Option<Finding> {
        let ends = self.deciding_interval(terms, moments, moments.count)?;
        let shown = crate::rules::judging::judge(&terms.evidence.expect, ends);
        let is_doubted = shown != Decision::Inconclusive && moments.squares <= 0.0 && !terms.pinned;
        let name = mean::quantity(terms.evidence);
        let finding =
            Finding { shown, objection: is_doubted.then_some(Objection::ConstantValues), ..finding };
        Some(finding.with(Estimate::new(name, moments.mean, ends, terms.level, Assurance::Approximate)))
    }
}

impl StatisticalTest for PlainStudent {
    fn can_decide(&self, evidence: &Evidence, trials: u64, level: f64) -> bool {
        Unbounded::default().can_decide(evidence, trials, level)
    }

    fn reach(&self, evidence: &Evidence, trials: u64, level: f64) -> Vec<Reach> {
        Unbounded::default().reach(evidence, trials, level)
    }
}
