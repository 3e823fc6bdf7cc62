//! The rule `count`: so many of so many seeds. It describes those seeds and promises nothing of others.

use serde::{Deserialize, Serialize};

use crate::base::document::{Flaw, flaw};
use crate::evidence::contract::Evidence;
use crate::rules::decider::{Decider, Prospect};
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Ground};
use crate::rules::stats;
use crate::rules::tally::Tally;
use crate::rules::terms::{Design, Terms};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub at_least: u64,
    pub of: u64,
}

impl Decider for Count {
    fn accepts(&self, design: Design) -> bool {
        design == Design::Drawn
    }

    fn validate(&self, _: &Evidence) -> Result<(), Flaw> {
        let of = self.of;
        if !(1..=of).contains(&self.at_least) {
            flaw!("rule.at_least", "`at_least` must be from 1 to `of`, which is {of}", "change one of them");
        }
        Ok(())
    }

    fn prospect(&self, _: Terms, tally: &Tally, left: u64) -> Prospect {
        let may_pass = tally.cases.passes + left >= self.at_least;
        let may_fail = tally.cases.violations + left > self.of - self.at_least;
        if may_pass || may_fail { Prospect::Open } else { Prospect::Hopeless }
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
