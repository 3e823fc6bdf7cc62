//! What an operator may write in an evidence contract, and a driver may not.

use super::action::DriverKind;
use super::claim::{Claim, Kind, Relation};
use super::state::State;
use super::{search_gate, statement};
use crate::base::document::Flaw;
use crate::evidence::contract::{Evidence, OnFailure};
use crate::evidence::observation;
use crate::rules::deciders::threshold;
use crate::rules::{across_checks, planning, questions};

/// Whether a driver may close `claim` as measured: it is a side question of its own, or the operator posed it as a question.
pub fn may_be_measured(state: &State, claim: &Claim) -> bool {
    let is_the_operators = claim.relation == Relation::Root || state.charter.plan.claim(&claim.id).is_some();
    claim.relation.may_be_measured()
        && claim.kind == Kind::Scientific
        && (statement::is_a_question(&claim.statement) || !is_the_operators)
}

/// All that speaks against `evidence` on `claim`, since the operator did not write it.
pub fn flaws(
    state: &State,
    actor: DriverKind,
    claim: &Claim,
    evidence: &Evidence,
    is_well_formed: bool,
) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    if claim.is_pinned() {
        return flaws;
    }
    if state.semantics.heeds_noise() {
        flaws.extend(planning::against_thrift(evidence));
    }
    if is_well_formed && state.semantics.heeds_failures() && !search_gate::is_improved(state, &claim.id) {
        flaws.extend(pinned_only(evidence));
        flaws.extend(observation::flaws(evidence));
        flaws.extend(evidence.validate_setup(|_| false).err());
    }
    if evidence.only_measures() && actor != DriverKind::Plan && !may_be_measured(state, claim) {
        flaws.push(Flaw::new(
            "expect",
            "this evidence only measures, and so could not decide a hypothesis",
            "state what must hold in `expect`, or propose the question as a claim of its own",
        ));
    }
    if is_well_formed && evidence.rule.chooses() {
        flaws.extend(questions::against_a_driver(evidence));
        flaws.extend(foregone(&claim.statement, evidence));
    }
    if is_well_formed && evidence.rule.is_across() {
        flaws.extend(across_checks::against_a_driver(evidence));
    }
    flaws
}

fn pinned_only(evidence: &Evidence) -> impl Iterator<Item = Flaw> {
    let counts_failures = (evidence.on_failure == Some(OnFailure::Violation)).then(|| {
        Flaw::new(
            "on_failure",
            "only pinned evidence may count a crash as a violation",
            "remove `on_failure`; a check on `@exit_code` makes the exit code a value",
        )
    });
    let has_commits = evidence
        .commits
        .as_ref()
        .map(|_| Flaw::new("commits", "only pinned evidence may have `commits`", "remove it"));
    counts_failures.into_iter().chain(has_commits)
}

/// Refuses the terms of a threshold or a ranking that would settle `statement` whatever the program does.
pub fn foregone(statement: &str, evidence: &Evidence) -> Option<Flaw> {
    if threshold::is_decided_by_its_range(evidence) {
        return Some(Flaw::new(
            "ranges",
            "the search lies wholly on one side of `expect`, so any crossing that it found would give the same verdict",
            "search the statement's whole domain, with values that meet `expect` and values that fail it",
        ));
    }
    let margin = evidence.rule.margin().filter(|margin| *margin > 0.0 && !evidence.expect.is_empty())?;
    (!statement::has_number(statement, margin)).then(|| {
        Flaw::new(
            "rule.margin",
            format!("a `margin` of {margin} lets a worse value count as the best, and the statement has no such number"),
            "leave `margin` out",
        )
    })
}
