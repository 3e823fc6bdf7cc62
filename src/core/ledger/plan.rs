//! The plan: what the operator wrote, as actions. It is a function of the state, so it needs no memory.

use serde_json::json;

use super::action::{Commit, DriverKind, Request};
use super::claim::{Claim, ClaimId, Status};
use super::refusal::Refusal;
use super::state::State;
use super::{gate, known, twins};
use crate::rules::planning;

/// The next claim that the plan can propose. It proposes all that it can before it commits.
fn next_proposal(state: &State) -> Option<Request> {
    let planned = state.index.proposable.iter().filter_map(|at| state.charter.plan.claims().get(*at));
    let proposal = planned
        .map(|claim| claim.proposal())
        .find(|proposal| gate::propose(state, DriverKind::Plan, proposal).is_ok())?;
    Some(Request::new("propose".to_owned(), json!(proposal)))
}

fn owed(state: &State) -> impl Iterator<Item = &ClaimId> {
    let ids = state.index.owed.iter().filter_map(|rank| state.charter.plan.order.commits.get(*rank));
    ids.filter(|id| state.is_owed(id))
}

fn admit(state: &State, id: &ClaimId) -> Result<(), Refusal> {
    let evidence = state.charter.plan.pinned(id).ok_or_else(|| Refusal::NotPlanned(id.clone()))?;
    gate::commit(state, DriverKind::Plan, id, evidence).map(drop)
}

/// The next commit that the plan can make, beside any attempts in flight.
///
/// A statistical attempt takes the next level of `alpha`. So it waits while one that is earlier in the
/// plan's order may still come, and gets the same level however the attempts overlap.
fn next_commit(state: &State) -> Option<Request> {
    let plan = &state.charter.plan;
    let mut levels_are_held = false;
    for id in owed(state) {
        let evidence = plan.pinned(id)?;
        let spends_alpha = planning::plans_alpha(evidence);
        if spends_alpha && levels_are_held || admit(state, id).is_err() {
            continue;
        }
        let mut earlier = plan.statistical.iter().take_while(|earlier| *earlier != id);
        if spends_alpha && !state.pending.is_empty() && earlier.any(|earlier| may_still_come(state, earlier))
        {
            levels_are_held = true;
            continue;
        }
        if !state.pending.is_empty() && (awaits_a_twin(state, id) || awaits_violations(state, id)) {
            continue;
        }
        return commit_on(state, id);
    }
    None
}

fn commit_on(state: &State, id: &ClaimId) -> Option<Request> {
    let evidence = Box::new(state.charter.plan.pinned(id)?.clone());
    let commit = Commit { claim: id.clone(), evidence, background: false, dry_run: false };
    Some(Request::new("commit".to_owned(), json!(commit)))
}

/// The commit that begins the final test of an improvement campaign, if that is owed.
pub fn final_test(state: &State) -> Option<Request> {
    (state.owes_final_test() && !state.is_racing()).then(|| commit_on(state, &ClaimId::root())).flatten()
}

/// The plan's next action, which may begin beside attempts in flight.
pub fn next(state: &State) -> Option<Request> {
    let final_case_check =
        || state.owes_final_case_check().then(|| commit_on(state, &ClaimId::root())).flatten();
    next_proposal(state).or_else(|| next_commit(state)).or_else(final_case_check)
}

/// Why the gate holds back a commit that the plan still owes.
pub fn blocked(state: &State) -> Option<Refusal> {
    owed(state).find_map(|id| admit(state, id).err())
}

/// Whether a claim that is earlier in the plan's order has yet to begin, and would run some of the same trials.
fn awaits_a_twin(state: &State, id: &ClaimId) -> bool {
    let plan = &state.charter.plan;
    let are_all_proposed = state.index.planned_claims == plan.claims().len();
    let earlier: Box<dyn Iterator<Item = &ClaimId>> =
        if are_all_proposed { Box::new(owed(state)) } else { Box::new(plan.order.commits.iter()) };
    let is_twin = |earlier: &ClaimId| {
        plan.pinned(earlier).zip(plan.pinned(id)).is_some_and(|(a, b)| !twins::shared_trials(a, b).is_empty())
    };
    earlier
        .take_while(|earlier| *earlier != id)
        .any(|earlier| may_still_come(state, earlier) && is_twin(earlier))
}

/// Whether a claim that is earlier in the plan's order may yet record a violation that the search on `id` must try.
fn awaits_violations(state: &State, id: &ClaimId) -> bool {
    let plan = &state.charter.plan;
    let Some(own) = plan.pinned(id).filter(|own| !own.ranges.is_empty()) else { return false };
    let is_unfinished = |earlier: &ClaimId| {
        state.claim(earlier).is_some_and(|claim| state.is_being_tested(claim))
            || may_still_come(state, earlier)
    };
    let mut earlier = plan.order.commits.iter().take_while(|earlier| *earlier != id);
    earlier.any(|earlier| {
        plan.pinned(earlier).is_some_and(|other| known::may_inform(other, own)) && is_unfinished(earlier)
    })
}

/// How many trials the plan's claims other than `id` may yet need, beside any probes.
pub fn trials_to_come(state: &State, id: &ClaimId) -> u64 {
    let plan = &state.charter.plan;
    let needed = |other: &ClaimId| {
        let latest = state.claim(other).and_then(|claim| state.attempts_of(claim).next_back());
        match latest.filter(|attempt| !attempt.inherited || !state.is_owed(other)) {
            Some(attempt) if attempt.finding.is_some() || attempt.lender.is_some() => 0,
            Some(attempt) => attempt.rule.planned.saturating_sub(attempt.cases().total()),
            None => {
                let evidence =
                    plan.pinned(other).filter(|own| own.trials_of.is_none() && may_still_come(state, other));
                evidence.map_or(0, |own| own.guard_count() + own.planned() + 1)
            }
        }
    };
    plan.order.commits.iter().filter(|other| *other != id).map(needed).sum()
}

/// Whether the plan may yet bring a verdict on `claim`.
fn is_expected(state: &State, claim: &Claim) -> bool {
    state.is_owed(&claim.id)
        || state.attempts_of(claim).any(|attempt| state.pending.contains_key(&attempt.action))
}

fn awaits_its_parts(state: &State, claim: &Claim) -> bool {
    claim.status == Status::Open && state.charter.plan.parts(&claim.id).next().is_some()
}

/// Whether the plan may yet commit on `id`. In doubt, it may.
fn may_still_come(state: &State, id: &ClaimId) -> bool {
    if state.claim(id).is_none() {
        let plan = &state.charter.plan;
        let ancestors = std::iter::successors(Some(id), |id| Some(&plan.claim(id)?.parent));
        let nearest = ancestors.take(plan.claims().len() + 1).find_map(|id| state.claim(id));
        return nearest
            .is_some_and(|ancestor| is_expected(state, ancestor) || awaits_its_parts(state, ancestor));
    }
    state.is_owed(id)
        && match admit(state, id) {
            Ok(()) | Err(Refusal::InFlight(_)) => true,
            Err(Refusal::Unvalidated { blocker, .. }) => {
                state.claim(&blocker).is_some_and(|blocker| is_expected(state, blocker))
            }
            Err(Refusal::SourceUndecided(source)) => {
                state.claim(&source).is_some_and(|source| state.is_being_tested(source))
                    || may_still_come(state, &source)
            }
            Err(_) => false,
        }
}
