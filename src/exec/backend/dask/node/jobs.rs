//! Running a runner's jobs on this machine, and holding what they keep until the runner has it.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::cache::{HeldFolder, HeldObjects};
use super::examination::{CheckedData, Examiner};
use super::locks::Turn;
use super::runner_link::RunnerLink;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result};
use crate::base::limits::dask::MESSAGE_BYTES;
use crate::base::sync::locked;
use crate::evidence::files::FileRef;
use crate::evidence::trial::Interruption;
use crate::exec::backend::dask::bridge::failure;
use crate::exec::backend::dask::messages::{
    Assignment, Greeting, JobOrder, JobProgress, JobReply, Requirements, Tending, Ticket,
};
use crate::exec::backend::dask::transfer::{self, Piece};
use crate::exec::backend::job::{Finished, Job, JobContext, Performed};
use crate::exec::backend::remote::done::{Done, travelling_files};
use crate::exec::backend::remote::node;
use crate::exec::command::{Control, MachineFault};
use crate::exec::limits::{self, LiveLimits};
use crate::exec::sandbox::devices;
use crate::ledger::action::ActionId;
use crate::process::environment::Environment;
use crate::store::layout::SCRATCH;
use crate::store::live;
use crate::store::objects::{describe_file, lay_out};

/// An assignment whose files are here, and whose requirements were met.
struct Prepared {
    context: JobContext,
    requirements: Arc<Requirements>,
    data: Vec<CheckedData>,
    _objects: Vec<HeldObjects>,
    _layers: Vec<HeldFolder>,
}

/// The first job of an assignment prepares it, while the others wait.
type Preparation = Arc<Mutex<Option<Arc<Prepared>>>>;

struct NodeJob {
    control: Arc<Control>,
    assignment: Digest,
    step: usize,
    limits: Arc<LiveLimits>,
    /// The files that show its output, once it has begun. With each, its inode and how much the runner has of it.
    shown: Option<[(PathBuf, u64, u64); 2]>,
    /// What it has left, and where each of its kept files is.
    result: Option<(Finished, Arc<HashMap<Digest, PathBuf>>)>,
}

pub struct NodeJobs {
    pub examiner: Examiner,
    runner: Arc<RunnerLink>,
    secrets: Environment,
    runner_id: Digest,
    assignments: Mutex<HashMap<Digest, Preparation>>,
    jobs: Mutex<HashMap<Ticket, NodeJob>>,
}

/// The files that the stages before `job` have made.
fn made_for(job: &Job) -> impl Iterator<Item = &FileRef> {
    job.arms.iter().map(|(_, arm)| arm).chain([job]).flat_map(|run| run.holding.made.values())
}

impl NodeJobs {
    pub fn new(examiner: Examiner, runner: Arc<RunnerLink>, greeting: Greeting) -> Self {
        Self {
            examiner,
            runner,
            secrets: greeting.secrets.into_iter().collect(),
            runner_id: greeting.runner,
            assignments: Mutex::default(),
            jobs: Mutex::default(),
        }
    }

    fn prepared(&self, file: &FileRef, control: &Control) -> Result<Arc<Prepared>> {
        let preparation = Arc::clone(locked(&self.assignments).entry(file.sha256).or_default());
        let mut preparation = locked(&preparation);
        match &*preparation {
            Some(prepared) => Ok(Arc::clone(prepared)),
            None => Ok(Arc::clone(preparation.insert(Arc::new(self.prepare(file, control)?)))),
        }
    }

    fn prepare(&self, file: &FileRef, control: &Control) -> Result<Prepared> {
        let Examiner { cache, environment, .. } = &self.examiner;
        let mut objects = vec![cache.hold([file].into_iter(), &self.runner, control)?];
        let path = cache.path(file.sha256);
        let Assignment { mut context, requirements } =
            serde_json::from_slice(&fs::read(&path).cannot("read", &path)?)?;
        let data = self.examiner.check(&requirements, control)?;
        let mut layers = Vec::new();
        context.each(&mut |inner| {
            inner.run.clone_from(&cache.own.0);
            for setting in inner.settings() {
                setting.hidden.extend([cache.root.clone()].into_iter().chain(environment.home()));
                setting.limits = limits::on_this_machine(&setting.limits, &cache.root);
            }
            for at in 0..inner.layers.len() {
                let files = &inner.layers[at].files;
                objects.push(cache.hold(files.values(), &self.runner, control)?);
                let times = Vec::from_iter(files.keys().map(|name| inner.time_of(name)));
                let fill = |folder: &Path| {
                    let mut each = files.iter().zip(&times);
                    each.try_for_each(|((name, file), time)| {
                        lay_out(&cache.path(file.sha256), file, *time, &folder.join(name.as_str()))
                    })
                };
                let name = Digest::of_json(&(self.runner_id, files, &times));
                let layer =
                    cache.hold_folder(name, files.values().map(|file| file.bytes).sum(), control, fill)?;
                inner.layers[at].folder = layer.files.to_string_lossy().into_owned();
                layers.push(layer);
            }
            objects.push(cache.hold(inner.files.values(), &self.runner, control)?);
            Ok(())
        })?;
        context.take_secrets(&self.secrets)?;
        context.setting.env.extend(devices::given_in(environment).filter(|_| requirements.gpus > 0));
        Ok(Prepared { context, requirements, data, _objects: objects, _layers: layers })
    }

    /// An error says what is wrong with this machine.
    pub fn run(&self, order: &JobOrder) -> Result<JobReply> {
        let limits = Arc::<LiveLimits>::default();
        limits.adopt(order.limits);
        let control = Arc::new(Control::under(Arc::clone(&limits)));
        let job = NodeJob {
            control: Arc::clone(&control),
            assignment: order.assignment.sha256,
            step: order.job.step(),
            limits,
            shown: None,
            result: None,
        };
        locked(&self.jobs).insert(order.ticket, job);
        let reply = self.perform(order, &control);
        let holds_files = matches!(&reply, Ok(JobReply::Done(_, files)) if !files.is_empty());
        if !holds_files {
            self.release(order.ticket);
        }
        match reply {
            Err(_) | Ok(JobReply::Interrupted(_)) if control.is_stopped() => Ok(JobReply::CalledOff),
            reply => reply,
        }
    }

    fn perform(
        &self,
        JobOrder { ticket, assignment, job, .. }: &JobOrder,
        control: &Control,
    ) -> Result<JobReply> {
        let Examiner { cache, launcher, environment, .. } = &self.examiner;
        let prepared = self.prepared(assignment, control)?;
        let _made = cache.hold(made_for(job), &self.runner, control)?;
        let turn = Turn::take(&cache.locks(), &prepared.requirements, environment, control)?;
        let with_gpus = turn.gpus.as_ref().map(|names| prepared.context.with_gpus(names));
        let context = with_gpus.as_ref().unwrap_or(&prepared.context);
        let paths = live::paths(&context.run, context.shown_as.unwrap_or(ActionId(0)), job.index);
        locked(&self.jobs).entry(*ticket).and_modify(|own| own.shown = Some(paths.map(|path| (path, 0, 0))));
        let finished = match node::perform(context, launcher, job, &context.run.join(SCRATCH), control)? {
            Performed::Finished(done) if control.is_stopped() && !done.completion.exit.succeeded() => {
                return Ok(JobReply::CalledOff);
            }
            Performed::Finished(finished) => finished,
            Performed::Interrupted(fault) => return of_this_machine(fault),
        };
        drop(turn);
        let ended_at = Instant::now();
        if !prepared.data.iter().all(|set| set.is_untouched(ended_at, control)) {
            locked(&self.assignments).remove(&assignment.sha256);
            self.examiner.check(&prepared.requirements, control)?;
            return Ok(JobReply::Interrupted(MachineFault::new(Interruption::DataTouched, "")));
        }
        let described = |(number, path): (usize, &PathBuf)| {
            Ok((number, path.clone(), describe_file(path).cannot("read", path)?))
        };
        let files = travelling_files(&finished).map(described).collect::<Result<Vec<_>>>()?;
        if finished.stage.is_some() {
            cache.keep(files.iter().map(|(_, path, file)| (path, file)), control);
        }
        let done = Box::new(Done::of(job.index, &finished));
        let paths = Arc::new(files.iter().map(|(_, path, file)| (file.sha256, path.clone())).collect());
        locked(&self.jobs).entry(*ticket).and_modify(|own| own.result = Some((finished, paths)));
        Ok(JobReply::Done(done, files.into_iter().map(|(number, _, file)| (number, file)).collect()))
    }

    pub fn read(&self, ticket: Ticket, pieces: &[Piece]) -> Result<Vec<u8>> {
        let paths = locked(&self.jobs).get(&ticket).and_then(|job| Some(Arc::clone(&job.result.as_ref()?.1)));
        let paths = paths.ok_or_else(|| failure("it no longer has the files of that job"))?;
        transfer::read(pieces, |digest| paths.get(&digest).cloned().unwrap_or_default())
    }

    pub fn release(&self, ticket: Ticket) {
        let job = locked(&self.jobs).remove(&ticket);
        // Its folders are removed here, with no lock held.
        drop(job);
    }

    /// Returns how each job stands, and the output that the runner does not have yet.
    pub fn tend(&self, tending: &Tending) -> (Vec<JobProgress>, Vec<u8>) {
        let is_open = |digest: &Digest| tending.open.iter().any(|(open, _)| open == digest);
        // The files of one candidate's assignment are mostly those of the next, so they are held until that has come.
        let mut assignments = locked(&self.assignments);
        let has_a_successor = assignments.keys().any(is_open);
        let closed = Vec::from_iter(assignments.extract_if(|digest, _| has_a_successor && !is_open(digest)));
        drop(assignments);
        drop(closed);
        let mut jobs = locked(&self.jobs);
        let is_over =
            |ticket: &Ticket, job: &mut NodeJob| job.result.is_some() && tending.called_off.contains(ticket);
        let over = Vec::from_iter(jobs.extract_if(is_over));
        let mut progress = Vec::new();
        let mut output = Vec::new();
        let share = MESSAGE_BYTES / (2 * jobs.len().max(1) as u64);
        for (ticket, job) in jobs.iter_mut() {
            if tending.called_off.contains(ticket) {
                job.control.stop();
            }
            let limits = tending.open.iter().find(|(open, _)| *open == job.assignment);
            limits
                .and_then(|(_, limits)| limits.get(job.step))
                .inspect(|learned| job.limits.adopt(**learned));
            let mut news = [(0, 0); 2];
            for (stream, (path, inode, sent)) in job.shown.iter_mut().flatten().enumerate() {
                let Ok(found) = path.metadata() else { continue };
                // Each arm of a trial starts the file anew.
                if std::mem::replace(inode, found.ino()) != found.ino() || found.len() < *sent {
                    *sent = 0;
                }
                let bytes = live::read_at_most(path, *sent, share);
                news[stream] = (*sent, bytes.len());
                *sent += bytes.len() as u64;
                output.extend(bytes);
            }
            let vitals = job.control.vitals().clone();
            progress.push(JobProgress { ticket: *ticket, has_begun: job.shown.is_some(), vitals, news });
        }
        drop(jobs);
        drop(over);
        (progress, output)
    }

    pub fn call_off_all(&self) {
        locked(&self.jobs).values().for_each(|job| job.control.stop());
    }
}

/// A fault that would meet the next job here too keeps this worker out, and does not pause the whole campaign.
fn of_this_machine(fault: MachineFault) -> Result<JobReply> {
    match fault.cause {
        Interruption::DiskFull => Err(failure("its disk is full")),
        Interruption::NoSandbox => Err(failure(format!("its sandbox could not start: {}", fault.detail))),
        _ => Ok(JobReply::Interrupted(fault)),
    }
}
