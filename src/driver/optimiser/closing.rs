//! The end of a search: which candidates are measured afresh, and which one has the final test.

use serde_json::json;

use crate::base::limits::FINALISTS;
use crate::ledger::action::{Request, Submit};
use crate::ledger::candidate::FinalCaseCheck;
use crate::ledger::state::State;
use crate::ledger::tuning::knowledge::{Knowledge, SAFE_DEVIATIONS};
use crate::ledger::{plan, race_terms};
use crate::rules::finding::Ground;
use crate::rules::front;

/// With one objective, so many candidates may be rechecked in search of one that meets noisy checks safely.
const SAFETY_RECHECKS: usize = 5;

/// The rechecked candidates that met every check in every trial, and whether they did so by a safe margin.
fn passed_rechecks(state: &State) -> impl Iterator<Item = (usize, bool)> {
    state.search.rechecks.iter().filter_map(|(number, _)| {
        let readings =
            state.recheck(*number).filter(|own| own.ground() == Some(Ground::Started))?.rule.readings()?;
        let mut margins = readings.sum_up()?.margins.into_iter().zip(readings.margin_deviations());
        Some((*number, margins.all(|(margin, deviation)| margin >= SAFE_DEVIATIONS * deviation)))
    })
}

/// Whether the optimiser found the best. A driver's has won its races, which a model of the values would not know of.
fn is_tuned(state: &State) -> bool {
    let race = state.candidate(state.search.best).and_then(|(_, best)| best.evidence.rule.race());
    race.and_then(|race| race.alone.as_ref()).is_some_and(|alone| alone.may_guess)
}

/// The best candidate that was not rechecked, among those whose margins leave room for noise. Under noise the lowest
/// score is partly luck, so a model of all the scores ranks them.
fn most_promising(state: &State) -> Option<usize> {
    let knowledge = Knowledge::new(state, state.search.decided)?;
    let expected = race_terms::is_noisy(state).then(|| knowledge.expected());
    let ranked = knowledge.standings.iter().enumerate().filter_map(|(at, standing)| {
        let number =
            standing.candidate.filter(|own| state.may_be_finalist(*own) && state.recheck(*own).is_none())?;
        let measured =
            knowledge.seen[standing.seen_at].margins.as_ref().filter(|own| own.meets_conditions())?;
        let loss = expected.as_ref().map_or(Some(measured), |expected| expected.get(at))?.expect.first()?;
        state.reading(number)?.shift.is_none().then_some((number, *loss))
    });
    ranked.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(number, _)| number)
}

fn next_recheck(state: &State) -> Option<usize> {
    let search = &state.search;
    if state.has_several_objectives() {
        let members = Vec::from_iter(search.front.iter().filter(|(member, _)| *member > 0).cloned());
        let listed = search.named.into_iter().chain([search.best]).chain(front::spread(
            &members,
            search.best,
            FINALISTS,
        ));
        return listed
            .into_iter()
            .find(|number| state.recheck(*number).is_none())
            .filter(|_| search.rechecks.len() < FINALISTS);
    }
    let is_wanted = is_tuned(state)
        && race_terms::has_noisy_margin(state)
        && search.rechecks.len() < SAFETY_RECHECKS
        && !passed_rechecks(state).any(|(_, is_safe)| is_safe);
    is_wanted.then(|| most_promising(state)).flatten()
}

/// The next step once the search has ended, if a final test is owed.
pub fn next(state: &State) -> Option<Request> {
    let final_test = plan::final_test(state)?;
    let again = state.final_test().map_or_else(|| next_recheck(state), |_| None);
    let recheck = Submit { note: "measure it afresh".to_owned(), again, ..Submit::default() };
    Some(again.map_or(final_test, |_| Request::new("submit".to_owned(), json!(recheck))))
}

/// The member of the front that is likeliest to beat the start on every objective.
fn balanced_member(state: &State) -> Option<usize> {
    let (_, evidence) = state.improvement()?;
    // Fresh scores on the final test's cases would choose for those cases, unless there is one and only seeds differ.
    let may_be_fresh =
        evidence.cases.count() <= 1 && state.search.final_case_check == FinalCaseCheck::Needless;
    let has_safe_one = passed_rechecks(state).any(|(_, is_safe)| is_safe);
    let members =
        passed_rechecks(state).filter(|(_, is_safe)| *is_safe || !has_safe_one).filter_map(|(number, _)| {
            let fresh = state.recheck(number)?.rule.readings()?.sum_up().filter(|_| may_be_fresh);
            Some((number, state.losses(fresh.as_ref().or(state.reading(number))?)))
        });
    front::balanced(&Vec::from_iter(members), &state.losses(state.reading(0)?))
}

/// The candidate for the final test, where that is not simply the best.
pub fn finalist(state: &State) -> Option<usize> {
    if state.has_several_objectives() {
        return balanced_member(state);
    }
    let safest = passed_rechecks(state).last().map(|(number, _)| number);
    safest.or_else(|| is_tuned(state).then(|| most_promising(state)).flatten())
}
