//! The one place that knows which back ends there are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dask::Dask;
use super::dask::access::Access;
use super::dask::preflight::{self, Connection, Requirements};
use super::interface::{Backend, Sink};
use super::local::Local;
use super::slurm::Slurm;
use super::slurm::site::{Cancel, Site};
use crate::base::error::{Result, refuse};
use crate::contract::{BackendChoice, Contract};
use crate::evidence::files::Files;
use crate::exec::command::Control;
use crate::exec::runtime::reliance::Surveys;
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::cluster::HostStanding;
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

/// A back end of which this machine has all that it takes.
pub enum Chosen {
    Local,
    /// With the program for its nodes.
    Slurm(PathBuf),
    Dask(Box<Access>, Option<Connection>),
}

impl Chosen {
    /// Asks no cluster. `folder` is what the contract's paths are relative to.
    pub fn find(toolchain: &Toolchain, folder: &Path, host: Host) -> Result<Self> {
        let execution = &toolchain.contract.execution;
        Ok(match (execution.backend, &toolchain.launcher.sandbox) {
            (BackendChoice::Local, _) => Self::Local,
            (_, None) => {
                refuse!("a plugged-in executor cannot run on a cluster's nodes", "use the local back end")
            }
            (BackendChoice::Slurm, _) => Self::Slurm(host.program?),
            (BackendChoice::Dask, Some(sandbox)) => {
                let access = Access::find(
                    &execution.dask,
                    folder,
                    host.environment,
                    &host.program?,
                    sandbox,
                    &toolchain.secrets,
                );
                Self::Dask(Box::new(access?), None)
            }
        })
    }

    /// Refuses a cluster that is out of reach, or that would not take the trials. None is started.
    pub fn reach(&mut self, contract: &Contract, host: Host) -> Result<()> {
        match self {
            Self::Local => Ok(()),
            Self::Slurm(_) => {
                Site::new(contract, ("", Path::new("")), host.environment, host.interrupt.clone()).preflight()
            }
            Self::Dask(access, connection) => {
                *connection = Some(Connection::first(access, || host.interrupt.pending().is_some())?);
                Ok(())
            }
        }
    }

    /// How the machines of a cluster that has been reached stand to the plan's trials, where that can be known beforehand.
    pub fn examine(&self, toolchain: &mut Toolchain, inputs: &Files) -> Result<Vec<HostStanding>> {
        let Self::Dask(access, Some(connection)) = self else { return Ok(Vec::new()) };
        let contract = Arc::clone(&toolchain.contract);
        let reliance = toolchain.reliance_of_the_plan(inputs)?;
        let capability = contract.pinned().find_map(|(_, evidence)| evidence.capability.as_deref());
        let setting = toolchain.tooling(capability, None)?.setting;
        let execution = &contract.execution;
        let is_timed = contract.pinned().any(|(_, evidence)| evidence.is_timed());
        let needs = Requirements::of(
            execution,
            &setting,
            &reliance,
            &toolchain.data,
            &Surveys::default(),
            &Control::default(),
        )?;
        preflight::examine(access, connection, needs.for_trials(is_timed, execution))
    }

    pub fn connect(
        &mut self,
        toolchain: &Toolchain,
        record: &Record,
        host: Host,
        sink: Sink,
    ) -> Result<Box<dyn Backend>> {
        let contract = &toolchain.contract;
        let local = |jobs| Local::new(toolchain, jobs, Arc::clone(host.scheduler), Arc::clone(&sink));
        Ok(match self {
            Self::Local => Box::new(local(contract.execution.jobs())),
            Self::Slurm(program) => {
                let site = site(contract, record, host.environment, host.interrupt.clone());
                Box::new(Slurm::start(
                    site,
                    contract,
                    host.environment,
                    program.clone(),
                    local(1),
                    Arc::clone(&sink),
                )?)
            }
            Self::Dask(access, connection) => {
                let access = Access::clone(access);
                Box::new(Dask::start(
                    access,
                    connection.take(),
                    &contract.execution,
                    record,
                    local(1),
                    Arc::clone(&sink),
                )?)
            }
        })
    }
}

fn site(contract: &Contract, record: &Record, environment: &Environment, interrupt: Interrupt) -> Site {
    Site::new(contract, (&record.manifest.campaign_id, &record.place()), environment, interrupt)
}

/// Cancels whatever an ending campaign still has on a cluster. Returns the name of its jobs if that fails.
pub fn release(contract: &Contract, record: &Record, environment: &Environment) -> Option<String> {
    let folder = Some(record.dir.join(CLUSTER)).filter(|folder| folder.is_dir())?;
    // Only Slurm's jobs outlive their runner.
    let site = (contract.execution.backend == BackendChoice::Slurm)
        .then(|| site(contract, record, environment, Interrupt::default()));
    let uncancelled = site.filter(|site| site.cancel(Cancel::All).is_err());
    let _ = tree::remove(&folder);
    uncancelled.map(|site| site.name)
}
