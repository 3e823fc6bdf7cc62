//! The rows of a background job, after the result that starts it.

use super::action::{note_changes, parse, pending, require_decided};
use super::breach::{Breach, require};
use crate::base::limits::REMEMBERED_JOBS;
use crate::ledger::action::Action;
use crate::ledger::event::{JobEnded, JobStopped, Row};
use crate::ledger::gate;
use crate::ledger::state::{News, State};

pub fn stopped(state: &mut State, row: &Row, stopped: &JobStopped) -> Result<(), Breach> {
    let is_asked_for = matches!(parse(pending(state, row)?)?, Action::Stop(stop) if stop.job == stopped.job);
    require(is_asked_for, Breach::Job)?;
    gate::stop(state, stopped.job)?;
    for pending in state.pending.values_mut() {
        let Some(job) = pending.job.as_mut().filter(|job| job.number == stopped.job) else { continue };
        job.is_stopped = true;
        if let Some(position) = pending.attempt {
            state.attempts[position].is_stopped = true;
        }
    }
    Ok(())
}

pub fn ended(state: &mut State, row: &Row, ended: &JobEnded) -> Result<(), Breach> {
    let pending = pending(state, row)?;
    let id = pending.id;
    require(pending.job.is_some_and(|job| job.number == ended.job), Breach::Job)?;
    require_decided(state, id)?;
    note_changes(state, id, &ended.changes);
    state.pending.remove(&id);
    let history = &mut state.job_history.ended;
    history.insert(ended.job.0, row.seq);
    if history.len() > REMEMBERED_JOBS {
        history.pop_first();
    }
    state.news.push(News { row: row.seq, text: ended.text.clone(), is_denial: false });
    Ok(())
}
