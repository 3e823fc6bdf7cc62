//! What the runner knows of its cluster: the workers, the open attempts and the tasks that are out.

use std::collections::BTreeMap;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use super::access::Access;
use super::assignment::AssignedAttempt;
use super::bridge::Bridge;
use super::introduction;
use super::messages::{Fitness, Ticket};
use super::placement::{HostWish, SentJob};
use crate::base::digest::Digest;
use crate::base::sync::locked;
use crate::exec::backend::interface::{Housekeeping, Report, Sink};
use crate::ledger::action::ActionId;
use crate::ledger::cluster::HostStanding;
use crate::ledger::event::Heartbeat;
use crate::process::clock::awake;
use crate::store::live::LiveOutput;

/// What all threads of the back end share. None may hold the roster while it sends a report.
pub struct Shared {
    pub access: Access,
    pub sink: Sink,
    pub roster: Mutex<Roster>,
}

impl Shared {
    pub fn roster(&self) -> MutexGuard<'_, Roster> {
        locked(&self.roster)
    }

    /// Has the dispatcher look again whether there is room for a trial.
    pub fn wake_dispatcher(&self) {
        (self.sink)(Report::Housekeeping(Housekeeping::Changed));
    }
}

/// Whether a worker meets some requirements.
pub enum Standing {
    Examining,
    Fit(Fitness),
    Unfit { problem: String, until: Duration },
}

pub struct WorkerEntry {
    pub threads: u64,
    /// Its address, until it has said more.
    pub host: String,
    /// By the conditions of attempts.
    pub standings: BTreeMap<Digest, Standing>,
    /// Its slots or its problem, as it was last found.
    pub shown: Option<Result<u64, String>>,
    /// Makes the thread that watches it act now. That thread ends when this is dropped.
    pub waker: SyncSender<()>,
}

impl WorkerEntry {
    fn slots(&self, fitness: &Fitness) -> u64 {
        self.threads.min(fitness.most.unwrap_or(u64::MAX))
    }

    pub fn note(&mut self, conditions: Digest, standing: Standing) {
        match &standing {
            Standing::Examining => {}
            Standing::Fit(fitness) => self.shown = Some(Ok(self.slots(fitness))),
            Standing::Unfit { problem, .. } => self.shown = Some(Err(problem.clone())),
        }
        self.standings.insert(conditions, standing);
    }

    fn fitness_for(&self, attempt: &AssignedAttempt) -> Option<&Fitness> {
        match self.standings.get(&attempt.conditions)? {
            Standing::Fit(fitness) => Some(fitness),
            _ => None,
        }
    }

    fn slots_for(&self, attempt: &AssignedAttempt) -> u64 {
        let fitness =
            self.fitness_for(attempt).filter(|own| attempt.other_processor(&own.processor).is_none());
        fitness.map_or(0, |fitness| self.slots(fitness))
    }
}

pub struct TaskEntry {
    pub attempt: Arc<AssignedAttempt>,
    /// The workers among which Dask chooses, and the one on which the task has been seen.
    pub allowed: Arc<[String]>,
    pub worker: Option<String>,
    pub jobs: Vec<SentJob>,
    pub called_off_at: Option<Duration>,
    pub vitals: Heartbeat,
    /// The job whose output is shown.
    pub output: Arc<Mutex<Option<(u64, LiveOutput)>>>,
}

#[derive(Default)]
pub struct Roster {
    /// There is none while the scheduler is out of reach.
    pub bridge: Option<Arc<Bridge>>,
    pub connected_at: Duration,
    /// By their addresses.
    pub workers: BTreeMap<String, WorkerEntry>,
    pub absent: BTreeMap<String, Option<String>>,
    pub attempts: BTreeMap<ActionId, Arc<AssignedAttempt>>,
    pub tasks: BTreeMap<Ticket, TaskEntry>,
    /// About how many trials wait for a slot.
    pub backlog: u64,
    /// No further job is to begin of this task or an earlier one.
    pub held_through: Ticket,
    pub is_stopping: bool,
}

impl Roster {
    pub fn slots_for(&self, attempt: &AssignedAttempt) -> u64 {
        self.workers.values().map(|worker| worker.slots_for(attempt)).fold(0, u64::saturating_add)
    }

    /// The fit workers that meet `wish`.
    pub fn workers_for(&self, attempt: &AssignedAttempt, wish: Option<&HostWish>) -> Arc<[String]> {
        let is_wished = |worker: &WorkerEntry| match wish {
            None => true,
            Some(HostWish::On(host)) => worker.host == *host,
            Some(HostWish::Off(host)) => worker.host != *host,
        };
        let fit =
            self.workers.iter().filter(|(_, worker)| worker.slots_for(attempt) > 0 && is_wished(worker));
        fit.map(|(address, _)| address.clone()).collect()
    }

    /// Whether some worker or host may yet turn out to be fit for `attempt`.
    pub fn awaits_a_worker(&self, attempt: &AssignedAttempt) -> bool {
        let is_open = |worker: &WorkerEntry| match worker.standings.get(&attempt.conditions) {
            None | Some(Standing::Examining) => !matches!(worker.shown, Some(Err(_))),
            Some(_) => false,
        };
        self.workers.values().any(is_open) || self.absent.values().any(Option::is_none)
    }

    /// Keeps the trials of `attempt` off all workers of `host` for some time.
    pub fn shun(&mut self, host: &str, attempt: &AssignedAttempt, problem: &str, time: Duration) {
        for worker in self.workers.values_mut().filter(|worker| worker.host == host) {
            worker.note(
                attempt.conditions,
                Standing::Unfit { problem: problem.to_owned(), until: awake() + time },
            );
        }
    }

    pub fn hosts(&self) -> Vec<HostStanding> {
        let standing = |worker: &WorkerEntry| {
            let differs = |attempt: &Arc<AssignedAttempt>| {
                let own = &worker.fitness_for(attempt)?.processor;
                let chosen = attempt.other_processor(own)?;
                Some(Err(format!("its processor is {own}, and these trials are timed on {chosen}")))
            };
            self.attempts.values().find_map(differs).or(worker.shown.clone())
        };
        let known =
            self.workers.values().filter_map(|worker| Some((worker.host.as_str(), standing(worker)?)));
        introduction::standings(known, &self.absent)
    }

    pub fn wake_watchers(&self) {
        self.workers.values().for_each(|worker| _ = worker.waker.try_send(()));
    }

    /// Has the tasks that are out give back the jobs that have not begun.
    pub fn hold(&mut self) {
        if let Some(latest) = self.tasks.keys().next_back().filter(|latest| **latest > self.held_through) {
            self.held_through = *latest;
            self.wake_watchers();
        }
    }

    pub fn call_off(&mut self, is_meant: impl Fn(&TaskEntry) -> bool) {
        let mut meant = self.tasks.values_mut().filter(|task| is_meant(task)).peekable();
        if meant.peek().is_some() {
            meant.for_each(|task| _ = task.called_off_at.get_or_insert_with(awake));
            // A task that waits at its worker would take the place of one that is ended.
            self.hold();
            self.wake_watchers();
        }
    }
}
