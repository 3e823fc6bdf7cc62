//! The rules that every driver's actions must pass. A refusal names the rule and the next step.

use super::action::{Actor, Commit, Finish, Propose, Withdraw};
use super::attempt::Attempt;
use super::card::Ruling;
use super::claim::{Claim, ClaimId, Kind, Relation, Status};
use super::evidence::{Evidence, Files};
use super::rule::Rule;
use super::state::State;
use super::{cases, check};
use crate::base::document::{Flaw, flaw};
use crate::base::error::{Error, Result, refuse};
use crate::base::limits::{CLAIMS, REVIEWS, STATEMENT_BYTES};
use crate::base::text::clip;

fn find<'a>(state: &'a State, id: &ClaimId) -> Result<&'a Claim> {
    state.claim(id).ok_or_else(|| {
        let ids: Vec<&str> = state.claims.iter().map(|claim| claim.id.as_str()).collect();
        Error::input(
            format!("there is no claim `{id}`"),
            format!("`propose` it, or use one of {}", clip(&ids.join(", "), 300)),
        )
    })
}

/// The open claim `id`, if `actor` may act on it.
fn open<'a>(state: &'a State, actor: Actor, id: &ClaimId) -> Result<&'a Claim> {
    let claim = find(state, id)?;
    if claim.status != Status::Open {
        let (status, next) = (claim.status, next_step(state));
        refuse!("`{id}` is {status}, and a closed claim never changes", "{next}");
    }
    if claim.is_pinned() && actor != Actor::Plan {
        refuse!(
            "the operator pinned the evidence of `{id}`, so only the plan commits on it or withdraws it",
            "work on a claim of your own, or `finish` with `give_up`"
        );
    }
    Ok(claim)
}

pub fn validate_text(key: &str, text: &str) -> Result<(), Flaw> {
    if text.trim().is_empty() {
        flaw!(key, "the {key} is empty", "write it in a sentence or two");
    }
    if text.len() > STATEMENT_BYTES {
        flaw!(
            key,
            "the {key} is longer than {STATEMENT_BYTES} bytes",
            "shorten it; long material belongs in a file"
        );
    }
    Ok(())
}

/// The kind that a proposal has under a parent of kind `parent`, whatever that parent's status.
pub fn kind_of(proposal: &Propose, parent: Kind) -> Result<Kind, Flaw> {
    let (relation, kind) = (proposal.relation, proposal.relation.kind(parent));
    validate_text("statement", &proposal.statement)?;
    if relation == Relation::Root {
        flaw!(
            "relation",
            "there is only one root",
            "use `repairs`, `refines` or `alternate` for another hypothesis"
        );
    }
    if let Some(given) = proposal.kind.filter(|given| *given != kind) {
        flaw!(
            "kind",
            "`{relation}` is for a claim of kind `{kind}` here, not `{given}`",
            "leave `kind` out, or change `relation`"
        );
    }
    if parent != Kind::Scientific && relation != Relation::Succeeds {
        flaw!(
            "relation",
            "the parent under `{relation}` must be a hypothesis",
            "use `succeeds` to follow a validation claim"
        );
    }
    Ok(kind)
}

pub fn propose(state: &State, actor: Actor, proposal: &Propose) -> Result<Kind> {
    let Propose { id, relation, statement, .. } = proposal;
    let planned = state.charter.planned(id);
    if state.claim(id).is_some() || planned.is_some() && actor != Actor::Plan {
        refuse!("the id `{id}` is taken, and no statement ever changes", "choose another id");
    }
    if actor == Actor::Plan && planned.is_none_or(|planned| planned.proposal() != *proposal) {
        refuse!("`{id}` is not in the plan", "write it in the launch contract");
    }
    if state.claims.len() >= CLAIMS {
        refuse!("a campaign holds at most {CLAIMS} claims", "decide the claims that are open, or `finish`");
    }
    let parent = find(state, &proposal.parent)?;
    let (kind, name, status) = (kind_of(proposal, parent.kind)?, &parent.id, parent.status);
    if *relation == Relation::Repairs && status != Status::Falsified {
        refuse!(
            "only a falsified claim can be repaired, and `{name}` is {status}",
            "`commit` on `{name}` first, or use `refines`"
        );
    }
    if *relation == Relation::Succeeds && status == Status::Open {
        refuse!(
            "only a closed claim can be succeeded, and `{name}` is open",
            "`commit` on `{name}`, or `withdraw` it"
        );
    }
    let stands = |claim: &&Claim| {
        claim.kind == Kind::Scientific && claim.status != Status::Withdrawn && claim.states(statement)
    };
    if let Some(twin) =
        state.claims.iter().find(stands).filter(|_| kind == Kind::Scientific && actor != Actor::Plan)
    {
        let (twin, status) = (&twin.id, twin.status);
        refuse!(
            "`{twin}` already has this statement, and is {status}",
            "state something different, or work on `{twin}`"
        );
    }
    Ok(kind)
}

pub fn withdraw(state: &State, actor: Actor, withdrawal: &Withdraw) -> Result<()> {
    if open(state, actor, &withdrawal.claim)?.relation == Relation::Root {
        refuse!("the root cannot be withdrawn", "`commit` on it, or `finish` with `give_up`");
    }
    Ok(validate_text("reason", &withdrawal.reason)?)
}

pub fn finish(state: &State, finish: &Finish) -> Result<()> {
    if state.answer().is_none() && !finish.give_up {
        let next = next_step(state);
        refuse!("the campaign is not complete", "{next}; to stop without an answer, set `give_up` to true");
    }
    Ok(validate_text("summary", &finish.summary)?)
}

/// What would bring the campaign closer to completion.
pub fn next_step(state: &State) -> String {
    if state.answer().is_some() {
        return "the campaign is complete: call `finish` with a summary".to_owned();
    }
    if state.verdict() == Status::Open {
        if state.claims.first().is_some_and(|root| reviews_are_spent(state, root)) {
            return "`root` takes no further evidence from you: `finish` with `give_up`".to_owned();
        }
        return "`commit` an evidence contract on `root`".to_owned();
    }
    match state
        .claims
        .iter()
        .rfind(|c| c.relation == Relation::Repairs && c.status == Status::Open && !c.is_pinned())
    {
        Some(repair) => format!("`commit` an evidence contract on `{}`", repair.id),
        None => "`propose` a claim that `repairs` a falsified one, then `commit` on it".to_owned(),
    }
}

/// The validation claim that keeps `hypothesis` from taking a new evidence contract.
fn blocker<'a>(state: &'a State, hypothesis: &'a Claim) -> Option<&'a Claim> {
    state.children(&hypothesis.id).filter(|claim| claim.kind != Kind::Scientific).find_map(|first| {
        let mut chain = vec![first];
        let mut next = 0;
        while let Some(claim) = chain.get(next) {
            chain.extend(state.children(&claim.id));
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

/// The attempts that bind `claim`: those on it that no review has set aside.
pub fn binding_attempts<'a>(state: &'a State, claim: &'a Claim) -> impl Iterator<Item = &'a Attempt> {
    own_attempts(state, claim).filter(|attempt| attempt.ruling() != Some(Ruling::SetAside))
}

/// The attempts on `claim`, and on any withdrawn hypothesis with its statement.
fn own_attempts<'a>(state: &'a State, claim: &'a Claim) -> impl Iterator<Item = &'a Attempt> {
    let twin = |other: &Claim| {
        claim.kind == Kind::Scientific && other.kind == claim.kind && other.states(&claim.statement)
    };
    let claims =
        state.claims.iter().filter(move |other| !claim.is_pinned() && (other.id == claim.id || twin(other)));
    claims.flat_map(|claim| state.attempts_of(claim))
}

fn reviews_are_spent(state: &State, claim: &Claim) -> bool {
    own_attempts(state, claim).filter(|attempt| attempt.card.is_some()).count() >= REVIEWS
}
/// Checks a commit, all but the files that it seals.
pub fn commit<'a>(state: &'a State, actor: Actor, commit: &Commit) -> Result<&'a Claim> {
    let (claim, id, evidence) = (open(state, actor, &commit.claim)?, &commit.claim, &*commit.evidence);
    if actor == Actor::Plan && state.charter.pinned(id) != Some(evidence) {
        refuse!("this is not the evidence that the plan pins for `{id}`", "write it in the launch contract");
    }
    evidence.validate()?;
    if let Some(blocker) = blocker(state, claim).filter(|_| claim.kind == Kind::Scientific) {
        let (name, status) = (&blocker.id, blocker.status);
        if status == Status::Open {
            refuse!(
                "`{id}` takes no evidence while its validation claim `{name}` is open",
                "`commit` on `{name}` first"
            );
        }
        refuse!(
            "`{id}` takes no evidence while its validation claim `{name}` is {status} and has no supported successor",
            "mend the method, `propose` a claim that `succeeds` `{name}`, and `commit` on that"
        );
    }
    if matches!(evidence.rule, Rule::Count { .. }) && !claim.is_pinned() {
        refuse!(
            "the rule `count` is for pinned claims, since it could be tried until it passes",
            "use the rule `rate`"
        );
    }
    evidence.rule.can_decide(evidence, state.next_level())?;
    if reviews_are_spent(state, claim) {
        refuse!(
            "`{id}` has had its {REVIEWS} reviews, so no further verdict on it could stand",
            "work on another claim, or `finish` with `give_up`"
        );
    }
    for earlier in binding_attempts(state, claim).filter(|attempt| attempt.tally.any_valid) {
        keeps_checks(earlier, evidence)?;
    }
    Ok(claim)
}

fn keeps_checks(earlier: &Attempt, evidence: &Evidence) -> Result<()> {
    let (id, number, fixed) = (&earlier.claim, earlier.number, &earlier.evidence);
    for (key, fixed, checks) in
        [("given", &fixed.given, &evidence.given), ("expect", &fixed.expect, &evidence.expect)]
    {
        if !(fixed.iter().all(|check| checks.contains(check))
            && checks.iter().all(|check| fixed.contains(check)))
        {
            let fixed = if fixed.is_empty() { "nothing".to_owned() } else { check::describe(fixed) };
            refuse!(
                "attempt {number} on `{id}` fixed `{key}` as {fixed}, and a check never changes once a trial is valid",
                "keep the checks and mend the program, or `propose` a different claim"
            );
        }
    }
    if !fixed.rule.same_test(evidence.rule) {
        let rule = fixed.rule;
        refuse!(
            "attempt {number} on `{id}` fixed the rule as {rule}",
            "keep that rule; only its number of trials may change"
        );
    }
    if fixed.rule.draws().is_some() && (&fixed.cases, &fixed.ranges) != (&evidence.cases, &evidence.ranges) {
        refuse!(
            "attempt {number} on `{id}` fixed the cases that are drawn from, and others would make it another rate or mean",
            "keep its `cases` and `ranges`, or `propose` a different claim"
        );
    }
    let narrowed = fixed
        .ranges
        .iter()
        .any(|(name, range)| evidence.ranges.get(name).is_none_or(|now| !now.contains(*range)));
    if narrowed
        || fixed.rule.draws().is_none()
            && evidence.planned() - evidence.enumerated() < fixed.planned() - fixed.enumerated()
    {
        let domain = super::ranges::describe(&fixed.ranges);
        refuse!(
            "attempt {number} on `{id}` searched {domain}, and a search never shrinks",
            "keep those ranges and at least as many samples"
        );
    }
    if let Some(case) = evidence.cases.missing_from(&fixed.cases).next() {
        let case = cases::describe(&case);
        refuse!(
            "attempt {number} on `{id}` ran {case}, and a case is never dropped",
            "keep every earlier case; you may add more"
        );
    }
    Ok(())
}

/// Checks what a commit seals: a repair of a pinned claim must run the operator's program.
pub fn seal(state: &State, claim: &Claim, evidence: &Evidence, files: &Files) -> Result<()> {
    let original =
        state.repair_chain(claim).find_map(|claim| Some((&claim.id, state.charter.pinned(&claim.id)?)));
    match original {
        Some((id, pinned))
            if !files.is_empty()
                || evidence.method() != pinned.method()
                || evidence.output != pinned.output =>
        {
            let command = serde_json::Value::from(pinned.command.clone());
            refuse!(
                "a repair of the pinned claim `{id}` keeps its command, its result file and its sealed files",
                "use the command {command} with no `files`, keep any `setup`, `capability` and `output`, and change only the cases and the checks"
            )
        }
        _ => Ok(()),
    }
}
