//! Where an attempt's trials run.

use std::time::Duration;

use super::job::{Finished, Job};
use crate::base::error::Result;
use crate::ledger::event::Heartbeat;

/// Runs the trials of one attempt. Dropping it ends whatever is still running here.
pub trait Backend {
    /// How many more jobs it wants now.
    fn room(&self) -> u64;

    fn submit(&mut self, jobs: Vec<Job>) -> Result<()>;

    /// What the running jobs have used so far.
    fn vitals(&self) -> Heartbeat;

    /// The result of the job `index`, if it arrives within `patience`.
    fn collect(&mut self, index: u64, patience: Duration) -> Result<Option<Finished>>;
}
