//! The rules that every driver's actions must pass.

use super::action::{Action, DriverKind, Finish, Propose, Withdraw};
use super::approval::Fate;
use super::attempt::Attempt;
use super::claim::{Claim, ClaimId, Kind, Relation, Status};
use super::comparison::{changes, check_alike, measure_alike};
use super::driver_guards;
use super::job::JobNumber;
use super::levels::FREE_CORRECTIONS;
use super::proposal::{kind_of, validate_text};
use super::refusal::{Refusal, SearchRefusal, first};
use super::search_gate::{self, RaceEntry};
use super::state::State;
use crate::base::digest::Digest;
use crate::base::document::Flaw;
use crate::base::limits::{BACKGROUND_JOBS, CLAIMS, NOTE_BYTES, REVIEWS, TRIALS};
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::race::RaceStage;
use crate::rules::{planning, quantities};

pub fn find<'a>(state: &'a State, id: &ClaimId) -> Result<&'a Claim, Refusal> {
    state.claim(id).ok_or_else(|| Refusal::NoSuchClaim(id.clone()))
}

/// The open claim `id`, if `actor` may act on it.
fn open<'a>(state: &'a State, actor: DriverKind, id: &ClaimId) -> Result<&'a Claim, Refusal> {
    let claim = find(state, id)?;
    if claim.status != Status::Open {
        return Err(Refusal::Closed(id.clone(), claim.status));
    }
    if search_gate::is_improved(state, id) && actor != DriverKind::Plan {
        return Err(Refusal::Search(SearchRefusal::Root));
    }
    if claim.is_pinned() && actor != DriverKind::Plan {
        return Err(Refusal::Pinned(id.clone()));
    }
    if state.charter.plan.parts(id).next().is_some() {
        return Err(Refusal::DecidedByParts(id.clone()));
    }
    at_rest(state, claim).map(|()| claim)
}

/// Refuses a claim on whose statement an attempt is in flight, or an answer is awaited.
pub fn at_rest(state: &State, claim: &Claim) -> Result<(), Refusal> {
    for twin in state.stating(&claim.statement) {
        if state.is_being_tested(twin) {
            return Err(Refusal::InFlight(twin.id.clone()));
        }
        if state.approvals.iter().any(|request| request.claim == twin.id) {
            return Err(Refusal::AwaitsApproval(twin.id.clone()));
        }
    }
    Ok(())
}

pub fn propose(state: &State, actor: DriverKind, proposal: &Propose) -> Result<Kind, Refusal> {
    first(against_proposal(state, actor, proposal))?;
    Ok(proposal.relation.kind(find(state, &proposal.parent)?.kind))
}

/// Every reason to refuse a proposal.
pub fn against_proposal(state: &State, actor: DriverKind, proposal: &Propose) -> Vec<Refusal> {
    let Propose { id, relation, statement, .. } = proposal;
    let planned = state.charter.plan.claim(id);
    let mut refusals = Vec::new();
    if state.claim(id).is_some() || planned.is_some() && actor != DriverKind::Plan {
        refusals.push(Refusal::IdTaken(id.clone()));
    }
    if actor == DriverKind::Plan && planned.is_none_or(|planned| planned.proposal() != *proposal) {
        refusals.push(Refusal::NotPlanned(id.clone()));
    }
    if state.claims.len() >= CLAIMS {
        refusals.push(Refusal::TooManyClaims);
    }
    let parent = state.claim(&proposal.parent);
    if parent.is_none() {
        refusals.push(Refusal::NoSuchClaim(proposal.parent.clone()));
    }
    let parent_kind = parent.map_or(Kind::Scientific, |parent| parent.kind);
    refusals.extend(kind_of(proposal, parent_kind).err().map(Refusal::from));
    refusals.extend(parent.and_then(|parent| against_parent(*relation, parent)));
    let stands = |claim: &&Claim| claim.kind == Kind::Scientific && claim.status != Status::Withdrawn;
    if relation.kind(parent_kind) == Kind::Scientific
        && actor != DriverKind::Plan
        && let Some(twin) = state.stating(statement).find(stands)
    {
        refusals.push(Refusal::Restated(twin.id.clone(), twin.status));
    }
    refusals
}

fn against_parent(relation: Relation, parent: &Claim) -> Option<Refusal> {
    match (relation, parent.status) {
        (Relation::Repairs, Status::Falsified) => None,
        (Relation::Repairs, status) => Some(Refusal::ParentNotFalsified(parent.id.clone(), status)),
        (Relation::Succeeds, Status::Open) => Some(Refusal::ParentOpen(parent.id.clone())),
        _ => None,
    }
}

pub fn withdraw(state: &State, actor: DriverKind, withdrawal: &Withdraw) -> Result<(), Refusal> {
    if open(state, actor, &withdrawal.claim)?.relation == Relation::Root {
        return Err(Refusal::RootWithdrawn);
    }
    if state.charter.plan.wholes(&withdrawal.claim).next().is_some() {
        return Err(Refusal::PlannedPart(withdrawal.claim.clone()));
    }
    Ok(validate_text("reason", &withdrawal.reason)?)
}

pub fn finish(state: &State, finish: &Finish) -> Result<(), Refusal> {
    // Leaving would be a way to stop an attempt, and have none of its trials count.
    if let Some((job, _)) = state.jobs().find(|(_, pending)| pending.attempt.is_some()) {
        return Err(Refusal::JobRuns(job.number));
    }
    if let Some(request) = state.approvals.front() {
        return Err(Refusal::AwaitsApproval(request.claim.clone()));
    }
    if state.answer().is_none() && !finish.give_up && !state.has_start() {
        return Err(Refusal::NotComplete);
    }
    finish.candidate.map_or(Ok(()), |number| search_gate::finalist(state, number))?;
    Ok(validate_text("summary", &finish.summary)?)
}

/// Checks the action that begins `stage` of an improvement campaign, and returns what it enters.
pub fn entry(
    state: &State,
    actor: DriverKind,
    action: &Action,
    stage: RaceStage,
    finalist: Option<usize>,
) -> Result<RaceEntry, Refusal> {
    match action {
        Action::Finish(words) => finish(state, words)?,
        Action::Submit(submit) if submit.background => background(state)?,
        Action::Commit(asked) if stage == RaceStage::Start => {
            commit(state, actor, &asked.claim, &asked.evidence).map(drop)?
        }
        _ => {}
    }
    search_gate::entry(state, actor, action, stage, finalist)
}

pub fn note(text: &str) -> Result<(), Refusal> {
    if text.len() > NOTE_BYTES {
        let cause = format!("a note holds at most {NOTE_BYTES} bytes");
        return Err(Flaw::new("text", cause, "shorten it, or `write` a file and note its name").into());
    }
    Ok(validate_text("text", text)?)
}

pub fn background(state: &State) -> Result<(), Refusal> {
    if state.jobs().count() >= BACKGROUND_JOBS { Err(Refusal::TooManyJobs) } else { Ok(()) }
}

pub fn stop(state: &State, number: JobNumber) -> Result<(), Refusal> {
    let (_, pending) = state.job(number).ok_or(Refusal::NoSuchJob(number))?;
    match state.attempt(pending.id) {
        Some(attempt) if !attempt.has_planned_trials_left() => Err(Refusal::TooLateToStop(number)),
        _ => Ok(()),
    }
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
        let failed = |claim: &Claim| {
            claim.status != Status::Supported
                && state.attempts_of(claim).any(|tried| tried.fate != Some(Fate::Retracted))
        };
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
pub fn own_attempts<'a>(state: &'a State, claim: &'a Claim) -> impl Iterator<Item = (usize, &'a Attempt)> {
    let binds = move |other: &&Claim| {
        other.id == claim.id || claim.kind == Kind::Scientific && other.kind == claim.kind
    };
    let is_the_operators = claim.is_pinned() || search_gate::is_improved(state, &claim.id);
    let claims = (!is_the_operators).then(|| state.stating(&claim.statement).filter(binds));
    let positions = claims.into_iter().flatten().flat_map(|claim| &claim.attempts);
    positions.filter_map(|at| Some((*at, state.attempts.get(*at)?)))
}

/// The attempts that bind `claim`: those on it that are not set aside.
pub fn binding_attempts<'a>(
    state: &'a State,
    claim: &'a Claim,
) -> impl Iterator<Item = (usize, &'a Attempt)> {
    own_attempts(state, claim).filter(|(_, attempt)| !attempt.is_set_aside())
}

pub fn reviews_are_spent(state: &State, claim: &Claim) -> bool {
    let counts =
        |(_, attempt): &(usize, &Attempt)| attempt.card.is_some() && attempt.fate != Some(Fate::Retracted);
    own_attempts(state, claim).filter(counts).count() >= REVIEWS
}

/// The `attempts` with a valid trial, each with whether it is among the slips whose correction is free.
fn with_valid_trials<'a>(
    attempts: impl Iterator<Item = (usize, &'a Attempt)>,
) -> impl Iterator<Item = (usize, &'a Attempt, bool)> {
    let mut slips = 0;
    attempts.filter(|(_, attempt)| attempt.tally().any_valid).map(move |(position, attempt)| {
        slips += usize::from(attempt.is_a_slip());
        (position, attempt, attempt.is_a_slip() && slips <= FREE_CORRECTIONS)
    })
}

/// The attempts on `claim` whose checks and cases `evidence` must keep.
pub fn fixing_attempts<'a>(
    state: &'a State,
    claim: &'a Claim,
    evidence: &'a Evidence,
) -> impl Iterator<Item = (usize, &'a Attempt)> {
    with_valid_trials(binding_attempts(state, claim))
        .filter(|(_, earlier, is_free)| !is_free || check_alike(&earlier.evidence, evidence))
        .map(|(position, earlier, _)| (position, earlier))
}

/// How many more attempts under `across` a driver has on `claim`. One in which nothing ran properly is not counted.
pub fn sweeps_left(state: &State, claim: &Claim) -> usize {
    let counts = |(_, attempt): &(usize, &Attempt)| {
        attempt.evidence.rule.is_across()
            && (attempt.tally().any_valid && !attempt.is_a_slip() || attempt.is_stopped)
            && attempt.fate != Some(Fate::Retracted)
    };
    quantities::DRIVERS_ATTEMPTS.saturating_sub(own_attempts(state, claim).filter(counts).count())
}

/// The position of the attempt whose trials `evidence` judges, if it names one.
pub fn source(state: &State, evidence: &Evidence) -> Result<Option<usize>, Refusal> {
    let Some(named) = &evidence.trials_of else { return Ok(None) };
    let id = ClaimId::try_from(named.claim().to_owned()).map_err(|_| Refusal::TrialsOfNotPinned)?;
    let claim = state.claim(&id).filter(|claim| !state.is_owed(&id) && !state.is_being_tested(claim));
    let position = claim.and_then(|claim| claim.attempts.last().copied());
    position.map(Some).ok_or(Refusal::SourceUndecided(id))
}

/// Checks a commit, all but the files that it seals.
pub fn commit<'a>(
    state: &'a State,
    actor: DriverKind,
    id: &ClaimId,
    evidence: &Evidence,
) -> Result<&'a Claim, Refusal> {
    // The plan asks often about claims that are not ready, and these answers are the quick ones.
    let claim = open(state, actor, id)?;
    source(state, evidence)?;
    first(against_commit(state, actor, id, evidence)).map(|()| claim)
}

/// Every reason to refuse a commit, but for the files that it seals.
pub fn against_commit(state: &State, actor: DriverKind, id: &ClaimId, evidence: &Evidence) -> Vec<Refusal> {
    let mut refusals = Vec::from_iter(open(state, actor, id).err());
    if actor == DriverKind::Plan && state.charter.plan.pinned(id) != Some(evidence) {
        refusals.push(Refusal::NotPlanned(id.clone()));
    }
    if evidence.trials_of.is_some() && actor != DriverKind::Plan {
        return [refusals, vec![Refusal::TrialsOfNotPinned]].concat();
    }
    refusals.extend(source(state, evidence).err());
    // The evidence under `[improve]` needs that table in order to be whole, and was checked with it at the launch.
    let mut flaws = if search_gate::is_improved(state, id) { Vec::new() } else { planning::flaws(evidence) };
    if actor != DriverKind::Plan && evidence.is_a_sweep() {
        flaws.splice(..0, evidence.require_a_check().err());
    }
    let is_well_formed = flaws.is_empty();
    refusals.extend(flaws.into_iter().map(Refusal::from));
    let Some(claim) = state.claim(id) else { return refusals };
    let repaired = claim.parent.as_ref().filter(|_| claim.relation == Relation::Repairs);
    refusals.extend(repaired.and_then(|id| against_parent(claim.relation, state.claim(id)?)));
    let wholes = state.charter.plan.wholes(id).filter_map(|whole| state.claim(whole));
    if claim.kind == Kind::Scientific
        && let Some(blocker) = std::iter::once(claim).chain(wholes).find_map(|claim| blocker(state, claim))
    {
        refusals.push(Refusal::Unvalidated {
            claim: id.clone(),
            blocker: blocker.id.clone(),
            status: blocker.status,
        });
    }
    if evidence.rule.is_pinned_only() && !claim.is_pinned() {
        refusals.push(Refusal::CountNotPinned);
    }
    let lacks = driver_guards::flaws(state, actor, claim, evidence, is_well_formed);
    refusals.extend(lacks.into_iter().map(Refusal::from));
    if is_well_formed {
        refusals.extend(planning::can_decide(evidence, state.next_level()).err().map(Refusal::from));
    }
    if evidence.rule.is_across() && !claim.is_pinned() && sweeps_left(state, claim) == 0 {
        refusals.push(Refusal::SweepsSpent(id.clone()));
    }
    if reviews_are_spent(state, claim) {
        refusals.push(Refusal::ReviewsSpent(id.clone()));
    }
    // Cases are compared one by one, so their number must be within its limit.
    let is_comparable = evidence.cases.count() <= TRIALS;
    let mut fixing = fixing_attempts(state, claim, evidence).filter(|_| is_comparable);
    let changed = fixing.find_map(|(attempt, earlier)| {
        let changes = changes(&earlier.evidence, evidence);
        (!changes.is_empty())
            .then(|| changes.into_iter().map(move |fixed| Refusal::Changed { attempt, fixed }))
    });
    refusals.extend(changed.into_iter().flatten());
    refusals
}

/// Whether an earlier attempt rules out that `program` supports `claim`.
pub fn is_contradicted(state: &State, claim: &Claim, program: Digest) -> bool {
    binding_attempts(state, claim)
        .any(|(_, earlier)| earlier.rule.contradicts(&earlier.evidence, earlier.program == program))
}

/// Checks what a commit seals: a repair of a pinned claim must run the operator's program.
pub fn seal(state: &State, claim: &Claim, evidence: &Evidence, files: &Files) -> Result<(), Refusal> {
    let original =
        state.repair_chain(claim).find_map(|claim| Some((&claim.id, state.charter.plan.pinned(&claim.id)?)));
    match original {
        Some((id, pinned)) if *files != state.charter.editable || !measure_alike(pinned, evidence) => {
            Err(Refusal::OtherProgram(id.clone()))
        }
        _ => Ok(()),
    }
}
