//! What a driver or a provider call may ask of the runner that hosts it.

use std::time::Duration;

use super::journal::Journal;
use crate::base::error::Error;
use crate::ledger::event::{Ending, Event, Paused};
use crate::ledger::state::State;
use crate::process::clock::Clock;

/// How long a wait lasts before it asks the host again whether to go on.
pub const TICK: Duration = Duration::from_millis(50);

/// Why work stops short.
#[derive(Debug)]
pub enum Halt {
    /// The campaign is over.
    End(Ending, String),
    /// The runner leaves at a boundary.
    Pause(Paused),
    /// The runner leaves at once, and the campaign can be resumed.
    Stop(String),
    /// The record cannot be written, or the machine fails.
    Fault(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

pub type Flow<T> = Result<T, Halt>;

pub trait Host {
    fn journal(&self) -> &Journal;

    fn clock(&self) -> &dyn Clock;

    fn record(&mut self, event: Event) -> Flow<()>;

    /// Called at least every [`TICK`] of a wait. It halts the wait on a signal or when time runs out.
    fn tick(&mut self) -> Flow<()>;

    /// Like `tick`, where nothing is in flight, so that it also halts for a pause.
    fn rest(&mut self) -> Flow<()>;

    fn state(&self) -> &State {
        self.journal().state()
    }
}
