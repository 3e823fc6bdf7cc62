//! The optimiser's next entry: a new candidate, or more effort for one that has earned it.

use serde_json::json;

use super::{earlier, promotion};
use crate::base::limits::CANDIDATES_AT_ONCE;
use crate::evidence::cases::Case;
use crate::evidence::improve::Improve;
use crate::ledger::action::{Request, Submit};
use crate::ledger::state::State;
use crate::ledger::tuning::knowledge::Knowledge;
use crate::rules::steering;

/// After the opening so many trials run side by side, and more as the search goes on, up to this many candidates. It is
/// as slow a ramp as leaves eight slots over four times as fast as one.
const FIRST_WINDOW: usize = 3;
const RAMP_CANDIDATES: u64 = 120;

/// How many entries the next one waits for. It learns nothing from those that run beside it, so they are few at first.
fn rests_on(state: &State) -> usize {
    let entries = state.search.entries.len();
    let Some((improve, evidence)) = state.improvement() else { return entries };
    let length = improve.candidates.min(RAMP_CANDIDATES) as usize;
    let ramp = FIRST_WINDOW + (CANDIDATES_AT_ONCE + 1 - FIRST_WINDOW) * entries / length;
    let trials =
        if entries <= CANDIDATES_AT_ONCE { CANDIDATES_AT_ONCE } else { ramp.min(CANDIDATES_AT_ONCE) };
    let window = trials.div_ceil(evidence.cases.count().max(1) as usize);
    (entries + 1).saturating_sub(window).max(1)
}

/// Whether all that the next entry rests on is known.
pub fn is_ready(state: &State) -> bool {
    state.search.decided >= rests_on(state)
}

fn new_candidate(state: &State, improve: &Improve, knowledge: &Knowledge) -> Option<Submit> {
    let again = |values: Case| Submit {
        note: "it did well in an earlier revision".to_owned(),
        values,
        ..Submit::default()
    };
    if let Some(values) =
        earlier::leader(state, improve).or_else(|| earlier::unbeaten(state, knowledge, false))
    {
        return Some(again(values));
    }
    let Some(point) = knowledge.ask(steering::propose) else {
        return earlier::unbeaten(state, knowledge, true).map(again);
    };
    let mut values = knowledge.domain.values_at(&point);
    values.extend(
        improve
            .ladder()
            .and_then(|own| Some((own.name.clone(), own.rungs().get(promotion::first_rung(state))?.clone()))),
    );
    Some(Submit { note: "the optimiser's choice".to_owned(), values, ..Submit::default() })
}

fn from_basis(state: &State, basis: usize) -> Option<Submit> {
    let (improve, _) = state.improvement()?;
    let knowledge = Knowledge::new(state, basis)?;
    let promoted = |is_closing: bool| {
        let again = Some(promotion::due(state, &knowledge, basis, is_closing)?);
        Some(Submit { note: "more effort".to_owned(), again, ..Submit::default() })
    };
    let submit = promoted(false)
        .or_else(|| state.takes_candidates().then(|| new_candidate(state, improve, &knowledge)).flatten())
        .or_else(|| (basis == state.search.entries.len()).then(|| promoted(true)).flatten())?;
    Some(Submit { rests_on: Some(basis), ..submit })
}

/// The next `submit`. It waits for further results only if those that it may rest on leave nothing to do.
pub fn next(state: &State) -> Option<Request> {
    let submit = (rests_on(state)..=state.search.decided).find_map(|basis| from_basis(state, basis))?;
    Some(Request::new("submit".to_owned(), json!(submit)))
}
