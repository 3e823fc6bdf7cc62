//! The loop: take the messages, ask what is due, and hand that to whoever does it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;

use super::actions::{Actions, detached, done};
use super::agent::AgentSupervisor;
use super::attempts::{Attempts, attempt};
use super::commit::note_runtimes;
use super::crew::{Chore, Crew, RunnerEvent};
use super::due::{AgentPhase, AttemptStep, Due, Goal, Situation, due};
use super::equipment::Equipment;
use super::guests::Guests;
use super::models::Models;
use super::recorder::{Observer, Recorder};
use super::services::Services;
use super::{lookout, pacing};
use crate::base::error::{Error, Result};
use crate::contract::Contract;
use crate::driver::model::STALL;
use crate::driver::optimiser::{closing, entries};
use crate::driver::queue::{ActionOutcome, ActionQueue};
use crate::exec::runtime::data;
use crate::ledger::action::{ActionId, DriverKind, Request};
use crate::ledger::event::{Acted, JobEnded, Started};
use crate::ledger::halt::Halt;
use crate::ledger::state::State;
use crate::process::clock::TICK;
use crate::store::journal::Journal;
use crate::store::layout::{SCRATCH, SHARED};
use crate::store::tree;
use crate::view::campaign::job;
use crate::view::told::{briefing, outcome, race_outcome};

/// So many messages are taken before the operator is heard again.
const MESSAGES_AT_ONCE: usize = 32;

/// A campaign that is locked, checked and equipped, and not yet running.
pub struct Ready {
    pub journal: Journal,
    pub equipment: Equipment,
    pub services: Services,
}

/// The fields are dropped in this order: first the channel that a worker may wait on, and last the lock.
pub struct Dispatcher {
    messages: Receiver<RunnerEvent>,
    pub(super) attempts: Attempts,
    pub(super) crew: Crew,
    pub(super) agent: Option<AgentSupervisor>,
    pub(super) models: Models,
    pub(super) actions: Actions,
    pub guests: Guests,
    pub(super) equipment: Equipment,
    pub contract: Arc<Contract>,
    pub(super) services: Services,
    /// What never changes of a driver's briefing.
    pub task: String,
    pub goal: Goal,
    /// Set by a caller that wants the runner back from its background jobs.
    pub is_recalled: Arc<AtomicBool>,
    pub(super) is_equipped: bool,
    /// Why the runner leaves at once.
    pub(super) stop: Option<Halt>,
    /// Why it pauses, whatever the operator says.
    trouble: Option<Halt>,
    /// The pause that is asked for.
    pub(super) pause: Option<Halt>,
    pub has_left: bool,
    pub recorder: Recorder,
}

impl Dispatcher {
    pub fn new(ready: Ready, observers: Vec<Observer>) -> Result<Self> {
        let Ready { journal, mut equipment, services } = ready;
        let toolchain = &equipment.toolchain;
        let contract = Arc::clone(&toolchain.contract);
        let _ = tree::remove(&journal.record.dir.join(SCRATCH));
        let mut recorder = Recorder::open(journal, Arc::clone(&services.clock), observers)?;
        if recorder.state().attempts_in_flight().next().is_none() {
            let _ = tree::remove(&recorder.run().dir.join(SHARED));
        }
        recorder.record(Started {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            sandbox: toolchain.launcher.executor.name(),
        })?;
        recorder.journal.reserve_room();
        let actions = Actions::new(&recorder, &contract, services.draft_check.clone())?;
        let task = briefing::task(recorder.state(), &contract, &toolchain.catalog, actions.guide.as_ref());
        let models = Models::new(&equipment, recorder.state(), &task, Arc::clone(&services.clock))?;
        let (crew, messages) = Crew::new(&services.scheduler);
        let backend = equipment.backend.connect(toolchain, recorder.run(), services.host(), crew.sink())?;
        Ok(Self {
            messages,
            attempts: Attempts::new(backend, &recorder, contract.budget.kept.0, services.interrupt.clone()),
            crew,
            agent: None,
            models,
            actions,
            guests: Guests::default(),
            equipment,
            contract,
            services,
            task,
            goal: Goal::Idle,
            is_recalled: Arc::default(),
            is_equipped: false,
            stop: None,
            trouble: None,
            pause: None,
            has_left: false,
            recorder,
        })
    }

    pub(super) fn state(&self) -> &State {
        self.recorder.state()
    }

    /// The first trouble is the one that the runner pauses for.
    pub(super) fn note_trouble(&mut self, trouble: Option<Halt>) {
        self.trouble = self.trouble.take().or(trouble);
    }

    pub fn open_queue(&mut self) -> Arc<ActionQueue> {
        self.guests.open_queue(&mut self.recorder, &self.crew, &self.task)
    }

    /// Wakes the runner from another thread.
    pub fn knocker(&self) -> impl Fn() + Send + Sync + use<> {
        self.crew.knocker()
    }

    /// Works until `goal` is reached, or the runner has left.
    pub fn pursue(&mut self, goal: Goal) -> Result<()> {
        self.goal = goal;
        match self.work() {
            Ok(None) => Ok(()),
            Ok(Some(Halt::Signal(_))) if goal == Goal::Serve => self.dismiss(Halt::ClientLeft),
            Ok(Some(halt)) => self.leave(&halt),
            Err(error) if error.is_disk_full() => self.leave(&Halt::DiskFull).map_err(|_| error),
            // Whatever else failed in a run that is gone or taken, that is the cause.
            Err(error) => self.recorder.journal.require_sole_writer().and(Err(error)),
        }
    }

    fn work(&mut self) -> Result<Option<Halt>> {
        loop {
            for _ in 0..MESSAGES_AT_ONCE {
                let Ok(message) = self.messages.try_recv() else { break };
                self.take(message)?;
            }
            for message in lookout::look(&self.recorder, &self.contract, &self.services) {
                self.take(message)?;
            }
            if let Some(agent) = &mut self.agent {
                let trouble = agent.tend(&mut self.recorder)?;
                self.note_trouble(trouble);
            }
            if let Some(halt) = self.stop.take() {
                return Ok(Some(halt));
            }
            let is_held = self.trouble.is_some() || self.pause.is_some();
            if is_held {
                self.attempts.backend.hold();
                self.models.stop_retrying();
            }
            if self.goal == Goal::Jobs && self.is_recalled.load(Ordering::Relaxed) {
                return Ok(None);
            }
            self.recorder.keep_ledger();
            match due(&self.situation()) {
                Due::Equip => self.equip()?,
                Due::Begin(actor, request) => self.begin(actor, request)?,
                Due::Perform(action) => self.perform(action)?,
                Due::Attempt(action, step) => self.advance(action, step)?,
                Due::AskModel => self.ask_model()?,
                Due::Propose => match entries::next(self.state()).or_else(|| closing::next(self.state())) {
                    Some(request) => self.begin(DriverKind::Plan, request)?,
                    None if self.state().is_racing() => self.take_next()?,
                    None => return Ok(Some(Halt::Answered)),
                },
                Due::AskForApproval => self.models.ask_for_approval(&self.recorder, &self.crew)?,
                Due::StartAgent => self.start_agent()?,
                Due::Leave(halt) => return Ok(Some(halt)),
                Due::Return => return Ok(None),
                Due::Wait => {
                    self.attempts.tell_of_backlog(self.recorder.state(), is_held);
                    self.take_next()?;
                }
            }
        }
    }

    fn take_next(&mut self) -> Result<()> {
        self.wait().map_or(Ok(()), |message| self.take(message))
    }

    fn situation(&self) -> Situation<'_> {
        let active = self.recorder.active();
        let awaits_operator = self.state().awaits_operator();
        Situation {
            state: self.state(),
            contract: &self.contract,
            goal: self.goal,
            active,
            is_equipped: self.is_equipped,
            flights: &self.attempts.flights,
            capacity: &*self.attempts.backend,
            has_chore: self.crew.chores > 0,
            commands: &self.crew.commands,
            is_asking_model: self.models.is_asking_model,
            is_asking_reviewer: self.models.is_asking_reviewer,
            agent: self.agent.as_ref().map_or(AgentPhase::Absent, |agent| agent.phase(active)),
            request: self.state().is_between_actions().then(|| self.guests.next_request()).flatten(),
            has_further_request: self.goal == Goal::Request || self.guests.has_further_request(self.state()),
            pause: self
                .trouble
                .as_ref()
                .or(self.pause.as_ref())
                .or(awaits_operator.then_some(&Halt::Approval)),
        }
    }

    pub(super) fn wait(&self) -> Option<RunnerEvent> {
        self.services.scheduler.before_wait();
        self.messages.recv_timeout(TICK.min(self.contract.execution.heartbeat.0)).ok()
    }

    /// Records the plan's runtimes and the data sets now, so that a change before their first use is noticed too.
    fn equip(&mut self) -> Result<()> {
        let charter = Arc::clone(&self.state().charter);
        let inputs = self.recorder.run().manifest.all_inputs();
        for evidence in charter.plan.evidence() {
            note_runtimes(&mut self.recorder, &mut self.equipment.toolchain, None, evidence, &inputs)?;
        }
        let sets = Arc::clone(&self.equipment.toolchain.data);
        data::recall(&sets, &self.recorder.run().dir);
        self.is_equipped = sets.is_empty();
        if self.is_equipped {
            Ok(())
        } else {
            self.crew.start(move |control| Ok(Chore::Surveyed(data::fingerprints(&sets, control))))
        }
    }

    fn begin(&mut self, actor: DriverKind, request: Request) -> Result<()> {
        if self.goal == Goal::Step || self.goal == Goal::Request && actor == DriverKind::Agent {
            self.goal = Goal::Settle;
            self.guests.last_outcome = None;
            self.guests.is_listening |= actor == DriverKind::Agent;
        }
        self.actions.begin(&mut self.recorder, actor, request)
    }

    fn perform(&mut self, action: ActionId) -> Result<()> {
        let acted = self.actions.perform(
            &mut self.recorder,
            &mut self.equipment.toolchain,
            &mut self.crew,
            action,
        )?;
        let Some(acted) = acted else { return Ok(()) };
        let is_planned =
            self.state().pending.get(&action).is_some_and(|pending| pending.actor == DriverKind::Plan);
        if is_planned && !acted.ok && !self.actions.is_inherited(action) {
            self.trouble.get_or_insert(Halt::PlanRefused(acted.text.clone()));
        }
        self.conclude(action, acted)
    }

    pub(super) fn conclude(&mut self, action: ActionId, acted: Acted) -> Result<()> {
        let state = self.state();
        let as_job = state.jobs().find(|(_, pending)| pending.id == action);
        if let Some((job, text)) = as_job.map(|(job, pending)| (job, job::ended(state, job, pending, &acted)))
        {
            return self
                .recorder
                .record_for(action, JobEnded { job: job.number, text, changes: acted.changes });
        }
        let is_stalling = self.agent.is_some() && self.state().dialogue.idle_streak == STALL;
        self.guests.conclude(
            &mut self.recorder,
            action,
            acted,
            is_stalling.then(|| outcome::stalling("actions")),
        )?;
        if let Some(agent) = &mut self.agent {
            agent.note_outcome(&self.recorder);
        }
        Ok(())
    }

    /// Has an attempt hold back or take up its optional trials, if the time that is left calls for that.
    fn keep_pace(&mut self, action: ActionId) -> Result<()> {
        let state = self.state();
        let budget = self.contract.budget.with(&state.extra);
        let left = lookout::time_left(self.recorder.active(), &budget, &self.services);
        let change = pacing::change(state, &self.contract, attempt(&self.recorder, action)?, left);
        change.map_or(Ok(()), |change| self.recorder.record_for(action, change))
    }

    fn advance(&mut self, action: ActionId, step: AttemptStep) -> Result<()> {
        if matches!(step, AttemptStep::Submit(1..)) {
            self.keep_pace(action)?;
        }
        let Self { attempts, recorder, crew, models, .. } = self;
        let toolchain = &mut self.equipment.toolchain;
        let unstarted = match step {
            AttemptStep::Detach => return self.conclude(action, detached(self.state(), action)),
            AttemptStep::Abandon(spec) => return attempts.abandon(recorder, toolchain, action, spec),
            AttemptStep::Seed => return Attempts::seed(recorder, action),
            AttemptStep::Prepare => return attempts.prepare(recorder, toolchain, crew, action),
            AttemptStep::Propose => return Attempts::propose(recorder, action),
            AttemptStep::SetUp => attempts.set_up(recorder, toolchain, action)?,
            AttemptStep::Analyse(spec) => attempts.analyse(recorder, toolchain, action, &spec)?,
            AttemptStep::Submit(room) => attempts.submit(recorder, toolchain, action, room)?,
            AttemptStep::CallOff => {
                attempts.call_off(action);
                return Ok(());
            }
            AttemptStep::Decide => return attempts.decide(recorder, action),
            AttemptStep::PlanReview => return Models::plan_review(recorder, action),
            AttemptStep::AskReviewer => return models.ask_reviewer(recorder, crew, action),
            AttemptStep::Rule => return Models::rule(recorder, action),
            AttemptStep::Answer => {
                let page = self.actions.workspace.page;
                let attempt = attempt(recorder, action)?;
                let tell = if attempt.evidence.rule.race().is_some() {
                    race_outcome::told
                } else {
                    outcome::decided
                };
                let text = tell(recorder.run(), recorder.state(), attempt, page)?;
                return self.conclude(action, done(text));
            }
        };
        unstarted.into_iter().try_for_each(|report| self.take_report(report))
    }

    fn ask_model(&mut self) -> Result<()> {
        if self.goal == Goal::Step {
            self.goal = Goal::Settle;
            self.guests.last_outcome = Some(ActionOutcome::new(true, outcome::MODEL_TURN));
        }
        self.stop = self.models.ask_model(&mut self.recorder, &self.crew)?;
        Ok(())
    }

    fn start_agent(&mut self) -> Result<()> {
        let supervisor = match self.agent.take() {
            Some(supervisor) => supervisor,
            None => {
                let agent = self
                    .equipment
                    .agent
                    .clone()
                    .ok_or_else(|| Error::damaged("the agent is not equipped"))?;
                let queue = self.open_queue();
                AgentSupervisor::new(agent, queue, &self.recorder, &self.services)?
            }
        };
        self.agent.insert(supervisor).start(&mut self.recorder, &self.services)
    }
}
