//! Which candidate gets more effort.

use crate::evidence::ladder::RUNG_RATIO;
use crate::ledger::state::State;
use crate::ledger::tuning::knowledge::Knowledge;
use crate::rules::front;
use crate::rules::steering::Margins;

/// Only so many of the latest candidates on a rung are looked at. Earlier ones have long been passed over.
const LOOKED_AT: usize = 100;

fn is_feasible(margins: &Margins) -> bool {
    margins.given.iter().all(|margin| *margin > 0.0)
}

/// Whether `other` is expected to be the better of the two at the full effort.
fn beats(other: &Margins, own: &Margins) -> bool {
    let is_lower = other.expect != own.expect && front::covers(&other.expect, &own.expect);
    if is_feasible(other) == is_feasible(own) { is_lower } else { is_feasible(other) }
}

/// The candidate that has earned its next rung, going by the first `basis` entries.
///
/// A third of those on a rung may go on, if they are among its best third. One that is expected to beat all others
/// need not wait for its turn. While the search `is_closing`, the third is rounded up, so that one reaches the top.
pub fn due(state: &State, knowledge: &Knowledge, basis: usize, is_closing: bool) -> Option<usize> {
    let known = knowledge.origins.iter().zip(&knowledge.seen);
    let known = Vec::from_iter(known.filter_map(|(origin, seen)| Some((*origin, seen.margins.as_ref()?))));
    (0..state.top_rung()).rev().find_map(|rung| {
        let [measured, promoted] = state.rung_counts(rung, basis);
        let peers = || known.iter().filter(move |((_, reached), _)| *reached >= rung);
        let waiting = known.iter().rev().filter_map(|((candidate, reached), own)| {
            let number = candidate.filter(|_| *reached == rung)?;
            (state.search.candidates.get(number)?.entry < basis).then_some((number, own))
        });
        let ranked = waiting
            .take(LOOKED_AT)
            .map(|(number, own)| (number, peers().filter(|other| beats(other.1, own)).count()));
        let (number, beaten_by) = ranked.min_by_key(|(_, beaten_by)| *beaten_by)?;
        let is_due = match beaten_by {
            _ if is_closing => promoted < measured.div_ceil(RUNG_RATIO),
            0 if state.takes_candidates() => promoted < measured.div_ceil(2),
            _ => promoted < (measured + 1) / RUNG_RATIO && beaten_by < peers().count() / RUNG_RATIO,
        };
        is_due.then_some(number)
    })
}
