//! What the operator, the signals and the clock have to say.

use std::time::Duration;

use super::crew::RunnerEvent;
use super::departure::pause_id;
use super::recorder::Recorder;
use super::search;
use super::services::Services;
use crate::contract::{Budget, Contract, Intervention};
use crate::ledger::event::{Advice, SearchCut};
use crate::ledger::halt::Halt;
use crate::ledger::state::State;
use crate::store::inbox::{self, Order};

pub fn look(recorder: &Recorder, contract: &Contract, services: &Services) -> Vec<RunnerEvent> {
    let order = inbox::order(&recorder.run().dir);
    let active = recorder.active();
    let state = recorder.state();
    let mut messages = Vec::new();
    let mut budget = contract.budget.with(&state.extra);
    for more in inbox::extensions(&recorder.run().dir) {
        budget = budget.with(&more);
        messages.push(RunnerEvent::Extension(more));
    }
    if let Some(halt) = stop(order, active, &budget, services) {
        messages.push(RunnerEvent::Stop(halt));
        return messages;
    }
    messages.extend(cut(state, active, &budget, services).map(RunnerEvent::Cut));
    let mut pause = (order == Some(Order::Pause)).then_some(Halt::Operator);
    for (number, planned) in
        (1..).zip(&contract.intervention).filter(|(_, planned)| has_come(planned, state, active))
    {
        let id = format!("intervention-{number}");
        if let Some(text) = planned.advice.as_ref().filter(|_| !state.steering.interventions.contains(&id)) {
            messages.push(RunnerEvent::Advice(Advice { id, text: text.clone() }));
        }
        if planned.pause && !state.steering.interventions.contains(&pause_id(number)) {
            pause.get_or_insert(Halt::Intervention(number));
        }
    }
    messages.extend(inbox::advice(&recorder.run().dir).into_iter().map(RunnerEvent::Advice));
    if !state.approvals.is_empty() {
        messages.extend(inbox::approval(&recorder.run().dir).map(Box::new).map(RunnerEvent::Approval));
    }
    messages.push(RunnerEvent::Pause(pause.or(recorder.journal.is_out_of_room.then_some(Halt::DiskFull))));
    if recorder.silence() >= contract.execution.heartbeat.0 {
        messages.push(RunnerEvent::Heartbeat);
    }
    messages
}

fn stop(order: Option<Order>, active: Duration, budget: &Budget, services: &Services) -> Option<Halt> {
    if order == Some(Order::Cancel) {
        Some(Halt::Cancelled)
    } else if let Some(signal) = services.interrupt.pending() {
        Some(Halt::Signal(signal.as_str()))
    } else if active >= budget.wall.0 {
        Some(Halt::WallSpent(budget.wall))
    } else {
        budget.deadline.filter(|deadline| services.clock.now() >= *deadline).map(Halt::DeadlinePassed)
    }
}

/// The time until the campaign's `wall` or its deadline.
pub fn time_left(active: Duration, budget: &Budget, services: &Services) -> Duration {
    let until_deadline =
        budget.deadline.map(|deadline| deadline.duration_since(services.clock.now()).unsigned_abs());
    budget.wall.0.saturating_sub(active).min(until_deadline.unwrap_or(Duration::MAX))
}

/// Ends a search once its final test needs the time that is left.
fn cut(state: &State, active: Duration, budget: &Budget, services: &Services) -> Option<SearchCut> {
    let is_searching = state.search.final_test.is_none() && state.search.cut_for_ms.is_none();
    let reserve =
        search::reserve(state, budget.wall.0).filter(|_| is_searching && !state.is_search_over())?;
    let left = time_left(active, budget, services);
    (left <= reserve).then_some(SearchCut { reserve_ms: reserve.as_millis() as u64 })
}

fn has_come(planned: &Intervention, state: &State, active: Duration) -> bool {
    let done = state.iterations.saturating_sub(state.foreground().count() as u64);
    planned.at_action.is_some_and(|count| done >= count)
        || planned.at_elapsed.is_some_and(|time| active >= time.0)
}
