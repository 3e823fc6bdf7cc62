//! The work in flight, in a line.

use super::progress::Progress;
use super::search;
use crate::ledger::attempt::Attempt;
use crate::ledger::state::{Pending, State};
use crate::view::words::action;

/// What the runner is working on, in a line.
pub fn activity(state: &State) -> Option<String> {
    let Some(progress) = Progress::of(state, true) else { return current_action(state) };
    let claims = in_flight(state, |pending| {
        state
            .attempt(pending.id)
            .map_or_else(|| action::describe(&pending.request), |attempt| subject(state, attempt))
    })?;
    let violations: u64 = state
        .attempts_in_flight()
        .filter(|attempt| !attempt.evidence.rule.chooses())
        .map(|attempt| attempt.cases().violations)
        .sum();
    Some(format!("{claims}: {} · {violations} violating", progress.describe()))
}

/// What `attempt` is about.
fn subject(state: &State, attempt: &Attempt) -> String {
    match state.number_of(attempt) {
        Some(number) => search::name(number),
        None if attempt.evidence.rule.race().is_some() => "the best against the start".to_owned(),
        None => attempt.claim.to_string(),
    }
}

/// The actions in flight, in a line.
pub fn current_action(state: &State) -> Option<String> {
    in_flight(state, |pending| {
        let job = pending.job.map(|job| format!(" ({})", job.number));
        let race = state.attempt(pending.id).filter(|attempt| attempt.evidence.rule.race().is_some());
        race.map_or_else(
            || action::describe(&pending.request),
            |race| format!("measure {}", subject(state, race)),
        ) + &job.unwrap_or_default()
    })
}

fn in_flight(state: &State, describe: impl Fn(&Pending) -> String) -> Option<String> {
    const NAMED: usize = 3;
    let mut parts: Vec<String> = state.pending.values().take(NAMED).map(describe).collect();
    parts.extend((state.pending.len() > NAMED).then(|| format!("and {} more", state.pending.len() - NAMED)));
    (!parts.is_empty()).then(|| parts.join("; "))
}
