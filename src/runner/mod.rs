//! The loop: take an action, record the intent, act, record the outcome.
//!
//! What the runner does next follows from the state alone, so going on after a crash is the same code
//! as going on after the last action.

mod actions;
mod attempt;
pub mod derived;
pub mod launch;
pub mod prepare;
mod report;
mod session;
mod workspace;

use std::sync::Arc;

use self::prepare::Equipment;
use self::session::Session;
use self::workspace::Workspace;
use crate::base::error::{Context, Error, Result};
use crate::contract::Contract;
use crate::driver::model::ModelDriver;
use crate::driver::{briefing, plan};
use crate::exec::Executor;
use crate::ledger::action::{Actor, Request};
use crate::ledger::event::{Acted, Ended, Ending, Intent, Row, Started};
use crate::ledger::state::State;
use crate::ledger::{claim::Status, gate};
use crate::process::clock::{Clock, SystemClock};
use crate::process::environment::Environment;
use crate::process::interrupt::Interrupt;
use crate::provider::Provider;
use crate::store::disk::{Disk, RealDisk};
use crate::store::host::{Flow, Halt, Host};
use crate::store::journal::Journal;
use crate::store::layout::{SCRATCH, WORKSPACE};
use crate::store::lock::Lock;
use crate::store::record::Record;
use crate::store::tree;

/// Is shown each row once it is synced.
pub type Observer = Box<dyn FnMut(&Row, &State) + Send>;

/// What a runner takes from outside. Tests replace the clock, the disk, the executor and the provider.
#[derive(Clone)]
pub struct Parts {
    pub environment: Environment,
    pub interrupt: Interrupt,
    pub clock: Arc<dyn Clock>,
    pub disk: Arc<dyn Disk>,
    pub executor: Option<Arc<dyn Executor>>,
    pub provider: Option<Arc<dyn Provider>>,
}

impl Parts {
    pub fn new(environment: Environment) -> Self {
        let (clock, disk) = (Arc::new(SystemClock::default()), Arc::new(RealDisk));
        Self { environment, interrupt: Interrupt::default(), clock, disk, executor: None, provider: None }
    }
}

pub struct Runner {
    session: Session,
    contract: Contract,
    equipment: Equipment,
    workspace: Workspace,
    model: Option<ModelDriver>,
}

impl Runner {
    fn open(
        record: Record,
        lock: Lock,
        contract: Contract,
        equipment: Equipment,
        parts: Parts,
    ) -> Result<Self> {
        let dir = record.dir.clone();
        let journal = Journal::open(record, lock, Arc::clone(&parts.disk))?;
        let _ = tree::remove(&dir.join(SCRATCH));
        std::fs::create_dir_all(dir.join(WORKSPACE)).cannot("make", &dir.join(WORKSPACE))?;
        let workspace = Workspace::open(&journal, &contract)?;
        let task = briefing::task(journal.state(), &contract.budget, &equipment.skills);
        let model =
            equipment.provider.clone().map(|provider| ModelDriver::new(provider, task)).transpose()?;
        Ok(Self { session: Session::new(journal, &contract, parts)?, contract, equipment, workspace, model })
    }

    pub fn record(&self) -> &Record {
        &self.session.journal().record
    }

    pub fn state(&self) -> &State {
        self.session.state()
    }

    pub fn observe(&mut self, observer: Observer) {
        self.session.observer = Some(observer);
    }

    /// Drives the campaign until it ends.
    pub fn run(&mut self) -> Result<()> {
        let started = Started {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            sandbox: self.equipment.executor.name(),
        };
        let mut flow = self.session.record(started.into());
        loop {
            match flow {
                Ok(()) => flow = self.advance(),
                Err(halt) => return self.settle(halt),
            }
        }
    }

    /// Takes one action or one model turn.
    fn advance(&mut self) -> Flow<()> {
        let state = self.state();
        if state.summary.is_some() {
            return Err(self.conclusion("the driver gave up"));
        }
        if let Some(call) = state.dialogue.queued.front() {
            return self.act(Actor::Model, call.request.clone()).map(drop);
        }
        if let Some(request) = plan::next(state) {
            let acted = self.act(Actor::Plan, request)?;
            return if acted.ok {
                Ok(())
            } else {
                Err(Halt::End(Ending::Failed, format!("the plan was {}", acted.text)))
            };
        }
        // A model that did the work is given the last word. A plan that completes the campaign calls none.
        let needs_model = state.answer().is_none() || state.tokens.calls > 0;
        match self.model.as_mut().filter(|_| needs_model) {
            Some(model) => {
                self.session.admit_action()?;
                self.session.admit_tokens()?;
                model.turn(&mut self.session)
            }
            None => {
                let state = self.session.state();
                let blocked =
                    state.claims.iter().filter(|claim| claim.status == Status::Open).find_map(|claim| {
                        let blocker = gate::blocker(state, claim)?;
                        Some(format!(
                            "`{}` is held back by its validation claim `{}`, which is {}",
                            claim.id, blocker.id, blocker.status
                        ))
                    });
                Err(self.conclusion(
                    blocked.as_deref().unwrap_or("the plan has no further step, and there is no model"),
                ))
            }
        }
    }

    fn conclusion(&self, unless_complete: &str) -> Halt {
        match self.state().answer() {
            Some(_) => Halt::End(Ending::Completed, "the completion policy is met".to_owned()),
            None => Halt::End(Ending::Unresolved, unless_complete.to_owned()),
        }
    }

    fn act(&mut self, actor: Actor, request: Request) -> Flow<Acted> {
        self.session.admit_action()?;
        self.session.record(Intent { actor, request }.into())?;
        self.complete_action()
    }

    /// Records why the work stopped, and brings every derived file up to date.
    fn settle(&mut self, halt: Halt) -> Result<()> {
        let event = match halt {
            Halt::Fault(error) => return Err(error),
            Halt::End(phase, reason) => {
                // Running out of budget, or of a model, after the answer is in takes nothing from it.
                let answered = phase != Ending::Cancelled && self.state().answer().is_some();
                Ended { phase: if answered { Ending::Completed } else { phase }, reason }.into()
            }
        };
        self.session.append(event)?;
        let _ = tree::remove(&self.record().dir.join(SCRATCH));
        derived::write_all(self.session.journal_mut())
    }
}

/// An error that is the driver's to mend, as opposed to one that stops the runner.
fn is_refusal(error: &Error) -> bool {
    error.kind() == crate::base::error::ErrorKind::Input
}
