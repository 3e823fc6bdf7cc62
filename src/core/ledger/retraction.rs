//! When a claim may be retracted, and which other verdicts fall with it.

use super::action::Retract;
use super::claim::{Claim, Closure, Kind, Relation, Status};
use super::gate;
use super::proposal::validate_text;
use super::refusal::{Refusal, SearchRefusal};
use super::search_gate;
use super::state::State;
use crate::base::limits::RETRACTIONS;

/// Every reason to refuse a retraction.
pub fn against(state: &State, retract: &Retract) -> Vec<Refusal> {
    let on_claim = gate::find(state, &retract.claim).and_then(|claim| admit(state, claim));
    on_claim
        .err()
        .into_iter()
        .chain(validate_text("reason", &retract.reason).err().map(Refusal::from))
        .collect()
}

pub fn admit(state: &State, claim: &Claim) -> Result<(), Refusal> {
    let id = || claim.id.clone();
    if search_gate::is_improved(state, &claim.id) {
        return Err(Refusal::Search(SearchRefusal::Root));
    }
    if claim.is_pinned() {
        return Err(Refusal::Pinned(id()));
    }
    if claim.status == Status::Withdrawn {
        return Err(Refusal::Closed(id(), claim.status));
    }
    // A claim that is withdrawn and proposed again brings its retractions along.
    if state.stating(&claim.statement).map(|twin| twin.retractions.len()).sum::<usize>() >= RETRACTIONS {
        return Err(Refusal::RetractionsSpent(id()));
    }
    gate::at_rest(state, claim)?;
    dependents(state, claim).into_iter().try_for_each(|dependent| gate::at_rest(state, dependent))?;
    if gate::binding_attempts(state, claim).next().is_none() {
        return Err(Refusal::NothingToRetract(id()));
    }
    Ok(())
}

/// The claims whose verdicts would fall with that of `claim`.
pub fn reopened<'a>(state: &'a State, claim: &'a Claim) -> Vec<&'a Claim> {
    let mut claims = dependents(state, claim);
    claims.retain(|dependent| dependent.closure == Some(Closure::Verdict));
    claims
}

/// The hypothesis or the parts that `claim` has cleared for their latest attempts, and the repairs of any claim that then falls.
fn dependents<'a>(state: &'a State, claim: &'a Claim) -> Vec<&'a Claim> {
    let mut lineage = std::iter::successors(Some(claim), |claim| state.claim(claim.parent.as_ref()?));
    let Some(hypothesis) = lineage.find(|claim| claim.kind == Kind::Scientific) else {
        return Vec::new();
    };
    let plan = &state.charter.plan;
    let began = |claim: &Claim| state.attempts_of(claim).next_back().map(|attempt| attempt.action);
    let was_cleared = |other: &&Claim| {
        let is_served =
            other.id == hypothesis.id || plan.wholes(&other.id).any(|whole| *whole == hypothesis.id);
        is_served && claim.status == Status::Supported && began(other) > began(claim)
    };
    let is_own = hypothesis.id == claim.id;
    let mut found: Vec<&Claim> = state.claims.iter().filter(|_| !is_own).filter(was_cleared).collect();
    let first = found.iter().copied().chain(is_own.then_some(claim));
    let mut fallen: std::collections::BTreeSet<_> =
        first.flat_map(|claim| std::iter::once(&claim.id).chain(plan.wholes(&claim.id))).collect();
    // A parent always comes before its children.
    for other in state.claims.iter().filter(|other| other.relation == Relation::Repairs) {
        if other.parent.as_ref().is_some_and(|parent| fallen.contains(parent)) {
            fallen.insert(&other.id);
            found.push(other);
        }
    }
    found
}
