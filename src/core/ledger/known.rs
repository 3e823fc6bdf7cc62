//! Which earlier attempts may hold violations that a new one must try first.

use super::attempt::Attempt;
use super::claim::{Claim, Order};
use super::state::State;
use crate::evidence::contract::Evidence;
use crate::rules::planning;

/// Whether `later` searches ranges, and `earlier` has each of its parameters.
pub fn may_inform(earlier: &Evidence, later: &Evidence) -> bool {
    !later.ranges.is_empty() && planning::may_steer(later) && has_parameters_of(earlier, later)
}

fn has_parameters_of(earlier: &Evidence, later: &Evidence) -> bool {
    later.parameters().all(|name| earlier.has_parameter(name))
}

/// The attempts whose violations count for one on `claim` at `order`, the latest first.
///
/// The plan lets a search wait for each of those, so the list does not depend on timing. Without ranges every case
/// runs anyway, and only a violation's seed is news. That is taken from the claims that it repairs, which are decided.
pub fn sources<'a>(
    state: &'a State,
    claim: &Claim,
    order: Order,
    evidence: &Evidence,
    takes_seed: bool,
) -> Vec<&'a Attempt> {
    let mut sources: Vec<&Attempt> = if !planning::may_steer(evidence) {
        Vec::new()
    } else if !evidence.ranges.is_empty() {
        state.attempts.iter().filter(|attempt| attempt.order < order).collect()
    } else if takes_seed {
        let positions = state.repair_chain(claim).flat_map(|claim| &claim.attempts);
        positions.filter_map(|position| state.attempts.get(*position)).collect()
    } else {
        Vec::new()
    };
    sources.retain(|attempt| {
        attempt.finding.is_some()
            && attempt.cases().violations > 0
            && has_parameters_of(&attempt.evidence, evidence)
    });
    sources.sort_by_key(|attempt| std::cmp::Reverse(attempt.order));
    sources
}
