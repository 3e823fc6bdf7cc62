//! What is to be done next. This is a pure function: it reads no file and no clock, and changes nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::flight::{Flight, FlightPhase};
use super::jobs;
use crate::base::limits::ATTEMPTS_IN_FLIGHT;
use crate::contract::Contract;
use crate::driver::model::STALL;
use crate::driver::optimiser::{closing, entries};
use crate::evidence::trial::Spec;
use crate::exec::backend::interface::Capacity;
use crate::exec::command::Control;
use crate::ledger::action::{ActionId, DriverKind, Request};
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::Approver;
use crate::ledger::halt::Halt;
use crate::ledger::plan;
use crate::ledger::state::{Pending, State};

/// How far the caller wants the campaign taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// To its end, by the contract's own drivers.
    End,
    /// To its end, by the requests that come from outside.
    Serve,
    /// Through the plan, and then through one request from outside.
    Request,
    /// Through the plan.
    Plan,
    /// Through one action, or one turn of the model.
    Step,
    /// Through what has been begun.
    Settle,
    /// Through the background jobs, until the caller takes the runner back.
    Jobs,
    /// Nowhere. Only the operator and the clock are heeded.
    Idle,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AgentPhase {
    Absent,
    /// It has left, and is started again after a wait.
    Resting,
    Running,
}

/// All that the decision rests on.
pub struct Situation<'a> {
    pub state: &'a State,
    pub contract: &'a Contract,
    pub goal: Goal,
    pub active: Duration,
    /// Whether this runner has recorded the runtimes and the data sets that it starts with.
    pub is_equipped: bool,
    pub flights: &'a BTreeMap<ActionId, Flight>,
    pub capacity: &'a dyn Capacity,
    /// Whether a worker is busy with something other than a trial or a setup.
    pub has_chore: bool,
    pub commands: &'a BTreeMap<ActionId, Arc<Control>>,
    pub is_asking_model: bool,
    pub is_asking_reviewer: bool,
    pub agent: AgentPhase,
    /// The next request from outside.
    pub request: Option<Request>,
    /// Whether one waits behind the action in flight.
    pub has_further_request: bool,
    pub pause: Option<&'a Halt>,
}

#[derive(Debug, PartialEq)]
pub enum Due {
    Equip,
    Begin(DriverKind, Request),
    /// Carry out an action, or seal the files of a `commit`.
    Perform(ActionId),
    Attempt(ActionId, AttemptStep),
    AskModel,
    /// Submit the values that the optimiser proposes.
    Propose,
    /// Put the retraction that waits to the reviewer.
    AskForApproval,
    StartAgent,
    Leave(Halt),
    /// The goal is reached.
    Return,
    Wait,
}

#[derive(Debug, PartialEq)]
pub enum AttemptStep {
    /// Tell the driver that it goes on as a background job.
    Detach,
    Seed,
    Prepare,
    SetUp,
    Analyse(Spec),
    /// Work out the case of a probe, and record it.
    Propose,
    /// Look at the next trials, and start up to so many jobs.
    Submit(u64),
    CallOff,
    /// Record a trial that a `stop` has killed.
    Abandon(Spec),
    Decide,
    PlanReview,
    AskReviewer,
    Rule,
    /// Tell the driver, which ends the action.
    Answer,
}

pub fn due(situation: &Situation) -> Due {
    if situation.goal == Goal::Idle {
        return situation.pause.map_or(Due::Return, |halt| Due::Leave(halt.clone()));
    }
    if !situation.is_equipped {
        return if situation.has_chore { Due::Wait } else { Due::Equip };
    }
    let next = situation.for_pending().unwrap_or_else(|| situation.after_jobs(situation.for_drivers()));
    let next = situation.before_leaving(next);
    // A pause lets the work in flight finish, and is too late for a campaign that is over anyway.
    let is_over = situation.state.summary.is_some() && situation.state.approvals.is_empty();
    match (situation.pause.filter(|_| !is_over), next) {
        (
            Some(halt),
            Due::Begin(..)
            | Due::AskModel
            | Due::Propose
            | Due::AskForApproval
            | Due::StartAgent
            | Due::Wait
            | Due::Leave(Halt::DriverAbsent),
        ) => {
            if situation.has_work_out() {
                Due::Wait
            } else {
                Due::Leave(halt.clone())
            }
        }
        (Some(halt @ (Halt::Provider { .. } | Halt::PlanRefused(_) | Halt::Machine { .. })), Due::Return) => {
            Due::Leave(halt.clone())
        }
        (_, next) => next,
    }
}

/// A driver that did the work is given the last word. A plan that completes the campaign needs none.
fn needs_driver(state: &State) -> bool {
    !state.is_settled() || state.has_had_a_driver()
}

impl Situation<'_> {
    fn has_work_out(&self) -> bool {
        self.is_asking_model
            || self.is_asking_reviewer
            || !self.commands.is_empty()
            || self.flights.values().any(|flight| !flight.out.is_empty())
    }

    /// The order of the actions is that of their claims on a free slot. What a driver waits for comes first, and the
    /// earliest of it. Background jobs share the rest evenly.
    fn for_pending(&self) -> Option<Due> {
        let mut jobs: Vec<&Pending> = self.state.jobs().map(|(_, pending)| pending).collect();
        jobs.sort_by_key(|pending| {
            let running = self.flights.get(&pending.id).map_or(0, |flight| flight.out.len());
            (running, self.state.attempt(pending.id).map(|attempt| attempt.effort.milliseconds))
        });
        self.state.foreground().chain(jobs).find_map(|pending| self.for_action(pending))
    }

    fn for_action(&self, pending: &Pending) -> Option<Due> {
        let id = pending.id;
        match self.state.attempt(id) {
            Some(attempt) if attempt.in_background && pending.job.is_none() => {
                Some(Due::Attempt(id, AttemptStep::Detach))
            }
            Some(attempt) if attempt.finding.is_some() => self.for_decided(attempt),
            Some(attempt) => self.for_undecided(attempt).map(|step| Due::Attempt(id, step)),
            None if self.commands.contains_key(&id) => None,
            None if pending.job.is_some() && (self.pause.is_some() || self.state.summary.is_some()) => None,
            None if jobs::is_waiting(self.state, pending, self.has_further_request) => None,
            None => Some(Due::Perform(id)),
        }
    }

    /// An attempt in the background gets its verdict although its driver has no budget left, or is not there.
    fn after_jobs(&self, next: Due) -> Due {
        let mut jobs = self.state.jobs();
        let is_worth_waiting = match &next {
            Due::Leave(Halt::DriverAbsent) => jobs.next().is_some(),
            Due::Leave(_) => jobs.any(|(_, pending)| pending.attempt.is_some()),
            _ => false,
        };
        if is_worth_waiting { Due::Wait } else { next }
    }

    fn for_undecided(&self, attempt: &Attempt) -> Option<AttemptStep> {
        let unknown = Flight::default();
        let flight = self.flights.get(&attempt.action).unwrap_or(&unknown);
        let may_start = self.pause.is_none() && self.active >= flight.rests_until;
        match &flight.phase {
            _ if attempt.entropy.is_none() => Some(AttemptStep::Seed),
            FlightPhase::Preparing => None,
            _ if attempt.is_stopped => self.for_stopped(attempt, flight),
            FlightPhase::Closed if !flight.out.is_empty() => None,
            FlightPhase::Closed if attempt.is_complete() => self.decision(attempt),
            FlightPhase::Closed => may_start.then_some(AttemptStep::Prepare),
            FlightPhase::SettingUp(..) if attempt.due_setup().is_none() => Some(AttemptStep::CallOff),
            FlightPhase::SettingUp(..) => (may_start && flight.out.is_empty() && self.capacity.can_set_up())
                .then_some(AttemptStep::SetUp),
            FlightPhase::Analysing(..) => match attempt.due_analysis() {
                Some(spec) => (may_start && flight.out.is_empty() && self.capacity.can_set_up())
                    .then_some(AttemptStep::Analyse(spec)),
                None => Some(AttemptStep::CallOff),
            },
            FlightPhase::Running(_) if attempt.is_complete() || attempt.due_analysis().is_some() => {
                Some(AttemptStep::CallOff)
            }
            FlightPhase::Running(_) if may_start => self.for_running(attempt, flight),
            FlightPhase::Running(_) => None,
        }
    }

    fn decision(&self, attempt: &Attempt) -> Option<AttemptStep> {
        (!self.state.awaits_its_turn(attempt)).then_some(AttemptStep::Decide)
    }

    fn for_stopped(&self, attempt: &Attempt, flight: &Flight) -> Option<AttemptStep> {
        match (&flight.phase, attempt.unfinished().next()) {
            (FlightPhase::SettingUp(..) | FlightPhase::Running(_), _) => Some(AttemptStep::CallOff),
            _ if !flight.out.is_empty() => None,
            (_, None) => self.decision(attempt),
            // A cluster may still hold the trials of an earlier runner, and is told of their end only once it is opened.
            _ if !flight.was_opened => self.pause.is_none().then_some(AttemptStep::Prepare),
            (_, Some(index)) => attempt.spec(index).map(AttemptStep::Abandon),
        }
    }

    fn for_running(&self, attempt: &Attempt, flight: &Flight) -> Option<AttemptStep> {
        // A driver's command must not slow the trials whose time is checked.
        if !self.commands.is_empty() && attempt.evidence.is_timed() {
            return None;
        }
        if flight.has_offers && flight.next_trial(attempt, false).is_some() {
            return Some(AttemptStep::Submit(0));
        }
        let is_over =
            |action: &ActionId| self.state.attempt(*action).is_none_or(|other| other.finding.is_some());
        // It is prepared again once the attempts that it waits for are over, and then finds their trials.
        if !flight.awaited.is_empty() && flight.out.is_empty() && flight.awaited.iter().all(is_over) {
            return Some(AttemptStep::CallOff);
        }
        let room = self.capacity.trials(attempt.action);
        if room > 0 && attempt.due_probe().is_some() {
            return Some(AttemptStep::Propose);
        }
        (room > 0 && flight.next_trial(attempt, true).is_some()).then_some(AttemptStep::Submit(room))
    }

    fn for_decided(&self, attempt: &Attempt) -> Option<Due> {
        let step = |step| Due::Attempt(attempt.action, step);
        match &attempt.card {
            _ if !attempt.awaits_review() => Some(step(AttemptStep::Answer)),
            None => Some(step(AttemptStep::PlanReview)),
            Some(card) if card.next().is_none() => Some(step(AttemptStep::Rule)),
            Some(_) if self.is_asking_reviewer || self.pause.is_some() => None,
            Some(_) => Some(self.with_tokens(step(AttemptStep::AskReviewer))),
        }
    }

    /// The final test costs no action and no token, so it runs although they are spent.
    fn before_leaving(&self, next: Due) -> Due {
        let is_spent =
            matches!(next, Due::Leave(Halt::ActionsSpent(_) | Halt::TokensSpent(_) | Halt::CostSpent(_)));
        let may_begin = is_spent && self.state.is_between_actions() && self.state.approvals.is_empty();
        let final_test = may_begin.then(|| closing::next(self.state)).flatten();
        final_test.map_or(next, |request| Due::Begin(DriverKind::Plan, request))
    }

    /// What an improvement campaign does whatever its driver wants. A search that is cut short waits for no reply.
    fn for_search(&self) -> Option<Due> {
        let state = self.state;
        if !state.is_between_actions() || !state.approvals.is_empty() {
            return None;
        }
        if state.failed_start().is_some() {
            return Some(Due::Leave(Halt::StartFailed));
        }
        let is_cut = state.search.cut_for_ms.is_some();
        let is_over = !state.takes_candidates() && !self.tunes_alone();
        let is_due =
            is_cut || state.summary.is_some() || is_over && !matches!(self.goal, Goal::Settle | Goal::Jobs);
        match is_due.then(|| closing::next(state)).flatten() {
            Some(_) if is_cut && !self.commands.is_empty() => Some(Due::Wait),
            Some(request) => Some(Due::Begin(DriverKind::Plan, request)),
            None => is_cut.then_some(Due::Leave(Halt::Answered)),
        }
    }

    /// Whether the plan is the only one to propose candidates.
    fn tunes_alone(&self) -> bool {
        let has_ranges =
            self.state.charter.improve.as_ref().is_some_and(|improve| !improve.ranges.is_empty());
        let has_driver = self.contract.has_free_driver() || self.state.dialogue.has_guest;
        has_ranges && !has_driver && self.state.takes_entries()
    }

    fn for_drivers(&self) -> Due {
        let state = self.state;
        if let Some(due) = self.for_search() {
            return due;
        }
        if self.is_asking_model {
            return Due::Wait;
        }
        match state.approvals.front().map(|request| request.approver) {
            Some(Approver::Reviewer) if !self.is_asking_reviewer => {
                return self.with_tokens(Due::AskForApproval);
            }
            Some(_) => return Due::Wait,
            None => {}
        }
        if self.goal == Goal::Jobs {
            return if state.needs_tending() { Due::Wait } else { Due::Return };
        }
        if !state.is_between_actions() {
            return self.beside_attempts().unwrap_or(Due::Wait);
        }
        if state.summary.is_some() {
            // An agent is given time to report its tokens.
            return if self.agent == AgentPhase::Running { Due::Wait } else { self.conclusion(Halt::GaveUp) };
        }
        let queued = state.dialogue.queued.front().map(|call| (DriverKind::Model, call.request.clone()));
        match queued.or_else(|| Some((DriverKind::Plan, plan::next(state)?))) {
            Some(_) if self.goal == Goal::Settle => Due::Return,
            Some((actor, request)) => self.with_actions(Due::Begin(actor, request)),
            None if !needs_driver(state) && self.agent != AgentPhase::Running => Due::Leave(Halt::Answered),
            None => self.after_plan(),
        }
    }

    /// The plan's next action, if taking it now can change nothing but the time that the plan takes.
    fn beside_attempts(&self) -> Option<Due> {
        let Self { state, contract, .. } = self;
        let are_planned =
            state.pending.values().all(|other| other.actor == DriverKind::Plan && other.attempt.is_some());
        let last_action = state.iterations + state.charter.plan.actions.saturating_sub(state.plan_actions);
        let first_in_flight = state.iterations.saturating_sub(state.pending.len() as u64);
        let mut counts = contract.intervention.iter().filter_map(|planned| planned.at_action);
        let awaits_intervention = counts.any(|count| first_in_flight < count && count <= state.iterations);
        let has_room = (state.pending.len() as u64) < contract.execution.jobs().min(ATTEMPTS_IN_FLIGHT);
        let is_free =
            !matches!(self.goal, Goal::Step | Goal::Settle) && !self.has_chore && self.capacity.has_spare();
        if !is_free || !has_room || !are_planned || awaits_intervention {
            return None;
        }
        let most = contract.budget.with(&state.extra).actions;
        let request = (last_action <= most).then(|| plan::next(state)).flatten();
        // The search begins once the plan's other claims are over, so only its own entries are in flight.
        let is_tuning = || {
            state.search.decided < state.search.entries.len() && self.goal == Goal::End && self.tunes_alone()
        };
        let may_propose = || state.iterations < most && is_tuning() && entries::is_ready(state);
        request
            .map(|request| Due::Begin(DriverKind::Plan, request))
            .or_else(|| may_propose().then_some(Due::Propose))
    }

    fn after_plan(&self) -> Due {
        let Self { state, contract, .. } = self;
        match self.goal {
            Goal::End | Goal::Step if self.tunes_alone() => self.with_actions(Due::Propose),
            Goal::End | Goal::Step if contract.model.is_some() => {
                self.with_actions(self.with_tokens(Due::AskModel))
            }
            Goal::Serve | Goal::Request => self.next_request(),
            Goal::Plan | Goal::Step | Goal::Settle | Goal::Jobs | Goal::Idle => Due::Return,
            Goal::End => match self.agent {
                AgentPhase::Running if state.dialogue.idle_streak >= 2 * STALL => {
                    Due::Leave(Halt::AgentStalled(state.dialogue.idle_streak))
                }
                AgentPhase::Running => self.with_tokens(self.next_request()),
                _ if !state.is_open() => Due::Leave(Halt::Answered),
                AgentPhase::Resting => Due::Wait,
                _ if contract.agent.is_some() => self.with_actions(self.with_tokens(Due::StartAgent)),
                _ if state.dialogue.has_guest || state.has_start() || contract.pinned().next().is_none() => {
                    Due::Leave(Halt::DriverAbsent)
                }
                _ => Due::Leave(Halt::PlanOver(plan::blocked(state))),
            },
        }
    }

    fn next_request(&self) -> Due {
        self.request
            .clone()
            .map_or(Due::Wait, |request| self.with_actions(Due::Begin(DriverKind::Agent, request)))
    }

    fn conclusion(&self, unless_answered: Halt) -> Due {
        Due::Leave(if self.state.answer().is_some() { Halt::Answered } else { unless_answered })
    }

    fn with_actions(&self, next: Due) -> Due {
        let most = self.contract.budget.with(&self.state.extra).actions;
        if self.state.iterations >= most { Due::Leave(Halt::ActionsSpent(most)) } else { next }
    }

    fn with_tokens(&self, next: Due) -> Due {
        let budget = self.contract.budget.with(&self.state.extra);
        match budget.cost {
            _ if self.state.tokens.spent() >= budget.tokens => Due::Leave(Halt::TokensSpent(budget.tokens)),
            Some(most) if self.state.tokens.cost >= most => Due::Leave(Halt::CostSpent(most)),
            _ => next,
        }
    }
}
