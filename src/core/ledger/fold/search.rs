//! The rows of an improvement campaign: an attempt's entry, its result, and the end of the search.

use super::breach::{Breach, require};
use crate::evidence::race::RaceStage;
use crate::evidence::trial::Outcome;
use crate::ledger::action::DriverKind;
use crate::ledger::attempt::Attempt;
use crate::ledger::candidate::{Candidate, FinalCaseCheck, Search, SearchEntry};
use crate::ledger::event::{Row, SearchCut};
use crate::ledger::search_gate::RaceEntry;
use crate::ledger::state::State;
use crate::rules::finding::Ground;
use crate::rules::front;
use crate::rules::readings::Reading;
use crate::rules::scores::Scores;

/// Gives `attempt`, which is about to be added, its part in the search.
pub fn enter(state: &mut State, row: &Row, entry: RaceEntry, attempt: &mut Attempt) {
    let position = state.attempts.len();
    let is_final = entry.stage == RaceStage::Final;
    // Only the final test gives a verdict, so only there does it matter whose program gave the score.
    attempt.pinned |= !is_final;
    attempt.needs_review &= is_final;
    attempt.earlier = 0;
    let has_rival = matches!(entry.stage, RaceStage::Candidate | RaceStage::Final);
    attempt.rival = state.latest_entry(entry.rival).filter(|_| has_rival).map(|rival| rival.attempt);
    let last = state.candidate(entry.candidate).map(|(_, last)| last);
    match (entry.stage, last) {
        (RaceStage::Start, _) | (_, None) => {}
        // It goes on with the same cases and seeds.
        (RaceStage::Candidate, Some(last)) => attempt.former_entropy = last.entropy_through(u64::MAX),
        (_, Some(last)) => attempt.built.clone_from(&last.built),
    }
    match entry.stage {
        RaceStage::Start => {
            let has_other_cases = state.improvement().is_some_and(|(improve, evidence)| {
                evidence.cases.missing_from(improve.final_cases(evidence)).next().is_some()
            });
            let is_owed = has_other_cases && state.semantics.measures_candidates();
            let final_case_check = if is_owed { FinalCaseCheck::Owed } else { FinalCaseCheck::Needless };
            state.search = Search { final_case_check, ..Search::default() };
            add_entry(state, row, entry, position);
        }
        RaceStage::FinalCases => state.search.final_case_check = FinalCaseCheck::Begun(position),
        RaceStage::Candidate => add_entry(state, row, entry, position),
        RaceStage::Recheck => state.search.rechecks.push((entry.candidate, position)),
        RaceStage::Final => {
            attempt.level = Some(state.level(state.charter.spent_levels.saturating_add(1)));
            state.search.best = entry.candidate;
            state.search.final_test = Some(position);
        }
    }
}

fn add_entry(state: &mut State, row: &Row, entry: RaceEntry, attempt: usize) {
    let RaceEntry { candidate: number, note, values, rival, in_background, .. } = entry;
    let rung = state.charter.improve.as_ref().map_or(0, |improve| improve.rung_of(&values));
    let search = &mut state.search;
    let candidate = Candidate { entry: search.entries.len(), note, values, rival, is_kept: false };
    match search.candidates.get_mut(number) {
        Some(promoted) => *promoted = candidate,
        None => search.candidates.push(candidate),
    }
    search.entries.push(SearchEntry {
        candidate: number,
        attempt,
        rung,
        began_ms: row.active_ms,
        ..SearchEntry::default()
    });
    if !in_background {
        search.awaited = search.entries.len();
    }
}

/// What `attempt` has measured, unless it crashed or was cut short. A broken check leaves its margins to learn from.
fn reading_of(state: &State, attempt: &Attempt, rival: usize) -> Option<Reading> {
    let has_ended_well = matches!(
        attempt.ground()?,
        Ground::Started | Ground::Kept | Ground::Discarded | Ground::Faulted(Outcome::Violation)
    );
    let readings = attempt.rule.readings().filter(|_| has_ended_well)?;
    let mut reading = readings.sum_up()?;
    reading.is_feasible &= !matches!(attempt.ground()?, Ground::Faulted(_));
    // Some cases are harder than others, so part of a round says only how far it is from its rival.
    if readings.cases() < attempt.evidence.cases.count() {
        let rivals = attempt.rule.scores().map(|scores| scores.rivals).filter(|rivals| rivals.count > 0);
        let whole = state.reading(rival).and_then(|whole| whole.scores.first());
        reading.shift = Some(whole.zip(rivals).map_or(0.0, |(whole, part)| whole - part.mean));
    }
    Some(reading)
}

/// Makes the candidate `number` the best or a member of the front, if it has earned that. Returns whether it has.
fn rank(state: &mut State, number: usize, ground: Option<Ground>) -> bool {
    let is_eligible = state.may_be_finalist(number) && matches!(ground, Some(Ground::Started | Ground::Kept));
    let reading = state.reading(number).filter(|own| is_eligible || number == 0 && own.is_feasible);
    let Some(losses) = reading.map(|own| state.losses(own)) else { return false };
    if state.has_several_objectives() {
        let is_kept = front::admit(&mut state.search.front, number, losses);
        let start = state.reading(0).map(|start| state.losses(start)).unwrap_or_default();
        let others = Vec::from_iter(state.search.front.iter().filter(|(member, _)| *member > 0).cloned());
        state.search.best = front::balanced(&others, &start).unwrap_or(number);
        return is_kept && number > 0;
    }
    let best = state.search.best;
    let has_beaten_it = ground == Some(Ground::Kept) && state.search.candidates[number].rival == best;
    // The best may have changed while it ran.
    let is_better = state.reading(best).is_none_or(|best| !best.is_feasible || losses < state.losses(best));
    let is_kept = number > 0 && (has_beaten_it || is_better);
    if is_kept {
        state.search.best = number;
    }
    is_kept
}

/// Takes up the result of the attempt at `position`, if that is an entry's.
pub fn decided(state: &mut State, row: &Row, position: usize) -> Result<(), Breach> {
    let attempt = &state.attempts[position];
    let Some(at) = state.entry_of(attempt) else { return Ok(()) };
    require(at == state.search.decided, Breach::EarlyVerdict)?;
    let number = state.search.entries[at].candidate;
    let reading = reading_of(state, attempt, state.search.candidates[number].rival);
    let is_a_race = attempt.evidence.rule.race().is_some_and(|race| race.alone.is_none());
    let noise = attempt.rule.scores().and_then(|Scores { own, gains, .. }| match number {
        0 => (attempt.evidence.cases.count() <= 1 && own.count > 1)
            .then(|| own.deviation() * std::f64::consts::SQRT_2),
        _ => (is_a_race && gains.count >= 4).then(|| gains.deviation()),
    });
    let ground = attempt.ground();
    state.search.entries[at].reading = reading;
    state.search.candidates[number].is_kept = rank(state, number, ground);
    let search = &mut state.search;
    search.decided += 1;
    let earlier_noise = search.entries[..at].last().and_then(|earlier| earlier.noise);
    let entry = &mut search.entries[at];
    entry.leader = search.best;
    entry.took_ms = row.active_ms.saturating_sub(entry.began_ms);
    entry.noise = noise.or(earlier_noise);
    Ok(())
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
