//! One trial's work: make its directory, run its command, and pick up what it left.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::checkpoints::Checkpoints;
use super::holding::Holding;
use crate::base::digest::Digest;
use crate::base::error::{Context, Error, Result};
use crate::base::path::RelPath;
use crate::evidence::arm_run::ArmRun;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{FileRef, Files, Layout};
use crate::evidence::placeholder;
use crate::evidence::stages::StageRun;
use crate::evidence::trial::{Interruption, Limit};
use crate::exec::command::{Completion, Control, Hindrance, Invocation, MachineFault, Setting};
use crate::exec::folders::{TEMPORARY, WORK};
use crate::exec::launcher::Launcher;
use crate::exec::limits::Bound;
use crate::exec::runtime::libraries;
use crate::exec::sandbox::{devices, overlay, room};
use crate::exec::secrets::Secrets;
use crate::ledger::action::ActionId;
use crate::process::environment::Environment;
use crate::store::disk::{self, RealDisk};
use crate::store::live::{self, LiveOutput};
use crate::store::objects::{Objects, copy_out, lay_out, mode_of};
use crate::store::scratch::Scratch;
use crate::store::tree;

/// Files that lie under their own names in a folder of the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layer {
    pub folder: String,
    pub files: Files,
}

/// What all trials of an attempt have in common.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobContext {
    /// The run directory.
    pub run: PathBuf,
    /// A folder whose objects serve beside the run's, and take what is made, where the run must not be written to.
    pub store: Option<PathBuf>,
    /// The files that are copied from the objects for each trial.
    pub files: Files,
    /// The files that trials share, where the machine has a safe way to do that. A later layer covers an earlier one.
    pub layers: Vec<Layer>,
    /// The files that the setup has made, and those that the stages before this job have.
    pub built: BTreeSet<RelPath>,
    pub made: BTreeSet<RelPath>,
    /// Whether the layers are copied even there.
    pub must_copy: bool,
    pub layout: Layout,
    /// The time of each file for which the layout has none.
    pub sealed_at: Timestamp,
    /// Whether all that the command changes is kept, as of a setup or a stage.
    pub is_setup: bool,
    pub output: Option<RelPath>,
    pub keep: Vec<String>,
    pub checkpoints: Vec<String>,
    pub setting: Setting,
    pub stage_settings: Vec<Setting>,
    pub templates: Vec<RelPath>,
    /// The attempt under whose name the output is shown while a trial runs.
    pub shown_as: Option<ActionId>,
    /// In a race, the arm that has other files.
    pub rival: Option<(String, Box<JobContext>)>,
    pub judge: Option<Box<JobContext>>,
    /// The files that make up a candidate. Its judge gets them, beside what the command wrote.
    pub submitted: BTreeSet<RelPath>,
    /// Whether it can read hidden files, so that nothing it prints may be quoted.
    pub sees_hidden: bool,
}

/// No trial has so high an index.
pub const FIRST_STAGE_NUMBER: u64 = 1 << 63;

/// What a job that runs a stage says of itself, and its result then does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageLabel {
    pub run: StageRun,
    pub identity: Digest,
}

pub fn stage_number(identity: Digest) -> u64 {
    identity.draw("stage", 0) | FIRST_STAGE_NUMBER
}

impl StageLabel {
    pub fn job_number(&self) -> u64 {
        stage_number(self.identity)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// The trial's index, or the stage's number.
    pub index: u64,
    pub argv: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// What the templates' placeholders become.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, String>,
    /// The jobs that run in its place, one after another, each under its arm's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arms: Vec<(String, Job)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<Box<Job>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<StageLabel>,
    #[serde(default, skip_serializing_if = "Holding::is_whole")]
    pub holding: Holding,
    /// The identity under which its checkpoints are kept, if it goes on from those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resumes_as: Option<Digest>,
    /// Whether they outlast its success, for a run with more effort.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leaves_checkpoints: bool,
    /// Whether it is for a trial that runs an earlier one again.
    #[serde(skip)]
    pub is_repeat: bool,
    #[serde(skip)]
    pub handout: Handout,
}

impl Job {
    /// The number of its stage, or 0 for a trial.
    pub fn step(&self) -> usize {
        self.stage.as_ref().map_or(0, |stage| stage.run.number as usize)
    }
}

/// The files that an analysis gets beside the sealed ones.
#[derive(Clone, Debug, Default)]
pub struct Handout {
    pub tables: Vec<(&'static str, Vec<u8>)>,
    pub kept: Files,
}

#[derive(Debug, Default)]
pub struct Finished {
    pub completion: Completion,
    /// The result file, if the contract names one and the program left it, or else a judge's stdout.
    pub output: Option<Vec<u8>>,
    /// What else a judge printed, if one ran.
    pub judge_log: Option<Vec<u8>>,
    pub sandbox: String,
    /// The files that `keep` names, and where they are for as long as `scratch` lives.
    pub kept: Vec<(RelPath, PathBuf)>,
    /// How a setup or a stage left its directory.
    pub layout: Option<Layout>,
    pub stage: Option<StageLabel>,
    /// Whether it went on from a checkpoint.
    pub was_resumed: bool,
    pub scratch: Vec<Scratch>,
    /// They are held for as long as `scratch`, which lies among them.
    pub(super) _checkpoints: Option<Checkpoints>,
    pub arms: Vec<ArmRun>,
    /// The machine of a cluster on which it ran.
    pub host: Option<String>,
}

impl Finished {
    /// Masks the secrets in all that will be stored. A setup or a stage fails if its files hold one, since the commands
    /// after it would get other files than it made.
    fn conceal(&mut self, secrets: &Secrets) {
        if secrets.names.is_empty() {
            return;
        }
        let Completion { exit, stdout, stderr, .. } = &mut self.completion;
        [stdout, &mut *stderr].into_iter().chain(&mut self.output).for_each(|bytes| secrets.mask(bytes));
        let Some(layout) = &self.layout else {
            let is_safe = |(name, path): &(RelPath, PathBuf)| {
                secrets.find(name.as_str().as_bytes()).is_none() && secrets.mask_file(path).is_ok()
            };
            return self.kept.retain(is_safe);
        };
        let in_names = secrets.find(serde_json::json!(layout).to_string().as_bytes());
        let in_names = in_names.map(|secret| ("a file's name".to_owned(), secret.to_owned()));
        let in_files = || {
            self.kept.iter().find_map(|(name, path)| Some((format!("`{name}`"), secrets.find_in_file(path)?)))
        };
        if let Some((place, secret)) = in_names.or_else(in_files) {
            if exit.succeeded() {
                exit.code = 1;
                stderr.extend(format!("\nerror: {place} holds the secret {secret}, so it cannot be stored; remove it at the end\n").bytes());
            }
            self.kept.clear();
            self.layout = None;
        }
    }
}

#[expect(clippy::large_enum_variant, reason = "each is passed on once, and none is stored")]
pub enum Performed {
    Finished(Finished),
    Interrupted(MachineFault),
}

/// Is given the folder of one try, which holds its directory.
pub(super) type PlaceHook<'a> = &'a dyn Fn(&Path) -> std::io::Result<()>;

impl JobContext {
    /// Everything that a setup changes is kept. That is plain to see only in a whole copy.
    pub fn for_setup(self) -> Self {
        Self { is_setup: true, must_copy: true, ..self }
    }

    pub fn for_trials(self, evidence: &Evidence) -> Self {
        Self {
            output: evidence.output.clone(),
            keep: evidence.keep.clone(),
            checkpoints: evidence.checkpoint_globs(),
            templates: evidence.templates.clone(),
            ..self
        }
    }

    /// The result file is then the judge's.
    pub fn judged_in(self, judge: Self, sees_hidden: bool) -> Self {
        Self {
            judge: Some(Box::new(Self { output: self.output, sees_hidden, ..judge })),
            output: None,
            ..self
        }
    }

    pub fn for_analysis(self, evidence: &Evidence) -> Self {
        Self { keep: evidence.keep.clone(), ..self }
    }

    /// Runs one command in a new folder below `parent`, which `before` may add to and `after` may take from.
    pub(super) fn perform_one(
        &self,
        launcher: &Launcher,
        job: &Job,
        parent: &Path,
        control: &Control,
        before: PlaceHook,
        after: PlaceHook,
    ) -> Result<Performed> {
        // A trial that began on a full disk would only be lost.
        let has_room = || match !control.is_stopped() && room::is_full(parent) {
            true => Err(std::io::ErrorKind::StorageFull.into()),
            false => Ok(()),
        };
        let performed = disk::patiently(&RealDisk, has_room).cannot("write to", parent);
        match performed.and_then(|()| self.run_in(launcher, job, parent, control, before, after)) {
            Err(error) if error.is_disk_full() => {
                Ok(Performed::Interrupted(MachineFault::new(Interruption::DiskFull, error)))
            }
            performed => performed,
        }
    }

    fn run_in(
        &self,
        launcher: &Launcher,
        job: &Job,
        parent: &Path,
        control: &Control,
        before: PlaceHook,
        after: PlaceHook,
    ) -> Result<Performed> {
        let (scratch, place) = launcher.folders.take(parent)?;
        let directory = scratch.0.join(WORK);
        let setting = self.setting.clone().hiding(&self.run);
        let mut invocation =
            Invocation::new(job.argv.clone(), place.join(WORK), place.join(TEMPORARY), setting);
        invocation.nursery = place.parent().map(Path::to_owned);
        invocation.awaits_children = true;
        let has_moved = || scratch.0.canonicalize().is_ok_and(|now| now != place);
        if let Some(action) = self.shown_as {
            let number = if self.is_setup && job.stage.is_none() { live::SETUP } else { job.index };
            let mut output = LiveOutput::new(live::paths(&self.run, action, number));
            control.listen(Some(Box::new(move |streams| output.show(streams))));
        }
        let executed = self
            .furnish(launcher, &mut invocation, &scratch.0)
            .and_then(|()| self.fit(job, &mut invocation, &scratch.0))
            .and_then(|()| before(&scratch.0).cannot("write to", &directory))
            .and_then(|()| self.make_links(&directory))
            .and_then(|()| launcher.executor.execute(&invocation, control));
        control.listen(None);
        after(&scratch.0).cannot("write to", parent)?;
        let mut completion = match executed {
            Err(_) if has_moved() => MachineFault::new(Interruption::Moved, "").into(),
            executed => executed?,
        };
        // A program that knew its old path and was hurt by the move has failed, or has at least complained.
        let is_hurt = !completion.exit.succeeded() || !completion.stderr.is_empty();
        if is_hurt && (completion.fault.is_some() || !launcher.has_own_mounts()) && has_moved() {
            completion.fault = Some(MachineFault::new(Interruption::Moved, ""));
        } else if completion.exit.code != 0
            && completion.exit.limit.is_none()
            && room::refuses_writes(&scratch.0)
        {
            completion.fault = Some(MachineFault::new(Interruption::DiskFull, ""));
        }
        if let Some(fault) = completion.fault {
            return Ok(Performed::Interrupted(fault));
        }
        if matches!(completion.exit.code, 126 | 127) {
            let script = job.argv.first().and_then(|word| self.stored(word));
            completion.hindrance =
                script.and_then(|(_, path)| libraries::script_fault(&path)).map(Hindrance::Script);
        }
        let most = self.setting.limits.limits().output;
        let mut output = self.result_in(&directory, most.0 + 1);
        if output.take_if(|bytes| bytes.len() as u64 > most.0).is_some() && completion.exit.limit.is_none() {
            completion.exit.limit = Some(Limit::Output);
            completion.bound = Some(Bound::Size(Limit::Output, most));
        }
        let (mut kept, layout) = if self.is_setup {
            let (built, layout) = self.built_in(&directory, launcher.name_of(&invocation.directory));
            (built, Some(layout))
        } else {
            (self.kept_in(&directory), None)
        };
        let Handout { tables, kept: handed } = &job.handout;
        kept.retain(|(name, _)| {
            !handed.contains_key(name) && tables.iter().all(|(table, _)| name.as_str() != *table)
        });
        let mut finished = Finished {
            completion,
            output,
            judge_log: None,
            sandbox: launcher.executor.name(),
            kept,
            layout,
            stage: job.stage.clone(),
            scratch: vec![scratch],
            was_resumed: false,
            _checkpoints: None,
            arms: Vec::new(),
            host: None,
        };
        finished.conceal(&self.setting.secrets);
        Ok(Performed::Finished(finished))
    }

    /// Where what is made gets stored.
    pub(super) fn own_objects(&self) -> Objects {
        Objects::of(self.store.as_ref().unwrap_or(&self.run))
    }

    fn object(&self, file: &FileRef) -> PathBuf {
        let own = self
            .store
            .as_ref()
            .map(|store| Objects::of(store).path(file.sha256))
            .filter(|path| path.exists());
        own.unwrap_or_else(|| Objects::of(&self.run).path(file.sha256))
    }

    /// Shows `visit` this context, and those of its judge and its rival.
    pub(super) fn each(&mut self, visit: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        visit(self)?;
        let mut inner = self.judge.iter_mut().chain(self.rival.iter_mut().map(|(_, rival)| rival));
        inner.try_for_each(|context| context.each(visit))
    }

    /// Those of its command and its stages.
    pub(super) fn settings(&mut self) -> impl Iterator<Item = &mut Setting> {
        self.stage_settings.iter_mut().chain([&mut self.setting])
    }

    /// Takes the values of the secrets, which were not written down with the rest.
    pub fn take_secrets(&mut self, environment: &Environment) -> Result<()> {
        self.each(&mut |context| {
            for setting in context.settings() {
                setting.secrets = Secrets::take(&setting.secrets.names, environment)?;
            }
            Ok(())
        })
    }

    /// The same context for a job that has the GPUs `names`.
    pub(super) fn with_gpus(&self, names: &str) -> Self {
        let mut context = self.clone();
        context.setting.env.insert(devices::VISIBLE[0].to_owned(), names.to_owned());
        context
    }

    /// The canonical path of each layer.
    pub fn layer_paths(&self) -> Result<Vec<PathBuf>> {
        let folders = self.layers.iter().map(|layer| self.run.join(&layer.folder));
        folders.map(|folder| folder.canonicalize().cannot("open", &folder)).collect()
    }

    /// Gives the trial in `place` its files.
    fn furnish(&self, launcher: &Launcher, invocation: &mut Invocation, place: &Path) -> Result<()> {
        let directory = place.join(WORK);
        let lay = |source: PathBuf, name: &RelPath, file| {
            lay_out(&source, file, self.time_of(name), &directory.join(name.as_str()))
        };
        for (name, file) in &self.files {
            lay(self.object(file), name, file)?;
        }
        for name in &self.layout.folders {
            let folder = directory.join(name.as_str());
            // A driver's file may have taken the name.
            match fs::create_dir_all(&folder) {
                Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotADirectory) => {
                }
                made => made.cannot("make", &folder)?,
            }
        }
        let layers = self.layer_paths()?;
        if !layers.is_empty() && !self.must_copy && launcher.can_overlay(disk::folder_of(place), &layers) {
            return overlay::lay(invocation, &layers).cannot("make", place);
        }
        for Layer { folder, files } in &self.layers {
            for (name, file) in files {
                lay(self.run.join(folder).join(name.as_str()), name, file)?;
            }
        }
        Ok(())
    }

    /// The links come last, so that nothing is written through one.
    fn make_links(&self, directory: &Path) -> Result<()> {
        for (name, target) in &self.layout.links {
            let Ok(path) = name.resolve(directory) else { continue };
            if path.symlink_metadata().is_err() {
                fs::create_dir_all(disk::folder_of(&path))
                    .and_then(|()| symlink(target, &path))
                    .cannot("make", &path)?;
            }
        }
        Ok(())
    }

    pub(super) fn time_of(&self, name: &RelPath) -> Timestamp {
        self.layout.times.get(name).copied().unwrap_or(self.sealed_at)
    }

    /// The file that a command starts with under `name`.
    pub(super) fn given(&self, name: &RelPath) -> Option<&FileRef> {
        self.files.get(name).or_else(|| self.layers.iter().find_map(|layer| layer.files.get(name)))
    }

    pub(super) fn given_names(&self) -> impl Iterator<Item = &RelPath> {
        self.files.keys().chain(self.layers.iter().flat_map(|layer| layer.files.keys()))
    }

    /// The input or the sealed file `name`, and where the run has it.
    fn stored(&self, name: &str) -> Option<(FileRef, PathBuf)> {
        let name = RelPath::try_from(name.to_owned()).ok()?;
        let shared = |layer: &Layer| {
            Some((*layer.files.get(&name)?, self.run.join(&layer.folder).join(name.as_str())))
        };
        let own = self.files.get(&name).map(|file| (*file, self.object(file)));
        own.or_else(|| self.layers.iter().find_map(shared))
    }

    /// Gives the trial in `place` what depends on its case: its variables, its templates and its stdin.
    fn fit(&self, job: &Job, invocation: &mut Invocation, place: &Path) -> Result<()> {
        let stored = |name: &str| {
            self.stored(name).ok_or_else(|| Error::damaged(format!("the trial holds no file `{name}`")))
        };
        invocation.env.clone_from(&job.env);
        invocation.env.extend(self.setting.secrets.values().clone());
        self.hand_out(&job.handout, &place.join(WORK))?;
        for name in &self.templates {
            let (file, source) = stored(name.as_str())?;
            let filled = placeholder::fill(&fs::read(&source).cannot("read", &source)?, |name| {
                job.values.get(name).cloned()
            });
            let target = place.join(WORK).join(name.as_str());
            tree::remove(&target)
                .and_then(|()| fs::create_dir_all(disk::folder_of(&target)))
                .and_then(|()| fs::write(&target, filled))
                .and_then(|()| fs::set_permissions(&target, Permissions::from_mode(mode_of(&file))))
                .cannot("write", &target)?;
        }
        if let Some(name) = &job.stdin {
            let (file, source) = stored(name)?;
            let is_template =
                RelPath::try_from(name.clone()).is_ok_and(|name| self.templates.contains(&name));
            // It is a copy, since a program can reach a file through its descriptor.
            copy_out(
                &if is_template { place.join(WORK).join(name) } else { source },
                &file,
                &place.join("stdin"),
            )?;
            invocation.stdin = Some(invocation.directory.with_file_name("stdin"));
        }
        Ok(())
    }

    fn hand_out(&self, handout: &Handout, directory: &Path) -> Result<()> {
        for (name, bytes) in &handout.tables {
            let target = directory.join(name);
            tree::remove(&target).and_then(|()| fs::write(&target, bytes)).cannot("write", &target)?;
        }
        handout.kept.iter().try_for_each(|(name, file)| {
            let target = directory.join(name.as_str());
            tree::remove(&target).cannot("write", &target)?;
            copy_out(&Objects::of(&self.run).path(file.sha256), file, &target)
        })
    }
}
