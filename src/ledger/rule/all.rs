//! The rule `all`: every case runs, and a repeat confirms the trial that decides.

use super::{Decision, Finding};
use crate::ledger::attempt::{Tally, Witness};
use crate::ledger::check;
use crate::ledger::evidence::Evidence;
use crate::ledger::trial::Outcome;

/// The trial to repeat next, once every case has run.
pub fn next_repeat(tally: &Tally) -> Option<&Witness> {
    if tally.violations > 0 {
        let recurred = tally.repeats.contains(&Outcome::Violation);
        return tally.violators.get(tally.repeats.len()).filter(|_| !recurred);
    }
    tally.first_pass.as_ref().filter(|_| tally.invalid == 0 && tally.repeats.is_empty())
}

/// The violation that recurred.
pub fn counterexample(tally: &Tally) -> Option<&Witness> {
    tally.violators.get(tally.repeats.iter().position(|outcome| *outcome == Outcome::Violation)?)
}

pub fn decide(evidence: &Evidence, tally: &Tally) -> Finding {
    let (eligible, violations) = (tally.eligible(), tally.violations);
    let cases = match (tally.ineligible > 0, eligible == 1) {
        (true, true) => "eligible case",
        (true, false) => "eligible cases",
        (false, true) => "case",
        (false, false) => "cases",
    };
    if counterexample(tally).is_some() {
        let (verb, checks) =
            (if violations == 1 { "violates" } else { "violate" }, check::describe(&evidence.expect));
        return Finding::new(
            Decision::Falsified,
            format!("{violations} of {eligible} {cases} {verb} {checks}"),
        );
    }
    if violations > 0 {
        return Finding::inconclusive("no violation recurred in a repeat with the same case and seed");
    }
    if let Some(reason) = tally.invalid_reason() {
        return Finding::inconclusive(reason);
    }
    match tally.repeats.first() {
        None => {
            Finding::inconclusive(format!("no case is eligible under {}", check::describe(&evidence.given)))
        }
        Some(Outcome::Pass) => {
            let verb = if eligible == 1 { "passes" } else { "pass" };
            Finding::new(Decision::Supported, format!("{eligible} of {eligible} {cases} {verb}"))
        }
        Some(outcome) => {
            Finding::inconclusive(format!("the repeat of a passing case had the outcome {outcome}"))
        }
    }
}
