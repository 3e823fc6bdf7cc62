//! The loop: take an action, record the intent, act, record the outcome.
//!
//! What the runner does next follows from the state alone, so going on after a crash is the same code
//! as going on after the last action.

mod actions;
mod agent;
mod attempt;
pub mod control;
pub mod derived;
pub mod equipment;
pub mod fork;
mod guest;
pub mod launch;
pub mod prepare;
mod report;
pub mod resume;
mod review;
mod session;
mod trials;
mod workspace;

use std::sync::Arc;

use self::equipment::Equipment;
use self::session::Session;
use self::workspace::Workspace;
use crate::base::digest::Digest;
use crate::base::error::ErrorKind;
use crate::base::error::{Context, Error, Result};
use crate::catalog::guide::Guide;
use crate::contract::Contract;
use crate::driver::model::ModelDriver;
use crate::driver::{briefing, plan};
use crate::exec::Executor;
use crate::ledger::action::{Action, Actor, Request};
use crate::ledger::event::{Acted, Ending, Intent, Row, Started};
use crate::ledger::gate;
use crate::ledger::state::State;
use crate::process::clock::{Clock, SystemClock};
use crate::process::environment::Environment;
use crate::process::interrupt::Interrupt;
use crate::provider::Provider;
use crate::provider::call::Routes;
use crate::store::disk::{Disk, RealDisk};
use crate::store::host::{Flow, Halt, Host};
use crate::store::journal::Journal;
use crate::store::layout::{SCRATCH, WORKSPACE};
use crate::store::record::Record;
use crate::store::tree;

const GAVE_UP: &str = "the driver gave up";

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
    /// The `inquest` program, if this process is that.
    pub program: Option<std::path::PathBuf>,
}

impl Parts {
    pub fn new(environment: Environment) -> Self {
        let (clock, disk) = (Arc::new(SystemClock::default()), Arc::new(RealDisk));
        Self {
            environment,
            interrupt: Interrupt::default(),
            clock,
            disk,
            executor: None,
            provider: None,
            program: None,
        }
    }

    /// The `inquest` program, for a cluster's nodes or an agent to run.
    pub fn program(&self) -> Result<std::path::PathBuf> {
        self.program
            .clone()
            .or_else(|| self.environment.which("inquest"))
            .ok_or_else(|| Error::input("`inquest` is not on PATH", "install it"))
    }
}

pub struct Runner {
    session: Session,
    contract: Contract,
    equipment: Equipment,
    workspace: Workspace,
    model: Option<ModelDriver>,
    guide: Option<Guide>,
    /// What never changes of a driver's briefing.
    task: String,
    /// The ids of the advice that a driver outside the runner has had.
    told: Vec<String>,
    /// Whether this runner has recorded the runtimes and data sets that it starts with.
    is_equipped: bool,
    /// Digests of the latest outcomes, by which an idle action is known.
    recent: std::collections::VecDeque<Digest>,
}

/// A campaign that is locked, checked and equipped, and not yet running.
pub struct Ready {
    pub journal: Journal,
    contract: Contract,
    equipment: Equipment,
    parts: Parts,
}

impl Runner {
    /// Becomes the campaign's runner, and records that.
    pub fn new(ready: Ready, observer: Option<Observer>) -> Result<Self> {
        let Ready { journal, contract, equipment, parts } = ready;
        let dir = journal.record.dir.clone();
        let mut session = Session::new(journal, &contract, parts, observer)?;
        session.append(
            Started { version: env!("CARGO_PKG_VERSION").to_owned(), sandbox: equipment.executor.name() }
                .into(),
        )?;
        let _ = tree::remove(&dir.join(SCRATCH));
        std::fs::create_dir_all(dir.join(WORKSPACE)).cannot("make", &dir.join(WORKSPACE))?;
        let (mut workspace, guide) =
            (Workspace::open(session.journal(), &contract)?, Guide::stored(&session.journal().record)?);
        if let Some(guide) = guide.as_ref().filter(|_| session.state().iterations == 0) {
            workspace.furnish(guide, &session.journal().record)?;
        }
        let task = briefing::task(session.state(), &contract, &equipment.catalog, guide.as_ref());
        let routes = Routes::new(&["model", "fallback"], &equipment.providers);
        let model = routes.map(|routes| ModelDriver::new(routes, task.clone())).transpose()?;
        Ok(Self {
            session,
            contract,
            equipment,
            workspace,
            model,
            guide,
            task,
            told: Vec::new(),
            is_equipped: false,
            recent: Default::default(),
        })
    }

    /// Records the plan's runtimes and the data sets now, so that a change before their first use is noticed too.
    fn equip(&mut self) -> Flow<()> {
        let charter = Arc::clone(&self.state().charter);
        let mut pinned =
            charter.evidence.iter().chain(charter.claims.iter().filter_map(|claim| claim.evidence.as_ref()));
        pinned.try_for_each(|evidence| self.note_runtimes(evidence, &charter.inputs))?;
        // Taking the campaign up has already refused a change that the operator did not accept.
        self.check_data(true).map(|_| self.is_equipped = true)
    }

    pub fn record(&self) -> &Record {
        &self.session.journal().record
    }

    pub fn state(&self) -> &State {
        self.session.state()
    }

    /// Drives the campaign until it ends, pauses or is stopped.
    pub fn run(&mut self) -> Result<()> {
        loop {
            if let Err(halt) = self.advance() {
                return self.session.settle(halt);
            }
        }
    }

    /// Takes an action that needs no driver: one left unfinished, one of the model's last reply, or the plan's next.
    fn take_own_action(&mut self) -> Flow<Option<Acted>> {
        if !self.is_equipped {
            self.equip()?;
        }
        let state = self.state();
        if state.pending.is_some() {
            return self.complete_action(true).map(Some);
        }
        if state.summary.is_some() {
            return Err(self.conclusion(GAVE_UP));
        }
        if let Some(call) = state.dialogue.queued.front() {
            return self.act(Actor::Model, call.request.clone()).map(Some);
        }
        match plan::next(state).map(|request| self.act(Actor::Plan, request)).transpose()? {
            Some(acted) if !acted.ok => {
                Err(Halt::End(Ending::Failed, format!("the plan was {}", acted.text)))
            }
            acted => Ok(acted),
        }
    }

    /// A driver that did the work is given the last word. A plan that completes the campaign needs none.
    fn needs_driver(&self) -> bool {
        let state = self.state();
        state.answer().is_none() || state.tokens.calls > 0 || state.dialogue.has_guest
    }

    fn ask_model(&mut self) -> Flow<()> {
        self.session.admit_action()?;
        self.session.admit_tokens()?;
        self.model.as_mut().map_or(Ok(()), |model| model.turn(&mut self.session))
    }

    /// Takes one action or one model turn.
    fn advance(&mut self) -> Flow<()> {
        if self.take_own_action()?.is_some() {
            return Ok(());
        }
        let state = self.state();
        if self.model.is_some() && self.needs_driver() {
            self.ask_model()
        } else if let Some(agent) = self.contract.agent.clone().filter(|_| state.answer().is_none()) {
            self.supervise(&agent)
        } else if state.answer().is_none()
            && (state.dialogue.has_guest || self.contract.pinned().next().is_none())
        {
            Err(Halt::Stop(
                "its driver is an MCP client or a program, which must take it up again".to_owned(),
            ))
        } else {
            let blocked = plan::commits(state)
                .find_map(|commit| gate::commit(state, Actor::Plan, &commit).err())
                .map(|refusal| refusal.to_string());
            Err(self.conclusion(
                blocked.as_deref().unwrap_or("the plan has no further step, and there is no model"),
            ))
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
        let edited = (request.action == "edit").then(|| request.parse());
        let base =
            if let Some(Ok(Action::Edit(edit))) = edited { self.workspace.digest(&edit.path) } else { None };
        self.session.record(Intent { actor, request, base }.into())?;
        self.complete_action(false)
    }
}

/// An error that is the driver's to mend, as opposed to one that stops the runner.
fn is_refusal(error: &Error) -> bool {
    error.kind() == ErrorKind::Input
}
