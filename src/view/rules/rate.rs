//! The words of the rule `rate`.

use super::wording::{TrackedEstimate, Wording, beside, size, told_from, verb, with_its_trials};
use crate::evidence::contract::Evidence;
use crate::evidence::rule::RuleSpec;
use crate::evidence::trial::Outcome;
use crate::ledger::attempt::Attempt;
use crate::rules::decider::Reach;
use crate::rules::finding::{Finding, Ground};
use crate::rules::planning;
use crate::rules::tally::Counts;

pub struct RateWords {
    pub at_least: f64,
}

impl Wording for RateWords {
    fn summary(&self, rule: &RuleSpec) -> String {
        format!("rate: the pass rate must be above {}, {}", self.at_least, size(rule))
    }

    fn reach(&self, evidence: &Evidence, level: Option<f64>, _: bool) -> Vec<String> {
        let trials = with_its_trials(&evidence.rule);
        let describe = |reach: Reach| {
            let Reach::Beyond { threshold, below, above } = reach else { return None };
            Some(format!("{trials}, the share that pass is {}", told_from(threshold, below, above)))
        };
        level.into_iter().flat_map(|level| planning::reach(evidence, level)).filter_map(describe).collect()
    }

    fn ground(&self, _: &Attempt, finding: &Finding, counts: Counts) -> Option<String> {
        (finding.ground == Ground::Rate).then(|| {
            format!(
                "the rate {} {}: {} of {} trials pass{}{}",
                verb(finding.shown, ["is above", "is below", "cannot be told from"]),
                self.at_least,
                counts.passes,
                counts.eligible() + counts.invalid,
                beside(counts.invalid, Outcome::Invalid),
                beside(counts.ineligible, Outcome::Ineligible)
            )
        })
    }

    fn tracked(&self, _: &Evidence) -> Option<TrackedEstimate> {
        Some(TrackedEstimate {
            quantity: "pass rate".to_owned(),
            claim: format!("the pass rate must be above {}", self.at_least),
            thresholds: vec![self.at_least],
        })
    }
}
