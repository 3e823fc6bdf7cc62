//! The dispatcher's side of the Slurm back end. Whatever can wait for the scheduler is left to the poller.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use super::poller::{Poller, PollerOrder};
use super::site::{self, Site};
use super::spool::{Assignment, Spool};
use super::tasks::AttemptTasks;
use crate::base::error::{Error, Result};
use crate::base::limits::slurm::{BATCH_BYTES, BATCH_TRIALS, PACK_TRIALS};
use crate::contract::{Contract, SandboxChoice};
use crate::exec::backend::collect::AttemptWork;
use crate::exec::backend::interface::{Backend, Capacity, Housekeeping, Inheritance, JobKind, Report, Sink};
use crate::exec::backend::job::{Job, JobContext};
use crate::exec::backend::local::Local;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Heartbeat;
use crate::process::environment::Environment;
use crate::process::threads::{Threads, WorkerGroup, guarded};
use crate::store::layout::CLUSTER;
use crate::store::tree;

/// Short trials are packed into tasks of about this long.
const PACK: Duration = Duration::from_secs(60);

struct Pace {
    batch_trials: u64,
    /// Each poll allows one submission.
    may_submit: bool,
    /// The mean time of its trials. Until one has finished, each is taken to be long.
    mean: Option<Duration>,
}

impl Pace {
    fn fitting(&self, time: Duration) -> u64 {
        ((time.as_secs_f64() / (self.mean.unwrap_or(PACK).as_secs_f64() + 0.005)) as u64)
            .clamp(1, PACK_TRIALS)
    }
}

pub struct Slurm {
    /// Setups run on this machine.
    local: Local,
    sandbox: SandboxChoice,
    path: Option<String>,
    time_limit: Duration,
    /// The `inquest` program, until the nodes have their copy.
    program: Option<PathBuf>,
    paces: BTreeMap<ActionId, Pace>,
    commands: Sender<PollerOrder>,
    /// How many commands were sent, and how many of them `free_tasks` takes into account.
    sent: u64,
    acknowledged: u64,
    free_tasks: u64,
    array: u64,
    is_held: bool,
    is_polling: bool,
    _poller: WorkerGroup,
}

impl Slurm {
    pub fn start(
        site: Site,
        contract: &Contract,
        environment: &Environment,
        program: PathBuf,
        local: Local,
        sink: Sink,
    ) -> Result<Self> {
        let (commands, received) = channel();
        let poller = WorkerGroup::new(Arc::new(Threads));
        let window = contract.execution.jobs();
        poller.spawn(move || {
            if let Err(error) = guarded(|| Poller::new(site, window, Arc::clone(&sink)).run(&received)) {
                sink(Report::Failed(error));
            }
            sink(Report::Housekeeping(Housekeeping::Stopped));
        })?;
        Ok(Self {
            local,
            sandbox: contract.execution.sandbox,
            path: environment.get("PATH").map(str::to_owned),
            time_limit: site::time_limit(contract),
            program: Some(program),
            paces: BTreeMap::new(),
            commands,
            sent: 0,
            acknowledged: 0,
            free_tasks: window,
            array: 1,
            is_held: false,
            is_polling: true,
            _poller: poller,
        })
    }

    /// A poller that has gone has reported why.
    fn send(&mut self, command: PollerOrder) {
        self.sent += 1;
        let _ = self.commands.send(command);
    }
}

impl Capacity for Slurm {
    fn trials(&self, action: ActionId) -> u64 {
        let pace = self.paces.get(&action).filter(|pace| pace.may_submit);
        pace.map_or(0, |pace| (self.free_tasks.min(self.array) * pace.fitting(PACK)).min(pace.batch_trials))
    }

    fn can_set_up(&self) -> bool {
        self.local.can_set_up()
    }

    fn has_spare(&self) -> bool {
        self.free_tasks > 0 && self.acknowledged == self.sent
    }
}

impl Backend for Slurm {
    fn open(&mut self, work: Arc<AttemptWork>, attempt: &Attempt, stages: &[u64]) -> Result<Inheritance> {
        let cluster = work.record.dir.join(CLUSTER);
        if let Some(program) = self.program.take() {
            Spool::supply(&cluster, &program)?;
        }
        let folder = cluster.join(work.action.0.to_string());
        let earlier = Spool::at(folder.clone());
        if earlier.assignment()?.is_some_and(|earlier| earlier.conditions != work.conditions) {
            self.send(PollerOrder::CancelBatches(
                earlier.tasks()?.into_iter().map(|((batch, _), _)| batch).collect(),
            ));
            tree::remove(&folder).map_err(Error::from)?;
        }
        let assignment = Assignment {
            context: JobContext { run: work.record.place(), ..work.context.clone() },
            sandbox: self.sandbox,
            path: self.path.clone(),
            time_limit: self.time_limit,
            conditions: work.conditions,
        };
        let command_bytes =
            (work.evidence.method().to_string().len() as u64 + 200) * work.evidence.arms.len().max(1) as u64;
        let batch_trials = (BATCH_BYTES / command_bytes).clamp(1, BATCH_TRIALS);
        self.paces.insert(work.action, Pace { batch_trials, may_submit: false, mean: None });
        let tasks = AttemptTasks::adopt(work, Spool::open(folder, &assignment)?, |number| {
            attempt.has_result(number) || stages.binary_search(&number).is_ok()
        })?;
        let in_flight = tasks.owed().map(JobKind::of).collect();
        self.send(PollerOrder::Open(Box::new(tasks)));
        Ok(Inheritance { in_flight, lost: 0 })
    }

    fn submit(&mut self, work: &Arc<AttemptWork>, jobs: Vec<Job>) -> Vec<Report> {
        let Some(pace) = self.paces.get_mut(&work.action) else { return Vec::new() };
        // Trials are spread over the free tasks, but not so thinly that a task is over in a few seconds.
        let tasks = self.free_tasks.min(self.array).max(1);
        let each = (jobs.len() as u64).div_ceil(tasks).max(pace.fitting(PACK / 6));
        pace.may_submit = false;
        self.free_tasks = self.free_tasks.saturating_sub((jobs.len() as u64).div_ceil(each));
        self.is_held = false;
        self.send(PollerOrder::Submit { action: work.action, jobs, each: each as usize });
        Vec::new()
    }

    fn run_here(&mut self, work: &Arc<AttemptWork>, kind: JobKind, job: Job) -> Vec<Report> {
        self.local.run_here(work, kind, job)
    }

    fn note(&mut self, report: &Report) {
        match report {
            Report::Housekeeping(Housekeeping::Room { commands, tasks, array, paces }) => {
                self.array = *array;
                self.acknowledged = *commands;
                if self.acknowledged == self.sent {
                    self.free_tasks = *tasks;
                }
                for (action, mean) in paces {
                    self.paces
                        .entry(*action)
                        .and_modify(|pace| *pace = Pace { may_submit: true, mean: *mean, ..*pace });
                }
            }
            Report::Housekeeping(Housekeeping::Stopped) => self.is_polling = false,
            other => self.local.note(other),
        }
    }

    fn hold(&mut self) {
        if !std::mem::replace(&mut self.is_held, true) {
            self.send(PollerOrder::Hold);
        }
    }

    fn close(&mut self, action: ActionId) {
        self.local.close(action);
        if self.paces.remove(&action).is_some() {
            self.send(PollerOrder::Close(action));
        }
    }

    fn stop(&mut self) {
        self.local.stop();
        self.send(PollerOrder::Quit);
    }

    fn is_busy(&self) -> bool {
        self.is_polling || self.local.is_busy()
    }

    fn vitals(&self) -> Option<Heartbeat> {
        let waiting = || Heartbeat::waiting_for("cluster");
        self.local.vitals().or_else(|| (!self.paces.is_empty()).then(waiting))
    }
}
