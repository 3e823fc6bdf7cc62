//! The dispatcher's side of the Dask back end. Whatever can wait for the cluster is left to other threads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use super::access::Access;
use super::assignment::AssignedAttempt;
use super::bridge::Connection;
use super::placement::{HostWish, SentJob};
use super::roster::{Roster, Shared, TaskEntry};
use super::supervisor::Supervisor;
use super::task::Task;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::dask::{BACKLOG, PATIENCE};
use crate::base::sync::locked;
use crate::contract::Execution;
use crate::exec::backend::collect::AttemptWork;
use crate::exec::backend::interface::{
    Backend, Capacity, Housekeeping, Inheritance, JobEnd, JobId, JobKind, Report, Sink,
};
use crate::exec::backend::job::Job;
use crate::exec::backend::local::Local;
use crate::exec::command::Control;
use crate::exec::runtime::reliance::Surveys;
use crate::exec::sandbox::names::host_name;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Heartbeat;
use crate::process::clock::awake;
use crate::process::threads::{Threads, WorkerGroup, guarded};
use crate::store::record::Record;

pub struct Dask {
    /// Setups and analyses run on this machine.
    local: Local,
    execution: Arc<Execution>,
    shared: Arc<Shared>,
    surveys: Arc<Surveys>,
    /// Tells this run's checkpoints on a worker from another's.
    home: Digest,
    /// Stops each open attempt from being assigned, if it is closed before that.
    openings: BTreeMap<ActionId, Arc<Control>>,
    out: BTreeSet<JobId>,
    is_supervised: bool,
    threads: WorkerGroup,
}

impl Dask {
    pub fn start(
        access: Access,
        connection: Option<Connection>,
        execution: &Execution,
        record: &Record,
        local: Local,
        sink: Sink,
    ) -> Result<Self> {
        let shared = Arc::new(Shared { access, sink: Arc::clone(&sink), roster: Mutex::default() });
        let threads = WorkerGroup::new(Arc::new(Threads));
        let mut supervisor = Supervisor::new(Arc::clone(&shared), record.objects());
        threads.spawn(move || {
            if let Err(error) = guarded(|| supervisor.run(connection)) {
                sink(Report::Failed(error));
            }
            sink(Report::Housekeeping(Housekeeping::Stopped));
        })?;
        Ok(Self {
            local,
            execution: Arc::new(execution.clone()),
            shared,
            surveys: Arc::default(),
            home: Digest::of_json(&(host_name(), record.place().to_string_lossy())),
            openings: BTreeMap::new(),
            out: BTreeSet::new(),
            is_supervised: true,
            threads,
        })
    }

    /// Returns false if no worker could take the jobs just now.
    fn send(&mut self, action: ActionId, jobs: Vec<Job>, wish: Option<&HostWish>) -> std::io::Result<bool> {
        let mut roster = self.shared.roster();
        let Some((bridge, attempt)) = roster.bridge.clone().zip(roster.attempts.get(&action).cloned()) else {
            return Ok(false);
        };
        let wished = Some(roster.workers_for(&attempt, wish)).filter(|workers| !workers.is_empty());
        let allowed = wished.unwrap_or_else(|| roster.workers_for(&attempt, None));
        if allowed.is_empty() {
            return Ok(false);
        }
        let sent = Vec::from_iter(jobs.iter().map(SentJob::of));
        let ticket = bridge.new_id();
        let entry = TaskEntry {
            attempt: Arc::clone(&attempt),
            allowed: Arc::clone(&allowed),
            worker: None,
            jobs: sent.clone(),
            called_off_at: None,
            vitals: Heartbeat::default(),
            output: Arc::default(),
        };
        let task = Task { shared: Arc::clone(&self.shared), bridge, attempt, allowed, ticket };
        self.threads.spawn(move || task.run(jobs, &sent))?;
        roster.tasks.insert(ticket, entry);
        Ok(true)
    }

    /// Has each job that wishes for a host be a task of its own, and packs the others.
    fn tasks_of(&self, action: ActionId, jobs: Vec<Job>) -> Vec<(Vec<Job>, Option<HostWish>)> {
        let roster = self.shared.roster();
        let (free, most) = self.room(&roster, action);
        let attempt = roster.attempts.get(&action).cloned();
        drop(roster);
        let each = (jobs.len() as u64).div_ceil(free.max(1)).clamp(1, most.max(1)) as usize;
        let mut tasks: Vec<(Vec<Job>, Option<HostWish>)> = Vec::new();
        for mut job in jobs {
            let arms = job.arms.iter_mut().map(|(_, arm)| &mut arm.resumes_as);
            for identity in arms.chain([&mut job.resumes_as]).flatten() {
                *identity = Digest::of_json(&(self.home, *identity));
            }
            let wish = attempt.as_ref().and_then(|own| own.placement.wish(&SentJob::of(&job), job.is_repeat));
            match tasks.last_mut() {
                Some((pack, None)) if wish.is_none() && pack.len() < each => pack.push(job),
                _ => tasks.push((vec![job], wish)),
            }
        }
        tasks
    }

    /// How many more tasks the attempt of `action` may have, and how many jobs each.
    fn room(&self, roster: &Roster, action: ActionId) -> (u64, u64) {
        let Some(attempt) = roster.attempts.get(&action) else { return (0, 0) };
        // The host that has a job's checkpoints may be the last to get ready.
        let is_gathering = awake() - roster.connected_at < PATIENCE && roster.awaits_a_worker(attempt);
        if is_gathering && roster.tasks.is_empty() && attempt.placement.has_checkpoints_on_hosts() {
            return (0, 0);
        }
        let pace = *locked(&attempt.pace);
        // A task that gets its files ready would slow a timed one beside it.
        let each = if attempt.requirements.runs_alone { 1 } else { pace.tasks_for_a_slot() };
        let tasks = roster.slots_for(attempt).saturating_mul(each).min(self.execution.jobs());
        (tasks.saturating_sub(roster.tasks.len() as u64), pace.jobs_in_a_task())
    }
}

impl Capacity for Dask {
    fn trials(&self, action: ActionId) -> u64 {
        let (tasks, jobs) = self.room(&self.shared.roster(), action);
        tasks * jobs
    }

    fn can_set_up(&self) -> bool {
        self.local.can_set_up()
    }

    fn has_spare(&self) -> bool {
        self.openings.keys().all(|action| self.trials(*action) > 0)
    }
}

impl Backend for Dask {
    fn open(&mut self, work: Arc<AttemptWork>, attempt: &Attempt, _: &[u64]) -> Result<Inheritance> {
        let control = Arc::<Control>::default();
        self.openings.insert(work.action, Arc::clone(&control));
        let shared = Arc::clone(&self.shared);
        let execution = Arc::clone(&self.execution);
        let surveys = Arc::clone(&self.surveys);
        self.threads.spawn(move || {
            let assigned = guarded(|| AssignedAttempt::new(work, &execution, &surveys, &control));
            let mut roster = shared.roster();
            let assigned = match assigned {
                _ if control.is_stopped() => return,
                Ok(assigned) => Arc::new(assigned),
                Err(error) => {
                    drop(roster);
                    return (shared.sink)(Report::Failed(error));
                }
            };
            let is_known =
                roster.workers.values().all(|worker| worker.standings.contains_key(&assigned.conditions));
            roster.attempts.insert(assigned.work.action, assigned);
            if !is_known || roster.attempts.len() == 1 {
                roster.wake_watchers();
            }
            drop(roster);
            shared.wake_dispatcher();
        })?;
        Ok(Inheritance::of_a_runner(attempt))
    }

    fn submit(&mut self, work: &Arc<AttemptWork>, jobs: Vec<Job>) -> Vec<Report> {
        let mut unstarted = Vec::new();
        for (pack, wish) in self.tasks_of(work.action, jobs) {
            let ids = Vec::from_iter(
                pack.iter().map(|job| JobId { action: work.action, kind: JobKind::of(job.index) }),
            );
            let sent = self.send(work.action, pack, wish.as_ref());
            for id in ids {
                match &sent {
                    Ok(true) => _ = self.out.insert(id),
                    Ok(false) => unstarted.push(Report::Ended(id, JobEnd::Returned)),
                    Err(error) => unstarted.push(Report::Ended(id, JobEnd::without_a_thread(error))),
                }
            }
        }
        unstarted
    }

    fn run_here(&mut self, work: &Arc<AttemptWork>, kind: JobKind, job: Job) -> Vec<Report> {
        self.local.run_here(work, kind, job)
    }

    fn note(&mut self, report: &Report) {
        match report {
            Report::Ended(id, _) if self.out.remove(id) => {}
            Report::Housekeeping(Housekeeping::Stopped) => self.is_supervised = false,
            other => self.local.note(other),
        }
    }

    fn note_backlog(&mut self, count: &dyn Fn(u64) -> u64) {
        let waiting = count(BACKLOG).min(BACKLOG);
        let mut roster = self.shared.roster();
        let allowed = self.execution.jobs().saturating_sub(roster.tasks.len() as u64);
        roster.backlog = waiting.min(allowed);
    }

    fn hold(&mut self) {
        self.shared.roster().hold();
    }

    fn close(&mut self, action: ActionId) {
        self.local.close(action);
        self.openings.remove(&action).inspect(|control| control.stop());
        let mut roster = self.shared.roster();
        roster.attempts.remove(&action);
        roster.call_off(|task| task.attempt.work.action == action);
    }

    fn stop(&mut self) {
        self.local.stop();
        self.openings.values().for_each(|control| control.stop());
        let mut roster = self.shared.roster();
        roster.is_stopping = true;
        roster.call_off(|_| true);
    }

    fn is_busy(&self) -> bool {
        self.is_supervised || !self.out.is_empty() || self.local.is_busy()
    }

    fn vitals(&self) -> Option<Heartbeat> {
        let roster = self.shared.roster();
        let running = Heartbeat::of_commands(roster.tasks.values().map(|task| task.vitals.clone()));
        let waiting = || (!self.openings.is_empty()).then(|| Heartbeat::waiting_for("cluster"));
        self.local.vitals().or(running).or_else(waiting)
    }
}

impl Drop for Dask {
    fn drop(&mut self) {
        self.stop();
    }
}
