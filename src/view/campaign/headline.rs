//! The answer in a line, and what a reader must know beside it.

use super::gain;
use crate::base::text::measurement;
use crate::ledger::approval::Matter;
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{Claim, Status};
use crate::ledger::state::State;
use crate::view::words::approval::{self, RetractionView};
use crate::view::words::value;

/// The value that the root's rule has sought and found.
pub fn found(state: &State) -> Option<String> {
    let root = state.claims.first().filter(|root| root.status != Status::Open)?;
    let Attempt { evidence, finding, .. } = state.attempts_of(root).next_back()?;
    let (name, value) =
        finding.as_ref()?.answers.first().filter(|_| evidence.rule.by().is_empty())?.iter().next()?;
    let rounded =
        value.0.as_f64().filter(|_| value.0.is_f64()).map(|own| format!("{name}={}", measurement(own)));
    Some(rounded.unwrap_or_else(|| value::named(evidence, name, value)))
}

/// The answer in a line: "root falsified (pinned) · repair supported".
pub fn headline(state: &State) -> String {
    headline_with(state, found(state).into_iter().chain(gain::headline(state)))
}

/// The same with other words for what was `found`.
pub fn headline_with(state: &State, found: impl IntoIterator<Item = String>) -> String {
    let grade = state.claims.first().filter(|root| root.status != Status::Open).and_then(|root| root.grade);
    let mut line = format!("root {}", state.verdict());
    line.extend(grade.map(|grade| format!(" ({grade})")));
    if let Some(repair) = state.answer().and_then(|answer| answer.repair) {
        let weakest = state.repair_chain(repair).filter_map(|claim| claim.grade).min();
        line.push_str(" · repair supported");
        line.extend(weakest.filter(|_| weakest != grade).map(|grade| format!(" ({grade})")));
    }
    line.extend(found.into_iter().chain(reservations(state)).map(|mark| format!(" · {mark}")));
    line
}

/// What a reader must know beside the answer.
pub fn reservations(state: &State) -> Vec<String> {
    let last = state.answer().and_then(|answer| answer.repair).or(state.claims.first());
    let chain = last.into_iter().flat_map(|claim| state.repair_chain(claim));
    let chain: Vec<&Claim> = chain.collect();
    let is_a_part = |claim: &&Claim| {
        state.charter.plan.wholes(&claim.id).any(|whole| chain.iter().any(|own| own.id == *whole))
    };
    let parts = state.claims.iter().filter(is_a_part);
    let with_validations = chain
        .iter()
        .copied()
        .chain(parts)
        .flat_map(|claim| std::iter::once(claim).chain(state.validations(&claim.id)));
    let retractions: Vec<RetractionView> =
        with_validations.flat_map(|claim| &claim.retractions).map(RetractionView::of).collect();
    let mut marks = approval::marks(&retractions);
    let has_waiting_verdict = state.approvals.iter().any(|request| request.matter != Matter::Retraction);
    marks.extend(has_waiting_verdict.then(|| "a verdict awaits approval".to_owned()));
    marks.extend(state.is_disputed.then(|| "disputed by the driver".to_owned()));
    marks
}
