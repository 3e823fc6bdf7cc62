//! What a runner takes from outside. A simulation replaces all but the environment.

use std::path::PathBuf;
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::exec::backend::choice::Host;
use crate::exec::command::Executor;
use crate::ledger::action::Draft;
use crate::process::clock::{Clock, SystemClock};
use crate::process::environment::Environment;
use crate::process::interrupt::Interrupt;
use crate::process::threads::{Scheduler, Threads};
use crate::provider::Provider;
use crate::store::disk::{Disk, RealDisk};

/// Checks the contract that a driver has drafted. It gives what the driver is told, or the refusal.
pub type DraftCheck = Arc<dyn Fn(&Draft) -> Result<String> + Send + Sync>;

#[derive(Clone)]
pub struct Services {
    pub environment: Environment,
    pub interrupt: Interrupt,
    pub clock: Arc<dyn Clock>,
    pub disk: Arc<dyn Disk>,
    pub scheduler: Arc<dyn Scheduler>,
    pub executor: Option<Arc<dyn Executor>>,
    pub provider: Option<Arc<dyn Provider>>,
    /// With one, a new campaign only drafts a contract.
    pub draft_check: Option<DraftCheck>,
    /// The `inquest` program, if this process is that.
    pub program: Option<PathBuf>,
}

impl Services {
    pub fn new(environment: Environment) -> Self {
        Self {
            environment,
            interrupt: Interrupt::default(),
            clock: Arc::new(SystemClock),
            disk: Arc::new(RealDisk),
            scheduler: Arc::new(Threads),
            executor: None,
            provider: None,
            draft_check: None,
            program: None,
        }
    }

    /// The `inquest` program, for a cluster's nodes or an agent to run.
    pub fn program(&self) -> Result<PathBuf> {
        let found = self.program.clone().or_else(|| self.environment.which("inquest"));
        found.ok_or_else(|| Error::input("`inquest` is not on PATH", "install it"))
    }

    pub fn host(&self) -> Host<'_> {
        Host {
            environment: &self.environment,
            interrupt: &self.interrupt,
            scheduler: &self.scheduler,
            program: self.program(),
        }
    }
}
