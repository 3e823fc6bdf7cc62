//! The rule `count`: so many of so many seeds. It describes those seeds and promises nothing of others.

use serde::{Deserialize, Serialize};

use super::finding::{Assurance, Decision, Estimate, Finding, Ground};
use super::interface::{Rule, Terms};
use super::stats;
use super::tally::Tally;
use crate::base::document::{Flaw, flaw};
use crate::evidence::contract::Evidence;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub at_least: u64,
    pub of: u64,
}

impl Rule for Count {
    fn validate(&self, _: &Evidence) -> Result<(), Flaw> {
        let of = self.of;
        if !(1..=of).contains(&self.at_least) {
            flaw!("rule.at_least", "`at_least` must be from 1 to `of`, which is {of}", "change one of them");
        }
        Ok(())
    }

    fn is_hopeless(&self, _: Terms, tally: &Tally, left: u64) -> bool {
        tally.cases.passes + left < self.at_least && tally.cases.violations + left <= self.of - self.at_least
    }

    fn finding(&self, _: Terms, tally: &Tally) -> Finding {
        let counts = tally.cases;
        let decision = if counts.passes >= self.at_least {
            Decision::Supported
        } else if counts.violations > self.of - self.at_least {
            Decision::Falsified
        } else {
            Decision::Inconclusive
        };
        let rate = counts.passes as f64 / self.of as f64;
        let interval = stats::exact_interval(counts.passes, self.of, 0.025);
        Finding::new(decision, Ground::Count, counts).with(Estimate::new(
            "pass rate",
            rate,
            interval,
            0.05,
            Assurance::Descriptive,
        ))
    }
}
