//! The one place that knows which back ends there are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::interface::{Backend, Sink};
use super::local::Local;
use super::slurm::Slurm;
use super::slurm::site::{Cancel, Site};
use crate::base::error::{Result, refuse};
use crate::contract::{BackendChoice, Contract};
use crate::exec::runtime::toolchain::Toolchain;
use crate::process::environment::Environment;
use crate::process::interrupt::Interrupt;
use crate::process::threads::Scheduler;
use crate::store::layout::CLUSTER;
use crate::store::record::Record;
use crate::store::tree;

/// What a back end takes from the process that it runs in.
pub struct Host<'a> {
    pub environment: &'a Environment,
    pub interrupt: &'a Interrupt,
    pub scheduler: &'a Arc<dyn Scheduler>,
    /// The `inquest` program, for a cluster's nodes to run.
    pub program: Result<PathBuf>,
}

/// Refuses a back end that could not run the contract's trials, and starts nothing.
pub fn check(toolchain: &Toolchain, host: Host) -> Result<()> {
    if toolchain.contract.execution.backend == BackendChoice::Local {
        return Ok(());
    }
    if toolchain.launcher.sandbox.is_none() {
        refuse!("a plugged-in executor cannot run on a cluster's nodes", "use the local back end");
    }
    host.program?;
    Site::new(&toolchain.contract, ("", Path::new("")), host.environment, host.interrupt.clone()).preflight()
}

pub fn connect(toolchain: &Toolchain, record: &Record, host: Host, sink: Sink) -> Result<Box<dyn Backend>> {
    let contract = &toolchain.contract;
    let local = |jobs| Local::new(toolchain, jobs, Arc::clone(host.scheduler), Arc::clone(&sink));
    Ok(match contract.execution.backend {
        BackendChoice::Local => Box::new(local(contract.execution.jobs())),
        BackendChoice::Slurm => {
            let site = site(contract, record, host.environment, host.interrupt.clone());
            Box::new(Slurm::start(
                site,
                contract,
                host.environment,
                host.program.clone()?,
                local(1),
                Arc::clone(&sink),
            )?)
        }
    })
}

fn site(contract: &Contract, record: &Record, environment: &Environment, interrupt: Interrupt) -> Site {
    Site::new(contract, (&record.manifest.campaign_id, &record.place()), environment, interrupt)
}

/// Cancels whatever an ending campaign still has on a cluster. Returns the name of its jobs if that fails.
pub fn release(contract: &Contract, record: &Record, environment: &Environment) -> Option<String> {
    let folder = Some(record.dir.join(CLUSTER)).filter(|folder| folder.is_dir())?;
    let site = site(contract, record, environment, Interrupt::default());
    let cancelled = site.cancel(Cancel::All);
    let _ = tree::remove(&folder);
    cancelled.err().map(|_| site.name)
}
