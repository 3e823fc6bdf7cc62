//! The tasks of one attempt: which trials each has, and what became of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::site::{ListedTask, Site, SiteError, TaskFate};
use super::spool::{Spool, TaskId, TaskLine};
use crate::base::collections::Inserted;
use crate::base::error::{Context, Result};
use crate::base::limits::slurm::LATE_FILE;
use crate::evidence::trial::{Interruption, Limit};
use crate::exec::backend::collect::AttemptWork;
use crate::exec::backend::interface::{JobEnd, JobId, JobKind, Report, Sink};
use crate::exec::backend::job::Job;
use crate::exec::backend::remote::losses::Losses;
use crate::exec::command::MachineFault;
use crate::ledger::action::ActionId;
use crate::ledger::halt::ClusterTrouble;
use crate::process::clock::awake;
use crate::store::tree;

/// A task that is not known to be over.
#[derive(Default)]
struct Task {
    indices: Vec<u64>,
    /// How much of its file has been read.
    offset: u64,
    /// Whether it has begun any trial, and the one that it has not finished.
    has_worked: bool,
    begun: Option<u64>,
    is_pending: bool,
    /// Whether the scheduler has ever listed it.
    was_seen: bool,
    completed_at: Option<Duration>,
    /// Where the spool was when this runner submitted it.
    submitted_from: Option<PathBuf>,
}

/// What a task's file says of a trial.
enum Found {
    ResultAt(TaskId, u64),
    Fault(MachineFault),
}

pub struct AttemptTasks {
    work: Arc<AttemptWork>,
    spool: Spool,
    tasks: BTreeMap<TaskId, Task>,
    /// The trials that have yet to be reported on.
    owed: BTreeSet<u64>,
    found: BTreeMap<u64, Found>,
    losses: Losses,
    /// The time that finished trials took, and their number.
    time_taken: Duration,
    finished: u32,
}

impl AttemptTasks {
    /// Takes up whatever an earlier runner left in `spool`.
    pub fn adopt(work: Arc<AttemptWork>, spool: Spool, has_result: impl Fn(u64) -> bool) -> Result<Self> {
        let left = spool
            .tasks()?
            .into_iter()
            .map(|(id, indices)| (id, Task { indices, was_seen: true, ..Task::default() }));
        let tasks: BTreeMap<TaskId, Task> = left.inserted();
        let owed = tasks
            .values()
            .flat_map(|task| &task.indices)
            .copied()
            .filter(|index| !has_result(*index))
            .collect();
        Ok(Self {
            work,
            spool,
            tasks,
            owed,
            found: BTreeMap::new(),
            losses: Losses::default(),
            time_taken: Duration::ZERO,
            finished: 0,
        })
    }

    pub fn action(&self) -> ActionId {
        self.work.action
    }

    pub fn owed(&self) -> impl Iterator<Item = u64> {
        self.owed.iter().copied()
    }

    pub fn count(&self) -> u64 {
        self.tasks.len() as u64
    }

    pub fn pending(&self) -> u64 {
        self.tasks.values().filter(|task| task.is_pending).count() as u64
    }

    pub fn has(&self, id: &TaskId) -> bool {
        self.tasks.contains_key(id)
    }

    pub fn batches(&self) -> BTreeSet<u64> {
        self.tasks.keys().map(|(batch, _)| *batch).collect()
    }

    pub fn mean(&self) -> Option<Duration> {
        self.time_taken.checked_div(self.finished)
    }

    fn report(&mut self, index: u64, end: JobEnd, sink: &Sink) {
        if self.owed.remove(&index) {
            sink(Report::Ended(JobId { action: self.work.action, kind: JobKind::of(index) }, end));
        }
    }

    /// Gives back the trials that no task has any more.
    fn return_unheld(&mut self, sink: &Sink) {
        let held: BTreeSet<u64> = self.tasks.values().flat_map(|task| &task.indices).copied().collect();
        for index in &self.owed - &held {
            self.report(index, JobEnd::Returned, sink);
        }
    }

    pub fn close(mut self, sink: &Sink) -> Result<()> {
        // A trial that has finished since the last poll still counts against an attempt that is stopped.
        for (id, mut task) in std::mem::take(&mut self.tasks) {
            self.read(id, &mut task)?;
        }
        self.found.retain(|_, found| matches!(found, Found::ResultAt(..)));
        self.report_found(sink)?;
        let _ = tree::remove(self.spool.folder());
        Ok(())
    }

    pub fn submit(&mut self, site: &Site, packs: &[&[Job]], sink: &Sink) -> Result<Result<(), SiteError>> {
        self.owed.extend(packs.iter().copied().flatten().map(|job| job.index));
        let batch = self.spool.write_batch(packs)?;
        let folder = self.spool.folder().canonicalize().cannot("open", self.spool.folder())?;
        let submitted = site.submit(&folder, batch, packs.len());
        // Without an answer the batch may be in the queue all the same, and the next query tells.
        if matches!(submitted, Ok(()) | Err(SiteError::Away(_))) {
            for (number, pack) in (0..).zip(packs) {
                let indices = pack.iter().map(|job| job.index).collect();
                let task = Task {
                    indices,
                    is_pending: true,
                    submitted_from: Some(folder.clone()),
                    ..Task::default()
                };
                self.tasks.insert((batch, number), task);
            }
        } else {
            self.spool.remove_batch(batch);
            self.return_unheld(sink);
        }
        Ok(submitted)
    }

    /// Reads each task's file, and reports on every trial whose fate is now known.
    pub fn take_stock(
        &mut self,
        listed: &BTreeMap<TaskId, ListedTask>,
        absence_is_loss: bool,
        sink: &Sink,
    ) -> Result<Option<ClusterTrouble>> {
        let mut trouble = None;
        for (id, mut task) in std::mem::take(&mut self.tasks) {
            let fate = listed.get(&id).map_or(TaskFate::Lost, |listing| listing.fate);
            task.was_seen |= listed.contains_key(&id);
            task.is_pending = fate == TaskFate::Pending;
            if !task.is_pending && self.read(id, &mut task)? {
                continue;
            }
            let is_late = fate == TaskFate::Completed
                && awake() - *task.completed_at.get_or_insert_with(awake) < LATE_FILE;
            if is_late || matches!(fate, TaskFate::Pending | TaskFate::Running) {
                self.tasks.insert(id, task);
            } else {
                trouble = self.settle(id, task, fate, absence_is_loss)?.or(trouble);
            }
        }
        self.report_found(sink).map(|()| trouble)
    }

    /// Reports what the tasks' files have shown, and returns the trials that no task holds any more.
    fn report_found(&mut self, sink: &Sink) -> Result<()> {
        let read_at = Instant::now();
        for (index, found) in std::mem::take(&mut self.found) {
            let end = match found {
                Found::Fault(fault) => JobEnd::Interrupted(fault),
                Found::ResultAt(id, offset) => {
                    let kept = |number| self.spool.kept_file(id, index, number);
                    self.spool.result(id, offset)?.collect(&self.work, read_at, kept)?
                }
            };
            self.report(index, end, sink);
        }
        self.return_unheld(sink);
        Ok(())
    }

    /// Notes what is new in a task's file, and says whether the file is closed.
    fn read(&mut self, id: TaskId, task: &mut Task) -> Result<bool> {
        let mut is_closed = false;
        task.offset = self.spool.read(id, task.offset, |offset, line| match line {
            TaskLine::Began(index) => {
                task.begun = Some(index);
                task.has_worked = true;
            }
            TaskLine::Closed => is_closed = true,
            // An earlier runner may have dealt with its own task's fault, and submitted the trial again.
            TaskLine::Lost(index, fault) => {
                task.begun = None;
                if task.submitted_from.is_some() {
                    self.found.entry(index).or_insert(Found::Fault(fault));
                }
            }
            TaskLine::Done(done) => {
                task.begun = None;
                self.time_taken = self.time_taken.saturating_add(done.duration);
                self.finished = self.finished.saturating_add(1);
                if self.owed.contains(&done.index)
                    && !matches!(self.found.get(&done.index), Some(Found::ResultAt(..)))
                {
                    self.found.insert(done.index, Found::ResultAt(id, offset));
                }
            }
        })?;
        Ok(is_closed)
    }

    /// Closes the file of a task that ended without doing so.
    fn settle(
        &mut self,
        id: TaskId,
        mut task: Task,
        fate: TaskFate,
        absence_is_loss: bool,
    ) -> Result<Option<ClusterTrouble>> {
        // A trial that had only the rest of a task's time is not at fault for running out of it.
        let limit = match fate {
            TaskFate::TimedOut if task.begun.as_ref() == task.indices.first() => Some(Limit::Time),
            TaskFate::OutOfMemory => Some(Limit::Memory),
            _ => None,
        };
        self.spool.close(id, task.begun.zip(limit))?;
        self.read(id, &mut task)?;
        let has_moved = task
            .submitted_from
            .as_ref()
            .is_some_and(|then| self.spool.folder().canonicalize().is_ok_and(|now| now != *then));
        let is_broken = fate == TaskFate::Completed && !task.has_worked
            || fate == TaskFate::Failed && task.begun.is_none();
        if is_broken && !has_moved {
            return Ok(Some(ClusterTrouble::TaskFailed(self.spool.log(id))));
        }
        let vanished =
            task.indices.first().copied().filter(|_| !task.has_worked && absence_is_loss && !has_moved);
        let Some(index) = task.begun.or(vanished).filter(|index| self.owed.contains(index)) else {
            return Ok(None);
        };
        self.found.entry(index).or_insert(Found::Fault(MachineFault::new(Interruption::Cluster, "")));
        Ok(self.losses.note(index, task.was_seen || task.has_worked, None))
    }
}
