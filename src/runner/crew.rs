//! The workers beside the back end's, and the one channel on which all of them answer.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::preparation::Prepared;
use crate::base::error::{Error, Result};
use crate::driver::model::ModelDriver;
use crate::exec::backend::interface::{Report, Sink};
use crate::exec::command::{Completion, Control};
use crate::exec::runtime::data::Fingerprint;
use crate::ledger::action::ActionId;
use crate::ledger::event::{Advice, Extended, Retry};
use crate::ledger::halt::Halt;
use crate::process::threads::{Scheduler, WorkerGroup, guarded};
use crate::provider::call::Exchanged;
use crate::review::{Asked, Reviewer};

/// A worker waits while so many messages do.
const WAITING_MESSAGES: usize = 256;

/// All that the dispatcher hears of.
pub enum RunnerEvent {
    Backend(Report),
    Chore(Result<Chore>),
    Retry(Option<ActionId>, Retry),
    Replied(Box<ModelDriver>, Exchanged),
    Reviewed(ActionId, Box<Reviewer>, Asked),
    Failed(Error),
    Advice(Advice),
    Extension(Extended),
    /// The runner is to leave at once.
    Stop(Halt),
    /// The pause that is asked for, which takes effect once the work in flight has finished.
    Pause(Option<Halt>),
    Heartbeat,
    /// An outside driver has made a request.
    Knock,
}

/// What came of work on this machine that may take long.
pub enum Chore {
    /// The data sets as a runner finds them at its start.
    Surveyed(Result<Vec<Fingerprint>>),
    Prepared(ActionId, Box<Prepared>),
    Ran(ActionId, Completion),
}

pub struct Crew {
    sender: SyncSender<RunnerEvent>,
    scheduler: Arc<dyn Scheduler>,
    /// All chores share it, since they are only ever stopped together.
    pub control: Arc<Control>,
    /// How many chores have not answered.
    pub chores: usize,
    workers: WorkerGroup,
}

impl Crew {
    pub fn new(scheduler: &Arc<dyn Scheduler>) -> (Self, Receiver<RunnerEvent>) {
        let (sender, messages) = sync_channel(WAITING_MESSAGES);
        let workers = WorkerGroup::new(Arc::clone(scheduler));
        (
            Self { sender, scheduler: Arc::clone(scheduler), control: Arc::default(), chores: 0, workers },
            messages,
        )
    }

    pub fn sender(&self) -> SyncSender<RunnerEvent> {
        self.sender.clone()
    }

    pub fn sink(&self) -> Sink {
        let sender = self.sender();
        Arc::new(move |report| _ = sender.send(RunnerEvent::Backend(report)))
    }

    /// Starts work that ends when it is told to, and that the runner waits for before it leaves.
    pub fn start(&mut self, chore: impl FnOnce(&Control) -> Result<Chore> + Send + 'static) -> Result<()> {
        let sender = self.sender();
        let control = Arc::clone(&self.control);
        self.workers
            .spawn(move || _ = sender.send(RunnerEvent::Chore(guarded(|| chore(&control)))))
            .map_err(no_thread)?;
        self.chores += 1;
        Ok(())
    }

    /// Starts a request to a server. Nothing can cut that short, so the runner may leave without it.
    pub fn call(&self, request: impl FnOnce() -> Result<RunnerEvent> + Send + 'static) -> Result<()> {
        let sender = self.sender();
        self.scheduler
            .spawn(Box::new(move || _ = sender.send(guarded(request).unwrap_or_else(RunnerEvent::Failed))))
            .map_err(no_thread)
    }
}

fn no_thread(error: std::io::Error) -> Error {
    Error::from(error).at("cannot start a thread").with_hint("see `ulimit -u`")
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.control.stop();
    }
}
