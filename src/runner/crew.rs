//! The workers beside the back end's, and the one channel on which all of them answer.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::preparation::Prepared;
use crate::base::error::{Error, Result};
use crate::driver::model::ModelDriver;
use crate::exec::backend::interface::{Report, Sink};
use crate::exec::command::{Completion, Control};
use crate::exec::runtime::data::Fingerprint;
use crate::ledger::action::ActionId;
use crate::ledger::event::{Advice, Approval, Event, Extended, SearchCut};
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
    /// The row of a request that failed, or of what a route has learned.
    Route(Option<ActionId>, Box<Event>),
    Replied(Box<ModelDriver>, Exchanged),
    /// The reviewer is back, from the attempt of this action or else from a retraction.
    Reviewed(Option<ActionId>, Box<Reviewer>, Asked),
    Failed(Error),
    Advice(Advice),
    Extension(Extended),
    Approval(Box<Approval>),
    /// The runner is to leave at once.
    Stop(Halt),
    /// The pause that is asked for, which takes effect once the work in flight has finished.
    Pause(Option<Halt>),
    Heartbeat,
    Cut(SearchCut),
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
    /// The chores that are no commands share it, since they are only ever stopped together.
    control: Arc<Control>,
    /// The drivers' commands that are running.
    pub commands: BTreeMap<ActionId, Arc<Control>>,
    /// How many chores have not answered.
    pub chores: usize,
    workers: WorkerGroup,
}

impl Crew {
    pub fn new(scheduler: &Arc<dyn Scheduler>) -> (Self, Receiver<RunnerEvent>) {
        let (sender, messages) = sync_channel(WAITING_MESSAGES);
        let workers = WorkerGroup::new(Arc::clone(scheduler));
        (
            Self {
                sender,
                scheduler: Arc::clone(scheduler),
                control: Arc::default(),
                commands: BTreeMap::new(),
                chores: 0,
                workers,
            },
            messages,
        )
    }

    pub fn sender(&self) -> SyncSender<RunnerEvent> {
        self.sender.clone()
    }

    pub fn knocker(&self) -> impl Fn() + Send + Sync + use<> {
        let sender = self.sender();
        move || _ = sender.try_send(RunnerEvent::Knock)
    }

    pub fn sink(&self) -> Sink {
        let sender = self.sender();
        Arc::new(move |report| _ = sender.send(RunnerEvent::Backend(report)))
    }

    /// Starts work that ends when it is told to, and that the runner waits for before it leaves.
    pub fn start(&mut self, chore: impl FnOnce(&Control) -> Result<Chore> + Send + 'static) -> Result<()> {
        self.start_under(Arc::clone(&self.control), chore)
    }

    /// Starts the command of the `run` `action`, which can be stopped alone.
    pub fn start_command(
        &mut self,
        action: ActionId,
        command: impl FnOnce(&Control) -> Result<Completion> + Send + 'static,
    ) -> Result<()> {
        let control = Arc::<Control>::default();
        self.start_under(Arc::clone(&control), move |control| Ok(Chore::Ran(action, command(control)?)))?;
        self.commands.insert(action, control);
        Ok(())
    }

    pub fn stop(&self) {
        self.commands.values().chain([&self.control]).for_each(|control| control.stop());
    }

    fn start_under(
        &mut self,
        control: Arc<Control>,
        chore: impl FnOnce(&Control) -> Result<Chore> + Send + 'static,
    ) -> Result<()> {
        let sender = self.sender();
        self.workers
            .spawn(move || _ = sender.send(RunnerEvent::Chore(guarded(|| chore(&control)))))
            .map_err(no_thread)?;
        self.chores += 1;
        Ok(())
    }

    /// Starts a request to a server. It may be stuck in a lookup or a connect, so the runner leaves without it.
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
        self.stop();
    }
}
