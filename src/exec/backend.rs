//! Where an attempt's trials run.

use std::time::Duration;

use super::job::{Finished, Job};
use crate::ledger::event::{Event, Heartbeat};
use crate::store::host::Flow;

/// Runs the trials of one attempt. `next` is always the index of the trial that must be recorded next.
pub trait Backend {
    /// The indices that it would start now, in order. Those that it has, or has the result of, are not among them.
    fn wanted(&mut self, next: u64) -> Vec<u64>;

    fn submit(&mut self, jobs: Vec<Job>) -> Flow<()>;

    /// The result of the job `next`, if it arrives within `patience`.
    fn collect(&mut self, next: u64, patience: Duration) -> Flow<Option<Finished>>;

    /// Whether nothing is in flight, and the result of `next` is not there either.
    fn is_idle(&self, next: u64) -> bool;

    /// What the running jobs have used so far.
    fn vitals(&self) -> Heartbeat;

    /// A pause is coming, so jobs that have not begun must not begin.
    fn hold(&mut self) {}

    /// What has happened that the record should hold.
    fn news(&mut self) -> Vec<Event> {
        Vec::new()
    }

    /// The attempt needs no more trials.
    fn finish(&mut self) {}
}
