//! The rule `all`: every case runs, and a repeat confirms the trial that decides.

use super::{Decision, Finding, stats};
use crate::base::text::count;
use crate::ledger::attempt::{Tally, Witness};
use crate::ledger::check;
use crate::ledger::evidence::Evidence;
use crate::ledger::trial::Outcome;
use crate::ledger::{cases, ranges};

/// The trial to repeat next, once every case has run.
pub fn next_repeat(tally: &Tally) -> Option<&Witness> {
    if tally.violations > 0 {
        let recurred = tally.repeats.contains(&Outcome::Violation);
        return tally.violators.get(tally.repeats.len()).filter(|_| !recurred);
    }
    tally.first_pass.as_ref().filter(|_| tally.invalid == 0 && tally.repeats.is_empty())
}

/// The violation that recurred, in its simplest form that also recurred.
pub fn counterexample(tally: &Tally) -> Option<&Witness> {
    let shrunk =
        tally.shrink.as_ref().filter(|shrink| shrink.confirmed == Some(true)).map(|shrink| &shrink.best);
    shrunk.or(tally.violators.get(tally.repeats.iter().position(|outcome| *outcome == Outcome::Violation)?))
}

/// What surviving a search does and does not show.
fn scope(evidence: &Evidence, tally: &Tally) -> String {
    if evidence.ranges.is_empty() {
        return if evidence.uses("seed") {
            " (descriptive: one seed a case)".to_owned()
        } else {
            String::new()
        };
    }
    let (draws, domain) = (evidence.planned() - evidence.enumerated(), ranges::describe(&evidence.ranges));
    let searched = format!("; scope: the corners and {} from {domain}", count(draws, "draw"));
    match tally.drawn_passes {
        0 => format!("{searched}, which bounds nothing inside"),
        passes => {
            let share = stats::round(100.0 * stats::exact_interval(0, passes, 0.05)[1], 3);
            format!("{searched}; with 95% confidence, under {share}% of its eligible part violates")
        }
    }
}

pub fn decide(evidence: &Evidence, tally: &Tally) -> Finding {
    let (eligible, violations) = (tally.eligible(), tally.violations);
    let cases = match (tally.ineligible > 0, eligible == 1) {
        (true, true) => "eligible case",
        (true, false) => "eligible cases",
        (false, true) => "case",
        (false, false) => "cases",
    };
    if let Some(witness) = counterexample(tally) {
        let simplest = if evidence.ranges.is_empty() {
            String::new()
        } else {
            format!("; simplest found: {}", cases::describe(&witness.spec.case))
        };
        let (verb, checks) =
            (if violations == 1 { "violates" } else { "violate" }, check::describe(&evidence.expect));
        return Finding::new(
            Decision::Falsified,
            format!("{violations} of {eligible} {cases} {verb} {checks}{simplest}"),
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
            Finding::new(
                Decision::Supported,
                format!("{eligible} of {eligible} {cases} {verb}{}", scope(evidence, tally)),
            )
        }
        Some(outcome) => {
            Finding::inconclusive(format!("the repeat of a passing case had the outcome {outcome}"))
        }
    }
}
