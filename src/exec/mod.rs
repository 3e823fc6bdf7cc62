//! Running experiments: sandboxes, limits, runtimes and back ends.

pub mod backend;
mod bubblewrap;
pub mod data;
pub mod devices;
pub mod enclosure;
mod gatekeeper;
pub mod job;
pub mod kit;
mod landlock;
pub mod local;
mod monitor;
pub mod runtime;
pub mod sandbox;
mod seccomp;
pub mod slurm;
mod usage;
mod visible;
mod warden;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::contract::Budget;
use crate::ledger::event::Heartbeat;
use crate::ledger::trial::Exit;

/// Runs one command to its end. The built-in executor is the sandbox.
pub trait Executor: Send + Sync {
    /// The name that each trial records as its sandbox.
    fn name(&self) -> String;

    /// Runs `invocation`, and returns soon after `control` is stopped.
    ///
    /// A program that fails is an ordinary [`Completion`]. An error means that nothing could be
    /// run; it stops the campaign, which can then be resumed.
    fn execute(&self, invocation: &Invocation, control: &Control) -> Result<Completion>;
}

/// One command, and where it runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Invocation {
    /// The program and its arguments.
    pub argv: Vec<String>,
    /// The working directory, which holds the sealed files.
    pub directory: PathBuf,
    /// An empty folder for temporary files.
    pub temporary: PathBuf,
    pub(crate) setting: Setting,
}

/// What a command may see and use.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setting {
    pub env: BTreeMap<String, String>,
    /// Paths outside the system's own that it may read.
    pub readable: Vec<PathBuf>,
    /// Paths that stay out of sight, also where they lie inside a readable one.
    pub hidden: Vec<PathBuf>,
    /// Globs of the devices that it may use.
    pub devices: Vec<String>,
    pub limits: Budget,
}

/// What a command did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Completion {
    /// How it ended.
    pub exit: Exit,
    /// What it printed.
    pub stdout: Vec<u8>,
    /// What it printed as errors.
    pub stderr: Vec<u8>,
    /// How long it ran.
    pub duration: Duration,
}

/// The link between a running command and the runner.
#[derive(Debug, Default)]
pub struct Control {
    stopped: AtomicBool,
    vitals: Mutex<Heartbeat>,
}

impl Control {
    /// Whether the runner wants the command ended.
    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    /// What the command has used so far.
    pub(crate) fn vitals(&self) -> MutexGuard<'_, Heartbeat> {
        self.vitals.lock().unwrap_or_else(PoisonError::into_inner)
    }
    pub(crate) fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }
}
