//! What a driver is told about a candidate, the start or the final test.

use super::{outcome, refusal};
use crate::base::error::Result;
use crate::base::path::RelPath;
use crate::base::text::{clip, number};
use crate::evidence::cases;
use crate::evidence::race::{Race, RaceStage};
use crate::evidence::reading::Written;
use crate::evidence::trial::Outcome;
use crate::ledger::attempt::Attempt;
use crate::ledger::candidate::Candidate;
use crate::ledger::state::State;
use crate::store::record::Record;
use crate::store::trials::with_trials;
use crate::view::campaign::search::{self, CandidateView};
use crate::view::results::logs;
use crate::view::words::verdict;

/// What its own setup or command printed when it failed. A judge's words are never among that.
fn failure(record: &Record, attempt: &Attempt, room: usize) -> Result<Option<String>> {
    let read = |stream| logs::recorded(record, stream);
    if let Some(built) = attempt.failed_setup() {
        let printed = outcome::printed(&read(built.stdout)?, &read(built.stderr)?, room);
        return Ok(Some(format!("`setup` printed:{printed}")));
    }
    let fault = attempt.rule.scores().and_then(|scores| scores.fault.as_ref());
    let Some((witness, Outcome::Invalid)) = fault else { return Ok(None) };
    let Some(race) = attempt.evidence.rule.race() else { return Ok(None) };
    let found = with_trials(record, attempt, |mut trials| {
        Iterator::find(&mut trials, |trial| trial.index == witness.spec.index)
    })?;
    let Some(trial) = found else { return Ok(None) };
    let stdout = read(trial.stdout)?;
    let stderr = read(trial.stderr)?;
    let whole = Written { stdout: &stdout, stderr: &stderr, ..Written::default() };
    let own = trial.arms.iter().find(|run| run.name == race.entrant()).map(|run| whole.of_arm(run));
    let printed =
        own.map(|own| outcome::printed(own.stdout, own.stderr, room)).filter(|text| !text.is_empty());
    Ok(printed.map(|printed| format!("Its command printed:{printed}")))
}

/// What came of `attempt`, in about `room` bytes.
pub fn told(record: &Record, state: &State, attempt: &Attempt, room: usize) -> Result<String> {
    let mut lines = Vec::new();
    let race = attempt.evidence.rule.race();
    match state.number_of(attempt) {
        // A driver may come to read this, and learns nothing of the final cases.
        _ if race.is_some_and(|race| race.stage == RaceStage::FinalCases) => {
            lines.push("the start has tried the final test's cases".to_owned());
        }
        Some(number) => {
            let (word, reason) = search::standing_of(state, attempt);
            let is_compared = race.is_some_and(Race::compares);
            let rival =
                state.candidate(number).filter(|_| is_compared).map(|(own, _)| search::name(own.rival));
            let against = rival.map(|rival| format!(" against {rival}")).unwrap_or_default();
            lines.push(format!("{}{against}: {word}: {reason}", search::name(number)));
            lines.extend(
                twin(state, number)
                    .map(|twin| format!("Its files and values are those of {}.", search::name(twin))),
            );
            lines.extend(failure(record, attempt, (room / 2).min(4000))?);
            lines.extend((number > 0).then(|| format!("So far {}.", search::tally(state))));
        }
        None => {
            let (word, reason) = verdict::standing(attempt).unwrap_or_default();
            lines.push(format!("final test of {}: {word}: {reason}", search::name(state.search.best)));
        }
    }
    let is_finish =
        state.pending.get(&attempt.action).is_some_and(|pending| pending.request.action == "finish");
    lines.push(if is_finish {
        outcome::FINISHED.to_owned()
    } else {
        format!("next: {}", refusal::next_step(state))
    });
    Ok(lines.join("\n"))
}

/// The first earlier candidate that is the same as `number`.
fn twin(state: &State, number: usize) -> Option<usize> {
    let identity = |number| state.candidate(number).map(|(one, attempt)| (&one.values, &attempt.files));
    (0..number).find(|earlier| identity(*earlier) == identity(number))
}

pub fn restored(number: usize, candidate: &Candidate, changed: &[RelPath]) -> String {
    let names: Vec<&str> = changed.iter().map(RelPath::as_str).collect();
    let names =
        if names.is_empty() { "none changed".to_owned() } else { format!("changed {}", names.join(", ")) };
    let values = (!candidate.values.is_empty())
        .then(|| format!("; its values were {}", cases::describe(&candidate.values)));
    format!(
        "the editable files are those of {}: {}{}",
        search::name(number),
        clip(&names, 400),
        values.unwrap_or_default()
    )
}

/// The start and every candidate, as a table for a program.
pub fn table(state: &State) -> Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    let names: Vec<&String> = state.charter.improve.iter().flat_map(|improve| improve.parameters()).collect();
    let titles = ["candidate", "attempt", "standing", "score", "rival", "gain", "trials", "note", "reason"];
    let titles =
        titles.map(str::to_owned).into_iter().chain(names.iter().map(|name| format!("values.{name}")));
    table.write_record(titles).map_err(std::io::Error::from)?;
    for one in CandidateView::all(state) {
        let values = names.iter().map(|name| one.values.get(*name).map(|value| value.words().join(" ")));
        let cells = [
            one.candidate.to_string(),
            one.attempt.to_string(),
            one.standing.to_owned(),
            one.score.map(|score| score.to_string()).unwrap_or_default(),
            one.rival.to_string(),
            one.gain.as_ref().map(|gain| number(gain.value)).unwrap_or_default(),
            one.trials.to_string(),
            one.note.clone(),
            one.reason.clone(),
        ];
        table
            .write_record(cells.into_iter().chain(values.map(Option::unwrap_or_default)))
            .map_err(std::io::Error::from)?;
    }
    Ok(table.into_inner().map_err(csv::IntoInnerError::into_error)?)
}
