//! One trial's work: make its directory, run its command, and pick up what it left.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::error::{Context, Error, Result};
use crate::base::path::RelPath;
use crate::evidence::arm_run::ArmRun;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{FileRef, Files};
use crate::evidence::placeholder;
use crate::evidence::trial::{Interruption, Limit};
use crate::exec::command::{Completion, Control, Hindrance, Invocation, MachineFault, Setting};
use crate::exec::folders::{TEMPORARY, WORK};
use crate::exec::launcher::Launcher;
use crate::exec::runtime::libraries;
use crate::exec::sandbox::{overlay, room};
use crate::ledger::action::ActionId;
use crate::store::disk::{self, RealDisk};
use crate::store::live::{self, LiveOutput};
use crate::store::objects::{Objects, copy_out, mode_of};
use crate::store::scratch::Scratch;
use crate::store::tree;

/// Files that lie under their own names in a folder of the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layer {
    pub folder: String,
    pub files: Files,
}

/// What all trials of an attempt have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobContext {
    /// The run directory.
    pub run: PathBuf,
    /// The files that are copied from the objects for each trial.
    pub files: Files,
    /// The files that trials share, where the machine has a safe way to do that.
    #[serde(default)]
    pub layers: Vec<Layer>,
    pub output: Option<RelPath>,
    pub keep: Vec<String>,
    pub setting: Setting,
    #[serde(default)]
    pub templates: Vec<RelPath>,
    /// The attempt under whose name the output is shown while a trial runs.
    #[serde(default)]
    pub shown_as: Option<ActionId>,
    /// In a race, the arm that has other files in place of `files`.
    #[serde(default)]
    pub rival: Option<(String, Files)>,
    #[serde(default)]
    pub judge: Option<Box<JobContext>>,
    /// Whether it can read hidden files, so that nothing it prints may be quoted.
    #[serde(default)]
    pub sees_hidden: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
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
    #[serde(skip)]
    pub handout: Handout,
}

/// The files that an analysis gets beside the sealed ones.
#[derive(Clone, Debug, Default)]
pub struct Handout {
    pub tables: Vec<(&'static str, Vec<u8>)>,
    pub kept: Files,
}

#[derive(Debug)]
pub struct Finished {
    pub completion: Completion,
    /// The result file, if the contract names one and the program left it, or else a judge's stdout.
    pub output: Option<Vec<u8>>,
    /// What else a judge printed, if one ran.
    pub judge_log: Option<Vec<u8>>,
    pub sandbox: String,
    /// The files that `keep` names, and where they are for as long as `scratch` lives.
    pub kept: Vec<(RelPath, PathBuf)>,
    pub scratch: Vec<Scratch>,
    pub arms: Vec<ArmRun>,
}

#[expect(clippy::large_enum_variant, reason = "each is passed on once, and none is stored")]
pub enum Performed {
    Finished(Finished),
    Interrupted(MachineFault),
}

impl JobContext {
    /// One with `files` among the objects of `run`, and nothing else.
    pub fn new(run: PathBuf, files: Files, setting: Setting) -> Self {
        Self {
            run,
            files,
            layers: Vec::new(),
            output: None,
            keep: Vec::new(),
            setting,
            templates: Vec::new(),
            shown_as: None,
            rival: None,
            judge: None,
            sees_hidden: false,
        }
    }

    /// Everything that a setup makes is kept.
    pub fn for_setup(self) -> Self {
        Self { keep: vec!["*".to_owned()], ..self }
    }

    pub fn for_trials(self, evidence: &Evidence) -> Self {
        Self {
            output: evidence.output.clone(),
            keep: evidence.keep.clone(),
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

    /// Runs one command in a new folder below `parent`, to which `add_files` may add.
    pub(super) fn perform_one(
        &self,
        launcher: &Launcher,
        job: &Job,
        parent: &Path,
        control: &Control,
        add_files: &dyn Fn(&Path) -> std::io::Result<()>,
    ) -> Result<Performed> {
        // A trial that began on a full disk would only be lost.
        let has_room = || match !control.is_stopped() && room::is_full(parent) {
            true => Err(std::io::ErrorKind::StorageFull.into()),
            false => Ok(()),
        };
        let performed = disk::patiently(&RealDisk, has_room).cannot("write to", parent);
        match performed.and_then(|()| self.run_in(launcher, job, parent, control, add_files)) {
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
        add_files: &dyn Fn(&Path) -> std::io::Result<()>,
    ) -> Result<Performed> {
        let (scratch, place) = launcher.folders.take(parent)?;
        let directory = scratch.0.join(WORK);
        let setting = self.setting.clone().hiding(&self.run);
        let mut invocation =
            Invocation::new(job.argv.clone(), place.join(WORK), place.join(TEMPORARY), setting);
        invocation.nursery = place.parent().map(Path::to_owned);
        let has_moved = || scratch.0.canonicalize().is_ok_and(|now| now != place);
        if let Some(action) = self.shown_as {
            let mut output = LiveOutput::new(live::paths(&self.run, action, job.index));
            control.listen(Some(Box::new(move |streams| output.show(streams))));
        }
        let executed = self
            .furnish(launcher, &mut invocation, &scratch.0)
            .and_then(|()| self.fit(job, &mut invocation, &scratch.0))
            .and_then(|()| add_files(&directory).cannot("write to", &directory))
            .and_then(|()| launcher.executor.execute(&invocation, control));
        control.listen(None);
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
        let most = self.setting.limits.output.0;
        let mut output = self.output.as_ref().and_then(|name| read_result(name, &directory, most + 1));
        if output.take_if(|bytes| bytes.len() as u64 > most).is_some() {
            completion.exit.limit.get_or_insert(Limit::Output);
        }
        let mut kept = self.kept_in(&directory);
        let Handout { tables, kept: handed } = &job.handout;
        kept.retain(|(name, _)| {
            !handed.contains_key(name) && tables.iter().all(|(table, _)| name.as_str() != *table)
        });
        Ok(Performed::Finished(Finished {
            completion,
            output,
            judge_log: None,
            sandbox: launcher.executor.name(),
            kept,
            scratch: vec![scratch],
            arms: Vec::new(),
        }))
    }

    /// The canonical path of each layer.
    pub fn layer_paths(&self) -> Result<Vec<PathBuf>> {
        let folders = self.layers.iter().map(|layer| self.run.join(&layer.folder));
        folders.map(|folder| folder.canonicalize().cannot("open", &folder)).collect()
    }

    /// Gives the trial in `place` its files.
    fn furnish(&self, launcher: &Launcher, invocation: &mut Invocation, place: &Path) -> Result<()> {
        let directory = place.join(WORK);
        let objects = Objects::of(&self.run);
        for (name, file) in &self.files {
            copy_out(&objects.path(file.sha256), file, &directory.join(name.as_str()))?;
        }
        let layers = self.layer_paths()?;
        if !layers.is_empty() && launcher.can_overlay(disk::folder_of(place), &layers) {
            return overlay::lay(invocation, &layers).cannot("make", place);
        }
        for Layer { folder, files } in &self.layers {
            let folder = self.run.join(folder);
            for (name, file) in files {
                copy_out(&folder.join(name.as_str()), file, &directory.join(name.as_str()))?;
            }
        }
        Ok(())
    }

    /// The input or the sealed file `name`, and where the run has it.
    fn stored(&self, name: &str) -> Option<(FileRef, PathBuf)> {
        let name = RelPath::try_from(name.to_owned()).ok()?;
        let shared = |layer: &Layer| {
            Some((*layer.files.get(&name)?, self.run.join(&layer.folder).join(name.as_str())))
        };
        let own = self.files.get(&name).map(|file| (*file, Objects::of(&self.run).path(file.sha256)));
        own.or_else(|| self.layers.iter().find_map(shared))
    }

    /// Gives the trial in `place` what depends on its case: its variables, its templates and its stdin.
    fn fit(&self, job: &Job, invocation: &mut Invocation, place: &Path) -> Result<()> {
        let stored = |name: &str| {
            self.stored(name).ok_or_else(|| Error::damaged(format!("the trial holds no file `{name}`")))
        };
        invocation.env.clone_from(&job.env);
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

    /// The plain files in `directory` that are not sealed and that `keep` names, or names a folder of.
    fn kept_in(&self, directory: &Path) -> Vec<(RelPath, PathBuf)> {
        let pattern = |glob: &String| glob::Pattern::new(RelPath::try_from(glob.clone()).ok()?.as_str()).ok();
        let globs: Vec<_> = self.keep.iter().filter_map(pattern).collect();
        let is_named = |name: &RelPath| {
            Path::new(name.as_str()).ancestors().any(|path| globs.iter().any(|glob| glob.matches_path(path)))
        };
        let is_sealed = |name: &RelPath| {
            self.files.contains_key(name) || self.layers.iter().any(|layer| layer.files.contains_key(name))
        };
        let mut kept = Vec::new();
        if !globs.is_empty() {
            tree::walk(directory, |path, file| {
                let name = RelPath::below(directory, path)
                    .filter(|name| file.is_file() && !is_sealed(name) && is_named(name));
                kept.extend(name.map(|name| (name, path.to_owned())));
            });
        }
        kept.sort();
        kept
    }
}

/// A link out of the directory, a pipe or a device is no result.
fn read_result(name: &RelPath, directory: &Path, most: u64) -> Option<Vec<u8>> {
    let path = name.resolve(directory).ok().filter(|path| path.is_file())?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(most).read_to_end(&mut bytes).ok().map(|_| bytes)
}
