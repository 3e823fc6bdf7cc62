//! The rules that every driver's actions must pass.

use super::action::{DriverKind, Finish, Propose, Withdraw};
use super::attempt::Attempt;
use super::card::Ruling;
use super::claim::{Claim, ClaimId, Kind, Relation, Status};
use super::proposal::{kind_of, validate_text};
use super::refusal::{Fixed, Refusal};
use super::state::State;
use crate::base::limits::{CLAIMS, REVIEWS};
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::rule::RuleSpec;
use crate::rules::planning;

fn find<'a>(state: &'a State, id: &ClaimId) -> Result<&'a Claim, Refusal> {
    state.claim(id).ok_or_else(|| Refusal::NoSuchClaim(id.clone()))
}

/// The open claim `id`, if `actor` may act on it.
fn open<'a>(state: &'a State, actor: DriverKind, id: &ClaimId) -> Result<&'a Claim, Refusal> {
    let claim = find(state, id)?;
    if claim.status != Status::Open {
        return Err(Refusal::Closed(id.clone(), claim.status));
    }
    if claim.is_pinned() && actor != DriverKind::Plan {
        return Err(Refusal::Pinned(id.clone()));
    }
    let is_in_flight = |twin: &&Claim| {
        state.attempts_of(twin).next_back().is_some_and(|attempt| state.pending.contains_key(&attempt.action))
    };
    match state.stating(&claim.statement).find(is_in_flight) {
        Some(twin) => Err(Refusal::InFlight(twin.id.clone())),
        None => Ok(claim),
    }
}

pub fn propose(state: &State, actor: DriverKind, proposal: &Propose) -> Result<Kind, Refusal> {
    let Propose { id, relation, statement, .. } = proposal;
    let planned = state.charter.plan.claim(id);
    if state.claim(id).is_some() || planned.is_some() && actor != DriverKind::Plan {
        return Err(Refusal::IdTaken(id.clone()));
    }
    if actor == DriverKind::Plan && planned.is_none_or(|planned| planned.proposal() != *proposal) {
        return Err(Refusal::NotPlanned(id.clone()));
    }
    if state.claims.len() >= CLAIMS {
        return Err(Refusal::TooManyClaims);
    }
    let parent = find(state, &proposal.parent)?;
    let kind = kind_of(proposal, parent.kind)?;
    if *relation == Relation::Repairs && parent.status != Status::Falsified {
        return Err(Refusal::ParentNotFalsified(parent.id.clone(), parent.status));
    }
    if *relation == Relation::Succeeds && parent.status == Status::Open {
        return Err(Refusal::ParentOpen(parent.id.clone()));
    }
    let stands = |claim: &&Claim| claim.kind == Kind::Scientific && claim.status != Status::Withdrawn;
    if kind == Kind::Scientific
        && actor != DriverKind::Plan
        && let Some(twin) = state.stating(statement).find(stands)
    {
        return Err(Refusal::Restated(twin.id.clone(), twin.status));
    }
    Ok(kind)
}

pub fn withdraw(state: &State, actor: DriverKind, withdrawal: &Withdraw) -> Result<(), Refusal> {
    if open(state, actor, &withdrawal.claim)?.relation == Relation::Root {
        return Err(Refusal::RootWithdrawn);
    }
    Ok(validate_text("reason", &withdrawal.reason)?)
}

pub fn finish(state: &State, finish: &Finish) -> Result<(), Refusal> {
    if state.answer().is_none() && !finish.give_up {
        return Err(Refusal::NotComplete);
    }
    Ok(validate_text("summary", &finish.summary)?)
}

/// The validation claim that keeps `hypothesis` from taking a new evidence contract.
fn blocker<'a>(state: &'a State, hypothesis: &'a Claim) -> Option<&'a Claim> {
    state.validations(&hypothesis.id).find_map(|first| {
        let mut chain = vec![first];
        let mut next = 0;
        while let Some(claim) = chain.get(next) {
            chain.extend(state.validations(&claim.id));
            next += 1;
        }
        let failed = |claim: &Claim| claim.status != Status::Supported && !claim.attempts.is_empty();
        let mended = |claim: &Claim| {
            let follows = |later: &&Claim| {
                std::iter::successors(Some(*later), |c| state.claim(c.parent.as_ref()?))
                    .any(|c| c.id == claim.id)
            };
            chain.iter().any(|later| later.status == Status::Supported && follows(later))
        };
        let open = chain.iter().find(|claim| claim.status == Status::Open);
        open.or_else(|| chain.iter().rfind(|claim| failed(claim) && !mended(claim))).copied()
    })
}

/// The attempts on `claim`, and on any withdrawn hypothesis with its statement, each with its position.
fn own_attempts<'a>(state: &'a State, claim: &'a Claim) -> impl Iterator<Item = (usize, &'a Attempt)> {
    let binds = move |other: &&Claim| {
        other.id == claim.id || claim.kind == Kind::Scientific && other.kind == claim.kind
    };
    let claims = (!claim.is_pinned()).then(|| state.stating(&claim.statement).filter(binds));
    let positions = claims.into_iter().flatten().flat_map(|claim| &claim.attempts);
    positions.filter_map(|at| Some((*at, state.attempts.get(*at)?)))
}

/// The attempts that bind `claim`: those on it that no review has set aside.
pub fn binding_attempts<'a>(
    state: &'a State,
    claim: &'a Claim,
) -> impl Iterator<Item = (usize, &'a Attempt)> {
    own_attempts(state, claim).filter(|(_, attempt)| attempt.ruling() != Some(Ruling::SetAside))
}

pub fn reviews_are_spent(state: &State, claim: &Claim) -> bool {
    own_attempts(state, claim).filter(|(_, attempt)| attempt.card.is_some()).count() >= REVIEWS
}

/// Checks a commit, all but the files that it seals.
pub fn commit<'a>(
    state: &'a State,
    actor: DriverKind,
    id: &ClaimId,
    evidence: &Evidence,
) -> Result<&'a Claim, Refusal> {
    let claim = open(state, actor, id)?;
    if actor == DriverKind::Plan && state.charter.plan.pinned(id) != Some(evidence) {
        return Err(Refusal::NotPlanned(id.clone()));
    }
    planning::validate(evidence)?;
    if claim.kind == Kind::Scientific
        && let Some(blocker) = blocker(state, claim)
    {
        return Err(Refusal::Unvalidated {
            claim: id.clone(),
            blocker: blocker.id.clone(),
            status: blocker.status,
        });
    }
    if matches!(evidence.rule, RuleSpec::Count { .. }) && !claim.is_pinned() {
        return Err(Refusal::CountNotPinned);
    }
    planning::can_decide(evidence, state.next_level())?;
    if reviews_are_spent(state, claim) {
        return Err(Refusal::ReviewsSpent(id.clone()));
    }
    for (attempt, earlier) in binding_attempts(state, claim).filter(|(_, earlier)| earlier.tally().any_valid)
    {
        if let Some(fixed) = first_change(&earlier.evidence, evidence) {
            return Err(Refusal::Changed { attempt, fixed });
        }
    }
    Ok(claim)
}

/// What `new` changes of the things that a valid trial under `old` has fixed.
fn first_change(old: &Evidence, new: &Evidence) -> Option<Fixed> {
    let differ = |old: &[Check], new: &[Check]| {
        old.iter().any(|check| !new.contains(check)) || new.iter().any(|check| !old.contains(check))
    };
    let samples = |evidence: &Evidence| evidence.planned() - evidence.enumerated();
    let is_narrowed =
        old.ranges.iter().any(|(name, range)| new.ranges.get(name).is_none_or(|now| !now.contains(*range)));
    let draws = old.rule.draws().is_some();
    if differ(&old.given, &new.given) {
        Some(Fixed::Given)
    } else if differ(&old.expect, &new.expect) {
        Some(Fixed::Expect)
    } else if !old.rule.same_test(new.rule) {
        Some(Fixed::Rule)
    } else if draws && (old.cases != new.cases || old.ranges != new.ranges) {
        Some(Fixed::Population)
    } else if is_narrowed || !draws && samples(new) < samples(old) {
        Some(Fixed::Search)
    } else {
        new.cases.missing_from(&old.cases).next().map(Fixed::Case)
    }
}

/// Checks what a commit seals: a repair of a pinned claim must run the operator's program.
pub fn seal(state: &State, claim: &Claim, evidence: &Evidence, files: &Files) -> Result<(), Refusal> {
    let original =
        state.repair_chain(claim).find_map(|claim| Some((&claim.id, state.charter.plan.pinned(&claim.id)?)));
    match original {
        Some((id, pinned))
            if !files.is_empty()
                || evidence.method() != pinned.method()
                || (&evidence.output, &evidence.patterns) != (&pinned.output, &pinned.patterns) =>
        {
            Err(Refusal::OtherProgram(id.clone()))
        }
        _ => Ok(()),
    }
}
