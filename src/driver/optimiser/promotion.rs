//! The effort at which a candidate begins, and which candidate gets more.

use crate::evidence::ladder::RUNG_RATIO;
use crate::ledger::state::State;
use crate::ledger::tuning::knowledge::Knowledge;
use crate::rules::front;
use crate::rules::steering::Margins;

/// Only so many of the latest candidates on a rung are looked at. Earlier ones have long been passed over.
const LOOKED_AT: usize = 100;
/// A candidate that fewer than so many are expected to beat may go on, until half of its rung has.
const LEADERS: usize = 3;
/// So many candidates begin on the lowest rung. That shows the broad shape, and is too coarse for the rest.
const COARSE_CANDIDATES: u64 = 12;
/// A later one has so many rungs above it.
const RUNGS_ABOVE: usize = 2;

pub fn first_rung(state: &State) -> usize {
    if state.candidates_tried() < COARSE_CANDIDATES {
        0
    } else {
        state.top_rung().saturating_sub(RUNGS_ABOVE)
    }
}

/// Whether `other` is the better of the two.
fn beats(other: &Margins, own: &Margins) -> bool {
    let is_lower = other.expect != own.expect && front::covers(&other.expect, &own.expect);
    if other.meets_conditions() == own.meets_conditions() { is_lower } else { other.meets_conditions() }
}

/// The candidate that has earned its next rung, going by the first `basis` entries.
///
/// A third of those on a rung may go on, if they are expected to be among its best third at the full effort. While the
/// search `is_closing`, the third is rounded up, so that one reaches the top.
pub fn due(state: &State, knowledge: &Knowledge, basis: usize, is_closing: bool) -> Option<usize> {
    let expected = (state.top_rung() > 0).then(|| knowledge.expected())?;
    let known = Vec::from_iter(knowledge.standings.iter().zip(&expected));
    (0..state.top_rung()).rev().find_map(|rung| {
        let [measured, promoted] = state.rung_counts(rung, basis);
        let peers = || known.iter().filter(move |(standing, _)| standing.rung >= rung);
        let waiting = peers()
            .rev()
            .filter_map(|(standing, own)| Some((standing.candidate.filter(|_| standing.rung == rung)?, own)));
        let ranked = waiting
            .take(LOOKED_AT)
            .map(|(number, own)| (number, peers().filter(|other| beats(other.1, own)).count()));
        let (number, beaten_by) = ranked.min_by_key(|(_, beaten_by)| *beaten_by)?;
        let is_due = match beaten_by {
            _ if is_closing => promoted < measured.div_ceil(RUNG_RATIO),
            ..LEADERS if state.takes_candidates() => promoted < measured / 2,
            _ => promoted < (measured + 1) / RUNG_RATIO && beaten_by < peers().count() / RUNG_RATIO,
        };
        is_due.then_some(number)
    })
}
