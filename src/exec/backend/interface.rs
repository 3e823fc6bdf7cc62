//! What every back end offers. It decides nothing: it is given jobs, and reports what became of each.

use std::sync::Arc;
use std::time::Duration;

use super::collect::{AttemptWork, Collected};
use super::job::{FIRST_STAGE_NUMBER, Job};
use crate::base::error::{Error, Result};
use crate::evidence::trial::Interruption;
use crate::exec::command::MachineFault;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::{Built, Heartbeat, Hosts, Queue};
use crate::ledger::halt::ClusterTrouble;

/// What a job runs. A trial and an analysis have their index in the attempt, and a stage a number that is no index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum JobKind {
    Setup,
    Stage(u64),
    Trial(u64),
    Analysis(u64),
}

impl JobKind {
    /// That of the stage or the trial whose job has `number`.
    pub fn of(number: u64) -> Self {
        if number >= FIRST_STAGE_NUMBER { Self::Stage(number) } else { Self::Trial(number) }
    }

    pub fn index(self) -> Option<u64> {
        match self {
            Self::Setup | Self::Stage(_) => None,
            Self::Trial(index) | Self::Analysis(index) => Some(index),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobId {
    pub action: ActionId,
    pub kind: JobKind,
}

/// How a job ended. Every job that is submitted gets exactly one of these.
pub enum JobEnd {
    Trial(Box<Collected>),
    Built(Box<Built>),
    Interrupted(MachineFault),
    /// It was not begun, or was called off.
    Returned,
    /// Nothing more can be run, as when a plugged-in executor fails.
    Failed(Error),
}

impl JobEnd {
    /// That of a job whose result could not be stored.
    pub fn of_error(error: Error) -> Self {
        match error.is_disk_full() {
            true => Self::Interrupted(MachineFault::new(Interruption::DiskFull, error)),
            false => Self::Failed(error),
        }
    }

    pub fn without_a_thread(error: &std::io::Error) -> Self {
        Self::Interrupted(MachineFault::new(Interruption::NoSandbox, error))
    }
}

/// A back end's word to itself, which passes the dispatcher so that both see things in one order.
pub enum Housekeeping {
    /// The job's command has ended, and only storing it is left.
    SlotFreed(JobId),
    /// After so many commands, the cluster has room for so many tasks, and these attempts may submit.
    Room {
        commands: u64,
        tasks: u64,
        array: u64,
        paces: Vec<(ActionId, Option<Duration>)>,
    },
    /// There may be room for more trials.
    Changed,
    Stopped,
}

pub enum Report {
    Ended(JobId, JobEnd),
    Queue(Queue),
    Hosts(Hosts),
    Trouble(ClusterTrouble),
    /// The back end itself cannot go on.
    Failed(Error),
    Housekeeping(Housekeeping),
}

/// Where workers send their reports. It may block, so the back end's own methods never call it.
pub type Sink = Arc<dyn Fn(Report) + Send + Sync>;

/// What became of the trials that an earlier runner began.
#[derive(Default)]
pub struct Inheritance {
    /// These are reported on as if they had been submitted now.
    pub in_flight: Vec<JobKind>,
    /// So many went with that runner.
    pub lost: u64,
}

impl Inheritance {
    /// Where trials end with the runner that began them.
    pub fn of_a_runner(attempt: &Attempt) -> Self {
        Self { in_flight: Vec::new(), lost: attempt.unfinished().count() as u64 }
    }
}

/// How much more a back end would take now.
pub trait Capacity {
    fn trials(&self, action: ActionId) -> u64;

    fn can_set_up(&self) -> bool;

    /// Whether it could give a further attempt something to do.
    fn has_spare(&self) -> bool;
}

pub trait Backend: Capacity + Send {
    /// Takes an attempt on, before its trials are submitted. `stages` are the sorted numbers of those that have run.
    fn open(&mut self, work: Arc<AttemptWork>, attempt: &Attempt, stages: &[u64]) -> Result<Inheritance>;

    /// Returns the reports of the jobs that could not even be started.
    fn submit(&mut self, work: &Arc<AttemptWork>, jobs: Vec<Job>) -> Vec<Report>;

    /// Runs an attempt's setup, or one of its analyses, on this machine.
    fn run_here(&mut self, work: &Arc<AttemptWork>, kind: JobKind, job: Job) -> Vec<Report>;

    /// Is shown each of its reports as the dispatcher takes it.
    fn note(&mut self, report: &Report);

    /// Is offered a way to count the trials that wait for a slot, up to some number. A cluster may grow for them.
    fn note_backlog(&mut self, _count: &dyn Fn(u64) -> u64) {}

    /// A pause is coming, so jobs that have not begun must not begin.
    fn hold(&mut self) {}

    /// Calls off the jobs of an attempt.
    fn close(&mut self, action: ActionId);

    /// The runner is leaving. Jobs that cannot outlive it are called off.
    fn stop(&mut self);

    /// After `stop`, whether further reports will come.
    fn is_busy(&self) -> bool;

    /// What is waited for and what it has used, if any job is out.
    fn vitals(&self) -> Option<Heartbeat>;
}
