//! Attempts of the plan that would run the same trial. The later one waits for the earlier and reuses its
//! result, so that what is reused follows the plan's order, however the attempts overlap.

use std::collections::BTreeSet;

use super::attempt::Attempt;
use super::state::State;
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::rules::samplers::grid;

/// The cases that `evidence` runs whatever its seeds are.
fn fixed_cases(evidence: &Evidence) -> impl Iterator<Item = Case> {
    evidence.guards().map(|(_, case)| case.clone()).chain(grid::listed_cases(evidence))
}

/// The positions among the trials of `later` that `earlier` runs too.
pub fn shared_trials(earlier: &Evidence, later: &Evidence) -> Vec<u64> {
    let draws_seeds = later.uses("seed") && !later.parameters().any(|name| name == "seed");
    let is_alike = earlier.command == later.command
        && earlier.method() == later.method()
        && earlier.has_identities(false)
        && earlier.trials_of.is_none();
    if !is_alike || draws_seeds || !later.may_reuse(false) {
        return Vec::new();
    }
    let cases: BTreeSet<Digest> = fixed_cases(earlier).map(|case| Digest::of_json(&case)).collect();
    (0..)
        .zip(fixed_cases(later))
        .filter(|(_, case)| cases.contains(&Digest::of_json(case)))
        .map(|(at, _)| at)
        .collect()
}

/// The undecided attempts that come before `attempt` and share trials with it, each with those trials.
pub fn awaited<'a>(state: &'a State, attempt: &'a Attempt) -> impl Iterator<Item = (&'a Attempt, Vec<u64>)> {
    let earlier = state.attempts_in_flight().filter(|other| {
        other.finding.is_none() && other.order < attempt.order && other.program == attempt.program
    });
    earlier
        .map(|other| (other, shared_trials(&other.evidence, &attempt.evidence)))
        .filter(|(_, shared)| !shared.is_empty())
}
