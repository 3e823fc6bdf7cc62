//! The back end that runs trials as Slurm array jobs, on a shared file system.
//!
//! A batch is written to the spool before it is submitted, and carries its name as the job's comment. So the
//! spool and one query tell any runner where each trial is, and nothing else needs to be remembered.

pub mod site;
mod spool;
pub mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use self::site::{Failure, Fate, Site};
pub use self::spool::Assignment;
use self::spool::{Line, Spool, TaskId};
use super::backend::Backend;
use super::job::{Finished, Job};
use crate::base::error::Result;
use crate::ledger::event::{Event, Heartbeat, Paused, Pauser, Queue, TrialsInterrupted};
use crate::ledger::trial::Limit;
use crate::store::host::{Flow, Halt};
use crate::store::tree;

/// Short trials are packed into tasks of about this long.
const PACK: Duration = Duration::from_secs(60);
const PACK_TRIALS: u64 = 1000;
/// The most trials in one batch, the most bytes of their commands, and how far past the next trial it may reach.
const BATCH_TRIALS: u64 = 20_000;
const BATCH_BYTES: u64 = 16 << 20;
const REACH: u64 = 100_000;
const QUICKEST_POLL: Duration = Duration::from_secs(2);
/// How long the scheduler may be out of reach, or a finished task's file out of sight.
const OUTAGE: Duration = Duration::from_secs(600);
const LATE_FILE: Duration = Duration::from_secs(90);
const LOSSES: u32 = 10;

/// A task that is not known to be over.
#[derive(Default)]
struct Task {
    indices: Vec<u64>,
    /// How much of its file has been read, and the trial that it has begun and not finished.
    offset: u64,
    begun: Option<u64>,
    is_pending: bool,
    completed_at: Option<Instant>,
}

pub struct Slurm {
    site: Site,
    spool: Spool,
    tasks: BTreeMap<TaskId, Task>,
    /// Where each result is, and when it was first seen.
    results: BTreeMap<u64, (TaskId, u64, Instant)>,
    losses: BTreeMap<u64, u32>,
    /// How many tasks may be in the queue, and in one array. A site's limit lowers the first.
    window: u64,
    array: u64,
    batch_trials: u64,
    /// The time that finished trials took, and their number.
    timed: (Duration, u32),
    began: Instant,
    polled: Option<Instant>,
    failing_since: Option<Instant>,
    may_submit: bool,
    is_held: bool,
    queue: Option<Queue>,
    news: Vec<Event>,
}

fn refused(reason: String) -> Halt {
    Halt::Pause(Paused::new(Pauser::Equipment, reason))
}

impl Slurm {
    /// Takes up whatever an earlier runner left in `folder`. `command_bytes` is about one trial's.
    pub fn open(
        site: Site,
        folder: PathBuf,
        assignment: &Assignment,
        program: &std::path::Path,
        window: u64,
        command_bytes: u64,
    ) -> Result<Self> {
        if Spool::at(folder.clone())
            .assignment()?
            .is_some_and(|earlier| earlier.conditions != assignment.conditions)
        {
            let _ = site.cancel(false);
            tree::remove(&folder)?;
        }
        let spool = Spool::open(folder, assignment, program)?;
        Ok(Self {
            tasks: spool
                .tasks()?
                .into_iter()
                .map(|(id, indices)| (id, Task { indices, ..Task::default() }))
                .collect(),
            array: site.array_limit(),
            site,
            spool,
            results: BTreeMap::new(),
            losses: BTreeMap::new(),
            window,
            batch_trials: (BATCH_BYTES / command_bytes.max(1)).clamp(1, BATCH_TRIALS),
            timed: Default::default(),
            began: Instant::now(),
            polled: None,
            failing_since: None,
            may_submit: false,
            is_held: false,
            queue: None,
            news: Vec::new(),
        })
    }

    fn free(&self) -> u64 {
        self.window.saturating_sub(self.tasks.len() as u64).min(self.array)
    }

    /// How many trials fit into `time`. Until one has finished, each is taken to be long.
    fn fitting(&self, time: Duration) -> u64 {
        let mean = self.timed.0.checked_div(self.timed.1).unwrap_or(PACK);
        ((time.as_secs_f64() / (mean.as_secs_f64() + 0.005)) as u64).clamp(1, PACK_TRIALS)
    }

    /// Goes on through a failure that may pass, until it has lasted too long.
    fn bear(&mut self, failure: Failure) -> Flow<()> {
        match failure {
            Failure::Refused(cause) => Err(refused(format!("Slurm refuses the jobs: {cause}"))),
            Failure::Full => {
                self.window =
                    (self.tasks.len() as u64).max(self.window / 2).min(self.window.saturating_sub(1)).max(1);
                Ok(())
            }
            Failure::Away(cause)
                if self.failing_since.get_or_insert_with(Instant::now).elapsed() > OUTAGE =>
            {
                Err(Halt::Pause(Paused::new(Pauser::Outage, format!("Slurm is out of reach: {cause}"))))
            }
            Failure::Away(_) => Ok(()),
        }
    }

    /// The queue is read before the files, so that a task which has left it has written all that it ever will.
    fn poll(&mut self, next: u64) -> Flow<()> {
        self.polled = Some(Instant::now());
        let fates = match if self.tasks.is_empty() { Ok(BTreeMap::new()) } else { self.site.query() } {
            Ok(fates) => fates,
            Err(failure) => return self.bear(failure),
        };
        self.failing_since.take_if(|_| !fates.is_empty());
        let mut outcome = Ok(());
        for (id, mut task) in std::mem::take(&mut self.tasks) {
            let fate = fates.get(&id).copied().unwrap_or(Fate::Lost);
            task.is_pending = fate == Fate::Pending;
            let is_closed = !task.is_pending && self.read(id, &mut task, next)?;
            let is_late = fate == Fate::Completed
                && task.completed_at.get_or_insert_with(Instant::now).elapsed() < LATE_FILE;
            match fate {
                _ if is_closed => {}
                _ if is_late => _ = self.tasks.insert(id, task),
                Fate::Pending | Fate::Running => _ = self.tasks.insert(id, task),
                _ => outcome = outcome.and(self.settle(id, task, fate, next)),
            }
        }
        self.may_submit = true;
        self.count();
        outcome
    }

    fn count(&mut self) {
        let queued = self.tasks.values().filter(|task| task.is_pending).count() as u64;
        let queue = Queue { queued, running: self.tasks.len() as u64 - queued };
        if self.queue.replace(queue.clone()).as_ref() != Some(&queue) {
            self.news.push(queue.into());
        }
    }

    /// Notes what is new in a task's file, and says whether the file is closed.
    fn read(&mut self, id: TaskId, task: &mut Task, next: u64) -> Result<bool> {
        let mut is_closed = false;
        task.offset = self.spool.read(id, task.offset, |offset, line| match line {
            Line::Began(index) => task.begun = Some(index),
            Line::Closed => is_closed = true,
            Line::Done(done) => {
                (task.begun, self.timed) =
                    (None, (self.timed.0.saturating_add(done.duration), self.timed.1.saturating_add(1)));
                if done.index >= next {
                    self.results.entry(done.index).or_insert((id, offset, Instant::now()));
                }
            }
        })?;
        Ok(is_closed)
    }

    /// Closes the file of a task that ended without doing so. Trials with no result are then wanted again.
    fn settle(&mut self, id: TaskId, mut task: Task, fate: Fate, next: u64) -> Flow<()> {
        // A trial that had only the rest of a task's time is not at fault for running out of it.
        let limit = match fate {
            Fate::TimedOut if task.begun.as_ref() == task.indices.first() => Some(Limit::Time),
            Fate::OutOfMemory => Some(Limit::Memory),
            _ => None,
        };
        self.spool.close(id, task.begun.zip(limit))?;
        self.read(id, &mut task, next)?;
        if let Some(index) = task.begun.filter(|index| *index >= next) {
            self.news.push(TrialsInterrupted { count: 1 }.into());
            let losses = self.losses.entry(index).or_default();
            *losses += 1;
            if *losses >= LOSSES {
                return Err(refused(format!(
                    "Slurm lost trial {} {LOSSES} times; choose a partition without preemption, or shorter trials",
                    index + 1
                )));
            }
        }
        if matches!(fate, Fate::Failed | Fate::Completed) && task.offset < 32
            || fate == Fate::Failed && task.begun.is_none()
        {
            return Err(refused(format!("a Slurm task could not run its trials: {}", self.spool.log(id))));
        }
        Ok(())
    }
}

impl Backend for Slurm {
    fn wanted(&mut self, next: u64) -> Vec<u64> {
        if !std::mem::take(&mut self.may_submit) {
            return Vec::new();
        }
        let taken: BTreeSet<u64> =
            self.tasks.values().flat_map(|task| task.indices.iter().copied()).collect();
        let open =
            (next..next + REACH).filter(|index| !taken.contains(index) && !self.results.contains_key(index));
        open.take((self.free() * self.fitting(PACK)).min(self.batch_trials) as usize).collect()
    }

    fn submit(&mut self, jobs: Vec<Job>) -> Flow<()> {
        // Trials are spread over the free tasks, but not so thinly that a task is over in a few seconds.
        let each = (jobs.len() as u64).div_ceil(self.free().max(1)).max(self.fitting(PACK / 6));
        let packs: Vec<&[Job]> = jobs.chunks(each as usize).collect();
        let batch = self.spool.write_batch(&packs)?;
        let submitted = self.site.submit(self.spool.folder(), batch, packs.len());
        match submitted {
            // Without an answer the batch may be in the queue all the same, and the next query tells.
            Ok(()) | Err(Failure::Away(_)) => {
                let task = |pack: &&[Job]| Task {
                    indices: pack.iter().map(|job| job.index).collect(),
                    is_pending: true,
                    ..Task::default()
                };
                self.tasks.extend((0..).map(|number| (batch, number)).zip(packs.iter().map(task)));
            }
            Err(_) => self.spool.remove_batch(batch),
        }
        (self.polled, self.is_held) = (Some(Instant::now()), false);
        self.count();
        submitted.or_else(|failure| self.bear(failure))
    }

    fn collect(&mut self, next: u64, patience: Duration) -> Flow<Option<Finished>> {
        let interval = (self.began.elapsed() / 20).max(QUICKEST_POLL).min(self.site.settings.poll.0);
        if self.polled.is_none_or(|polled| polled.elapsed() >= interval) {
            self.poll(next)?;
        } else if !self.results.contains_key(&next) {
            std::thread::sleep(patience);
        }
        let Some((id, offset, seen)) = self.results.remove(&next) else { return Ok(None) };
        self.may_submit |= self.tasks.is_empty() && self.results.is_empty();
        Ok(Some(Finished { seen, ..self.spool.result(id, offset)? }))
    }

    fn is_idle(&self, next: u64) -> bool {
        self.tasks.is_empty() && !self.results.contains_key(&next)
    }

    fn vitals(&self) -> Heartbeat {
        Heartbeat { waiting_for: "cluster".to_owned(), ..Heartbeat::default() }
    }

    fn hold(&mut self) {
        if !std::mem::replace(&mut self.is_held, true) {
            // If this fails, the pending tasks run and the pause waits for them.
            let _ = self.site.cancel(true);
            self.polled = None;
        }
    }

    fn news(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.news)
    }

    fn finish(&mut self) {
        // A task that is not cancelled finds its spool gone, and ends by itself.
        if !self.tasks.is_empty() {
            let _ = self.site.cancel(false);
        }
        let _ = tree::remove(self.spool.folder());
    }
}
