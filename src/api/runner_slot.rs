//! Keeps a campaign's runner between its owner's calls. While there are background jobs or a final test to keep time for, a thread tends it.

use std::thread::JoinHandle;

use crate::base::error::{Error, ErrorKind, Result};
use crate::runner::handle::Runner;

#[derive(Default)]
pub enum RunnerSlot {
    /// The campaign has ended or paused, or the runner has failed.
    #[default]
    Empty,
    Resting(Box<Runner>),
    Tending {
        recall: Box<dyn Fn() + Send>,
        thread: JoinHandle<Result<Self>>,
    },
}

impl RunnerSlot {
    pub fn keep(mut runner: Runner) -> Result<Self> {
        if runner.has_left() || !runner.state().needs_tending() {
            return Ok(Self::at_rest(runner));
        }
        let recall = Box::new(runner.recaller());

        let thread =
            std::thread::Builder::new().spawn(move || runner.tend().map(|()| Self::at_rest(runner)))?;
        Ok(Self::Tending { recall, thread })
    }

    fn at_rest(runner: Runner) -> Self {
        if runner.has_left() { Self::Empty } else { Self::Resting(Box::new(runner)) }
    }

    /// The runner, unless it has left. This is empty afterwards.
    pub fn take(&mut self) -> Result<Option<Runner>> {
        match std::mem::take(self) {
            Self::Empty => Ok(None),
            Self::Resting(runner) => Ok(Some(*runner)),
            Self::Tending { recall, thread } => {
                recall();
                thread.join().map_err(|_| Error::new(ErrorKind::Io, "the runner's thread panicked"))??.take()
            }
        }
    }

    pub fn resting(&self) -> Option<&Runner> {
        if let Self::Resting(runner) = self { Some(runner) } else { None }
    }

    /// Whether a thread is at work on the jobs, and so heeds the operator too.
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Tending { thread, .. } if !thread.is_finished())
    }
}
