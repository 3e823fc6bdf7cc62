//! Background jobs, in words.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::text::count;
use crate::ledger::action::ActionId;
use crate::ledger::event::Acted;
use crate::ledger::job::{BackgroundJob, JobNumber};
use crate::ledger::state::{Pending, State};
use crate::view::words::action;

/// An action that goes on in the background.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct JobView {
    pub id: u32,
    pub action: String,
}

impl JobView {
    pub fn all(state: &State) -> Vec<Self> {
        let view = |(job, pending): (BackgroundJob, &Pending)| Self {
            id: job.number.0,
            action: action::describe(&pending.request),
        };
        state.jobs().map(view).collect()
    }
}

pub fn started(state: &State, id: ActionId, number: JobNumber) -> String {
    let action = state.pending.get(&id).map(|pending| action::describe(&pending.request)).unwrap_or_default();
    format!(
        "{number} has started in the background: {action}\nnext: do other work, or `wait` for it, which costs no tokens"
    )
}

/// The news of a job's end.
pub fn ended(state: &State, job: BackgroundJob, pending: &Pending, outcome: &Acted) -> String {
    let was_restarted = pending.attempt.is_none() && state.runners > job.runners && !outcome.interrupted;
    let restart = if was_restarted {
        ", after the runner went and it was started again from its beginning"
    } else {
        ""
    };
    format!("{} ({}) has ended{restart}:\n{}", job.number, action::describe(&pending.request), outcome.text)
}

/// A line for each job that runs.
pub fn running(state: &State) -> Vec<String> {
    let line = |(job, pending): (BackgroundJob, &Pending)| {
        let progress = state.attempt(pending.id).map(|attempt| {
            let done = attempt.cases().total();
            format!(", {done} of {} done", count(attempt.rule.size(), "trial"))
        });
        format!(
            "{} still runs: {}{}",
            job.number,
            action::describe(&pending.request),
            progress.unwrap_or_default()
        )
    };
    state.jobs().map(line).collect()
}

/// What a `wait` says of the jobs that have not ended.
pub fn standing(state: &State) -> String {
    match running(state) {
        lines if lines.is_empty() && state.news.is_empty() => "no job is running".to_owned(),
        lines => lines.join("\n"),
    }
}
