//! Getting a machine ready for the jobs of an attempt: its requirements checked, and its files at hand.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::cache::{HeldFolder, HeldObjects};
use super::examination::{CheckedData, Examiner};
use super::runner_link::RunnerLink;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result};
use crate::base::sync::locked;
use crate::evidence::files::FileRef;
use crate::exec::backend::dask::messages::{Assignment, Greeting, Requirements};
use crate::exec::backend::job::JobContext;
use crate::exec::command::Control;
use crate::exec::limits;
use crate::exec::sandbox::devices;
use crate::process::environment::Environment;
use crate::store::objects::lay_out;

pub struct PreparedAssignment {
    pub context: JobContext,
    pub requirements: Arc<Requirements>,
    pub data: Vec<CheckedData>,
    _objects: Vec<HeldObjects>,
    _layers: Vec<HeldFolder>,
}

/// The first job of an assignment fills it, while the others wait.
type AssignmentSlot = Arc<Mutex<Option<Arc<PreparedAssignment>>>>;

pub struct Assignments {
    pub examiner: Examiner,
    pub runner: Arc<RunnerLink>,
    secrets: Environment,
    runner_id: Digest,
    assignments: Mutex<HashMap<Digest, AssignmentSlot>>,
}

impl Assignments {
    pub fn new(examiner: Examiner, runner: Arc<RunnerLink>, greeting: Greeting) -> Self {
        let secrets = greeting.secrets.into_iter().collect();
        Self { examiner, runner, secrets, runner_id: greeting.runner, assignments: Mutex::default() }
    }

    pub fn prepared(&self, file: &FileRef, control: &Control) -> Result<Arc<PreparedAssignment>> {
        let preparation = Arc::clone(locked(&self.assignments).entry(file.sha256).or_default());
        let mut preparation = locked(&preparation);
        match &*preparation {
            Some(prepared) => Ok(Arc::clone(prepared)),
            None => Ok(Arc::clone(preparation.insert(Arc::new(self.prepare(file, control)?)))),
        }
    }

    fn prepare(&self, file: &FileRef, control: &Control) -> Result<PreparedAssignment> {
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
        Ok(PreparedAssignment { context, requirements, data, _objects: objects, _layers: layers })
    }

    pub fn forget(&self, assignment: Digest) {
        let forgotten = locked(&self.assignments).remove(&assignment);
        drop(forgotten);
    }

    /// The files of one candidate's assignment are mostly those of the next, so they are held until that has come.
    pub fn keep_only(&self, is_open: impl Fn(&Digest) -> bool) {
        let mut assignments = locked(&self.assignments);
        let has_a_successor = assignments.keys().any(&is_open);
        let closed = Vec::from_iter(assignments.extract_if(|digest, _| has_a_successor && !is_open(digest)));
        drop(assignments);
        drop(closed);
    }
}
