//! Running a runner's tasks on this machine, and holding what their jobs keep until the runner has it.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::assignments::Assignments;
use super::examination::Examiner;
use super::locks::Turn;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result};
use crate::base::limits::dask::MESSAGE_BYTES;
use crate::base::sync::locked;
use crate::evidence::files::FileRef;
use crate::evidence::trial::Interruption;
use crate::exec::backend::dask::bridge::failure;
use crate::exec::backend::dask::messages::{JobReply, Notice, TaskOrder, TaskProgress, Tending, Ticket};
use crate::exec::backend::dask::pace::PACK;
use crate::exec::backend::dask::transfer::{self, Piece};
use crate::exec::backend::job::{Finished, Job, Performed};
use crate::exec::backend::remote::done::{Done, travelling_files};
use crate::exec::backend::remote::node;
use crate::exec::command::{Control, MachineFault};
use crate::exec::limits::LiveLimits;
use crate::ledger::action::ActionId;
use crate::store::layout::SCRATCH;
use crate::store::live;
use crate::store::objects::describe_file;

const RELEASED: &str = "it no longer has the files of that job";

/// The file that shows one stream of a running job.
struct ShownStream {
    path: PathBuf,
    inode: u64,
    /// How much of it the runner has.
    sent: u64,
}

impl ShownStream {
    /// Where its new bytes start, and at most `most` of them.
    fn news(&mut self, most: u64) -> (u64, Vec<u8>) {
        let Ok(found) = self.path.metadata() else { return (0, Vec::new()) };
        // Each arm of a trial starts the file anew.
        if std::mem::replace(&mut self.inode, found.ino()) != found.ino() || found.len() < self.sent {
            self.sent = 0;
        }
        let bytes = live::read_at_most(&self.path, self.sent, most);
        self.sent += bytes.len() as u64;
        (self.sent - bytes.len() as u64, bytes)
    }
}

struct RunningJob {
    index: u64,
    step: usize,
    streams: [ShownStream; 2],
}

struct NodeTask {
    control: Arc<Control>,
    assignment: Digest,
    limits: Arc<LiveLimits>,
    /// There is none while a job waits for its files or its turn.
    running: Option<RunningJob>,
    /// The jobs that have kept files, and where each of those is.
    results: Vec<Finished>,
    kept: HashMap<Digest, PathBuf>,
    /// There is one once its jobs are over.
    outcome: Option<Outcome>,
}

struct Outcome {
    replies: Vec<JobReply>,
    /// The task's thread waits until this is dropped.
    _release: Sender<()>,
}

pub struct NodeTasks {
    pub assignments: Assignments,
    tasks: Mutex<HashMap<Ticket, NodeTask>>,
    held_through: AtomicU64,
}

/// The files that the stages before `job` have made.
fn made_for(job: &Job) -> impl Iterator<Item = &FileRef> {
    job.arms.iter().map(|(_, arm)| arm).chain([job]).flat_map(|run| run.holding.made.values())
}

/// A fault that would meet the next job here too keeps this worker out, and does not pause the whole campaign.
fn reply_to(fault: MachineFault) -> JobReply {
    match fault.cause {
        Interruption::DiskFull => JobReply::Unfit("its disk is full".to_owned()),
        Interruption::NoSandbox => JobReply::Unfit(format!("its sandbox could not start: {}", fault.detail)),
        _ => JobReply::Interrupted(fault),
    }
}

impl NodeTasks {
    pub fn new(assignments: Assignments) -> Self {
        Self { assignments, tasks: Mutex::default(), held_through: AtomicU64::new(0) }
    }

    fn change<T>(&self, ticket: Ticket, change: impl FnOnce(&mut NodeTask) -> T) -> Option<T> {
        locked(&self.tasks).get_mut(&ticket).map(change)
    }

    /// Returns a reply for each job that has begun, or none after waiting for the release of their files.
    pub fn run(&self, order: &TaskOrder) -> Result<Vec<JobReply>> {
        let replies = self.run_jobs(order);
        if self.change(order.ticket, |task| task.kept.is_empty()) != Some(false) {
            self.release(order.ticket);
            return Ok(replies);
        }
        let (release, released) = channel();
        self.change(order.ticket, |task| task.outcome = Some(Outcome { replies, _release: release }));
        self.assignments.runner.tell(&Notice::HoldsFiles(order.ticket))?;
        let _ = released.recv();
        Ok(Vec::new())
    }

    fn run_jobs(&self, order: &TaskOrder) -> Vec<JobReply> {
        let limits = Arc::<LiveLimits>::default();
        let control = Arc::new(Control::under(Arc::clone(&limits)));
        let task = NodeTask {
            control: Arc::clone(&control),
            assignment: order.assignment.sha256,
            limits: Arc::clone(&limits),
            running: None,
            results: Vec::new(),
            kept: HashMap::new(),
            outcome: None,
        };
        locked(&self.tasks).insert(order.ticket, task);
        let start = Instant::now();
        let mut replies = Vec::new();
        for job in &order.jobs {
            let is_held = order.ticket <= self.held_through.load(Ordering::Relaxed);
            let has_failed = replies.last().is_some_and(|last| !matches!(last, JobReply::Done(..)));
            if is_held
                || has_failed
                || control.is_stopped()
                || !replies.is_empty() && start.elapsed() > 2 * PACK
            {
                break;
            }
            limits.adopt(order.limits.get(job.step()).copied().unwrap_or_default());
            let reply = self.perform(order, job, &control);
            let had_begun = self.change(order.ticket, |task| task.running.take()).flatten().is_some();
            match reply {
                Ok(done @ JobReply::Done(..)) => replies.push(done),
                _ if control.is_stopped() => replies.extend(had_begun.then_some(JobReply::CalledOff)),
                reply => replies.push(reply.unwrap_or_else(|error| JobReply::Unfit(error.to_string()))),
            }
        }
        replies
    }

    /// An error says what is wrong with this machine.
    fn perform(&self, order: &TaskOrder, job: &Job, control: &Control) -> Result<JobReply> {
        let Assignments { examiner, runner, .. } = &self.assignments;
        let Examiner { cache, launcher, environment, .. } = examiner;
        let prepared = self.assignments.prepared(&order.assignment, control)?;
        let _made = cache.hold(made_for(job), runner, control)?;
        let turn = Turn::take(&cache.locks(), &prepared.requirements, environment, control)?;
        let with_gpus = turn.gpus.as_ref().map(|names| prepared.context.with_gpus(names));
        let context = with_gpus.as_ref().unwrap_or(&prepared.context);
        let paths = live::paths(&context.run, context.shown_as.unwrap_or(ActionId(0)), job.index);
        let streams = paths.map(|path| ShownStream { path, inode: 0, sent: 0 });
        let running = RunningJob { index: job.index, step: job.step(), streams };
        // A hold stops only a task that runs no job, and looks under the same lock.
        let begin = |task: &mut NodeTask| (!control.is_stopped()).then(|| task.running = Some(running));
        if self.change(order.ticket, begin).flatten().is_none() {
            return Ok(JobReply::CalledOff);
        }
        let finished = match node::perform(context, launcher, job, &context.run.join(SCRATCH), control)? {
            Performed::Finished(done) if control.is_stopped() && !done.completion.exit.succeeded() => {
                return Ok(JobReply::CalledOff);
            }
            Performed::Finished(finished) => finished,
            Performed::Interrupted(fault) => return Ok(reply_to(fault)),
        };
        drop(turn);
        let ended_at = Instant::now();
        if !prepared.data.iter().all(|set| set.is_untouched(ended_at, control)) {
            self.assignments.forget(order.assignment.sha256);
            examiner.check(&prepared.requirements, control)?;
            return Ok(JobReply::Interrupted(MachineFault::new(Interruption::DataTouched, "")));
        }
        let mut files = Vec::new();
        for (number, path) in travelling_files(&finished) {
            files.push((number, path.clone(), describe_file(path).cannot("read", path)?));
        }
        if finished.stage.is_some() {
            cache.keep(files.iter().map(|(_, path, file)| (path, file)), control);
        }
        let done = Box::new(Done::of(job.index, &finished));
        if !files.is_empty() {
            self.change(order.ticket, |task| {
                task.kept.extend(files.iter().map(|(_, path, file)| (file.sha256, path.clone())));
                task.results.push(finished);
            });
        }
        Ok(JobReply::Done(done, files.into_iter().map(|(number, _, file)| (number, file)).collect()))
    }

    pub fn take_replies(&self, ticket: Ticket) -> Result<Vec<JobReply>> {
        let take =
            |task: &mut NodeTask| task.outcome.as_mut().map(|outcome| std::mem::take(&mut outcome.replies));
        self.change(ticket, take).flatten().ok_or_else(|| failure(RELEASED))
    }

    pub fn read(&self, ticket: Ticket, pieces: &[Piece]) -> Result<Vec<u8>> {
        let kept = self.change(ticket, |task| task.kept.clone());
        let kept = kept.ok_or_else(|| failure(RELEASED))?;
        transfer::read(pieces, |digest| kept.get(&digest).cloned().unwrap_or_default())
    }

    pub fn release(&self, ticket: Ticket) {
        let task = locked(&self.tasks).remove(&ticket);
        // Its folders are removed here, with no lock held.
        drop(task);
    }

    /// Returns how each task stands, and the output that the runner does not have yet.
    pub fn tend(&self, Tending { called_off, held_through, open }: &Tending) -> (Vec<TaskProgress>, Vec<u8>) {
        self.held_through.fetch_max(*held_through, Ordering::Relaxed);
        self.assignments.keep_only(|digest| open.iter().any(|(own, _)| own == digest));
        let mut tasks = locked(&self.tasks);
        let released = Vec::from_iter(
            tasks.extract_if(|ticket, task| task.outcome.is_some() && called_off.contains(ticket)),
        );
        let mut progress = Vec::new();
        let mut output = Vec::new();
        let share = MESSAGE_BYTES / (2 * tasks.len().max(1) as u64);
        for (ticket, task) in tasks.iter_mut() {
            if called_off.contains(ticket) || ticket <= held_through && task.running.is_none() {
                task.control.stop();
            }
            let mut own = TaskProgress {
                ticket: *ticket,
                index: 0,
                vitals: task.control.vitals().clone(),
                news: [(0, 0); 2],
            };
            if let Some(job) = &mut task.running {
                let limits = open.iter().find(|(assignment, _)| *assignment == task.assignment);
                limits
                    .and_then(|(_, limits)| limits.get(job.step))
                    .inspect(|learned| task.limits.adopt(**learned));
                own.index = job.index;
                own.news = job.streams.each_mut().map(|stream| {
                    let (offset, bytes) = stream.news(share);
                    output.extend(&bytes);
                    (offset, bytes.len())
                });
            }
            progress.push(own);
        }
        drop(tasks);
        drop(released);
        (progress, output)
    }

    pub fn call_off_all(&self) {
        let mut tasks = locked(&self.tasks);
        tasks.retain(|_, task| task.outcome.is_none());
        tasks.values().for_each(|task| task.control.stop());
    }
}
