//! The thread that looks after one worker: it starts the node, has it examined, and stays in touch with its jobs.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::assignment::AssignedAttempt;
use super::bridge::{Bridge, Description};
use super::introduction;
use super::messages::{Request, TaskProgress, Tending, Ticket};
use super::roster::{Shared, Standing, WorkerEntry};
use crate::base::error::Result;
use crate::base::limits::dask::{SECOND_LOOK, SILENCE};
use crate::base::sync::locked;
use crate::process::clock::awake;
use crate::store::live::{self, LiveOutput};

/// How often a node is asked for its jobs' output. Among many workers, each adds so much to that time.
const INTERVAL: Duration = Duration::from_secs(1);
const EACH_WORKER: Duration = Duration::from_millis(20);
/// The same while a task that is called off has not answered, since it may have been on its way.
const URGENT_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct WorkerWatch {
    pub shared: Arc<Shared>,
    pub bridge: Arc<Bridge>,
    pub address: String,
    /// The bridge's machine.
    pub own: Description,
}

impl WorkerWatch {
    /// Returns once the worker has left the roster, which drops the other end of `wakes`.
    pub fn run(&self, wakes: &Receiver<()>) {
        let mut rest = INTERVAL;
        loop {
            let began = awake();
            let Err(problem) = self.serve(wakes) else { return };
            self.change(|worker| {
                worker.standings.clear();
                worker.shown = Some(Err(problem.to_string()));
            });
            rest = if awake() - began > SECOND_LOOK { INTERVAL } else { SECOND_LOOK.min(2 * rest) };
            let until = awake() + rest;
            while awake() < until {
                if wakes.recv_timeout(until.saturating_sub(awake())) == Err(RecvTimeoutError::Disconnected) {
                    return;
                }
            }
        }
    }

    /// A worker that has left, or is another bridge's by now, stays as it is.
    fn change(&self, change: impl FnOnce(&mut WorkerEntry)) {
        let mut roster = self.shared.roster();
        if roster.bridge.as_ref().is_some_and(|current| Arc::ptr_eq(current, &self.bridge)) {
            roster.workers.get_mut(&self.address).map(change);
        }
    }

    fn serve(&self, wakes: &Receiver<()>) -> Result<()> {
        let found = introduction::describe(&self.bridge, &self.address)?;
        self.change(|worker| worker.host.clone_from(&found.host));
        let start =
            || introduction::start_node(&self.bridge, &self.shared.access, &self.address, &found, &self.own);
        self.bridge.occupying(&self.address, start)?;
        let mut called_off = Vec::new();
        loop {
            self.examine_where_due()?;
            let was_urgent = !called_off.is_empty();
            called_off = self.tend(&found.host, called_off)?;
            let rest = if called_off.is_empty() || was_urgent { self.interval() } else { Duration::ZERO };
            if wakes.recv_timeout(rest) == Err(RecvTimeoutError::Disconnected) {
                return Ok(());
            }
        }
    }

    fn interval(&self) -> Duration {
        let roster = self.shared.roster();
        let spread = EACH_WORKER * roster.workers.len() as u32;
        let own = match roster.tasks.values().any(|task| task.called_off_at.is_some()) {
            true => URGENT_INTERVAL,
            false if roster.attempts.is_empty() => SILENCE,
            false => INTERVAL,
        };
        own.max(spread).min(SILENCE / 6)
    }

    /// Hashing a data set can take long, so each examination has a thread of its own.
    fn examine_where_due(&self) -> Result<()> {
        let attempts = Vec::from_iter(self.shared.roster().attempts.values().cloned());
        for attempt in attempts {
            let mut is_due = false;
            self.change(|worker| {
                is_due = match worker.standings.get(&attempt.conditions) {
                    None => true,
                    Some(Standing::Unfit { until, .. }) => awake() > *until,
                    Some(_) => false,
                };
                if is_due {
                    worker.note(attempt.conditions, Standing::Examining);
                }
            });
            if is_due {
                let watch = self.clone();
                std::thread::Builder::new().spawn(move || watch.examine(&attempt))?;
            }
        }
        Ok(())
    }

    fn examine(&self, attempt: &AssignedAttempt) {
        let request = Request::Examine(Arc::clone(&attempt.requirements));
        let found = self.bridge.occupying(&self.address, || self.bridge.call(&self.address, &request, &[]));
        let standing = match found {
            Ok((fitness, _)) => Standing::Fit(fitness),
            Err(problem) => Standing::Unfit { problem: problem.to_string(), until: awake() + SECOND_LOOK },
        };
        self.change(|worker| {
            // A node that has ended meanwhile is examined again once it runs.
            if worker.standings.contains_key(&attempt.conditions) {
                worker.note(attempt.conditions, standing);
            }
        });
        self.shared.wake_dispatcher();
    }

    /// Has the node end the tasks that are `called_off`, and takes its news. Returns the tasks that it should not have.
    fn tend(&self, host: &str, called_off: Vec<Ticket>) -> Result<Vec<Ticket>> {
        let roster = self.shared.roster();
        let open = roster.attempts.values().map(|attempt| (attempt.file.sha256, attempt.limits())).collect();
        let request = Request::Tend(Tending { called_off, held_through: roster.held_through, open });
        drop(roster);
        let (tasks, bytes): (Vec<TaskProgress>, _) = self.bridge.call(&self.address, &request, &[])?;
        let mut bytes = &bytes[..];
        let mut unwanted = Vec::new();
        for TaskProgress { ticket, index, vitals, news } in tasks {
            let news = news.map(|(offset, length)| (offset, bytes.split_off(..length).unwrap_or_default()));
            let mut roster = self.shared.roster();
            let Some(task) = roster.tasks.get_mut(&ticket) else {
                unwanted.push(ticket);
                continue;
            };
            unwanted.extend(task.called_off_at.map(|_| ticket));
            let is_new_here = task.worker.replace(self.address.clone()).as_ref() != Some(&self.address);
            let begun = is_new_here.then(|| (Arc::clone(&task.attempt), task.jobs.clone()));
            task.vitals = vitals;
            let paths = live::paths(&task.attempt.work.record.dir, task.attempt.work.action, index);
            let shown = Arc::clone(&task.output);
            drop(roster);
            if let Some((attempt, jobs)) = begun {
                jobs.iter().for_each(|job| attempt.placement.note_running(job, host));
            }
            let mut shown = locked(&shown);
            shown.take_if(|(earlier, _)| *earlier != index);
            let (_, output) = shown.get_or_insert_with(|| (index, LiveOutput::new(paths)));
            for (stream, (offset, news)) in
                news.into_iter().enumerate().filter(|(_, (_, news))| !news.is_empty())
            {
                output.write(stream, offset, news);
            }
        }
        Ok(unwanted)
    }
}
