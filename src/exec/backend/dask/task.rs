//! One Dask task: sending its jobs, getting their files back, and saying how each ended.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::assignment::AssignedAttempt;
use super::bridge::{Bridge, Order};
use super::messages::{JobReply, Request, TaskOrder, Ticket};
use super::placement::{FalseStart, HostWish, SentJob};
use super::roster::Shared;
use super::{frames, transfer};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::OUTAGE;
use crate::base::sync::locked;
use crate::evidence::files::FileRef;
use crate::evidence::trial::Interruption;
use crate::exec::backend::interface::{JobEnd, JobId, JobKind, Report};
use crate::exec::backend::job::Job;
use crate::exec::backend::remote::done::Done;
use crate::exec::command::MachineFault;
use crate::process::threads::guarded;
use crate::store::layout::SCRATCH;
use crate::store::objects::copy_out;
use crate::store::scratch::Scratch;

/// A machine that could not run a job gets none for this long, and is then examined again.
const REST: Duration = Duration::from_secs(5);

pub struct Task {
    pub shared: Arc<Shared>,
    pub bridge: Arc<Bridge>,
    pub attempt: Arc<AssignedAttempt>,
    pub allowed: Arc<[String]>,
    pub ticket: Ticket,
}

impl Task {
    pub fn run(self, jobs: Vec<Job>, sent: &[SentJob]) {
        let mut ends = Vec::new();
        match guarded(|| self.ask(jobs)) {
            Ok((worker, replies)) => {
                let holds_files = replies
                    .iter()
                    .any(|reply| matches!(reply, JobReply::Done(_, files) if !files.is_empty()));
                for (job, reply) in sent.iter().zip(replies) {
                    ends.push(guarded(|| self.take(job, &worker, reply)).unwrap_or_else(JobEnd::of_error));
                }
                if holds_files {
                    // If this is lost, the node is soon told that the task is over.
                    let _ = self.bridge.call::<()>(&worker, &Request::Release(self.ticket), &[]);
                }
            }
            Err(cause) => ends.extend(sent.iter().map(|job| self.lost(job.index, &cause))),
        }
        // Dask would run a task again that held files when its worker was lost.
        self.bridge.tell(self.ticket, &Order::Cancel);
        ends.resize_with(sent.len(), || JobEnd::Returned);
        self.shared.roster().tasks.remove(&self.ticket);
        for (job, end) in sent.iter().zip(ends) {
            let id = JobId { action: self.attempt.work.action, kind: JobKind::of(job.index) };
            (self.shared.sink)(Report::Ended(id, end));
        }
    }

    /// Returns the worker that Dask chose, and its replies.
    fn ask(&self, jobs: Vec<Job>) -> Result<(String, Vec<JobReply>)> {
        let order = TaskOrder {
            ticket: self.ticket,
            assignment: self.attempt.file,
            jobs,
            limits: self.attempt.limits(),
        };
        let message = frames::pack(&Request::Run(Box::new(order)), &[])?;
        let reply = self.bridge.ask(self.ticket, &Order::Task { workers: &self.allowed }, &message, None)?;
        let worker = reply.worker.clone();
        let (replies, _) = match reply.body.is_empty() {
            true => self.bridge.call(&worker, &Request::Replies(self.ticket), &[])?,
            false => reply.read()?,
        };
        Ok((worker, replies))
    }

    fn take(&self, job: &SentJob, worker: &str, reply: JobReply) -> Result<JobEnd> {
        let host =
            self.shared.roster().workers.get(worker).map(|entry| entry.host.clone()).unwrap_or_default();
        match reply {
            JobReply::Done(done, _) if self.is_worth_another_host(job, &host, &done) => {
                Ok(JobEnd::Interrupted(MachineFault::new(Interruption::Cluster, "")))
            }
            JobReply::Done(done, files) => {
                locked(&self.attempt.pace).note(done.duration);
                self.attempt.placement.note_finished(job, &host, done.exit.succeeded());
                self.collect(worker, *done, &files)
            }
            JobReply::Interrupted(fault) => Ok(JobEnd::Interrupted(fault)),
            JobReply::CalledOff => Ok(self.lost(job.index, &"its worker was closed")),
            JobReply::Unfit(problem) => {
                self.shared.roster().shun(&host, &self.attempt, &problem, REST);
                Ok(self.lost(job.index, &problem))
            }
        }
    }

    /// A program that could not start is tried once on another host. If it starts there, the first host is at fault.
    fn is_worth_another_host(&self, job: &SentJob, host: &str, done: &Done) -> bool {
        let placement = &self.attempt.placement;
        let mut roster = self.shared.roster();
        let has_others =
            || !roster.workers_for(&self.attempt, Some(&HostWish::Off(host.to_owned()))).is_empty();
        match (placement.take_false_start(job), &done.false_start) {
            (None, Some(words)) if has_others() => {
                placement.note_false_start(job, FalseStart { host: host.to_owned(), words: words.clone() });
                return true;
            }
            (Some(first), None) if first.host != host => {
                let problem = format!("a program that runs on {host} could not start there: {}", first.words);
                roster.shun(&first.host, &self.attempt, &problem, OUTAGE);
            }
            _ => {}
        }
        false
    }

    /// How a job ends that has no result, for no fault of its program's.
    fn lost(&self, index: u64, cause: &impl ToString) -> JobEnd {
        if self.shared.roster().tasks.get(&self.ticket).is_none_or(|task| task.called_off_at.is_some()) {
            return JobEnd::Returned;
        }
        let trouble = locked(&self.attempt.losses).note(index, true, Some(cause.to_string()));
        trouble.map(Report::Trouble).map(&*self.shared.sink);
        JobEnd::Interrupted(MachineFault::new(Interruption::Cluster, cause.to_string()))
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
        let room = if JobKind::of(done.index).index().is_some() { work.room_for_kept() } else { u64::MAX };
        let is_wanted = |file: &&FileRef| file.bytes <= room && !objects.path(file.sha256).exists();
        let sizes = files.values().filter(is_wanted).map(|file| (file.sha256, file.bytes)).collect();
        let read = |pieces| {
            self.bridge.call(worker, &Request::Read(self.ticket, pieces), &[]).map(|((), bytes)| bytes)
        };
        match transfer::receive(&sizes, &folder.0, read) {
            Err(error) if !error.is_disk_full() => return Ok(self.lost(done.index, &error)),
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
