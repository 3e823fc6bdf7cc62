//! Reading one claim for its screen.

use std::path::Path;

use crate::base::error::Result;
use crate::ledger::state::State;
use crate::store::record::Record;
use crate::view::campaign::earlier;
use crate::view::campaign::effects;
use crate::view::campaign::front;
use crate::view::campaign::search::ImproveView;
use crate::view::plots::figure::Figures;
use crate::view::plots::plot::Plot;
use crate::view::plots::trial_plot;
use crate::view::results::patch;
use crate::view::words::{card, estimate, evidence};

/// The lines of all diffs on the claim screen. One candidate has a tenth of them at most.
const DIFF_LINES: usize = 5000;

/// What the claim screen shows beyond the snapshot.
#[derive(Default)]
pub struct Detail {
    pub facts: Vec<(&'static str, String)>,
    pub plots: Vec<Plot>,
    pub card: Vec<String>,
}

/// The root of an improvement campaign: each candidate with its diff, the latest first.
fn candidates(record: &Record, state: &State, search: &ImproveView) -> Result<Detail> {
    let mut facts = vec![("search", search.tally.clone())];
    let effects = effects::all(state);
    facts.extend(
        search.front_lines(DIFF_LINES).into_iter().chain(effects::rankings(&effects)).map(|line| ("", line)),
    );
    for one in search.history.iter().rev() {
        facts.push((one.standing, one.line()));
        if facts.len() < DIFF_LINES {
            let diff = patch::of_candidate(record, state, one.candidate)?;
            facts.extend(diff.lines().take(DIFF_LINES / 10).map(|line| ("", line.replace('\t', "    "))));
        }
    }
    let plot = search.plot(state);
    let mut plots = Vec::from_iter((!plot.points.is_empty()).then_some(plot));
    plots.extend(
        state.final_test().map(|test| trial_plot::plots(record, test)).transpose()?.unwrap_or_default(),
    );
    plots.extend(
        front::plot(state, &search.front)
            .into_iter()
            .chain(effects.iter().filter_map(|effect| effect.plot(state))),
    );
    let card = state.final_test().iter().flat_map(|test| &test.card).flat_map(card::lines).collect();
    Ok(Detail { facts, plots, card })
}

pub fn read(dir: &Path, id: &str) -> Result<Detail> {
    let record = Record::open(dir)?;
    let state = record.fold()?.state;
    let claim = state.claim_named(id);
    let Some((claim, attempt)) = claim.and_then(|claim| Some((claim, state.attempts_of(claim).next_back()?)))
    else {
        return Ok(Detail::default());
    };
    if let Some(search) = ImproveView::of(&state).filter(|_| claim.parent.is_none()) {
        return candidates(&record, &state, &search);
    }
    let mut facts = Vec::from_iter(estimate::of_attempt(attempt).into_iter().map(|line| ("estimate", line)));
    facts.extend(evidence::describe(&attempt.evidence));
    facts.extend(earlier::against_earlier(&state, claim, attempt));
    let own = Figures { record: &record, state: &state }.own(claim)?;
    let mut others = trial_plot::plots(&record, attempt)?;
    others.retain(|plot| Some(plot) != own.as_ref());
    Ok(Detail {
        facts,
        plots: own.into_iter().chain(others).collect(),
        card: attempt.card.iter().flat_map(card::lines).collect(),
    })
}
