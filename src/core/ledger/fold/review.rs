//! The rows of a review.

use super::approval::let_stand;
use super::attempt::position;
use super::breach::{Breach, require};
use crate::ledger::attempt::Attempt;
use crate::ledger::card::{Card, Opinion, Ruling};
use crate::ledger::claim::Grade;
use crate::ledger::event::{Event, Row};
use crate::ledger::state::State;

pub fn apply(state: &mut State, row: &Row) -> Result<(), Breach> {
    let position = position(state, row)?;
    let attempt = &state.attempts[position];
    require(attempt.awaits_review(), Breach::NoReview)?;
    let card = match (&row.event, attempt.card.clone()) {
        (Event::ReviewPlanned(planned), None) => {
            Card { plan: planned.plan.clone(), answers: Vec::new(), ruling: None }
        }
        (Event::Answered(answered), Some(mut card)) => {
            let is_next = card.next().is_some_and(|(choice, question, _)| {
                choice.skill == answered.skill && question == answered.question
            });
            let cites = !answered.citations.is_empty()
                && answered.citations.iter().all(|cited| exists(state, attempt, cited));
            require(is_next && (cites || answered.answer == Opinion::Unusable), Breach::Answer)?;
            if let Some(exchange) = &answered.exchange {
                state.tokens.charge_exchange(exchange);
            }
            card.answers.push(answered.clone());
            card
        }
        (Event::Reviewed(reviewed), Some(card))
            if card.next().is_none() && card.aggregate() == reviewed.ruling =>
        {
            Card { ruling: Some(reviewed.ruling), ..card }
        }
        _ => return Err(Breach::Review),
    };
    if card.ruling == Some(Ruling::Upheld) {
        let_stand(state, row.seq, position, Grade::Reviewed);
    }
    state.attempts[position].card = Some(card);
    Ok(())
}

/// Whether the record holds what `citation` names. A file's line is not checked here, since that needs its bytes.
fn exists(state: &State, attempt: &Attempt, citation: &str) -> bool {
    let within =
        |number: &str, last: u64| number.parse().is_ok_and(|number: u64| (1..=last).contains(&number));
    match citation.split_once(':') {
        None => matches!(citation, "statement" | "contract" | "history"),
        Some(("trial", number)) => within(number, attempt.tally().trials),
        Some(("attempt", number)) => within(number, u64::from(attempt.earlier) + 1),
        Some(("row", number)) => within(number, state.rows),
        Some(("file", place)) => {
            let without_line = place.rsplit_once(':').map(|(path, _)| path);
            let mut names = attempt.files.keys().chain(state.charter.inputs.keys());
            names.any(|name| name.as_str() == place || Some(name.as_str()) == without_line)
        }
        Some(_) => false,
    }
}
