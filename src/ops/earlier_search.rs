//! Gathering what a revision of an improvement campaign takes over from the one before it.

use super::source::Source;
use crate::base::error::Result;
use crate::base::limits::{CANDIDATES, FINALISTS};
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::improve::Improve;
use crate::ledger::attempt::Attempt;
use crate::ledger::candidate::Candidate;
use crate::ledger::earlier_search::{CandidateResults, EarlierSearch};
use crate::ledger::race_terms::keys_of;
use crate::ledger::state::State;
use crate::rules::front;
use crate::store::record::Record;

pub struct Inherited {
    pub search: EarlierSearch,
    /// The levels of `alpha` that earlier final tests have spent.
    pub spent_levels: u64,
}

fn results(state: &State) -> Vec<CandidateResults> {
    let of = |candidate: &Candidate| CandidateResults {
        values: candidate.values.clone(),
        note: candidate.note.clone(),
        rungs: Vec::new(),
    };
    let mut all: Vec<CandidateResults> = state.search.candidates.iter().map(of).collect();
    for entry in state.search.entries.iter().take(state.search.decided) {
        // One that was cut short, or that a limit ended, may well run this time.
        let has_run = |attempt: &Attempt| {
            !attempt.is_stopped && !attempt.was_cut_short() && attempt.effort.limited == 0
        };
        if state.attempts.get(entry.attempt).is_some_and(has_run) {
            all[entry.candidate].rungs.push((entry.rung, entry.reading.clone()));
        }
    }
    all.retain(|one| !one.rungs.is_empty());
    all
}

/// Whether a candidate would get the score under `improve` and `root` that it got in `current`.
fn scores_alike(current: &Record, improve: &Improve, root: &Evidence, inputs: &Files) -> bool {
    let manifest = &current.manifest;
    let Some((earlier, earlier_root)) = manifest.improve.as_ref().zip(manifest.evidence.as_ref()) else {
        return false;
    };
    earlier.objectives() == improve.objectives()
        && earlier.effort == improve.effort
        && *root == Evidence { expect: root.expect.clone(), ..earlier_root.clone() }
        && manifest.all_inputs() == *inputs
}

/// None unless `source` is an improvement campaign, and the next revision of one.
pub fn gather(source: &Source, inputs: &Files) -> Result<Option<Inherited>> {
    let contract = &source.contract;
    let Some(((improve, root), dir)) =
        contract.improve.as_ref().zip(contract.evidence.as_ref()).zip(source.revisions.last())
    else {
        return Ok(None);
    };
    let current = Record::open(dir)?;
    let state = current.fold()?.state;
    let Some((_, searched)) = state.improvement() else { return Ok(None) };
    let mut search = state.charter.earlier_search.clone().unwrap_or_default();
    search.revision = current.manifest.revision_number() + 1;
    search.candidates.extend(results(&state));
    search.candidates.drain(..search.candidates.len().saturating_sub(CANDIDATES as usize));
    if !scores_alike(&current, improve, root, inputs) {
        search.candidates.clear();
    }
    if searched.expect != root.expect {
        let readings =
            search.candidates.iter_mut().flat_map(|one| &mut one.rungs).filter_map(|(_, own)| own.as_mut());
        readings.for_each(|reading| reading.margins.clear());
    }
    let best = state.search.best;
    if best > 0 {
        let members = front::spread(&state.search.front, best, FINALISTS);
        let leaders = [best].into_iter().chain(members).filter_map(|number| state.candidate(number));
        search.leaders = leaders.map(|(leader, _)| leader.values.clone()).collect();
    }
    if state.candidates_tried() > 0 {
        search.searched_cases.extend(keys_of(&searched.cases));
    }
    search.tested_cases.extend(state.final_test().into_iter().flat_map(|test| keys_of(&test.evidence.cases)));
    let spent_levels = state.final_test().map_or(state.charter.spent_levels, |_| state.statistical_attempts);
    Ok(Some(Inherited { search, spent_levels }))
}
