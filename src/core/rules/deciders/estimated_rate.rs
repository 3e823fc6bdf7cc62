//! The rule `rate` with no bound: the chance of a pass, to a `precision`.
//!
//! An interval that holds at any stopping time needs over twice the trials of one for a fixed number. So most of the
//! level goes to one exact interval, at the number of trials that is enough for any chance. The rest lets a chance
//! near 0 or 1 stop sooner.

use serde::{Deserialize, Serialize};

use crate::base::document::Flaw;
use crate::base::text::round;
use crate::evidence::contract::Evidence;
use crate::rules::decider::{Decider, Prospect, Remark, StatisticalTest};
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Ground, Outlook};
use crate::rules::tally::{Counts, Tally};
use crate::rules::terms::{Counted, Design, Terms};
use crate::rules::{judging, proportions, questions, stats};

const SHARE_OF_THE_FIXED: f64 = 0.8;
/// If all of so many trials are invalid, it gives up.
const PATIENCE: u64 = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EstimatedRate {
    enough: Option<u64>,
}

/// The trials that give `precision`, whatever the chance is.
pub fn enough_trials(precision: f64, level: f64) -> u64 {
    let deviations = round(stats::t_quantile(SHARE_OF_THE_FIXED * level / 2.0, 1e5), 4);
    ((deviations / (2.0 * precision)).powi(2) + 1.0 / precision).ceil() as u64 + 2
}

impl EstimatedRate {
    fn is_at_enough(&self, counts: Counts) -> bool {
        self.enough == Some(counts.eligible() + counts.invalid)
    }

    fn interval(&self, terms: Terms, counts: Counts) -> [f64; 2] {
        if !self.is_at_enough(counts) {
            return proportions::interval(counts, (1.0 - SHARE_OF_THE_FIXED) * terms.level / 2.0);
        }
        let exact = |wins| {
            stats::exact_interval(
                wins,
                counts.eligible() + counts.invalid,
                SHARE_OF_THE_FIXED * terms.level / 2.0,
            )
        };
        [exact(counts.passes)[0], exact(counts.passes + counts.invalid)[1]]
    }

    fn decision(&self, terms: Terms, counts: Counts) -> Decision {
        let precision = terms.evidence.precision().unwrap_or(0.0);
        judging::measured_if(
            counts.eligible() > 0 && judging::is_precise(self.interval(terms, counts), precision),
        )
    }
}

impl Decider for EstimatedRate {
    fn accepts(&self, design: Design) -> bool {
        design == Design::Drawn
    }

    fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        questions::require_a_precision(
            evidence,
            "give `at_least` to test the rate, or `precision` to estimate it",
        )
    }

    fn test(&self) -> Option<&dyn StatisticalTest> {
        Some(self)
    }

    fn take(&mut self, terms: Terms, _: &Tally, _: Counted) -> Option<Remark> {
        let precision = terms.evidence.precision()?;
        self.enough.get_or_insert_with(|| enough_trials(precision, terms.level));
        None
    }

    fn prospect(&self, terms: Terms, tally: &Tally, _: u64) -> Prospect {
        let counts = tally.cases;
        // The interval is at least as wide as the share of invalid trials.
        let widest = (2.0 * terms.evidence.precision().unwrap_or(0.0)).min(0.9);
        let is_spoiled =
            proportions::shown_above(widest, counts.invalid, counts.eligible(), terms.level / 2.0);
        if is_spoiled && counts.total() >= PATIENCE {
            return Prospect::Hopeless;
        }
        let is_a_look = judging::is_a_look(counts.total()) || self.is_at_enough(counts);
        match is_a_look.then(|| self.decision(terms, counts)) {
            Some(Decision::Measured) => Prospect::Decided(Decision::Measured),
            _ => Prospect::Open,
        }
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let counts = tally.cases;
        if counts.eligible() == 0 {
            return Finding::without_values(counts);
        }
        if self.prospect(terms, tally, 0) == Prospect::Hopeless {
            return Finding::inconclusive(Ground::InvalidTrials, counts);
        }
        let value = counts.passes as f64 / counts.eligible() as f64;
        let found = Estimate::new(
            "pass rate",
            value,
            self.interval(terms, counts),
            terms.level,
            Assurance::Guaranteed,
        );
        let decision = self.decision(terms, counts);
        let outlook =
            match (judging::outlook(&found, counts.total(), terms.evidence.precision(), &[]), self.enough) {
                (Outlook::Trials(trials), Some(enough)) if counts.total() < enough => {
                    Outlook::Trials(trials.min(enough))
                }
                (outlook, _) => outlook,
            };
        let outlook = (decision == Decision::Inconclusive).then_some(outlook);
        Finding { outlook, ..Finding::new(decision, Ground::Rate, counts) }.with(found)
    }
}

impl StatisticalTest for EstimatedRate {}
