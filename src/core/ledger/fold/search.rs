//! The rows of an improvement campaign: an attempt's entry, its result, and the end of the search.

use super::breach::{Breach, require};
use crate::evidence::race::RaceStage;
use crate::ledger::action::DriverKind;
use crate::ledger::attempt::Attempt;
use crate::ledger::candidate::Candidate;
use crate::ledger::event::{Row, SearchCut};
use crate::ledger::search_gate::RaceEntry;
use crate::ledger::state::State;
use crate::rules::finding::Ground;
use crate::rules::scores::Scores;

/// Gives `attempt`, which is about to be added, its part in the search.
pub fn enter(state: &mut State, row: &Row, entry: RaceEntry, attempt: &mut Attempt) {
    let position = state.attempts.len();
    let best = state.search.best;
    let is_final = entry.stage == RaceStage::Final;
    // Only the final test gives a verdict, so only there does it matter whose program gave the score.
    attempt.pinned |= !is_final;
    attempt.needs_review &= is_final;
    attempt.earlier = 0;
    let rival = state.candidate(if is_final { 0 } else { best });
    attempt.rival = rival.filter(|_| entry.stage != RaceStage::Start).map(|(rival, _)| rival.attempt);
    if is_final {
        attempt.built = state.candidate(best).and_then(|(_, best)| best.built.clone());
        attempt.level = Some(state.level(state.charter.spent_levels.saturating_add(1)));
        state.search.final_test = Some(position);
        return;
    }
    if entry.stage == RaceStage::Start {
        state.search.candidates.clear();
    }
    let RaceEntry { note, values, .. } = entry;
    let began_ms = row.active_ms;
    let candidate =
        Candidate { attempt: position, note, values, rival: best, score: None, began_ms, took_ms: 0 };
    state.search.candidates.push(candidate);
}

/// Takes up the result of the attempt at `position`, if that is the latest candidate's.
pub fn decided(state: &mut State, row: &Row, position: usize) {
    let number = state.search.candidates.len().saturating_sub(1);
    let Some((candidate, attempt)) = state.candidate(number).filter(|(own, _)| own.attempt == position)
    else {
        return;
    };
    let Some(&Scores { own, rivals, gains, .. }) = attempt.rule.scores() else { return };
    let cases = attempt.evidence.cases.count().max(1);
    let ground = attempt.ground();
    let has_score =
        own.count > 0 && matches!(ground, Some(Ground::Started | Ground::Kept | Ground::Discarded));
    // Some cases are harder than others, so part of a round says only how far it is from its rival.
    let rivals_score = state.candidate(candidate.rival).and_then(|(rival, _)| rival.score);
    let shift = rivals_score.filter(|_| own.count % cases != 0).map_or(0.0, |whole| whole - rivals.mean);
    let noise = match number {
        0 => (cases == 1 && own.count > 1).then(|| own.deviation() * std::f64::consts::SQRT_2),
        _ => (gains.count >= 4).then(|| gains.deviation()),
    };
    let search = &mut state.search;
    search.noise = noise.or(search.noise);
    if ground == Some(Ground::Kept) {
        search.best = number;
    }
    if let Some(candidate) = search.candidates.last_mut() {
        candidate.score = has_score.then_some(own.mean + shift);
        candidate.took_ms = row.active_ms.saturating_sub(candidate.began_ms);
    }
}

/// Ends the search, with the candidate and any attempt of the driver's that are in flight.
pub fn cut(state: &mut State, cut: &SearchCut) -> Result<(), Breach> {
    let search = &state.search;
    require(
        state.has_start() && search.final_test.is_none() && search.cut_for_ms.is_none(),
        Breach::NoAttempt,
    )?;
    state.search.cut_for_ms = Some(cut.reserve_ms);
    for pending in state.pending.values_mut() {
        if let Some(job) = &mut pending.job {
            job.is_stopped = true;
        }
        let Some(attempt) = pending.attempt.and_then(|at| state.attempts.get_mut(at)) else { continue };
        let may_stop = pending.actor != DriverKind::Plan || attempt.evidence.rule.race().is_some();
        attempt.is_stopped |= may_stop && attempt.has_planned_trials_left();
    }
    Ok(())
}
