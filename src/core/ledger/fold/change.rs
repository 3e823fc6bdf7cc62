//! The changes that several kinds of row make.

use std::sync::Arc;

use crate::base::limits::WARNINGS;
use crate::ledger::claim::{Claim, ClaimId, Closure, Grade, Status};
use crate::ledger::state::State;
use crate::ledger::warning::Warning;

pub fn warn(state: &mut State, warning: Warning) {
    state.warnings.retain(|earlier| *earlier != warning);
    if state.warnings.len() == WARNINGS {
        state.warnings.remove(0);
    }
    state.warnings.push(warning);
}

/// Drops the warnings about the attempts on `id` so far, on which no verdict will rest.
pub fn forget_warnings(state: &mut State, id: &ClaimId) {
    let is_stale = |warning: &Warning| matches!(warning, Warning::Caution(claim, _) | Warning::Drift(claim, _) if claim == id);
    if state.semantics.forgives_slips() {
        state.warnings.retain(|warning| !is_stale(warning));
    }
}

pub fn change_claim(state: &mut State, id: &ClaimId, change: impl FnOnce(&mut Claim)) {
    if let Some(claim) = state.index.by_id.get(id).and_then(|at| state.claims.get_mut(*at)) {
        change(claim);
        state.index.update(&state.charter.plan, claim, &state.attempts);
    }
}

pub fn close(state: &mut State, id: &ClaimId, status: Status, grade: Option<Grade>, closure: Closure) {
    change_claim(state, id, |claim| {
        claim.status = status;
        claim.grade = claim.grade.or(grade);
        claim.closure = Some(closure);
    });
    settle_wholes(state, id);
}

/// Brings the claims of which `id` is a part in line with their parts.
pub fn settle_wholes(state: &mut State, id: &ClaimId) {
    let charter = Arc::clone(&state.charter);
    for whole in charter.plan.wholes(id) {
        let parts = charter.plan.parts(whole).len();
        let verdicts = state.index.parts.get(whole);
        let (status, grade) = verdicts.map_or((Status::Open, None), |verdicts| verdicts.of_whole(parts));
        // A change goes through all of the claim's children, which would be once for each part.
        if state.claim(whole).is_some_and(|claim| claim.status == status && claim.grade == grade) {
            continue;
        }
        change_claim(state, whole, |claim| {
            claim.status = status;
            claim.grade = grade;
            claim.closure = (status != Status::Open).then_some(Closure::Parts);
        });
    }
}
