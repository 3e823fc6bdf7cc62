//! The violations that earlier attempts recorded inside a new attempt's domain.

use std::collections::HashSet;

use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::KNOWN_VIOLATIONS;
use crate::evidence::contract::Evidence;
use crate::evidence::domain::{CaseNumbers, KnownViolation};
use crate::evidence::metrics::Metrics;
use crate::evidence::trial::{Outcome, Role};
use crate::ledger::action::ActionId;
use crate::ledger::event::{Committed, Trial};
use crate::ledger::known;
use crate::ledger::state::State;
use crate::store::record::Record;
use crate::store::trials::with_trials;

/// The lower it is, the likelier the trial is to be a violation under `evidence` too.
fn least_margin(evidence: &Evidence, metrics: &Metrics) -> f64 {
    evidence.expect.iter().map(|check| check.signed_margin(metrics)).fold(f64::MAX, f64::min)
}

/// Those for the attempt that `action` is about to begin, the likeliest to recur first.
pub fn violations(
    record: &Record,
    state: &State,
    action: ActionId,
    evidence: &Evidence,
    committed: &Committed,
) -> Result<Vec<KnownViolation>> {
    let Some(claim) = state.claim(&committed.claim) else { return Ok(Vec::new()) };
    let order = state.order_of_attempt(action, &claim.id);
    let takes_seed = evidence.draws_seeds(&committed.in_templates);
    let numbers = CaseNumbers::default();
    let mut seen = HashSet::new();
    let mut found: Vec<(bool, f64, KnownViolation)> = Vec::new();
    for source in known::sources(state, claim, order, evidence, takes_seed) {
        let counterexample = source.rule.counterexample().map(|witness| witness.spec.index);
        let keep = |trial: Trial| {
            let is_violation = trial.outcome == Outcome::Violation && trial.role == Role::Case;
            let seed = trial
                .case
                .get("seed")
                .and_then(|listed| u32::try_from(listed.0.as_u64()?).ok())
                .unwrap_or(trial.seed);
            let Some(case) = is_violation.then(|| numbers.as_own(evidence, &trial.case)).flatten() else {
                return;
            };
            if !seen.insert(Digest::of_json(&(&case, takes_seed.then_some(seed)))) {
                return;
            }
            let margin = least_margin(evidence, &trial.metrics.unwrap_or_default());
            // A counterexample is the simplest of its kind, so it comes first unless it is known to pass now.
            let is_first = counterexample == Some(trial.index) && margin <= 0.0;
            let at = found.partition_point(|(other_is_first, other, _)| {
                (!other_is_first, *other) <= (!is_first, margin)
            });
            found.insert(at, (is_first, margin, KnownViolation { case, seed }));
            found.truncate(KNOWN_VIOLATIONS);
        };
        with_trials(record, source, |trials| trials.for_each(keep))?;
    }
    Ok(found.into_iter().map(|(.., violation)| violation).collect())
}
