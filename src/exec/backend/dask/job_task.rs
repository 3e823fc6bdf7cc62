//! One job as a Dask task: sending it, getting its files back, and saying how it ended.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::assignment::AssignedAttempt;
use super::bridge::{Bridge, Order};
use super::messages::{JobOrder, JobReply, Request, Ticket};
use super::roster::{Shared, Standing};
use super::{frames, transfer};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::sync::locked;
use crate::evidence::files::FileRef;
use crate::evidence::trial::Interruption;
use crate::exec::backend::interface::{JobEnd, JobId, JobKind, Report};
use crate::exec::backend::job::Job;
use crate::exec::backend::remote::done::Done;
use crate::exec::command::MachineFault;
use crate::process::clock::awake;
use crate::process::threads::guarded;
use crate::store::layout::SCRATCH;
use crate::store::objects::copy_out;
use crate::store::scratch::Scratch;

/// A worker that has failed a job gets none for this long, and is then examined again.
const REST: Duration = Duration::from_secs(5);

pub struct JobTask {
    pub shared: Arc<Shared>,
    pub bridge: Arc<Bridge>,
    pub attempt: Arc<AssignedAttempt>,
    pub allowed: Arc<[String]>,
    pub ticket: Ticket,
    pub index: u64,
}

impl JobTask {
    pub fn run(self, job: Job) {
        let end = guarded(|| self.perform(job)).unwrap_or_else(JobEnd::of_error);
        self.shared.roster().jobs.remove(&self.ticket);
        let id = JobId { action: self.attempt.work.action, kind: JobKind::of(self.index) };
        (self.shared.sink)(Report::Ended(id, end));
    }

    fn perform(&self, job: Job) -> Result<JobEnd> {
        let limits =
            self.attempt.work.limits.get(job.step()).map(|limits| limits.current()).unwrap_or_default();
        let order = JobOrder { ticket: self.ticket, assignment: self.attempt.file, job, limits };
        let message = frames::pack(&Request::Run(Box::new(order)), &[])?;
        let reply = match self.bridge.ask(self.ticket, &Order::Task { workers: &self.allowed }, &message) {
            Ok(reply) => reply,
            Err(cause) => return Ok(self.lost(&cause)),
        };
        let worker = reply.worker.clone();
        match reply.read() {
            Ok((JobReply::Done(done, files), _)) => self.collect(&worker, *done, &files),
            Ok((JobReply::Interrupted(fault), _)) => Ok(JobEnd::Interrupted(fault)),
            Ok((JobReply::CalledOff, _)) => Ok(self.lost(&Error::damaged("its worker was closed"))),
            Err(problem) => {
                let standing = Standing::Unfit { problem: problem.to_string(), until: awake() + REST };
                if let Some(entry) = self.shared.roster().workers.get_mut(&worker) {
                    entry.note(self.attempt.conditions, standing);
                }
                Ok(self.lost(&problem))
            }
        }
    }

    /// How a job ends that has no result, for no fault of its program's.
    fn lost(&self, cause: &Error) -> JobEnd {
        if self.shared.roster().jobs.get(&self.ticket).is_none_or(|job| job.called_off_at.is_some()) {
            return JobEnd::Returned;
        }
        let trouble = locked(&self.attempt.losses).note(self.index, true, Some(cause.to_string()));
        trouble.map(Report::Trouble).map(&*self.shared.sink);
        JobEnd::Interrupted(MachineFault::new(Interruption::Cluster, cause))
    }

    /// Stores a result, whose `files` are still on `worker`.
    fn collect(&self, worker: &str, done: Done, files: &BTreeMap<usize, FileRef>) -> Result<JobEnd> {
        let arrived_at = Instant::now();
        let work = &self.attempt.work;
        if files.is_empty() {
            return done.collect(work, arrived_at, |_| PathBuf::new());
        }
        let folder = Scratch::within(&work.record.dir.join(SCRATCH), "kept-")?;
        let objects = work.record.objects();
        let room = if JobKind::of(self.index).index().is_some() { work.room_for_kept() } else { u64::MAX };
        let is_wanted = |file: &&FileRef| file.bytes <= room && !objects.path(file.sha256).exists();
        let sizes = files.values().filter(is_wanted).map(|file| (file.sha256, file.bytes)).collect();
        let received = transfer::receive(&sizes, &folder.0, |pieces| {
            self.bridge.call(worker, &Request::Read(self.ticket, pieces), &[]).map(|((), bytes)| bytes)
        });
        // If this is lost, the node is soon told that the job is over.
        let _ = self.bridge.call::<()>(worker, &Request::Release(self.ticket), &[]);
        match received {
            Err(error) if !error.is_disk_full() => return Ok(self.lost(&error)),
            received => received?,
        }
        let source = |digest: Digest| match sizes.contains_key(&digest) {
            true => folder.0.join(digest.to_string()),
            false => objects.path(digest),
        };
        // A file is stored with the mode that it is found with.
        let mut paths = BTreeMap::new();
        for (number, file) in files.iter().filter(|(_, file)| file.bytes <= room) {
            let mut path = source(file.sha256);
            if file.executable {
                let copy = folder.0.join(number.to_string());
                copy_out(&std::mem::replace(&mut path, copy), file, &path)?;
            }
            paths.insert(*number, path);
        }
        done.collect(work, arrived_at, |number| paths.get(&number).cloned().unwrap_or_default())
    }
}
