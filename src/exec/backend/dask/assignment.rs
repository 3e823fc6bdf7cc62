//! An attempt as the cluster gets it: what its workers must have, and where the runner keeps each of its files.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use super::messages::{Assignment, Requirements};
use super::pace::Pace;
use super::placement::Placement;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result};
use crate::contract::Execution;
use crate::evidence::files::FileRef;
use crate::exec::backend::collect::AttemptWork;
use crate::exec::backend::remote::losses::Losses;
use crate::exec::command::{Control, Setting};
use crate::exec::limits::LearnedLimits;
use crate::exec::runtime::data::DataSet;
use crate::exec::runtime::reliance::{Reliance, Surveys};
use crate::exec::sandbox::devices;
use crate::store::disk::{self, RealDisk};
use crate::store::layout::{CLUSTER, SCRATCH};
use crate::store::scratch::Scratch;

impl Requirements {
    /// Those of commands with `setting`, as this machine meets them.
    pub fn of(
        execution: &Execution,
        setting: &Setting,
        reliance: &Reliance,
        data: &[DataSet],
        surveys: &Surveys,
        control: &Control,
    ) -> Result<Self> {
        let content = |set: &DataSet| Ok((set.unseen(), set.fingerprint(control)?.content.fingerprint));
        Ok(Self {
            reliance: reliance.clone(),
            installation: surveys.of(reliance),
            data: data
                .iter()
                .filter(|set| reliance.has_python() || !set.is_python_code())
                .map(content)
                .collect::<Result<_>>()?,
            gpus: execution.gpus,
            devices: setting
                .devices
                .iter()
                .filter(|glob| !devices::GPU.contains(&glob.as_str()))
                .cloned()
                .collect(),
            has_endpoints: !execution.connect.is_empty(),
            runs_alone: false,
        })
    }

    /// Times are only right from one trial at a time on a machine, unless the operator has chosen `jobs`.
    pub fn for_trials(self, is_timed: bool, execution: &Execution) -> Self {
        Self { runs_alone: is_timed && execution.fills_the_cluster(), ..self }
    }
}

pub struct AssignedAttempt {
    pub work: Arc<AttemptWork>,
    /// Its [`Assignment`].
    pub file: FileRef,
    pub requirements: Arc<Requirements>,
    /// The same for attempts with the same requirements.
    pub conditions: Digest,
    /// Where times are compared from one trial to another, the one model of processor on which its trials run.
    processor: Option<OnceLock<String>>,
    pub losses: Mutex<Losses>,
    pub pace: Mutex<Pace>,
    pub placement: Placement,
    /// Its files that are not among the run's objects.
    sources: HashMap<Digest, PathBuf>,
    _folder: Scratch,
}

impl AssignedAttempt {
    pub fn new(
        work: Arc<AttemptWork>,
        execution: &Execution,
        surveys: &Surveys,
        control: &Control,
    ) -> Result<Self> {
        let mut context = work.context.clone();
        let mut sources = HashMap::new();
        context.each(&mut |inner| {
            for layer in &inner.layers {
                let folder = work.record.dir.join(&layer.folder);
                sources
                    .extend(layer.files.iter().map(|(name, file)| (file.sha256, folder.join(name.as_str()))));
            }
            // A worker may share this machine's disk after all.
            inner.settings().for_each(|setting| setting.hidden.push(work.record.place()));
            Ok(())
        })?;
        let is_timed = work.evidence.is_timed();
        let requirements =
            Requirements::of(execution, &context.setting, &work.reliance, &work.data, surveys, control)?;
        let requirements = Arc::new(requirements.for_trials(is_timed, execution));
        let conditions = Digest::of(serde_json::to_vec(&requirements)?);
        let bytes = serde_json::to_vec(&Assignment { context, requirements: Arc::clone(&requirements) })?;
        let file = FileRef { sha256: Digest::of(&bytes), bytes: bytes.len() as u64, executable: false };
        let folder = Scratch::within(&work.record.dir.join(SCRATCH), "assignment-")?;
        let path = folder.0.join("assignment.json");
        fs::write(&path, bytes).cannot("write", &path)?;
        sources.insert(file.sha256, path);
        let placement = Placement::new(&work.record.dir);
        let chosen = || fs::read_to_string(processor_file(&work)).map_or(OnceLock::new(), OnceLock::from);
        let processor = (is_timed && work.evidence.arms.is_empty()).then(chosen);
        Ok(Self {
            work,
            file,
            requirements,
            conditions,
            processor,
            losses: Mutex::default(),
            pace: Mutex::default(),
            placement,
            sources,
            _folder: folder,
        })
    }

    pub fn limits(&self) -> Vec<LearnedLimits> {
        self.work.limits.iter().map(|limits| limits.current()).collect()
    }

    pub fn source(&self, digest: Digest) -> Option<&PathBuf> {
        self.sources.get(&digest)
    }

    /// The model that its trials run on, if `processor` is another. The first fit worker settles it, also for a later runner.
    pub fn other_processor(&self, processor: &str) -> Option<&str> {
        let chosen = self.processor.as_ref()?.get_or_init(|| {
            let path = processor_file(&self.work);
            // Without the file, a later runner chooses again.
            let _ = fs::create_dir_all(disk::folder_of(&path))
                .and_then(|()| disk::replace_now(&RealDisk, &path, processor.as_bytes()));
            processor.to_owned()
        });
        Some(chosen.as_str()).filter(|chosen| *chosen != processor)
    }
}

fn processor_file(work: &AttemptWork) -> PathBuf {
    work.record.dir.join(CLUSTER).join(format!("{}.processor", work.action.0))
}
