//! Which share of `alpha` an attempt gets, and what an earlier attempt at the same mean leaves to it.

use super::attempt::Attempt;
use super::claim::{Claim, Order};
use super::comparison::{check_alike, measure_alike};
use super::state::State;
use crate::base::digest::Digest;
use crate::evidence::contract::Evidence;

/// So often on one statement, the correction of an attempt with no valid case is free.
pub const FREE_CORRECTIONS: usize = 3;

/// Whether `earlier` ran `program`, read it as `evidence` does, and held it to the same checks.
fn is_same_test(earlier: &Attempt, evidence: &Evidence, program: Digest) -> bool {
    let old = &earlier.evidence;
    earlier.program == program
        && measure_alike(old, evidence)
        && (&old.expect, &old.given) == (&evidence.expect, &evidence.given)
        && (&old.cases, &old.ranges) == (&evidence.cases, &evidence.ranges)
}

/// Whether an attempt before `order` at the same mean had an invalid trial. That trial's value could have been any, and
/// fresh seeds would only be a way to leave it out.
pub fn has_lost_a_trial(state: &State, evidence: &Evidence, program: Digest, order: Order) -> bool {
    let has_lost_one = |earlier: &Attempt| {
        let counts = earlier.finding.as_ref().map(|finding| finding.counts);
        let stands =
            earlier.order <= order && !earlier.is_stopped && !earlier.is_set_aside() && !earlier.is_outgrown;
        stands && earlier.evidence.rule.is_mean() && counts.is_some_and(|counts| counts.invalid > 0)
    };
    evidence.rule.is_mean()
        && state.semantics.heeds_noise()
        && state
            .with_program(program)
            .any(|earlier| has_lost_one(earlier) && is_same_test(earlier, evidence, program))
}

/// The level that an attempt on `claim` takes over from the last on its statement, if that had no valid case and this
/// one corrects it, or if this one completes the same seeded sample under a higher limit.
pub fn left_by_a_slip(state: &State, claim: &Claim, evidence: &Evidence, program: Digest) -> Option<f64> {
    let twins = state.stating(&claim.statement).filter(|twin| twin.id != claim.id && !claim.is_pinned());
    let mut positions: Vec<usize> =
        twins.chain([claim]).flat_map(|own| own.attempts.iter().copied()).collect();
    positions.sort_unstable();
    let attempts = || positions.iter().filter_map(|position| state.attempts.get(*position));
    let last = attempts().next_back().filter(|last| !last.is_stopped && !last.was_cut_short())?;
    if last.is_outgrown && last.takes_seed {
        return last.level;
    }
    let counts = last.finding.as_ref()?.counts;
    let is_free = attempts().filter(|attempt| attempt.corrects_a_slip).count() < FREE_CORRECTIONS;
    let is_unchanged = is_same_test(last, evidence, program) && check_alike(&last.evidence, evidence);
    let is_a_correction = counts.invalid == counts.total() && !is_unchanged;
    last.level.filter(|_| state.semantics.forgives_slips() && is_free && is_a_correction)
}
