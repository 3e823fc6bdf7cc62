//! The rule `rate`: a test of the pass rate against a bound, which is valid at any stopping time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::document::{Flaw, flaw};
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::Outcome;
use crate::rules::decider::{Decider, Prospect, Reach, Remark, StatisticalTest};
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Ground, Outlook};
use crate::rules::noise::{WATCHED_CASES, key_of};
use crate::rules::proportions::{self, Mixture, shown_above};
use crate::rules::tally::{Counts, Tally};
use crate::rules::terms::{Counted, Design, Terms};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    pub bound: f64,
    /// Where it pools several listed cases: each that has never passed with its violations, and none for the others.
    cases: BTreeMap<u64, Option<(Case, u64)>>,
}

impl Rate {
    pub fn new(bound: f64) -> Self {
        Self { bound, cases: BTreeMap::new() }
    }

    /// An invalid trial counts against whichever verdict is being drawn. Each direction has half the level.
    fn decision(&self, counts: Counts, level: f64) -> Decision {
        let Counts { passes, violations, invalid, .. } = counts;
        if shown_above(self.bound, passes, violations + invalid, level / 2.0) {
            Decision::Supported
        } else if shown_above(1.0 - self.bound, violations, passes + invalid, level / 2.0) {
            Decision::Falsified
        } else {
            Decision::Inconclusive
        }
    }
}

impl Decider for Rate {
    fn accepts(&self, design: Design) -> bool {
        design == Design::Drawn
    }

    fn validate(&self, _: &Evidence) -> Result<(), Flaw> {
        if !(self.bound > 0.0 && self.bound < 1.0) {
            flaw!(
                "rule.at_least",
                "a rate's bound lies strictly between 0 and 1",
                "write 0.8 for 80%; for every case, use the rule `all`"
            );
        }
        Ok(())
    }

    fn test(&self) -> Option<&dyn StatisticalTest> {
        Some(self)
    }

    fn take(&mut self, terms: Terms, _: &Tally, counted: Counted) -> Option<Remark> {
        let evidence = terms.evidence;
        let is_a_value = super::mean::is_a_value(&counted);
        let mut case = counted.trial.spec.case;
        case.retain(|name, _| !evidence.ranges.contains_key(name));
        if !is_a_value || !(2..=WATCHED_CASES as u64).contains(&evidence.cases.count()) {
            return None;
        }
        let failures = self.cases.entry(key_of(&case)).or_insert(Some((case, 0)));
        match failures {
            Some((_, violations)) if counted.outcome == Outcome::Violation => *violations += 1,
            _ => *failures = None,
        }
        None
    }

    /// While every trial is valid, the last ones still narrow the interval, so they run.
    fn prospect(&self, terms: Terms, tally: &Tally, left: u64) -> Prospect {
        let counts = tally.cases;
        let best = [
            Counts { passes: counts.passes + left, ..counts },
            Counts { violations: counts.violations + left, ..counts },
        ];
        let is_undecided = |counts: Counts| self.decision(counts, terms.level) == Decision::Inconclusive;
        match self.decision(counts, terms.level) {
            Decision::Inconclusive if counts.invalid > 0 && best.into_iter().all(is_undecided) => {
                Prospect::Hopeless
            }
            Decision::Inconclusive => Prospect::Open,
            decision => Prospect::Decided(decision),
        }
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let counts = tally.cases;
        if counts.eligible() == 0 {
            return Finding::without_values(counts);
        }
        let value = counts.passes as f64 / counts.eligible() as f64;
        let interval = proportions::interval(counts, terms.level / 2.0);
        let estimate = Estimate::new("pass rate", value, interval, terms.level, Assurance::Guaranteed);
        let decision = self.decision(counts, terms.level);
        let decides = |times: f64| self.decision(counts.times(times), terms.level) != Decision::Inconclusive;
        let outlook =
            (decision == Decision::Inconclusive).then(|| Outlook::of_trials(counts.total(), decides));
        let failing = self.cases.values().flatten().filter(|_| counts.passes > 0 && !terms.is_earlier);
        let always_failed = failing.max_by_key(|(_, violations)| *violations).cloned();
        Finding { outlook, always_failed, ..Finding::new(decision, Ground::Rate, counts).with(estimate) }
    }
}

impl StatisticalTest for Rate {
    fn can_decide(&self, _: &Evidence, trials: u64, level: f64) -> bool {
        shown_above(self.bound.min(1.0 - self.bound), trials, 0, level / 2.0)
    }

    fn reach(&self, _: &Evidence, trials: u64, level: f64) -> Vec<Reach> {
        let least_shown = |bound: f64| {
            Mixture::NearTheBound
                .fewest_successes(bound, trials, level / 2.0)
                .map(|wins| wins as f64 / trials as f64)
        };
        let below = least_shown(1.0 - self.bound).map(|share| 1.0 - share);
        vec![Reach::Beyond { threshold: self.bound, below, above: least_shown(self.bound) }]
    }

    fn fewest_to_support(&self, _: &Evidence, level: f64) -> Option<u64> {
        Some(Mixture::NearTheBound.fewest_trials(self.bound, level / 2.0))
    }
}
