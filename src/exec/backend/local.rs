//! The back end that runs trials on this machine, each in a worker of its own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::collect::AttemptWork;
use super::demand::Demand;
use super::interface::{Backend, Capacity, Housekeeping, Inheritance, JobEnd, JobId, JobKind, Report, Sink};
use super::job::{Finished, Job, Performed};
use super::slot::{Slot, SlotTurn};
use crate::base::error::Result;
use crate::evidence::trial::{Interruption, Role};
use crate::exec::command::{Completion, Control, MachineFault};
use crate::exec::launcher::Launcher;
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Heartbeat;
use crate::process::clock::TICK;
use crate::process::threads::{Scheduler, WorkerGroup, guarded};
use crate::store::layout::SCRATCH;

/// A trial this short costs less than storing it, so the next one is prepared and started meanwhile.
const BRIEF: Duration = Duration::from_millis(50);
/// A shutdown signals processes one by one. A trial that it killed waits this long for the runner's own signal.
const OWN_SIGNAL: Duration = Duration::from_millis(250);
/// A trial that has run for so long is taken to show what it needs.
const SETTLED: Duration = Duration::from_secs(10);

struct Running {
    began: Instant,
    control: Arc<Control>,
    /// The slot that it holds while its command runs.
    slot: Option<Slot>,
}

pub struct Local {
    launcher: Arc<Launcher>,
    sink: Sink,
    jobs: usize,
    /// Where the machine chooses how many of the slots are used.
    demand: Option<Arc<Demand>>,
    free_slots: Vec<Slot>,
    running: BTreeMap<JobId, Running>,
    workers: WorkerGroup,
}

impl Local {
    pub fn new(toolchain: &Toolchain, jobs: u64, scheduler: Arc<dyn Scheduler>, sink: Sink) -> Self {
        Self {
            launcher: Arc::clone(&toolchain.launcher),
            sink,
            jobs: jobs as usize,
            demand: toolchain.fills_the_machine.then(|| Arc::new(Demand::new(jobs as usize))),
            free_slots: (0..jobs as usize).map(|slot| Slot::new(toolchain.gpus.get(slot).cloned())).collect(),
            running: BTreeMap::new(),
            workers: WorkerGroup::new(scheduler),
        }
    }

    /// How many of the slots must stay empty.
    fn held_back(&self) -> usize {
        let Some(demand) = &self.demand else { return 0 };
        let trials =
            self.running.iter().filter(|(id, _)| id.kind != JobKind::Setup).map(|(_, running)| running);
        for running in trials.filter(|running| running.began.elapsed() > SETTLED) {
            let vitals = running.control.vitals();
            demand.note(running.began.elapsed(), vitals.cpu_seconds, vitals.memory_bytes);
        }
        self.jobs.saturating_sub(demand.bearable())
    }

    fn room(&self) -> usize {
        self.free_slots
            .len()
            .saturating_sub(self.held_back())
            .min((2 * self.jobs).saturating_sub(self.running.len()))
    }

    fn start(&mut self, work: &Arc<AttemptWork>, kind: JobKind, job: Job) -> Option<Report> {
        let id = JobId { action: work.action, kind };
        let mut slot = self.free_slots.pop();
        let limits = match kind {
            JobKind::Setup | JobKind::Analysis(_) => None,
            _ => work.limits.get(job.step()),
        };
        let worker = Worker {
            id,
            work: Arc::clone(work),
            launcher: Arc::clone(&self.launcher),
            sink: Arc::clone(&self.sink),
            control: Arc::new(Control::under(limits.cloned().unwrap_or_default())),
            gpus: slot.as_ref().and_then(|slot| slot.gpus.clone()),
            jobs: self.jobs,
            demand: self.demand.clone().filter(|_| kind != JobKind::Setup),
        };
        let control = Arc::clone(&worker.control);
        let spawn = |turn| self.workers.spawn(move || worker.run(&job, turn));
        let started = slot.as_mut().unwrap_or(&mut Slot::default()).start(spawn);
        self.running.insert(id, Running { began: Instant::now(), control, slot });
        let error = started.err()?;
        Some(Report::Ended(id, JobEnd::without_a_thread(&error)))
    }
}

struct Worker {
    id: JobId,
    work: Arc<AttemptWork>,
    launcher: Arc<Launcher>,
    sink: Sink,
    control: Arc<Control>,
    gpus: Option<String>,
    jobs: usize,
    demand: Option<Arc<Demand>>,
}

impl Worker {
    fn run(self, job: &Job, turn: SlotTurn) {
        // The trial's folder is removed only once its result is on its way.
        let mut finished = None;
        let end = guarded(|| match self.perform(job)? {
            Performed::Finished(done) => self.collect(finished.insert(done)),
            Performed::Interrupted(_) if self.control.is_stopped() => Ok(JobEnd::Returned),
            Performed::Interrupted(fault) => Ok(JobEnd::Interrupted(fault)),
        });
        let end = end.unwrap_or_else(JobEnd::of_error);
        turn.report(Report::Ended(self.id, end), &self.sink);
    }

    fn perform(&self, job: &Job) -> Result<Performed> {
        let with_gpus = self.gpus.as_ref().map(|names| self.work.context.with_gpus(names));
        let context = with_gpus.as_ref().unwrap_or(&self.work.context);
        context.perform(&self.launcher, job, &context.run.join(SCRATCH), &self.control)
    }

    fn collect(&self, finished: &Finished) -> Result<JobEnd> {
        let ended_at = Instant::now();
        let Completion { exit, duration, used, rough_peak_bytes, .. } = finished.completion;
        if let Some(demand) = &self.demand {
            demand.note(duration, used.cpu.unwrap_or_default().as_secs_f64(), rough_peak_bytes);
        }
        let by_signal = [libc::SIGHUP, libc::SIGINT, libc::SIGKILL, libc::SIGTERM]
            .contains(&(exit.code.saturating_sub(128)));
        while by_signal
            && exit.limit.is_none()
            && !self.control.is_stopped()
            && ended_at.elapsed() < OWN_SIGNAL
        {
            std::thread::sleep(TICK / 5);
        }
        // An executor that was plugged in may answer anything when it is stopped.
        if self.control.is_stopped() && (!exit.succeeded() || self.launcher.sandbox.is_none()) {
            return Ok(JobEnd::Returned);
        }
        if !self.work.data_is_untouched(ended_at, &self.control) {
            let fault = MachineFault::new(Interruption::DataTouched, "");
            return Ok(if self.control.is_stopped() { JobEnd::Returned } else { JobEnd::Interrupted(fault) });
        }
        let evidence = &self.work.evidence;
        // Storing a result beside the next trial would slow whichever of its arms runs first.
        if finished.completion.duration < BRIEF && (finished.arms.is_empty() || !evidence.is_timed()) {
            (self.sink)(Report::Housekeeping(Housekeeping::SlotFreed(self.id)));
            // The next trial waits for its row to be synced, so there is time to make its folders.
            self.launcher.folders.make_ahead(&self.work.context.run.join(SCRATCH), self.jobs);
        }
        let criteria = match self.id.kind {
            JobKind::Setup | JobKind::Stage(_) => {
                return Ok(JobEnd::Built(Box::new(self.work.seal(finished)?)));
            }
            JobKind::Trial(index) => self.work.criteria(index),
            JobKind::Analysis(index) => evidence.criteria_at(Role::Analysis, index),
        };
        Ok(JobEnd::Trial(Box::new(self.work.collect_trial(&criteria, finished)?)))
    }
}

impl Capacity for Local {
    fn trials(&self, _: ActionId) -> u64 {
        self.room() as u64
    }

    fn can_set_up(&self) -> bool {
        self.room() > 0
    }

    fn has_spare(&self) -> bool {
        self.room() > 0
    }
}

impl Backend for Local {
    fn open(&mut self, _: Arc<AttemptWork>, attempt: &Attempt, _: &[u64]) -> Result<Inheritance> {
        Ok(Inheritance::of_a_runner(attempt))
    }

    fn submit(&mut self, work: &Arc<AttemptWork>, jobs: Vec<Job>) -> Vec<Report> {
        jobs.into_iter().filter_map(|job| self.start(work, JobKind::of(job.index), job)).collect()
    }

    fn run_here(&mut self, work: &Arc<AttemptWork>, kind: JobKind, job: Job) -> Vec<Report> {
        Vec::from_iter(self.start(work, kind, job))
    }

    fn note(&mut self, report: &Report) {
        let slot = match report {
            Report::Ended(id, _) => self.running.remove(id).and_then(|running| running.slot),
            Report::Housekeeping(Housekeeping::SlotFreed(id)) => {
                self.running.get_mut(id).and_then(|running| running.slot.take())
            }
            _ => None,
        };
        self.free_slots.extend(slot);
    }

    fn close(&mut self, action: ActionId) {
        self.running
            .iter()
            .filter(|(id, _)| id.action == action)
            .for_each(|(_, running)| running.control.stop());
    }

    fn stop(&mut self) {
        self.running.values().for_each(|running| running.control.stop());
    }

    fn is_busy(&self) -> bool {
        !self.running.is_empty()
    }

    fn vitals(&self) -> Option<Heartbeat> {
        Heartbeat::of_commands(self.running.values().map(|running| running.control.vitals().clone()))
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.stop();
    }
}
