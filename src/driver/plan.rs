//! The plan: what the operator wrote, as actions. It is a function of the state, so it needs no memory.

use std::collections::BTreeMap;

use serde_json::json;

use crate::ledger::action::{Actor, Commit, Request};
use crate::ledger::claim::{Relation, Status};
use crate::ledger::gate;
use crate::ledger::state::State;

/// The plan's next action. It proposes all that it can first, and the gate then holds a hypothesis
/// back until its validation claims are decided.
pub fn next(state: &State) -> Option<Request> {
    let status: BTreeMap<_, _> = state.claims.iter().map(|claim| (&claim.id, claim.status)).collect();
    let mut ready = state.charter.claims.iter().filter(|claim| {
        let parent = status.get(&claim.parent).filter(|_| !status.contains_key(&claim.id));
        parent.is_some_and(|parent| claim.relation != Relation::Repairs || *parent == Status::Falsified)
    });
    if let Some(claim) = ready.find(|claim| gate::propose(state, Actor::Plan, &claim.proposal()).is_ok()) {
        return Some(Request::new("propose".to_owned(), json!(claim.proposal())));
    }
    let commit = commits(state).find(|commit| gate::commit(state, Actor::Plan, commit).is_ok())?;
    Some(Request::new("commit".to_owned(), json!(commit)))
}

/// The commits that the plan still owes on claims that exist.
pub fn commits(state: &State) -> impl Iterator<Item = Commit> {
    let untried = state.claims.iter().filter(|claim| {
        claim.is_pinned()
            && claim.status == Status::Open
            && state.attempts_of(claim).all(|attempt| attempt.inherited)
    });
    untried.filter_map(|claim| {
        Some(Commit { claim: claim.id.clone(), evidence: Box::new(state.charter.pinned(&claim.id)?.clone()) })
    })
}
