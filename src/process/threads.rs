//! Where workers run. A simulation replaces the threads, and picks the order in which the work is done.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::time::Duration;

use crate::base::error::{Error, ErrorKind, Result};

pub trait Scheduler: Send + Sync {
    fn spawn(&self, work: Box<dyn FnOnce() + Send>) -> std::io::Result<()>;

    /// Called by whoever is about to wait for a worker.
    fn before_wait(&self) {}
}

pub struct Threads;

impl Scheduler for Threads {
    fn spawn(&self, work: Box<dyn FnOnce() + Send>) -> std::io::Result<()> {
        std::thread::Builder::new().spawn(work).map(drop)
    }
}

/// Turns a panic into an error, so that a worker always answers. A plugged-in executor is anyone's code.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let said =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(ErrorKind::Io, format!("a worker panicked: {}", said.unwrap_or("no message"))))
    })
}

/// Workers that are waited for when this is dropped. Whoever owns it must have told them to stop by then.
pub struct WorkerGroup {
    scheduler: Arc<dyn Scheduler>,
    /// Each worker holds a copy, and the receiver learns when the last is gone.
    token: Option<Sender<()>>,
    gone: Receiver<()>,
}

impl WorkerGroup {
    pub fn new(scheduler: Arc<dyn Scheduler>) -> Self {
        let (token, gone) = channel();
        Self { scheduler, token: Some(token), gone }
    }

    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        let token = self.token.clone();
        self.scheduler.spawn(Box::new(move || {
            work();
            drop(token);
        }))
    }
}

impl Drop for WorkerGroup {
    fn drop(&mut self) {
        self.token = None;
        while self.gone.try_recv() != Err(TryRecvError::Disconnected) {
            self.scheduler.before_wait();
            let _ = self.gone.recv_timeout(Duration::from_millis(1));
        }
    }
}
