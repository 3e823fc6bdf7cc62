//! The back end that runs trials on this machine, each in a thread of its own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use super::backend::Backend;
use super::job::{Bench, Finished, Job};
use super::{Control, Executor};
use crate::base::error::Result;
use crate::ledger::event::Heartbeat;
use crate::store::host::Flow;
use crate::store::layout::SCRATCH;

/// Work in a thread. Dropping it stops the work and waits for its processes to be gone.
pub struct Task {
    pub control: Arc<Control>,
    thread: Option<JoinHandle<()>>,
}

impl Task {
    pub fn spawn(work: impl FnOnce(&Control) + Send + 'static) -> Result<Self> {
        let control = Arc::new(Control::default());
        let shared = Arc::clone(&control);
        Ok(Self { control, thread: Some(std::thread::Builder::new().spawn(move || work(&shared))?) })
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.control.stop();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Results wait in memory for a slow trial before them, up to this many for each job.
const AHEAD: u64 = 8;

type Delivery = (u64, Result<Finished>);

pub struct Local {
    executor: Arc<dyn Executor>,
    bench: Arc<Bench>,
    jobs: u64,
    /// The GPUs that no running job has.
    gpus: Vec<String>,
    running: BTreeMap<u64, (Task, Option<String>)>,
    finished: BTreeMap<u64, Finished>,
    channel: (Sender<Delivery>, Receiver<Delivery>),
}

impl Local {
    pub fn new(executor: Arc<dyn Executor>, bench: Bench, jobs: u64, gpus: Vec<String>) -> Self {
        Self {
            executor,
            jobs,
            gpus,
            bench: Arc::new(bench),
            running: BTreeMap::new(),
            finished: BTreeMap::new(),
            channel: channel(),
        }
    }
}

impl Backend for Local {
    fn wanted(&mut self, next: u64) -> Vec<u64> {
        let open = (next..next + self.jobs * AHEAD)
            .filter(|index| !self.running.contains_key(index) && !self.finished.contains_key(index));
        open.take((self.jobs as usize).saturating_sub(self.running.len())).collect()
    }

    fn is_idle(&self, _: u64) -> bool {
        self.running.is_empty() && self.finished.is_empty()
    }

    fn vitals(&self) -> Heartbeat {
        self.running.values().map(|(task, _)| task.control.vitals()).fold(Heartbeat::default(), |sum, one| {
            Heartbeat {
                stdout_bytes: sum.stdout_bytes + one.stdout_bytes,
                stderr_bytes: sum.stderr_bytes + one.stderr_bytes,
                cpu_seconds: sum.cpu_seconds + one.cpu_seconds,
                memory_bytes: sum.memory_bytes + one.memory_bytes,
                ..sum
            }
        })
    }
    fn submit(&mut self, jobs: Vec<Job>) -> Flow<()> {
        for job in jobs {
            let (executor, mut bench, sender) =
                (Arc::clone(&self.executor), Arc::clone(&self.bench), self.channel.0.clone());
            let gpus = self.gpus.pop();
            if let Some(names) = &gpus {
                Arc::make_mut(&mut bench)
                    .setting
                    .env
                    .insert(super::devices::VISIBLE[0].to_owned(), names.clone());
            }
            // The name is new in each runner, since a killed runner's trial may still be dying in its folder.
            let (index, place) =
                (job.index, bench.run.join(SCRATCH).join(format!("{}-{}", std::process::id(), job.index)));
            let task = Task::spawn(move |control| {
                _ = sender.send((index, bench.perform(&*executor, &job, place, control)))
            })?;
            self.running.insert(index, (task, gpus));
        }
        Ok(())
    }

    fn collect(&mut self, index: u64, patience: Duration) -> Flow<Option<Finished>> {
        if !self.finished.contains_key(&index)
            && let Ok((done, finished)) = self.channel.1.recv_timeout(patience)
        {
            self.gpus.extend(self.running.remove(&done).and_then(|(_, gpus)| gpus));
            self.finished.insert(done, finished?);
        }
        Ok(self.finished.remove(&index))
    }
}
