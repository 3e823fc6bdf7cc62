//! The rule `count`: so many of so many seeds. It describes those seeds and promises nothing of others.

use super::{Assurance, Decision, Estimate, Finding, stats};
use crate::ledger::attempt::Tally;

pub fn decide(at_least: u64, of: u64, tally: &Tally) -> Finding {
    let counted = format!("{} of {of} seeds pass, and {at_least} must", tally.passes);
    let finding = if tally.passes >= at_least {
        Finding::new(Decision::Supported, counted)
    } else if tally.violations > of - at_least {
        Finding::new(Decision::Falsified, counted)
    } else {
        Finding::inconclusive(format!(
            "{counted}, but {} are invalid and {} ineligible",
            tally.invalid, tally.ineligible
        ))
    };
    let interval = stats::exact_interval(tally.passes, of, 0.025);
    finding.with(Estimate::new(
        "pass rate",
        tally.passes as f64 / of as f64,
        interval,
        0.05,
        Assurance::Descriptive,
    ))
}
