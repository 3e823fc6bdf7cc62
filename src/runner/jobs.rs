//! The actions `wait` and `stop`, which last until a background job has ended.

use super::crew::Crew;
use super::recorder::Recorder;
use crate::base::error::Result;
use crate::ledger::action::{Action, ActionId};
use crate::ledger::event::{Event, JobStopped};
use crate::ledger::job::JobNumber;
use crate::ledger::refusal::Refusal;
use crate::ledger::state::{Pending, State};
use crate::ledger::{gate, search_gate};
use crate::view::campaign::job;
use crate::view::told::refusal;

/// Whether `pending` has nothing to do until a job ends. Advice ends a `wait`, and so does a further request.
/// A candidate waits for those whose best it is to race.
pub fn is_waiting(state: &State, pending: &Pending, has_further_request: bool) -> bool {
    let action = matches!(pending.request.action.as_str(), "wait" | "stop" | "submit")
        .then(|| pending.request.parse());
    match action {
        Some(Ok(Action::Submit(submit))) => {
            state.is_racing() && state.search.decided < search_gate::rests_on(state, &submit)
        }
        Some(Ok(Action::Stop(stop))) => state.job(stop.job).is_some_and(|(job, _)| job.is_stopped),
        Some(Ok(Action::Wait(_))) if has_further_request || state.steering.untold.is_some() => false,
        Some(Ok(Action::Wait(wait))) => match wait.job {
            Some(number) => state.job(number).is_some(),
            None => state.news.is_empty() && state.jobs().next().is_some(),
        },
        _ => false,
    }
}

/// What a `wait` says once it is over. An outcome that is news comes with any action's result.
pub fn waited(recorder: &Recorder, number: Option<JobNumber>) -> Result<String> {
    let state = recorder.state();
    let Some(number) = number.filter(|number| state.job(*number).is_none()) else {
        return Ok(job::standing(state));
    };
    let row = state.job_history.ended.get(&number.0).copied();
    let row = row.ok_or_else(|| refusal::explain(state, &Refusal::NoSuchJob(number)))?;
    if state.news.iter().any(|news| news.row == row) {
        return Ok(String::new());
    }
    Ok(match recorder.run().reader_at(row)?.next_row()?.map(|row| row.event) {
        Some(Event::JobEnded(ended)) => ended.text,
        _ => job::standing(state),
    })
}

/// Asks for the job's end. Returns what the driver is told, if that has come.
pub fn stop(recorder: &mut Recorder, crew: &Crew, id: ActionId, number: JobNumber) -> Result<Option<String>> {
    let state = recorder.state();
    let Some(action) = state.job(number).map(|(_, pending)| pending.id) else {
        return waited(recorder, Some(number)).map(Some);
    };
    gate::stop(state, number).map_err(|why| refusal::explain(state, &why))?;
    recorder.record_for(id, JobStopped { job: number })?;
    if let Some(control) = crew.commands.get(&action) {
        control.stop();
    }
    Ok(None)
}
